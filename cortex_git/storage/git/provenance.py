"""Where things came from: the commits that were written on this clone, and text that is committed already."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from cortex_git.storage.git.process import Git, text

# How our reflog entry begins for a commit of newly written text, as git's own does.
WRITTEN = "commit: "
_NEWEST = 5000


class Reflog(NamedTuple):
    """What the branches' reflogs remember: the commits `written` here, and the last commit of each import.

    A commit that was pulled, merged, rebased or has expired from them is in neither.
    """

    written: set[str]
    imports: set[str]


def reflog_entries(git: Git, *selection: str) -> list[tuple[str, str]]:
    """Return the commit and the reason of each entry in some reflogs, newest first."""
    listing = git.ask("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", *selection, "--")
    return [line.partition(" ")[::2] for line in listing.split("\n")] if listing else []


def reflog(git: Git) -> Reflog:
    """Read the reflogs, which are the only record of what happened on this clone and not on another."""
    found = Reflog(set(), set())
    for commit, reason in reflog_entries(git, f"-{_NEWEST}", "--branches"):
        if reason.startswith((WRITTEN, "commit (initial)", "commit (amend)", f"cortex: {WRITTEN}")):
            found.written.add(commit)
        elif reason.startswith("cortex: import "):
            found.imports.add(commit)
    return found


def cloned_at(git: Git) -> str | None:
    """Return the commit that HEAD was at when this repository was cloned, if its reflog still says."""
    commit, reason = (reflog_entries(git, "HEAD") or [("", "")])[-1]
    return commit if reason.startswith("clone: ") else None


def holds_text(git: Git, commit: str, folder: str, pieces: Iterable[bytes]) -> bool:
    """Whether one file in a folder of a commit has all these pieces of text. They never show on a command line."""
    process = git.start("grep", "-q", "-F", "--all-match", "-f", "-", commit, "--", folder or ".")
    process.communicate(b"\n".join(pieces))
    return not process.returncode


def changes_to(git: Git, paths: Iterable[bytes], since: str | None, head: str) -> Iterable[list[str]]:
    """Yield the id and the parents of each commit that changed one of these paths between `since` and `head`.

    One that only `since` reaches comes with itself as its parent, since its own state is what was left behind.
    """
    revisions = f"{since}...{head}" if since else head
    wanted = b"\n".join([revisions.encode(), b"--", *paths, b""])
    options = ("--full-history", "--left-right", "--format=%m %H %P", "--stdin")
    for line in text(git.run("rev-list", *options, stdin=wanted)).splitlines():
        side, commit, *parents = line.split()
        if side != "commit":
            yield [commit, *([commit] if side == "<" else parents)]
