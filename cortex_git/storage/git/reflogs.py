"""Changing git's reflogs for a purge, whether they are files or lie in a reftable."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from cortex_git.storage.git.process import STRICT, Git, text
from cortex_git.storage.git.raw_commits import Person
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files

_STASH = "refs/stash"


class _Stash(NamedTuple):
    """One line of the stashes' log. `details` is who made it and when, a tab, and its message."""

    commit: str
    details: bytes


class Stashes:
    """The stashes as they were when this was made. Every one but the newest is only a line in a reflog."""

    def __init__(self, location: Location, git: Git) -> None:
        self._git = git
        self._file = None if _has_reftable(location) else location.common_dir / "logs" / _STASH
        self._all = self._read()
        self.commits = [stash.commit for stash in self._all]

    def _read(self) -> list[_Stash]:
        """Return the stashes, oldest first."""
        if self._file:
            lines = self._file.read_bytes().splitlines() if self._file.exists() else []
            return [_Stash(new.decode(), rest) for _, new, rest in (line.split(b" ", 2) for line in lines)]
        form = ("--date=raw", "--format=%H %gn <%ge> %gd%x09%gs", "--no-show-signature")
        lines = self._git.run("log", "--walk-reflogs", "--ignore-missing", *form, _STASH, "--").splitlines()
        # Git gives the date only as `stash@{date}`.
        dated = (line.replace(b"> stash@{", b"> ", 1).replace(b"}\t", b"\t", 1) for line in reversed(lines))
        return [_Stash(commit.decode(), rest) for commit, rest in (line.split(b" ", 1) for line in dated)]

    def rewrite(self, new: Mapping[str, str], scrub: Callable[[bytes], bytes]) -> None:
        """Give each stash its new commit, and clean its message. An interruption loses none of them."""
        if not (
            stashes := [_Stash(new.get(commit, commit), scrub(details)) for commit, details in self._all]
        ):
            return
        if self._file:
            before = ["0" * len(stashes[0].commit), *(stash.commit for stash in stashes)]
            lines = (
                f"{old} {commit} ".encode() + rest
                for old, (commit, rest) in zip(before, stashes, strict=False)
            )
            files.replace(files.stage(self._file, b"\n".join([*lines, b""])), self._file)
            return
        # Git logs no update that changes nothing, so the ref first steps aside.
        self._git.change(*STRICT, "update-ref", _STASH, f"{stashes[0].commit}^")
        for commit, details in stashes:
            person, _, message = details.partition(b"\t")
            self._git.change(
                *(*STRICT, "update-ref", "-m", text(message) or "stash", _STASH, commit),
                env=Person.parse(person).environment("COMMITTER"),
            )
        # Without `--rewrite`, which would make the first new line name an old stash, and so keep that alive.
        for _ in range(len(self._read()) - len(stashes)):
            self._git.change(*STRICT, "reflog", "delete", f"{_STASH}@{{{len(stashes)}}}")


def drop_all_but_stashes(location: Location, git: Git) -> None:
    """Empty every other reflog. In a reftable their text stays until `git pack-refs` has run."""
    if not _has_reftable(location):
        logs = location.common_dir / "logs"
        for file in list(logs.glob("**/*")):
            if file.is_file() and file != logs / _STASH:
                files.remove(file)
        return
    for name in ("ORIG_HEAD", "AUTO_MERGE", "REBASE_HEAD"):
        git.change(*STRICT, "update-ref", "--no-deref", "-d", name)
    for name in set(text(git.run("reflog", "list")).split("\n")) - {_STASH, ""}:
        git.change(*STRICT, "reflog", "expire", "--expire=all", name)


def _has_reftable(location: Location) -> bool:
    return (location.common_dir / "reftable" / "tables.list").exists()
