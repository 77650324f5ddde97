"""Streaming many commits into one pack through `git fast-import`, without moving any branch."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, cast

from cortex_git import when
from cortex_git.storage import trailers
from cortex_git.storage.git import Git, finish, raw
from cortex_git.storage.history import SECOND
from cortex_git.storage.repository import Repository
from cortex_git.storage.trailers import Message

# Git needs a name to build on. It is reset before the end, and so is never written.
_REF = b"refs/cortex/import"


class Draft(NamedTuple):
    """A commit: each path's bytes, or None to remove it.

    It follows the last commit of its `lane`, and with `merges` that of another lane too.
    """

    message: Message
    files: Iterable[tuple[str, bytes | None]]
    author: str | None = None
    lane: int = 0
    merges: int | None = None


def write(git: Git, repository: Repository, prefix: str, parent: str, drafts: Iterable[Draft]) -> str:
    """Write the drafts in lanes that each begin at `parent`, and give the last commit of lane 0."""
    settings = (
        "-c",
        "fastimport.unpackLimit=0",
        "-c",
        "core.ignoreCase=false",
        "-c",
        "core.fsync=pack,pack-metadata",
    )
    with git.start(*settings, "fast-import", "--quiet", "--done") as process:
        try:
            # A child that died says why through its exit status.
            with suppress(OSError):
                cast(IO[bytes], process.stdin).writelines(_stream(repository, prefix, parent, drafts))
            return finish(process).decode().strip()
        finally:
            process.kill()
            with suppress(OSError):
                cast(IO[bytes], process.stdin).close()


def _stream(repository: Repository, prefix: str, parent: str, drafts: Iterable[Draft]) -> Iterator[bytes]:
    author, committer = (repository.signature(role, when.now()) for role in ("AUTHOR", "COMMITTER"))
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
        # Naming the parent makes git load its tree again, so that is done only to change lanes.
        if draft.lane != current:
            yield b"from %b\n" % tips.get(draft.lane, parent.encode())
        if draft.merges is not None:
            yield b"merge %b\n" % tips[draft.merges]
        current, tips[draft.lane] = draft.lane, b":%d" % mark
        for path, data in draft.files:
            quoted = b'"%b"' % re.sub(
                rb'["\\\x00-\x1f]', lambda found: b"\\%03o" % found[0][0], raw(prefix + path)
            )
            if data is None:
                yield b"D %b\n" % quoted
            else:
                yield b"M 100644 inline %b\ndata %d\n%b\n" % (quoted, len(data), data)
        yield b"\n"
    yield b"get-mark %b\nreset %b\n\ndone\n" % (tips[0], _REF)


def _person(name: str, email: str, time: int) -> bytes:
    return f"{name} <{email}> {max(time // SECOND, 0)} +0000".encode()
