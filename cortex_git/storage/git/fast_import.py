"""Streaming many commits into one pack through `git fast-import`, without moving any branch."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import IO, NamedTuple, cast

from cortex_git import when
from cortex_git.storage.git import trailers
from cortex_git.storage.git.history import SECOND
from cortex_git.storage.git.process import Git, finish, raw
from cortex_git.storage.git.raw_commits import Person, RawCommit
from cortex_git.storage.git.repository import Entry, Repository
from cortex_git.storage.git.trailers import Message

# Git needs a name to build on. It is reset before the end, and so is never written.
_REF = b"refs/cortex/import"
_SETTINGS = (
    "-c",
    "fastimport.unpackLimit=0",
    "-c",
    "core.ignoreCase=false",
    "-c",
    "core.fsync=pack,pack-metadata",
)


class Draft(NamedTuple):
    """A commit: each path's blob, or None to remove it.

    It follows the last commit of its `branch`, and with `merges` that of another branch too.
    """

    message: Message
    files: Iterable[tuple[str, str | None]]
    author: str | None = None
    branch: int = 0
    merges: int | None = None


def write(
    git: Git,
    repository: Repository,
    prefix: str,
    parent: str,
    blobs: Iterable[bytes],
    drafts: Iterable[Draft],
) -> str:
    """Write the blobs, and then the drafts in branches that each begin at `parent`. Gives the last commit of branch 0.

    Git stores a blob as its difference from the one before, so those that are alike should come together.
    """
    contents = (b"blob\ndata %d\n%b\n" % (len(data), data) for data in blobs)
    (tip,) = run(git, chain(contents, _stream(repository, prefix, parent, drafts)))
    return repository.signed([tip], [parent])[tip]


def run(git: Git, stream: Iterable[bytes]) -> list[str]:
    """Feed git a stream that ends with `Commits.end`, and return the ids that were asked for there."""
    with git.start(*_SETTINGS, "fast-import", "--quiet", "--done", "--date-format=raw-permissive") as process:
        pipe = cast(IO[bytes], process.stdin)
        try:
            last = b""
            # A child that died says why through its exit status.
            with suppress(OSError):
                for chunk in stream:
                    pipe.write(last)
                    last = chunk
            # Git answers the last chunk, so it is sent while we read.
            return finish(process, last).decode().split()
        finally:
            process.kill()
            with suppress(OSError):
                pipe.close()


class Commits:
    """Puts commits in the words of `git fast-import`. `last` is the mark, such as ":1", of the one added last."""

    def __init__(self) -> None:
        self.last = ":0"

    def add(self, commit: RawCommit, files: Iterable[tuple[str, Entry | None]]) -> bytes:
        """Return a commit that is its first parent with these files changed. A parent may be a mark."""
        previous, self.last = self.last, f":{int(self.last[1:]) + 1}"
        lines = [] if commit.parents else [b"reset " + _REF]
        lines += [b"commit " + _REF, b"mark " + self.last.encode()]
        lines += [b"author " + commit.author.render(), b"committer " + commit.committer.render()]
        if commit.encoding != "UTF-8":
            lines.append(f"encoding {commit.encoding}".encode())
        lines += [b"data %d" % len(commit.message), commit.message]
        # Naming the first parent makes git load its tree again, so that is done only to change branches.
        lines += (f"from {parent}".encode() for parent in commit.parents[:1] if parent != previous)
        lines += (f"merge {parent}".encode() for parent in commit.parents[1:])
        for path, entry in files:
            quoted = b'"%b"' % re.sub(rb'["\\\x00-\x1f]', lambda found: b"\\%03o" % found[0][0], raw(path))
            lines.append(
                b"M %o %b %b" % (entry.mode, entry.blob.encode(), quoted) if entry else b"D " + quoted
            )
        return b"\n".join([*lines, b"\n"])

    def end(self, marks: Sequence[str]) -> bytes:
        """Return the end of the stream, which asks for the ids of these marks."""
        return "".join(f"get-mark {mark}\n" for mark in marks).encode() + b"reset %b\n\ndone\n" % _REF


def _stream(repository: Repository, prefix: str, parent: str, drafts: Iterable[Draft]) -> Iterator[bytes]:
    author, committer = repository.signatures(when.now(), when.now())
    writer = Commits()
    tips: dict[int, str] = {}
    for draft in drafts:
        # A name from elsewhere does not get this user's address.
        name = re.sub("[<>\n\0]", "", draft.author or author.name)
        email = author.email if name == author.name else ""
        # No version counts as later than its commit, and times that were parted may lie just ahead.
        dated = draft.message.time or 0
        commit = RawCommit(
            tree="",
            parents=(tips.get(draft.branch, parent), *(() if draft.merges is None else [tips[draft.merges]])),
            author=_person(name, email, dated),
            committer=_person(committer.name, committer.email, max(when.now(), dated)),
            message=trailers.render(draft.message).encode(),
        )
        yield writer.add(
            commit, ((prefix + path, Entry(blob) if blob else None) for path, blob in draft.files)
        )
        tips[draft.branch] = writer.last
    yield writer.end([tips[0]])


def _person(name: str, email: str, time: int) -> Person:
    return Person(name.encode(), email.encode(), max(time // SECOND, 0), 0)
