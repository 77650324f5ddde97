// The nodes around the open note, as a drawing and as lists, with what appeared and vanished marked.

import { leading, link, toNode } from "./address.js";
import { byId, fill, h, svg } from "./dom.js";
import { counted, time } from "./parts.js";

const MOST_DRAWN = 20;
const WIDTH = 340;
const ROW = 24;
const SIGNS = { appeared: "+ ", vanished: "− ", kept: "" };
const byTitle = (a, b) => a.title.localeCompare(b.title) || a.path.localeCompare(b.path);
const change = (was, is) => (was && is ? "kept" : is ? "appeared" : "vanished");

let drawnFrom;

/** Both graphs in one. A node whose id differs between them is known by its path. */
function overlay(then, now) {
  const nodes = new Map(now.nodes.map((node) => [node.id, { ...node, is: true }]));
  const atPath = new Map([...nodes.values()].map((node) => [node.path, node]));
  const centre = nodes.get(now.centre) ?? { id: then.centre };
  const former = new Map();
  for (const node of then.nodes) {
    const same = node.id === then.centre ? centre : (nodes.get(node.id) ?? atPath.get(node.path) ?? { ...node });
    former.set(node.id, Object.assign(same, { was: true }));
    nodes.set(same.id, same);
  }
  const links = new Map();
  for (const [graph, ends, flag] of [[then, former, "was"], [now, nodes, "is"]]) {
    for (const [from, to, relation, text] of graph.links) {
      const [source, target] = [ends.get(from), ends.get(to)];
      const key = JSON.stringify([source.id, target?.id, relation, text]);
      if (source !== target) links.set(key, { ...links.get(key), source, target, relation, text, [flag]: true });
    }
  }
  for (const each of [...nodes.values(), ...links.values()]) each.change = change(each.was, each.is);
  return { centre, around: [...nodes.values()].filter((node) => node !== centre), links: [...links.values()] };
}

/** Two bowed columns with their labels outside, where no label can cover another. */
function layout(nodes) {
  const rows = Math.ceil(nodes.length / 2);
  const row = rows < 5 ? 1.6 * ROW : ROW;
  const places = new Map();
  nodes.forEach((node, n) => {
    const side = n < rows ? -1 : 1;
    const y = ((n % rows) - ((side < 0 ? rows : nodes.length - rows) - 1) / 2) * row;
    const reach = 58 * Math.sqrt(1 - (y / ((rows * row) / 2 + 6)) ** 2);
    places.set(node, { x: side * reach, y, side });
  });
  return { places, height: Math.max(rows * row, 48) + 8 };
}

function edge(from, to, kind) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const short = (end) => `${to.x - ((to.x - from.x) * end) / length} ${to.y - ((to.y - from.y) * end) / length}`;
  const isSpoke = !from.side || !to.side;
  const way = isSpoke ? `L${short(to.side ? 7 : 13)}` : `Q0 ${(from.y + to.y) / 3} ${to.x} ${to.y}`;
  return svg("path", {
    d: `M${from.x} ${from.y}${way}`,
    class: `${kind} ${isSpoke ? "spoke" : "rim"}`,
    "marker-end": isSpoke && "url(#arrow)",
  });
}

function dot(node, { x, y, side }) {
  const letters = [...`${SIGNS[node.change]}${node.title}`];
  const room = Math.floor((WIDTH / 2 - Math.abs(x) - 9) / 6);
  const label = letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : letters.join("");
  // The lists below hold the same links for the keyboard.
  const anchor = svg(
    "a",
    { class: node.change, tabindex: -1 },
    svg("title", {}, node.title),
    svg("circle", { cx: x, cy: y, r: 4 }),
    svg("text", { x: x + 9 * side, y: y + 4, "text-anchor": side < 0 ? "end" : "start" }, label),
  );
  return leading(anchor, () => toNode(node.id));
}

function drawing({ centre, around, links }) {
  // Where not all fit: those that changed, then those that the note itself links to.
  const named = new Set(links.filter(({ source }) => source === centre).map(({ target }) => target));
  const rank = (node) => 2 * (node.change === "kept") + !named.has(node);
  const ranked = around.toSorted((a, b) => rank(a) - rank(b) || byTitle(a, b));
  const { places, height } = layout(ranked.slice(0, MOST_DRAWN).sort(byTitle));
  const dots = [...places].map(([node, place]) => dot(node, place));
  places.set(centre, { x: 0, y: 0 });
  const drawn = links.filter(({ source, target }) => places.has(source) && places.has(target));
  const arrow = { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" };
  return svg(
    "svg",
    { viewBox: `${-WIDTH / 2} ${-height / 2} ${WIDTH} ${height}`, role: "group", "aria-label": "Linked nodes" },
    svg("marker", arrow, svg("polygon", { points: "0,0 6,3 0,6" })),
    drawn.map((each) => edge(places.get(each.source), places.get(each.target), each.change)),
    svg("circle", { class: `centre ${centre.change}`, r: 7 }, svg("title", {}, "This note")),
    dots,
  );
}

function listed(title, links, end) {
  const row = (each) =>
    h(
      "li",
      { class: each.change },
      SIGNS[each.change],
      each[end]
        ? link(() => toNode(each[end].id), { "data-key": end + each[end].id, title: each[end].path }, each[end].title)
        : [h("span", { class: "broken" }, each.text), h("small", {}, "leads nowhere")],
      each.relation && h("small", {}, each.relation),
    );
  const sorted = links.toSorted((a, b) => !a[end] - !b[end] || (a[end] ? byTitle(a[end], b[end]) : 0));
  const count = h("small", {}, links.filter((each) => each.is).length);
  return links.length > 0 && [h("h2", {}, title, count), h("ul", { class: end }, sorted.map(row))];
}

function caption({ around }, since) {
  const count = (kind) => around.filter((node) => node.change === kind).length;
  const changes = ["appeared", "vanished"].filter(count).map((kind) => h("span", { class: kind }, `${count(kind)} ${kind}`));
  return h(
    "p",
    { class: "caption" },
    changes.length > 0 && [changes, `compared with ${since.instant ? time(since.instant) : "now"}`],
    around.length > MOST_DRAWN && h("span", {}, `${MOST_DRAWN} of ${counted(around.length, "node")} drawn`),
  );
}

export async function loadGraph(node, shown, ask) {
  const at = shown.since === "now" ? null : (shown.since ?? shown.at);
  const [now, then, since] = await Promise.all([
    ask("graph", { node, at: shown.at }),
    ask("graph", { node, at }),
    ask("position", { at }),
  ]);
  return () => {
    const source = JSON.stringify([then, now]);
    const graph = overlay(then, now);
    // A caption names its moment, so only a graph without changes can stay as it is.
    if (source === drawnFrom && graph.around.every((each) => each.change === "kept")) return;
    drawnFrom = source;
    const content = graph.around.length ? [drawing(graph), caption(graph, since)] : null;
    fill(byId("graph"), h("h2", {}, "Graph"), content ?? h("p", { class: "quiet" }, "No linked nodes at this moment."));
    fill(
      byId("links"),
      listed("Links to", graph.links.filter((each) => each.source === graph.centre), "target"),
      listed("Linked from", graph.links.filter((each) => each.target === graph.centre), "source"),
    );
  };
}
