"""Running the system's git, which reads history and the work tree sooner than libgit2 can be imported."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from cortex_git.errors import StorageError, WriteRefused

# Git sets these for its hooks; inherited, they would point us at another repository.
_INHERITED = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
_FIXED = {"LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
if sys.platform == "win32":
    # Nor may what git starts be found in the base's folder.
    _FIXED["NoDefaultCurrentDirectoryInExePath"] = "1"
# Git would map whole packs, however large, and every page that it touched would count as ours.
LOW_MEMORY = ("-c", "core.packedGitWindowSize=16m", "-c", "core.packedGitLimit=128m")
# Git stops at a file among its refs that no ref may be named as, lest it prune what only that names. The commands
# that only walk history prune nothing, so they pass over it.
PASS_OVER = {"GIT_REF_PARANOIA": "0"}
_WALKS = frozenset({"log", "rev-list"})
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
# What counts as a change must not depend on the user's configuration.
STRICT = (
    *("-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false"),
    *("-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", *NO_HOOKS),
)

Process = subprocess.Popen[bytes]


def text(data: bytes) -> str:
    """A path as git stores it, such that `raw` gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def is_unicode(path: str) -> bool:
    """Whether a path's bytes were UTF-8. No other can be indexed."""
    return path.isascii() or not any("\udc80" <= char <= "\udcff" for char in path)


def raw(path: str) -> bytes:
    """Return the bytes that `text` was given."""
    return path.encode("utf-8", "surrogateescape")


def program() -> str:
    """Return git's full path.

    Windows looks for a bare name in the current folder first, and any system does for a relative entry of PATH. In a
    base, that would run whatever a remote has put there.
    """
    name = "git.exe" if sys.platform == "win32" else "git"
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if os.access(file := os.path.join(folder, name), os.X_OK) and os.path.isfile(file):
            return file
    raise StorageError("git is not installed", "install git and put it on PATH")


class Git:
    """The `git` command in one folder. No child ever inherits our standard input or output."""

    def __init__(self, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        self._extra = environment or {}

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        return {**inherited, **_FIXED, **self._extra}

    def start(self, *args: str, env: Mapping[str, str] | None = None, apart: bool = False) -> Process:
        return subprocess.Popen(
            [program(), *args],
            cwd=self._folder,
            env={**self.environment(), **(PASS_OVER if _WALKS.intersection(args) else {}), **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=apart,
        )

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return finish(self.start(*args, env=env), stdin)

    def change(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> None:
        """Run a brief command that takes a lock of git's, where a kill of our process group cannot strand it."""
        finish(self.start(*args, env=env, apart=True), stdin)

    def entries(self, *args: str, env: Mapping[str, str] | None = None) -> list[str]:
        """Return the NUL-terminated entries that a command prints, as `text`."""
        return text(self.run(*args, env=env)).split("\0")[:-1]

    def ask(self, *args: str) -> str | None:
        """The one-line answer of a command that fails to say no."""
        process = self.start(*args)
        answer, _ = process.communicate()
        return None if process.returncode else text(answer).strip()

    def fields(self, *args: str, stdin: Iterable[bytes] = ()) -> Iterator[bytes]:
        """Stream a command's NUL-terminated fields."""
        with self.start(*LOW_MEMORY, *args, env={"GIT_FLUSH": "0"}) as process:
            widen(process.stdin, process.stdout)
            feeder = feed(process, stdin, close=True)
            try:
                rest = b""
                while chunk := cast(IO[bytes], process.stdout).read(1 << 16):
                    *whole, rest = (rest + chunk).split(b"\0")
                    yield from whole
                complaint = cast(IO[bytes], process.stderr).read()
                if process.wait():
                    raise failure(complaint)
            finally:
                process.kill()
                feeder()


def widen(*pipes: IO[bytes] | None) -> None:
    """Let a child run further ahead of us, where the system allows it."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            for pipe in filter(None, pipes):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)


def stop(process: Process) -> None:
    """End a child, and close its pipes."""
    process.kill()
    with suppress(OSError), process:
        pass


def finish(process: Process, stdin: bytes = b"") -> bytes:
    """Feed a command, wait for it and return its output. Raises `StorageError` if it fails."""
    output, complaint = process.communicate(stdin)
    if process.returncode:
        raise failure(complaint)
    return output


def feed(
    process: Process, chunks: Iterable[bytes], *, close: bool = False, at_once: bool = False
) -> Callable[[], None]:
    """Write to a child from a thread, so that neither of us waits on a full pipe, or else `at_once`.

    Returns a function that waits for the writing to end.
    """
    pipe = cast(IO[bytes], process.stdin)

    def write() -> None:
        # A child that died says why through its exit status.
        with suppress(OSError, ValueError):
            try:
                pipe.writelines(chunks)
            finally:
                (pipe.close if close else pipe.flush)()

    if at_once:
        write()
        return lambda: None
    thread = threading.Thread(target=write, daemon=True)
    thread.start()
    return thread.join


def failure(complaint: bytes) -> StorageError:
    """Return the error for what a failed command wrote on stderr."""
    lines = [line.strip() for line in complaint.decode(errors="replace").splitlines() if line.strip()]
    cause = next((line for line in lines if line.startswith(("fatal:", "error:"))), "it was stopped")
    full = any(sign in complaint for sign in (b"No space left", b"Out of diskspace", b"quota exceeded"))
    return StorageError(
        f"git failed: {cause.split(': ', 1)[-1]}",
        "free some space on the disk" if full else "`git status` and `git fsck` in the base say more",
    )


def detached() -> WriteRefused:
    """Return the error for a write while no branch is checked out."""
    return WriteRefused("git's HEAD is detached", "return to a branch with `git switch`")


def missing(name: str) -> StorageError:
    """Return the error for an object that git cannot read."""
    return StorageError(
        f"git's object {name} is missing or damaged",
        "`git fsck` lists the damage; another clone can supply the object",
    )
