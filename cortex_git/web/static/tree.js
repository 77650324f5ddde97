// The moment's nodes as a tree. Only the branches that are open are fetched.

import { link, repaint, toNode } from "./address.js";
import { fillList, h } from "./dom.js";
import { alertChips } from "./parts.js";

const ENTRIES = 200;
// How many entries each open branch lists, by its prefix; 0 for one that was closed.
const opened = new Map();
const list = h("ul", { class: "tree" });
let revealed;
let lastOpen;

/** The page knows a note by an id that lasts. Where two have shared an `id:`, a list has the one of its moment. */
export const isOpen = (node, note) => Boolean(note) && (note.version ? node.path === note.version.path : node.id === note.id);

/** Opens every branch above a path. */
function reveal(path) {
  for (const { index } of path.matchAll(/[/.]/g)) {
    const prefix = path.slice(0, index + 1);
    if (!opened.get(prefix)) opened.set(prefix, ENTRIES);
  }
}

function unfold(prefix, entries) {
  opened.set(prefix, entries);
  repaint();
}

function* rows(branches, prefix, depth, open) {
  const branch = branches[prefix];
  for (const [inner, count] of branch.branches) {
    const isUnfolded = Object.hasOwn(branches, inner);
    const conflict = !isUnfolded && branch.conflicted.includes(inner);
    yield { depth, prefix: inner, name: inner.slice(prefix.length, -1), count, isOpen: isUnfolded, conflict };
    if (isUnfolded) yield* rows(branches, inner, depth + 1, open);
  }
  for (const node of branch.nodes) yield { depth, ...node, isOpen: isOpen(node, open) };
  if (branch.left_out) yield { depth, prefix, more: branch.left_out };
}

function entry({ prefix, name, count, more, isOpen, ...node }) {
  if (more) return h("button", { class: "item more", click: () => unfold(prefix, 10 * (opened.get(prefix) || ENTRIES)) }, `${more.toLocaleString("en")} more…`);
  if (prefix) {
    const attributes = { class: "item branch", "aria-expanded": String(isOpen), "data-key": prefix, title: prefix };
    const click = () => unfold(prefix, isOpen ? 0 : ENTRIES);
    return h("button", { ...attributes, click }, h("span", {}, name), alertChips(node), h("small", {}, count));
  }
  return link(
    () => toNode(node.id),
    { class: "item", "data-key": node.id, "aria-current": isOpen && "true", title: node.path },
    h("strong", {}, node.title),
    alertChips(node),
  );
}

function row(each) {
  const item = h("li", {}, entry(each));
  item.style.setProperty("--depth", each.depth);
  return item;
}

/** Gives the function that draws the tree, which returns its element, or null if there are no nodes. */
export async function loadTree(shown, ask, opening) {
  // A move in time keeps the same note, and need not wait for it.
  if (shown.node !== revealed) {
    const note = await opening;
    revealed = note?.id;
    if (note?.version) reveal(note.version.path);
  }
  const { branches } = await ask("tree", { at: shown.at, opened: JSON.stringify(Object.fromEntries(opened)) });
  const open = await opening;
  return () => {
    fillList(list, [...rows(branches, "", 0, open)], row);
    if (open?.id !== lastOpen) queueMicrotask(showOpen);
    lastOpen = open?.id;
    return list.children.length ? list : null;
  };
}

function showOpen() {
  const [item, pane] = [list.querySelector("[aria-current]"), list.parentElement];
  if (!item || !pane) return;
  const top = item.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 0 || top > pane.clientHeight - item.offsetHeight) pane.scrollTop += top - pane.clientHeight / 2;
}
