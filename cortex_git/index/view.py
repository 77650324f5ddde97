"""The timeline as one transaction sees it: moments, the versions in them, and their bytes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.index import blends, doubts, numbering, timeline
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.rows import Row
from cortex_git.index.schema import CURRENT, EVER_HELD, FOREVER, PENDING, held_at
from cortex_git.index.source import Source
from cortex_git.model import Body, NodeVersion
from cortex_git.notes.parse import decode
from cortex_git.storage import history
from cortex_git.storage.git import Git

Record = TypeVar("Record", bound=NodeVersion)

# Moments with more versions than this between them are quicker to compare whole.
_NEAR = 20_000
_ENDING_BLENDS = """
    versions v INDEXED BY versions_blended WHERE v.heads IS NOT NULL AND v.valid_until > ?1 AND v.valid_until <= ?2
"""


_FACTS = """l.derived_id, e.path, e.live, e.change, n.blob, n.own_id, n.title, n.status, n.tags, n.aliases,
    n.metadata, n.body_start, n.problem, n.conflict, c.oid, c.committed, c.author, c.created_by, c.run, c.message"""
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


class Moment(NamedTuple):
    """An instant, a commit, or with neither the present. `reached` is the commit's ancestry."""

    instant: int | None = None
    commit: str | None = None
    reached: Ancestry | None = None

    @classmethod
    def typed(cls, git: Git, at: when.When | None, *, start: bool = False) -> Moment:
        """What a person means: the end of a period or its `start`, or else a commit."""
        if at is None or (isinstance(at, str) and at.strip().lower() == "now"):
            return PRESENT
        # A small number is a year, and not a second of 1970.
        if period := when.parse(str(at) if type(at) is int and 1000 <= at <= 9999 else at):
            return cls(period.start if start else period.end)
        if commit := history.resolve(git, str(at).strip()):
            return cls(commit=commit)
        raise InvalidTime(
            f'"{at}" is no time, commit or tag',
            'try 2024-01-15, "2024-01-15 09:30", "3 days ago" or "last month"',
        )

    @property
    def is_present(self) -> bool:
        return self.instant is None and self.commit is None

    @property
    def holds(self) -> str:
        """SQL for whether a node's version `v` belongs to this moment, which must be no commit."""
        if self.instant is None:
            return CURRENT
        return held_at(int(self.instant))

    def __str__(self) -> str:
        if self.instant is not None:
            return when.local(self.instant, seconds=self.instant % 60_000_000 not in (0, 59_999_999))
        return f"commit {self.commit[:10]}" if self.commit else "now"


PRESENT = Moment()


def listed(events: Iterable[int]) -> str:
    """SQL for each `event` of these."""
    return f"SELECT value AS event FROM json_each('{sorted(events)}')"


class View:
    def __init__(self, source: Source) -> None:
        self.db = source.db
        self.source = source
        self.notices: list[str] = []
        self._trees: dict[str | None, str] = {}

    def moment(self, at: when.When | None, *, before: bool = False, blended: bool = True) -> Moment:
        """The moment that `at` names; with `before`, the last instant before its period began.

        A caller that reads no node at the moment can save merging its blends with `blended=False`.
        """
        moment = Moment.typed(self.source.git, at)
        if moment.commit:
            return moment._replace(reached=timeline.learn(self.source, moment.commit))
        # One exact instant, such as a version's `valid_from`, has no before: it means the state at that instant.
        if before and at is not None and (period := when.parse(at)) and period.start < period.end:
            moment = Moment(period.start - 1)
        if moment.instant is not None:
            self.check_cut(moment.instant)
            if blended:
                blends.ensure_blended(self.source, moment.instant)
        return moment

    def check_cut(self, instant: int) -> None:
        """Say so if a question reaches back past the start of a shallow clone."""
        if (shallow := self.db.get("shallow")) and instant <= (cut := self._cut(shallow)):
            self.notices.append(
                f"this shallow clone's history is cut at {when.local(cut)}; `git fetch --unshallow` gets the rest"
            )

    def _cut(self, shallow: str) -> int:
        sql = "SELECT max(committed) FROM commits WHERE oid IN (SELECT value FROM json_each(?))"
        return int(self.db.value(sql, json.dumps(shallow.split())) or 0) + history.SECOND

    def check_guesses(self, rows: Iterable[Row], moment: Moment) -> None:
        """Add a notice for each way in which these versions may not be what the branch held at the moment."""
        if (instant := moment.instant) is not None:
            self.notices += doubts.notices(list(rows), instant)

    def events(self, moment: Moment | None) -> str:
        """SQL for the `event` of each node that exists at a moment; with None, of every version that is no deletion."""
        if moment is None:
            return f"SELECT event FROM versions v WHERE {EVER_HELD}"
        if moment.instant is not None:
            return (
                f"SELECT event FROM versions v WHERE valid_from <= {int(moment.instant)} AND {moment.holds}"
            )
        if moment.reached is None:
            return f"SELECT event FROM versions v WHERE {CURRENT}"
        if moment.commit not in self._trees:
            self._trees[moment.commit] = listed(self._tree(moment.reached))
        return self._trees[moment.commit]

    def difference(self, before: Moment, after: Moment) -> tuple[set[int], set[int]]:
        """The events that only the first moment has, and those that only the second has."""
        if not (before.commit or after.commit):
            ends = [FOREVER - 1 if each.instant is None else each.instant for each in (before, after)]
            between = "v.valid_from > ?1 AND v.valid_from <= ?2"
            if not self.db.value(
                f"SELECT 1 FROM versions v WHERE {between} LIMIT 1 OFFSET {_NEAR}", *sorted(ends)
            ):
                ended = f"""
                    SELECT p.event FROM versions v CROSS JOIN versions p ON p.node = v.node AND p.number = v.number - 1
                    WHERE {between} AND {held_at("?1", "p")}
                    UNION ALL SELECT v.event FROM {_ENDING_BLENDS} AND {held_at("?1")}
                """
                begun = f"""
                    SELECT v.event FROM versions v WHERE {between} AND {held_at("?2")}
                    UNION ALL SELECT p.event FROM (SELECT node, number FROM {_ENDING_BLENDS}) v
                    CROSS JOIN versions p USING (node, number) WHERE {held_at("?2", "p")}
                """
                earlier, later = (set(self.db.column(sql, *sorted(ends))) for sql in (ended, begun))
                return (earlier, later) if ends[0] <= ends[1] else (later, earlier)
        first, second = (set(self.db.numbers("event", f"({self.events(each)})")) for each in (before, after))
        return first - second, second - first

    def _tree(self, reached: Ancestry, lineages: str = "SELECT id FROM lineages") -> list[int]:
        """The living events of a commit: each lineage's latest among its ancestors."""
        # Only parallel branches can give a lineage two events at one time.
        source = f"""
            ({lineages}) l CROSS JOIN events e ON e.id = (
                SELECT x.id FROM events x WHERE x.lineage = l.id AND {reached.holds("+x.seq")} AND NOT x.kind
                AND x.time = (
                    SELECT time FROM events WHERE lineage = l.id AND {reached.holds("+seq")} AND NOT kind
                    ORDER BY time DESC LIMIT 1
                ) ORDER BY (SELECT oid FROM commits WHERE seq = x.seq) DESC, x.id DESC LIMIT 1
            ) AND e.live
        """
        return self.db.numbers("e.id", source)

    def where(self, condition: str, *parameters: object, blends: bool = False) -> list[Row]:
        """Versions by SQL over `v` versions, `e` events, `n` notes and `c` commits; with `blends`, those too."""
        sql = f"{_ROWS} WHERE {'' if blends else 'v.heads IS NULL AND'} {condition}"
        return list(map(Row._make, self.db.execute(sql, parameters)))

    def rows(self, events: Sequence[int], moment: Moment | None = None) -> list[Row]:
        """The versions of these events of a moment, in their order."""
        found = {
            row.event: row
            for row in self.where(
                "v.event IN (SELECT value FROM json_each(?))", json.dumps(events), blends=True
            )
        }
        return [found.get(event) or self._unnumbered(event, moment) for event in events]

    def _unnumbered(self, event: int, moment: Moment | None) -> Row:
        """A commit's event that repeats a version, or that lies on a branch which HEAD does not reach."""
        seq, lineage, time = self.db.execute(
            "SELECT seq, lineage, time FROM events WHERE id = ?", (event,)
        ).fetchone()
        if seq in self._reached and (same := self.db.value(_VERSION_OF_EVENT, event)):
            return self.where("v.event = ?", same)[0]
        earlier = self.db.column(
            "SELECT seq FROM events WHERE lineage = ? AND time <= ? AND NOT kind", lineage, time
        )
        reached = (moment and moment.reached) or self._reached
        row = Row._make(self.db.execute(_ELSEWHERE, (event,)).fetchone())
        return row._replace(number=sum(each in reached for each in earlier))

    @cached_property
    def _reached(self) -> Ancestry:
        return numbering.reached(self.db)

    def latest(self, node: int) -> Row | None:
        """The node's last version, which may be its deletion."""
        return next(iter(self.where("v.node = ? ORDER BY v.number DESC LIMIT 1", node)), None)

    def numbered(self, node: int, number: int | None) -> Row | None:
        return next(iter(self.where("v.node = ? AND v.number = ?", node, number)), None)

    def at(self, lineages: Iterable[int], moment: Moment) -> list[Row]:
        """The versions that exist at a moment, of these nodes and of the nodes that these lineages are part of."""
        nodes = f"SELECT node FROM lineages WHERE id IN ({','.join(map(str, lineages))})"
        if moment.reached is not None:
            members = f"""
                WITH RECURSIVE family(id) AS ({nodes} UNION SELECT j.lineage FROM family f
                CROSS JOIN events j ON j.joined = f.id CROSS JOIN lineages l ON l.id = j.lineage AND l.node != l.id)
                SELECT id FROM family
            """
            return self.rows(self._tree(moment.reached, members), moment)
        return self.where(f"v.node IN ({nodes}) AND {moment.holds}", blends=True)

    def pending(self) -> list[Row]:
        return self.where(f"v.event IN (SELECT id FROM events WHERE seq = {PENDING}) ORDER BY e.path")

    def made_by(self, commit: str | None) -> list[Row]:
        events = "SELECT id FROM events WHERE seq = (SELECT seq FROM commits WHERE oid = ?)"
        return self.where(f"v.event IN ({events}) ORDER BY e.path", commit)

    def count(self, moment: Moment = PRESENT) -> int:
        return int(self.db.value(f"SELECT count(*) FROM ({self.events(moment)})"))

    def data(self, row: Row) -> bytes:
        """A version's bytes; none for a deletion."""
        if not row.live:
            return b""
        pending = self._pending(row)
        return self.source.blobs.read(row.blob) if pending is None else pending

    def content(self, row: Row) -> str:
        return decode(self.data(row)[row.body_start :])

    def _pending(self, row: Row) -> bytes | None:
        return None if row.commit and not row.blend else self.source.pending(row.blob)

    def record(self, row: Row, kind: type[Record], **more: Any) -> Record:
        """The library's record of a version. It reads its content from git later, if asked."""
        blobs, pending = self.source.blobs, self._pending(row) if row.live else b""

        def load() -> Body:
            data = blobs.read(row.blob) if pending is None else pending
            return Body(data, decode(data[row.body_start :]), json.loads(row.metadata) if row.live else {})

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
            _load=load,
            **more,
        )

    def versions(self, rows: Iterable[Row]) -> list[NodeVersion]:
        return [self.record(row, NodeVersion) for row in rows]
