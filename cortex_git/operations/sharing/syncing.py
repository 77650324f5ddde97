"""Sync: fetch, record, merge and push, holding the lock only for the two in the middle."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from cortex_git.errors import WriteRefused
from cortex_git.storage.remote import Network, PushRejected, RemoteUnreachable
from cortex_git.storage.upstream import Link
from cortex_git.store import Store, explained

if TYPE_CHECKING:
    from cortex_git.operations.sharing.pulling import Pulled

_TRIES = 10


def sync(store: Store, url: str | None, *, replay: bool, timeout: float, prompt: bool) -> tuple[Pulled, str]:
    """Gives the last state, with all that was pulled on the way, and the upstream's name."""
    _check(store)
    # Loading libgit2 takes as long as a fetch from nearby, so the two go together.
    threading.Thread(target=import_module, args=["cortex_git.operations.sharing.pulling"]).start()
    with explained():
        network = Network(store.location.work, timeout, prompt)
        with _recording_if_offline(store):
            link = Link(store.git, url, network)
        pulled = 0
        for attempt in range(_TRIES):
            with _recording_if_offline(store):
                found = link.fetch()
            from cortex_git.operations import writing
            from cortex_git.operations.sharing import pulling

            state = writing.run(store, partial(pulling.pull, link, found, replay))
            pulled += state.pulled
            if not state.unpushed or network.push(link.upstream, state.head):
                return state._replace(pulled=pulled), str(link.upstream)
            # Machines that retry in step would collide again.
            time.sleep(os.urandom(1)[0] / 255 * min(0.05 * 2**attempt, 1))
    raise PushRejected(
        f"{link.upstream} was moved or locked by someone else on each of {_TRIES} tries",
        "your changes are committed here; sync again",
    )


def _check(store: Store) -> None:
    """Refuse before any setting is changed or any remote is asked."""
    location = store.location
    if location.prefix or location.scope:
        raise WriteRefused(
            "this base is only a part of its repository, whose history is not its alone",
            "share it with `git pull` and `git push`",
        )
    if store.read_only or not location.marker():
        _record(store)


@contextmanager
def _recording_if_offline(store: Store) -> Iterator[None]:
    try:
        yield
    except RemoteUnreachable:
        _record(store)
        raise


def _record(store: Store) -> None:
    from cortex_git.operations import writing

    writing.run(store, writing.Write.record)
