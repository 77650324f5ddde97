"""What `Repository` needs done, by libgit2 (`by_library.py`) or by the `git` command (`by_command.py`).

libgit2 is the quicker, and git knows every format. Paths here are relative to the repository's top.
"""

from __future__ import annotations

import re
import stat
from collections.abc import Callable
from typing import Protocol

from cortex_git.storage.git.process import raw


class Folder(Protocol):
    """A tree's entries, which can be changed and then stored. An entry is an object's id and a mode."""

    def get(self, name: str) -> tuple[str, int] | None: ...

    def put(self, name: str, entry: tuple[str, int]) -> None: ...

    def remove(self, name: str) -> None: ...

    def __len__(self) -> int: ...

    def write(self) -> str:
        """Store the tree, and return its id."""


class Objects(Protocol):
    """A repository's objects and its checked-out branch."""

    def head(self) -> str | None:
        """Return HEAD's commit, or None before the first."""

    def ref(self, name: str) -> str | None:
        """Return what a ref, given by its full name, points to, or None if there is no such ref."""

    def kind(self, name: str) -> str | None:
        """Return an object's type, such as "blob", or None if there is no such object."""

    def read(self, name: str) -> bytes:
        """Return an object's bytes. Raises `StorageError` if it is missing."""

    def write(self, kind: str, data: bytes) -> str:
        """Store an object durably, and return its id."""

    def folder(self, tree: str | None) -> Folder:
        """Return a tree's entries, or with None an empty folder."""

    def move_branch(
        self, branch: str, old: str | None, new: str, reason: str, first: Callable[[], None]
    ) -> bool:
        """See `Repository.move_branch`."""

    def close(self) -> None: ...


class Rules(Protocol):
    """What git's ignore rules, attributes and settings say of a path."""

    def is_ignored(self, path: str) -> bool: ...

    def attribute(self, path: str, name: str) -> str | None:
        """Return the attribute's value, or None if it has none or is merely set or unset."""

    def to_git(self, path: str, data: bytes) -> bytes:
        """Convert line ends and `$Id$` as `git add` would. The path has no filter."""

    def to_disk(self, path: str, data: bytes) -> bytes:
        """Convert a stored blob's bytes as `git checkout` would. The path has no filter."""


class PlainFolder:
    """A `Folder` that reads and writes git's format itself, so it takes ids of any length and names of any bytes."""

    def __init__(self, objects: Objects, tree: str | None) -> None:
        self._objects = objects
        self._entries: dict[bytes, tuple[bytes, bytes]] = {}
        if tree:
            listed = re.findall(rb"(?s)([0-7]+) ([^\0]+)\0(.{%d})" % (len(tree) // 2), objects.read(tree))
            self._entries = {name: (target, mode) for mode, name, target in listed}

    def get(self, name: str) -> tuple[str, int] | None:
        found = self._entries.get(raw(name))
        return found and (found[0].hex(), int(found[1], 8))

    def put(self, name: str, entry: tuple[str, int]) -> None:
        self._entries[raw(name)] = bytes.fromhex(entry[0]), b"%o" % entry[1]

    def remove(self, name: str) -> None:
        del self._entries[raw(name)]

    def __len__(self) -> int:
        return len(self._entries)

    def write(self) -> str:
        # Git sorts a folder as if its name ended in a slash.
        lines = sorted(
            (name + b"/" * stat.S_ISDIR(int(mode, 8)), b"%b %b\0%b" % (mode, name, target))
            for name, (target, mode) in self._entries.items()
        )
        return self._objects.write("tree", b"".join(line for _, line in lines))
