"""Finding what differs between the files on disk and HEAD: the one place where hand edits are noticed."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from cortex_git.errors import StorageError
from cortex_git.storage.git.process import STRICT, Git, finish, is_unicode, text
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import stamp
from cortex_git.storage.worktree.git_index import GitIndex
from cortex_git.storage.worktree.twins import Twins

_STATUS = (
    # A write starts from the index that this saves only if its checksum proves it whole.
    *("-c", "index.skipHash=false"),
    *("-c", "core.fileMode=false", "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"),
    *("--untracked-files=all", "--no-renames", "--ignore-submodules=all"),
)
# What package managers install is not the user's, whether or not a .gitignore says so. Nor are Logseq's backups.
_INSTALLED = r"(?:^|/)(?:node_modules|site-packages|dist-packages|logseq/bak|logseq/version-files)/"
_ENVIRONMENT_SIGNS = ("/pyvenv.cfg", "/conda-meta/history")


class Dirty(NamedTuple):
    """A path that may differ from HEAD. `committed` is its blob in HEAD, if any, and `staged` says that it has a
    change in git's index.
    """

    committed: str | None
    staged: bool


class Scan(NamedTuple):
    """The work tree at one moment, as `git status` reported it.

    `branch` is None if HEAD is detached. `dirty` has the paths that may differ from HEAD. `index_stamp` is the
    stamp of git's index, which changes with any commit or checkout. `settled` is False if a write was under way.
    `misnamed` has the untracked files whose names are not UTF-8.
    """

    head: str | None
    branch: str | None
    dirty: Mapping[str, Dirty]
    index_stamp: str
    settled: bool
    misnamed: Sequence[str] = ()


class WorkTree:
    """Runs `git status` for a base, without ever locking or changing git's own index."""

    def __init__(self, location: Location, git: Git) -> None:
        self._location = location
        self._git = git
        self.git_index = GitIndex(location, git)
        self.twins = Twins(location, git, self.git_index)
        self.journal_file = location.git_dir / "cortex-journal"

    def scan(self) -> Scan:
        return self.start_scan()()

    def start_scan(self, tries: int = 20, *, copied: bool = True) -> Callable[[], Scan]:
        """Start `git status`, and return a function that waits for it and returns the `Scan`.

        It is run again, up to `tries` times, if git's index changes meanwhile. With `copied` it works on a copy of
        that index, where it can save what it learns.
        """
        index_stamp = self.git_index.stamp()
        settled = not self.journal_file.exists()
        copy = self.git_index.for_scanning(index_stamp) if copied else None
        env = {"GIT_INDEX_FILE": str(copy)} if copy else {}
        # Git compares whole seconds, so what it learns of a file in the second of its change is not safe to keep.
        if not copy or time.time() < self.git_index.file.stat().st_mtime + 1:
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
                    self.git_index.check()
                    raise
                # The copy is as disposable as the rest of our index, and the disk may have no room for it.
                with suppress(OSError):
                    copy.unlink()
                return self.start_scan(tries, copied=False)()
            if self.git_index.stamp() == index_stamp and (copy is None or copy.exists()):
                return self._without_twins(_parse(report, prefix, index_stamp, settled))
            if tries:
                return self.start_scan(tries - 1, copied=copied and tries > 1)()
            return self._without_twins(_parse(report, prefix, index_stamp, settled=False))

        return wait

    def _without_twins(self, scan: Scan) -> Scan:
        """Return the scan with each file in it once, and as git spells it. What someone has staged stays as it is."""
        if not (
            moved := self.twins.respelled(path for path, state in scan.dirty.items() if not state.staged)
        ):
            return scan
        return scan._replace(
            dirty={name: state for path, state in scan.dirty.items() if (name := moved.get(path, path))}
        )

    def misnamed(self, scan: Scan) -> list[str]:
        """Return the files that scans and history pass over, since their names are not UTF-8."""
        within = self._location.prefix + self._location.scope
        listing = self._git.run("ls-files", "-z", "--", within or ".")
        paths = [] if listing.isascii() else text(listing).split("\0")
        present = (path for path in paths if not is_unicode(path) and stamp(self._location.work / path))
        return [path.removeprefix(self._location.prefix) for path in present] + list(scan.misnamed)

    def paths(self, *, ignored: bool = False) -> Iterator[str]:
        """Yield the tracked and untracked files of the whole repository, or with `ignored` those that git ignores."""
        which = "--ignored" if ignored else "--cached"
        return map(text, self._git.fields("ls-files", "-z", "--exclude-standard", "--others", which))

    def has_tracked_files(self) -> bool:
        """Whether git tracks any file in the base's folder."""
        return bool(self._git.run("ls-files", "-z", "--", self._location.prefix or "."))

    def still_holds(self, scan: Scan) -> bool:
        """Whether no write of ours or of git's has come between the scan and now."""
        return scan.settled and self.git_index.stamp() == scan.index_stamp


def installed(untracked: Sequence[str]) -> list[str]:
    """Return those of the untracked files that lie in node_modules or in a virtual environment."""
    environments = tuple(
        f"{path.removesuffix(sign)}/"
        for path in untracked
        for sign in _ENVIRONMENT_SIGNS
        if path.endswith(sign)
    )
    return [path for path in untracked if path.startswith(environments) or re.search(_INSTALLED, path)]


def _parse(report: bytes, prefix: str, index_stamp: str, settled: bool) -> Scan:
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
    for path in installed([path for path, state in dirty.items() if state == (None, False)]):
        del dirty[path]
    head, branch = headers["branch.oid"], headers["branch.head"]
    return Scan(
        None if head == "(initial)" else head,
        None if branch == "(detached)" else f"refs/heads/{branch}",
        {path: state for path, state in dirty.items() if is_unicode(path)},
        index_stamp,
        settled,
        [path for path, state in dirty.items() if state == (None, False) and not is_unicode(path)],
    )
