// Small things that several views show: times, writers, command lines, pagers and explanations.

import { link } from "./address.js";
import { h } from "./dom.js";

const COLOURS = 6;
const colours = new Map([["user", "w0"]]);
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

/** A writer's class. Colours are handed out in the order of asking. */
export function colour(name) {
  if (!colours.has(name)) colours.set(name, `w${1 + ((colours.size - 1) % COLOURS)}`);
  return colours.get(name);
}

/** Plain git calls everybody `user`, so there the author says more. */
export const writer = ({ created_by, author }) =>
  h(
    "span",
    { class: `writer ${colour(created_by)}`, title: [created_by, author].filter(Boolean).join(", ") },
    created_by === "user" && author ? author : created_by,
  );

export function fieldText(value) {
  const texts = [value].flat();
  return texts.length && texts.every((each) => each && typeof each === "string") ? texts.join(", ") : JSON.stringify(value);
}

export function command(purpose, line) {
  if (!line) return null;
  const code = h("code", {}, line);
  async function copy({ target }) {
    getSelection().selectAllChildren(code);
    target.textContent = await navigator.clipboard.writeText(line).then(
      () => "Copied",
      () => "Selected",
    );
    setTimeout(() => (target.textContent = "Copy"), 1500);
  }
  const button = h("button", { click: copy, "aria-live": "polite" }, "Copy");
  return h("div", { class: "command" }, h("span", {}, purpose), code, button);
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
