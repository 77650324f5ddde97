"""Finding what differs between the files on disk and HEAD: the one place where hand edits are noticed."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cortex_git.errors import StorageError
from cortex_git.storage.git import Git, finish, is_unicode, text
from cortex_git.storage.location import Location

# What counts as a change must not depend on the user's configuration.
STRICT = (
    *("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false"),
    *("-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", f"core.hooksPath={os.devnull}"),
)
_STATUS = (
    *("-c", "core.fileMode=false", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"),
    *("--untracked-files=all", "--no-renames", "--ignore-submodules=all"),
)


class Dirty(NamedTuple):
    """A path that may differ from HEAD, where it is the blob `committed`."""

    committed: str | None
    staged: bool


class Scan(NamedTuple):
    """The work tree at one moment.

    `staging` stamps git's own index as it was then. `settled` is false if a write was under way.
    `misnamed` has the untracked files whose names are not UTF-8.
    """

    head: str | None
    branch: str | None
    dirty: Mapping[str, Dirty]
    staging: str
    settled: bool
    misnamed: Sequence[str] = ()


def stamp(file: str | Path) -> str:
    """What changes whenever the file does, given a tick of the clock; empty if it is no regular file."""
    try:
        facts = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    if not stat.S_ISREG(facts.st_mode):
        return ""
    return f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}-{facts.st_ctime_ns}"


def copy_staging(source: Path, target: Path) -> None:
    """Copy an index of git's with its time, by which git knows the entries that it cannot trust."""
    with open(source, "rb") as old, open(target, "wb") as new:
        facts = os.fstat(old.fileno())
        while chunk := old.read(1 << 18):
            new.write(chunk)
    os.utime(target, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def _is_intact(file: Path) -> bool:
    """Whether an index of git's has its checksum. Git does not look, and reads garbage from one that is cut."""
    import hashlib

    data = file.read_bytes()
    return data.startswith(b"DIRC") and any(
        data[-size:] in (bytes(size), hashlib.new(name, data[:-size], usedforsecurity=False).digest())
        for name, size in (("sha1", 20), ("sha256", 32))
    )


class WorkTree:
    def __init__(self, location: Location, git: Git) -> None:
        self._location = location
        self._git = git
        self.staging_file = location.git_dir / "index"
        # The stamp of the index that a write of ours last put in place, which needs no checking.
        self.installed = ""
        self.journal_file = location.git_dir / "cortex-journal"

    def scan(self) -> Scan:
        return self.start_scan()()

    def start_scan(self, tries: int = 20, *, copied: bool = True) -> Callable[[], Scan]:
        """Set `git status` going, and give the function that waits for its answer."""
        staging = stamp(self.staging_file)
        settled = not self.journal_file.exists()
        # Git saves what it learns of unchanged files. In a copy, that locks and alters nothing of the user's.
        copy = self._copy(staging) if copied else None
        env = {"GIT_INDEX_FILE": str(copy)} if copy else {}
        # Git compares whole seconds, so what it learns of a file in the second of its change is not safe to keep.
        if not copy or time.time() < self.staging_file.stat().st_mtime + 1:
            env["GIT_OPTIONAL_LOCKS"] = "0"
        prefix = self._location.prefix
        process = self._git.start(
            *STRICT,
            *_STATUS,
            *(("--", within) if (within := prefix + self._location.scope) else ()),
            env=env,
        )

        def wait() -> Scan:
            try:
                report = finish(process)
            except StorageError:
                if not copy:
                    self._check_staging()
                    raise
                # The copy is as disposable as the rest of our index, and the disk may have no room for it.
                with suppress(OSError):
                    copy.unlink()
                return self.start_scan(tries, copied=False)()
            if stamp(self.staging_file) == staging and (copy is None or copy.exists()):
                return _parse(report, prefix, staging, settled)
            if tries:
                return self.start_scan(tries - 1, copied=copied and tries > 1)()
            return _parse(report, prefix, staging, settled=False)

        return wait

    def misnamed(self, scan: Scan) -> list[str]:
        """The files that scans and history pass over, since their names are not UTF-8."""
        within = self._location.prefix + self._location.scope
        listing = self._git.run("ls-files", "-z", "--", within or ".")
        paths = [] if listing.isascii() else text(listing).split("\0")
        present = (path for path in paths if not is_unicode(path) and stamp(self._location.work / path))
        return [path.removeprefix(self._location.prefix) for path in present] + list(scan.misnamed)

    def still_holds(self, scan: Scan) -> bool:
        """Whether no write of ours or of git's has come between the scan and now."""
        return scan.settled and stamp(self.staging_file) == scan.staging

    def copy_for_writing(self, staging: str, target: Path) -> None:
        """Copy git's index, by way of our copy if that is sound, since it has learnt which files are unchanged."""
        with suppress(FileNotFoundError):
            copy_staging(self.seen_file(staging), target)
            if _is_intact(target):
                return
        if staging != self.installed:
            self._check_staging()
        copy_staging(self.staging_file, target)

    def _check_staging(self) -> None:
        if self.staging_file.exists() and not _is_intact(self.staging_file):
            raise StorageError(
                f"git's index {self.staging_file} is damaged",
                "delete that file and run `git reset`, which changes no note",
            )

    def seen_file(self, staging: str) -> Path:
        """Our copy of git's index as it was with this stamp."""
        return self._location.state_dir / f"seen-{staging}"

    def _copy(self, staging: str) -> Path | None:
        if not staging:
            return None
        copy = self.seen_file(staging)
        if not copy.exists():
            fresh = copy.with_name(f"seen-{os.urandom(6).hex()}")
            try:
                copy.parent.mkdir(exist_ok=True)
                for old in os.listdir(copy.parent):
                    if old.startswith("seen-") and old != copy.name:
                        with suppress(OSError):
                            os.unlink(copy.parent / old)
                copy_staging(self.staging_file, fresh)
                os.replace(fresh, copy)
            except OSError:
                return None
        return copy


def _parse(report: bytes, prefix: str, staging: str, settled: bool) -> Scan:
    headers: dict[str, str] = {}
    dirty: dict[str, Dirty] = {}
    for line in text(report).split("\0"):
        if line.startswith("# "):
            _, name, value = line.split(" ", 2)
            headers[name] = value
        elif line.startswith("? "):
            dirty.setdefault(line[2 + len(prefix) :], Dirty(None, False))
        elif line.startswith("1 "):
            _, state, _, mode, _, _, blob, _, path = line.split(" ", 8)
            dirty[path[len(prefix) :]] = Dirty(blob if mode.startswith("100") else None, state[0] != ".")
        elif line.startswith("u "):
            _, _, _, _, mode, _, _, _, blob, _, path = line.split(" ", 10)
            dirty[path[len(prefix) :]] = Dirty(blob if mode.startswith("100") else None, True)
    head, branch = headers["branch.oid"], headers["branch.head"]
    return Scan(
        None if head == "(initial)" else head,
        None if branch == "(detached)" else f"refs/heads/{branch}",
        {path: state for path, state in dirty.items() if is_unicode(path)},
        staging,
        settled,
        [path for path, state in dirty.items() if state == (None, False) and not is_unicode(path)],
    )
