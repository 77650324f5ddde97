"""Reads versions from the index: those of a moment, of a node or of a commit, with their bytes."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from cortex_git import when
from cortex_git.index import commits, doubts
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.commits import CommitFacts
from cortex_git.index.moment import (
    PRESENT,
    AtCommit,
    Instant,
    Moment,
    OnTimeline,
    Present,
    TrueAt,
    listed,
    parse_moment,
)
from cortex_git.index.rows import Row, fields_of
from cortex_git.index.schema import PENDING, held_at
from cortex_git.index.source import Source
from cortex_git.model import Body, NodeVersion
from cortex_git.notes.parse import content_of
from cortex_git.storage.git import history
from cortex_git.when import FOREVER

if TYPE_CHECKING:
    from cortex_git.index.event_log import EventLog

Record = TypeVar("Record", bound=NodeVersion)

# Moments with more versions than this between them are quicker to compare whole.
_NEAR = 20_000
_ENDING_BLENDS = """
    versions v INDEXED BY versions_blended WHERE v.heads IS NOT NULL AND v.valid_until > ?1 AND v.valid_until <= ?2
"""
# The rows that hold at the instant ?1 and not at the later ?2, and the reverse.
_BEGINS = "v.valid_from > ?1 AND v.valid_from <= ?2"
_ENDED = f"""
    SELECT p.event FROM versions v CROSS JOIN versions p ON p.node = v.node AND p.number = v.number - 1
    WHERE {_BEGINS} AND {held_at("?1", "p")}
    UNION ALL SELECT v.event FROM {_ENDING_BLENDS} AND {held_at("?1")}
"""
_BEGUN = f"""
    SELECT v.event FROM versions v WHERE {_BEGINS} AND {held_at("?2")}
    UNION ALL SELECT p.event FROM (SELECT node, number FROM {_ENDING_BLENDS}) v
    CROSS JOIN versions p USING (node, number) WHERE {held_at("?2", "p")}
"""


_FACTS = """l.derived_id, e.path, e.live, e.change, n.blob, n.own_id, n.title, n.status, n.tags, n.aliases,
    n.metadata, n.inline, n.body_start, n.problem, n.conflict,
    c.oid, c.committed, c.author, c.created_by, c.run, c.message"""
_JOINS = "CROSS JOIN notes n ON n.id = e.note CROSS JOIN commits c ON c.seq = e.seq"
_ROWS = f"""
    SELECT v.event, v.node, v.number, v.valid_from, v.valid_until, v.made_from, v.id,
    coalesce(v.recorded, v.valid_from), v.imported, v.unsure_until,
    v.heads IS NOT NULL AND (e.note, e.path, e.live) != (SELECT note, path, live FROM events WHERE id = e.base),
    {_FACTS}
    FROM versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN lineages l ON l.id = v.node {_JOINS}
"""
_ELSEWHERE = f"""
    SELECT e.id, l.node, 0, e.time, {FOREVER}, NULL, coalesce(n.own_id, l.derived_id),
    coalesce(c.recorded, e.time), c.imported, NULL, 0, {_FACTS}
    FROM events e CROSS JOIN lineages l ON l.id = e.lineage {_JOINS} WHERE e.id = ?
"""
# An event that repeats the state before it is no version of its own, but belongs to that one.
_VERSION_OF_EVENT = """
    SELECT v.event FROM events x CROSS JOIN lineages l ON l.id = x.lineage
    CROSS JOIN versions v ON v.node = l.node CROSS JOIN events e ON e.id = v.event
    WHERE x.id = ? AND v.heads IS NULL AND e.live = x.live AND (NOT e.live OR e.path = x.path AND e.note = x.note)
    ORDER BY e.time <= x.time DESC, v.number DESC LIMIT 1
"""


class View:
    """The index as one transaction sees it. A question is given one, and must not keep it.

    `notices` collects the lines to show with the answer. `db`, `source` and `where` are for `index/` alone;
    other code asks by name, here or in `queries.py`, `changes.py`, `names.py` and their neighbours.
    """

    def __init__(self, source: Source) -> None:
        self.db = source.db
        self.source = source
        self.location = source.location
        self.git = source.git
        self.progress = source.progress
        self.read_blobs = source.read_blobs
        self.notices: list[str] = []
        # The bytes of the versions that a dry run would make, by blob.
        self.planned: dict[str, bytes] = {}
        # The moment that the question is about, at which a record is marked if it is not true.
        self.asked_about: Moment = PRESENT

    @property
    def head(self) -> str | None:
        """The commit that HEAD was at when the index last caught up; None before the first commit."""
        head: str | None = self.db.get("head")
        return head

    @property
    def shallow_commits(self) -> list[str]:
        """The commits whose parents this clone lacks."""
        return str(self.db.get("shallow") or "").split()

    @cached_property
    def reached(self) -> Ancestry:
        """HEAD's history, with the pending edits."""
        return commits.reached(self.db)

    def index_commits(self, tip: str | None) -> Ancestry:
        """Read a commit and its ancestors into the index, unless they are there. Returns that set of commits."""
        if (known := commits.ancestry(self.db, tip)) is not None:
            return known
        from cortex_git.index.update import index_commits

        return index_commits(self.source, tip)

    def commit(self, commit: str) -> CommitFacts | None:
        """Look up a commit by its full id. Returns None if the index has not read it."""
        return commits.facts(self.db, commit)

    def event_log(self) -> EventLog:
        """Return a reader of the events. It caches, so it must be made after the last `index_commits`."""
        from cortex_git.index.event_log import EventLog

        return EventLog(self.source)

    def moment(self, at: when.When | None, *, before: bool = False, blended: bool = True) -> Moment:
        """Return the moment that a typed time or commit names; with `before`, the last instant before its period.

        A caller that reads no node at the moment can save merging its blends with `blended=False`.
        """
        moment = parse_moment(self.git, at)
        if isinstance(moment, str):
            self.asked_about = AtCommit(moment, self.index_commits(moment))
            return self.asked_about
        # One exact instant, such as a version's `valid_from`, has no before: it means the state at that instant.
        if before and at is not None and (period := when.parse(at)) and period.start < period.end:
            moment = Instant(period.start - 1)
        if isinstance(moment, Instant):
            self.note_shallow_cut(moment.until)
            if blended:
                self.ensure_blended(moment)
        if blended:
            self.asked_about = moment
        return moment

    def clock(self, moment: Moment) -> int:
        """Return the time that it is at a moment, by which a fact has expired or is still to come."""
        if isinstance(moment, AtCommit):
            sql = "SELECT max(time, committed) FROM commits WHERE oid = ?"
            return int(self.db.value(sql, moment.commit))
        if isinstance(moment, TrueAt):
            return moment.instant
        return moment.until if isinstance(moment, Instant) else when.now()

    def ensure_blended(self, moment: Moment, nodes: Collection[int] | None = None) -> None:
        """Merge the blends that hold at an instant, or at any time for another moment, unless that has been done.

        With `nodes`, merge all of theirs up to the moment, and no others.
        """
        sql = f"""
            SELECT event, node, number, heads FROM versions v INDEXED BY versions_blended
            WHERE heads IS NOT NULL AND valid_until > ? AND valid_from <= ?
            {"" if nodes is None else f"AND node IN ({listed(nodes)})"}
            AND NOT EXISTS (SELECT 1 FROM events WHERE id = v.event) ORDER BY node
        """
        earliest = moment.until if isinstance(moment, Instant) and nodes is None else -FOREVER
        if waiting := self.db.execute(sql, (earliest, moment.until)).fetchall():
            from cortex_git.index import blends

            blends.merge_all(self.source, waiting)
            # A blend's number was given out before its event existed, so `fields` may have passed it.
            first = min(event for event, *_ in waiting)
            self.db.execute("UPDATE indexed_fields SET last_event = min(last_event, ?)", (first - 1,))

    def note_shallow_cut(self, instant: int) -> None:
        """Add a notice if a question about this instant reaches back past the start of a shallow clone."""
        if shallow := self.shallow_commits:
            sql = "SELECT max(committed) FROM commits WHERE oid IN (SELECT value FROM json_each(?))"
            if instant <= (cut := (self.db.value(sql, json.dumps(shallow)) or 0) + history.SECOND):
                self.notices.append(
                    f"this shallow clone's history is cut at {when.local(cut)}; `git fetch --unshallow` gets the rest"
                )

    def note_doubts(self, rows: Iterable[Row], moment: Moment) -> None:
        """Add a notice for each way in which these versions may not be what the branch held at the moment."""
        if isinstance(moment, Instant):
            self.notices += doubts.notices(list(rows), moment.until)

    def difference(self, before: Moment, after: Moment) -> tuple[set[int], set[int]]:
        """Return the events that only the first moment has, and those that only the second has.

        Between a commit and the present, a node whose file is the same in both may be left out.
        """
        if isinstance(before, Instant | Present) and isinstance(after, Instant | Present):
            ends = sorted([before.until, after.until])
            if not self.db.value(f"SELECT 1 FROM versions v WHERE {_BEGINS} LIMIT 1 OFFSET {_NEAR}", *ends):
                earlier, later = (set(self.db.column(sql, *ends)) for sql in (_ENDED, _BEGUN))
                return (earlier, later) if before.until <= after.until else (later, earlier)
        nodes = None
        if isinstance(before, AtCommit | Present) and isinstance(after, AtCommit | Present):
            nodes = self._few_nodes(before.reached(self.db) ^ after.reached(self.db))
        first, second = (
            set(self.db.column(each.of_nodes(nodes) if nodes else each.events_sql(self.db)))
            for each in (before, after)
        )
        return first - second, second - first

    def _few_nodes(self, among: Ancestry) -> str | None:
        """Return SQL that selects the nodes that these commits changed; None if they changed much."""
        changed = f"""
            json_each('{json.dumps(list(among.ranges()))}') span CROSS JOIN events e
            ON seq BETWEEN json_extract(span.value, '$[0]') AND json_extract(span.value, '$[1]')
        """
        if self.db.value(f"SELECT 1 FROM {changed} LIMIT 1 OFFSET {_NEAR}"):
            return None
        return listed(
            self.db.numbers("DISTINCT node", f"{changed} CROSS JOIN lineages l ON l.id = e.lineage")
        )

    def where(self, condition: str, *parameters: object, blends: bool = False) -> list[Row]:
        """Return versions by SQL over `v` versions, `e` events, `n` notes and `c` commits; with `blends`, those too."""
        sql = f"{_ROWS} WHERE {'' if blends else 'v.heads IS NULL AND'} {condition}"
        return list(map(Row._make, self.db.execute(sql, parameters)))

    def rows(self, events: Sequence[int], moment: Moment = PRESENT) -> list[Row]:
        """Return the version for each of a moment's events, in the same order."""
        rows = self.where("v.event IN (SELECT value FROM json_each(?))", json.dumps(events), blends=True)
        found = {row.event: row for row in rows}
        return [found.get(event) or self._unnumbered(event, moment) for event in events]

    def _unnumbered(self, event: int, moment: Moment) -> Row:
        """Return a row for an event that is no version: it repeats one, or HEAD does not reach its commit.

        In the second case, its number is the count of the node's changes up to that commit.
        """
        sql = "SELECT seq, lineage, time FROM events WHERE id = ?"
        seq, lineage, time = self.db.execute(sql, (event,)).fetchone()
        if seq in self.reached and (same := self.db.value(_VERSION_OF_EVENT, event)):
            return self.where("v.event = ?", same)[0]
        sql = "SELECT seq FROM events WHERE lineage = ? AND time <= ? AND NOT kind"
        earlier, reached = self.db.column(sql, lineage, time), moment.reached(self.db)
        row = Row._make(self.db.execute(_ELSEWHERE, (event,)).fetchone())
        return row._replace(number=sum(each in reached for each in earlier))

    def latest(self, node: int) -> Row | None:
        """Return a node's last version, which may be its deletion."""
        return next(iter(self.where("v.node = ? ORDER BY v.number DESC LIMIT 1", node)), None)

    def numbered(self, node: int, number: int | None) -> Row | None:
        """Return a node's version with this number, if it has one."""
        return next(iter(self.where("v.node = ? AND v.number = ?", node, number)), None)

    def at(self, lineages: Collection[int], moment: Moment) -> list[Row]:
        """Return the versions that exist at a moment, of the nodes that these lineages are part of."""
        nodes = f"SELECT node FROM lineages WHERE id IN ({','.join(map(str, lineages))})"
        if isinstance(moment, OnTimeline):
            return self.where(f"v.node IN ({nodes}) AND {moment.holds_sql}", blends=True)
        return self.rows(self.db.column(moment.of_nodes(nodes)), moment)

    def pending(self) -> list[Row]:
        """Return the versions that the hand edits make, by path."""
        return self.where(f"v.event IN (SELECT id FROM events WHERE seq = {PENDING}) ORDER BY e.path")

    def made_by(self, commit: str | None) -> list[Row]:
        """Return the versions that a commit made, by path."""
        events = "SELECT id FROM events WHERE seq = (SELECT seq FROM commits WHERE oid = ?)"
        return self.where(f"v.event IN ({events}) ORDER BY e.path", commit)

    def count(self, moment: Moment = PRESENT) -> int:
        """Return how many nodes exist at a moment."""
        if isinstance(moment, TrueAt):
            return self.count(moment.held) - len(moment.hidden) + len(moment.shown)
        if isinstance(moment, AtCommit) and (nodes := self._few_nodes(self.reached ^ moment.ancestry)):
            now, then = (len(self.db.column(each.of_nodes(nodes))) for each in (PRESENT, moment))
            return self.count() - now + then
        return int(self.db.value(f"SELECT count(*) FROM ({moment.events_sql(self.db)})"))

    def data(self, row: Row) -> bytes:
        """Return a version's bytes; none for a deletion."""
        known = self._outside_git(row)
        return self.source.blobs.read(row.blob) if known is None else known

    def content(self, row: Row) -> str:
        """Return a version's text after its frontmatter."""
        return content_of(self.data(row), row.body_start)

    def _outside_git(self, row: Row) -> bytes | None:
        """Return a version's bytes if git does not have them: those of a deletion, hand edit, blend or dry run."""
        if not row.live:
            return b""
        if row.commit and not row.blend:
            return None
        return self.planned[row.blob] if row.blob in self.planned else self.source.pending(row.blob)

    def record(self, row: Row, kind: type[Record], **more: Any) -> Record:
        """Turn a row into the library's record, of the class `kind` and with `more` fields. Its content is read
        from git if asked for.
        """
        blobs, pending, claim = self.source.blobs, self._outside_git(row), row.claim

        def load() -> Body:
            data = blobs.read(row.blob) if pending is None else pending
            return Body(data, content_of(data, row.body_start))

        return kind(
            id=row.id,
            path=row.path,
            title=row.title,
            status=row.status,
            tags=[] if row.tags == "[]" else json.loads(row.tags),
            version=row.number,
            valid_from=when.to_datetime(row.valid_from),
            valid_until=None if row.is_current else when.to_datetime(row.valid_until),
            created_by=row.created_by,
            author=row.author,
            run=row.run,
            commit=row.commit,
            message=row.message,
            change=row.change,
            made_from=row.made_from,
            conflict=bool(row.live and row.conflict),
            recorded_at=when.to_datetime(row.recorded),
            blend=bool(row.blend),
            true_from=None if claim.start is None else when.to_datetime(claim.start),
            true_until=None if claim.end is None else when.to_datetime(claim.end),
            truth=None if claim == (None, None) else claim.standing(self.clock(self.asked_about)),
            _load=load,
            _metadata=row.metadata if row.live else "{}",
            _load_fields=partial(fields_of, row.status, row.tags, row.metadata, row.inline)
            if row.live
            else dict,
            **more,
        )

    def versions(self, rows: Iterable[Row]) -> list[NodeVersion]:
        """Turn rows into the library's records."""
        return [self.record(row, NodeVersion) for row in rows]
