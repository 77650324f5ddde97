// Keeps the reader's place: focus and scrolling across a repaint, and the keys that move the focus.

import { byId } from "./dom.js";
import { scrollToHeading } from "./prose.js";

const scrolls = new Map();
let last = {};

const subject = ({ node, view, run, commit, pending, part }) => JSON.stringify([node, view, run, commit, pending, part]);
const listing = ({ q, page, by, view }) => JSON.stringify([q, page, by, view === "activity"]);
const identity = (element) => element.dataset.key ?? element.textContent;
// Which of them scrolls depends on the window's width.
const scrollers = () => [byId("main"), byId("reader"), document.documentElement];

export function keepingPlace(shown, draw) {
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
  if (listing(shown) !== listing(last)) byId("list").scrollTop = 0;
  if (shown.heading) scrollToHeading(shown.heading);
  last = shown;
}

byId("skip").addEventListener("click", () => byId("main").focus());

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  let next;
  if (key === "Escape") next = byId("slider");
  else if ((key === "ArrowDown" || key === "ArrowUp") && target.closest("#finder")) {
    const stops = [byId("search"), ...document.querySelectorAll("#list .item")];
    next = stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)];
  } else if (!target.matches("#date, #search")) next = { "/": byId("search"), t: byId("date") }[key];
  if (!next) return;
  event.preventDefault();
  next.focus();
});
