"""The part of a sync that holds the lock: record hand edits, and take in what was fetched."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from cortex_git.errors import WriteRefused
from cortex_git.index import queries
from cortex_git.index.view import View
from cortex_git.operations.recording.pending import Scope
from cortex_git.operations.sync import detect_rewrite
from cortex_git.operations.sync.checkout import check_out
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.operations.write import Write, run_write
from cortex_git.storage.git import history
from cortex_git.storage.git.tracking import Tracking
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.store import Store


class Pulled(NamedTuple):
    """The state after taking the remote's commits: how many came, and how many it lacks up to `head`."""

    head: str
    pulled: int
    unpushed: int
    left_out: int
    conflicts: list[str]


def pull(store: Store, tracking: Tracking, found: bool, replay: bool) -> Pulled:
    """Record the hand edits, and merge the fetched branch, if the remote has one (`found`), into ours."""
    return run_write(store, partial(_pull, tracking, found, replay))


def record(write: Write) -> None:
    """Record the hand edits that may be sent."""
    write.record_in(Scope(is_sync=True))


def _pull(tracking: Tracking, found: bool, replay: bool, write: Write) -> Pulled:
    store, upstream = write.store, tracking.upstream
    if write.scan.branch != f"refs/heads/{tracking.local}":
        raise WriteRefused("the branch was switched during the sync", "sync again")
    record(write)
    tip = store.repository.ref(upstream.tracking) if found else None
    while True:
        head = write.scan.head
        assert head
        ahead, behind = history.apart(store.git, head, tip)
        notices: list[str] = []
        if rewrite := detect_rewrite.detect(store, tracking, head, tip, ahead):
            if not (replay and tip and rewrite.known):
                raise rewrite.error
            from cortex_git.operations.sync.replay import replay_unpushed

            target, notices = write.ask(partial(replay_unpushed, store, head, tip, rewrite.known))
        elif not (tip and behind):
            return Pulled(head, 0, len(ahead), len(write.scan.dirty), write.ask(queries.conflicted_paths))
        elif ahead or not store.repository.entry(tip, CONFIG_FILE):
            target, notices = write.ask(partial(_merge, store, head, tip, f"Merge {upstream}"))
        else:
            target = tip
        if check_out(write, target, tracking):
            break
    for notice in notices:
        store.notify(notice)
    assert write.scan.head
    unpushed = len(history.apart(store.git, write.scan.head, tip)[0]) if write.scan.head != tip else 0
    return Pulled(
        write.scan.head, behind, unpushed, len(write.scan.dirty), write.ask(queries.conflicted_paths)
    )


def _merge(store: Store, head: str, tip: str, subject: str, view: View) -> tuple[str, list[str]]:
    merger = Merger(store, view)
    return merger.commit(head, tip, Message(subject, "merge")), list(merger.disputed.values())
