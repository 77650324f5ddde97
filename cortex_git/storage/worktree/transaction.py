"""Moving the files, git's index and the branch to a new commit together, or not at all."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from cortex_git.errors import CortexError, StorageError, WriteRefused
from cortex_git.storage.git.process import Git
from cortex_git.storage.git.repository import Entry, Move, Repository, wrap_git_errors
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.file_writer import FileWriter
from cortex_git.storage.worktree.files import stamp
from cortex_git.storage.worktree.locks import Locks, wait_for
from cortex_git.storage.worktree.scan import Scan, WorkTree


class Raced(Exception):
    """A file or the branch changed after the scan, and nothing was written.

    The write starts again. `error` is what to raise if that does not help.
    """

    def __init__(self, error: CortexError) -> None:
        self.error = error


class Transaction:
    """Every method needs our lock.

    The branch moves last, and that is the moment of commit. Until then a journal file lists the paths that are
    being changed. Whoever finds a journal makes those paths agree with HEAD: that finishes the write if the branch
    had moved, and rolls it back if not.
    """

    def __init__(
        self, location: Location, git: Git, repository: Repository, tree: WorkTree, locks: Locks
    ) -> None:
        self._location = location
        self._git = git
        self._repository = repository
        self._tree = tree
        self._git_index = tree.git_index
        self._locks = locks
        self.files = FileWriter(
            location.root,
            repository,
            lambda *file: repository.blob_id(repository.to_git(*file)),
            repository.to_disk,
        )

    def advance(self, scan: Scan, moves: Sequence[Move], build: Callable[[], str], reason: str) -> Scan:
        """Make `moves` on disk and in git's index, and move the branch to the commit that `build` writes and
        returns.

        `scan` is the state that the write was planned from, and the result is the state after it. Raises `Raced`
        if anything has changed since the scan.
        """
        assert scan.branch is not None
        self._check([move for move in moves if not move.on_disk])
        # Git rewrites a copy of its index on another core while we write the objects.
        with self._git_index.changed(scan.index_stamp, moves) as prepared:
            commit = build()
            with self._locks.gits():
                if self._git_index.stamp() != scan.index_stamp:
                    raise Raced(_keeps_changing())
                try:
                    self._write_journal(scan.branch, commit, moves)
                    for move in self.files.put([move for move in moves if not move.on_disk]):
                        raise Raced(_unexpected(move.path))
                    # The index goes in once the branch is locked, and before it moves. A `git commit` would undo
                    # us with the new HEAD and the old index, and commit our change with the old HEAD and the new.
                    install = prepared()
                    if not self._repository.move_branch(scan.branch, scan.head, commit, reason, install):
                        wait_for(self._repository.branch_lock(scan.branch))
                        raise Raced(_keeps_changing())
                except BaseException:
                    # If this fails too, the journal stays for the next command.
                    with suppress(OSError, CortexError), wrap_git_errors():
                        self._settle(moves)
                    raise
                if sys.platform == "darwin":
                    # Git and libgit2 leave the branch in the drive's cache, which this empties.
                    files.flush_folder(self._location.git_dir)
                files.remove(self._tree.journal_file)
                index_stamp = self._git_index.stamp()
        moved = {move.path for move in moves}
        dirty = {path: state for path, state in scan.dirty.items() if path not in moved}
        return scan._replace(head=commit, dirty=dirty, index_stamp=index_stamp)

    def _check(self, moves: Sequence[Move]) -> None:
        """Refuse moves that would write outside the base, through a symlink, or over a folder."""
        leaving = {move.path for move in moves if move.new is None}
        emptied = {folder for path in leaving for folder in files.folders_of(path)}
        for move in moves:
            # A file may take the place of a folder that leaves in the same write, or the reverse.
            if move.path in emptied or not leaving.isdisjoint(files.folders_of(move.path)):
                files.check_inside(move.path)
            else:
                files.check_writable(self._location.root, move.path, above=not move.is_regular)

    @wrap_git_errors()
    def recover(self) -> None:
        """If a process died in the middle of a write, finish that write or roll it back."""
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
            Transaction(other, self._git, Repository(other, self._git), self._tree, self._locks).recover()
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
        files.replace(files.stage(journal, json.dumps(entry).encode()), journal)
        files.flush_folder(journal.parent)

    def _settle(self, moves: Sequence[Move]) -> None:
        """Make these paths agree with HEAD, on disk and in git's index, and delete the journal."""
        # A write that failed for want of space needs some to be rolled back.
        self._git_index.drop_copies()
        head = self._repository.head()
        back = []
        for move in moves:
            target = self._repository.entry(head, move.path)
            back.append(Move(move.path, move.old if target == move.new else move.new, target, move.on_disk))
        written = [move for move in back if not move.on_disk]
        for move in written:
            if not files.obstacle(self._location.root, move.path, above=True):
                files.remove((self._location.root / move.path).with_name(files.TEMPORARY))
        # A file that holds neither side was saved by someone since, and stays as a hand edit.
        stray = [move for move in written if not move.is_regular or self.files.holds(move.path, move.old)]
        for _ in self.files.put(stray):
            pass
        for move in written:
            if not files.obstacle(self._location.root, move.path, above=True):
                files.prune(self._location.root, (self._location.root / move.path).parent)
        # An entry that never changed keeps its flags, without which a file outside a sparse checkout is deleted.
        staged = self._git_index.entries({move.path for move in back})
        if wrong := [move for move in back if staged.get(move.path) == move.old]:
            with self._git_index.changed(self._git_index.stamp(), wrong) as prepared:
                install = prepared()
                install()
        files.remove(self._tree.journal_file)

    def _drop_branch_lock(self, branch: str, commit: str) -> None:
        """Remove the lock that was held when the writer died. A live git's would be gone in a moment."""
        lock = self._repository.branch_lock(branch)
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
