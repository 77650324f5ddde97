"""Merging two commits in memory: what each file becomes, and the commit that holds the result."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from cortex_git.index.view import View
from cortex_git.notes.conflicts import has_conflict, lines
from cortex_git.notes.merge import is_text, merge_sides, survivor
from cortex_git.notes.merge_lines import pick, three_way
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import is_hidden, key
from cortex_git.operations.sync import assign_paths, match_files
from cortex_git.operations.sync.follow_renames import relinked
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


class Merger:
    """Writes objects and moves no branch. The result is the same whichever commit is given first."""

    def __init__(self, store: Store, view: View) -> None:
        self._store = store
        self._view = view
        self._repository = store.repository
        self._renamed: dict[str, str] = {}
        # What could not be merged cleanly, by path, in words for the user.
        self.disputed: dict[str, str] = {}

    def commit(self, ours: str, theirs: str, message: Message) -> str:
        """The merge commit of two commits."""
        bases = history.merge_bases(self._store.git, ours, theirs)
        base = bases[0] if bases else None
        # Histories that merged each other have several nearest ancestors. Their merge is the base, as in git.
        for other in bases[1:]:
            base = Merger(self._store, self._view).commit(base or other, other, message._replace(time=0))
        entries = self.entries(base, ours, theirs)
        return self._repository.commit([ours, theirs], entries, message._replace(nodes=self._renamed)).id

    def entries(
        self, base: str | None, ours: str, theirs: str, sieve: Sieve | None = None
    ) -> dict[str, Entry | None]:
        """What must change in `ours` for it to hold the changes from `base` to `theirs`."""
        sides = Sides(self._store, self._view, filter(None, (base, ours, theirs)))
        commits = ours, theirs
        triples = list(match_files.triples(sides, base, ours, theirs))
        entries, placed = self._place(sides, triples, commits, sieve)
        # A side's links are made to follow its suffixed files before the merge, while it is known whose they are.
        if rewritten := self._relinked(sides, base, triples, placed):
            triples = list(_with_bytes(sides, triples, commits, rewritten))
            entries, placed = self._place(sides, triples, commits, sieve)
        for path, file in placed.items():
            entries[path] = file.entry
            if path != file.path:
                self.disputed[file.path] = f"two files wanted the path {file.path}, so one is now {path}"
                if derived := sides.derived_id(file):
                    self._renamed[path] = derived
        self._repository.add_blobs(list(sides.unwritten.values()))
        return {path: new for path, new in entries.items() if new != self._repository.entry(ours, path)}

    def _place(
        self, sides: Sides, triples: list[Triple], commits: tuple[str, str], sieve: Sieve | None
    ) -> tuple[dict[str, Entry | None], dict[str, File]]:
        """Merge each file. Gives the paths that the first commit's files leave, and the results by their paths."""
        left: dict[str, Entry | None] = {}
        wanted: list[File] = []
        for before, own, incoming in triples:
            if own:
                left[own.path] = None
            if sieve:
                before, incoming = sieve(sides, before, incoming, own)
            wanted += self._merge(sides, before, own, incoming, commits)
        return left, assign_paths.place(
            sides, wanted, lambda path: path not in left and bool(sides.file(commits[0], path))
        )

    def _relinked(
        self, sides: Sides, base: str | None, triples: list[Triple], placed: dict[str, File]
    ) -> dict[tuple[str, str], bytes]:
        """The new bytes, by commit and path, of the nodes whose links would lead to the other side's file."""
        contested = {key(file.path) for path, file in placed.items() if path != file.path}
        rivals = {path: file for path, file in placed.items() if key(file.path) in contested}
        labels = Counter(label for file in rivals.values() for label in sides.labels(file))
        shared = {label for label, count in labels.items() if count > 1}
        origins = {file[:2]: before for before, *files in triples for file in files if file and before}

        def is_meant(commit: str, source: str, line: bytes, target: str) -> bool:
            """A link from before the two parted meant neither side's new file, unless that file only moved."""
            origin = origins.get((commit, source)) or sides.file(base, source)
            has_moved = (was := origins.get((commit, target))) is not None and was.path != target
            return has_moved or not origin or line not in map(bytes.strip, sides.read(origin).split(b"\n"))

        rewritten: dict[tuple[str, str], bytes] = {}
        for commit in {file.commit for file in rivals.values()}:
            paths = {file.path: path for path, file in rivals.items() if file.commit == commit}
            if shared or any(old != new for old, new in paths.items()):
                found = relinked(self._view, commit, paths, shared, partial(is_meant, commit))
                rewritten |= {(commit, path): data for path, data in found.items()}
        return rewritten

    def _merge(
        self,
        sides: Sides,
        base: File | None,
        own: File | None,
        incoming: File | None,
        commits: tuple[str, str],
    ) -> list[File]:
        """What becomes of one file: nothing, one file, or two that want one path."""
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


def _with_bytes(
    sides: Sides, triples: list[Triple], commits: tuple[str, str], rewritten: dict[tuple[str, str], bytes]
) -> Iterator[Triple]:
    """Yield the triples with these bytes in their sides' files, and one more for each file that neither touched."""

    def changed(file: File | None) -> File | None:
        return sides.holding(file, rewritten[file[:2]]) if file and file[:2] in rewritten else file

    touched = {file[:2] for _, *files in triples for file in files if file}
    for path in sorted({path for _, path in rewritten.keys() - touched}):
        own, incoming = (sides.file(commit, path) for commit in commits)
        yield own, changed(own), changed(incoming)
    yield from ((before, changed(own), changed(incoming)) for before, own, incoming in triples)


def _ended(text: bytes) -> bytes:
    return text + b"\n" if text and not text.endswith(b"\n") else text
