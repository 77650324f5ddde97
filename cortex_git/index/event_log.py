"""The event log: what each commit did to each lineage. It writes `commits`, `notes`, `events`, `lineages` and
`names`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any, NamedTuple

from cortex_git import limits
from cortex_git.index import commits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.commits import IndexedCommit
from cortex_git.index.schema import ALIAS, CHANGE, ID, PATH, PENDING, RESTATED, STEM, TITLE, Batch
from cortex_git.index.source import Source
from cortex_git.notes.parse import Note, parse
from cortex_git.notes.paths import key, stem
from cortex_git.notes.tools import names_in
from cortex_git.storage.git.history import Commit

_REMEMBERED = 40_000


class Content(NamedTuple):
    """A file's content, as far as identity needs it. `note` is its row in `notes`, and `aliases` is JSON."""

    note: int
    blob: str
    own_id: str | None
    title: str | None
    aliases: str

    @property
    def labels(self) -> tuple[str | None, str | None, str]:
        """The names that it gives its node."""
        return self.own_id, self.title, self.aliases


class Event(NamedTuple):
    """A lineage's state from one commit on. The fields are those of the `events` table. Events compare by time,
    and then by commit id, alike on every clone.
    """

    time: int
    commit: str
    id: int
    lineage: int
    seq: int
    path: str
    live: bool
    arrived: int
    joined: int | None
    content: Content
    written: int | None = None


class Birth(NamedTuple):
    """A lineage's first event. Births compare by age, alike on every clone."""

    time: int
    commit: str
    path: str


def _event(row: Sequence[Any]) -> Event:
    """Build an event from a row of `_EVENT`, which ends in the columns of its content."""
    split = -len(Content._fields)
    return Event._make((*row[:split], Content._make(row[split:]), None))


def event_row(event: Event, change: str, base: int | None, relabels: bool, kind: int) -> tuple[object, ...]:
    """Return an event as a row of `events`. sqlite3 binds a number several times faster than a boolean."""
    return (
        *(event.id, event.lineage, event.seq, event.time, event.path, event.content.note, int(event.live)),
        *(change, base, event.arrived, event.joined, int(relabels), kind, event.written),
    )


_EVENT = """
    SELECT e.time, coalesce(c.oid, ''), e.id, e.lineage, e.seq, e.path, e.live, e.arrived, e.joined,
           n.id, n.blob, n.own_id, n.title, n.aliases
    FROM events e CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
"""


class Describer:
    """Parses a file's bytes (None if it is too large) into the columns of `notes` that follow `blob`.

    Most versions of a node have the same frontmatter, so it remembers what it has parsed.
    """

    def __init__(self) -> None:
        self._fields: dict[bytes, Note | None] = {}

    def __call__(self, data: bytes | None, _: None) -> tuple[Any, ...]:
        from cortex_git.notes.conflicts import has_conflict
        from cortex_git.notes.inline_fields import inline_fields

        if len(self._fields) > _REMEMBERED:
            self._fields.clear()
        note = parse(data or b"", self._fields)
        problem = f"larger than the limit of {limits.NODE_BYTES >> 20} MB" if data is None else note.problem
        tags, aliases = (json.dumps(names) if names else "[]" for names in (note.tags, note.aliases))
        metadata = json.dumps(note.metadata) if note.metadata else "{}"
        fields = note.id, note.title, note.status, tags, aliases, metadata
        data = data or b""
        inline = json.dumps(found) if (found := inline_fields(data[note.body_start :])) else "{}"
        return *fields, note.body_start, problem, int(has_conflict(data, note)), len(data), inline


class EventLog:
    """Reads and appends events. It caches what it reads and batches what it writes, so one serves for a single
    transaction.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._db = db = source.db
        self.read_blobs = source.read_blobs
        self._contents: dict[str, Content] = {}
        self._newest: dict[int, Event] = {}
        self._named: dict[tuple[int, str], list[int]] = {}
        self._batch = Batch(db)
        # No number is given twice, since the content tables may still hold an event that was taken away.
        self._last_id: int = db.get("last_event") or 0
        self._began_empty = not self._last_id

    def loaded(self, batches: Iterable[list[Commit]]) -> Iterator[list[Commit]]:
        """Yield each batch of commits once its files are parsed into `notes`, so that `content` can return them.

        The next batch's files are read meanwhile. What the caller adds is written when it asks for the next batch.
        """
        from cortex_git.index.workers import Task

        def sought(batch: list[Commit]) -> tuple[list[Commit], str, list[str]]:
            blobs = json.dumps(list({blob: 0 for commit in batch for blob in commit.files.values() if blob}))
            sql = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM notes WHERE blob = value)"
            return batch, blobs, self._db.column(sql, blobs)

        behind, ahead = tee(map(sought, batches))
        facts = self._source.spread(Describer(), (Task(blob) for _, _, new in ahead for blob in new))
        for batch, blobs, new in behind:
            # A blob may have been new to the batch before as well.
            self._batch.rows["notes"] = [(None, blob, *row) for blob, row in zip(new, facts, strict=False)]
            sql = "SELECT n.id, blob, own_id, title, aliases FROM json_each(?) j CROSS JOIN notes n ON blob = j.value"
            self._contents = {each.blob: each for each in map(Content._make, self._read(sql, blobs))}
            yield batch
            self._batch.flush()
            self._db.set(last_event=self._last_id)

    def content(self, blob: str) -> Content:
        """Return the parsed form of a blob of the current batch."""
        return self._contents[blob]

    def _read(self, sql: str, *parameters: object) -> Iterator[Any]:
        self._batch.flush()
        return self._db.execute(sql, parameters)

    def commit(self, commit: str | None) -> IndexedCommit | None:
        """Look a commit up by its id. Returns None if a shallow clone lacks it."""
        self._batch.flush()
        return commits.find(self._db, commit)

    def latest(self, lineage: int, among: Ancestry) -> Event | None:
        """Return the lineage's last event in these commits, if it has one there."""
        if lineage not in self._newest and (newest := self._search(lineage, None)):
            self._newest[lineage] = newest
        newest = self._newest.get(lineage)
        return newest if newest is None or newest.seq in among else self._search(lineage, among)

    def _search(self, lineage: int, among: Ancestry | None) -> Event | None:
        """Find a lineage's last event in these commits, or with None in any, reading no other event whole."""
        sql = "SELECT id, seq, time FROM events WHERE lineage = ? AND NOT kind ORDER BY time DESC"
        found: list[Event] = []
        for event, seq, time in self._read(sql, lineage):
            if found and time < found[0].time:
                break
            if among is None or seq in among:
                found.append(_event(self._db.execute(f"{_EVENT} WHERE e.id = ?", (event,)).fetchone()))
        return max(found, default=None)

    def named(self, kind: int, name: str, among: Ancestry) -> list[Event]:
        """Return the last event, in these commits, of each lineage that has ever had this name of this kind."""
        return [event for each in self._lineages(kind, key(name)) if (event := self.latest(each, among))]

    def _lineages(self, kind: int, name: str) -> list[int]:
        lineages = self._named.get((kind, name))
        if lineages is None:
            sql = "SELECT lineage FROM names WHERE name = ? AND kind = ?"
            lineages = self._named[kind, name] = [] if self._began_empty else self._db.column(sql, name, kind)
        return lineages

    def touched(self, among: Ancestry, kinds: Sequence[int] = (CHANGE,)) -> set[int]:
        """Return the lineages that have an event of one of these kinds in these commits."""
        sql = (
            f"SELECT lineage FROM events WHERE seq BETWEEN ? AND ? AND kind IN ({','.join(map(str, kinds))})"
        )
        return {lineage for span in among.ranges() for (lineage,) in self._read(sql, *span)}

    def restate(self, seq: int, parents: Sequence[Ancestry]) -> None:
        """Give a merge an event for each lineage that several of its parents changed, unless it has one.

        So each commit has one last event for a lineage, and the timeline knows when parallel changes met.
        """
        before, met, kinds = parents[0], set[int](), (CHANGE, RESTATED)
        for parent in parents[1:]:
            if theirs := self.touched(parent - before, kinds):
                met |= theirs & self.touched(before - parent, kinds)
            before |= parent
        for lineage in sorted(met - self.touched(Ancestry.of(seq))):
            last = self.latest(lineage, before)
            assert last is not None
            event = last._replace(id=self.new_id(), seq=seq, written=None)
            change = "merged" if last.live else "deleted"
            self._batch.rows["events"].append(event_row(event, change, last.id, False, RESTATED))

    def has_held(self, lineage: int, blob: str, among: Ancestry) -> bool:
        """Whether one of these commits gave a lineage this blob."""
        sql = "SELECT seq FROM events e CROSS JOIN notes n ON n.id = e.note WHERE lineage = ? AND blob = ? AND NOT kind"
        return any(seq in among for (seq,) in self._read(sql, lineage, blob))

    def derived_id(self, lineage: int) -> str:
        return str(next(self._read("SELECT derived_id FROM lineages WHERE id = ?", lineage))[0])

    def birth(self, lineage: int) -> Birth:
        first = _event(next(self._read(f"{_EVENT} WHERE e.id = ?", lineage)))
        return Birth(first.time, first.commit, first.path)

    def add_commit(self, commit: Commit, seq: int, parents: Sequence[IndexedCommit]) -> IndexedCommit:
        """Store a commit under the number `seq`, and return what its children will need to know of it."""
        indexed, row = commits.describe(commit, seq, parents)
        self._batch.rows["commits"].append(row)
        return indexed

    def new_id(self) -> int:
        """Return the id for the next event. A lineage takes the id of its first event."""
        self._last_id += 1
        return self._last_id

    def begin(self, derived_id: str, event: Event) -> None:
        """Store the first event of a new lineage."""
        self._batch.rows["lineages"].append((event.lineage, derived_id, event.lineage))
        self.add(event, "created", None, derived_id)

    def add(self, event: Event, change: str, base: Event | None, derived_id: str | None = None) -> None:
        """Store an event that changes `base`, and any names that it gives its lineage."""
        lineage, path, content = event.lineage, event.path, event.content
        relabels = not base or (base.lineage, base.path, base.content.labels) != (
            lineage,
            path,
            content.labels,
        )
        self._batch.rows["events"].append(
            event_row(event, change, base.id if base else None, relabels, CHANGE)
        )
        if base is None or event > self._newest.get(lineage, event):
            self._newest[lineage] = event
        if not relabels:
            return
        names = [
            (ID, derived_id),
            (ID, content.own_id),
            (PATH, path),
            (STEM, stem(path)),
            (TITLE, content.title),
            *((ALIAS, name) for name in names_in(path)),
        ]
        if content.aliases != "[]":
            names += [(ALIAS, alias) for alias in json.loads(content.aliases)]
        rows = [(key(name), kind, lineage, int(event.seq == PENDING)) for kind, name in names if name]
        for name, kind, _, _ in rows:
            if kind <= PATH and lineage not in (lineages := self._lineages(kind, name)):
                lineages.append(lineage)
        self._batch.rows["names"] += rows
