"""The record of what each commit did to each lineage, and the questions that identity asks of it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import tee
from typing import NamedTuple

from cortex_git import limits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import PENDING
from cortex_git.index.source import Source
from cortex_git.notes.naming import key, stem
from cortex_git.notes.parse import Fields, parse
from cortex_git.storage.history import Commit

# The kinds of name, in the order in which a match wins.
ID, PATH, STEM, TITLE, ALIAS = range(5)
_REMEMBERED = 40_000


class Content(NamedTuple):
    """A blob that the index has parsed. `labels` are the names that it gives its node."""

    note: int
    blob: str
    own_id: str | None
    labels: tuple[str | None, str]


class Event(NamedTuple):
    """A lineage's state from one commit on. Events compare in the order of the timeline.

    A lineage that has ended keeps its last path and content, and is not `live`. `arrived` is when it came to
    this path, and `joined` is the lineage that it ended in, if it was not deleted.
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

    @property
    def state(self) -> tuple[str, str] | None:
        return (self.path, self.content.blob) if self.live else None


_EVENT = """
    SELECT e.time, coalesce(c.oid, ''), e.id, e.lineage, e.seq, e.path, e.live, e.arrived, e.joined,
           n.id, n.blob, n.own_id, n.title, n.aliases
    FROM events e CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
"""


class _Describer:
    """Gives a blob's row of `notes`. Most versions of a node have the same frontmatter, which is read once."""

    def __init__(self) -> None:
        self._fields: dict[bytes, Fields | None] = {}

    def __call__(self, data: bytes | None, _: None) -> tuple[object, ...]:
        from cortex_git.notes.conflicts import has_conflict

        if len(self._fields) > _REMEMBERED:
            self._fields.clear()
        note = parse(data or b"", self._fields)
        problem = f"larger than the limit of {limits.NODE_BYTES >> 20} MB" if data is None else note.problem
        tags, aliases = (json.dumps(names) if names else "[]" for names in (note.tags, note.aliases))
        metadata = json.dumps(note.metadata) if note.metadata else "{}"
        fields = note.id, note.title, note.status, tags, aliases, metadata
        return *fields, note.body_start, problem, has_conflict(data or b"", note), len(data or b"")


class Ledger:
    """It remembers what it reads and writes, so one serves for a single transaction."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._db = db = source.db
        self.read_blobs = source.read_blobs
        self._contents: dict[str, Content] = {}
        self._newest: dict[int, Event] = {}
        self._named: dict[tuple[int, str], list[int]] = {}
        self._last_id: int = db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0
        self._began_empty = not self._last_id

    def loaded(self, batches: Iterable[list[Commit]]) -> Iterator[list[Commit]]:
        """Each batch of commits, once its blobs are ready for `content`. Those of the next are read meanwhile."""
        from cortex_git.index.workers import Task

        def sought(batch: list[Commit]) -> tuple[list[Commit], str, list[str]]:
            blobs = json.dumps(list({blob: 0 for commit in batch for blob in commit.files.values() if blob}))
            sql = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM notes WHERE blob = value)"
            return batch, blobs, self._db.column(sql, blobs)

        behind, ahead = tee(map(sought, batches))
        facts = self._source.spread(_Describer(), (Task(blob) for _, _, new in ahead for blob in new))
        for batch, blobs, new in behind:
            # A blob may have been new to the batch before as well.
            self._db.executemany(
                "INSERT OR IGNORE INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(blob, *row) for blob, row in zip(new, facts, strict=False)],
            )
            sql = "SELECT n.id, blob, own_id, title, aliases FROM json_each(?) j CROSS JOIN notes n ON blob = j.value"
            self._contents = {
                row[1]: Content(row[0], row[1], row[2], row[3:]) for row in self._db.execute(sql, (blobs,))
            }
            yield batch

    def content(self, blob: str) -> Content:
        return self._contents[blob]

    def latest(self, lineage: int, among: Ancestry) -> Event | None:
        """The lineage's last event in these commits."""
        newest = self._newest.get(lineage)
        if newest and newest.seq in among:
            return newest
        found = None
        for row in self._db.execute(f"{_EVENT} WHERE e.lineage = ? ORDER BY e.time DESC", (lineage,)):
            if found and row[0] < found.time:
                break
            if newest is None or row[4] in among:
                event = Event._make((*row[:9], Content(row[9], row[10], row[11], row[12:])))
                if newest is None or event > newest:
                    newest = self._newest[lineage] = event
                if event.seq in among and (found is None or event > found):
                    found = event
        return found

    def named(self, kind: int, name: str, among: Ancestry) -> list[Event]:
        """The last events of the lineages that have had this name, here or on any branch."""
        events = (self.latest(lineage, among) for lineage in self._lineages(kind, key(name)))
        return [event for event in events if event]

    def _lineages(self, kind: int, name: str) -> list[int]:
        lineages = self._named.get((kind, name))
        if lineages is None:
            sql = "SELECT lineage FROM names WHERE name = ? AND kind = ?"
            lineages = self._named[kind, name] = [] if self._began_empty else self._db.column(sql, name, kind)
        return lineages

    def touched(self, commits: Ancestry) -> set[int]:
        sql = "SELECT lineage FROM events WHERE seq BETWEEN ? AND ?"
        return {lineage for span in commits.ranges() for lineage in self._db.column(sql, *span)}

    def derived_id(self, lineage: int) -> str:
        return str(self._db.value("SELECT derived_id FROM lineages WHERE id = ?", lineage))

    def birth(self, lineage: int) -> tuple[int, str, str]:
        """What orders lineages by age, alike on every clone."""
        row = self._db.execute(f"{_EVENT} WHERE e.id = ?", (lineage,)).fetchone()
        return row[0], row[1], row[5]

    def begin(self, derived_id: str, event: Event) -> None:
        """Start a lineage, which takes the id of its first event."""
        lineage = self._last_id + 1
        self._db.execute("INSERT INTO lineages VALUES (?1, ?2, ?1)", (lineage, derived_id))
        self.add(event._replace(lineage=lineage), "created", None, derived_id)

    def add(self, event: Event, change: str, base: Event | None, derived_id: str | None = None) -> None:
        """Store an event that changes `base`. Its id is given here."""
        self._last_id += 1
        event = event._replace(id=self._last_id)
        time, _, number, lineage, seq, path, live, arrived, joined, content = event
        relabels = not base or (base.lineage, base.path, base.content[2:]) != (lineage, path, content[2:])
        facts = (number, lineage, seq, time, path, content.note, live, change)
        self._db.execute(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*facts, base and base.id, arrived, joined, relabels),
        )
        if base is None or (lineage in self._newest and event > self._newest[lineage]):
            self._newest[lineage] = event
        if not relabels:
            return
        title, aliases = content.labels
        names = [(ID, derived_id), (ID, content.own_id), (PATH, path), (STEM, stem(path)), (TITLE, title)]
        if aliases != "[]":
            names += [(ALIAS, alias) for alias in json.loads(aliases)]
        rows = [(key(name), kind, lineage, seq == PENDING) for kind, name in names if name]
        for name, kind, _, _ in rows:
            if kind <= PATH and lineage not in (lineages := self._lineages(kind, name)):
                lineages.append(lineage)
        self._db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)", rows)
