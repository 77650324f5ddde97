"""One open base. Every read passes through `Store.read`, which makes sure that the index is up to date."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cortex_git import limits
from cortex_git.errors import InvalidInput, StorageError
from cortex_git.index.database import Fingerprint, Index, is_damaged, is_unwritable
from cortex_git.index.schema import NeedsWriting
from cortex_git.index.source import Progress
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.options import Restrictions
from cortex_git.storage.git.blobs import Blobs
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.process import Git
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import stamp
from cortex_git.storage.worktree.freshness import Freshness
from cortex_git.storage.worktree.locks import Locks
from cortex_git.storage.worktree.scan import Scan, WorkTree

if TYPE_CHECKING:
    from cortex_git.storage.git.repository import Repository
    from cortex_git.storage.worktree.hand_edits import HandEdit
    from cortex_git.storage.worktree.hooks import Hooks
    from cortex_git.storage.worktree.ignore_rules import IgnoreRules
    from cortex_git.storage.worktree.transaction import Transaction

Result = TypeVar("Result")
Notify = Callable[[str], None]

_UNRESTRICTED = Restrictions()


class Store:
    """The index, the repository and the work tree of one base, with the lock that keeps them in step.

    `notify` is given one-line notices for the user, and `progress` how far a long job is.
    """

    def __init__(
        self,
        location: Location,
        restrictions: Restrictions = _UNRESTRICTED,
        notify: Notify | None = None,
        progress: Progress | None = None,
        git: Git | None = None,
    ) -> None:
        self.location = location = location.narrowed(restrictions.folder)
        self.restrictions = restrictions
        self.git = git or Git(location.work)
        self.blobs = Blobs(self.git)
        self.tree = WorkTree(location, self.git)
        self.freshness = Freshness(location, self.tree)
        self.locks = Locks(location)
        self.notify: Notify = notify or (lambda text: None)
        self.is_heard = notify is not None
        self.progress: Progress = progress or (lambda what, done, total: None)
        # The work tree as the index last saw it.
        self.scan = Scan(None, None, {}, "", settled=False)
        self._index = Index(location, self.blobs, lambda *state: self.progress(*state), self.notify)
        self._mutex = threading.RLock()
        self._locked = False
        self._shallow = location.common_dir / "shallow"
        self._said: set[str] = set()
        self._folders: list[int] = []

    def opened_again(self) -> Store:
        """Return a second store for the same base, with the same restrictions."""
        return Store(self.location, self.restrictions, self.notify, self.progress)

    @cached_property
    def repository(self) -> Repository:
        """Git's objects and refs. Only a write pays for loading libgit2."""
        from cortex_git.storage.git.repository import Repository

        return Repository(self.location, self.git)

    @cached_property
    def transaction(self) -> Transaction:
        """What moves the files, git's index and the branch to a new commit together."""
        from cortex_git.storage.worktree.transaction import Transaction

        return Transaction(self.location, self.git, self.repository, self.tree, self.locks)

    @cached_property
    def hooks(self) -> Hooks:
        """What runs the repository's pre-commit and commit-msg hooks."""
        from cortex_git.storage.worktree.hooks import Hooks

        return Hooks(self.location, self.git, self.repository, self.locks)

    @cached_property
    def ignore_rules(self) -> IgnoreRules:
        """What knows which files were ignored until someone else changed the rules."""
        from cortex_git.storage.worktree.ignore_rules import IgnoreRules

        return IgnoreRules(self.location, self.git)

    def notify_once(self, text: str) -> None:
        """Give a notice that every write would repeat, unless this store has given it."""
        if text not in self._said:
            self._said.add(text)
            self.notify(text)

    def close(self) -> None:
        """Release every file and process. They are opened again if the store is used after this."""
        with self._mutex:
            self._index.close()
            self.freshness.close()
            self.blobs.close()
            vars(self).pop("transaction", None)
            vars(self).pop("hooks", None)
            if repository := vars(self).pop("repository", None):
                repository.close()

    def read(self, question: Callable[[View], Result]) -> Result:
        """Call `question` with a view of the base as it is now, hand edits included, and return its answer.

        **The question may be called more than once**, so it must have no effect but its result and the view's
        notices. It first runs without the lock, and starts again under the lock if the index is behind or the
        question has to add to it. It also starts again if the index turns out to be damaged.
        """

        def attempt() -> Result:
            self._let_go_if_replaced()
            wait = self.freshness.start_scan()
            self.blobs.start()
            exists = self._index.connect()
            self.scan = scan = wait()
            if exists and not self._interrupted():
                with suppress(NeedsWriting):
                    return self._index.read(question, self._fingerprint(scan))
            with self.locked():
                self.refresh(scan)
                return self.ask(question)

        with self._mutex, wrap_os_errors():
            return self._retry_with_new_index(attempt)

    def ask(self, question: Callable[[View], Result]) -> Result:
        """Like `read`, for a caller that holds the lock. It sees the base as the last `refresh` left it."""

        def attempt() -> Result:
            if not self._index.connect():
                self.refresh()
            return self._index.ask(question)

        return self._retry_with_new_index(attempt)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other cortex processes out. A write that one of them left half done is finished or rolled back first.

        The holder may take it again. Where nothing can be written, or in a hook whose write holds the lock, no lock
        is taken and `is_locked` stays False.
        """
        with self._mutex, wrap_os_errors(), ExitStack() as stack:
            if self.locks.is_in_hook():
                self._index.use_memory()
            elif not self._locked:
                self._let_go_if_replaced()
                try:
                    stack.enter_context(self.locks.ours())
                except sqlite3.OperationalError:
                    self._index.use_memory()
                else:
                    self._locked = True
                    stack.callback(setattr, self, "_locked", False)
                    if self._interrupted():
                        self.locks.release_gits()
                        for notice in self.hooks.recover():
                            self.notify(notice)
                        self.transaction.recover()
            yield

    @property
    def is_locked(self) -> bool:
        return self._locked

    def refresh(self, scan: Scan | None = None, made: Sequence[Commit] = ()) -> Scan:
        """Bring the index up to date, under the lock. Returns the scan of the work tree that it now shows.

        `scan` is used if it still holds. `made` has the commits that we have just written to get there.
        """
        if scan is None or not (made or self.tree.still_holds(scan)):
            scan = self.freshness.start_scan()()
        self.scan = scan
        self._retry_with_new_index(
            partial(self._index.update, self._fingerprint(scan), partial(self._read_edit, scan), made)
        )
        return scan

    def discard_index(self) -> None:
        """Delete the index. The next read makes it again."""
        with self.locked():
            self._index.discard()

    def _fingerprint(self, scan: Scan) -> Fingerprint:
        stamps = {path: stamp(os.path.join(self.location.root, path)) for path in scan.dirty if is_node(path)}
        return Fingerprint(scan.head, self._shallow.read_text() if self._shallow.exists() else "", stamps)

    def _read_edit(self, scan: Scan, path: str) -> HandEdit | None:
        from cortex_git.storage.worktree import hand_edits

        committed = scan.dirty[path].committed
        return hand_edits.read(
            self.location.root,
            path,
            committed,
            limits.NODE_BYTES,
            lambda: self.repository,
        )

    def _interrupted(self) -> bool:
        """Whether a write is under way in another process, or was cut short."""
        return self.tree.journal_file.exists() or self.locks.is_claimed() or self.location.trial_file.exists()

    def _let_go_if_replaced(self) -> None:
        """Close what still refers to the old folder, if the base has been cloned again in its place."""
        folders = [os.stat(folder).st_ino for folder in (self.location.work, self.location.git_dir)]
        if self._folders and folders != self._folders:
            self.close()
        self._folders = folders

    def _retry_with_new_index(self, action: Callable[[], Result]) -> Result:
        """Run `action`; and again with a new index if this one is damaged, or in memory if it cannot be written."""
        try:
            return action()
        except sqlite3.DatabaseError as error:
            if is_unwritable(error):
                self._index.use_memory()
            elif is_damaged(error):
                self.discard_index()
            else:
                raise
        return action()


@contextmanager
def wrap_os_errors() -> Iterator[None]:
    """Turn failures of the file system and of SQLite into a `CortexError` with a hint."""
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
