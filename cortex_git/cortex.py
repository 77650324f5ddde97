"""The library's one class: opening a base, with the methods in `api` for all that can be done with it."""

from __future__ import annotations

import os
from typing import Self

from cortex_git.api.activity import Activity
from cortex_git.api.base import resolved
from cortex_git.api.care import Care
from cortex_git.api.graph import Graphs
from cortex_git.api.reads import Reads
from cortex_git.api.searches import Searches
from cortex_git.api.sharing import Sharing
from cortex_git.api.transfer import Transfers
from cortex_git.api.watching import Watching
from cortex_git.api.writes import Writes
from cortex_git.errors import BaseNotFound
from cortex_git.index.source import Progress
from cortex_git.model import InitReport
from cortex_git.storage import location
from cortex_git.store import Notify, Store, explained


class Cortex(Reads, Searches, Writes, Graphs, Watching, Sharing, Care, Transfers, Activity):
    """An open base. It sees what other processes and editors write, and threads may share it."""

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = False,
        folder: str | None = None,
        read_only: bool = False,
        honour_locks: bool = False,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Open the base at `path`; else `CORTEX_REPO`, the one around us, or `~/cortex-notes`.

        `create` makes the last of those if it is missing. `notify` is given one-line notices, and `progress`
        what is being done, how much of it is done and how much there is.

        For a writer that is not fully trusted: with `folder`, nothing outside that folder exists, now or in
        the past; `read_only` refuses every write; `honour_locks` refuses those to a node with `locked: true`.
        """
        with explained():
            root = location.chosen_folder(path)
            if root is None:
                root = location.default_root()
                if not (root / location.MARKER).exists():
                    if read_only or not create:
                        raise BaseNotFound(
                            f"there is no base here or at {root}",
                            "make one with `cortex init`, or read a git repository as it is with `cortex -C .`",
                        )
                    cls.prepare(root, progress=progress)
                if notify:
                    notify(f"no base here, so using {root}")
            store = Store(location.locate(root.resolve()).narrowed(folder), notify, progress)
        store.read_only, store.honours_locks = read_only, honour_locks
        return cls(store)

    @staticmethod
    def prepare(
        path: str | os.PathLike[str] = ".",
        *,
        embed: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> InitReport:
        """Make a folder a base, changing no note in it. `embed` keeps it in the repository around it."""
        from cortex_git.operations import founding

        return founding.prepare(resolved(path or "."), embed=embed, dry_run=dry_run, progress=progress)

    @classmethod
    def init(cls, path: str | os.PathLike[str] = ".", *, embed: bool = False) -> Self:
        """Make a folder a base, unless it is one, and open it."""
        return cls.open(cls.prepare(path, embed=embed).root)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
