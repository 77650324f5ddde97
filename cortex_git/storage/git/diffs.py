"""What commits did to files of every kind: the one reader of git's raw diffs."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cortex_git.storage.git.process import Git, text

# By the length of an id, in SHA-1 and in SHA-256.
_EMPTY_TREES = {
    40: "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    64: "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class Change(NamedTuple):
    """A path's blob and mode before and after; None and 0 where there was no file."""

    path: str
    old: str | None
    new: str | None
    old_mode: int
    new_mode: int

    @property
    def is_regular(self) -> bool:
        """False for a symlink or a submodule."""
        return all(not mode or stat.S_ISREG(mode) for mode in (self.old_mode, self.new_mode))


def parse(facts: bytes, path: bytes) -> Change:
    """The two fields that `--raw -z` gives for a file."""
    before, after, old, new, _ = facts.decode().lstrip("\n:").split()
    old_mode, new_mode = int(before, 8), int(after, 8)
    return Change(text(path), old if old_mode else None, new if new_mode else None, old_mode, new_mode)


def read(git: Git, commits: Iterable[Sequence[str]], prefix: str = "") -> Iterator[tuple[str, Change]]:
    """Each commit's changes from the parent that follows its id. A merge that is given alone has none."""
    pairs = (" ".join(ids[:2]).encode() + b"\n" for ids in commits)
    fields = git.fields(*diff_tree(prefix), "--stdin", "--root", stdin=pairs)
    commit = ""
    for field in fields:
        if field.startswith(b":"):
            yield commit, parse(field, next(fields))
        else:
            commit = field.decode()


def between(git: Git, old: str | None, new: str, prefix: str = "") -> list[Change]:
    """How two commits differ."""
    return _listed(git.fields(*diff_tree(prefix), old or _EMPTY_TREES[len(new)], new))


def staged(git: Git) -> list[Change]:
    """How git's index differs from HEAD."""
    return _listed(git.fields("diff-index", "--cached", "--ita-invisible-in-index", "-z", "HEAD", "--"))


def diff_tree(prefix: str) -> tuple[str, ...]:
    """Return the command that lists changed files, of one folder if there is a `prefix`."""
    return "diff-tree", "-r", "-z", "--no-renames", *((f"--relative={prefix}",) if prefix else ())


def _listed(fields: Iterator[bytes]) -> list[Change]:
    return [parse(facts, next(fields)) for facts in fields]
