"""Merging two commits in memory: what each file becomes, and the commit that holds the result."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from typing import NamedTuple

from cortex_git.index.view import View
from cortex_git.notes import daily
from cortex_git.notes.conflicts import has_conflict, lines
from cortex_git.notes.merge import is_text, merge_sides, survivor
from cortex_git.notes.merge_lines import pick, three_way
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import is_hidden
from cortex_git.operations.sync import assign_paths, match_files
from cortex_git.operations.sync.keep_links import LinkKeeper
from cortex_git.operations.sync.match_files import Triple
from cortex_git.operations.sync.sides import File, Sides
from cortex_git.storage import config_file
from cortex_git.storage.git import history
from cortex_git.storage.git.repository import Entry
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.store import Store

# Given a base's file, the first side's and the second's, gives the first two as they should be merged.
Sieve = Callable[[Sides, File | None, File | None, File | None], tuple[File | None, File | None]]


class _Placed(NamedTuple):
    """A merge's result: the `entries` that change in the first commit, the merged `files` by their paths, and the
    path that each input has become, or None, by its commit and its path there.
    """

    entries: dict[str, Entry | None]
    files: dict[str, File]
    fates: dict[tuple[str, str], str | None]


class Merger:
    """Writes objects and moves no branch. The result is the same whichever commit is given first."""

    def __init__(self, store: Store, view: View) -> None:
        self._store = store
        self._view = view
        self._repository = store.repository
        self._renamed: dict[str, str] = {}
        # What could not be merged cleanly, by path, in words for the user.
        self.disputed: dict[str, str] = {}

    def commit(self, ours: str, theirs: str, message: Message, bases: list[str] | None = None) -> str:
        """Return the merge commit of two commits. `bases` are their nearest common ancestors, if those are known."""
        bases = bases or history.merge_bases(self._store.git, ours, theirs)
        base = bases[0] if bases else None
        # Histories that merged each other have several nearest ancestors. Their merge is the base, as in git.
        for other in bases[1:]:
            base = Merger(self._store, self._view).commit(base or other, other, message._replace(time=0))
        entries = self.entries(base, ours, theirs)
        return self._repository.commit([ours, theirs], entries, message._replace(nodes=self._renamed)).id

    def entries(
        self, base: str | None, ours: str, theirs: str, sieve: Sieve | None = None
    ) -> dict[str, Entry | None]:
        """Return what must change in `ours` for it to hold the changes from `base` to `theirs`."""
        sides = Sides(self._store, self._view, filter(None, (base, ours, theirs)))
        commits = ours, theirs
        triples = list(match_files.triples(sides, base, ours, theirs))
        inputs = {file[:2]: None for triple in triples for file in triple if file}
        if sieve:
            triples = [_sieved(sides, sieve, triple) for triple in triples]
        earlier = dict(self.disputed)
        entries, placed, fates = self._place(sides, triples, commits)

        def draft() -> str:
            self._repository.add_blobs(list(sides.unwritten.values()))
            return self._repository.draft(commits, entries)

        keeper = LinkKeeper(self._view, sides, (base, *commits), triples, inputs | fates, draft)
        if relinked := keeper.relinked():
            self.disputed = earlier
            entries, placed, _ = self._place(sides, relinked, commits)
        for path, file in placed.items():
            if path != file.path:
                self.disputed[file.path] = f"two files wanted the path {file.path}, so one is now {path}"
                if derived := sides.derived_id(file):
                    self._renamed[path] = derived
        self._repository.add_blobs(list(sides.unwritten.values()))
        return entries

    def _place(self, sides: Sides, triples: list[Triple], commits: tuple[str, str]) -> _Placed:
        """Merge each file, and give it a path."""
        results = [self._merge(sides, *triple, commits) for triple in triples]
        left = {own.path for _, own, _ in triples if own}
        placed = assign_paths.place(
            sides,
            [file for files in results for file in files],
            lambda path: path not in left and bool(sides.file(commits[0], path)),
        )
        paths = {file: path for path, file in placed.items()}
        fates: dict[tuple[str, str], str | None] = {}
        for triple, files in zip(triples, results, strict=True):
            for file in filter(None, triple):
                result = files[0] if len(files) == 1 else file
                fates[file.commit, file.path] = paths.get(result)
        wanted = dict.fromkeys(left) | {path: file.entry for path, file in placed.items()}
        entries = {
            path: new for path, new in wanted.items() if new != self._repository.entry(commits[0], path)
        }
        return _Placed(entries, placed, fates)

    def _merge(
        self,
        sides: Sides,
        base: File | None,
        own: File | None,
        incoming: File | None,
        commits: tuple[str, str],
    ) -> list[File]:
        """Return what becomes of one file: nothing, one file, or two that want one path."""
        before, first, second = (file and file[1:] for file in (base, own, incoming))
        if before in (first, second) or not (own or incoming):
            kept = own if second == before else incoming
            # Without its config file the folder would stop being a base.
            kept = kept or (base if base and base.path == CONFIG_FILE else None)
            return [kept] if kept else []
        if own is None or incoming is None:
            assert base
            return [self._survivor(sides, base, own or incoming or base, commits[own is not None])]
        if first == second:
            return [own]
        older, newer = sorted((own, incoming), key=sides.age)
        # The result goes where the side that moved it put it, and dates from that side.
        placed = older if base and newer.path == base.path != older.path else newer
        mode = pick(base and base.entry.mode, older.entry.mode, newer.entry.mode) or newer.entry.mode
        blobs = [file and file.entry.blob for file in (base, older, newer)]
        if len(set(blobs)) < len(blobs):
            return [placed._replace(entry=Entry(pick(*blobs) or newer.entry.blob, mode))]
        data = self._merge_bytes(sides, base, older, newer)
        if data is None and is_hidden(placed.path):
            # A program reads its settings under one name, and rewrites them all day: copies would only pile up.
            self.disputed[placed.path] = (
                f"both sides changed {placed.path}, so the later stays; "
                f"`git show {older.entry.blob[:12]}` prints the other"
            )
            return [placed._replace(entry=newer.entry)]
        if data is None:
            return [older, newer]
        return [sides.holding(placed._replace(entry=placed.entry._replace(mode=mode)), data)]

    def _merge_bytes(self, sides: Sides, base: File | None, older: File, newer: File) -> bytes | None:
        if not (older.is_regular and newer.is_regular):
            return None
        before = sides.read(base) if base and base.is_regular else None
        first, second = sides.read(older), sides.read(newer)
        if newer.path == CONFIG_FILE:
            return config_file.merge(before, first, second)
        if newer.is_node:
            before = daily.origin(newer.path, first, second) if before is None else before
            data, conflict = merge_sides(before, first, second, lambda: sides.retraced(older, newer))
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

    def _survivor(self, sides: Sides, base: File, edited: File, deleting_side: str) -> File:
        self.disputed[edited.path] = (
            f"{edited.path} was deleted on one side and changed on the other, so it stays"
        )
        if not edited.is_node:
            return edited
        deletion = sides.descendant(base, deleting_side)
        is_newer = deletion is not None and deletion.time > sides.age(edited)[0]
        return sides.holding(edited, survivor(sides.read(edited), "newer" if is_newer else "older"))


def _sieved(sides: Sides, sieve: Sieve, triple: Triple) -> Triple:
    before, own, incoming = triple
    before, incoming = sieve(sides, before, incoming, own)
    return before, own, incoming


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text
