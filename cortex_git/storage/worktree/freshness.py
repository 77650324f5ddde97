"""Knowing when the last scan of the work tree still stands, so that an open base can skip the next."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.process import Git
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.files import stamp
from cortex_git.storage.worktree.scan import Scan, WorkTree

if TYPE_CHECKING:
    from cortex_git.storage.worktree.watcher import Watcher

# A command scans once or twice, and would only pay for a watcher.
_SCANS_BEFORE_WATCHING = 2
# A write through a memory map or a hard link reaches no watcher.
_TRUSTED_SECONDS = 60.0
_TABLES = "reftable/tables.list"


_early: dict[Location, Callable[[], Scan]] = {}


def scan_early(location: Location) -> None:
    """Start the scan that all reads of this base will share, until git's index changes.

    It is for a command that only reads, and then ends.
    """
    _early[location] = cache(WorkTree(location, Git(location.work)).start_scan())


class Freshness:
    def __init__(self, location: Location, tree: WorkTree) -> None:
        self._location = location
        self._tree = tree
        # As plain text, since every call looks at them and making paths would cost more than the looking.
        self._common, self._head = f"{location.common_dir}{os.sep}", str(location.git_dir / "HEAD")
        self._stamped = [self._common + name for name in ("packed-refs", _TABLES, "info/exclude", "config")]
        # With reftable, a linked work tree keeps its HEAD in a table of its own.
        self._stamped.append(str(location.git_dir / _TABLES))
        self._scans = 0
        self._watcher: Watcher | None = None
        self._process = os.getpid()
        self._last: tuple[Scan, list[object]] | None = None
        self._scanned = 0.0
        # The blob that we have just put at each path, whose events are then no news.
        self._written: dict[str, str | None] = {}

    def watcher(self) -> Watcher | None:
        """Start watching now, if the system can."""
        if self._watcher is None:
            from cortex_git.storage.worktree import watcher

            self._watcher, self._last = watcher.start(self._location), None
        return self._watcher

    def start_scan(self) -> Callable[[], Scan]:
        """As `WorkTree.start_scan`, but at no cost if nothing has changed."""
        if early := _early.get(self._location):
            # The first read has other work to do before it waits for the scan.
            if not self._scans or self._tree.still_holds(early()):
                self._scans = 1
                return early
            del _early[self._location]
        if self._process != os.getpid():
            # A forked child would take its parent's events.
            self._process, self._watcher = os.getpid(), None
        # No other system promises to have reported a save by the time it returns.
        if self._scans == _SCANS_BEFORE_WATCHING and sys.platform == "linux":
            self.watcher()
        self._scans += 1
        if self._watcher is None:
            return self._tree.start_scan()
        last, self._last = self._last, None
        changed, state = self._watcher.changed(), self._git_state()
        written, self._written = self._written, {}
        if last and changed is not None and last[1] == state and self._stands(last[0], changed, written):
            self._last = last
            return lambda: last[0]
        self._scanned = time.monotonic()
        wait = self._tree.start_scan()

        def remember() -> Scan:
            self._last = (scan := wait()), state
            return scan

        return remember

    def _stands(self, scan: Scan, changed: set[str], written: Mapping[str, str | None]) -> bool:
        def is_known(path: str) -> bool:
            if path in written:
                found = files.read(self._location.root, path)
                blob = written[path]
                return blob == (found and blob_id(found.data, blob or ""))
            # A file that differs from HEAD already is looked at by every read.
            name = path.rpartition("/")[2]
            return name == files.TEMPORARY or (path in scan.dirty and not name.startswith("."))

        recent = time.monotonic() - self._scanned < _TRUSTED_SECONDS
        return recent and self._tree.still_holds(scan) and all(map(is_known, changed))

    def adopt(self, scan: Scan, written: Mapping[str, str | None]) -> None:
        """Take the state that a write of ours left as the last scan."""
        if self._last:
            state = self._git_state()
            ours = state[:2] == [f"ref: {scan.branch}", scan.head] and state[2:] == self._last[1][2:]
            self._last = (scan, state) if ours else None
            self._written.update(written)

    def distrust(self) -> None:
        _early.pop(self._location, None)
        self._last = None

    def _git_state(self) -> list[object]:
        """What HEAD depends on, and which files are ignored."""
        head = _line(self._head)
        return [head, _line(self._common + head.removeprefix("ref: ")), *map(stamp, self._stamped)]

    def close(self) -> None:
        if self._watcher and self._process == os.getpid():
            self._watcher.close()
        self._watcher, self._last, self._scans = None, None, 0


def _line(file: str) -> str:
    try:
        with open(file, "rb", buffering=0) as stream:
            return os.fsdecode(stream.read()).strip()
    except OSError:
        return ""
