// Draws what changed: a diff word by word, and blame line by line.

import { link, toMoment } from "./address.js";
import { h, marked } from "./dom.js";
import { colour, commitId, counted, day, fieldText, writer, writerName } from "./parts.js";

const leftOut = (count) => count > 0 && h("p", { class: "quiet" }, `${counted(count, "more line")} not shown.`);

export function span({ v1, v2 }) {
  if (v1 === null) return v2 === null ? "absent in both" : `new in version ${v2}`;
  return v2 === null ? `version ${v1}, deleted` : `version ${v1} → ${v2}`;
}

function field([name, { old, new: fresh }]) {
  const sides = [old !== null && h("del", {}, fieldText(old)), fresh !== null && h("ins", {}, fieldText(fresh))];
  return [h("dt", {}, name), h("dd", {}, sides[0], sides.every(Boolean) && " → ", sides[1])];
}

function row({ kind, runs }) {
  if (kind === "cut") return h("div", { class: "hunk" }, "⋯");
  if (kind === "hunk") return h("div", { class: kind }, `line ${runs[0][0]}`);
  return h("div", { class: kind }, marked(kind === "old" ? "del" : "ins", runs));
}

/** With `showRest`, a diff that was cut short ends in a button that calls it. */
export function diffOf(diff, showRest) {
  const fields = Object.entries(diff.fields);
  const rest = diff.left_out ? `Show ${counted(diff.left_out, "more changed line")}` : "Show the rest";
  return [
    fields.length > 0 && h("dl", { class: "fields" }, fields.map(field)),
    diff.rows.length > 0 && h("div", { class: "diff" }, diff.rows.map(row)),
    !fields.length && !diff.rows.length && h("p", { class: "quiet" }, "No field or text differs."),
    diff.is_cut && showRest ? h("p", {}, h("button", { click: showRest }, rest)) : leftOut(diff.left_out),
  ];
}

function stretch(each) {
  const origin = link(
    () => ({ ...toMoment(each.valid_from), view: "diff" }),
    { title: "Show this version's change" },
    `v${each.version} · ${day(each.valid_from)}`,
  );
  return h(
    "div",
    { class: `stretch ${colour(writerName(each))}` },
    h("div", { class: "origin" }, origin, writer(each), commitId(each.commit)),
    h("ol", { start: each.line }, each.lines.map((text) => h("li", {}, text))),
  );
}

export const blameOf = (blame) => [h("div", { class: "blame" }, blame.stretches.map(stretch)), leftOut(blame.left_out)];
