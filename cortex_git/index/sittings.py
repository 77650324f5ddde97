"""Groups commits into runs as a person reviews them: by label, writer and author, and apart after a long pause."""

from __future__ import annotations

import json
from contextlib import closing
from typing import NamedTuple

from cortex_git import when
from cortex_git.index.activity import VERSIONS
from cortex_git.index.changes import Selection
from cortex_git.index.view import View
from cortex_git.reports import Run

TITLES = 3
_PAUSE = 6 * 3600 * 1_000_000
_COMMITS = """
    SELECT seq, oid, run, created_by, author, imported, iif(imported, time, coalesce(recorded, time)) AS written
    FROM commits
"""
_MADE = """
    json_each(?) j CROSS JOIN events e ON e.seq = j.value CROSS JOIN versions v ON v.event = e.id AND v.heads IS NULL
"""


class _Commit(NamedTuple):
    seq: int
    oid: str | None
    run: str | None
    created_by: str
    author: str | None
    imported: bool
    written: int


class Sitting(NamedTuple):
    """The commits of one run, oldest first. A merge that stands alone has its first parent as `merged_into`."""

    members: list[_Commit]
    shared: bool = False
    merged_into: str | None = None

    @property
    def commits(self) -> list[str]:
        """Their ids; none for the pending hand edits."""
        return [each.oid for each in sorted(self.members) if each.oid]

    @property
    def seqs(self) -> str:
        return json.dumps([each.seq for each in self.members])


def newest(view: View, selection: Selection, limit: int, offset: int) -> list[Sitting]:
    """Return a page of the runs with a selected version that had taken effect by the selection's end."""
    chosen, parameters = selection.commits_sql()
    sql = f"""
        SELECT c.seq, c.run FROM {VERSIONS} WHERE valid_from {selection.between} AND {chosen} ORDER BY valid_from DESC
    """
    known: dict[int, Sitting] = {}
    found: dict[int, Sitting] = {}
    with closing(view.db.execute(sql, parameters)) as newest_first:
        for seq, run in newest_first:
            if seq not in known:
                known |= _by_commit(view, seq, run)
            found[known[seq].members[0].seq] = known[seq]
            if limit > 0 and len(found) == limit + offset:
                break
    return list(found.values())[offset:]


def of_commit(view: View, commit: str) -> Sitting | None:
    """Return the run that a commit of HEAD's history is in, if that run made a version."""
    seq, run = view.db.execute("SELECT seq, run FROM commits WHERE oid = ?", (commit,)).fetchone()
    sitting = _by_commit(view, seq, run)[seq]
    return sitting if view.db.value(f"SELECT 1 FROM {_MADE}", sitting.seqs) else None


def _by_commit(view: View, seq: int, run: str | None) -> dict[int, Sitting]:
    """The run of a commit, and those of all others with its label, by their `seq`."""
    if run is None:
        own = _Commit._make(view.db.execute(f"{_COMMITS} WHERE seq = ?", (seq,)).fetchone())
        sql = """
            SELECT p.oid FROM commits c JOIN commits p ON p.seq = json_extract(c.parents, '$[0]')
            WHERE c.seq = ? AND c.merge
        """
        return {seq: Sitting([own], merged_into=view.db.value(sql, seq))}
    reached = view.reached
    groups: list[list[_Commit]] = []
    latest: dict[tuple[str, str | None], list[_Commit]] = {}
    for each in map(
        _Commit._make, view.db.execute(f"{_COMMITS} WHERE run = ? ORDER BY written, seq", (run,))
    ):
        if each.seq in reached:
            # An import is one run, whatever times it brought.
            group = latest.get((each.created_by, each.author))
            if not group or (each.written - group[-1].written > _PAUSE and not each.imported):
                groups.append(group := [])
                latest[each.created_by, each.author] = group
            group.append(each)
    sittings = [Sitting(group, shared=len(groups) > 1) for group in groups]
    return {each.seq: sitting for sitting in sittings for each in sitting.members}


def describe(view: View, sitting: Sitting) -> Run:
    """Describe a run by the versions that its commits made."""
    sql = f"""
        SELECT v.event, v.live, max(valid_from) FROM {_MADE} GROUP BY v.node ORDER BY 3 DESC, e.path
    """
    ends = view.db.execute(sql, (sitting.seqs,)).fetchall()
    first, versions = view.db.execute(
        f"SELECT min(valid_from), count(*) FROM {_MADE}", (sitting.seqs,)
    ).fetchone()
    rows = view.rows([event for event, _, _ in ends[:TITLES]])
    last, opening = rows[0], sitting.members[0]
    written = [opening.written, sitting.members[-1].written]
    if opening.imported or not opening.oid:
        written = [first, last.valid_from]
    return Run(
        created_by=last.created_by,
        run=last.run,
        commit=last.commit if last.run is None else None,
        shared=sitting.shared,
        author=last.author,
        message=last.message,
        first=when.to_datetime(first),
        last=when.to_datetime(last.valid_from),
        nodes=len(ends),
        versions=versions,
        titles=[row.title for row in rows],
        first_commit=opening.oid,
        written=(when.to_datetime(written[0]), when.to_datetime(written[1])),
        deleted=sum(not live for _, live, _ in ends),
        merge=sitting.merged_into is not None,
        undone=False,
    )


def may_be_undone(view: View, sitting: Sitting) -> bool:
    """Whether a node that a run changed was later restored, or all that it added or moved were deleted or moved.

    That is cheap to ask, and true of a run that was undone.
    """
    later = """EXISTS (
        SELECT 1 FROM versions w CROSS JOIN events x ON x.id = w.event
        WHERE w.node = own.node AND w.number > own.last AND w.heads IS NULL AND ({})
    )"""
    reversed_ = "NOT x.live AND own.arrived OR x.change = 'renamed' AND own.moved"
    sql = f"""
        SELECT max({later.format("x.change = 'restored'")}) OR min({later.format(reversed_)}) FROM (
            SELECT v.node, max(v.number) AS last, max(e.change IN ('created', 'restored')) AS arrived,
                max(e.change = 'renamed') AS moved
            FROM {_MADE} GROUP BY v.node
        ) own
    """
    return bool(view.db.value(sql, sitting.seqs))
