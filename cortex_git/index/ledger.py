"""The record of what each commit did to each lineage, and the questions that identity asks of it."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cortex_git import limits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import PENDING, Database
from cortex_git.notes.naming import key, stem
from cortex_git.notes.parse import parse

# The kinds of name, in the order in which a match wins.
ID, PATH, STEM, TITLE, ALIAS = range(5)

ReadBlobs = Callable[[Sequence[str]], Iterator[bytes | None]]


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


class Ledger:
    """It remembers what it reads and writes, so one serves for a single transaction."""

    def __init__(self, db: Database, read_blobs: ReadBlobs) -> None:
        self._db = db
        self.read_blobs = read_blobs
        self._contents: dict[str, Content] = {}
        self._newest: dict[int, Event] = {}
        self._named: dict[tuple[int, str], list[int]] = {}
        self._last_id: int = db.value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0
        self._began_empty = not self._last_id

    def load(self, blobs: Iterable[str]) -> None:
        """Get these blobs ready for `content`, and let go of the ones before."""
        wanted = json.dumps(unique := list(dict.fromkeys(blobs)))
        known = self._db.execute(
            "SELECT n.id, blob, own_id, title, aliases FROM json_each(?) j CROSS JOIN notes n ON blob = j.value",
            (wanted,),
        )
        self._contents = {row[1]: Content(row[0], row[1], row[2], row[3:]) for row in known}
        new = [blob for blob in unique if blob not in self._contents]
        for blob, data in zip(new, self.read_blobs(new), strict=True):
            self._contents[blob] = self._parse(blob, data)

    def content(self, blob: str) -> Content:
        return self._contents[blob]

    def _parse(self, blob: str, data: bytes | None) -> Content:
        from cortex_git.notes.conflicts import has_conflict

        note = parse(data or b"")
        problem = f"larger than the limit of {limits.NODE_BYTES >> 20} MB" if data is None else note.problem
        tags, aliases = (json.dumps(names) if names else "[]" for names in (note.tags, note.aliases))
        metadata = json.dumps(note.metadata) if note.metadata else "{}"
        conflict = has_conflict(data or b"", note)
        row = self._db.execute(
            "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                blob,
                note.id,
                note.title,
                note.status,
                tags,
                aliases,
                metadata,
                note.body_start,
                problem,
                conflict,
            ),
        ).lastrowid
        return Content(row or 0, blob, note.id, (note.title, aliases))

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
