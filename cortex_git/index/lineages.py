"""Questions about lineages and their events on every branch, which purge, import and sync need."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cortex_git.index import names
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.copies import is_copy
from cortex_git.index.event_log import Event
from cortex_git.index.moment import AtCommit
from cortex_git.index.rows import Row
from cortex_git.index.schema import ID
from cortex_git.index.view import View
from cortex_git.notes.paths import key


class NodeEvent(NamedTuple):
    """A node's file from the commit `seq` on. A deletion is not `live`, and keeps the last path and blob."""

    lineage: int
    seq: int
    live: bool
    path: str
    blob: str
    title: str | None


def nodes_with_id(view: View, node_id: str, *, derived: bool = False) -> list[int]:
    """Return the nodes that have had this id; with `derived`, only those whose derived id it is."""
    sql = "SELECT l.node FROM names CROSS JOIN lineages l ON l.id = lineage WHERE name = ? AND kind = ?"
    return view.db.column(f"{sql} AND l.derived_id = name" if derived else sql, node_id, ID)


def events_everywhere(view: View, version: Row) -> list[NodeEvent]:
    """Return every event of this version's node in the index, the latest first.

    On a branch that HEAD does not reach, or in a stash, the node may be a lineage of its own with the same id.
    """
    ids = {version.derived_id, *view.db.column("SELECT id FROM versions WHERE node = ?", version.node)}
    sql = """
        WITH RECURSIVE family(id) AS (
            SELECT id FROM lineages WHERE node = ?1
            UNION SELECT lineage FROM names CROSS JOIN lineages l ON l.id = lineage
            WHERE kind = ?2 AND name IN (SELECT value FROM json_each(?3))
            AND NOT EXISTS (SELECT 1 FROM versions WHERE node = l.node)
        )
        SELECT e.lineage, e.seq, e.live, e.path, n.blob, n.title FROM family f
        CROSS JOIN events e ON e.lineage = f.id AND NOT e.kind CROSS JOIN notes n ON n.id = e.note
        CROSS JOIN commits c ON c.seq = e.seq ORDER BY e.time DESC, c.oid DESC
    """
    return list(
        map(NodeEvent._make, view.db.execute(sql, (version.node, ID, json.dumps(list(map(key, ids))))))
    )


def arrivals(view: View, commit: str) -> tuple[dict[str, str], bool]:
    """The derived id of each node that comes to a path in a commit, and whether any node leaves one."""
    rows = view.db.execute(
        """
        SELECT iif(e.live, e.path, NULL), iif(b.live, b.path, NULL), l.derived_id
        FROM commits c CROSS JOIN events e ON e.seq = c.seq CROSS JOIN lineages l ON l.id = e.lineage
        LEFT JOIN events b ON b.id = e.base WHERE c.oid = ? AND NOT e.kind
        """,
        (commit,),
    )
    moves = [(new, old, node) for new, old, node in rows if new != old]
    return {new: node for new, _, node in moves if new}, any(old for _, old, _ in moves)


def events_in(view: View, among: Ancestry) -> Iterator[tuple[str, int, str, str | None, str]]:
    """Yield the derived id, time, path, blob (None for a deletion) and writer of each change in these commits."""
    sql = """
        SELECT l.derived_id, e.time, e.path, iif(e.live, n.blob, NULL), c.created_by FROM events e
        CROSS JOIN lineages l ON l.id = e.lineage CROSS JOIN notes n ON n.id = e.note
        CROSS JOIN commits c ON c.seq = e.seq WHERE e.seq BETWEEN ? AND ? AND NOT e.kind
    """
    for span in among.ranges():
        yield from view.db.execute(sql, span)


def is_copy_from(view: View, event: Event, lineage: int, among: Ancestry) -> bool:
    """Whether an event was squashed, rebased or picked from one that a lineage has in these commits."""
    sql = "SELECT id, seq FROM events WHERE lineage = ? AND note = ? AND NOT kind"
    alike = view.db.execute(sql, (lineage, event.content.note)).fetchall()
    return is_copy(view.db, event.id, (each for each, seq in alike if seq in among))


def titled_paths(view: View) -> list[tuple[str, str]]:
    """Return each path and title that any node has had together, on any branch."""
    sql = """
        SELECT DISTINCT e.path, n.title FROM events e CROSS JOIN notes n ON n.id = e.note
        WHERE e.relabels AND n.title IS NOT NULL
    """
    return view.db.execute(sql).fetchall()


def derived_ids_at(view: View, commit: str, paths: Iterable[str]) -> dict[str, str]:
    """Return the derived id of the node that a commit has at each of these paths, where it has one."""
    moment, wanted = AtCommit(commit, view.index_commits(commit)), set(paths)
    rows = view.at({each for path in wanted for each in names.lineages_at(view, path)}, moment)
    return {row.path: row.derived_id for row in rows if row.path in wanted}
