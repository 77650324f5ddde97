// Keeps the reader's place: focus and scrolling across a repaint, and the keys that move the focus.

import { NO_FILTERS } from "./address.js";
import { byId } from "./dom.js";
import { scrollToPart } from "./prose.js";

const scrolls = new Map();
let last = {};
let lastVisit;

const subject = ({ node, view, commit, pending, proposal }) => JSON.stringify([node, view, commit, Boolean(pending), proposal]);
const listing = ({ q, page, by, of, view, list, scope, ...rest }) =>
  JSON.stringify([q, page, by, of, list, scope, view === "activity", Object.keys(NO_FILTERS).map((name) => rest[name])]);
const identity = (element) => element.dataset.key ?? element.textContent;
// Which of them scrolls depends on the window's width.
const scrollers = () => [byId("main"), byId("reader"), document.documentElement];

/** `visit` tells a step of the reader's from a repaint after a write. */
export function keepingPlace(shown, visit, draw) {
  const focused = document.activeElement;
  const region = focused.parentElement?.closest("body [id]");
  // A move in time drops the heading from the address, but is no reason to scroll.
  const moves = subject(shown) !== subject(last) || (shown.heading !== last.heading && shown.at === last.at);
  if (moves) scrolls.set(subject(last) + last.heading, scrollers().map((each) => each.scrollTop));
  draw();
  if (region && !(focused.isConnected && focused.getClientRects().length)) {
    const same = [...region.querySelectorAll(focused.localName)].find((each) => identity(each) === identity(focused));
    (same?.getClientRects().length ? same : byId("main")).focus({ preventScroll: true });
  }
  if (moves) {
    scrollers().forEach((each, n) => (each.scrollTop = scrolls.get(subject(shown) + shown.heading)?.[n] ?? 0));
  }
  if (listing(shown) !== listing(last)) {
    byId("list").scrollTop = 0;
    // On a phone the list is the page.
    if (!moves && byId("list").getClientRects().length) document.documentElement.scrollTop = 0;
  }
  if (!moves && Number(shown.part ?? 0) !== Number(last.part ?? 0)) for (const each of scrollers()) each.scrollTop = 0;
  if (shown.heading && visit !== lastVisit) scrollToPart(shown.heading);
  lastVisit = visit;
  last = shown;
}

byId("skip").addEventListener("click", () => byId("main").focus());

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  let next;
  if (key === "Escape") next = byId("slider");
  else if ((key === "ArrowDown" || key === "ArrowUp") && target.matches("#search, #list *")) {
    const stops = [byId("search"), ...document.querySelectorAll("#list .item")];
    next = stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)];
  } else if (!target.matches("#date, #finder input")) next = { "/": byId("search"), t: byId("date") }[key];
  if (!next) return;
  event.preventDefault();
  next.focus();
});
