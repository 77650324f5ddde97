"""The answers about the whole base's changes: the timeline, the runs, and what one of them did."""

from collections.abc import Sequence

from cortex_git import Cortex
from cortex_git.errors import VersionNotFound
from cortex_git.model import NodeDiff, NodeVersion
from cortex_git.reports import Run
from cortex_git.web import diffs, shell
from cortex_git.web.answers.parts import PAGE, Answer, label, number, origin, run_of

_BARS = 120
_MOST_LINES_AT_FIRST = 300
_MOST_LINES_ON_REQUEST = 200_000
_MOST_IN_INDEX = 1000


def timeline(kb: Cortex) -> Answer:
    """The base's name, and the bars that the slider draws of its changes."""
    return {"name": kb.root.name, "width": _BARS, "bars": kb.histogram(_BARS)}


def position(kb: Cortex, at: str | None = None) -> Answer:
    """Where a typed time or commit lies in the base's history."""
    return kb.position(at)._asdict()


def recent(kb: Cortex, at: str | None = None) -> Answer:
    """The nodes that changed last before a moment."""
    latest: dict[str, NodeVersion] = {}
    position = kb.position(at)
    instant = position.instant
    for each in kb.log(until=at, limit=5 * PAGE):
        # The log also has what was written by then and landed later.
        if instant is None or each.valid_from <= instant or position.commit:
            latest.setdefault(each.id, each)
    return {"items": [label(each) | origin(each) for each in latest.values()][:PAGE]}


def runs(
    kb: Cortex, at: str | None = None, by: str | None = None, author: str | None = None, page: str = "0"
) -> Answer:
    """A page of the runs up to a moment, newest first."""
    size = 2 * PAGE
    found = kb.runs(at=at, created_by=by, author=author, limit=size + 1, offset=size * number(page))
    return {"items": found[:size], "more": len(found) > size}


def changes(kb: Cortex, commit: str | None = None, pending: str | None = None, page: str = "0") -> Answer:
    """What the run with a commit did, and the offer to undo it. `pending` is the time of a hand edit instead."""
    run = _chosen(kb, commit, pending)
    found, writes = _diffs(kb, run), _writes(kb, run)
    start = PAGE * number(page)
    first = start // _MOST_IN_INDEX * _MOST_IN_INDEX
    messages: dict[str, list[Answer]] = {}
    for each in reversed(writes):
        messages.setdefault(each.id, []).append(origin(each) | {"message": each.message})
    return {
        "run": run,
        "index": [
            diffs.summary(each) | {"place": place, "page": place // PAGE}
            for place, each in enumerate(found[first : first + _MOST_IN_INDEX], first)
        ],
        "items": [
            diffs.drawn(each, _MOST_LINES_AT_FIRST)
            | {"place": place, "writes": _within(each, messages.get(each.id, []))}
            for place, each in enumerate(found[start : start + PAGE], start)
        ],
        "count": len(found),
        "more": len(found) > start + PAGE,
        "undo": None if run.undone else shell.undo(kb.root, run),
    }


def whole(kb: Cortex, place: str, commit: str | None = None, pending: str | None = None) -> Answer:
    """One of the diffs that `changes` cut short."""
    for each in _diffs(kb, _chosen(kb, commit, pending))[number(place) :][:1]:
        return diffs.drawn(each, _MOST_LINES_ON_REQUEST)
    raise VersionNotFound("the run has changed since it was shown", "load the page again")


def _chosen(kb: Cortex, commit: str | None, pending: str | None) -> Run:
    if commit:
        return run_of(kb, commit)
    # A hand edit keeps its time when it is recorded, so that finds it in either state.
    instant = kb.position(pending).instant
    for run in kb.runs(at=pending, limit=1):
        if run.first_commit is None or (instant and run.first <= instant <= run.last):
            return run
    for run in kb.runs(created_by="editor", limit=PAGE):
        if run.first_commit is None:
            return run
    raise VersionNotFound(
        "these hand edits are no longer pending", "they were changed again and recorded, or taken back"
    )


def _diffs(kb: Cortex, run: Run) -> list[NodeDiff]:
    if run.first_commit is None:
        return [kb.diff_versions(each.id, v2=each.version) for each in kb.status().pending]
    return kb.diff_changes(**shell.choice(run))


def _writes(kb: Cortex, run: Run) -> list[NodeVersion]:
    """The versions that a run made. A lone commit's message is its heading, so it needs none."""
    if run.run is None:
        return []
    return kb.log(run=run.run, created_by=run.created_by, author=run.author, since=run.first, until=run.last)


def _within(diff: NodeDiff, writes: Sequence[Answer]) -> list[Answer]:
    """Those of a node's writes that one of its diffs covers."""
    later = [each for each in writes if each["version"] > (diff.v1 or 0)]
    return [each for each in later if diff.v2 is None or each["version"] <= diff.v2]
