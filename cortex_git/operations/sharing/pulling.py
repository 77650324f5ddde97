"""The part of a sync that holds the lock: record hand edits, and take in what was fetched."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from cortex_git.errors import WriteRefused
from cortex_git.index.schema import CURRENT
from cortex_git.index.view import View
from cortex_git.operations.sharing import arriving, rewrites
from cortex_git.operations.sharing.merging import Merger
from cortex_git.operations.writing import Write
from cortex_git.storage.location import MARKER
from cortex_git.storage.trailers import Message
from cortex_git.storage.upstream import Link
from cortex_git.store import Store


class Pulled(NamedTuple):
    """The state after taking the remote's commits: how many came, and how many it lacks up to `head`."""

    head: str
    pulled: int
    unpushed: int
    left_out: int
    conflicts: list[str]


def pull(link: Link, found: bool, replay: bool, write: Write) -> Pulled:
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
            from cortex_git.operations.sharing import replaying

            target, notices = write.ask(partial(replaying.replay, store, head, tip, rewrite.known))
        elif not (tip and behind):
            return Pulled(head, 0, len(ahead), len(write.scan.dirty), write.ask(_conflicts))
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
    return Pulled(write.scan.head, behind, unpushed, len(write.scan.dirty), write.ask(_conflicts))


def _merge(store: Store, head: str, tip: str, subject: str, view: View) -> tuple[str, list[str]]:
    merger = Merger(store, view)
    return merger.commit(head, tip, Message(subject, "merge")), list(merger.disputed.values())


def _conflicts(view: View) -> list[str]:
    if not view.db.value("SELECT 1 FROM notes INDEXED BY notes_flawed WHERE conflict"):
        return []
    return sorted(row.path for row in view.where(f"{CURRENT} AND n.conflict"))
