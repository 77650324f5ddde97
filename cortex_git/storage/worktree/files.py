"""Reading and durably replacing files in the work tree, never through a symlink."""

from __future__ import annotations

import os
import stat
import sys
import time
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cortex_git.errors import Busy, InvalidPath, LimitExceeded
from cortex_git.notes.paths import is_inside

TEMPORARY = ".cortex-tmp"
# How long a virus scanner or a cloud drive may have a file open on Windows.
_PATIENCE = 2.0


class OnDisk(NamedTuple):
    """A file's bytes, and the time in microseconds of its last change of any kind."""

    data: bytes
    changed: int


def stamp(file: str | Path) -> str:
    """What changes whenever the file does, given a tick of the clock; empty if it is no regular file."""
    try:
        facts = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    if not stat.S_ISREG(facts.st_mode):
        return ""
    return f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}-{facts.st_ctime_ns}"


def folders_of(path: str) -> Iterator[str]:
    """Yield the folders above a path, the innermost first."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def walk(
    root: Path,
    folder: str = "",
    *,
    skip: Container[str] = ("node_modules",),
    entering: Callable[[str], None] | None = None,
) -> Iterator[str]:
    """Yield every file in a folder ("" or ending in "/") and beneath it, but for hidden folders and those in `skip`.

    `entering` is called with each folder before it is listed.
    """
    waiting = [folder]
    while waiting:
        folder = waiting.pop()
        if entering:
            entering(folder)
        try:
            entries = list(os.scandir(os.path.join(root, folder)))
        except OSError:
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name
            elif not entry.name.startswith(".") and entry.name not in skip:
                waiting.append(f"{folder}{entry.name}/")


def obstacle(root: Path, path: str, *, above: bool = False) -> str | None:
    """What stands in the way of a regular file at this path, or with `above` only of its folder."""
    parts = path.split("/")
    for depth in range(1, len(parts) + (not above)):
        name = "/".join(parts[:depth])
        try:
            facts = os.lstat(f"{root}/{name}")
        except FileNotFoundError:
            return None
        if _is_link(facts):
            return f"{name} is a symlink"
        if depth == len(parts):
            return None if stat.S_ISREG(facts.st_mode) else f"{name} is not a file"
        if not stat.S_ISDIR(facts.st_mode):
            return f"{name} is not a folder"
        if os.path.lexists(f"{root}/{name}/.git"):
            return f"{name} is a repository of its own"
    return None


def _is_link(facts: os.stat_result) -> bool:
    # A junction is Windows' other kind of link.
    return stat.S_ISLNK(facts.st_mode) or getattr(facts, "st_reparse_tag", 0) == 0xA0000003


def read(root: Path, path: str, limit: int | None = None) -> OnDisk | None:
    """The regular file at this path, or None if there is none."""
    if obstacle(root, path):
        return None
    try:
        with open(f"{root}/{path}", "rb", buffering=0) as file:
            facts = os.fstat(file.fileno())
            if limit is not None and facts.st_size > limit:
                raise LimitExceeded(
                    f"larger than the limit of {limit >> 20} MB", "split it, or commit it with git"
                )
            data = file.read()
    except FileNotFoundError:
        return None
    return OnDisk(data, max(facts.st_mtime_ns, facts.st_ctime_ns) // 1000)


def check_inside(path: str) -> None:
    """Refuse a path that leaves the base or enters `.git`, under any spelling that some file system has for it."""
    if not is_inside(path):
        raise InvalidPath(f"{path} is not a path inside the base", "choose another path")
    if sys.platform == "win32" and ("\\" in path or ":" in path):
        raise InvalidPath(f"{path} is not a legal path on Windows", "rename it on another system")


def check_writable(root: Path, path: str, *, above: bool = False) -> None:
    """Refuse a path outside the base, or one with an `obstacle`."""
    check_inside(path)
    if cause := obstacle(root, path, above=above):
        raise InvalidPath(f"cannot write {path}: {cause}", "choose another path, or move that out of the way")


def stage(file: Path, data: bytes) -> Path:
    """Write the bytes durably beside `file`, with its permissions, ready to be renamed over it."""
    missing = [folder for folder in file.parents if not folder.exists()] if not file.parent.exists() else []
    for folder in reversed(missing):
        folder.mkdir(exist_ok=True)
        flush_folder(folder.parent)
    temporary = file.with_name(TEMPORARY)
    remove(temporary)
    with open(temporary, "xb") as stream:
        with suppress(FileNotFoundError):
            if stat.S_ISREG(mode := os.lstat(file).st_mode):
                os.chmod(temporary, stat.S_IMODE(mode))
        stream.write(data)
        stream.flush()
        flush(stream.fileno())
    return temporary


def stage_link(file: Path, target: bytes) -> Path:
    """The same for a symlink."""
    temporary = stage(file, b"")
    remove(temporary)
    os.symlink(os.fsdecode(target), temporary)
    return temporary


def replace(source: Path, target: Path, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Rename a file over another, which may be read-only. Returns False, and does nothing, unless `still_wanted()`."""
    return _insist(lambda: os.replace(source, target), target, still_wanted)


def remove(file: Path, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """Delete a file, which may be read-only or gone. Returns False, and does nothing, unless `still_wanted()`."""
    return _insist(lambda: file.unlink(missing_ok=True), file, still_wanted)


def remove_tree(path: Path) -> None:
    """Delete a file, or a folder with all that it holds, such as git's read-only objects. It follows no link."""
    if os.path.isdir(path) and not _is_link(os.lstat(path)):
        for each in path.iterdir():
            remove_tree(each)
        path.rmdir()
    else:
        remove(path)


def _insist(change: Callable[[], None], file: Path, still_wanted: Callable[[], bool]) -> bool:
    """Replace or delete a file. Windows refuses while it is read-only, or open in any program.

    That program may be saving it, so `still_wanted` is asked before every try.
    """
    deadline, mode = time.monotonic() + _PATIENCE, None
    try:
        while still_wanted():
            try:
                change()
            except PermissionError as error:
                if sys.platform != "win32":
                    raise
                if time.monotonic() > deadline:
                    raise Busy(
                        f"{file} is open in another program, or protected", "close it there, and try again"
                    ) from error
                if mode is None and os.path.isfile(file) and not os.stat(file).st_mode & stat.S_IWRITE:
                    os.chmod(file, (mode := os.stat(file).st_mode) | stat.S_IWRITE)
                else:
                    time.sleep(0.02)
            else:
                mode = None
                return True
        return False
    finally:
        if mode is not None:
            os.chmod(file, mode)


def flush(descriptor: int) -> None:
    """Wait until an open file is on the disk. On macOS, `fsync` leaves it in the drive's own cache."""
    if sys.platform == "darwin":
        import fcntl

        # Network drives do not have it.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush_folder(folder: Path) -> None:
    """Make a rename in this folder durable. Windows has no call for it, and journals renames itself."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush(descriptor)
        finally:
            os.close(descriptor)


def prune(root: Path, folder: Path) -> Path:
    """Remove folders that were left empty, as git does. Gives the nearest one that remains."""
    with suppress(OSError):
        while folder != root and folder != Path.cwd():
            with suppress(FileNotFoundError):
                folder.rmdir()
            folder = folder.parent
    return folder
