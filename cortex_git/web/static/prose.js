// Puts a note's sanitised HTML on the page, with its links, images and embedded notes tied to the moment.

import { leading, link, toFilter, toNode } from "./address.js";
import { query, zone } from "./api.js";
import { signSides } from "./conflicts.js";
import { byId, fill, h } from "./dom.js";

const WITHHELD = "data:,";
// Notes that embed each other many times over would otherwise multiply.
const MOST_EMBEDDED = 1_000_000;
const slug = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

let last = {};

function placeholder(image, address) {
  const isRemote = /^https?:\/\//i.test(address);
  const isLinked = isRemote && !image.closest("a");
  return h(
    isLinked ? "a" : "span",
    { class: "withheld", title: address, href: isLinked && address, rel: isLinked && "noopener noreferrer" },
    isRemote ? "Remote image, not loaded: " : "Missing image: ",
    image.alt || address.split("/").pop(),
  );
}

/** Makes an anchor with one of the server's addresses work within the page. */
export function tie(anchor) {
  const address = anchor.getAttribute("href");
  const { searchParams, hash } = new URL(address.startsWith("?") || address.startsWith("#") ? address : "", location);
  const heading = hash.slice(1);
  if (address.startsWith("#")) leading(anchor, { heading });
  else if (address.startsWith("?node=")) leading(anchor, () => ({ ...toNode(searchParams.get("node")), heading }));
  else if (address.startsWith("?q=")) {
    leading(anchor, () => ({ ...toNode(null), q: searchParams.get("q"), page: null }));
    anchor.className = "broken";
    anchor.title = "No node has this name at this moment";
  } else anchor.target = "_blank";
  return anchor;
}

/** An attachment's address at a moment, with the key that opens it. */
export function attachmentAt(address, keys, at) {
  const path = new URLSearchParams(address.split("?")[1]).get("path");
  return `/attachment?${query({ path, key: keys[path], at, zone })}`;
}

function parsed(html) {
  // A template is inert: nothing in it loads before it has been given its moment.
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const block of template.content.children) if (!block.matches("pre")) block.setAttribute("dir", "auto");
  return template.content;
}

/** Puts each embedded note beneath its link. One that is already `around` it stays a link. */
function embed(content, embeds, around, room) {
  for (const anchor of content.querySelectorAll(".embed > a[href]")) {
    const address = anchor.getAttribute("href");
    const html = embeds[address];
    if (typeof html !== "string" || around.includes(address) || (room.left -= html.length + 100) < 0) continue;
    const inner = parsed(html);
    embed(inner, embeds, [...around, address], room);
    const box = anchor.parentElement;
    box.classList.add("embedded");
    if (html.trim()) box.append(inner);
    else box.append(h("p", { class: "quiet" }, address.includes("#") ? "No such part at this moment." : "No text."));
  }
}

/** A drawing often has no size of its own. Among words it is an icon. */
function isAmongWords(image) {
  const piece = image.closest("a")?.textContent === "" ? image.closest("a") : image;
  return ["previousSibling", "nextSibling"].some((way) => {
    for (let next = piece[way]; next && !/^(BR|UL|OL|P|DIV)$/.test(next.nodeName); next = next[way]) {
      if (next.textContent.trim()) return true;
    }
    return false;
  });
}

function build({ id, html, embeds, conflicts, version }) {
  const content = parsed(html);
  const opening = content.firstElementChild;
  if (opening?.matches("h1") && opening.textContent.trim() === version.title) opening.remove();
  if (conflicts) signSides(content, conflicts.texts);
  embed(content, embeds, [`?${query({ node: id })}`], { left: MOST_EMBEDDED });
  for (const image of content.querySelectorAll(`img[src^="${WITHHELD}"]`)) {
    image.replaceWith(placeholder(image, decodeURIComponent(image.getAttribute("src").slice(WITHHELD.length))));
  }
  for (const image of content.querySelectorAll('img[src$=".svg" i], img[src^="data:image/svg"]')) {
    image.classList.add("drawing");
    if (isAmongWords(image)) image.classList.add("icon");
  }
  for (const anchor of content.querySelectorAll("a[href]")) tie(anchor);
  for (const tag of content.querySelectorAll("span.tag")) {
    tag.replaceWith(link(() => toFilter({ tag: tag.textContent.slice(1) }), { class: "tag" }, tag.textContent));
  }
  const attached = [...content.querySelectorAll('[src^="attachment?"], [href^="attachment?"]')].map((element) => {
    const name = element.matches("img") ? "src" : "href";
    return { element, name, address: element.getAttribute(name) };
  });
  return { content, attached, article: h("article", { class: "prose" }) };
}

/** The same text keeps its elements, so that a step neither flickers nor loses the reader's place. */
export function drawProse(note, at) {
  const { html, embeds, conflicts, version, is_cut } = note;
  const source = JSON.stringify([version.title, embeds, conflicts]);
  if (last.html !== html || last.source !== source) last = { html, source, ...build(note) };
  for (const { element, name, address } of last.attached) {
    const wanted = attachmentAt(address, note.attachments, at);
    if (element.getAttribute(name) !== wanted) element.setAttribute(name, wanted);
  }
  last.article.append(last.content);
  if (last.article.isConnected) return;
  const remark = is_cut ? "This note is too long to show whole; cortex show prints it." : !html.trim() && "No text.";
  fill(byId("body"), last.article, remark && h("p", { class: "quiet" }, remark));
}

/** `fragment` is a footnote, a `^block`, a heading, a path of them such as `Setup#Linux`, or a change in a run. */
export function scrollToPart(fragment) {
  const name = new URLSearchParams(`name=${fragment.replaceAll("&", "%26")}`).get("name").split(":#")[0];
  const isOwn = (element) => !element.closest(".embedded");
  const named = [...byId("body").querySelectorAll("[id]")].filter(({ id }) => id === name || id === `note-${name}`);
  let found = named.find(isOwn);
  if (!found) {
    let headings = [...byId("body").querySelectorAll("h1, h2, h3, h4, h5, h6")].filter(isOwn);
    for (const step of name.split("#")) {
      const place = headings.findIndex((each) => slug(each.textContent) === slug(step));
      if (place >= 0) [found, ...headings] = headings.slice(place);
    }
  }
  for (let fold = found?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  found?.scrollIntoView();
}
