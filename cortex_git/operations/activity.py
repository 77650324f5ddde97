"""The methods that a time slider and a review of runs are made from."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from cortex_git import when
from cortex_git.errors import InvalidInput, UndoConflict
from cortex_git.index import activity, changes, names, sittings
from cortex_git.index.content import ensure_indexed, index_ahead
from cortex_git.index.moment import PRESENT, AtCommit, Moment
from cortex_git.index.names import NodeName
from cortex_git.index.sittings import Sitting
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import key
from cortex_git.operations.read import window
from cortex_git.operations.undo.revert import Reversal
from cortex_git.operations.undo.select import Choice, Target, changed_stretches, select_target
from cortex_git.reports import Bar, Branch, Position, Run
from cortex_git.storage.git.history import SECOND
from cortex_git.storage.git.repository import wrap_git_errors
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
    instant = _instant(view, moment)
    earlier, later = (
        list(map(when.to_datetime, side)) for side in activity.changes_around(view, instant, _NEAR)
    )
    exact = None if moment is PRESENT else when.to_datetime(instant)
    commit = moment.commit if isinstance(moment, AtCommit) else None
    return Position(exact, commit, view.count(moment), earlier, later, view.head)


def runs(
    store: Store,
    *,
    at: when.When | None = None,
    created_by: str | None = None,
    author: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Run]:
    """The runs begun by then, whole and newest first. A commit outside any run counts as one.

    A label makes a run for each writer and author, and a new one after a pause of six hours.
    """

    def question(view: View) -> list[Run]:
        end = _instant(view, view.moment(at, blended=False))
        selection = changes.select(view, created_by=created_by, author=author)._replace(end=end)
        return [_run(store, view, each) for each in sittings.newest(view, selection, *window(limit, offset))]

    return store.read(question)


def run_of(store: Store, commit: str) -> Run | None:
    """The run that a commit is in, or None if it made no version."""

    def question(view: View) -> Run | None:
        sitting = sittings.of_commit(view, select_target(store, view, Choice(commit)).commits[0])
        return sitting and _run(store, view, sitting)

    return store.read(question)


def _run(store: Store, view: View, sitting: Sitting) -> Run:
    run = sittings.describe(view, sitting)
    target = Target(sitting.commits, "the run", parent=sitting.merged_into)
    # A merge brings more than its own versions, and a change that another branch made first is no version at all.
    touched = {each.node for each in changes.transitions(view, target.commits, target.selection)}
    if sitting.merged_into or len(touched) > run.nodes:
        brought = sorted(
            (each[-1].after for each in changed_stretches(view, target)), key=lambda row: row.path
        )
        titles, deleted = (
            [row.title for row in brought[: sittings.TITLES]],
            sum(not row.live for row in brought),
        )
        run = run._replace(nodes=len(brought), titles=titles, deleted=deleted)
    if sitting.commits and sittings.may_be_undone(view, sitting):
        said = len(view.notices)
        with suppress(UndoConflict), wrap_git_errors():
            run = run._replace(undone=not Reversal(store, view, target, False).steps)
        del view.notices[said:]
    return run


def tree(view: View, opened: Mapping[str, int] | None = None, *, at: when.When | None = None) -> list[Branch]:
    """The top of the tree of nodes, and those of its branches that are `opened` and can be reached from there.

    `opened` gives the most entries to list under each prefix, such as "projects/" or Dendron's "topic.lookup.".
    A branch that has nothing beside it is open unless it is given 0.
    """
    moment, opened = view.moment(at), opened or {}
    found, waiting = [], [("", activity.paths(view, moment))]
    conflicts = activity.conflicted(view, moment)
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
    found = activity.deletions(view, None if ever else _instant(view, view.moment(at, blended=False)))
    labels = ((event, key(f"{path} {title or ''}")) for event, path, title in found)
    return view.versions(view.rows([event for event, name in labels if all(word in name for word in words)]))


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
