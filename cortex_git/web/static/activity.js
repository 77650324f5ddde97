// The runs up to the moment, by writer, and the chosen run's diff with the line that undoes it.

import { NO_RUN, link, toMoment, toNode } from "./address.js";
import { diffOf, span } from "./changes.js";
import { byId, fill, h } from "./dom.js";
import { clock, command, counted, day, explanation, pager, time, writer } from "./parts.js";
import { nothingYet } from "./results.js";

export const hasChosen = (shown) => Boolean(shown.run || shown.commit || shown.pending);

const choiceOf = ({ run, commit, shared, created_by }) => ({
  ...NO_RUN,
  run,
  commit,
  writer: shared ? created_by : null,
  pending: run || commit ? null : "1",
});

function isChosen(run, choice) {
  const own = choiceOf(run);
  return Object.keys(NO_RUN).every((key) => key === "part" || (own[key] || null) === (choice[key] || null));
}

function name({ run, commit, message }) {
  if (run) return `Run ${run}`;
  return commit ? message?.split("\n")[0] || `Commit ${commit.slice(0, 8)}` : "Edits not recorded yet";
}

function item(run, choice) {
  const others = run.nodes - run.titles.length;
  return link(
    choiceOf(run),
    { class: "item", "data-key": run.commit ?? run.run, "aria-current": isChosen(run, choice) && "true" },
    h("span", { class: "byline" }, writer(run), h("time", {}, clock(run.last))),
    h("strong", {}, name(run)),
    h("small", {}, run.titles.join(", "), others > 0 && ` and ${others.toLocaleString("en")} more`),
  );
}

function list({ items, more }, choice, shown) {
  const newDay = (run, n) => (!n || day(run.last) !== day(items[n - 1].last)) && h("h2", {}, day(run.last));
  return [
    shown.by && h("p", { class: "quiet" }, `Only ${shown.by}. `, link({ by: null, page: null }, {}, "Show all writers")),
    h("ul", {}, items.map((run, n) => h("li", {}, newDay(run, n), item(run, choice)))),
    !items.length && h("p", { class: "quiet" }, "No changes up to this moment."),
    pager("page", shown, more),
  ];
}

function heading(choice, run, changes) {
  const period = run && (time(run.first) === time(run.last) ? "" : `${time(run.first)} – `) + time(run.last);
  return [
    link(NO_RUN, { class: "back" }, "‹ All activity"),
    h("h1", {}, name(run ?? choice)),
    h(
      "p",
      { class: "facts" },
      run && [
        writer(run),
        h("time", {}, period),
        h("span", {}, `${counted(run.versions, "version")} of ${counted(run.nodes, "node")}`),
      ],
      choice.commit && h("code", {}, choice.commit.slice(0, 8)),
    ),
    command("Undo", changes.undo),
  ];
}

function section(diff, run) {
  const open = () => ({ ...(run && toMoment(run.last)), ...toNode(diff.id) });
  const title = h("h2", {}, link(open, { "data-key": diff.id }, diff.title), h("small", {}, span(diff)));
  return h("section", { class: "changed" }, title, diffOf(diff));
}

export async function loadActivity(shown, ask) {
  const [runs, position] = await Promise.all([
    ask("runs", { at: shown.at, by: shown.by, page: shown.page }),
    ask("position", { at: shown.at }),
  ]);
  const choice = hasChosen(shown) ? shown : runs.items.length ? choiceOf(runs.items[0]) : {};
  const { commit, run, writer } = choice;
  const changes =
    hasChosen(choice) && (await ask("changes", { commit, run, writer, page: shown.part }).catch((error) => ({ error })));
  return () => {
    fill(byId("list"), list(runs, choice, shown));
    fill(byId("body"));
    if (changes.error) throw changes.error;
    if (!changes) return fill(byId("lead"), position.earlier.length ? explanation("No changes here") : nothingYet(position));
    const chosen = runs.items.find((each) => isChosen(each, choice));
    fill(byId("lead"), heading(choice, chosen, changes));
    fill(
      byId("body"),
      changes.items.map((diff) => section(diff, chosen)),
      !changes.count && h("p", { class: "quiet" }, "In the end, no node was changed."),
      pager("part", shown, changes.more),
    );
  };
}
