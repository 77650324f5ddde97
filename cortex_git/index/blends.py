"""Works out what a node read as while two machines had both changed it and not yet synced.

Numbering leaves a row in `versions` for each such stretch. Its text is merged here, by sync's rules, when a
question first reaches into the stretch. The result is stored as an event of the kind BLEND.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from cortex_git.index.ancestry import Ancestry
from cortex_git.index.copies import is_copy
from cortex_git.index.event_log import Describer
from cortex_git.index.schema import BLEND, Database
from cortex_git.index.source import Source
from cortex_git.storage.git.blobs import blob_id

_FAMILY = f"""
    WITH RECURSIVE family(id) AS (
        SELECT ? UNION SELECT lineage FROM family CROSS JOIN events ON joined = family.id
    )
    SELECT e.id, e.seq, e.time, c.oid, c.ancestry, e.path, e.live, n.blob
    FROM family f CROSS JOIN lineages l ON l.id = f.id CROSS JOIN events e ON e.lineage = f.id
    CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note
    WHERE l.node = ? AND e.kind != {BLEND} AND e.joined IS NULL ORDER BY e.seq DESC
"""


class _Event(NamedTuple):
    id: int
    seq: int
    time: int
    commit: str | None
    ancestry: str
    path: str
    live: bool
    blob: str


class _File(NamedTuple):
    """A node's file on one side of a merge. `data` is None if the node is deleted there.

    `event` made it, unless it is itself a blend.
    """

    time: int
    data: bytes | None
    path: str
    event: int | None = None

    @property
    def state(self) -> tuple[str, bytes] | None:
        return None if self.data is None else (self.path, self.data)


class _TooLarge(Exception):
    """A side is past the limit for a node, and cannot be merged."""


def merge_all(source: Source, waiting: Sequence[tuple[int, int, int, str]]) -> None:
    """Merge and store these blends, each given as its row's event, node, number and heads."""
    source.db.require_writing()
    blender = None
    for done, (event, node, number, heads) in enumerate(waiting, 1):
        if blender is None or blender.node != node:
            blender = _Blender(source, node)
        try:
            file = blender.merged(tuple(json.loads(heads)))
        except _TooLarge:
            file = None
        _store(source, event, node, number, file)
        source.progress("merging parallel changes", done, len(waiting))


def _store(source: Source, event: int, node: int, number: int, file: _File | None) -> None:
    """Add a blend's event, as a copy of its version's event with the merged file. None leaves the version's."""
    db = source.db
    sql = "SELECT event, id FROM versions WHERE node = ? AND number = ? AND heads IS NULL"
    version, node_id = db.execute(sql, (node, number)).fetchone()
    path = note = None
    if file and file.data is not None:
        path, blob = file.path, blob_id(file.data, db.value("SELECT blob FROM notes LIMIT 1"))
        db.execute("INSERT OR IGNORE INTO blend_blobs VALUES (?, ?)", (blob, file.data))
        facts = (None, blob, *Describer()(file.data, None))
        db.execute(f"INSERT OR IGNORE INTO notes VALUES ({', '.join('?' * len(facts))})", facts)
        note = db.value("SELECT id FROM notes WHERE blob = ?", blob)
    db.execute(
        f"""
        INSERT INTO events SELECT :event, lineage, seq, time, coalesce(:path, path), coalesce(:note, note),
            coalesce(:live, live), iif(:live AND NOT live, 'merged', change), id, arrived, NULL, 0, {BLEND}, written
        FROM events WHERE id = :version
        """,
        {"event": event, "path": path, "note": note, "live": file and note is not None, "version": version},
    )
    sql = "UPDATE versions SET id = ?2, live = (SELECT live FROM events WHERE id = ?1) WHERE event = ?1"
    db.execute(sql, (event, node_id))


class _Blender:
    """Merges parallel events of one node."""

    def __init__(self, source: Source, node: int) -> None:
        self.node = node
        self._source = source
        self._events = {each.id: each for each in map(_Event._make, source.db.execute(_FAMILY, (node, node)))}
        self._merged: dict[tuple[int, ...], _File] = {}

    def merged(self, heads: tuple[int, ...]) -> _File:
        """Return the file that a sync would make of these events, taking them oldest first."""
        if heads not in self._merged:
            first, *others = sorted(
                map(self._events.__getitem__, heads), key=lambda each: (each.time, each.commit)
            )
            file, reached = self._file(first), Ancestry.load(first.ancestry)
            for other in others:
                theirs = Ancestry.load(other.ancestry)
                # Histories that merged each other have several nearest ancestors. Their merge is the base.
                bases = self._last_events(reached & theirs)
                held = self._among(reached - theirs), self._among(theirs - reached)
                base = self.merged(bases) if bases else None
                file = _merge(self._source.db, base, (file, self._file(other)), held)
                reached |= theirs
            self._merged[heads] = file
        return self._merged[heads]

    def _file(self, event: _Event) -> _File:
        (data,) = self._source.read_blobs([event.blob]) if event.live else [None]
        if event.live and data is None:
            raise _TooLarge
        return _File(event.time, data, event.path, event.id)

    def _last_events(self, among: Ancestry) -> tuple[int, ...]:
        """Return the node's events in these commits that no other in them descends from."""
        found = []
        for event in self._events.values():
            if event.seq in among:
                found.append(event.id)
                among -= Ancestry.load(event.ancestry)
        return tuple(found)

    def _among(self, commits: Ancestry) -> list[_Event]:
        return [event for event in self._events.values() if event.seq in commits]


def _merge(db: Database, base: _File | None, sides: Sequence[_File], held: Sequence[list[_Event]]) -> _File:
    """Merge two sides' files. `held` has the events that each side went through since `base`."""
    from cortex_git.notes import daily
    from cortex_git.notes.merge import Retraced, merge_sides, survivor
    from cortex_git.notes.merge_lines import pick

    (older, older_held), (newer, newer_held) = sorted(
        zip(sides, held, strict=True), key=lambda pair: (pair[0].time, pair[0].data or b"", pair[0].path)
    )
    before = base and base.state
    if before in (older.state, newer.state) or older.state == newer.state:
        return older if newer.state == before else newer
    if older.data is None or newer.data is None:
        edited, deleted_by = (newer, "older") if older.data is None else (older, "newer")
        return _File(newer.time, survivor(edited.data or b"", deleted_by), edited.path)
    like = next((event.blob for event in (*older_held, *newer_held)), "")
    old_blob, new_blob = blob_id(older.data, like), blob_id(newer.data, like)

    def retraced() -> Retraced:
        originals = [event.id for event in older_held if event.blob == new_blob]
        copied = newer.event is not None and is_copy(db, newer.event, originals)
        return Retraced(bool(originals), any(event.blob == old_blob for event in newer_held), copied)

    origin = base.data if base and base.data is not None else daily.origin(newer.path, older.data, newer.data)
    data, _ = merge_sides(origin, older.data, newer.data, retraced)
    return _File(newer.time, data, pick(base.path if base and before else None, older.path, newer.path))
