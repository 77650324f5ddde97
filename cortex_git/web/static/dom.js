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

/** `runs` are pairs of a text and whether to wrap it in `tag`. */
export const marked = (tag, runs) => runs.map(([text, flag]) => (flag ? h(tag, {}, text) : text));
