"""What a browser needs besides the commands: a time slider, a tree of nodes, counts, and indexing ahead."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import partial

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import activity, names, queries
from cortex_git.index.content import ensure_indexed, index_ahead
from cortex_git.index.moment import PRESENT, AtCommit, Moment
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import key
from cortex_git.operations.read import window
from cortex_git.reports import Bar, Branch, Position
from cortex_git.storage.git.history import SECOND
from cortex_git.store import Store

_NEAR = 30
# A moment needs one version of a node, which is quickly read. All of a long journal's would be huge.
_LATEST_OF_A_NODE = 50
# Few enough that a question which arrives meanwhile is not kept waiting.
_AT_ONCE = 12
_ENTRIES = 200
# The next folder of a path, or else a word of a dotted name that is not its last before the ending.
_STEP = re.compile(r"[^/]*/|[^\s.]+\.(?=[^\s.][^.]*\.)")


def histogram(view: View, bars: int = 100) -> list[Bar]:
    """Versions by writer, in equal stretches from the first change to the last. Empty ones are left out."""
    if not isinstance(bars, int) or not 0 < bars <= 10_000:
        raise InvalidInput(f"a histogram cannot have {bars!r} bars", "give from 1 to 10,000")
    return activity.count_by_time(view, bars)


def position(view: View, at: when.When | None = None) -> Position:
    """Where a time or commit lies among the base's changes."""
    moment = view.moment(at)
    instant = instant_of(view, moment)
    earlier, later = (
        list(map(when.to_datetime, side)) for side in activity.changes_around(view, instant, _NEAR)
    )
    exact = None if moment is PRESENT else when.to_datetime(instant)
    commit = moment.commit if isinstance(moment, AtCommit) else None
    return Position(exact, commit, view.count(moment), earlier, later, view.head)


def tree(view: View, opened: Mapping[str, int] | None = None, *, at: when.When | None = None) -> list[Branch]:
    """The top of the tree of nodes, and those of its branches that are `opened` and can be reached from there.

    `opened` gives the most entries to list under each prefix, such as "projects/" or Dendron's "topic.lookup.".
    A branch that has nothing beside it is open unless it is given 0.
    """
    moment, opened = view.moment(at), opened or {}
    found, waiting = [], [("", activity.paths(view, moment))]
    conflicts = queries.conflicted_paths(view, moment)
    while waiting:
        prefix, entries = waiting.pop()
        groups: dict[str, list[tuple[str, int]]] = {}
        for entry in entries:
            step = _STEP.match(entry[0], len(prefix))
            groups.setdefault(prefix + step[0] if step else "", []).append(entry)
        leaves = groups.pop("", [])
        for name in [name for name, group in groups.items() if name.endswith(".") and len(group) == 1]:
            leaves += groups.pop(name)
        most = opened.get(prefix) or _ENTRIES
        branches = {name: len(groups[name]) for name in sorted(groups, key=str.casefold)[:most]}
        listed = sorted(leaves, key=lambda entry: entry[0].casefold())[: most - len(branches)]
        rows = view.rows([event for _, event in listed], moment)
        view.note_doubts(rows, moment)
        left_out = max(len(groups) + len(leaves) - most, 0)
        conflicted = [name for name in branches if any(path.startswith(name) for path in conflicts)]
        found.append(Branch(prefix, branches, view.versions(rows), left_out, conflicted))
        is_alone = len(groups) == 1 and not leaves
        waiting += ((name, groups[name]) for name in branches if opened.get(name, is_alone))
    return found


def deleted_nodes(
    view: View, named: str = "", *, at: when.When | None = None, ever: bool = False
) -> list[NodeVersion]:
    """The deletion of each node that is gone now, or was gone then, or `ever` was, newest first.

    With `named`, only of those that had each of its words in their title or path.
    """
    words = key(named).replace('"', " ").split()
    found = activity.deletions(view, None if ever else instant_of(view, view.moment(at, blended=False)))
    labels = ((event, key(f"{path} {title or ''}")) for event, path, title in found)
    return view.versions(view.rows([event for event, name in labels if all(word in name for word in words)]))


def instant_of(view: View, moment: Moment) -> int:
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
