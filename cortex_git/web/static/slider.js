// The controls that choose the moment: the slider, its keys and the date field.

import { go, state, toMoment } from "./address.js";
import { ask } from "./api.js";
import { byId, fill } from "./dom.js";
import { Axis, drawHistogram, drawMarks, drawStretches } from "./histogram.js";
import { counted, sentence, time } from "./parts.js";

const slider = byId("slider");
const date = byId("date");
const isInstant = (text) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/.test(text) && Date.parse(text);

let axis = new Axis({ bars: [], width: 1 });
let known = { earlier: [], later: [] };
let marked;
let openVersions = [];
// The moment at which the drag or the held key began, while one lasts.
let origin = null;
let steps = Promise.resolve();
let isTyping = false;
let dateShown = "";
let likely;

/** After a step, the moment that one more of the same would reach. It is given once. */
export function takeLikelyNext() {
  const next = likely;
  likely = undefined;
  return next;
}

export function setTimeline(timeline) {
  axis = new Axis(timeline);
  known = { earlier: [], later: [] };
  slider.max = axis.size;
  for (const id of ["slider", "earlier", "later", "now"]) byId(id).disabled = !axis.first;
  drawHistogram(axis);
}

function point(instant, label = instant ? time(instant, true) : "now") {
  byId("cursor").style.left = `${axis.percent(instant)}%`;
  if (!slider.matches(":active")) slider.value = Math.ceil(axis.place(instant));
  slider.setAttribute("aria-valuetext", label);
  dateShown = label;
  if (!isTyping) date.value = label;
  document.body.classList.toggle("past", Boolean(instant));
}

export function showPosition(shown, position, versions = []) {
  known = position;
  if (versions !== marked) {
    marked = versions;
    openVersions = versions.map((each) => each.valid_from).reverse();
    drawMarks(axis, openVersions);
  }
  if (document.activeElement !== date) endTyping();
  // The slider may have moved on while this was fetched.
  if (shown.at === state.at) point(position.instant, position.commit?.slice(0, 12));
  const commit = position.commit ? ` in the commit of ${time(position.instant)}` : "";
  fill(byId("moment-note"), counted(position.nodes, "node"), commit);
}

export const showStretches = (all = [], own = []) => drawStretches(axis, all, own);

function endTyping() {
  isTyping = false;
  fill(byId("date-error"));
}

function move(instant) {
  endTyping();
  point(instant);
  if ((instant ?? "") === (state.at ?? "")) return;
  const replace = origin !== null;
  origin ??= state.at || "now";
  go(toMoment(instant, origin), { replace });
}

/** Among sorted instants: the next, or the one before that which is in force. Undefined if there is none. */
function beside(instants, instant, direction) {
  const inForce = instants.findLastIndex((each) => !instant || each <= instant);
  return instants[inForce + direction];
}

async function currentInstant() {
  return !state.at || isInstant(state.at) ? state.at : (await ask("position", { at: state.at })).instant;
}

async function stepAmong(instants, direction, start = axis.before) {
  const instant = await currentInstant();
  const next = beside(instants, instant, direction);
  likely = next && beside(instants, next, direction);
  if (next || direction > 0 || !instant || start < instant) move(next ?? (direction > 0 ? null : start));
}

async function stepChange(direction) {
  const instant = await currentInstant();
  let near = [...known.earlier, ...known.later];
  const isCovered = instant ? near[1] <= instant && instant < near.at(-1) : near.at(-1) === axis.last;
  if (!isCovered) {
    known = await ask("position", { at: instant });
    near = [...known.earlier, ...known.later];
  }
  await stepAmong(near, direction);
}

const stepBar = (direction) => stepAmong(axis.bars.map((bar) => bar.last), direction);
const stepVersion = (direction) => openVersions.length && stepAmong(openVersions, direction, openVersions[0]);

/** Steps wait for each other, since each starts where the last one ended. */
function queue(step, { continues = false } = {}) {
  if (!axis.first) return;
  const run = () => {
    if (!continues) origin = null;
    return step();
  };
  steps = steps.then(run).catch(complain);
}

function complain({ message, hint }) {
  fill(byId("date-error"), sentence(hint ? `${message}: ${hint}` : message));
}

function stepFor({ key, shiftKey, target }) {
  const step = shiftKey ? stepBar : stepChange;
  const anywhere = {
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    "[": () => stepVersion(-1),
    "]": () => stepVersion(1),
  };
  const onSlider = {
    ArrowDown: () => step(-1),
    ArrowUp: () => step(1),
    PageDown: () => stepBar(-1),
    PageUp: () => stepBar(1),
    Home: () => move(axis.before),
    End: () => move(null),
  };
  return anywhere[key] ?? (target === slider && onSlider[key]);
}

addEventListener("keydown", (event) => {
  const { target } = event;
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && event.key.length > 1;
  const scrolls = target.matches("pre, table") && target.scrollWidth > target.clientWidth;
  if (hasModifier || event.metaKey || scrolls || target.matches("#date, #finder input, dialog *")) return;
  const step = stepFor(event);
  if (!step) return;
  event.preventDefault();
  queue(step, { continues: event.repeat });
});

slider.addEventListener("pointerdown", () => (origin = null));
slider.addEventListener("input", () => move(axis.instant(slider.valueAsNumber)));
slider.addEventListener("change", () => (origin = null));
byId("earlier").addEventListener("click", () => queue(() => stepChange(-1)));
byId("later").addEventListener("click", () => queue(() => stepChange(1)));
byId("now").addEventListener("click", () => queue(() => move(null)));

date.addEventListener("focus", () => date.select());
date.addEventListener("input", () => (isTyping = true));
date.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  date.value = dateShown;
  endTyping();
});
date.addEventListener("change", async () => {
  const typed = date.value.trim();
  try {
    const { instant, commit } = await ask("position", { at: typed });
    origin = null;
    // The field would swallow the keys that step on from here.
    if (document.activeElement === date) slider.focus();
    // "3 days ago" and a branch's name would mean something else tomorrow.
    if (!commit) return move(instant);
    endTyping();
    go(toMoment(commit));
  } catch (error) {
    complain(error);
  }
});
