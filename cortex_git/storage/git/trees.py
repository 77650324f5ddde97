"""The files that commits hold, read with the `git` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cortex_git.errors import LimitExceeded
from cortex_git.storage.git.process import Git, text
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files


def paths(git: Git, commit: str, folder: str = "") -> Iterator[str]:
    """Yield the path of every file of a commit, or of those in one folder, from the repository's top."""
    return map(text, git.fields("ls-tree", "-rz", "--name-only", commit, *(("--", folder) if folder else ())))


def has_file(git: Git, revision: str, path: str) -> bool:
    """Whether a commit, such as "HEAD", exists and holds this path."""
    return bool(git.ask("cat-file", "-t", f"{revision}:{path}"))


def newest_holder(git: Git, commits: Sequence[str], path: str) -> str:
    """Return a commit with the newest state of a file that some of these commits hold."""
    holders = [commit for commit in commits if has_file(git, commit, path)] or commits
    return (len(holders) > 1 and git.ask("rev-list", "-1", *holders, "--", path)) or holders[0]


def read_file(git: Git, location: Location, commit: str | None, path: str, limit: int | None) -> bytes | None:
    """Return the bytes of a regular file of the base, in a commit or with None on disk; None if it is not there.

    A file of more than `limit` bytes raises `LimitExceeded`.
    """
    if commit is None:
        found = files.read(location.root, path, limit)
        return found.data if found else None
    listing = git.run("ls-tree", "-lz", commit, "--", location.prefix + path)
    if not listing.startswith(b"100"):
        return None
    _, _, blob, size = map(text, listing.split()[:4])
    if limit is not None and int(size) > limit:
        raise LimitExceeded(
            f"{path} is larger than the limit of {limit >> 20} MB", f"`git cat-file blob {blob}` prints it"
        )
    return git.run("cat-file", "blob", blob)
