"""What all of the methods of `Cortex` stand on."""

from __future__ import annotations

import os
from pathlib import Path

from cortex_git.errors import InvalidPath
from cortex_git.store import Store


class OpenBase:
    def __init__(self, store: Store) -> None:
        self._store = store

    @property
    def root(self) -> Path:
        """The base's folder."""
        return self._store.location.root

    def _name(self, node: str | os.PathLike[str]) -> str:
        """A node's name, with an absolute path made relative to the base."""
        name = os.fspath(node) if isinstance(node, os.PathLike) else node
        if isinstance(name, str) and os.path.isabs(name) and "\0" not in name:
            file = Path(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
            if file.is_relative_to(self.root):
                return f"./{file.relative_to(self.root).as_posix()}"
        return name


def resolved(path: str | os.PathLike[str]) -> Path:
    """A path outside the base, made absolute."""
    if not os.fspath(path) or "\0" in os.fspath(path):
        raise InvalidPath(f"{os.fspath(path)!r} is no path", "name a file or a folder")
    return Path(os.path.realpath(os.path.expanduser(path)))
