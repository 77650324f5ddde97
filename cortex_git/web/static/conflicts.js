// A note's conflicts: each one's two sides with their writers, and how to end them.

import { command } from "./actions.js";
import { h } from "./dom.js";
import { commitId, fieldText, time, writer } from "./parts.js";

const KEEP = { "Keep older": { keep: "older" }, "Keep newer": { keep: "newer" }, "Keep both": { keep: "both" } };

const byline = ({ by, age }) =>
  h("p", { class: "side" }, h("b", {}, age), by && [writer(by), h("time", {}, time(by.valid_from)), commitId(by.commit)]);

const absent = (text) => h("p", { class: "quiet" }, text);

/** Heads the two boxes of each conflict in a note's text. */
export function signSides(content, texts) {
  content.querySelectorAll(".conflict").forEach((conflict, place) => {
    [...conflict.children].slice(0, 2).forEach((box, n) => {
      const side = texts[place]?.[n] ?? {};
      box.prepend(byline(side));
      if (side.is_empty) box.append(absent("Has no text here."));
    });
  });
}

function field({ name, sides }) {
  function said({ is_gone, value }) {
    if (!name) return absent(is_gone ? "Deleted this note." : "Changed this note.");
    return is_gone ? absent(`Removed the field ${name}.`) : h("p", {}, h("small", {}, `${name}: `), fieldText(value));
  }
  return h("div", { class: "conflict" }, sides.map((side) => h("div", {}, byline(side), said(side))));
}

export function conflictsOf({ conflicts, resolve, version }) {
  if (!conflicts) return null;
  const ending = resolve
    ? "To end the conflict, edit the file, or keep the older side, the newer or both."
    : `This is how it ${version.blend ? "would have read after a sync" : "read"} at that moment.`;
  return h(
    "section",
    { class: "conflicts" },
    h("p", {}, `Two changes to this note disagree, and both are kept. ${ending}`),
    command("Resolve", resolve, KEEP),
    conflicts.fields.map(field),
  );
}
