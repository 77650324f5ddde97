"""The two locks of a write.

Ours keeps other cortex processes out, and the system frees it if its holder dies. Git's `index.lock` keeps plain
git out. It outlives a dead holder, so we sign it, to know one that we may remove.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from cortex_git.errors import Busy
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files, running_commits

# Long enough for another process to build the index of a very large base.
OUR_PATIENCE = 600.0
GIT_PATIENCE = 3.0
_QUEUE_PATIENCE = 1.0
# A hook that we run finds the git directory in this variable.
IN_HOOK = "CORTEX_HOOK_OF"
# No git command holds its lock this long, unless it waits for a message to be typed.
_STALE_SECONDS = 60
_SIGNATURE = b"held by cortex\n"


class Locks:
    """Git's lock is taken only inside ours, and its holder may take it again."""

    def __init__(self, location: Location) -> None:
        self._ours = location.git_dir / "cortex-lock"
        self._queue = location.git_dir / "cortex-queue"
        self._work = location.work
        self._claim = location.git_dir / "cortex-claim"
        self._git_lock = location.git_dir / "index.lock"
        self._holding_git = False

    @contextmanager
    def ours(self) -> Iterator[None]:
        """Hold our lock. Raises `Busy` if another process keeps it for ten minutes."""
        with ExitStack() as held:
            # Whoever is next holds the queue, so a busy writer cannot take the lock again and again. The queue
            # is only a courtesy: one who is suspended in it must not stop the rest.
            with exclusive(self._queue, _QUEUE_PATIENCE):
                if not held.enter_context(exclusive(self._ours, OUR_PATIENCE)):
                    raise Busy("another cortex process has held this base for ten minutes", "stop it")
            yield

    @contextmanager
    def gits(self) -> Iterator[None]:
        """Hold `index.lock`, so that plain git neither commits nor checks out beside us."""
        if self._holding_git:
            yield
            return
        try:
            self._take()
            self._holding_git = True
            yield
            running_commits.wait_for_running_commits(self._work)
        finally:
            self._holding_git = False
            self.release_gits()

    def is_in_hook(self) -> bool:
        """Whether this process was started by a hook of a write that holds our lock, and is waiting for it."""
        return os.environ.get(IN_HOOK) == str(self._ours.parent) and self._claim.exists()

    def stale(self, *others: Path) -> list[Path]:
        """Return git's `index.lock`, and those of its `others`, if they have been there for more than a minute."""
        found = []
        for lock in (self._git_lock, *others):
            with suppress(OSError):
                if time.time() - lock.lstat().st_mtime > _STALE_SECONDS and not self.is_in_hook():
                    found.append(lock)
        return found

    def is_claimed(self) -> bool:
        """Whether another process of ours holds git's lock, or died holding it."""
        return not self._holding_git and self._claim.exists()

    def release_gits(self) -> None:
        """Remove git's lock only if it is ours."""
        with suppress(FileNotFoundError):
            with open(self._git_lock, "rb") as file:
                ours = file.read(len(_SIGNATURE)) == _SIGNATURE
            if ours:
                files.remove(self._git_lock)
        files.remove(self._claim)

    def _take(self) -> None:
        self._claim.write_bytes(_SIGNATURE)
        while True:
            try:
                return self._create()
            except FileExistsError:
                wait_for(self._git_lock)

    def _create(self) -> None:
        try:
            # A link appears with its signature already in it, so that no crash leaves an unsigned lock.
            os.link(self._claim, self._git_lock)
        except OSError:
            # FAT and some shared drives have no hard links.
            with open(self._git_lock, "xb") as file:
                file.write(_SIGNATURE)


@contextmanager
def exclusive(file: Path, patience: float) -> Iterator[bool]:
    """Lock a file, waiting up to `patience` seconds. Yields whether the lock was taken.

    The lock is a write transaction on an empty SQLite database, which works alike on every system.
    """
    start = time.monotonic()
    with closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as connection:
        while not (taken := _try(connection, file)) and (waited := time.monotonic() - start) < patience:
            # Those who have long to wait leave the processor to the holder.
            time.sleep(min(0.002 + waited / 50, 0.05))
        yield taken


def _try(connection: sqlite3.Connection, file: Path) -> bool:
    try:
        # The change is never committed. It fails on a read-only file, where SQLite only pretends to lock.
        connection.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE; PRAGMA user_version = 1")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            os.truncate(file, 0)
        elif error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def wait_for(lock: Path) -> None:
    """Wait a few seconds for one of git's lock files to go, and raise `Busy` if it stays."""
    deadline = time.monotonic() + GIT_PATIENCE
    while os.path.lexists(lock):
        if time.monotonic() > deadline:
            raise Busy(
                f"git has locked this repository with {lock}",
                "let the other git command finish; if none is running, delete that file",
            )
        time.sleep(0.002)
