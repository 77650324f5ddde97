// What shows while no note is open.

import { link, toMoment, toNode } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { explanation, sentence, time, writer } from "./parts.js";

export function nothingYet(position) {
  const [first] = position.later;
  if (first) {
    const start = link(() => toMoment(first), {}, `Go to the first change, on ${time(first)}`);
    return explanation("Nothing had been written yet", start);
  }
  return explanation(
    "This base is empty",
    sentence('write a first note with `cortex add "A title" -c "Some text"`, or save a markdown file in its folder.'),
    "It appears here by itself, and from then on the slider goes back to every state that it has been in.",
  );
}

const KEYS = [
  ["← →", "one change"],
  ["Shift ← →", "one bar"],
  ["[ ]", "the open note's versions"],
  ["t", "type a date"],
  ["/", "search"],
];

export async function loadOverview(shown, ask) {
  const [position, { items }] = await Promise.all(["position", "recent"].map((name) => ask(name, { at: shown.at })));
  const row = (each) =>
    h(
      "li",
      {},
      link(() => toNode(each.id), { "data-key": each.id }, each.title),
      h("small", { class: each.change === "deleted" && "gone" }, each.change),
      writer(each),
      h("time", {}, time(each.valid_from)),
    );
  return () => {
    fill(byId("lead"), items.length ? h("h1", {}, "Latest changes") : nothingYet(position));
    fill(
      byId("body"),
      items.length > 0 && [
        h("ul", { class: "recent" }, items.map(row)),
        h("p", { class: "keys" }, KEYS.map(([keys, use]) => h("span", {}, h("kbd", {}, keys), use))),
      ],
    );
  };
}
