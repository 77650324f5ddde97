"""The index of one open base: its connection, whether it is up to date, and making it again."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cortex_git.errors import Busy
from cortex_git.index import schema
from cortex_git.index.schema import Database, NeedsWriting
from cortex_git.index.source import Progress, Source
from cortex_git.index.view import View
from cortex_git.storage.git.blobs import Blobs
from cortex_git.storage.git.history import Commit
from cortex_git.storage.location import Location

if TYPE_CHECKING:
    from cortex_git.storage.worktree.hand_edits import HandEdit

Result = TypeVar("Result")

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNWRITABLE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
)


class Fingerprint(NamedTuple):
    """All that the index depends on, short of the files' bytes.

    That is HEAD, the text of git's `shallow` file, and a stamp for each node that may differ from HEAD.
    """

    head: str | None
    shallow: str
    stamps: Mapping[str, str]


class Index:
    """It lies in the git directory, in a file of its own for each embedded base and each opened folder.

    Only `read` may be called without the base's lock.
    """

    def __init__(
        self, location: Location, blobs: Blobs, progress: Progress, notify: Callable[[str], None]
    ) -> None:
        self._source = partial(Source, location=location, blobs=blobs, progress=progress)
        self._location = location
        self._notify = notify
        self._db: Database | None = None
        self._inode = 0
        part = f"{location.prefix}:{location.scope}"
        name = "index" if part == ":" else f"index-{zlib.crc32(os.fsencode(part)):08x}"
        # None once the file has proved unwritable: the index is then kept in memory.
        self.file: Path | None = location.state_dir / f"{name}.sqlite"

    def connect(self) -> bool:
        """Open the index, again if another process has replaced its file. Returns whether one exists."""
        if file := self.file:
            inode = file.stat().st_ino if os.path.exists(file) else 0
            if inode != self._inode:
                self.close()
            if inode and self._db is None:
                self._db, self._inode = schema.connect(file), inode
        return bool(self._db and schema.exists(self._db))

    def read(self, question: Callable[[View], Result], fingerprint: Fingerprint) -> Result:
        """Answer from a snapshot of the connected index. Raises `NeedsWriting` if it is behind, or must be added to."""
        assert self._db is not None
        with self._db.transaction(write=False):
            if self._db.get("fingerprint") != json.dumps(fingerprint):
                raise NeedsWriting
            return self._answer(self._db, question)

    def ask(self, question: Callable[[View], Result]) -> Result:
        """Answer from the connected index, in a transaction that may add to it."""
        assert self._db is not None
        with self._db.transaction(write=True):
            return self._answer(self._db, question)

    def _answer(self, db: Database, question: Callable[[View], Result]) -> Result:
        view = View(self._source(db))
        try:
            return question(view)
        except NeedsWriting:
            # The question will be asked again, and give its notices then.
            view.notices.clear()
            raise
        finally:
            for notice in dict.fromkeys(view.notices):
                self._notify(notice)

    def update(
        self, fingerprint: Fingerprint, read_edit: Callable[[str], HandEdit | None], made: Sequence[Commit]
    ) -> None:
        """Bring the index up to a fingerprint, creating it if need be.

        `read_edit` reads one changed file. `made` has the commits just written, which git need not be asked for.
        """
        db = self._db if self.connect() and self._db else self._create()
        if db.get("fingerprint") == (wanted := json.dumps(fingerprint)):
            return
        from cortex_git.index.update import update_index

        # This refuses a base whose format is newer than ours.
        self._location.config()
        with db.transaction(write=True):
            if db.get("shallow") not in (None, fingerprint.shallow):
                raise schema.Outdated
            known = made if made and made[0].parents[:1] == tuple(filter(None, [db.get("head")])) else ()
            update_index(self._source(db), fingerprint.head, fingerprint.stamps, read_edit, known)
            unsettled = db.value("SELECT 1 FROM hand_edits WHERE stamp IS NULL")
            db.set(shallow=fingerprint.shallow, fingerprint=None if unsettled else wanted)

    def _create(self) -> Database:
        self.close()
        if file := self.file:
            with suppress(OSError, Busy):
                file.parent.mkdir(exist_ok=True)
                schema.discard(file)
        self._db = schema.connect(file)
        schema.create(self._db)
        self._inode = file.stat().st_ino if file else 0
        return self._db

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db, self._inode = None, 0

    def use_memory(self) -> None:
        """Keep the index in memory from now on."""
        if self.file:
            self.close()
            self.file = None

    def discard(self) -> None:
        """Delete the index. The next `update` makes it again."""
        self.close()
        if self.file:
            schema.discard(self.file)


def is_unwritable(error: sqlite3.DatabaseError) -> bool:
    """Whether an error says that the index's file cannot be written."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _UNWRITABLE


def is_damaged(error: sqlite3.DatabaseError) -> bool:
    """Whether an error says that the index must be made again."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED or isinstance(error, schema.Outdated)
