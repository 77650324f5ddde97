// Puts a note's sanitised HTML on the page, with its links and images tied to the moment.

import { leading, toNode } from "./address.js";
import { query } from "./api.js";
import { byId, fill, h } from "./dom.js";

const WITHHELD = "data:,";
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

function tie(anchor) {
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
}

function build(html, title) {
  // A template is inert: nothing in it loads before it has been given its moment.
  const template = document.createElement("template");
  template.innerHTML = html;
  const { content } = template;
  const opening = content.firstElementChild;
  if (opening?.matches("h1") && opening.textContent.trim() === title) opening.remove();
  for (const image of content.querySelectorAll(`img[src^="${WITHHELD}"]`)) {
    image.replaceWith(placeholder(image, decodeURIComponent(image.getAttribute("src").slice(WITHHELD.length))));
  }
  for (const anchor of content.querySelectorAll("a[href]")) tie(anchor);
  const attached = [...content.querySelectorAll('[src^="attachment?"], [href^="attachment?"]')].map((element) => {
    const name = element.matches("img") ? "src" : "href";
    return { element, name, address: element.getAttribute(name) };
  });
  return { html, title, content, attached, article: h("article", { class: "prose" }) };
}

/** The same text keeps its elements, so that a step neither flickers nor loses the reader's place. */
export function drawProse({ html, version, is_cut }, at) {
  if (last.html !== html || last.title !== version.title) last = build(html, version.title);
  for (const { element, name, address } of last.attached) {
    const wanted = `${address}&${query({ at })}`;
    if (element.getAttribute(name) !== wanted) element.setAttribute(name, wanted);
  }
  last.article.append(last.content);
  if (last.article.isConnected) return;
  const remark = is_cut ? "This note is too long to show whole; cortex show prints it." : !html.trim() && "No text.";
  fill(byId("body"), last.article, remark && h("p", { class: "quiet" }, remark));
}

export function scrollToHeading(heading) {
  const name = new URLSearchParams(`name=${heading.replaceAll("&", "%26")}`).get("name");
  const headings = [...byId("body").querySelectorAll("h1, h2, h3, h4, h5, h6")];
  (byId(`note-${name}`) ?? headings.find((each) => slug(each.textContent) === slug(name)))?.scrollIntoView();
}
