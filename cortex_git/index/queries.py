"""Small named questions about the versions, links and hand edits in the index."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import PRESENT, Moment, listed
from cortex_git.index.rows import Row
from cortex_git.index.schema import CURRENT
from cortex_git.index.view import View


class WrittenLink(NamedTuple):
    """A link in the file `source`, with the target as written, whether it is a wikilink, and its whole text."""

    source: str
    target: str
    wiki: bool
    text: str


class State(NamedTuple):
    """A version or a blend, with the time from which its node read so. `undoes` says that `undo` made it."""

    node: int
    number: int
    event: int
    seq: int
    start: int
    live: bool
    path: str
    undoes: bool


def states(view: View, nodes: Iterable[int]) -> list[State]:
    """Return all that these nodes have read as, deletions included, by node and then in order of time.

    Their blends must have been merged.
    """
    sql = f"""
        SELECT v.node, v.number, v.event, e.seq, v.valid_from + v.blended_for AS start, v.live, e.path,
            c.undoes AND v.heads IS NULL
        FROM versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN commits c ON c.seq = e.seq
        WHERE v.node IN ({listed(nodes)}) AND v.valid_until > start ORDER BY v.node, start
    """
    return list(map(State._make, view.db.execute(sql)))


def nodes_of(view: View, events: Iterable[int]) -> list[int]:
    """Return the nodes that these events belong to."""
    source = (
        f"({listed(events)}) CROSS JOIN events e ON e.id = event CROSS JOIN lineages l ON l.id = e.lineage"
    )
    return view.db.numbers("DISTINCT l.node", source)


def blobs_of(view: View, events: Sequence[int]) -> list[str]:
    """Return the blob of each of these events, in the same order."""
    sql = "SELECT blob FROM json_each(?) j CROSS JOIN events e ON e.id = j.value CROSS JOIN notes n ON n.id = e.note"
    return view.db.column(sql, json.dumps(events))


def history(view: View, node: int, newest: int, limit: int = -1) -> list[Row]:
    """Return a node's versions from number `newest` back. A `limit` of -1 is all."""
    return view.where("v.node = ? AND v.number <= ? ORDER BY v.number DESC LIMIT ?", node, newest, limit)


def restores_after(view: View, version: Row) -> list[Row]:
    """Return the node's later versions that a restore or an undo made, oldest first."""
    sql = "v.node = ? AND v.number > ? AND e.change = 'restored' ORDER BY v.number"
    return view.where(sql, version.node, version.number)


def repeats(view: View, version: Row, numbers: range) -> bool:
    """Whether one of the node's versions with these numbers has the same bytes as this one."""
    sql = "v.node = ? AND v.number >= ? AND v.number < ? AND n.blob = ? LIMIT 1"
    return bool(view.where(sql, version.node, numbers.start, numbers.stop, version.blob))


def beneath(view: View, folder: str) -> list[Row]:
    """Return the current nodes in a folder, at any depth."""
    # "0" is the character after "/".
    return view.where(f"{CURRENT} AND e.path > ? AND e.path < ?", f"{folder}/", f"{folder}0")


def flawed(view: View, moment: Moment = PRESENT) -> list[Row]:
    """Return a moment's nodes that hold a conflict or cannot be fully read, by path."""
    notes = "SELECT id FROM notes WHERE problem IS NOT NULL OR conflict"
    if not view.db.value(notes):
        return []
    # Today's documents lie close together, where its events are spread among all that there have been.
    is_indexed = moment is PRESENT and not view.db.value("SELECT 1 FROM stale")
    held = "today_docs" if is_indexed else f"({moment.events_sql(view.db)}) CROSS JOIN events ON id = event"
    rows = view.rows(view.db.numbers("event", f"{held} WHERE note IN ({notes})"), moment)
    return sorted(rows, key=lambda row: row.path)


def conflicted_paths(view: View, moment: Moment = PRESENT) -> list[str]:
    """Return the paths of a moment's nodes that hold a conflict."""
    return [row.path for row in flawed(view, moment) if row.conflict]


def unrecordable_edits(view: View) -> dict[str, str]:
    """Return why each hand edit that cannot be recorded cannot be, by path."""
    return dict(view.db.execute("SELECT path, problem FROM hand_edits WHERE problem IS NOT NULL"))


def copied_ids(view: View) -> list[tuple[Row, str | None]]:
    """Return each current node whose `id:` another node goes by, with that node's path."""
    copies = view.where(f"{CURRENT} AND n.own_id != v.id ORDER BY e.path")
    ids = json.dumps([row.own_id for row in copies])
    owners = view.where(f"{CURRENT} AND v.id IN (SELECT value FROM json_each(?))", ids) if copies else []
    paths: dict[str | None, str] = {row.id: row.path for row in owners}
    return [(row, paths.get(row.own_id)) for row in copies]


def links_named(view: View, names: Iterable[str], since: str | None = None) -> list[WrittenLink]:
    """Return the current links whose target has one of these results of `link_name`.

    With `since`, only those of nodes that were written in that commit or after it.
    """
    ensure_indexed(view, PRESENT)
    sql = """
        SELECT e.path, target, wiki, text FROM today_links CROSS JOIN events e ON e.id = event
        WHERE name IN (SELECT value FROM json_each(?)) AND e.seq >= coalesce((SELECT seq FROM commits WHERE oid = ?), 0)
    """
    return list(map(WrittenLink._make, view.db.execute(sql, (json.dumps(list(names)), since))))
