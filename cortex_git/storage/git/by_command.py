"""Objects, the branch and git's rules through the `git` command, for what libgit2 cannot do.

That is SHA-256, reftable, a split or sparse index, and settings that only git finds.
"""

from __future__ import annotations

import os
import re
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from cortex_git.errors import WriteRefused
from cortex_git.storage.git.backend import PlainFolder
from cortex_git.storage.git.blobs import blob_id, read_object
from cortex_git.storage.git.process import (
    LOW_MEMORY,
    STRICT,
    Git,
    Process,
    failure,
    feed,
    missing,
    raw,
    stop,
    text,
)
from cortex_git.storage.git.raw_commits import DURABLE
from cortex_git.storage.git.settings import TRUSTED_SECONDS, GitSettings, file_state
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import folders_of

_ATTRIBUTES = ("filter", "working-tree-encoding", "text", "eol", "crlf", "ident")
_NO_VALUE = ("unspecified", "unset", "set")
# Earlier ones keep back the line which says that a ref is locked.
_LEAST_GIT = (2, 34)


class _Batch:
    """A git command that stays open, and answers each request on its standard input."""

    def __init__(self, git: Git, *args: str, env: Mapping[str, str] | None = None) -> None:
        self._start = partial(git.start, *args, env={"GIT_FLUSH": "1", **(env or {})})
        self._process: Process | None = None

    @contextmanager
    def asked(self, request: bytes) -> Iterator[IO[bytes]]:
        """Yield the pipe from which to read the whole answer."""
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = self._start()
            self._stop = weakref.finalize(self, stop, self._process)
        try:
            feed(self._process, [request], at_once=True)
            yield cast(IO[bytes], self._process.stdout)
        except BaseException:
            self.close()
            raise

    def fields(self, request: str, count: int) -> list[str]:
        """Return the `count` NUL-terminated fields that answer a request."""
        answer = b""
        with self.asked(raw(request) + b"\0") as pipe:
            while answer.count(b"\0") < count:
                if not (chunk := os.read(pipe.fileno(), 1 << 16)):
                    assert self._process and self._process.stderr
                    raise failure(self._process.stderr.read())
                answer += chunk
        return text(answer).split("\0")[:count]

    def close(self) -> None:
        if self._process is not None:
            self._process = None
            self._stop()


class ObjectsByCommand:
    """`Objects` in any format that git knows."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._reader = _Batch(git, *LOW_MEMORY, "cat-file", "--batch")
        self._checker = _Batch(git, "cat-file", "--batch-check=%(objecttype)")
        self._is_new_enough = False

    def close(self) -> None:
        self._reader.close()
        self._checker.close()

    def head(self) -> str | None:
        return self._git.ask("rev-parse", "--quiet", "--verify", "HEAD")

    def ref(self, name: str) -> str | None:
        return self._git.ask("show-ref", "--verify", "--hash", name)

    def kind(self, name: str) -> str | None:
        with self._checker.asked(f"{name}\n".encode()) as pipe:
            words = pipe.readline().decode().split()
        return words[0] if len(words) == 1 else None

    def read(self, name: str) -> bytes:
        with self._reader.asked(f"{name}\n".encode()) as pipe:
            if not (found := read_object(pipe)):
                raise missing(name)
        return found.data or b""

    def write(self, kind: str, data: bytes) -> str:
        command = ("hash-object", "-w", "--literally", "-t", kind, "--stdin")
        return self._git.run(*DURABLE, *command, stdin=data).decode().strip()

    def folder(self, tree: str | None) -> PlainFolder:
        return PlainFolder(self, tree)

    def move_branch(
        self, branch: str, old: str | None, new: str, reason: str, first: Callable[[], None]
    ) -> bool:
        self._check_version()
        # If we die, git sees its input end, and lets go of the branch without moving it.
        with self._git.start(*STRICT, *DURABLE, "update-ref", "-m", reason, "--stdin", apart=True) as process:
            answers, complaints = cast(IO[bytes], process.stdout), cast(IO[bytes], process.stderr)
            feed(
                process,
                [raw(f"start\nupdate {branch} {new} {old or '0' * len(new)}\nprepare\n")],
                at_once=True,
            )
            if b"prepare: ok\n" not in answers:
                complaint = complaints.read()
                if re.search(
                    rb"File exists|but expected|already exists|unable to resolve|cannot lock references",
                    complaint,
                ):
                    return False
                raise failure(complaint)
            if self._git.ask("symbolic-ref", "--quiet", "HEAD") != branch:
                return False
            first()
            feed(process, [b"commit\n"], close=True, at_once=True)
            complaint = complaints.read()
            if process.wait():
                raise failure(complaint)
        return True

    def _check_version(self) -> None:
        if not self._is_new_enough:
            if tuple(map(int, re.findall(rb"\d+", self._git.run("version"))[:2])) < _LEAST_GIT:
                raise WriteRefused("writing to a repository of this format needs git 2.34", "upgrade git")
            self._is_new_enough = True


class _RuleCheck:
    """`git check-attr` or `check-ignore`. Git reads each file of rules once, so it starts again if one changes."""

    def __init__(
        self, location: Location, settings: GitSettings, batch: _Batch, in_folders: str, in_git: str
    ) -> None:
        self._settings = settings
        self._work = location.work
        self._batch = batch
        self._in_folders = in_folders
        self._shared = str(location.common_dir / in_git)
        self._seen: dict[str, object] = {}
        self._expires = 0.0

    def ask(self, path: str, count: int) -> list[str]:
        """Return the `count` fields that git answers for a path."""
        names = path.split("/")
        files = (os.path.join(self._work, *names[:depth], self._in_folders) for depth in range(len(names)))
        states: dict[str, object] = {file: file_state(file) for file in (self._shared, *files)}
        states["settings"] = self._settings.all()
        # The time limit is for the rules that lie elsewhere, such as the user's own.
        if time.monotonic() > self._expires or any(
            self._seen.get(file, now) != now for file, now in states.items()
        ):
            self.close()
            self._expires = time.monotonic() + TRUSTED_SECONDS
        self._seen |= states
        # With "./", a name that begins with a colon is no pathspec.
        return self._batch.fields(f"./{path}", count)

    def close(self) -> None:
        self._batch.close()
        self._seen.clear()


class RulesByCommand:
    """`Rules` as git itself applies them. Nothing is started until a question is asked."""

    def __init__(self, location: Location, git: Git, settings: GitSettings) -> None:
        self._git = git
        self._work = location.work
        self._settings = settings
        attributes = _Batch(git, *STRICT, "check-attr", "-z", "--stdin", *_ATTRIBUTES)
        ignoring = ("check-ignore", "-z", "--stdin", "--no-index", "--verbose", "--non-matching")
        ignores = _Batch(git, *STRICT, *ignoring, env={"GIT_LITERAL_PATHSPECS": "0"})
        self._attributes = _RuleCheck(location, settings, attributes, ".gitattributes", "info/attributes")
        self._ignores = _RuleCheck(location, settings, ignores, ".gitignore", "info/exclude")

    def close(self) -> None:
        self._attributes.close()
        self._ignores.close()

    def is_ignored(self, path: str) -> bool:
        # Git refuses to look behind a symlink.
        if any(os.path.islink(self._work / folder) for folder in folders_of(path)):
            return False
        _, _, pattern, _ = self._ignores.ask(path, 4)
        return bool(pattern) and not pattern.startswith("!")

    def attribute(self, path: str, name: str) -> str | None:
        if name in _ATTRIBUTES:
            value = self._conversions(path)[name]
        else:
            value = self._git.entries(*STRICT, "check-attr", "-z", name, "--", path)[2]
        return None if value in _NO_VALUE else value

    def _conversions(self, path: str) -> dict[str, str]:
        fields = self._attributes.ask(path, 3 * len(_ATTRIBUTES))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def _may_convert(self, path: str, autocrlf: Sequence[str]) -> bool:
        """Whether any attribute applies, or `core.autocrlf` has none of these values."""
        ruled = any(value not in ("unspecified", "unset") for value in self._conversions(path).values())
        return ruled or (self._settings.get("core.autocrlf") or "false").lower() not in autocrlf

    def to_git(self, path: str, data: bytes) -> bytes:
        # Git prints only an id, unless it stores the blob, which a read must not. Few results are possible, though.
        spellings = {data, data if self._ends_stay(path, data) else data.replace(b"\r\n", b"\n")}
        if b"$Id:" in data and self._conversions(path)["ident"] == "set":
            spellings = {re.sub(rb"\$Id:[^$\n]*\$", b"$Id$", each) for each in spellings}
        if len(spellings) == 1:
            return spellings.pop()
        command = ("-c", "core.safecrlf=false", "hash-object", "--stdin", f"--path={path}")
        stored = self._git.run(*STRICT, *command, stdin=data).decode().strip()
        return next(each for each in spellings if blob_id(each, stored) == stored)

    def _ends_stay(self, path: str, data: bytes) -> bool:
        """Whether `git add` surely leaves the line ends. Where it guesses, it leaves those that are committed so."""
        if b"\r\n" not in data or not self._may_convert(path, ["false"]):
            return True
        listed = self._git.run(*STRICT, "ls-files", "--eol", "-z", "--", path)
        return bool(re.match(rb"i/(crlf|mixed) +w/\S* +attr/(text=auto| *\t)", listed))

    def to_disk(self, path: str, data: bytes) -> bytes:
        if not self._may_convert(path, ["false", "input"]):
            return data
        blob = self._git.run("hash-object", "-w", "--stdin", stdin=data).decode().strip()
        return self._git.run(*STRICT, "cat-file", "--filters", f"--path={path}", blob)
