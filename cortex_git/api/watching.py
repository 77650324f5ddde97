"""The method that records saves as they happen."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import closing

from cortex_git.api.base import OpenBase
from cortex_git.api.sharing import Sharing
from cortex_git.model import NodeVersion
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


class Watching(OpenBase):
    def watch(
        self,
        *,
        pause: float = 1.0,
        sync: float | None = None,
        stop: threading.Event | None = None,
        on_record: Callable[[list[NodeVersion]], None] | None = None,
        created_by: str = "editor",
        run: str | None = None,
        message: str | None = None,
    ) -> list[NodeVersion]:
        """Record each save once the files have rested for `pause` seconds, and sync every `sync` seconds.

        It ends when `stop` is set or, in the main thread, on SIGINT or SIGTERM. It then records what is
        pending, and gives all the versions that it made. `on_record` is given them commit by commit.
        """
        from cortex_git.operations.watching import Watch

        made: list[NodeVersion] = []

        def recorded(versions: list[NodeVersion]) -> None:
            made.extend(versions)
            if on_record:
                on_record(versions)

        # A store of its own, or another thread's read would take the news of a save.
        theirs = self._store
        with closing(Store(theirs.location, theirs.notify, theirs.progress)) as store:
            store.read_only, store.honours_locks = theirs.read_only, theirs.honours_locks
            watch = Watch(
                store, Message(message or "", created_by, run), pause, stop or threading.Event(), recorded
            )
            watch.run(lambda: Sharing(store).sync().conflicts, sync)
        return made
