"""The methods that a time slider and a review of runs are made from."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import activity, changes, names
from cortex_git.index.content import ensure_indexed, index_ahead
from cortex_git.index.moment import PRESENT, AtCommit, Moment
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.operations.read import window
from cortex_git.reports import Bar, Position, Run
from cortex_git.storage.git.history import SECOND
from cortex_git.store import Store

_NEAR = 30
# A moment needs one version of a node, which is quickly read. All of a long journal's would be huge.
_LATEST_OF_A_NODE = 50
# Few enough that a question which arrives meanwhile is not kept waiting.
_AT_ONCE = 12


def histogram(view: View, bars: int = 100) -> list[Bar]:
    """Versions by writer, in equal stretches from the first change to the last. Empty ones are left out."""
    if not isinstance(bars, int) or not 0 < bars <= 10_000:
        raise InvalidInput(f"a histogram cannot have {bars!r} bars", "give from 1 to 10,000")
    return activity.count_by_time(view, bars)


def position(view: View, at: when.When | None = None) -> Position:
    """Where a time or commit lies among the base's changes."""
    moment = view.moment(at)
    instant = _instant(view, moment)
    earlier, later = (
        list(map(when.to_datetime, side)) for side in activity.changes_around(view, instant, _NEAR)
    )
    exact = None if moment is PRESENT else when.to_datetime(instant)
    commit = moment.commit if isinstance(moment, AtCommit) else None
    return Position(exact, commit, view.count(moment), earlier, later, view.head)


def runs(
    view: View,
    *,
    at: when.When | None = None,
    created_by: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Run]:
    """The runs begun by then, whole and newest first. A commit outside any run counts as one."""
    selection = changes.Selection(created_by, end=_instant(view, view.moment(at, blended=False)))
    return activity.newest_runs(view, selection, *window(limit, offset))


def _instant(view: View, moment: Moment) -> int:
    """Return a moment's place in time. That of a commit is the end of the second in which it was made."""
    if isinstance(moment, AtCommit) and (commit := view.commit(moment.commit)):
        return commit.committed + SECOND - 1
    return moment.until


def lasting_id(view: View, node: NodeName, *, at: when.When | None = None) -> str:
    """An id that means the same node at every moment, for the one that has this name now or had it then."""
    last = names.find(view, node, view.moment(at))
    return last.id if len(names.Name(view, last.id).lineages) == 1 else last.derived_id


def index_present(view: View) -> None:
    """Index the text of the current versions now, so that the next search need not."""
    ensure_indexed(view, PRESENT)


def index_past(store: Store, most: int = 0) -> Iterator[int]:
    """Index the text of the latest `most` versions, or of all, ahead of questions about the past.

    Each step of the iterator does a little, and gives how many are left.
    """
    events = store.read(lambda view: activity.past_without_text(view, window(most, 0)[0], _LATEST_OF_A_NODE))
    for start in range(0, len(events), _AT_ONCE):
        store.read(partial(index_ahead, events=events[start : start + _AT_ONCE]))
        yield max(len(events) - start - _AT_ONCE, 0)
