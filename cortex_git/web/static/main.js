// Keeps the page equal to its address: fetches all that a state shows, then draws it at once.

import { hasChosen, loadActivity } from "./activity.js";
import { NO_RUN, amend, follow, link, state, toMoment, toNode } from "./address.js";
import { ask, askAfresh, forget } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { loadNote, openNote } from "./note.js";
import { failure, sentence } from "./parts.js";
import { keepingPlace } from "./place.js";
import { loadOverview, loadResults } from "./results.js";
import { setTimeline, showPosition, takeLikelyNext } from "./slider.js";

const POLL_MS = 2000;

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
  const isActivity = shown.view === "activity";
  const title = isActivity ? "Activity" : (note?.version ?? note?.history)?.title;
  document.title = [title, timeline.name, "cortex"].filter(Boolean).join(" · ");
  document.body.dataset.view = isActivity ? (hasChosen(shown) ? "run" : "runs") : shown.node ? "note" : "nodes";
  const place = (view) => ({ view, by: null, page: null, pick: null, ...NO_RUN });
  fill(
    byId("places"),
    link(() => ({ ...toNode(null), q: null, page: null }), { class: "base" }, timeline.name),
    link(place(null), { "aria-current": !isActivity && "page" }, "Notes"),
    link(place("activity"), { "aria-current": isActivity && "page" }, "Activity"),
  );
  drawNotices(notices);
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
  const isActivity = shown.view === "activity";
  const opening = shown.node && !isActivity ? openNote(shown, heard) : null;
  const opened = opening?.catch(() => null);
  const parts = await Promise.allSettled([
    heard("position", { at: shown.at }).then(async (position) => {
      const versions = (await opened)?.history.versions;
      return () => showPosition(shown, position, versions);
    }),
    ...(isActivity
      ? [loadActivity(shown, heard)]
      : [opening?.then((note) => loadNote(note, shown, heard)) ?? loadOverview(shown, heard), loadResults(shown, heard, opened)]),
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
      const shown = { ...state };
      keepingPlace(shown, await load(shown));
    }
  } finally {
    isPainting = false;
    document.body.ariaBusy = "false";
  }
  // Its answers are kept, so the next step need only draw.
  const next = takeLikelyNext();
  if (next) load({ ...state, ...toMoment(next) });
}

/** Any write or save changes the present position, so this is how the page learns of one. */
async function poll() {
  if (!timeline || (!document.hidden && !isPainting)) {
    try {
      const latest = JSON.stringify(await askAfresh("position"));
      if (latest !== present) {
        timeline = await askAfresh("timeline");
        present = latest;
        forget();
        setTimeline(timeline);
        paint();
      }
    } catch (error) {
      present = null;
      drawNotices([`${error.message}: ${error.hint}`]);
    }
  }
  setTimeout(poll, POLL_MS);
}

follow(paint);
poll();
