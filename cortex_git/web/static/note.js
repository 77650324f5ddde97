// The open note at the moment: its heading, its text, diff or blame, or why it is not there.

import { NO_RUN, link, toMoment, toNode } from "./address.js";
import { blameOf, diffOf, span } from "./changes.js";
import { byId, fill, h } from "./dom.js";
import { loadGraph } from "./graph.js";
import { command, explanation, fieldText, sentence, time, writer } from "./parts.js";
import { drawProse } from "./prose.js";
import { drawVersions, picked } from "./versions.js";

const TABS = { Text: null, Changes: "diff", Blame: "blame" };

let fieldsAreOpen = false;

const back = () => link(() => toNode(null), { class: "back" }, "‹ Search and list");

/** Where they are all that a note has, they are shown at once. */
function fields(metadata, areAll) {
  const entries = Object.entries(metadata).filter(([, value]) => value !== null && value !== "");
  if (!entries.length) return null;
  return h(
    "details",
    { open: fieldsAreOpen || areAll, toggle: ({ target }) => areAll || (fieldsAreOpen = target.open) },
    h("summary", {}, "Fields: ", entries.map(([name]) => name).join(", ")),
    h("dl", { class: "fields" }, entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, fieldText(value))])),
  );
}

function heading({ version, restore, html, problem }, history, shown) {
  const run = version.run && { view: "activity", by: null, page: null, ...NO_RUN, run: version.run };
  const tab = ([name, view]) =>
    link({ view, pick: null }, { "aria-current": (shown.view || null) === view && "page" }, name);
  return [
    h("p", { class: "path" }, version.path),
    h("h1", {}, version.title),
    h(
      "p",
      { class: "facts" },
      h("span", {}, `Version ${version.version} of ${history.versions.length}`),
      h("time", {}, time(version.valid_from)),
      version.recorded_at && h("span", {}, `recorded ${time(version.recorded_at)}`),
      writer(version),
      run && link(run, {}, `run ${version.run}`),
      h(
        "span",
        { class: "chips" },
        !version.commit && h("span", { class: "alert" }, "not recorded yet"),
        version.blend && h("span", { class: "alert" }, "blend of two machines’ changes"),
        version.conflict && h("span", { class: "alert" }, "conflict"),
        version.status && h("span", {}, version.status),
        version.tags.map((tag) => h("span", {}, `#${tag}`)),
      ),
    ),
    fields(version.metadata, !html.trim() && !shown.view),
    problem && h("p", { class: "quiet" }, sentence(`this file cannot be fully read: ${problem}`)),
    command("Restore", restore),
    h(
      "nav",
      { class: "tabs", "aria-label": "Ways to see the note" },
      Object.entries(TABS).map(tab),
      h("button", { class: "down", click: () => byId("side").focus() }, "Versions and links ↓"),
    ),
  ];
}

function absence(history, inForce) {
  const visit = (version, text) => link(() => toMoment(version.valid_from), {}, text);
  if (!inForce) {
    const first = history.versions.at(-1);
    const created = `It was created on ${time(first.valid_from)}. `;
    return explanation(`“${history.title}” did not exist yet`, [created, visit(first, "Go to its first version")]);
  }
  const last = history.versions.find((each) => each.version < inForce.version && each.change !== "deleted");
  const deleted = inForce.change === "deleted";
  return [
    explanation(deleted ? `“${history.title}” was deleted` : `“${history.title}” is not in this commit`, [
      deleted && `It was deleted on ${time(inForce.valid_from)} by ${inForce.created_by}. `,
      last && visit(last, "Go to its last text"),
    ]),
    command("Restore", history.restore),
  ];
}

async function loadBody(note, shown, ask) {
  const pair = picked(shown).sort((a, b) => a - b);
  const draw = (content) => () => fill(byId("body"), content);
  if (shown.view === "diff" && (note.version || pair.length === 2)) {
    const [v1, v2] = pair.length === 2 ? pair : [null, note.handle];
    const diff = await ask("diff", { node: note.id, v1, v2 });
    return draw([h("h2", { class: "span" }, span(diff)), diffOf(diff)]);
  }
  if (!note.version) return draw(null);
  if (shown.view === "blame") return draw(blameOf(await ask("blame", { node: note.id, at: shown.at })));
  return () => drawProse(note, shown.at);
}

export async function openNote(shown, ask) {
  const note = await ask("note", { node: shown.node, at: shown.at });
  return { ...note, history: await ask("history", { node: note.id }) };
}

export async function loadNote(note, shown, ask) {
  const { history } = note;
  const [{ instant }, drawBody, drawGraph] = await Promise.all([
    ask("position", { at: shown.at }),
    loadBody(note, shown, ask),
    loadGraph(note.id, shown, ask),
  ]);
  const inForce = note.version ?? history.versions.find((each) => !instant || each.valid_from <= instant);
  return () => {
    fill(byId("lead"), back(), note.version ? heading(note, history, shown) : absence(history, inForce));
    drawBody();
    drawGraph();
    drawVersions(history, inForce?.version, shown);
  };
}
