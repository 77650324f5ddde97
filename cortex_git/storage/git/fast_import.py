"""Streaming many commits into one pack through `git fast-import`, without moving any branch."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, cast

from cortex_git import when
from cortex_git.storage.git import trailers
from cortex_git.storage.git.history import SECOND
from cortex_git.storage.git.process import Git, finish, raw
from cortex_git.storage.git.repository import Repository
from cortex_git.storage.git.trailers import Message

# Git needs a name to build on. It is reset before the end, and so is never written.
_REF = b"refs/cortex/import"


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
    settings = (
        "-c",
        "fastimport.unpackLimit=0",
        "-c",
        "core.ignoreCase=false",
        "-c",
        "core.fsync=pack,pack-metadata",
    )
    with git.start(*settings, "fast-import", "--quiet", "--done") as process:
        pipe = cast(IO[bytes], process.stdin)
        try:
            # A child that died says why through its exit status.
            with suppress(OSError):
                pipe.writelines(b"blob\ndata %d\n%b\n" % (len(data), data) for data in blobs)
                pipe.writelines(_stream(repository, prefix, parent, drafts))
            tip = finish(process).decode().strip()
        finally:
            process.kill()
            with suppress(OSError):
                pipe.close()
    return repository.signed([tip], [parent])[tip]


def _stream(repository: Repository, prefix: str, parent: str, drafts: Iterable[Draft]) -> Iterator[bytes]:
    author, committer = repository.signatures(when.now(), when.now())
    tips: dict[int, bytes] = {}
    current = None
    for mark, draft in enumerate(drafts, 1):
        # A name from elsewhere does not get this user's address.
        name = re.sub("[<>\n\0]", "", draft.author or author.name)
        email = author.email if name == author.name else ""
        # No version counts as later than its commit, and times that were parted may lie just ahead.
        dated = draft.message.time or 0
        message = trailers.render(draft.message).encode()
        yield b"commit %b\nmark :%d\nauthor %b\ncommitter %b\ndata %d\n%b" % (
            *(_REF, mark, _person(name, email, dated)),
            *(_person(committer.name, committer.email, max(when.now(), dated)), len(message), message),
        )
        # Naming the parent makes git load its tree again, so that is done only to change branches.
        if draft.branch != current:
            yield b"from %b\n" % tips.get(draft.branch, parent.encode())
        if draft.merges is not None:
            yield b"merge %b\n" % tips[draft.merges]
        current, tips[draft.branch] = draft.branch, b":%d" % mark
        for path, blob in draft.files:
            quoted = b'"%b"' % re.sub(
                rb'["\\\x00-\x1f]', lambda found: b"\\%03o" % found[0][0], raw(prefix + path)
            )
            yield b"M 100644 %b %b\n" % (blob.encode(), quoted) if blob else b"D %b\n" % quoted
        yield b"\n"
    yield b"get-mark %b\nreset %b\n\ndone\n" % (tips[0], _REF)


def _person(name: str, email: str, time: int) -> bytes:
    return f"{name} <{email}> {max(time // SECOND, 0)} +0000".encode()
