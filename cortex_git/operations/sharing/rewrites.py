"""Noticing that a sync would undo a purge or a forced push."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from cortex_git.storage import history, markers
from cortex_git.storage.remote import HistoryRewritten
from cortex_git.storage.upstream import Link
from cortex_git.store import Store


class Rewrite(NamedTuple):
    """Why sync must stop. `known` are the remote's tips before it, or none if a replay cannot help."""

    error: HistoryRewritten
    known: Collection[str] = ()


def apart(store: Store, head: str, tip: str | None) -> tuple[set[str], int]:
    """The commits that only `head` reaches, and how many only `tip` does."""
    if head == tip:
        return set(), 0
    listing = (
        store.git.run("rev-list", "--left-right", f"{tip}...{head}" if tip else head, "--").decode().split()
    )
    ahead = {line[1:] for line in listing if line[0] == ">"}
    return ahead, len(listing) - len(ahead)


def detect(store: Store, link: Link, head: str, tip: str | None, ahead: Collection[str]) -> Rewrite | None:
    """The rewrite that stands between our commits and the remote's, if there is one."""
    upstream = link.upstream
    purged = {*markers.purged(store.repository, head), *markers.purged(store.repository, tip)}
    if tip and (held := _held(store, tip, purged)):
        # A forced push from here would drop what others have pushed since, and the fetch brought the text back.
        return Rewrite(
            HistoryRewritten(
                f"{upstream} still holds commit {held[:10]}, which a purge removed",
                "run the same `cortex purge` again, and then the git commands that it prints",
            )
        )
    if not ahead:
        return None
    known = _past_tips(store, link)
    dropped = [commit for commit in known if commit != tip]
    removed = {ids[0] for ids in _reached(store, dropped, tip)} & set(ahead)
    held = _held(store, head, purged)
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
                f"`git push {upstream.remote} {link.local}:{upstream.branch}`",
            )
        )
    # Git's reflog expires, and a machine may stand stopped for longer than it lasts.
    _remember(store, link, [commit for commit in dropped if commit in removed])
    error = HistoryRewritten(
        f"the history of {upstream} was rewritten{' by a purge' * bool(held)}, "
        f"and no longer has {len(removed)} of the commits here",
        "`cortex sync --replay` takes its history, and puts only your unpushed changes on top",
    )
    return Rewrite(error, dropped)


def _held(store: Store, tip: str, commits: Iterable[str]) -> str | None:
    git = store.repository.libgit2
    present = (commit for commit in sorted(commits) if commit in git and git[commit].type_str == "commit")
    return next((commit for commit in present if commit == tip or git.descendant_of(tip, commit)), None)


def _reached(store: Store, tips: Collection[str], known: str | None) -> list[list[str]]:
    if not tips:
        return []
    return history.graph(store.git, tips, filter(None, [known]))


def _past_tips(store: Store, link: Link) -> set[str]:
    """Everywhere that the remote's branch is known to have been, whoever fetched it."""
    git = store.repository.libgit2
    tips = set(str(git.config[link.rewritten_key]).split() if link.rewritten_key in git.config else ())
    if reference := git.references.get(link.upstream.tracking):
        tips.add(str(reference.target))
        tips.update(str(commit) for entry in reference.log() for commit in (entry.oid_old, entry.oid_new))
    return tips - {"0" * 40}


def _remember(store: Store, link: Link, tips: Collection[str]) -> None:
    if len(tips) > 1:
        tips = (store.git.ask("merge-base", "--independent", *sorted(tips)[:500]) or "").split()
    if tips:
        store.git.change("config", link.rewritten_key, " ".join(tips))
