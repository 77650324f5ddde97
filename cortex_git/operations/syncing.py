"""Sync: fetch, record, merge and push, holding the lock only for the two in the middle."""

from __future__ import annotations

import os
import time
from functools import partial
from typing import NamedTuple

from cortex_git.errors import WriteRefused
from cortex_git.index.view import View
from cortex_git.operations import arriving, rewrites, writing
from cortex_git.operations.merging import Merger
from cortex_git.operations.replaying import Replay
from cortex_git.operations.writing import Write
from cortex_git.storage.location import MARKER
from cortex_git.storage.remote import Network, PushRejected, RemoteUnreachable
from cortex_git.storage.trailers import Message
from cortex_git.storage.upstream import Link
from cortex_git.store import Store, explained

_TRIES = 10


class Pulled(NamedTuple):
    """The state after taking the remote's commits: how many came, and how many it lacks up to `head`."""

    head: str
    pulled: int
    unpushed: int
    left_out: int


def sync(store: Store, url: str | None, *, replay: bool, timeout: float, prompt: bool) -> tuple[Pulled, str]:
    """Gives the last state, with all that was pulled on the way, and the upstream's name."""
    _check(store)
    with explained():
        network = Network(store.location.work, timeout, prompt)
        link = Link(store.git, url)
        pulled = 0
        for attempt in range(_TRIES):
            try:
                found = link.fetch(network)
            except RemoteUnreachable:
                writing.run(store, Write.record)
                raise
            state = writing.run(store, partial(_pull, link, found, replay))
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
        writing.run(store, Write.record)


def _pull(link: Link, found: bool, replay: bool, write: Write) -> Pulled:
    store, upstream = write.store, link.upstream
    if write.scan.branch != f"refs/heads/{link.local}":
        raise WriteRefused("the branch was switched during the sync", "sync again")
    write.record()
    tip = str(store.repository.libgit2.references[upstream.tracking].target) if found else None
    while True:
        head = write.scan.head
        assert head
        ahead, behind = rewrites.apart(store, head, tip)
        notices: list[str] = []
        if rewrite := rewrites.detect(store, link, head, tip, ahead):
            if not (replay and tip and rewrite.known):
                raise rewrite.error
            target, notices = write.ask(Replay(store, head, tip, rewrite.known).run)
        elif not (tip and behind):
            return Pulled(head, 0, len(ahead), len(write.scan.dirty))
        elif ahead or not store.repository.entry(tip, MARKER):
            target, notices = write.ask(partial(_merge, store, head, tip, f"Merge {upstream}"))
        else:
            target = tip
        if arriving.arrive(write, target, f"sync with {upstream}"):
            break
    for notice in notices:
        store.notify(notice)
    assert write.scan.head
    unpushed = len(rewrites.apart(store, write.scan.head, tip)[0]) if write.scan.head != tip else 0
    return Pulled(write.scan.head, behind, unpushed, len(write.scan.dirty))


def _merge(store: Store, head: str, tip: str, subject: str, view: View) -> tuple[str, list[str]]:
    merger = Merger(store, view)
    return merger.commit(head, tip, Message(subject, "merge")), list(merger.disputed.values())
