// Draws activity by writer along the time axis, and converts between instants and places on it.

import { NO_RUN, link } from "./address.js";
import { byId, fill, h, svg } from "./dom.js";
import { clock, colour, counted, day, isByPerson, time } from "./parts.js";

const DAY = 86_400_000;
// The room after the last change, which stands for the present.
const PRESENT = 3;
const MOST_WRITERS = 7;
const BUSIEST = 4;

/** Instants are compared as text, so all have the server's six decimals. */
const instantOf = (milliseconds) => new Date(milliseconds).toISOString().replace("Z", "000Z");

export class Axis {
  constructor({ bars, width }) {
    this.bars = bars;
    this.width = width;
    this.size = width + PRESENT;
    this.first = bars[0]?.first;
    this.last = bars.at(-1)?.last;
    this.start = Date.parse(this.first);
    this.span = Date.parse(this.last) - this.start;
    this.before = this.first && instantOf(this.start - 1);
  }

  place(instant) {
    if (!instant || !this.first) return this.size;
    if (instant < this.first) return 0;
    if (instant > this.last) return this.width + 1;
    if (instant === this.last) return this.bars.at(-1).place + 1;
    return ((Date.parse(instant) - this.start) / (this.span || 1)) * this.width;
  }

  percent(instant) {
    return (100 * this.place(instant)) / this.size;
  }

  /** Where so many bars have passed; null for the present. */
  instant(place) {
    if (place > this.width || !this.first) return null;
    const passed = this.bars.findLast((bar) => bar.place < place);
    if (!passed) return this.before;
    const edge = instantOf(this.start + (this.span * place) / this.width);
    return passed.place === place - 1 || edge < passed.last ? passed.last : edge;
  }
}

/** A bar's counts by the name that is shown: people apart, and the other writers by their labels. */
function shares({ writers, people }) {
  const entries = Object.entries(writers);
  const named = Object.entries(people).map(([name, count]) => ({ name, count, isPerson: true }));
  const labelled = entries.filter(([name]) => !isByPerson(name) || !named.length);
  return [...named, ...labelled.map(([name, count]) => ({ name, count, isPerson: false }))];
}

const total = (bar) => Object.values(bar.writers).reduce((sum, count) => sum + count);

function stack(bar, tallest) {
  // By the square root, so that one mass rename does not flatten everything else.
  const unit = Math.max(7, 100 * Math.sqrt(total(bar) / tallest)) / total(bar);
  let y = 100;
  return shares(bar).map(({ name, count }) => {
    y -= count * unit;
    return svg("rect", { class: colour(name), x: bar.place + 0.12, width: 0.76, y, height: count * unit });
  });
}

function ticks(axis) {
  const label = axis.span > 6 * DAY ? day : axis.span > DAY / 2 ? time : (instant) => clock(instant, true);
  const parts = axis.span > 4000 ? [0, 0.2, 0.4, 0.6, 0.8] : [0];
  const labels = parts.map((part) => {
    const tick = h("span", {}, (part || label === day ? label : time)(axis.start + axis.span * part));
    tick.style.left = `${(100 * part * axis.width) / axis.size}%`;
    return tick;
  });
  return [labels, h("span", { class: "end" }, "now")];
}

export function drawHistogram(axis) {
  const totals = new Map();
  for (const share of axis.bars.flatMap(shares)) {
    totals.set(share.name, { ...share, count: share.count + (totals.get(share.name)?.count ?? 0) });
  }
  const ranked = [...totals.values()].sort((a, b) => b.count - a.count);
  const options = (names) => [...new Set(names)].map((value) => h("option", { value }));
  fill(byId("people"), options(ranked.filter((each) => each.isPerson).map((each) => each.name)));
  fill(byId("writers"), options(axis.bars.flatMap((bar) => Object.keys(bar.writers))));
  // After the busiest come the latest, since last night's agent is looked for however little it wrote.
  const latest = axis.bars.toReversed().flatMap((bar) => shares(bar).sort((a, b) => b.count - a.count));
  const ordered = [...new Set([...ranked.slice(0, BUSIEST), ...latest].map(({ name }) => name))];
  ordered.forEach(colour);
  const named = ordered.slice(0, MOST_WRITERS).map((name) => totals.get(name));
  const legend = named.map(({ name, count, isPerson }) =>
    link(
      { view: "activity", by: !isPerson && name, of: isPerson && name, page: null, ...NO_RUN },
      { class: `writer ${colour(name)}`, title: counted(count, "version") },
      name,
    ),
  );
  const others = totals.size - named.length;
  fill(byId("legend"), legend, others > 0 && h("span", {}, `and ${others} more`));
  const tallest = Math.max(...axis.bars.map(total));
  byId("bars").setAttribute("viewBox", `0 0 ${axis.size} 100`);
  fill(byId("bars"), axis.bars.map((bar) => stack(bar, tallest)));
  fill(byId("axis"), axis.first ? ticks(axis) : h("span", {}, "No changes yet"));
}

/** A band over the bars for each pair of instants, and a line for the open note's `own`. A null end is the present. */
export function drawStretches(axis, all, own) {
  const band = (kind, height) => ([start, end]) => {
    const [x, right] = [axis.percent(start), axis.percent(end)];
    return svg("rect", { class: kind, x: `${x}%`, width: `${Math.max(right - x, 0.25)}%`, height });
  };
  fill(byId("stretches"), all.map(band("any", "100%")), own.map(band("own", 4)));
}

/** A dot beneath the bars for each version of the open note. */
export function drawMarks(axis, instants) {
  const places = new Set(instants.map((instant) => `${axis.percent(instant).toFixed(1)}%`));
  fill(byId("marks"), [...places].map((cx) => svg("circle", { cx, cy: 4, r: 2.5 })));
}
