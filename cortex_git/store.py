"""One open base: every read gets a fresh view through here, and every write takes the one path here."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cortex_git import limits
from cortex_git.errors import InvalidInput, StorageError
from cortex_git.index import schema, timeline
from cortex_git.index.schema import Database, NeedsWriting
from cortex_git.index.source import Progress, Source
from cortex_git.index.view import View
from cortex_git.notes.naming import is_node
from cortex_git.storage.blobs import Blobs
from cortex_git.storage.files import stamp
from cortex_git.storage.freshness import Freshness
from cortex_git.storage.git import Git
from cortex_git.storage.history import Commit
from cortex_git.storage.location import Location
from cortex_git.storage.locks import Locks
from cortex_git.storage.worktree import Scan, WorkTree

if TYPE_CHECKING:
    from cortex_git.storage.hand_edits import HandEdit
    from cortex_git.storage.repository import Repository
    from cortex_git.storage.writer import Writer

Result = TypeVar("Result")
Notify = Callable[[str], None]

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_UNWRITABLE = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
)


class Store:
    def __init__(
        self,
        location: Location,
        notify: Notify | None = None,
        progress: Progress | None = None,
        git: Git | None = None,
    ) -> None:
        self.location = location
        self.git = git or Git(location.work)
        self.blobs = Blobs(self.git)
        self.tree = WorkTree(location, self.git)
        self.freshness = Freshness(location, self.tree)
        self.locks = Locks(location)
        self.notify: Notify = notify or (lambda text: None)
        self.is_heard = notify is not None
        self.progress: Progress = progress or (lambda what, done, total: None)
        self.read_only = False
        self.honours_locks = False
        self._mutex = threading.RLock()
        self._db: Database | None = None
        self._inode = 0
        # The work tree as the index last saw it.
        self.scan = Scan(None, None, {}, "", settled=False)
        self._locked = False
        self._shallow = location.common_dir / "shallow"
        part = f"{location.prefix}:{location.scope}"
        name = "index" if part == ":" else f"index-{zlib.crc32(os.fsencode(part)):08x}"
        # None once the file has proved unwritable: the index is then kept in memory.
        self.index_file: Path | None = location.state_dir / f"{name}.sqlite"

    @cached_property
    def repository(self) -> Repository:
        from cortex_git.storage.repository import Repository

        return Repository(self.location, self.git)

    @cached_property
    def writer(self) -> Writer:
        from cortex_git.storage.writer import Writer

        return Writer(self.location, self.git, self.repository, self.tree, self.locks)

    def close(self) -> None:
        with self._mutex:
            self._disconnect()
            self.freshness.close()
            self.blobs.close()
            vars(self).pop("writer", None)
            if repository := vars(self).pop("repository", None):
                repository.close()

    def read(self, question: Callable[[View], Result]) -> Result:
        """Answer from the base as it is now, hand edits included."""

        def fresh() -> Result:
            wait = self.freshness.start_scan()
            self.blobs.start()
            db = self._connect()
            self.scan = scan = wait()
            if db and not self._interrupted():
                with suppress(NeedsWriting), db.transaction(write=False):
                    if db.get("token") == self._token(scan):
                        return self._ask(db, question)
            with self.locked():
                self.refresh(scan)
                return self.ask(question)

        with self._mutex, explained():
            return self._mended(fresh)

    def ask(self, question: Callable[[View], Result]) -> Result:
        """Answer from the index as the last `refresh` left it. It needs the lock."""

        def attempt() -> Result:
            if (db := self._connect()) is None:
                self.refresh()
                return attempt()
            with db.transaction(write=True):
                return self._ask(db, question)

        return self._mended(attempt)

    def _ask(self, db: Database, question: Callable[[View], Result]) -> Result:
        view = View(self._source(db))
        try:
            return question(view)
        except NeedsWriting:
            view.notices.clear()
            raise
        finally:
            for notice in dict.fromkeys(view.notices):
                self.notify(notice)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes of ours out, after mending whatever one of them left half done."""
        with self._mutex, explained(), ExitStack() as stack:
            if not self._locked:
                try:
                    stack.enter_context(self.locks.ours())
                except sqlite3.OperationalError:
                    # Nothing can be written here, so there is no one to keep out.
                    self._use_memory()
                else:
                    self._locked = True
                    stack.callback(setattr, self, "_locked", False)
                    if self._interrupted():
                        self.locks.release_gits()
                        self.writer.recover()
            yield

    @property
    def is_locked(self) -> bool:
        return self._locked

    def refresh(self, scan: Scan | None = None, made: Sequence[Commit] = ()) -> Scan:
        """Bring the index up to a scan, or to a new one if that is out of date. It needs the lock."""
        if scan is None or not (made or self.tree.still_holds(scan)):
            scan = self.freshness.start_scan()()
        self.scan = scan
        self._mended(partial(self._follow, scan, made))
        return scan

    def _follow(self, scan: Scan, made: Sequence[Commit]) -> None:
        db = self._connect() or self._create()
        token = self._token(scan)
        if db.get("token") == token:
            return
        self.location.marker()
        _, shallow, stamps = json.loads(token)
        with db.transaction(write=True):
            if db.get("shallow") not in (None, shallow):
                raise schema.Outdated
            known = made if made and made[0].parents[:1] == tuple(filter(None, [db.get("head")])) else ()
            timeline.follow(self._source(db), scan.head, stamps, partial(self._read_edit, scan), known)
            unsettled = db.value("SELECT 1 FROM hand_edits WHERE stamp IS NULL")
            db.set(shallow=shallow, token=None if unsettled else token)

    def _token(self, scan: Scan) -> str:
        """All that the index depends on, short of the bytes."""
        nodes = (path for path in scan.dirty if is_node(path))
        stamps = {path: stamp(os.path.join(self.location.root, path)) for path in nodes}
        return json.dumps([scan.head, self._shallow.read_text() if self._shallow.exists() else "", stamps])

    def _read_edit(self, scan: Scan, path: str) -> HandEdit | None:
        from cortex_git.storage import hand_edits

        committed = scan.dirty[path].committed
        return hand_edits.read(
            self.location.root,
            path,
            committed,
            limits.NODE_BYTES,
            lambda *file: self.repository.to_git(*file),
        )

    def _interrupted(self) -> bool:
        return self.tree.journal_file.exists() or self.locks.is_claimed()

    def _source(self, db: Database) -> Source:
        return Source(db, self.location, self.blobs, self.progress)

    def _connect(self) -> Database | None:
        """The index, if one exists. Another process may have replaced its file."""
        if file := self.index_file:
            inode = file.stat().st_ino if os.path.exists(file) else 0
            if inode != self._inode:
                self._disconnect()
            if inode and self._db is None:
                self._db, self._inode = schema.connect(file), inode
        return self._db if self._db and schema.exists(self._db) else None

    def _create(self) -> Database:
        self._disconnect()
        if file := self.index_file:
            with suppress(OSError):
                file.parent.mkdir(exist_ok=True)
                schema.discard(file)
        self._db = schema.connect(file)
        schema.create(self._db)
        self._inode = file.stat().st_ino if file else 0
        return self._db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db, self._inode = None, 0

    def _use_memory(self) -> None:
        if self.index_file:
            self._disconnect()
            self.index_file = None

    def discard_index(self) -> None:
        with self.locked():
            self._disconnect()
            if self.index_file:
                schema.discard(self.index_file)

    def _mended(self, action: Callable[[], Result]) -> Result:
        """Run again with a new index if this one is damaged, or in memory if it cannot be written."""
        try:
            return action()
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in _UNWRITABLE:
                self._use_memory()
            elif code in _DAMAGED or isinstance(error, schema.Outdated):
                self.discard_index()
            else:
                raise
        return action()


@contextmanager
def explained() -> Iterator[None]:
    """Report the system's failures as ours."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{error.object[:80]!r} is not valid Unicode", "check the text's encoding"
        ) from error
    except OSError as error:
        place = f": {os.fsdecode(error.filename)}" if isinstance(error.filename, str | bytes | Path) else ""
        raise StorageError(
            f"{error.strerror or error}{place}", "check the disk's space and the permissions"
        ) from error
    except sqlite3.Error as error:
        raise StorageError(
            f"the index failed: {error}", "delete the folder .git/cortex, which is made again"
        ) from error
