"""Branches that are not checked out: listing them, comparing them and moving them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cortex_git.storage.git.process import STRICT, Git, text

# The proposals for `main` are the branches `main-proposals/*`, and what was reviewed of them is in `main-reviewed/*`.
PROPOSAL_KINDS = "proposals", "reviewed"


class Listing(NamedTuple):
    """Refs at one moment, by their full names. `branch` is the one checked out, and None if HEAD is detached."""

    branch: str | None
    tips: dict[str, str]
    parents: dict[str, list[str]]


def listing(git: Git) -> Listing:
    """List the local branches, the remotes' branches and cortex's own refs."""
    columns = "--format=%(HEAD)%(refname) %(objectname) %(parent)"
    branch, tips, parents = None, {}, {}
    lines = text(git.run("for-each-ref", columns, "refs/heads", "refs/remotes", "refs/cortex"))
    for line in lines.split("\n")[:-1]:
        name, tip, *rest = line[1:].rstrip(" ").split(" ")
        tips[name], parents[name] = tip, rest
        if line[0] == "*":
            branch = name
    return Listing(branch, tips, parents)


def contains(git: Git, commit: str | None, ancestor: str) -> bool:
    """Whether `ancestor` is `commit` or is in its history."""
    return commit == ancestor or (
        commit is not None and git.ask("merge-base", "--is-ancestor", ancestor, commit) is not None
    )


def independent(git: Git, commits: Sequence[str | None]) -> list[str]:
    """Return those of these commits that no other has in its history, in the order of their ids."""
    distinct = sorted({commit for commit in commits if commit})
    if len(distinct) < 2:
        return distinct
    return sorted(text(git.run("merge-base", "--independent", *distinct)).split())


def move(git: Git, ref: str, new: str | None, old: str | None) -> None:
    """Point a ref at a commit, or delete it for None. This fails unless it is at `old`, where None is absent."""
    if new != old:
        change = (ref, new) if new else ("-d", ref)
        git.change(*STRICT, "-c", "core.fsync=reference", "update-ref", *change, old or "")


def has_remote(git: Git) -> bool:
    return bool(git.ask("remote"))


def count_unpushed(git: Git, commits: Sequence[str], folder: str) -> int:
    """Count the commits up to these that no remote's branch has; with a `folder`, only those that changed it."""
    paths = [folder] if folder else []
    return int(git.run("rev-list", "--count", *commits, "--not", "--remotes", "--", *paths)) if commits else 0
