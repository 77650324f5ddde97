"""Reads commits, and what each did to the base's nodes, with the `git` command."""

from __future__ import annotations

import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cortex_git.notes.paths import is_node
from cortex_git.storage.git import diffs, trailers
from cortex_git.storage.git.merge_kinds import MergeKind, merge_kind
from cortex_git.storage.git.process import Git, is_unicode
from cortex_git.storage.git.trailers import Message

SECOND = 1_000_000
IMPORT_RUN_PREFIX = "import-"
_LAST_SECOND = 253_402_000_000  # late in the year 9999, the last that a datetime holds


class Signature(NamedTuple):
    """A commit's author or committer, with the time in Unix seconds."""

    name: str
    email: str
    seconds: int


class Commit(NamedTuple):
    """A commit, with its times in microseconds.

    `files` maps each node's path that differs from the first parent to its blob, or to None if it was removed.
    `has_other_committer` says that the committer is not the author. `merge` is None unless it has several parents.
    """

    id: str
    parents: tuple[str, ...]
    author: str | None
    authored: int
    committed: int
    message: Message
    files: Mapping[str, str | None]
    has_other_committer: bool = False
    merge: MergeKind | None = None

    @property
    def is_imported(self) -> bool:
        """Whether `init` or `import` made this commit, to bring in notes that were written earlier."""
        return self.created_by == "migration" or (self.message.run or "").startswith(IMPORT_RUN_PREFIX)

    @property
    def created_by(self) -> str:
        return self.message.created_by or ("merge" if len(self.parents) > 1 else "user")

    def claimed_time(self, path: str | None) -> int:
        """Return when the commit says that it changed this file, or with None its files in general."""
        default = self.authored if self.message.time is None else self.message.time
        return default if path is None else self.message.times.get(path, default)

    def time(self, path: str | None) -> int:
        """Return the claimed time, but no later than the end of the second in which the commit was made."""
        return min(self.claimed_time(path), self.committed + SECOND - 1)


def resolve(git: Git, revision: str) -> str | None:
    """Return the full id of the commit that a commit id, tag or branch names, or None."""
    # Git would read `main@{banana}` as now, and `:/text` as a search.
    if not revision.isprintable() or "@{" in revision or revision.startswith(("-", ":", "^")):
        return None
    return git.ask("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def graph(git: Git, tips: Iterable[str], known: Iterable[str]) -> list[list[str]]:
    """List the commits that `tips` reach and `known` ones do not, parents first. Each is its id followed by its
    parents'.
    """
    wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)])
    listing = git.run(
        "rev-list",
        "--ignore-missing",
        "--topo-order",
        "--reverse",
        "--parents",
        "--stdin",
        stdin=wanted.encode(),
    )
    return [line.split() for line in listing.decode().splitlines()]


def read(git: Git, prefix: str, commits: Sequence[Sequence[str]]) -> Iterator[Commit]:
    """Yield the commits that `graph` listed, each with its changes to the nodes under the folder `prefix`."""
    if not commits:
        return
    fields = git.fields(
        *diffs.diff_tree(prefix),
        *("--stdin", "--root", "--always", "--raw", "--no-abbrev"),
        *("--encoding=UTF-8", "--format=%H%x00%an%x00%ae%x00%at%x00%cn%x00%ce%x00%ct%x00%B"),
        stdin=(" ".join(ids[:2]).encode() + b"\n" for ids in commits),
    )
    parents = {ids[0]: tuple(ids[1:]) for ids in commits}
    commit = None
    files: dict[str, str | None] = {}
    for field in fields:
        if field.startswith((b":", b"\n:")):
            path, _, blob, _, mode = diffs.parse(field, next(fields))
            if is_node(path) and is_unicode(path):
                files[path] = blob if stat.S_ISREG(mode) else None
            continue
        if commit:
            yield commit
        name = field.decode().strip()
        author, committer = _signature(fields), _signature(fields)
        files = {}
        commit = describe(
            name, parents[name], author, committer, next(fields).decode(errors="replace"), files
        )
    if commit:
        yield commit


def _signature(fields: Iterator[bytes]) -> Signature:
    name, email, seconds = (next(fields).decode(errors="replace") for _ in range(3))
    return Signature(name, email, int(seconds or 0))


def describe(
    commit_id: str,
    parents: tuple[str, ...],
    author: Signature,
    committer: Signature,
    whole_message: str,
    files: Mapping[str, str | None],
) -> Commit:
    """Build the record of a commit from what git stores for it."""
    message = trailers.parse(whole_message)
    return Commit(
        id=commit_id,
        parents=parents,
        author=author.name,
        authored=min(author.seconds, _LAST_SECOND) * SECOND,
        committed=min(committer.seconds, _LAST_SECOND) * SECOND,
        message=message,
        files=files,
        has_other_committer=(author.name, author.email.lower()) != (committer.name, committer.email.lower()),
        merge=merge_kind(message) if len(parents) > 1 else None,
    )


def changes_newest_first(git: Git, tip: str, folder: str) -> Iterator[str]:
    """Yield the commits that `tip` reaches; with a `folder`, only those that changed it."""
    paths = ("--full-history", "--", folder) if folder else ("--",)
    for field in git.fields("rev-list", "--format=%x00", tip, *paths):
        yield field.split()[-1].decode()


def last_change(git: Git, tip: str, path: str) -> Commit:
    """Return the last commit up to `tip` that changed a path, or else `tip`."""
    ids = git.ask("rev-list", "-1", "--parents", tip, "--", path) or tip
    (commit,) = read(git, "", [ids.split()])
    return commit


def merge_bases(git: Git, one: str, other: str) -> list[str]:
    """Return the nearest common ancestors of two commits, in the order of their ids."""
    return sorted((git.ask("merge-base", "--all", one, other) or "").split())


def apart(git: Git, ours: str, theirs: str | None) -> tuple[set[str], int]:
    """Return the commits that only `ours` reaches, and how many only `theirs` does."""
    if ours == theirs:
        return set(), 0
    listing = (
        git.run("rev-list", "--left-right", f"{theirs}...{ours}" if theirs else ours, "--").decode().split()
    )
    ahead = {line[1:] for line in listing if line[0] == ">"}
    return ahead, len(listing) - len(ahead)
