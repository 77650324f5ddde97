"""Hearing from the system which files changed, so that an open base need not look at them all again."""

from __future__ import annotations

import os
import select
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from cortex_git.notes.paths import is_hidden
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import walk

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent

# Others, such as NFS and the folders that a virtual machine shares, change without a word to inotify.
_LOCAL = {
    "bcachefs",
    "btrfs",
    "ecryptfs",
    "exfat",
    "ext2",
    "ext3",
    "ext4",
    "f2fs",
    "overlay",
    "tmpfs",
    "vfat",
    "xfs",
    "zfs",
}
# macOS can drop events without a word through watchdog, and a network drive may send none.
_LONGEST_SILENCE = 30.0


class Watcher(Protocol):
    def changed(self) -> set[str] | None:
        """The paths of all files touched since the last call, or None if some may have gone unheard."""

    def wait(self, seconds: float | None) -> bool:
        """Sleep until there may be something for `changed`, and say whether there is."""

    def close(self) -> None: ...


def start(location: Location) -> Watcher | None:
    """A watcher, unless the system has none that can be trusted here."""
    try:
        if sys.platform == "linux":
            return Inotify(location.root) if _file_system(location.root) in _LOCAL else None
        return Portable(location)
    except OSError:
        return None


def _file_system(folder: Path) -> str:
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines())
    kinds = {Path(mount[1].replace("\\040", " ")): mount[2] for mount in mounts}
    return next((kinds[each] for each in (folder, *folder.parents) if each in kinds), "")


class Inotify:
    """Linux queues an event before the save returns, so emptying the queue hears every earlier save.

    That takes no thread and microseconds, and unlike a recursive watch it can leave `.git` out.
    """

    def __init__(self, root: Path) -> None:
        from inotify_simple import INotify, flags

        self._root = root
        self._flags = flags
        self._queue = INotify()
        self._folders: dict[int, str] = {}
        self._deaf = False
        try:
            self._watch("")
        except OSError:
            self.close()
            raise

    def _watch(self, folder: str) -> list[str]:
        """Watch a folder and those in it, and give the files that they hold already."""
        flags = self._flags
        mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO

        def watch(inner: str) -> None:
            with suppress(FileNotFoundError, NotADirectoryError):
                path = os.path.join(self._root, inner)
                self._folders[self._queue.add_watch(path, mask | flags.MOVE_SELF | flags.ONLYDIR)] = inner

        return list(walk(Path(self._root), folder, skip=(), entering=watch))

    def changed(self) -> set[str] | None:
        flags, paths, lost = self._flags, set[str](), False
        try:
            for event in self._queue.read(timeout=0):
                folder = self._folders.get(event.wd)
                if event.mask & flags.IGNORED:
                    lost |= self._folders.pop(event.wd, None) == ""
                elif folder is None or event.mask & flags.MOVE_SELF:
                    lost = True
                elif not event.mask & flags.ISDIR:
                    paths.add(folder + event.name)
                elif event.mask & (flags.CREATE | flags.MOVED_TO) and not event.name.startswith("."):
                    paths.update(self._watch(f"{folder}{event.name}/"))
            if lost:
                self._watch("")
        except OSError:
            # The system allows no more watches.
            self._deaf = True
        return None if lost or self._deaf or "" not in self._folders.values() else paths

    def wait(self, seconds: float | None) -> bool:
        if self._deaf:
            threading.Event().wait(min(seconds or 1.0, 1.0))
            return True
        poller = select.poll()
        poller.register(self._queue, select.POLLIN)
        return bool(poller.poll(None if seconds is None else seconds * 1000))

    def close(self) -> None:
        self._queue.close()


class Portable:
    """Wakes `watch` on other systems, through watchdog. It never spares a read its scan.

    macOS and Windows report a save some time after it, and in no promised order, so silence proves nothing.
    """

    def __init__(self, location: Location) -> None:
        from watchdog import events
        from watchdog.observers import Observer

        self._root = location.root
        self._stirred = threading.Event()
        self._asked = time.monotonic()
        kinds: list[type[FileSystemEvent]] = [
            *(
                events.FileCreatedEvent,
                events.FileModifiedEvent,
                events.FileAttribEvent,
                events.FileDeletedEvent,
            ),
            *(events.FileMovedEvent, events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent),
            events.EventsLostEvent,
        ]
        handler = events.FileSystemEventHandler()
        handler.dispatch = self._hear  # type: ignore[method-assign]
        self._observer = Observer()
        self._observer.schedule(handler, str(self._root), recursive=True, event_filter=kinds)
        self._observer.start()

    def _hear(self, event: FileSystemEvent) -> None:
        for file in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            path = Path(os.path.relpath(file, self._root)).as_posix()
            folder = path if event.is_directory else path.rpartition("/")[0]
            if event.event_type == "events_lost" or not is_hidden(folder):
                self._stirred.set()

    def changed(self) -> set[str] | None:
        self._stirred.clear()
        self._asked = time.monotonic()
        return None

    def wait(self, seconds: float | None) -> bool:
        left = max(self._asked + _LONGEST_SILENCE - time.monotonic(), 0)
        if seconds is not None and seconds < left:
            return self._stirred.wait(seconds)
        self._stirred.wait(left)
        return True

    def close(self) -> None:
        self._observer.stop()
