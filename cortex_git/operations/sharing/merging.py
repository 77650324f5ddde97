"""Merging two commits in memory: which files are one node, what each becomes, and where it goes."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import pygit2
from pygit2.enums import FileMode

from cortex_git.index import timeline
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.ledger import ID, PATH, Event, Ledger
from cortex_git.index.view import View
from cortex_git.notes import naming
from cortex_git.notes.conflicts import has_conflict, lines
from cortex_git.notes.merge import is_text, merge, survivor
from cortex_git.notes.merge_lines import pick, three_way
from cortex_git.notes.parse import parse
from cortex_git.notes.similarity import similar_pairs
from cortex_git.operations.sharing import markers
from cortex_git.storage import history
from cortex_git.storage.blobs import blob_id
from cortex_git.storage.files import folders_of
from cortex_git.storage.git import is_unicode
from cortex_git.storage.location import MARKER
from cortex_git.storage.repository import Entry, Repository
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


class File(NamedTuple):
    """A file that comes from `path` in `commit`. A merge may have given it another `entry`."""

    commit: str
    path: str
    entry: Entry

    @property
    def is_regular(self) -> bool:
        return self.entry.mode >> 12 == 0o10

    @property
    def is_node(self) -> bool:
        return self.is_regular and naming.is_node(self.path) and is_unicode(self.path)


class Changes(NamedTuple):
    """What one side did: the fate of each of the base's files that it touched, and the files that it made."""

    fates: dict[str, File | None]
    created: dict[str, File]


# Given a base's file, the first side's and the second's, gives the first two as they should be merged.
Sieve = Callable[[File | None, File | None, File | None], tuple[File | None, File | None]]


class Merger:
    """Writes objects and moves no branch. The result is the same whichever commit is given first."""

    def __init__(self, store: Store, view: View) -> None:
        self._store = store
        self._view = view
        self._repository = store.repository
        self._ledger = Ledger(view.db, view.source.read_blobs)
        self._unwritten: dict[str, bytes] = {}
        self._renamed: dict[str, str] = {}
        # What could not be merged cleanly, by path, in words for the user.
        self.disputed: dict[str, str] = {}

    def commit(self, ours: str, theirs: str, message: Message) -> str:
        """The merge commit of two commits."""
        bases = sorted((self._store.git.ask("merge-base", "--all", ours, theirs) or "").split())
        base = bases[0] if bases else None
        # Histories that merged each other have several nearest ancestors. Their merge is the base, as in git.
        for other in bases[1:]:
            base = Merger(self._store, self._view).commit(base or other, other, message._replace(time=0))
        entries = self.entries(base, ours, theirs)
        return committed(self._repository, [ours, theirs], entries, message._replace(nodes=self._renamed))

    def entries(
        self, base: str | None, ours: str, theirs: str, sieve: Sieve | None = None
    ) -> dict[str, Entry | None]:
        """What must change in `ours` for it to hold the changes from `base` to `theirs`."""
        for commit in filter(None, (base, ours, theirs)):
            self._reach(commit)
        # A ledger remembers what it has read, so it must be newer than the last commit learnt.
        self._ledger = Ledger(self._view.db, self._view.source.read_blobs)
        mine, other = self._changes(base, ours), self._changes(base, theirs)
        self._follow_other_files(base, mine, other)
        self._follow_other_files(base, other, mine)
        entries: dict[str, Entry | None] = {}
        wanted: list[File] = []
        for before, own, incoming in self._triples(base, ours, theirs, mine, other):
            if own:
                entries[own.path] = None
            if sieve:
                before, incoming = sieve(before, incoming, own)
            wanted += self._merge(before, own, incoming, (ours, theirs))
        entries |= self._place(wanted, lambda path: path not in entries and self._exists(ours, path))
        entries = {path: new for path, new in entries.items() if new != self._repository.entry(ours, path)}
        self._repository.add_blobs(list(self._unwritten.values()))
        self._unwritten.clear()
        return entries

    def read(self, file: File) -> bytes:
        blob = file.entry.blob
        return self._unwritten[blob] if blob in self._unwritten else self._repository.read(blob)

    def holding(self, file: File, data: bytes) -> File:
        """The file with other bytes."""
        if (blob := blob_id(data)) != file.entry.blob:
            self._unwritten[blob] = data
        return file._replace(entry=file.entry._replace(blob=blob))

    def _file(self, commit: str | None, path: str) -> File | None:
        entry = self._repository.entry(commit, path)
        return File(commit, path, entry) if commit and entry else None

    def _exists(self, commit: str, path: str) -> bool:
        return self._repository.entry(commit, path) is not None

    def _reach(self, commit: str) -> Ancestry:
        return timeline.learn(self._view.db, self._view.source, commit)

    def _event(self, file: File) -> Event | None:
        """The version that a node's file is."""
        events = self._ledger.named(PATH, file.path, self._reach(file.commit)) if file.is_node else ()
        return next((event for event in events if event.live and event.path == file.path), None)

    def _own_id(self, file: File) -> str | None:
        event = self._event(file)
        return event.content.own_id if event else None

    def _apart(self, one: File, other: File) -> bool:
        """Whether two files at one path cannot be one node."""
        ids = self._own_id(one), self._own_id(other)
        return all(ids) and ids[0] != ids[1]

    def _age(self, file: File) -> tuple[int, bytes, str, int]:
        """Older and later go by version time, then by bytes."""
        if event := self._event(file):
            time = event.time
        else:
            last = (
                self._store.git.ask("rev-list", "-1", "--parents", file.commit, "--", file.path)
                or file.commit
            )
            (commit,) = history.read(self._store.git, "", [last.split()])
            time = commit.time(file.path)
        return (
            time,
            self.read(file) if file.is_regular else file.entry.blob.encode(),
            file.path,
            file.entry.mode,
        )

    def _changes(self, base: str | None, side: str) -> Changes:
        moves = self._repository.moves(base, side)
        created = {move.path: File(side, move.path, move.new) for move in moves if move.new}
        left = [File(base, move.path, move.old) for move in moves if base and move.old]
        fates: dict[str, File | None] = {}
        for file in left:
            last = self._descendant(file, side)
            fates[file.path] = created.pop(last.path, None) if last and last.live else None
        for file in left:
            if not fates[file.path] and file.path in created and not self._apart(file, created[file.path]):
                fates[file.path] = created.pop(file.path)
        return Changes(fates, created)

    def _descendant(self, file: File, side: str) -> Event | None:
        """The last that a side knows of a node. A rewritten history knows it only by its derived id."""
        if not (event := self._event(file)):
            return None
        among = self._reach(side)
        last = self._ledger.latest(event.lineage, among)
        if last is None:
            last = max(self._ledger.named(ID, self._ledger.derived_id(event.lineage), among), default=None)
        while last and last.joined:
            last = self._ledger.latest(last.joined, among)
        return last

    def _follow_other_files(self, base: str | None, side: Changes, other: Changes) -> None:
        """Find where a side moved the files that are no nodes, if the other side changed them."""
        gone = (
            self._file(base, path) for path, fate in side.fates.items() if not fate and other.fates.get(path)
        )
        old = [file for file in gone if file and file.is_regular and not file.is_node]
        new = [file for file in side.created.values() if file.is_regular and not file.is_node]
        if old and new:
            for before, after in similar_pairs(list(map(self.read, old)), list(map(self.read, new))):
                if not side.fates[old[before].path] and new[after].path in side.created:
                    side.fates[old[before].path] = side.created.pop(new[after].path)

    def _triples(
        self, base: str | None, ours: str, theirs: str, mine: Changes, other: Changes
    ) -> Iterator[tuple[File | None, File | None, File | None]]:
        """Each file that a side touched, as the base, we and they have it."""
        for path in sorted(mine.fates.keys() | other.fates.keys()):
            before = self._file(base, path)
            assert before
            own, incoming = before._replace(commit=ours), before._replace(commit=theirs)
            yield before, mine.fates.get(path, own), other.fates.get(path, incoming)
        for path in sorted(mine.created.keys() & other.created.keys()):
            own, incoming = mine.created[path], other.created[path]
            if own.entry == incoming.entry or not self._apart(own, incoming):
                yield None, mine.created.pop(path), other.created.pop(path)
        if mine.created and other.created:
            # A squash brings back a node that has been moved here since.
            by_id = self._by_id(other.created.values())
            for name, own in self._by_id(mine.created.values()).items():
                # An id alone proves nothing: copies of a template share one.
                if (twin := by_id.get(name)) and (self._has_held(own, twin) or self._has_held(twin, own)):
                    yield None, mine.created.pop(own.path), other.created.pop(twin.path)
        yield from ((None, file, None) for file in mine.created.values())
        yield from ((None, None, file) for file in other.created.values())

    def _by_id(self, files: Iterable[File]) -> dict[str, File]:
        carriers: dict[str | None, list[File]] = {}
        for file in files:
            carriers.setdefault(self._own_id(file), []).append(file)
        return {name: found[0] for name, found in carriers.items() if name and len(found) == 1}

    def _has_held(self, file: File, other: File) -> bool:
        """Whether a node went through the other side's bytes on its own side, as when a squash returns them."""
        if not (event := self._event(file)):
            return False
        own = self._reach(file.commit) - self._reach(other.commit)
        sql = "SELECT seq FROM events e CROSS JOIN notes n ON n.id = e.note WHERE lineage = ? AND blob = ?"
        return any(seq in own for seq in self._view.db.column(sql, event.lineage, other.entry.blob))

    def _merge(
        self, base: File | None, own: File | None, incoming: File | None, sides: tuple[str, str]
    ) -> list[File]:
        """What becomes of one file: nothing, one file, or two that want one path."""
        before, first, second = (file and file[1:] for file in (base, own, incoming))
        if before in (first, second) or not (own or incoming):
            kept = own if second == before else incoming
            # Without its marker the folder would stop being a base.
            kept = kept or (base if base and base.path == MARKER else None)
            return [kept] if kept else []
        if own is None or incoming is None:
            assert base
            return [self._survivor(base, own or incoming or base, sides[own is not None])]
        if first == second:
            return [own]
        older, newer = sorted((own, incoming), key=self._age)
        # The result goes where the side that moved it put it, and dates from that side.
        placed = older if base and newer.path == base.path != older.path else newer
        mode = pick(base and base.entry.mode, older.entry.mode, newer.entry.mode) or newer.entry.mode
        blobs = [file and file.entry.blob for file in (base, older, newer)]
        if len(set(blobs)) < len(blobs):
            return [placed._replace(entry=Entry(pick(*blobs) or newer.entry.blob, mode))]
        data = self._merge_bytes(base, older, newer)
        if data is None:
            return [older, newer]
        return [self.holding(placed._replace(entry=placed.entry._replace(mode=mode)), data)]

    def _merge_bytes(self, base: File | None, older: File, newer: File) -> bytes | None:
        if not (older.is_regular and newer.is_regular):
            return None
        before = self.read(base) if base and base.is_regular else None
        first, second = self.read(older), self.read(newer)
        if newer.path == MARKER:
            return markers.merge(before, first, second)
        if newer.is_node:
            data, conflict = merge(before, first, second)
            if conflict and (is_past := self._has_held(newer, older)) != self._has_held(older, newer):
                return second if is_past else first
            if conflict:
                self.disputed[newer.path] = f"both sides changed the same part of {newer.path}"
            return data if not conflict or has_conflict(data, parse(data)) else None
        if not all(map(is_text, (before or b"", first, second))):
            return None
        pairs = list(three_way(lines(before or b""), lines(first), lines(second)))
        # Under a suffix one side's rules would lapse, and what they keep private would be recorded and pushed.
        if posixpath.basename(newer.path) in (".gitignore", ".gitattributes"):
            both = (one if one == other else _ended(one) + other for one, other in pairs)
            return b"".join(map(_ended, both))
        return b"".join(line for line, _ in pairs) if all(one == other for one, other in pairs) else None

    def _survivor(self, base: File, edited: File, deleting_side: str) -> File:
        self.disputed[edited.path] = (
            f"{edited.path} was deleted on one side and changed on the other, so it stays"
        )
        if not edited.is_node:
            return edited
        deletion = self._descendant(base, deleting_side)
        is_newer = deletion is not None and deletion.time > self._age(edited)[0]
        return self.holding(edited, survivor(self.read(edited), "newer" if is_newer else "older"))

    def _place(self, files: list[File], stands: Callable[[str], bool]) -> dict[str, Entry]:
        """Give each file its path, or a suffix where the two sides want one name for different things."""
        rivals: dict[str, list[File]] = {}
        for file in files:
            rivals.setdefault(naming.key(file.path), []).append(file)
        folders = {folder for name in rivals for folder in folders_of(name)}
        placed: dict[str, Entry] = {}
        losers: list[File] = []
        for name, group in sorted(rivals.items()):
            if name in folders:
                losers += sorted(group, key=self._age)
                continue
            # Names that differ only in case on one side are that side's own choice.
            if len(group) > 1 and len({file.commit for file in group}) > 1:
                # Of two nodes the first to come keeps the path, and of other files the later.
                nodes = all(file.is_node for file in group)
                group.sort(key=self._arrival if nodes else self._age, reverse=not nodes)
                losers += group[1:]
                del group[1:]
            for file in group:
                if file.path in placed:
                    losers.append(file)
                else:
                    placed[file.path] = file.entry
        taken = {*rivals, *folders}
        for file in losers:
            path = self._suffixed(file, lambda path: naming.key(path) in taken or stands(path))
            taken.add(naming.key(path))
            placed[path] = file.entry
        return placed

    def _arrival(self, file: File) -> tuple[int, bytes, str, int]:
        time, data, path, mode = self._age(file)
        event = self._event(file)
        return event.arrived if event else time, data, path, mode

    def _suffixed(self, file: File, is_taken: Callable[[str], bool]) -> str:
        event = self._event(file)
        derived = event and self._ledger.derived_id(event.lineage)
        path = suffixed(
            file.path, (event and event.content.own_id) or derived or file.entry.blob[:8], is_taken
        )
        if derived:
            self._renamed[path] = derived
        self.disputed[file.path] = f"two files wanted the path {file.path}, so one is now {path}"
        return path


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text


def committed(
    repository: Repository, parents: Sequence[str], entries: Mapping[str, Entry | None], message: Message
) -> str:
    """`Repository.commit`, also for names that are not UTF-8, which pygit2 takes only by way of an index."""
    if all(map(is_unicode, entries)):
        return repository.commit(parents, entries, message).id
    git, index = repository.libgit2, pygit2.Index()
    index.read_tree(git[parents[0]].peel(pygit2.Tree))
    for path, entry in sorted(entries.items(), key=lambda item: item[1] is not None):
        if entry:
            index.add(pygit2.IndexEntry(path, pygit2.Oid(hex=entry.blob), FileMode(entry.mode)))
        elif path in index:
            index.remove(path)
    return str(git.amend_commit(repository.commit(parents, {}, message).id, None, tree=index.write_tree(git)))


def suffixed(path: str, label: str, is_taken: Callable[[str], bool]) -> str:
    """A free path beside `path`, which is the same on every machine."""
    start, extension = posixpath.splitext(path)
    folder, slash, name = start.rpartition("/")
    name = name.encode(errors="surrogateescape")[:200].decode(errors="ignore")
    start = f"{folder}{slash}{name}-{naming.file_stem(label, by_title=False)[:24]}"
    paths = (f"{start}{f'-{number}' * (number > 1)}{extension}" for number in count(1))
    return next(each for each in paths if not is_taken(each))
