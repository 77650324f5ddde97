"""Keeps the `versions` table equal to the history that HEAD reaches, rewriting only the rows that differ."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from cortex_git.index import commits, sequence, shared_ids, timing
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import BLEND, RESTATED, Database
from cortex_git.index.sequence import Step
from cortex_git.when import FOREVER

# The columns of a `Step`. A restated event has no time of its own, and takes its merge's.
_WRITTEN = f"iif(e.kind = {RESTATED}, c.time, coalesce(e.written, e.time))"
_LATEST = f"coalesce(t.latest, {FOREVER})"
_STEPS = f"""
    SELECT e.seq, e.id, e.time, c.depth, coalesce(c.oid, ''), e.path, e.note, e.live, e.base, e.joined, n.own_id,
        coalesce(t.landed, min(coalesce(c.applied, {_WRITTEN}), {_LATEST})),
        coalesce(t.landing_depth, iif(c.applied IS NULL AND NOT c.imported, 0, -1)),
        min(max(coalesce(c.recorded, -{FOREVER}), {_WRITTEN}), {_LATEST}),
        c.imported, t.unsure_until
    FROM events e CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
    LEFT JOIN timings t ON t.seq = e.seq
    WHERE e.lineage = ? AND e.time >= ? AND e.kind != {BLEND}
"""
# A version that takes effect within this many microseconds after it was written has no second time.
_SAME_TIME = 1000


class _Row(NamedTuple):
    """A row of `versions`. A blend's row has `heads`, and follows that of the version whose number it shares."""

    event: int
    node: int
    number: int
    valid_from: int
    valid_until: int
    live: int
    made_from: int | None
    id: str | None
    recorded: int | None
    imported: int
    unsure_until: int | None
    blended_for: int
    heads: str | None

    def without_later_facts(self) -> _Row:
        """Return the row without what is filled in after it is written, so that two can be compared."""
        row = self._replace(valid_until=0, id=None)
        return row._replace(event=0, live=0) if self.heads else row


def move(db: Database, target: Ancestry) -> None:
    """Make `versions` show the commits in `target`."""
    changed = commits.reached(db) ^ target
    is_plain = timing.is_plain(db, changed)
    spans = list(changed.ranges())
    if not is_plain:
        spans += ((seq, seq) for seq in timing.update(db, target) if seq not in changed)
    sql = "SELECT DISTINCT lineage FROM events WHERE seq BETWEEN ? AND ?"
    lineages = {lineage for span in spans for lineage in db.column(sql, *span)}
    db.expect(len(lineages))
    numbering = _Numbering(db, target, changed if is_plain else None)
    has_joins = db.value("SELECT 1 FROM events WHERE joined IS NOT NULL LIMIT 1")
    for lineage in sorted(lineages):
        if lineage not in numbering.done:
            numbering.redo(_family(db, lineage) if has_joins else {lineage})
    numbering.finish()
    db.set(reached=target.dump())


def _family(db: Database, lineage: int) -> set[int]:
    """Return the lineages that have met this one in a file, on any branch."""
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
    """One move of the `versions` table.

    `at_tip` has the commits that come or go, if they only extend or shorten one line of history. A node's
    earlier versions then stay as they are, and need not be read.
    """

    def __init__(self, db: Database, target: Ancestry, at_tip: Ancestry | None) -> None:
        self._db = db
        self._target = target
        self._is_first = not db.value("SELECT 1 FROM versions LIMIT 1")
        self._at_tip = None if self._is_first else at_tip
        self._ancestry = lru_cache(4096)(
            lambda seq: Ancestry.load(db.value("SELECT ancestry FROM commits WHERE seq = ?", seq))
        )
        self.done: set[int] = set()
        self._own_ids: set[str | None] = set()
        self._first_difference = FOREVER
        self._lead: int = db.get("lead") or 0

    def redo(self, family: set[int]) -> None:
        """Number the versions of these lineages again."""
        self.done |= family
        if len(family) == 1:
            if not self._redo_tip(node := min(family)):
                self._store(node, self._rows(node, self._steps(family)))
            return
        # A lineage is part of another for as long as the join is its last event.
        into = {
            each: max(steps, key=lambda step: (step.time, step.commit)).joined
            for each in family
            if (steps := self._steps([each]))
        }
        members: dict[int, list[int]] = {lineage: [] for lineage in family}
        for lineage in family:
            node = lineage
            while joined := into.get(node):
                node = joined
            members[node].append(lineage)
            sql = "UPDATE lineages SET node = ?1 WHERE id = ?2 AND node != ?1"
            if self._db.execute(sql, (node, lineage)).rowcount:
                # Its events pass to another node, which cannot have them while this one does.
                for each in family:
                    self._store(each, [])
        for node, lineages in members.items():
            self._store(node, self._rows(node, self._steps(lineages)))

    def _redo_tip(self, node: int) -> bool:
        """Redo only what follows the node's last version that stays. Returns False if that is not enough."""
        if self._at_tip is None:
            return False
        sql = """
            SELECT e.seq, e.time, v.* FROM versions v CROSS JOIN events e ON e.id = v.event
            WHERE v.node = ? AND v.heads IS NULL ORDER BY v.number DESC
        """
        staying = ((time, row) for seq, time, *row in self._db.execute(sql, (node,)) if seq in self._target)
        if not (found := next(staying, None)):
            return False
        time, anchor = found[0], _Row._make(found[1])
        steps = self._steps([node], time)
        if anchor.blended_for or any(
            step.event != anchor.event and step.seq not in self._at_tip for step in steps
        ):
            return False
        self._store(node, self._rows(node, steps, anchor), anchor.number)
        return True

    def _steps(self, lineages: Iterable[int], since: int = -FOREVER) -> list[Step]:
        steps = (Step._make(row) for each in lineages for row in self._db.execute(_STEPS, (each, since)))
        return [step for step in steps if step.seq in self._target]

    def _rows(self, node: int, steps: list[Step], anchor: _Row | None = None) -> Iterator[_Row]:
        """Yield the rows for a node's steps. With an `anchor`, the steps begin with that version's."""
        first = anchor.number if anchor else 1
        versions = sequence.versions(steps, self._ancestry, anchor.valid_from if anchor else None)
        derived_id = None
        for number, version in enumerate(versions, first):
            step, start = version.step, version.start
            self._own_ids.add(step.own_id)
            if step.time - start > self._lead:
                self._lead = step.time - start
            if not (step.own_id or derived_id):
                derived_id = self._db.value("SELECT derived_id FROM lineages WHERE id = ?", node)
            if anchor and number == first:
                made_from = anchor.made_from
            else:
                made_from = None if version.made_from is None else first + version.made_from
            blends = version.blends() if version.changes else ()
            recorded = None if 0 <= start - step.recorded < _SAME_TIME else step.recorded
            blended_for = blends[-1].end - start if blends else 0
            facts = step.own_id or derived_id, recorded, step.imported, step.unsure_until, blended_for, None
            row = _Row._make((step.event, node, number, start, version.end, step.live, made_from, *facts))
            yield row
            # A blend's text is worked out when a question needs it. Until then its row is not `live`.
            for blend in blends:
                yield row._replace(
                    valid_from=blend.start,
                    valid_until=blend.end,
                    live=0,
                    blended_for=0,
                    heads=json.dumps(blend.heads),
                )

    def _store(self, node: int, rows: Iterable[_Row], first: int = 1) -> None:
        """Make these the node's rows from version `first` on. Those up to the first difference are kept."""
        db, new = self._db, list(rows)
        sql = "SELECT * FROM versions WHERE node = ? AND number >= ? ORDER BY number, heads IS NOT NULL, valid_from"
        old = [] if self._is_first else list(map(_Row._make, db.execute(sql, (node, first))))
        kept = 0
        for before, after in zip(old, new, strict=False):
            if before.without_later_facts() != after.without_later_facts():
                break
            if before.valid_until != after.valid_until:
                db.execute(
                    "UPDATE versions SET valid_until = ? WHERE event = ?", (after.valid_until, before.event)
                )
            kept += 1
        gone, come = old[kept:], new[kept:]
        self._first_difference = min(
            [self._first_difference, *(row.valid_from for row in gone[:1] + come[:1])]
        )
        for row in gone:
            sql = "SELECT own_id FROM events e CROSS JOIN notes n ON n.id = e.note WHERE e.id = ?"
            self._own_ids.add(db.value(sql, row.event))
            db.execute("DELETE FROM versions WHERE event = ?", (row.event,))
            if row.heads:
                db.execute("DELETE FROM events WHERE id = ?", (row.event,))
        come = [row._replace(event=self._new_event()) if row.heads else row for row in come]
        db.executemany(f"INSERT INTO versions VALUES ({', '.join('?' * len(_Row._fields))})", come)

    def _new_event(self) -> int:
        event: int = self._db.get("last_event") + 1
        self._db.set(last_event=event)
        return event

    def finish(self) -> None:
        """Mark what the move has outdated, and settle the ids that several nodes carry."""
        self._db.execute("DELETE FROM indexed_instants WHERE instant >= ?", (self._first_difference,))
        for table in ("stale", "ever_stale") if self._db.get("ever_lengths") else ("stale",):
            self._db.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?)", ((node,) for node in self.done))
        self._db.set(lead=self._lead)
        for own_id in filter(None, self._own_ids):
            shared_ids.award(self._db, own_id)
