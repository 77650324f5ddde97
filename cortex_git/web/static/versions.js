// The open note's versions: each leads to its moment, and two can be ticked for a diff.

import { go, link, state, toMoment } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { time, writer } from "./parts.js";

const list = byId("versions");
let drawn;
let current;

export const picked = ({ pick }) => (pick ? pick.split(",").slice(-2).map(Number) : []);

function tick(number, isTicked) {
  const others = picked(state).filter((each) => each !== number);
  const pair = isTicked ? [...others.slice(-1), number] : others;
  go({ pick: pair.join(","), view: pair.length === 2 ? "diff" : state.view });
}

function row(each) {
  return h(
    "li",
    {},
    h("input", {
      type: "checkbox",
      "aria-label": `Compare version ${each.version}`,
      change: ({ target }) => tick(each.version, target.checked),
    }),
    link(
      () => toMoment(each.valid_from),
      { title: `${each.commit?.slice(0, 8) ?? "not recorded yet"} ${each.message}` + (each.recorded_at ? `\nrecorded ${time(each.recorded_at)}` : "") },
      h("b", {}, `v${each.version}`),
      h("time", {}, time(each.valid_from)),
      writer(each),
      h("small", {}, each.change !== "updated" && each.change),
    ),
  );
}

/** A node may have thousands, so the rows are made once and only marked as the slider moves. */
export function drawVersions(history, inForce, shown) {
  if (drawn !== history) fill(list, history.versions.map(row));
  drawn = history;
  const ticked = picked(shown);
  history.versions.forEach(({ version }, place) => {
    const item = list.children[place];
    item.firstChild.checked = ticked.includes(version);
    item.classList.toggle("later", version > (inForce ?? 0));
    item.lastChild.ariaCurrent = version === inForce ? "true" : null;
  });
  const now = list.querySelector("[aria-current]")?.parentElement;
  const top = now && now.offsetTop - list.scrollTop;
  if (now && now !== current && (top < 0 || top > list.clientHeight - now.offsetHeight)) {
    list.scrollTop = now.offsetTop - 3 * now.offsetHeight;
  }
  current = now;
}
