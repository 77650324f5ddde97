"""Changes files on disk from one commit's bytes to another's, and never overwrites a file that someone has saved."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cortex_git.errors import WriteRefused
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.repository import REGULAR, SUBMODULE, SYMLINK, Entry, Move, Repository
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.files import stamp

Convert = Callable[[str, bytes], bytes]


class FileWriter:
    """Writes the files beneath `root`.

    `stored_id` returns the blob that git would store for a path's bytes on disk, and `to_disk` converts a blob's
    bytes for the disk. Both apply git's rules, such as those for line ends.
    """

    def __init__(
        self, root: Path, repository: Repository, stored_id: Callable[[str, bytes], str], to_disk: Convert
    ) -> None:
        self._root = root
        self._repository = repository
        self._stored_id = stored_id
        self._to_disk = to_disk

    def holds(self, path: str, entry: Entry | None) -> bool:
        """Whether the file at `path` has this entry's bytes, or with None whether there is no file."""
        file = self._root / path
        if entry and entry.mode == SYMLINK and file.is_symlink():
            reachable = not files.obstacle(self._root, path, above=True)
            return reachable and blob_id(os.fsencode(os.readlink(file)), entry.blob) == entry.blob
        before = stamp(file)
        found = files.read(self._root, path)
        if found is None or entry is None:
            return found is None and entry is None
        same = blob_id(found.data, entry.blob) == entry.blob
        # A file that only git's filter can judge is none that we wrote.
        with suppress(WriteRefused):
            same = same or self._stored_id(path, found.data) == entry.blob
        return same and stamp(file) == before

    def put(self, moves: Sequence[Move]) -> Iterator[Move]:
        """Make these moves on disk, durably. Yields each move that was not made, because its file holds neither
        side.
        """
        root = self._root
        folders: set[Path] = set()
        for move in sorted(moves, key=lambda move: move.new is not None):
            file = root / move.path
            if move.old and move.old.mode == SUBMODULE:
                # As in git, a submodule is an empty folder, and one that someone filled is left alone.
                if not files.obstacle(root, move.path, above=True):
                    with suppress(OSError):
                        file.rmdir()
                move = move._replace(old=None)
            if move.new is None or move.new.mode == SUBMODULE:
                if move.old and files.remove(file, partial(self.holds, move.path, move.old)):
                    folders.add(files.prune(root, file.parent))
                elif not self.holds(move.path, None):
                    yield move
                if move.new and not (files.obstacle(root, move.path, above=True) or os.path.lexists(file)):
                    file.mkdir(parents=True)
                continue
            if files.obstacle(root, move.path, above=not move.is_regular and file.is_symlink()):
                yield move
                continue
            temporary = self._stage(move.path, move.old, move.new)
            try:
                # Checked last, so that a save has only microseconds in which to be missed.
                is_free = move.old or not file.is_symlink()
                done = is_free and files.replace(temporary, file, partial(self.holds, move.path, move.old))
            finally:
                files.remove(temporary)
            if done:
                folders.add(file.parent)
            elif not self.holds(move.path, move.new):
                yield move
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError):
                files.flush_folder(folder)

    def _stage(self, path: str, old: Entry | None, new: Entry) -> Path:
        """Write a path's new content to a temporary file beside it, and return that file."""
        file, data = self._root / path, self._repository.read(new.blob)
        if new.mode == SYMLINK:
            # Where symlinks cannot be made, git keeps the target as a file's text.
            plain = self._repository.setting("core.symlinks") is False
            return files.stage(file, data) if plain else files.stage_link(file, data)
        temporary = files.stage(file, self._to_disk(path, data))
        if new.mode != (old.mode if old else REGULAR):
            mode = temporary.stat().st_mode & 0o666
            temporary.chmod(mode | (mode & 0o444) >> 2 if new.mode & 0o100 else mode)
        return temporary
