"""When each commit took effect, where that depends on its descendants: landings and wrong clocks.

A commit's own time is a fact about the commit. Whether a later merge landed it, or a child shows that its clock
was ahead, depends on where HEAD is. The `timings` table has a row for each commit to which either applies.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from cortex_git.index import commits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import Database
from cortex_git.storage.git.history import SECOND
from cortex_git.storage.git.merge_kinds import MergeKind
from cortex_git.when import FOREVER

# Several commits in a row count as misdated only if they are this far ahead. Otherwise their child may be behind.
_CLEAR_LEAD = 180 * 24 * 3600 * SECOND
_LONGEST_MISDATED_RUN = 1000
_RETIMES = "FROM commits INDEXED BY commits_that_retime WHERE (merge OR behind)"


class _Commit(NamedTuple):
    parents: list[int]
    merge: int
    depth: int
    committed: int
    time: int
    behind: bool


class _Landing(NamedTuple):
    """When a merge landed a commit, and that merge's depth, which orders landings within one second."""

    time: int
    depth: int


def is_plain(db: Database, commits: Ancestry) -> bool:
    """Whether none of these commits is a merge or is dated before a parent. Then they retime no other commit."""
    return not any(
        db.value(f"SELECT 1 {_RETIMES} AND seq BETWEEN ? AND ?", *span) for span in commits.ranges()
    )


def update(db: Database, reached: Ancestry) -> list[int]:
    """Make `timings` that of the commits that HEAD has `reached`. Returns the commits whose row changed."""
    old = set(db.execute("SELECT * FROM timings"))
    is_needed = db.value(f"SELECT 1 {_RETIMES} AND (behind OR merge != {MergeKind.PULL:d})")
    new = set(_rows(db, reached)) if is_needed else set()
    db.executemany("DELETE FROM timings WHERE seq = ?", ((seq,) for seq, *_ in old - new))
    db.executemany("INSERT INTO timings VALUES (?, ?, ?, ?, ?)", new - old)
    return list({seq for seq, *_ in old ^ new})


def _rows(
    db: Database, reached: Ancestry
) -> Iterator[tuple[int, int | None, int | None, int | None, int | None]]:
    sql = "SELECT seq, parents, merge, depth, committed, time, behind FROM commits WHERE seq BETWEEN ? AND ?"
    graph = {
        seq: _Commit(json.loads(parents), *facts)
        for span in reached.ranges()
        for seq, parents, *facts in db.execute(sql, span)
    }
    latest = _misdated(graph)
    times = _merge_times(graph, latest)
    landings, trunk = _landings(graph, times)
    unsure = _unsure(db, {seq: graph[seq] for seq in times if seq in trunk}, times)
    for seq in landings.keys() | latest.keys() | unsure.keys():
        landed, depth = landings.get(seq, (None, None))
        yield seq, landed, depth, latest.get(seq), unsure.get(seq)


def _merge_times(graph: Mapping[int, _Commit], latest: Mapping[int, int]) -> dict[int, int]:
    """Return when each merge was made. `latest` has the corrected times of the commits whose clock was ahead.

    A landing that is dated before the branch that it lands on had a slow clock, and takes its latest parent's time.
    """
    times: dict[int, int] = {}

    def time_of(seq: int) -> int:
        return times.get(seq, min(graph[seq].time, latest.get(seq, FOREVER)))

    for seq in sorted(seq for seq, each in graph.items() if each.merge):
        times[seq], parents = time_of(seq), graph[seq].parents
        if graph[seq].merge == MergeKind.LANDING and parents and times[seq] < time_of(parents[0]):
            times[seq] = max(map(time_of, parents))
    return times


def _landings(graph: Mapping[int, _Commit], times: Mapping[int, int]) -> tuple[dict[int, _Landing], set[int]]:
    """Return the landing of each commit that has one, and the trunk.

    The trunk is what HEAD reaches without crossing a landing. Any other commit landed with the earliest of the
    trunk's merges that reaches it. A landing merge is part of its own landing.
    """
    trunk = {max(graph, default=0)}
    landings: dict[int, _Landing] = {}
    for seq in sorted(graph, reverse=True):
        commit = graph[seq]
        landed = commit.parents
        if seq in trunk:
            landings.pop(seq, None)
            if commit.merge != MergeKind.LANDING:
                trunk.update(commit.parents)
                continue
            trunk.update(commit.parents[:1])
            landings[seq], landed = _Landing(times[seq], commit.depth), commit.parents[1:]
        for parent in landed:
            landings[parent] = min(landings[seq], landings.get(parent, landings[seq]))
    return landings, trunk


def _unsure(db: Database, merges: Mapping[int, _Commit], times: Mapping[int, int]) -> dict[int, int]:
    """For each commit that may have been on a topic branch, return the time of the merge that joined it."""
    until: dict[int, int] = {}
    for seq, merge in merges.items():
        if merge.merge in (MergeKind.CATCH_UP, MergeKind.UNKNOWN) and merge.parents:
            sides = commits.parent_ancestries(db, seq)
            doubted = sides[0] if merge.merge == MergeKind.CATCH_UP else reduce(Ancestry.__or__, sides)
            for commit in doubted - reduce(Ancestry.__and__, sides):
                until[commit] = max(times[seq], until.get(commit, -FOREVER))
    return until


def _misdated(graph: Mapping[int, _Commit]) -> dict[int, int]:
    """For each commit whose clock was ahead, return the time of the child that shows it."""
    children = [each for each in graph.values() if each.behind]
    suspects = {parent for child in children for parent in child.parents}
    # A commit is not suspect on its own if one of its children is as late as it is.
    confirmed = {
        parent
        for child in (graph.values() if children else ())
        for parent in child.parents
        if parent in suspects and child.committed >= graph[parent].committed
    }
    latest: dict[int, int] = {}
    for child in children:
        for parent in child.parents:
            run, before = _dated_after(graph, parent, child.committed)
            if not run:
                continue
            lead = min(graph[seq].committed for seq in run) - child.committed
            is_alone = len(run) == 1 and parent not in confirmed
            if is_alone or (before is not None and lead > max(_CLEAR_LEAD, child.committed - before)):
                latest.update({seq: min(child.committed, latest.get(seq, FOREVER)) for seq in run})
    return latest


def _dated_after(graph: Mapping[int, _Commit], start: int, time: int) -> tuple[set[int], int | None]:
    """Return the unbroken run of commits back from `start` that are dated after `time`, and the latest date before it.

    That date is None if the run is very long or reaches the root.
    """
    run, waiting, before = set[int](), [start], -FOREVER
    while waiting:
        commit = graph[seq := waiting.pop()]
        if commit.committed <= time:
            before = max(before, commit.committed)
        elif seq not in run:
            run.add(seq)
            if not commit.parents or len(run) > _LONGEST_MISDATED_RUN:
                return run, None
            waiting += commit.parents
    return run, before
