// The moment's nodes or its search hits, and what shows while no note is open.

import { go, link, state, toMoment, toNode } from "./address.js";
import { byId, fill, fillList, h, marked } from "./dom.js";
import { explanation, pager, sentence, time, writer } from "./parts.js";

const search = byId("search");
const list = h("ul");
const end = h("div");

search.addEventListener("input", () => go({ q: search.value, page: null }, { replace: Boolean(state.q) }));
search.addEventListener("keydown", ({ key }) => key === "Enter" && document.querySelector("#list li a")?.focus());

function item(node) {
  const anchor = link(
    () => toNode(node.id),
    { class: "item", "data-key": node.id, "aria-current": node.isOpen && "true" },
    h("strong", {}, node.title),
    h("small", {}, node.via ? `linked with ${node.via}` : node.path),
    node.snippet && h("span", { class: "snippet" }, marked("mark", node.snippet)),
  );
  return h("li", {}, anchor);
}

export async function loadResults(shown, ask, opened) {
  const found = await ask("nodes", { at: shown.at, q: shown.q, page: shown.page }).catch((error) => ({ error }));
  const open = (await opened)?.id;
  return () => {
    if (search.value !== (state.q ?? "")) search.value = state.q ?? "";
    if (found.error) return fill(byId("list"), h("p", { class: "quiet" }, sentence(found.error.message)));
    const nothing = `${shown.q ? "Nothing matches" : "No nodes"}${shown.at ? " at this moment" : ""}.`;
    if (!list.isConnected) fill(byId("list"), list, end);
    fillList(list, found.items.map((node) => ({ ...node, isOpen: node.id === open })), item);
    fill(end, !found.items.length && h("p", { class: "quiet" }, nothing), pager("page", shown, found.more));
  };
}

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
      h("small", {}, each.change),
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
