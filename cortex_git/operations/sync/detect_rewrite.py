"""Noticing that a sync would undo a purge or a forced push."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from cortex_git.errors import HistoryRewritten
from cortex_git.hints import Command, Hint
from cortex_git.storage import config_file
from cortex_git.storage.git import history
from cortex_git.storage.git.tracking import Tracking
from cortex_git.store import Store


class Rewrite(NamedTuple):
    """Why sync must stop. `known` are the remote's tips before it, or none if a replay cannot help."""

    error: HistoryRewritten
    known: Collection[str] = ()


def detect(
    store: Store, tracking: Tracking, head: str, tip: str | None, ahead: Collection[str]
) -> Rewrite | None:
    """Return the rewrite that stands between our commits and the remote's, if there is one."""
    upstream = tracking.upstream
    purged = {*config_file.purged(store.repository, head), *config_file.purged(store.repository, tip)}
    if tip and (held := store.repository.first_reached(tip, purged)):
        # A forced push from here would drop what others have pushed since, and the fetch brought the text back.
        return Rewrite(
            HistoryRewritten(
                f"{upstream} still holds commit {held[:10]}, which a purge removed",
                Hint("run the same ", Command("purge"), " again, and then the git commands that it prints"),
            )
        )
    if not ahead:
        return None
    known = {*tracking.tips_before_rewrite(), *store.repository.past_targets(upstream.tracking)}
    dropped = [commit for commit in known if commit != tip]
    removed = {ids[0] for ids in _reached(store, dropped, tip)} & set(ahead)
    held = store.repository.first_reached(head, purged)
    if held and held not in removed:
        return Rewrite(
            HistoryRewritten(
                f"this clone holds commit {held[:10]}, which a purge removed",
                "make a new clone, and copy to it the notes that you changed here",
            )
        )
    if not removed:
        return None
    if tip is None:
        return Rewrite(
            HistoryRewritten(
                f"the branch {upstream} is gone from the remote",
                "switch to another branch, or upload this one again with "
                f"`git push {upstream.remote} {tracking.local}:{upstream.branch}`",
            )
        )
    # Git's reflog expires, and a machine may stand stopped for longer than it lasts.
    tracking.remember_rewrite([commit for commit in dropped if commit in removed])
    error = HistoryRewritten(
        f"the history of {upstream} was rewritten{' by a purge' * bool(held)}, "
        f"and no longer has {len(removed)} of the commits here",
        Hint(Command("sync", "--replay"), " takes its history, and puts only your unpushed changes on top"),
    )
    return Rewrite(error, dropped)


def _reached(store: Store, tips: Collection[str], known: str | None) -> list[list[str]]:
    if not tips:
        return []
    return history.graph(store.git, tips, filter(None, [known]))
