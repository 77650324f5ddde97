// The runs up to the moment, by writer, and the chosen run's diff with the line that undoes it.

import { command } from "./actions.js";
import { NO_RUN, amend, link, state, toMoment, toNode } from "./address.js";
import { ask as askServer } from "./api.js";
import { diffOf, span } from "./changes.js";
import { byId, fill, h } from "./dom.js";
import { nothingYet } from "./overview.js";
import { clock, commitId, counted, day, explanation, isByPerson, pager, sentence, time, writer } from "./parts.js";

// The run that is open though the address names none. It stays while writes arrive and the list is paged.
let implied = {};
// The diffs on show, which keep what the reader has folded and unfolded for as long as they stay the same.
let drawn = {};

export const hasChosen = (shown) => Boolean(shown.commit || shown.pending);

const choiceOf = (run) => ({ ...NO_RUN, commit: run.first_commit, pending: run.first_commit ? null : run.last });

function name({ run, commit, message }) {
  if (run) return `Run ${run}`;
  return commit ? message?.split("\n")[0] || `Commit ${commit.slice(0, 8)}` : "Edits not recorded yet";
}

// Whoever made a merge is a person, though its versions are labelled `merge`.
const maker = (run) => (run.created_by === "merge" && run.author ? { ...run, created_by: "user" } : run);

const onlyBy = ({ created_by, author }) => {
  const person = isByPerson(created_by) && author;
  return { by: !person && created_by, of: person, page: null, ...NO_RUN };
};

const marks = (run) =>
  h(
    "span",
    { class: "chips" },
    run.undone && h("span", { class: "alert" }, "undone"),
    run.merge && h("span", {}, "merge"),
    run.deleted > 0 && h("span", { class: "gone" }, `${run.deleted.toLocaleString("en")} deleted`),
  );

function item(run, open) {
  const others = run.nodes - run.titles.length;
  const isOpen = run.first_commit === open?.first_commit;
  return link(
    choiceOf(run),
    { class: run.undone ? "item undone" : "item", "data-key": run.first_commit, "aria-current": isOpen && "true" },
    h("span", { class: "byline" }, writer(maker(run)), h("time", {}, clock(run.last))),
    h("strong", {}, name(run)),
    h("small", {}, run.titles.join(", "), others > 0 && ` and ${others.toLocaleString("en")} more`),
    marks(run),
  );
}

function list({ items, more }, open, shown) {
  const newDay = (run, n) => (!n || day(run.last) !== day(items[n - 1].last)) && h("h2", {}, day(run.last));
  const only = shown.by || shown.of;
  return [
    only && h("p", { class: "quiet" }, shown.by ? `Only ${only}. ` : `Only ${only}, and agents that wrote as them. `, link({ by: null, of: null, page: null }, {}, "Show all writers")),
    h("ul", {}, items.map((run, n) => h("li", {}, newDay(run, n), item(run, open)))),
    !items.length && h("p", { class: "quiet" }, "No changes up to this moment."),
    pager("page", shown, more),
  ];
}

function heading({ run, undo }) {
  const period = (time(run.first) === time(run.last) ? "" : `${time(run.first)} – `) + time(run.last);
  const size = run.merge ? `brought changes to ${counted(run.nodes, "node")}` : `${counted(run.versions, "version")} of ${counted(run.nodes, "node")}`;
  const body = !run.run && run.message?.split("\n").slice(1).join("\n").trim();
  const person = run.author && !isByPerson(maker(run).created_by);
  return [
    link(NO_RUN, { class: "back" }, "‹ All activity"),
    h("h1", {}, name(run)),
    h(
      "p",
      { class: "facts" },
      link(() => onlyBy(maker(run)), { title: "Show only their changes" }, writer(maker(run))),
      person && h("span", {}, `as ${run.author}`),
      run.created_by === "editor" && h("span", {}, "by hand"),
      h("time", {}, period),
      h("span", {}, size),
      commitId(run.commit),
      marks(run),
    ),
    body && h("p", { class: "message" }, body),
    run.undone && h("p", { class: "remark" }, "Later changes have taken all of this back, so nothing is left to undo."),
    command("Undo", undo),
  ];
}

function index({ index: entries, count }) {
  const row = (each) =>
    h(
      "li",
      {},
      link({ part: each.page, heading: `change-${each.place}` }, { title: each.path }, each.title),
      h("small", { class: each.v2 === null && "gone" }, each.v2 === null ? "deleted" : each.v1 === null ? "new" : ""),
      h("small", { class: "appeared" }, each.added > 0 && `+${each.added}`),
      h("small", { class: "gone" }, each.removed > 0 && `−${each.removed}`),
    );
  const summary = h("summary", {}, counted(count, "change"), entries.length < count && `, ${entries.length} of them listed`);
  return count > 1 && h("details", { class: "index", open: count <= 40 }, summary, h("ul", {}, entries.map(row)));
}

function section(diff, run) {
  const open = () => ({ ...toMoment(run.last), ...toNode(diff.id) });
  const write = (each) => h("li", {}, commitId(each.commit), h("time", {}, clock(each.valid_from)), h("span", {}, each.message));
  async function showRest({ target }) {
    target.disabled = true;
    const whole = askServer("whole", { ...choiceOf(run), place: String(diff.place) });
    fill(lines, await whole.then(diffOf, ({ message }) => [diffOf(diff, showRest), h("p", { class: "remark" }, sentence(message))]));
  }
  const lines = h("div", {}, diffOf(diff, showRest));
  return h(
    "details",
    { class: "changed", id: `change-${diff.place}`, open: "" },
    h("summary", {}, h("h2", {}, link(open, { "data-key": diff.id }, diff.title), h("small", {}, span(diff)))),
    diff.writes.length > 0 && h("ul", { class: "writes" }, diff.writes.map(write)),
    lines,
  );
}

function drawChanges(changes, shown) {
  fill(byId("lead"), heading(changes));
  const source = JSON.stringify([changes.run.first_commit, changes.index, changes.items]);
  if (drawn.source === source && drawn.element.isConnected) return;
  const element = h(
    "div",
    {},
    index(changes),
    changes.items.map((diff) => section(diff, changes.run)),
    !changes.count && h("p", { class: "quiet" }, "In the end, no node was changed."),
    pager("part", shown, changes.more),
  );
  fill(byId("body"), element);
  drawn = { source, element };
}

export const forgetImplied = () => (implied = {});

export async function loadActivity(shown, ask) {
  const { at, by, of: author, page } = shown;
  const [runs, position] = await Promise.all([ask("runs", { at, by, author, page }), ask("position", { at })]);
  const listing = JSON.stringify([at, by, author]);
  const pinned = implied.listing === listing ? implied.choice : runs.items[0] && choiceOf(runs.items[0]);
  const choice = hasChosen(shown) ? shown : pinned;
  const changes =
    choice &&
    (await ask("changes", { commit: choice.commit, pending: choice.pending, page: shown.part }).catch((error) => ({ error })));
  return () => {
    fill(byId("list"), list(runs, changes?.run, shown));
    implied = {};
    if (!changes) {
      fill(byId("body"));
      return fill(byId("lead"), position.earlier.length ? explanation("No changes here") : nothingYet(position));
    }
    if (changes.error) throw changes.error;
    // Pending edits are followed from save to save, and into the commit that records them.
    const { commit, pending } = choiceOf(changes.run);
    if (!hasChosen(shown)) implied = { listing, choice: { commit, pending } };
    else if (shown.pending && state.pending === shown.pending) amend({ commit, pending });
    drawChanges(changes, shown);
  };
}
