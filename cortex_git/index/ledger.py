"""The record of what each commit did to each lineage, and the questions that identity asks of it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from typing import Any, NamedTuple

from cortex_git import limits
from cortex_git.index import commits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.commits import IndexedCommit
from cortex_git.index.schema import CHANGE, PENDING, RESTATED, Batch
from cortex_git.index.source import Source
from cortex_git.notes.naming import key, stem
from cortex_git.notes.parse import Note, parse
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
    this path, and `joined` is the lineage that it ended in, if it was not deleted. `written` is the time that
    its commit gives it, where `time` had to be later to follow the event before.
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


def event_row(
    event: Event, change: str, base: int | None, relabels: bool, kind: int, written: int | None
) -> tuple[object, ...]:
    """Return an event as a row of `events`. sqlite3 binds a number several times faster than a boolean."""
    return (
        *(event.id, event.lineage, event.seq, event.time, event.path, event.content.note, int(event.live)),
        *(change, base, event.arrived, event.joined, int(relabels), kind, written),
    )


_EVENT = """
    SELECT e.time, coalesce(c.oid, ''), e.id, e.lineage, e.seq, e.path, e.live, e.arrived, e.joined,
           n.id, n.blob, n.own_id, n.title, n.aliases
    FROM events e CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
"""


class Describer:
    """Gives a blob's row of `notes`. Most versions of a node have the same frontmatter, which is read once."""

    def __init__(self) -> None:
        self._fields: dict[bytes, Note | None] = {}

    def __call__(self, data: bytes | None, _: None) -> tuple[object, ...]:
        from cortex_git.notes.conflicts import has_conflict

        if len(self._fields) > _REMEMBERED:
            self._fields.clear()
        note = parse(data or b"", self._fields)
        problem = f"larger than the limit of {limits.NODE_BYTES >> 20} MB" if data is None else note.problem
        tags, aliases = (json.dumps(names) if names else "[]" for names in (note.tags, note.aliases))
        metadata = json.dumps(note.metadata) if note.metadata else "{}"
        fields = note.id, note.title, note.status, tags, aliases, metadata
        return *fields, note.body_start, problem, int(has_conflict(data or b"", note)), len(data or b"")


class Ledger:
    """It remembers what it reads and writes, so one serves for a single transaction."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._db = db = source.db
        self.read_blobs = source.read_blobs
        self._contents: dict[str, Content] = {}
        self._newest: dict[int, Event] = {}
        self._named: dict[tuple[int, str], list[int]] = {}
        self._batch = Batch(db)
        # No number is given twice, since a shelf may still hold an event that was taken away.
        self._last_id: int = db.get("last_event") or 0
        self._began_empty = not self._last_id

    def loaded(self, batches: Iterable[list[Commit]]) -> Iterator[list[Commit]]:
        """Each batch of commits, once its blobs are ready for `content`. Those of the next are read meanwhile."""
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
            self._contents = {
                row[1]: Content(row[0], row[1], row[2], row[3:]) for row in self._read(sql, blobs)
            }
            yield batch
            self._batch.flush()
            self._db.set(last_event=self._last_id)

    def content(self, blob: str) -> Content:
        return self._contents[blob]

    def _read(self, sql: str, *parameters: object) -> Iterator[Any]:
        self._batch.flush()
        return self._db.execute(sql, parameters)

    def commit(self, commit: str | None) -> IndexedCommit | None:
        """Look a commit up by its id. Returns None if a shallow clone lacks it."""
        self._batch.flush()
        return commits.find(self._db, commit)

    def latest(self, lineage: int, among: Ancestry) -> Event | None:
        """The lineage's last event in these commits."""
        newest = self._newest.get(lineage)
        if newest and newest.seq in among:
            return newest
        found = None
        for row in self._read(f"{_EVENT} WHERE e.lineage = ? AND NOT e.kind ORDER BY e.time DESC", lineage):
            if found and row[0] < found.time:
                break
            if newest is None or row[4] in among:
                event = Event._make((*row[:9], Content(row[9], row[10], row[11], row[12:]), None))
                if newest is None or event > newest:
                    newest = self._newest[lineage] = event
                if event.seq in among and (found is None or event > found):
                    found = event
        return found

    def named(self, kind: int, name: str, among: Ancestry) -> list[Event]:
        """The last events of the lineages that have had this name, here or on any branch."""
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
            event = last._replace(id=self.new_id(), seq=seq)
            change = "merged" if last.live else "deleted"
            self._batch.rows["events"].append(event_row(event, change, last.id, False, RESTATED, None))

    def derived_id(self, lineage: int) -> str:
        return str(next(self._read("SELECT derived_id FROM lineages WHERE id = ?", lineage))[0])

    def birth(self, lineage: int) -> tuple[int, str, str]:
        """What orders lineages by age, alike on every clone."""
        row = next(self._read(f"{_EVENT} WHERE e.id = ?", lineage))
        return row[0], row[1], row[5]

    def add_commit(self, commit: Commit, seq: int, parents: Sequence[IndexedCommit]) -> IndexedCommit:
        indexed, row = commits.describe(commit, seq, parents)
        self._batch.rows["commits"].append(row)
        return indexed

    def new_id(self) -> int:
        """The number of the next event. A lineage takes that of its first."""
        self._last_id += 1
        return self._last_id

    def begin(self, derived_id: str, event: Event) -> None:
        self._batch.rows["lineages"].append((event.lineage, derived_id, event.lineage))
        self.add(event, "created", None, derived_id)

    def add(self, event: Event, change: str, base: Event | None, derived_id: str | None = None) -> None:
        """Store an event that changes `base`."""
        lineage, seq, path = event.lineage, event.seq, event.path
        own_id, labels = event.content.own_id, event.content.labels
        relabels = (
            not base
            or (base.lineage, base.path) != (lineage, path)
            or (base.content.own_id, base.content.labels) != (own_id, labels)
        )
        row = event_row(event, change, base.id if base else None, relabels, CHANGE, event.written)
        self._batch.rows["events"].append(row)
        if base is None or event > self._newest.get(lineage, event):
            self._newest[lineage] = event
        if not relabels:
            return
        title, aliases = labels
        names = [(ID, derived_id), (ID, own_id), (PATH, path), (STEM, stem(path)), (TITLE, title)]
        if aliases != "[]":
            names += [(ALIAS, alias) for alias in json.loads(aliases)]
        rows = [(key(name), kind, lineage, int(seq == PENDING)) for kind, name in names if name]
        for name, kind, _, _ in rows:
            if kind <= PATH and lineage not in (lineages := self._lineages(kind, name)):
                lineages.append(lineage)
        self._batch.rows["names"] += rows
