// The proposals that wait for review, and what the chosen one would change in the base as it is now.

import { button, command } from "./actions.js";
import { NO_RUN, link } from "./address.js";
import { diffOf } from "./changes.js";
import { byId, fill, h } from "./dom.js";
import { alertChips, commitId, counted, day, explanation, pager, sentence, time, writer } from "./parts.js";

function item(proposal, open) {
  const anchor = link(
    { ...NO_RUN, proposal: proposal.name },
    { class: "item", "data-key": proposal.name, "aria-current": proposal.name === open && "true" },
    h("span", { class: "byline" }, writer(proposal), h("time", {}, day(proposal.since))),
    h("strong", {}, proposal.name),
    h("small", {}, proposal.titles.slice(0, 10).join(", ")),
  );
  return h("li", {}, anchor);
}

function section(diff, name, isAlone) {
  const values = { name, node: diff.id };
  const kind = diff.v1 === null ? "new" : diff.v2 === null ? "would be deleted" : "";
  return h(
    "details",
    { class: "changed", open: "" },
    h("summary", {}, h("h2", {}, diff.title, h("small", {}, diff.path), h("small", {}, kind))),
    alertChips(diff),
    h("ul", { class: "writes" }, diff.reasons.map((reason) => h("li", {}, h("span", {}, reason)))),
    diffOf(diff),
    !isAlone && h("p", { class: "buttons" }, button("Accept this note", "accept", values), button("Reject this note", "reject", values)),
  );
}

export async function loadProposals(shown, ask) {
  const { items } = await ask("proposals");
  const chosen = shown.proposal ? items.find((each) => each.name === shown.proposal) : items[0];
  const changes = chosen && (await ask("proposal", { name: chosen.name, page: shown.part }));
  return () => {
    fill(byId("list"), h("ul", {}, items.map((each) => item(each, chosen?.name))));
    const back = link(NO_RUN, { class: "back" }, "‹ All proposals");
    if (!chosen) {
      const none = shown.proposal ? `No proposal named “${shown.proposal}” is open` : "Nothing waits for review";
      const how = sentence("an agent that is started with `cortex mcp --propose` leaves its changes here.");
      fill(byId("lead"), shown.proposal && back, explanation(none, how));
      return fill(byId("body"));
    }
    fill(
      byId("lead"),
      back,
      h("h1", {}, `Proposal ${chosen.name}`),
      h(
        "p",
        { class: "facts" },
        writer(chosen),
        h("time", {}, `since ${time(chosen.since)}`),
        h("span", {}, `would change ${counted(chosen.nodes, "node")} of the base as it is now`),
        commitId(chosen.commit),
      ),
      command("Accept", changes.accept),
      command("Reject", changes.reject),
    );
    fill(byId("body"), changes.items.map((diff) => section(diff, chosen.name, changes.count === 1)), pager("part", shown, changes.more));
  };
}
