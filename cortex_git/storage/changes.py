"""What commits did to files of every kind, read from git in one pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cortex_git.storage.git import Git, text


class Change(NamedTuple):
    """A path's blob before and after; None where there was no file. `modes` are git's, in the same order."""

    path: str
    old: str | None
    new: str | None
    modes: tuple[str, str]

    @property
    def is_regular(self) -> bool:
        """False for a symlink or a submodule."""
        return all(mode.startswith(("100", "000")) for mode in self.modes)


def read(git: Git, commits: Iterable[Sequence[str]], prefix: str = "") -> Iterator[tuple[str, Change]]:
    """Each commit's changes from the parent that follows its id. A merge that is given alone has none."""
    within = (f"--relative={prefix}",) if prefix else ()
    pairs = (" ".join(ids[:2]).encode() + b"\n" for ids in commits)
    return _parse(git.fields("diff-tree", "--stdin", "-r", "-z", "--root", *within, stdin=pairs))


def staged(git: Git) -> list[Change]:
    """How git's index differs from HEAD."""
    fields = git.fields("diff-index", "--cached", "--ita-invisible-in-index", "-z", "HEAD", "--")
    return [change for _, change in _parse(fields)]


def _parse(fields: Iterator[bytes]) -> Iterator[tuple[str, Change]]:
    commit = ""
    for field in map(text, fields):
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, new_mode, old, new, _ = field[1:].split()
        blobs = (old if int(old_mode) else None, new if int(new_mode) else None)
        yield commit, Change(text(next(fields)), *blobs, (old_mode, new_mode))
