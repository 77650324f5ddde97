"""`grep` and `when`: where an exact text stands, and when it did."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Unpack

from cortex_git import when as times
from cortex_git.errors import InvalidInput
from cortex_git.index import changes, filters, names, queries, sieve, truth
from cortex_git.index.filters import Filters
from cortex_git.index.moment import ALL_TIME, Moment
from cortex_git.index.names import NodeName
from cortex_git.index.queries import State
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.patterns import LinePattern, Passage
from cortex_git.operations.read import window
from cortex_git.options import FilterOptions
from cortex_git.reports import MatchedLine, Stretch

# Files are asked for so many at a time, so that a search with a limit ends early.
_CHUNK = 1000


def grep(
    view: View,
    pattern: str,
    *,
    fixed: bool = False,
    ignore_case: bool = False,
    first_only: bool = False,
    at: times.When | None = None,
    true_at: times.When | None = None,
    ever: bool = False,
    limit: int = 0,
    **only: Unpack[FilterOptions],
) -> list[MatchedLine]:
    """The lines that match a regular expression, or with `fixed` a literal, by path and line.

    With `ever`, every version that has held is searched, newest first within a path. `first_only` gives only
    the first line of each version.
    """
    if ever and (at is not None or true_at is not None):
        raise InvalidInput("a search cannot be at one time and at all times", "give one of them")
    window(limit, 0)
    sought = LinePattern(pattern, fixed=fixed, ignore_case=ignore_case)
    moment = _all_time(view) if ever else truth.moment(view, at, true_at)
    among = sieve.candidates(view, moment, sought.literal) if sought.literal else None
    found: list[MatchedLine] = []
    for chunk in _files(view, filters.select(view, moment, Filters(**only), among)):
        lines = {event: matched for event, data in chunk if (matched := list(sought.lines(data)))}
        rows = view.rows(list(lines), moment)
        view.note_doubts(rows, moment)
        for row, matched in zip(rows, lines.values(), strict=True):
            found += (
                MatchedLine(row.id, row.path, row.number, *each) for each in matched[: first_only or None]
            )
        if 0 < limit <= len(found):
            break
    return found[: limit or None]


def when(
    view: View,
    text: str | None = None,
    *,
    node: NodeName | None = None,
    ignore_case: bool = False,
    limit: int = 0,
    **only: Unpack[FilterOptions],
) -> list[Stretch]:
    """Each stretch of time in which a node held a text, however its lines were broken, oldest first.

    The filters keep the stretches in which the node passed them at some time; `since`, `until` and `author` keep
    those that such a change began or ended. Without a text, the stretches are those in which it passed the filters.
    """
    window(limit, 0)
    given = Filters(**only)
    passes = given._replace(since=None, until=None, author=None, created_by=None)
    if text is None and not (passes.conditions or passes.tags):
        raise InvalidInput(
            "nothing was given to look for", "give a text, or a condition such as status=accepted"
        )
    passage = None if text is None else Passage(text, ignore_case=ignore_case)
    moment = _all_time(view)
    among = None
    if node is not None:
        among = [
            each.event for each in queries.states(view, [names.with_history(view, node).node]) if each.live
        ]
    elif text is not None:
        among = sieve.candidates(view, moment, text)
    if passage is None:
        holding = set(filters.select(view, moment, passes._replace(folder=None), among))
    else:
        chunks = _files(view, filters.select(view, moment, Filters(), among))
        holding = {event for chunk in chunks for event, data in chunk if passage.is_in(data)}
    kept = set(filters.select(view, moment, passes, list(holding)))
    ends = list(_ends(queries.states(view, queries.nodes_of(view, kept)), holding, kept))
    if given != passes:
        selection = changes.select(
            view, since=given.since, until=given.until, author=given.author, created_by=given.created_by
        )
        chosen = changes.numbers(view, selection, {first.node for first, _, _ in ends})
        ends = [each for each in ends if any(end and (end.node, end.number) in chosen for end in each[::2])]
    ends.sort(key=lambda each: (each[0].start, each[0].path))
    return _stretches(view, ends[: limit or None])


def _all_time(view: View) -> Moment:
    view.ensure_blended(ALL_TIME)
    view.note_shallow_cut(0)
    return ALL_TIME


def _files(view: View, events: Sequence[int]) -> Iterator[Iterator[tuple[int, bytes]]]:
    """Yield the events in groups, each with its file's bytes, which are read one file at a time. Use a group up
    before the next. A file past the limit for a node has no bytes.
    """
    for start in range(0, len(events), _CHUNK):
        chunk = events[start : start + _CHUNK]
        files = view.read_blobs(queries.blobs_of(view, chunk))
        yield ((event, data or b"") for event, data in zip(chunk, files, strict=True))


# The first and the last state of a stretch, and the one that ended it, if any has.
_Ends = tuple[State, State, State | None]


def _ends(states: Sequence[State], holding: set[int], kept: set[int]) -> Iterator[_Ends]:
    """Yield each unbroken run of one node's states that are all `holding`, if one of them is `kept`."""
    for _, own in groupby(states, lambda state: state.node):
        runs = [list(run) for _, run in groupby(own, lambda state: state.event in holding)]
        for run, following in zip(runs, [*runs[1:], None], strict=True):
            if any(state.event in kept for state in run):
                yield run[0], run[-1], following[0] if following else None


def _stretches(view: View, ends: Sequence[_Ends]) -> list[Stretch]:
    rows = {row.event: row for row in view.rows([state.event for each in ends for state in each if state])}
    found = []
    for first, last, after in ends:
        label = rows[last.event]
        appeared = view.record(rows[first.event], NodeVersion)
        vanished = view.record(rows[after.event], NodeVersion) if after else None
        found.append(Stretch(label.id, label.path, label.title, appeared, vanished))
    return found
