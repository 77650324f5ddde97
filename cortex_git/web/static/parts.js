// Small things that several views show: times, writers, commits, pagers and explanations.

import { link } from "./address.js";
import { h } from "./dom.js";

const COLOURS = 10;
const colours = new Map();
const two = (number) => String(number).padStart(2, "0");

export function day(instant) {
  const date = new Date(instant);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

export function clock(instant, seconds = false) {
  const date = new Date(instant);
  return `${two(date.getHours())}:${two(date.getMinutes())}${seconds ? `:${two(date.getSeconds())}` : ""}`;
}

/** Local, in a form that `--at` takes. */
export const time = (instant, seconds) => `${day(instant)} ${clock(instant, seconds)}`;

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** A writer's class. Colours are handed out in the order of asking, and never twice. */
export function colour(name) {
  if (!colours.has(name)) colours.set(name, colours.size < COLOURS ? `w${colours.size}` : "others");
  return colours.get(name);
}

export const isByPerson = (label) => label === "user" || label === "editor";

/** Every person writes as `user` or `editor`, so there the git author says more. */
export const writerName = ({ created_by, author }) => (isByPerson(created_by) && author) || created_by;

export const writer = (made) =>
  h(
    "span",
    { class: `writer ${colour(writerName(made))}`, title: [made.created_by, made.author].filter(Boolean).join(", ") },
    writerName(made),
  );

export const commitId = (commit) => commit && h("code", { class: "commit", title: commit }, commit.slice(0, 8));

const TRUTHS = { expired: "no longer true", upcoming: "not yet true" };

/** What a reader should know before trusting a node's text. */
export const alerts = ({ conflict, truth }) =>
  [conflict && "conflict", TRUTHS[truth]].filter(Boolean).map((text) => h("span", { class: "alert" }, text));

export const alertChips = (node) => (node.conflict || node.truth) && h("span", { class: "chips" }, alerts(node));

export function fieldText(value) {
  if (value?.length === 0) return "(empty)";
  const texts = [value].flat();
  return texts.every((each) => each && typeof each === "string") ? texts.join(", ") : JSON.stringify(value);
}

export function pager(key, shown, more) {
  const page = Number(shown[key] || 0);
  if (!page && !more) return null;
  return h(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    page > 0 && link({ [key]: page - 1 }, { rel: "prev" }, "‹ Previous"),
    more && link({ [key]: page + 1 }, { rel: "next" }, "Next ›"),
  );
}

/** The library's messages put commands between backticks. */
export const sentence = (text) =>
  text
    .replace(/^./, (first) => first.toUpperCase())
    .split("`")
    .map((part, n) => (n % 2 ? h("code", {}, part) : part));

export const explanation = (title, ...details) =>
  h("div", { class: "explanation" }, h("h1", {}, title), details.filter(Boolean).map((each) => h("p", {}, each)));

export const failure = ({ message, hint }) => explanation(sentence(message), hint && sentence(hint));
