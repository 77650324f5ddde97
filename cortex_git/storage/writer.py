"""Moving the files, git's index and the branch to a new commit together, or not at all."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cortex_git.errors import CortexError, StorageError, WriteRefused
from cortex_git.storage import files
from cortex_git.storage.blobs import blob_id
from cortex_git.storage.files import stamp
from cortex_git.storage.git import Git
from cortex_git.storage.location import Location
from cortex_git.storage.locks import Locks, wait_for
from cortex_git.storage.repository import REGULAR, Entry, Move, Repository, translated
from cortex_git.storage.worktree import Scan, WorkTree

_LINK, _SUBMODULE = 0o120000, 0o160000


class Raced(Exception):
    """Something changed after the scan. Nothing was written; `error` is for when trying again does not help."""

    def __init__(self, error: CortexError) -> None:
        self.error = error


class Writer:
    """Every method needs our lock.

    The branch moves last, and that is the moment of commit. Until then a journal names the paths in flight;
    whoever finds it makes them agree with HEAD, which finishes or rolls back the write as the case may be.
    """

    def __init__(
        self, location: Location, git: Git, repository: Repository, tree: WorkTree, locks: Locks
    ) -> None:
        self._location = location
        self._git = git
        self._repository = repository
        self._tree = tree
        self._staging = tree.staging
        self._locks = locks

    def advance(self, scan: Scan, moves: Sequence[Move], build: Callable[[], str], reason: str) -> Scan:
        """Move from `scan` to the commit that `build` writes, and give the work tree's state after it."""
        assert scan.branch is not None
        self._check([move for move in moves if not move.on_disk])
        # Git rewrites a copy of its index on another core while we write the objects.
        with self._staging.changed(scan.staging, moves) as prepared:
            commit = build()
            with self._locks.gits():
                if self._staging.stamp() != scan.staging:
                    raise Raced(_keeps_changing())
                try:
                    self._write_journal(scan.branch, commit, moves)
                    for move in self._put([move for move in moves if not move.on_disk]):
                        raise Raced(_unexpected(move.path))
                    # The index goes in once the branch is locked, and before it moves. A `git commit` would undo
                    # us with the new HEAD and the old index, and commit our change with the old HEAD and the new.
                    install = prepared()
                    if not self._repository.move_branch(scan.branch, scan.head, commit, reason, install):
                        wait_for(self._branch_lock(scan.branch))
                        raise Raced(_keeps_changing())
                except BaseException:
                    # If this fails too, the journal stays for the next command.
                    with suppress(OSError, CortexError), translated():
                        self._settle(moves)
                    raise
                self._tree.journal_file.unlink()
                staging = self._staging.stamp()
        moved = {move.path for move in moves}
        dirty = {path: state for path, state in scan.dirty.items() if path not in moved}
        return scan._replace(head=commit, dirty=dirty, staging=staging)

    def _check(self, moves: Sequence[Move]) -> None:
        leaving = {move.path for move in moves if move.new is None}
        emptied = {folder for path in leaving for folder in files.folders_of(path)}
        for move in moves:
            # A file may take the place of a folder that leaves in the same write, or the reverse.
            if move.path in emptied or not leaving.isdisjoint(files.folders_of(move.path)):
                files.check_inside(move.path)
            else:
                files.check_writable(self._location.root, move.path, above=not move.is_regular)

    @translated()
    def recover(self) -> None:
        """Finish or roll back what a process that died was writing."""
        journal = self._tree.journal_file
        if not journal.exists():
            return
        try:
            entry = json.loads(journal.read_bytes())
        except ValueError as error:
            raise StorageError(
                f"a write was interrupted, and its journal {journal} is damaged",
                "see with `git status` which files it left changed, put them right, and delete the journal",
            ) from error
        if entry["prefix"] != self._location.prefix:
            # Bases that are embedded in one repository share its journal.
            other = self._location._replace(root=self._location.work / entry["prefix"])
            Writer(other, self._git, Repository(other, self._git), self._tree, self._locks).recover()
            return
        self._drop_branch_lock(entry["branch"], entry["commit"])
        with self._locks.gits():
            self._settle(
                [
                    Move(path, old and Entry(*old), new and Entry(*new), on)
                    for path, old, new, on in entry["moves"]
                ]
            )

    def _write_journal(self, branch: str, commit: str, moves: Sequence[Move]) -> None:
        entry = {"prefix": self._location.prefix, "branch": branch, "commit": commit, "moves": moves}
        journal = self._tree.journal_file
        os.replace(files.stage(journal, json.dumps(entry).encode()), journal)
        files.flush_folder(journal.parent)

    def _settle(self, moves: Sequence[Move]) -> None:
        # A write that failed for want of space needs some to be rolled back.
        self._staging.drop_copies()
        head = self._repository.head()
        back = []
        for move in moves:
            target = self._repository.entry(head, move.path)
            back.append(Move(move.path, move.old if target == move.new else move.new, target, move.on_disk))
        written = [move for move in back if not move.on_disk]
        for move in written:
            if not files.obstacle(self._location.root, move.path, above=True):
                (self._location.root / move.path).with_name(files.TEMPORARY).unlink(missing_ok=True)
        # A file that holds neither side was saved by someone since, and stays as a hand edit.
        stray = [move for move in written if not move.is_regular or self.holds(move.path, move.old)]
        for _ in self._put(stray):
            pass
        for move in written:
            if not files.obstacle(self._location.root, move.path, above=True):
                files.prune(self._location.root, (self._location.root / move.path).parent)
        # An entry that never changed keeps its flags, without which a file outside a sparse checkout is deleted.
        staged = self._staging.entries({move.path for move in back})
        if wrong := [move for move in back if staged.get(move.path) == move.old]:
            with self._staging.changed(self._staging.stamp(), wrong) as prepared:
                install = prepared()
                install()
        self._tree.journal_file.unlink(missing_ok=True)

    def _put(self, moves: Sequence[Move]) -> Iterator[Move]:
        """Change the files, and yield each move whose file does not hold what it should."""
        root = self._location.root
        folders: set[Path] = set()
        for move in sorted(moves, key=lambda move: move.new is not None):
            file = root / move.path
            if move.old and move.old.mode == _SUBMODULE:
                # As in git, a submodule is an empty folder, and one that someone filled is left alone.
                if not files.obstacle(root, move.path, above=True):
                    with suppress(OSError):
                        file.rmdir()
                move = move._replace(old=None)
            if move.new is None or move.new.mode == _SUBMODULE:
                if move.old and self.holds(move.path, move.old):
                    file.unlink(missing_ok=True)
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
            # Checked last, so that a save has only microseconds in which to be missed.
            if self.holds(move.path, move.old) and (move.old or not file.is_symlink()):
                os.replace(temporary, file)
                folders.add(file.parent)
            else:
                temporary.unlink()
                if not self.holds(move.path, move.new):
                    yield move
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError):
                files.flush_folder(folder)

    def _stage(self, path: str, old: Entry | None, new: Entry) -> Path:
        file, data = self._location.root / path, self._repository.read(new.blob)
        if new.mode == _LINK:
            # Where symlinks cannot be made, git keeps the target as a file's text.
            config = self._repository.libgit2.config
            plain = "core.symlinks" in config and not config.get_bool("core.symlinks")
            return files.stage(file, data) if plain else files.stage_link(file, data)
        temporary = files.stage(file, self._repository.to_disk(path, data))
        if new.mode != (old.mode if old else REGULAR):
            mode = temporary.stat().st_mode & 0o666
            temporary.chmod(mode | (mode & 0o444) >> 2 if new.mode & 0o100 else mode)
        return temporary

    def holds(self, path: str, entry: Entry | None) -> bool:
        """Whether the path has this entry's bytes, or with None no file."""
        file = self._location.root / path
        if entry and entry.mode == _LINK and file.is_symlink():
            reachable = not files.obstacle(self._location.root, path, above=True)
            return reachable and blob_id(os.fsencode(os.readlink(file))) == entry.blob
        before = stamp(file)
        found = files.read(self._location.root, path)
        if found is None or entry is None:
            return found is None and entry is None
        same = blob_id(found.data) == entry.blob
        # A file that only git's filter can judge is none that we wrote.
        with suppress(WriteRefused):
            same = same or blob_id(self._repository.to_git(path, found.data)) == entry.blob
        return same and stamp(file) == before

    def _branch_lock(self, branch: str) -> Path:
        return self._location.common_dir / f"{branch}.lock"

    def _drop_branch_lock(self, branch: str, commit: str) -> None:
        """Remove the lock that libgit2 held when the writer died. A live git's would be gone in a moment."""
        lock = self._branch_lock(branch)
        if before := stamp(lock):
            time.sleep(0.5)
            with suppress(FileNotFoundError):
                if stamp(lock) == before and f"{commit}\n".encode().startswith(lock.read_bytes()):
                    lock.unlink()


def _keeps_changing() -> WriteRefused:
    return WriteRefused("another program keeps changing this repository", "try again when it is done")


def _unexpected(path: str) -> WriteRefused:
    return WriteRefused(
        f"{path} on disk is not the file that git knows, and was left alone",
        "see whether it is ignored, too large, outside a sparse checkout, or marked assume-unchanged",
    )
