"""The methods that share a base through a git remote."""

from __future__ import annotations

import os
from typing import NamedTuple, Self

from cortex_git.api.base import OpenBase
from cortex_git.index.source import Progress
from cortex_git.model import NodeVersion
from cortex_git.storage.trailers import Message
from cortex_git.store import Notify, Store

TIMEOUT = 30.0


class SyncReport(NamedTuple):
    """How many commits came and went, the paths of all nodes in conflict, and how many files stay uncommitted."""

    pulled: int
    pushed: int
    conflicts: list[str]
    left_out: int
    upstream: str


class Sharing(OpenBase):
    @classmethod
    def clone(
        cls,
        url: str | os.PathLike[str],
        path: str | os.PathLike[str] | None = None,
        *,
        timeout: float = TIMEOUT,
        prompt: bool = False,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Copy a remote to a new folder, make it a base unless it is one, and open it."""
        from cortex_git.operations.sharing import cloning

        location = cloning.clone(url, path, timeout=timeout, prompt=prompt, notify=notify, progress=progress)
        return cls(Store(location, notify, progress))

    def sync(
        self,
        remote: str | os.PathLike[str] | None = None,
        *,
        replay: bool = False,
        timeout: float = TIMEOUT,
        prompt: bool = False,
    ) -> SyncReport:
        """Record hand edits, fetch, merge and push. `remote` is remembered.

        `replay` accepts a rewritten history, and puts the unpushed changes on top of it. A remote that is silent
        for `timeout` seconds raises `RemoteUnreachable`. `prompt` lets git ask for a login on the terminal.
        """
        from cortex_git.operations.sharing import syncing

        url = None if remote is None else os.fspath(remote)
        done, upstream = syncing.sync(self._store, url, replay=replay, timeout=timeout, prompt=prompt)
        return SyncReport(done.pulled, done.unpushed, done.conflicts, done.left_out, upstream)

    def resolve(
        self,
        node: str,
        keep: str = "both",
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> NodeVersion:
        """End a node's conflicts by keeping the "older" side, the "newer" or "both".

        Gives the Node, or its deletion if that is what the chosen side did.
        """
        from cortex_git.operations.sharing import resolving

        return resolving.resolve(self._store, self._name(node), keep, Message(message or "", created_by, run))
