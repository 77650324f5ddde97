// Builds elements. Strings become text, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  const parts = document.createDocumentFragment();
  for (const child of present(children)) parts.append(child);
  element.replaceChildren(parts);
  return element;
}

const sources = new WeakMap();

/** Fills a list with `make(item)` for each item. One that it holds already stays, which spares its layout. */
export function fillList(list, items, make) {
  const old = new Map([...list.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const child = old.get(source) ?? make(item);
    old.delete(source);
    sources.set(child, source);
    return child;
  });
  for (const child of old.values()) child.remove();
  wanted.forEach((child, n) => list.children[n] === child || list.insertBefore(child, list.children[n] ?? null));
}

/** `runs` are pairs of a text and whether to wrap it in `tag`. */
export const marked = (tag, runs) => runs.map(([text, flag]) => (flag ? h(tag, {}, text) : text));
