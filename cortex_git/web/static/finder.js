// The list beside the note: the tree, tags, deleted nodes, or what a search and the filters find.

import { NO_FILTERS, go, link, state, toMoment, toNode } from "./address.js";
import { ask as askAside } from "./api.js";
import { byId, fill, fillList, h, marked } from "./dom.js";
import { alertChips, counted, day, pager, sentence, writer } from "./parts.js";
import { showStretches } from "./slider.js";
import { isOpen, loadTree } from "./tree.js";

const LISTS = { Files: null, Tags: "tags", Deleted: "deleted" };
const SCOPES = { "This moment": null, "All time": "ever", When: "when" };
const FILTER_SCOPES = { "This moment": null, When: "when" };
const REST_MS = 250;
const MOST_NAMESAKES = 3;

const search = byId("search");
const form = byId("filters");
const list = h("ul");
const [start, end] = [h("div"), h("div")];

search.addEventListener("input", () => go({ q: search.value, page: null }, { replace: Boolean(state.q) }));
search.addEventListener("keydown", ({ key }) => key === "Enter" && document.querySelector("#list .item")?.focus());
form.addEventListener("change", ({ target }) => go({ [target.name]: target.value.trim(), page: null }));

const filtersOf = (shown) => Object.fromEntries(Object.keys(NO_FILTERS).map((name) => [name, shown[name]]));
const quiet = (...children) => h("p", { class: "quiet" }, children);
// Without a text, it is asked of a field's value or a tag.
const hasWhen = (shown) => Boolean(shown.q || (!shown.list && (shown.where || shown.tag)));
const isWhen = (shown) => shown.scope === "when" && hasWhen(shown);
const then = (shown) => (shown.at ? " at this moment" : "");

/** An entry leads to its node, and to its `moment` if it has one. */
function entry(node, ...details) {
  const target = () => ({ ...(node.moment && toMoment(node.moment)), ...toNode(node.id) });
  const attributes = { class: "item", "data-key": node.id, "aria-current": node.isOpen && "true" };
  return h("li", {}, link(target, attributes, h("strong", {}, node.title), alertChips(node), details));
}

const hit = (node) =>
  entry(
    { ...node, moment: node.valid_until && node.valid_from },
    h("small", {}, node.via ? `linked with ${node.via}` : node.path),
    node.valid_until && h("small", { class: "gone" }, `as it read until ${day(node.valid_until)}`),
    node.snippet && h("span", { class: "snippet" }, marked("mark", node.snippet)),
  );

const deletion = (node) =>
  entry(node, h("small", {}, node.path), h("small", { class: "gone" }, `deleted ${day(node.valid_from)} `, writer(node)));

const stretch = ({ appeared, vanished, ...node }) =>
  entry(
    { ...node, moment: appeared.valid_from },
    h("small", {}, node.path),
    h("small", {}, `from ${day(appeared.valid_from)} `, writer(appeared)),
    h("small", { class: vanished && "gone" }, vanished ? [`until ${day(vanished.valid_from)} `, writer(vanished)] : "still there"),
  );

const tag = ({ tag, count }) =>
  h("li", {}, link({ tag, list: null, page: null }, { class: "item tag" }, h("span", {}, `#${tag}`), h("small", {}, count)));

/** Fetches a list. Gives its answer, how to draw an item, what it counts, and what to say if it is empty. */
async function loadList(shown, ask) {
  const { at, q, page, scope } = shown;
  const filters = filtersOf(shown);
  if (isWhen(shown)) {
    const never = q ? "No note has ever had this text." : "No note has ever passed the filters.";
    return [await askAside("when", { q, page, ...filters }), stretch, "period", never];
  }
  if (q && scope === "ever") return [await askAside("hits", { q, page, ever: "1", ...filters }), hit, "hit", "Nothing has ever matched."];
  if (q) return [await askAside("hits", { at, q, page, ...filters }), hit, "hit", `Nothing matches${then(shown)}.`];
  if (shown.list === "tags") return [await ask("tags", { at, page }), tag, "tag", `No tags${then(shown)}.`];
  if (shown.list === "deleted") {
    return [await ask("deleted", { at, page }), deletion, "deleted note", `No deleted notes${then(shown)}.`];
  }
  return [await ask("nodes", { at, page, ...filters }), hit, "node", `No node passes the filters${then(shown)}.`];
}

/** Counting all hits takes as long as finding the best, so it waits until the slider and the keys rest. */
function countLater(element, shown, { words }) {
  const when = shown.scope === "ever" ? { ever: "1" } : { at: shown.at };
  setTimeout(async () => {
    const all = element.isConnected && (await askAside("count", { q: words, ...when, ...filtersOf(shown) }).catch(() => null));
    if (all) fill(element, counted(all.count, "hit"));
  }, REST_MS);
}

async function loadItems(shown, ask, opening) {
  const isOfMoment = shown.q && !shown.scope;
  const [[found, item, noun, nothing], namesakes, { instant }, note, own] = await Promise.all([
    loadList(shown, ask),
    isOfMoment && !Number(shown.page) && ask("namesakes", { q: shown.q }),
    ask("position", { at: shown.at }),
    opening,
    isWhen(shown) && opening?.then((open) => open && askAside("when", { q: shown.q, node: open.id, ...filtersOf(shown) })),
  ]);
  const isGone = ({ valid_from, valid_until }) =>
    instant ? valid_from <= instant && (!valid_until || instant < valid_until) : !valid_until;
  const gone = (namesakes?.items ?? []).filter(isGone).slice(0, MOST_NAMESAKES);
  const departed = gone.length > 0 && [h("h2", {}, "Deleted notes of this name"), h("ul", {}, gone.map(deletion))];
  // They come first only for one who has typed a title that no hit has.
  const isTyped = ({ title }) => title.toLowerCase() === shown.q.trim().toLowerCase();
  const areFirst = departed && (!found.items.length || (gone.some(isTyped) && !found.items.some(isTyped)));
  return () => {
    if (!list.isConnected) fill(byId("list"), start, list, end);
    if (found.stretches) showStretches(found.stretches, own?.stretches);
    const total = h("p", { class: "quiet count" }, found.count === null ? "Counting…" : found.count ? counted(found.count, noun) : nothing);
    if (found.count === null) countLater(total, shown, found);
    fill(
      start,
      areFirst && departed,
      total,
      // Above the panes they would move the field that is being typed in.
      (noun === "hit" || noun === "period") && found.notices.map((text) => h("p", { class: "remark" }, sentence(text))),
    );
    fillList(list, found.items.map((each) => ({ ...each, noun, isOpen: isOpen(each, note) })), item);
    const wider = isOfMoment && found.count === 0 && quiet(link({ scope: "ever" }, {}, "Search all time"));
    fill(end, wider, pager("page", shown, found.more), !areFirst && departed);
  };
}

function drawControls(shown) {
  if (search.value !== (state.q ?? "")) search.value = state.q ?? "";
  const [key, ways] = shown.q ? ["scope", SCOPES] : hasWhen(shown) ? ["scope", FILTER_SCOPES] : ["list", LISTS];
  const active = Object.entries(filtersOf(shown)).filter(([, value]) => value);
  const current = Object.values(ways).includes(shown[key]) ? shown[key] : null;
  const way = ([name, value]) => h("li", {}, link({ [key]: value, page: null }, { "aria-current": current === value && "page" }, name));
  fillList(byId("ways"), Object.entries(ways).map((each) => [...each, current]), way);
  const chip = ([name, value]) =>
    h("li", {}, link({ [name]: null, page: null }, { title: "Remove this filter" }, `${form.elements[name].ariaLabel}: ${value} ×`));
  fillList(byId("active"), active, chip);
  for (const field of form.elements) {
    const value = state[field.name] ?? "";
    if (field !== document.activeElement && field.value !== value) field.value = value;
  }
}

export async function loadFinder(shown, ask, opening) {
  const isTree = !shown.q && !shown.list && !Object.values(filtersOf(shown)).some(Boolean);
  const draw = await (isTree ? loadTree : loadItems)(shown, ask, opening).catch(({ message, hint }) => () => {
    fill(byId("list"), quiet(sentence(hint ? `${message}: ${hint}` : message)));
    return false;
  });
  return () => {
    drawControls(shown);
    showStretches();
    const tree = draw();
    if (isTree && tree !== false && !tree?.isConnected) fill(byId("list"), tree ?? quiet(`No nodes${then(shown)}.`));
  };
}
