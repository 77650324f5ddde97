"""Sync: fetch, record, merge and push, holding the lock only for the two in the middle."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from cortex_git import limits
from cortex_git.errors import PushRejected, RemoteUnreachable, WriteRefused
from cortex_git.operations.proposals.carry import Carrier
from cortex_git.reports import SyncReport
from cortex_git.storage.git import stray_refs
from cortex_git.storage.git.remote import Network
from cortex_git.storage.git.tracking import Tracking
from cortex_git.store import Store, wrap_os_errors

if TYPE_CHECKING:
    from cortex_git.operations.sync.pull import Pulled

_TRIES = 10


def sync(
    store: Store,
    remote: str | os.PathLike[str] | None = None,
    *,
    replay: bool = False,
    timeout: float = limits.REMOTE_SECONDS,
    prompt: bool = False,
) -> SyncReport:
    """Record hand edits, fetch, merge and push. `remote` is remembered.

    `replay` accepts a rewritten history, and puts the unpushed changes on top of it. A remote that is silent for
    `timeout` seconds raises `RemoteUnreachable`. `prompt` lets git ask for a login on the terminal.
    """
    if store.restrictions.propose is not None:
        below = Store(store.location, store.restrictions._replace(propose=None), store.notify, store.progress)
        with closing(below):
            return sync(below, remote, replay=replay, timeout=timeout, prompt=prompt)
    url = None if remote is None else os.fspath(remote)
    _check(store)
    # Loading libgit2 takes as long as a fetch from nearby, so the two go together.
    threading.Thread(target=_load_pull).start()
    with wrap_os_errors():
        for file in (strays := stray_refs.find(store.location)):
            store.notify(f"{file} {stray_refs.CAUSE}; {stray_refs.REMEDY}")
        network = Network(store.location.work, timeout, prompt, has_stray_refs=bool(strays))
        with _recording_if_offline(store):
            tracking = Tracking(store.git, url, network)
        if tracking.passed_over:
            store.notify(
                f"{tracking.local} tracks {tracking.passed_over}, where `git push` would not send it, "
                f"so it syncs with {tracking.upstream}"
            )
        carrier, pulled, pushed = Carrier(store, network), 0, 0
        for attempt in range(_TRIES):
            with _recording_if_offline(store):
                found = tracking.fetch()

            state = _load_pull()(store, tracking, found, replay)
            pulled += state.pulled
            if not state.unpushed or network.push(tracking.upstream, state.head):
                pushed += state.unpushed
                if carrier.carry(tracking.upstream, state.head):
                    return SyncReport(pulled, pushed, state.conflicts, state.left_out, str(tracking.upstream))
            # Machines that retry in step would collide again.
            time.sleep(os.urandom(1)[0] / 255 * min(0.05 * 2**attempt, 1))
    raise PushRejected(
        f"{tracking.upstream} was moved or locked by someone else on each of {_TRIES} tries",
        "your changes are committed here; sync again",
    )


def _load_pull() -> Callable[[Store, Tracking, bool, bool], Pulled]:
    from cortex_git.operations.sync.pull import pull

    return pull


def _check(store: Store) -> None:
    """Refuse before any setting is changed or any remote is asked."""
    location = store.location
    if location.prefix or location.scope:
        raise WriteRefused(
            "this base is only a part of its repository, whose history is not its alone",
            "share it with `git pull` and `git push`",
        )
    if store.restrictions.read_only or not location.config():
        _record(store)


@contextmanager
def _recording_if_offline(store: Store) -> Iterator[None]:
    try:
        yield
    except RemoteUnreachable:
        _record(store)
        raise


def _record(store: Store) -> None:
    from cortex_git.operations.sync.pull import record
    from cortex_git.operations.write import run_write

    run_write(store, record)
