"""The files on each side of a merge: their bytes, their ages, and the nodes that they are."""

from __future__ import annotations

import json
import stat
from collections.abc import Iterable
from typing import NamedTuple

from cortex_git.index import lineages
from cortex_git.index.event_log import Event
from cortex_git.index.schema import ID, PATH
from cortex_git.index.view import View
from cortex_git.notes.merge import Retraced
from cortex_git.notes.paths import is_node, key
from cortex_git.storage.git import history
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.process import is_unicode
from cortex_git.storage.git.repository import Entry, Move
from cortex_git.store import Store

Age = tuple[int, bytes, str, int]


class File(NamedTuple):
    """A file that comes from `path` in `commit`. A merge may have given it another `entry`."""

    commit: str
    path: str
    entry: Entry

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.entry.mode)

    @property
    def is_node(self) -> bool:
        return self.is_regular and is_node(self.path) and is_unicode(self.path)


class Sides:
    """Answers for the files of these commits, and keeps the bytes that a merge makes until they are written."""

    def __init__(self, store: Store, view: View, commits: Iterable[str]) -> None:
        self._store = store
        self._view = view
        self._repository = store.repository
        self._reached = {commit: view.index_commits(commit) for commit in commits}
        # An event log remembers what it has read, so it must be newer than the last commit learnt.
        self._event_log = view.event_log()
        self.unwritten: dict[str, bytes] = {}

    def read(self, file: File) -> bytes:
        blob = file.entry.blob
        return self.unwritten[blob] if blob in self.unwritten else self._repository.read(blob)

    def holding(self, file: File, data: bytes) -> File:
        """Return the file with other bytes."""
        if (blob := blob_id(data, file.entry.blob)) != file.entry.blob:
            self.unwritten[blob] = data
        return file._replace(entry=file.entry._replace(blob=blob))

    def file(self, commit: str | None, path: str) -> File | None:
        entry = self._repository.entry(commit, path)
        return File(commit, path, entry) if commit and entry else None

    def moves(self, base: str | None, side: str) -> list[Move]:
        return self._repository.moves(base, side)

    def event(self, file: File) -> Event | None:
        """Return the version that a node's file is."""
        events = self._event_log.named(PATH, file.path, self._reached[file.commit]) if file.is_node else ()
        return next((event for event in events if event.live and event.path == file.path), None)

    def own_id(self, file: File) -> str | None:
        event = self.event(file)
        return event.content.own_id if event else None

    def labels(self, file: File) -> set[str]:
        """Return a node's title and aliases, in the form in which links are compared with them."""
        event = self.event(file)
        names = [event.content.title, *json.loads(event.content.aliases)] if event else []
        return {key(name) for name in names if name}

    def derived_id(self, file: File) -> str | None:
        event = self.event(file)
        return self._event_log.derived_id(event.lineage) if event else None

    def age(self, file: File) -> Age:
        """Older and later go by version time, then by bytes."""
        if event := self.event(file):
            time = event.time
        else:
            time = history.last_change(self._store.git, file.commit, file.path).time(file.path)
        return (
            time,
            self.read(file) if file.is_regular else file.entry.blob.encode(),
            file.path,
            file.entry.mode,
        )

    def descendant(self, file: File, side: str) -> Event | None:
        """Return the last that a side knows of a node. A rewritten history knows it only by its derived id."""
        if not (event := self.event(file)):
            return None
        among = self._reached[side]
        last = self._event_log.latest(event.lineage, among)
        if last is None:
            last = max(
                self._event_log.named(ID, self._event_log.derived_id(event.lineage), among), default=None
            )
        while last and last.joined:
            last = self._event_log.latest(last.joined, among)
        return last

    def has_held(self, file: File, other: File) -> bool:
        """Whether a node went through the other side's bytes on its own side, as when a squash returns them."""
        if not (event := self.event(file)):
            return False
        own = self._reached[file.commit] - self._reached[other.commit]
        return self._event_log.has_held(event.lineage, other.entry.blob, own)

    def retraced(self, older: File, newer: File) -> Retraced:
        """Return how the histories of a node's two sides repeat each other."""
        early, late = self.event(older), self.event(newer)
        own = self._reached[older.commit] - self._reached[newer.commit]
        copied = early and late and lineages.is_copy_from(self._view, late, early.lineage, own)
        return Retraced(self.has_held(older, newer), self.has_held(newer, older), bool(copied))
