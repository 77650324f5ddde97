// The open note at the moment: its heading, its text, diff or blame, or why it is not there.

import { command } from "./actions.js";
import { NO_RUN, link, toFilter, toMoment, toNode } from "./address.js";
import { blameOf, diffOf, span } from "./changes.js";
import { conflictsOf } from "./conflicts.js";
import { byId, fill, h } from "./dom.js";
import { loadGraph } from "./graph.js";
import { alerts, commitId, explanation, fieldText, sentence, time, writer, writerName } from "./parts.js";
import { attachmentAt, drawProse, tie } from "./prose.js";
import { drawVersions, picked } from "./versions.js";

const TABS = { Text: null, Changes: "diff", Blame: "blame" };

let fieldsAreOpen = false;

const back = () => link(() => toNode(null), { class: "back" }, "‹ Search and list");

/** A field's text, with its wikilinks and web addresses as links. */
function linked(value, { field_links: links, attachments }, at) {
  const pieces = fieldText(value).split(/(!?\[\[[^[\]]+\]\]|https?:\/\/[^\s"]*[^\s",.])/);
  return pieces.map((text, n) => {
    const [label, address] = n % 2 && text.startsWith("http") ? [text, text] : (Object.hasOwn(links, text) && links[text]) || [text];
    if (!address) return label;
    const href = address.startsWith("attachment?") ? attachmentAt(address, attachments, at) : address;
    return tie(h("a", { href, rel: "noopener noreferrer" }, label));
  });
}

/** Each folder of a path lists what is in it. */
function crumbs(path) {
  const names = path.split("/");
  const folder = (name, n) => [link(() => toFilter({ folder: names.slice(0, n + 1).join("/") }), {}, name), "/"];
  return h("p", { class: "path" }, names.slice(0, -1).map(folder), names.at(-1));
}

/** Where they are all that a note has, they are shown at once. */
function fields(note, shown) {
  const areAll = !note.html.trim() && !shown.view;
  const entries = Object.entries(note.version.metadata).filter(
    ([name, value]) => value !== null && value !== "" && !(name === "conflicts" && note.conflicts?.fields.length),
  );
  if (!entries.length) return null;
  return h(
    "details",
    { open: fieldsAreOpen || areAll, toggle: ({ target }) => areAll || (fieldsAreOpen = target.open) },
    h("summary", {}, "Fields: ", entries.map(([name]) => name).join(", ")),
    h("dl", { class: "fields" }, entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, linked(value, note, shown.at))])),
  );
}

function heading(note, history, shown) {
  const { version, restore, problem } = note;
  const run = { view: "activity", by: null, of: null, page: null, ...NO_RUN, commit: version.commit };
  const tab = ([name, view]) =>
    link({ view, pick: null }, { "aria-current": (shown.view || null) === view && "page" }, name);
  return [
    crumbs(version.path),
    h("h1", { dir: "auto" }, version.title),
    h(
      "p",
      { class: "facts" },
      h("span", {}, `Version ${version.version} of ${history.versions.length}`),
      h("time", {}, time(version.valid_from)),
      version.recorded_at && h("span", {}, `recorded ${time(version.recorded_at)}`),
      writer(version),
      version.commit && link(run, { title: "Show all that this did" }, version.run && `run ${version.run} `, commitId(version.commit)),
      h(
        "span",
        { class: "chips" },
        !version.commit && h("span", { class: "alert" }, "not recorded yet"),
        version.blend && h("span", { class: "alert" }, "blend of two machines’ changes"),
        alerts(version),
        version.status && h("span", {}, version.status),
        version.tags.map((tag) => link(() => toFilter({ tag }), {}, `#${tag}`)),
      ),
    ),
    fields(note, shown),
    problem && h("p", { class: "quiet" }, sentence(`this file cannot be fully read: ${problem}`)),
    command("Restore", restore),
    conflictsOf(note),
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
  const last = history.versions.find((each) => each.version === (inForce.made_from ?? inForce.version) && each.change !== "deleted");
  const deleted = inForce.change === "deleted";
  return [
    explanation(deleted ? `“${history.title}” was deleted` : `“${history.title}” is not in this commit`, [
      deleted && `It was deleted on ${time(inForce.valid_from)} by ${writerName(inForce)}. `,
      last && visit(last, "Go to its last text"),
    ]),
    command("Restore", inForce.restore),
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
