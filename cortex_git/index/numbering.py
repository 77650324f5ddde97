"""Turning the events that HEAD reaches into each node's numbered versions, and settling who has which id."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from cortex_git.index.ancestry import Ancestry
from cortex_git.index.ledger import ID
from cortex_git.index.schema import FOREVER, Database
from cortex_git.notes.naming import key

_ANCHOR = """
    SELECT v.event, v.number, v.valid_from, e.time, e.path, e.note, e.live, n.own_id
    FROM versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN notes n ON n.id = e.note
    WHERE v.node = ? AND e.time < ? ORDER BY v.number DESC LIMIT 1
"""
_EVENTS = """
    SELECT e.time, coalesce(c.oid, ''), e.path, e.id, e.seq, e.note, e.live, e.base, e.joined, n.own_id
    FROM events e CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
    WHERE e.lineage = ? AND e.time >= ?
"""
# An event that repeats the state before it is no version of its own, but belongs to that one.
VERSION_OF_EVENT = """
    SELECT v.event, v.number, v.node FROM events x CROSS JOIN lineages l ON l.id = x.lineage
    CROSS JOIN versions v ON v.node = l.node CROSS JOIN events e ON e.id = v.event
    WHERE x.id = ? AND e.time <= x.time AND e.live = x.live AND (NOT e.live OR e.path = x.path AND e.note = x.note)
    ORDER BY v.number DESC LIMIT 1
"""


def reached(db: Database) -> Ancestry:
    """The commits that the versions table shows."""
    return Ancestry.load(db.get("reached"))


def move(db: Database, target: Ancestry) -> None:
    """Make the versions those of `target`, redoing only the part of each node's history that differs."""
    earliest: dict[int, int] = {}
    for span in (reached(db) ^ target).ranges():
        sql = "SELECT lineage, min(time) FROM events WHERE seq BETWEEN ? AND ? GROUP BY lineage"
        for lineage, time in db.execute(sql, span):
            earliest[lineage] = min(time, earliest.get(lineage, time))
    db.execute("DELETE FROM stocked WHERE instant >= ?", (min(earliest.values(), default=FOREVER),))
    db.expect(len(earliest))
    numbering = _Numbering(db, target)
    has_joins = db.value("SELECT 1 FROM events WHERE joined IS NOT NULL LIMIT 1")
    while earliest:
        lineage, time = earliest.popitem()
        family = _family(db, lineage) if has_joins else {lineage}
        for other in family:
            time = min(time, earliest.pop(other, time))
        numbering.redo(family, time)
    numbering.finish()
    db.set(reached=target.dump())


def _family(db: Database, lineage: int) -> set[int]:
    """The lineages that have met this one in a file, on any branch."""
    family, waiting = set(), [lineage]
    while waiting:
        if (member := waiting.pop()) not in family:
            family.add(member)
            waiting += db.column(
                "SELECT lineage FROM events WHERE joined = ?1 UNION ALL "
                "SELECT joined FROM events INDEXED BY events_that_end WHERE lineage = ?1 AND joined IS NOT NULL",
                member,
            )
    return family


class _Numbering:
    def __init__(self, db: Database, target: Ancestry) -> None:
        self._db = db
        self._target = target
        self._is_first = not db.value("SELECT 1 FROM versions LIMIT 1")
        self._nodes: list[int] = []
        self._ids: set[str | None] = set()

    def redo(self, family: set[int], since: int) -> None:
        self._nodes += family
        if len(family) == 1:
            self._number(min(family), family, since)
            return
        # A lineage is part of another for as long as the join is its last event.
        into = {each: events[-1][8] for each in family if (events := self._events([each], -FOREVER))}
        nodes: dict[int, list[int]] = {}
        regrouped = False
        for lineage in family:
            node = lineage
            while into.get(node):
                node = into[node]
            nodes.setdefault(node, []).append(lineage)
            sql = "UPDATE lineages SET node = ?1 WHERE id = ?2 AND node != ?1"
            regrouped |= bool(self._db.execute(sql, (node, lineage)).rowcount)
        if regrouped:
            since = -FOREVER
            self._db.execute("DELETE FROM stocked")
            for lineage in family:
                self._remove(lineage, 0)
        for node, lineages in nodes.items():
            self._number(node, lineages, since)

    def _events(self, lineages: Iterable[int], since: int) -> list[Any]:
        rows = [row for each in lineages for row in self._db.execute(_EVENTS, (each, since))]
        return sorted([row for row in rows if row[4] in self._target])

    def _remove(self, node: int, after: int) -> None:
        later = "FROM versions WHERE node = ? AND number > ?"
        own_id = "SELECT own_id FROM events e CROSS JOIN notes n ON n.id = e.note WHERE e.id = event"
        if gone := self._db.column(f"SELECT ({own_id}) {later}", node, after):
            self._ids.update(gone)
            self._db.execute(f"DELETE {later}", (node, after))

    def _number(self, node: int, lineages: Iterable[int], since: int) -> None:
        db = self._db
        anchor = None if self._is_first else db.execute(_ANCHOR, (node, since)).fetchone()
        number, start, state = 0, -FOREVER, None
        if anchor:
            _, number, start, _, path, note, live, own_id = anchor
            state = (path, note) if live else None
            self._ids.add(own_id)
        if not self._is_first:
            self._remove(node, number)
        derived_id = None
        numbers: dict[int, int] = {anchor[0]: number} if anchor else {}
        rows: list[list[Any]] = []
        for time, _, path, event, _, note, live, base, joined, own_id in self._events(lineages, since):
            if not joined and state != (state := (path, note) if live else None):
                number, start = number + 1, max(time, start + 1)
                if base and base not in numbers:
                    found = db.execute(VERSION_OF_EVENT, (base,)).fetchone()
                    # A lineage that was joined in a merge can be a node of its own again, with other numbers.
                    numbers[base] = found[1] if found and found[2] == node else number - 1
                if rows:
                    rows[-1][4] = start
                if not (own_id or derived_id):
                    derived_id = db.value("SELECT derived_id FROM lineages WHERE id = ?", node)
                rows.append(
                    [
                        event,
                        node,
                        number,
                        start,
                        FOREVER,
                        live,
                        numbers.get(base) or None,
                        own_id or derived_id,
                    ]
                )
                self._ids.add(own_id)
            numbers[event] = number
        if anchor:
            db.execute(
                "UPDATE versions SET valid_until = ? WHERE event = ?",
                (rows[0][3] if rows else FOREVER, anchor[0]),
            )
        db.executemany("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def finish(self) -> None:
        self._db.executemany("INSERT OR IGNORE INTO stale VALUES (?)", ((node,) for node in self._nodes))
        for own_id in filter(None, self._ids):
            lineages = self._db.column(
                "SELECT lineage FROM names WHERE name = ? AND kind = ?", key(own_id), ID
            )
            if len(lineages) > 1:
                self._award(own_id, lineages)

    def _award(self, own_id: str, lineages: list[int]) -> None:
        """Of the nodes that carry one id at one time, the first to have had it keeps it."""
        rows = self._db.execute(
            """
            SELECT v.valid_from, c.ancestry, v.node, v.event, v.valid_until, v.live, v.id, l.derived_id
            FROM versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN notes n ON n.id = e.note
            CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN lineages l ON l.id = v.node
            WHERE n.own_id = ? AND v.node IN (SELECT node FROM lineages WHERE id IN (SELECT value FROM json_each(?)))
            ORDER BY 1, e.path
            """,
            (own_id, json.dumps(lineages)),
        ).fetchall()
        # A claim is a node's unbroken run of versions with the id, and is as senior as the commit that began it.
        # Commits are ordered by how many they descend from, since clocks can disagree.
        claims: list[tuple[int, int, list[list[int]]]] = []
        latest: dict[int, tuple[int, list[list[int]]]] = {}
        for start, ancestry, node, _, end, live, _, _ in rows:
            until, held = latest.get(node, (None, []))
            if until != start:
                claims.append((Ancestry.load(ancestry).count(), node, held := []))
            latest[node] = end, held
            if live and held and held[-1][1] == start:
                held[-1][1] = end
            elif live:
                held.append([start, end])
        claims.sort(key=lambda claim: claim[0])
        for start, _, node, event, end, live, current, derived_id in rows:
            # A version is judged at its last instant, and a deletion as the version before it.
            instant = (end if live else start) - 1
            holders = (each for _, each, held in claims if any(a <= instant < b for a, b in held))
            if (awarded := own_id if next(holders, node) == node else derived_id) != current:
                self._db.execute("UPDATE versions SET id = ? WHERE event = ?", (awarded, event))
