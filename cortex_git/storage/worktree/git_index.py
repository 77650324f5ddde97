"""Git's index. We only ever have git change a copy of it, so that the user's own is never left locked or half
written.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cortex_git.errors import StorageError
from cortex_git.storage.git.process import STRICT, Git, failure, feed, raw, text
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.files import stamp

if TYPE_CHECKING:
    from cortex_git.storage.git.repository import Move

Install = Callable[[], None]

# In a sparse index, `--index-info` would add a file beside the one entry that stands for its whole folder.
_UPDATE_INDEX = (*STRICT, "-c", "index.sparse=false", "-c", "core.fsync=index", "update-index")
# Git 2.36 and later sync the file while we work, which leaves our own fsync nothing to do.
_UPDATE = (*_UPDATE_INDEX, "--force-write-index", "-z", "--index-info")


class GitIndex:
    """An argument named `seen` is the stamp that git's index had at a scan; it is empty if there was no index."""

    def __init__(self, location: Location, git: Git) -> None:
        self._git = git
        self._prefix = location.prefix
        self._folder = location.state_dir
        self.file = location.git_dir / "index"
        # The stamp of the index that a write of ours last put in place, which needs no checking.
        self._installed = ""

    def stamp(self) -> str:
        """Return a text that changes whenever git replaces its index. It leaves out the ctime, which a hard link
        changes.
        """
        return stamp(self.file).rpartition("-")[0]

    def check(self) -> None:
        """Raise `StorageError` if git's index is damaged."""
        if self.file.exists() and not _is_intact(self.file, may_be_unhashed=True):
            raise StorageError(
                f"git's index {self.file} is damaged",
                "delete that file and run `git reset`, which changes no note",
            )

    def for_scanning(self, seen: str) -> Path | None:
        """Return a copy in which `git status` can save what it learns of unchanged files; None if there is no room
        for one.
        """
        if not seen:
            return None
        copy = self._folder / f"seen-{seen}"
        if not copy.exists():
            try:
                fresh = self._new_name("seen-", but=copy.name)
                _copy(self.file, fresh)
                os.replace(fresh, copy)
            except OSError:
                return None
        return copy

    @contextmanager
    def changed(self, seen: str, moves: Sequence[Move]) -> Iterator[Callable[[], Install]]:
        """Start `git update-index` on a copy of git's index, to make these moves there.

        Yields `wait()`, which blocks until git has finished and returns `install()`, which replaces `.git/index`
        with the copy.
        """
        file = self._new_name("next-")
        if seen:
            self._copy_for_writing(seen, file)
        lines = self._index_info(
            [self._prefix + move.path for move in moves if not move.new],
            {self._prefix + move.path: move.new for move in moves if move.new},
            next((entry.blob for move in moves for entry in (move.old, move.new) if entry), None),
        )

        def install() -> None:
            files.replace(file, self.file)
            self._installed = self.stamp()

        with self._git.start(*_UPDATE, env={"GIT_INDEX_FILE": str(file)}) as process:
            # One line fits in any pipe, and a thread to write it would cost a twentieth of the write.
            feeder = feed(process, lines, close=True, at_once=len(lines) == 1)

            def prepared() -> Install:
                complaint = process.stderr.read() if process.stderr else b""
                if process.wait():
                    raise failure(complaint)
                with open(file, "r+b", buffering=0) as stream:
                    files.flush(stream.fileno())
                return install

            try:
                yield prepared
            finally:
                process.kill()
                feeder()
        file.unlink(missing_ok=True)

    def entries(self, paths: Collection[str]) -> dict[str, tuple[str, int]]:
        """Return the blob and mode that the index has at these paths."""
        found = {}
        for line in self._git.fields(*STRICT, "ls-files", "--stage", "-z"):
            facts, _, name = text(line).partition("\t")
            if name.startswith(self._prefix) and (path := name[len(self._prefix) :]) in paths:
                mode, blob, _ = facts.split()
                found[path] = blob, int(mode, 8)
        return found

    def has_conflicts(self) -> bool:
        """Whether git has files with unresolved conflicts."""
        return bool(self._git.run("ls-files", "--unmerged"))

    def replace_entries(self, removed: Iterable[str], added: Mapping[str, tuple[str, int]]) -> None:
        """Unstage the paths in `removed`, stage a (blob, mode) for those in `added`, and drop git's caches.

        This changes git's index itself. The caches can hold the names of files that a purge has removed.
        """
        lines = self._index_info(removed, added, None)
        forget = ("--clear-resolve-undo", "--no-untracked-cache", "--no-split-index", "--force-write-index")
        self._git.change(*_UPDATE_INDEX, *forget, "-z", "--index-info", stdin=b"".join(lines))
        # This brings the index's cache of folders up to date, and so drops the names of those that went.
        self._git.change(*STRICT, "write-tree")

    def _index_info(
        self, removed: Iterable[str], added: Mapping[str, tuple[str, int]], like: str | None
    ) -> list[bytes]:
        """Return the input of `git update-index --index-info`. `like` is any id, to save asking git for its length."""
        no_object = "0" * len(like or self._git.run("hash-object", "--stdin").strip())
        lines = [f"0 {no_object}\t{path}\0" for path in removed]
        lines += [f"{mode:o} {blob}\t{path}\0" for path, (blob, mode) in added.items()]
        return list(map(raw, lines))

    def drop_copies(self, kind: str | tuple[str, ...] = ("next-", "seen-"), but: str = "") -> None:
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                if name.startswith(kind) and name != but:
                    with suppress(OSError):
                        os.unlink(self._folder / name)

    def _new_name(self, kind: str, but: str = "") -> Path:
        """Delete the earlier copies of a kind, and return a name for a new one."""
        self._folder.mkdir(exist_ok=True)
        self.drop_copies(kind, but)
        return self._folder / f"{kind}{os.urandom(6).hex()}"

    def _copy_for_writing(self, seen: str, target: Path) -> None:
        """Copy git's index to `target`. The scans' copy is used if it is sound, since it knows which files are
        unchanged.
        """
        with suppress(FileNotFoundError):
            _share(self._folder / f"seen-{seen}", target)
            if _is_intact(target):
                return
            target.unlink()
        if seen != self._installed:
            self.check()
        _share(self.file, target)


def _share(source: Path, target: Path) -> None:
    """Give an index a second name, for a git that is about to replace it there."""
    try:
        os.link(source, target)
    except OSError:
        # FAT and some shared drives have no hard links.
        _copy(source, target)


def _copy(source: Path, target: Path) -> None:
    """Copy an index with its time, by which git knows the entries that it cannot trust."""
    with open(source, "rb") as old, open(target, "wb") as new:
        facts = os.fstat(old.fileno())
        while chunk := old.read(1 << 18):
            new.write(chunk)
    os.utime(target, ns=(facts.st_atime_ns, facts.st_mtime_ns))


def _is_intact(file: Path, *, may_be_unhashed: bool = False) -> bool:
    """Whether an index has its checksum. Git does not look, and reads garbage from one that is cut.

    With `index.skipHash`, git writes zeros in its place. An index that is cut within an entry can end in those too.
    """
    import hashlib

    data = memoryview(file.read_bytes())
    return bytes(data[:4]) == b"DIRC" and any(
        (may_be_unhashed and data[-size:] == bytes(size))
        or data[-size:] == hashlib.new(name, data[:-size], usedforsecurity=False).digest()
        for name, size in (("sha1", 20), ("sha256", 32))
    )
