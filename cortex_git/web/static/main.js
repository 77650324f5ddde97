// Keeps the page equal to its address: fetches all that a state shows, then draws it at once.

import { allowWrites } from "./actions.js";
import { forgetImplied, hasChosen, loadActivity } from "./activity.js";
import { NO_FILTERS, NO_RUN, amend, follow, go, link, state, toMoment, toNode, visits } from "./address.js";
import { ask, askAfresh, forget } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { loadFinder } from "./finder.js";
import { loadNote, openNote } from "./note.js";
import { loadOverview } from "./overview.js";
import { failure, sentence } from "./parts.js";
import { keepingPlace } from "./place.js";
import { loadProposals } from "./proposals.js";
import { setTimeline, showPosition, showStretches, takeLikelyNext } from "./slider.js";

const POLL_MS = 2000;
// The views that are not of notes. Each has a list, and shows one of its entries.
const REVIEWS = {
  activity: { title: "Activity", load: loadActivity },
  proposals: { title: "Proposals", load: loadProposals },
};
const reviewOf = ({ view }) => Object.hasOwn(REVIEWS, view) && REVIEWS[view];

let timeline;
let present;
let isPainting = false;
let isStale = false;

function drawFailure(error) {
  if (error instanceof Error) reportError(error);
  document.body.dataset.view = "failure";
  fill(byId("lead"), failure(error), link({ ...toNode(null), at: null, page: null }, {}, "Start again from the present"));
  fill(byId("body"));
}

function drawFrame(shown, note, notices) {
  const review = reviewOf(shown);
  const title = review ? review.title : (note?.version ?? note?.history)?.title;
  document.title = [title, timeline.name, "cortex"].filter(Boolean).join(" · ");
  document.body.dataset.view = review ? (hasChosen(shown) || shown.proposal ? "run" : "runs") : shown.node ? "note" : "nodes";
  const place = (view) => ({ view, by: null, of: null, page: null, pick: null, ...NO_RUN });
  fill(
    byId("places"),
    link(() => ({ ...toNode(null), ...NO_FILTERS, q: null, list: null, scope: null, page: null }), { class: "base" }, timeline.name),
    link(place(null), { "aria-current": !review && "page" }, "Notes"),
    Object.entries(REVIEWS).map(([view, each]) => link(place(view), { "aria-current": each === review && "page" }, each.title)),
  );
  drawNotices(notices);
  if (review) showStretches();
  if (shown.view !== "activity") forgetImplied();
}

const drawNotices = (notices) => fill(byId("notices"), [...notices].map((text) => h("p", {}, sentence(text))));

/** Gives the function that draws the state. A part that fails explains itself, and leaves the others be. */
async function load(shown) {
  const notices = new Set();
  async function heard(name, values) {
    const answer = await ask(name, values);
    for (const notice of answer.notices) notices.add(notice);
    return answer;
  }
  const review = reviewOf(shown);
  const opening = shown.node && !review ? openNote(shown, heard) : null;
  const opened = opening?.catch(() => null);
  const parts = await Promise.allSettled([
    heard("position", { at: shown.at }).then(async (position) => {
      const versions = (await opened)?.history.versions;
      return () => showPosition(shown, position, versions);
    }),
    ...(review
      ? [review.load(shown, heard)]
      : [opening?.then((note) => loadNote(note, shown, heard)) ?? loadOverview(shown, heard), loadFinder(shown, heard, opened)]),
  ]);
  const note = await opened;
  return () => {
    // A title or a path in the address might mean another node at the next moment.
    if (note && state.node === shown.node && note.id !== shown.node) amend({ node: (shown.node = note.id) });
    drawFrame(shown, note, notices);
    for (const { value: draw, reason } of parts) {
      try {
        if (reason) throw reason;
        draw();
      } catch (error) {
        drawFailure(error);
      }
    }
  };
}

/** One state is fetched at a time. Those that a drag passes meanwhile are never asked for. */
async function paint() {
  isStale = true;
  if (isPainting || !timeline) return;
  isPainting = true;
  document.body.ariaBusy = "true";
  try {
    while (isStale) {
      isStale = false;
      const [shown, visit] = [{ ...state }, visits];
      keepingPlace(shown, visit, await load(shown));
    }
  } finally {
    isPainting = false;
    document.body.ariaBusy = "false";
  }
  // Its answers are kept, so the next step need only draw.
  const next = takeLikelyNext();
  if (next) load({ ...state, ...toMoment(next) });
}

/** Any write or save changes the present position, so this is how the page learns of one. Proposals lie apart. */
async function catchUp() {
  try {
    const latest = JSON.stringify([await askAfresh("position"), state.view === "proposals" && (await askAfresh("proposals"))]);
    if (latest === present) return;
    timeline = await askAfresh("timeline");
    present = latest;
    forget();
    setTimeline(timeline);
    allowWrites(timeline.writes, showWritten);
    paint();
  } catch (error) {
    present = null;
    if (timeline) return drawNotices([`${error.message}: ${error.hint}`]);
    document.body.dataset.view = "failure";
    document.body.ariaBusy = "false";
    fill(byId("lead"), failure(error));
  }
}

/** What a button wrote is in the present, so the page goes there. */
async function showWritten() {
  present = null;
  await catchUp();
  go({ at: null, since: null, pick: null, proposal: null });
}

async function poll() {
  if (!timeline || (!document.hidden && !isPainting)) await catchUp();
  setTimeout(poll, POLL_MS);
}

follow(paint);
poll();
