// The page's whole state, which lives in its address, and the links that change it.

import { query } from "./api.js";
import { h } from "./dom.js";

export const NO_RUN = { commit: null, pending: null, proposal: null, part: null };
export const NO_FILTERS = { tag: null, folder: null, where: null, writer: null, person: null };

const read = () => ({ ...Object.fromEntries(new URLSearchParams(location.search)), heading: location.hash.slice(1) });
const targets = new WeakMap();
let listener;
let unwritten;

export let state = read();
/** How often the reader has gone somewhere. A repaint after a write leaves it as it is. */
export let visits = 0;

export const repaint = () => listener();

function written({ heading, ...rest }) {
  const search = query(rest).replaceAll("%3A", ":").replaceAll("%2C", ",");
  return `${location.pathname}${search && `?${search}`}${heading ? `#${heading}` : ""}`;
}

function write() {
  clearTimeout(unwritten);
  const address = new URL(written(state), location);
  if (address.href !== location.href) history.replaceState(null, "", address);
}

/** Changes the address of what is already shown. */
export function amend(changes) {
  state = { ...state, ...changes };
  write();
}

/** With `replace`, the change continues a gesture, and Back skips it. */
export function go(changes, { replace = false } = {}) {
  const next = { ...state, heading: "", ...changes };
  if (written(next) === written(state) && !next.heading) return;
  if (!replace) write();
  state = next;
  // Browsers ration writes to the history, and a drag would use them up.
  clearTimeout(unwritten);
  if (replace) unwritten = setTimeout(write, 120);
  else history.pushState(null, "", written(state));
  visits++;
  listener();
}

/** The changes that go to another moment. The graph marks what differs from `since`. */
export const toMoment = (at, since = state.at || "now") => ({
  at,
  since: state.node && since,
  pick: null,
  page: null,
  ...NO_RUN,
});

export const toNode = (node) => ({
  node,
  view: null,
  pick: null,
  since: null,
  by: null,
  of: null,
  ...NO_RUN,
  page: state.view === "activity" ? null : state.page,
});

/** Lists the nodes that pass one filter. Where the note would hide the list, it closes. */
export const toFilter = (filter) => ({
  ...(matchMedia("(max-width: 720px)").matches && toNode(null)),
  ...NO_FILTERS,
  ...filter,
  q: null,
  list: null,
  scope: null,
  page: null,
});

/** Makes an anchor lead to the state with these changes, or with those that a function gives when it is used. */
export function leading(anchor, changes) {
  targets.set(anchor, typeof changes === "function" ? changes : () => changes);
  refresh(anchor);
  return anchor;
}

export const link = (changes, attributes, ...children) => leading(h("a", attributes, children), changes);

function refresh(anchor) {
  if (targets.has(anchor)) anchor.setAttribute("href", written({ ...state, heading: "", ...targets.get(anchor)() }));
}

export function follow(onChange) {
  listener = onChange;
  addEventListener("popstate", () => {
    clearTimeout(unwritten);
    state = read();
    visits++;
    listener();
  });
  // Hundreds of links outlast a move in time, so each address is renewed only when it is about to be used.
  for (const type of ["pointerover", "pointerdown", "focusin"]) {
    addEventListener(type, ({ target }) => refresh(target.closest("a")));
  }
  addEventListener("click", (event) => {
    const changes = targets.get(event.target.closest("a"));
    if (!changes || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(changes());
  });
}
