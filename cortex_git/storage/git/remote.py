"""Talking to a remote through the system's git, so that the user's keys, helpers and proxies work."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from cortex_git.errors import (
    CortexError,
    InvalidInput,
    LoginRefused,
    PushRejected,
    RemoteUnreachable,
    StorageError,
)
from cortex_git.storage.git import stray_refs
from cortex_git.storage.git.branches import PROPOSAL_KINDS
from cortex_git.storage.git.process import PASS_OVER, Git, program, raw, text

# Long enough to find a password and type it.
_TYPING_SECONDS = 300.0
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}
# A pre-push hook that looks through `*.md` must find those files, as it does under plain git.
_FOR_HOOKS = {"GIT_LITERAL_PATHSPECS": "0"}
_PORCELAIN = r"(?m)^(To \S.*|Done|[ +*!=-]\t\S+:refs/.*)$"
_LOGIN = (
    r"Authentication failed|could not read (Username|Password)|Permission denied \(|"
    r"Host key verification failed|returned error: 40[13]"
)
_RACE = r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value|reference already exists"
_UNWRITABLE = r"Permission denied|couldn't write"
_DISK = r"No space left|Out of diskspace|Read-only file system|unable to update local ref"
_PROGRESS = r"(remote: )?((\w+ (objects|deltas)|Checking connectivity):|Total \d|Delta compr)"
_NOISE = rf"{_PROGRESS}|hint:|Cloning into|From "


class Upstream(NamedTuple):
    """A branch of a remote, both by their short names."""

    remote: str
    branch: str

    @property
    def tracking(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}"

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"


class Answer(NamedTuple):
    """How a git command ended. `complaint` is fit to show, and `errors` is all that it was made from."""

    failed: bool
    output: str
    complaint: str
    errors: bytes


def address(url: str | os.PathLike[str]) -> str:
    """A URL as typed, or a folder's path made to hold from anywhere."""
    url = os.fspath(url)
    if not url.strip() or url.startswith("-") or not url.isprintable():
        raise InvalidInput(
            f"{redacted(url)!r} is not a remote's address", "give a git URL, or the path of a repository"
        )
    is_path = ":" not in url.partition("/")[0] or os.path.splitdrive(url)[0]
    return os.path.abspath(os.path.expanduser(url)) if is_path else url


def redacted(message: str) -> str:
    """Text without the credentials of any URL in it."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", re.sub(r"(?<=://)\S*@", "", message))


class Network:
    """Git's commands that reach out. One that is silent for `timeout` seconds is stopped.

    With `prompt`, a refused login is tried once more with the terminal, where git and ssh ask their questions.
    `has_stray_refs` makes git pass over the files among its refs that it would stop at.
    """

    def __init__(self, folder: Path, timeout: float, prompt: bool, *, has_stray_refs: bool = False) -> None:
        if not timeout > 0:
            raise InvalidInput(f"{timeout} is no time to wait", "give a number of seconds above 0")
        self._folder = folder
        self._timeout = timeout
        self._may_prompt = prompt
        self._prompting = False
        self._options = stray_refs.NO_PRUNING if has_stray_refs else ()
        self._environment = PASS_OVER if has_stray_refs else {}

    def branches(self, remote: str) -> tuple[list[str], str | None]:
        """The remote's branches, and its default one if that exists."""
        listing = self._need(redacted(remote), "ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*")
        names = re.findall(r"(?m)^\w+\trefs/heads/(.+)$", listing)
        default = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", listing)
        return names, default[1] if default and default[1] in names else None

    def fetch(self, upstream: Upstream) -> bool:
        """Bring the tracking branch up to date, with those of its proposals. False if the remote has no such branch."""
        # The reflog is the evidence of a rewrite. A pack, unlike loose objects, is synced and shows progress.
        command = (
            *("-c", "core.logAllRefUpdates=true", "-c", "fetch.unpackLimit=1", "fetch", "--progress"),
            *("--no-write-fetch-head", "--recurse-submodules=no", "--prune", "--", upstream.remote),
            *(
                f"+refs/heads/{upstream.branch}-{kind}/*:{upstream.tracking}-{kind}/*"
                for kind in PROPOSAL_KINDS
            ),
            f"+refs/heads/{upstream.branch}:{upstream.tracking}",
        )
        answer = self._run(upstream.remote, command)
        if answer.failed and re.search(_RACE, answer.complaint):
            # Another process fetched at the same moment.
            answer = self._run(upstream.remote, command)
        if answer.failed and "couldn't find remote ref" not in answer.complaint:
            raise _unreachable(upstream.remote, answer)
        return not answer.failed

    def unshallow(self, upstream: Upstream) -> None:
        """Fetch the history that a shallow clone lacks."""
        self._need(
            upstream.remote, "fetch", "--progress", "--unshallow", "--", upstream.remote, upstream.branch
        )

    def push(self, upstream: Upstream, commit: str, *, replacing: str | None = None) -> bool:
        """Move the remote's branch forward. False if someone else moved it first.

        With `replacing`, it goes from exactly that commit to any other. An empty id stands for no branch.
        """
        options = ["--porcelain", "--progress", "--no-follow-tags", "--recurse-submodules=no"]
        if replacing is not None:
            options.append(f"--force-with-lease=refs/heads/{upstream.branch}:{replacing}")
        refspec = f"{commit}:refs/heads/{upstream.branch}"
        answer = self._run(upstream.remote, ("push", *options, "--", upstream.remote, refspec))
        if not answer.failed:
            return True
        verdict = "".join(re.findall(r"(?m)^!\t.*\t(.*)$", answer.output))
        if verdict and re.search(_RACE, verdict) and not re.search(_UNWRITABLE, answer.complaint):
            return False
        if verdict or b"failed to push some refs" in answer.errors:
            why = _summary(
                answer.errors.rpartition(b"failed to push some refs")[0] or answer.errors, _PROGRESS
            )
            # Git leaves what a pre-push hook prints among its own output.
            printed = _summary(raw(re.sub(_PORCELAIN, "", answer.output)), _PROGRESS)
            if verdict:
                raise PushRejected(
                    f"{upstream} rejected the push: {f'{why} {redacted(verdict)}'.strip()}",
                    "your changes are committed here; sync again when the remote will take them",
                )
            raise PushRejected(
                f"the push to {upstream} was stopped: "
                f"{'; '.join(filter(None, [printed, why])) or 'no reason was given'}",
                "your changes are committed here; mend what the pre-push hook objects to, and sync again",
            )
        raise _unreachable(upstream.remote, answer)

    def clone(self, url: str, folder: Path) -> None:
        """Copy a repository, but write none of its files yet."""
        options = ("--progress", "--no-checkout", "--origin=origin")
        self._need(redacted(url), "clone", *options, "--", url, str(folder))

    def _need(self, remote: str, *args: str) -> str:
        answer = self._run(remote, args)
        if answer.failed:
            raise _unreachable(remote, answer)
        return answer.output

    def _run(self, remote: str, args: tuple[str, ...]) -> Answer:
        seconds = max(self._timeout, _TYPING_SECONDS) if self._prompting else self._timeout
        prompts = {} if self._prompting else _NO_PROMPTS
        env = Git(self._folder, {**_FOR_HOOKS, **self._environment, **prompts}).environment()
        # Files and not pipes, which a helper that outlives git, such as a shared ssh connection, would hold open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as complaints:
            try:
                process = subprocess.Popen(
                    [program(), *self._options, *args],
                    cwd=self._folder,
                    env=env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=complaints,
                    # Without a terminal of its own, ssh cannot ask either.
                    start_new_session=not self._prompting,
                    creationflags=0 if self._prompting else getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except FileNotFoundError as error:
                raise StorageError("git is not installed", "install git and put it on PATH") from error
            if not _finishes(process, complaints, seconds):
                raise RemoteUnreachable(
                    f"{remote} did not answer for {seconds:g} seconds",
                    "your work here is intact; try again, or allow longer with --timeout",
                )
            output.seek(0)
            complaints.seek(0)
            errors = complaints.read()
            answer = Answer(process.returncode != 0, text(output.read()), _summary(errors), errors)
        if answer.failed and self._may_prompt and not self._prompting and re.search(_LOGIN, answer.complaint):
            self._prompting = True
            return self._run(remote, args)
        return answer


def _finishes(process: subprocess.Popen[bytes], progress: IO[bytes], seconds: float) -> bool:
    """Wait for as long as the process keeps reporting, so that a big transfer is not taken for a hang."""
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    heard, since = 0, time.monotonic()
    try:
        while waiter.is_alive() and time.monotonic() - since < seconds:
            waiter.join(min(seconds, 0.25))
            if (size := os.fstat(progress.fileno()).st_size) != heard:
                heard, since = size, time.monotonic()
        return not waiter.is_alive()
    finally:
        if process.returncode is None:
            _stop(process)
            waiter.join(5)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End git and the helpers that it started, in the way that lets it remove its locks."""
    if sys.platform == "win32":
        # A bare name would be looked for in the current folder, which may be the base.
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/T", "/F", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            (os.killpg if os.getpgid(process.pid) == process.pid else os.kill)(process.pid, signal.SIGTERM)


def _summary(complaints: bytes, noise: str = _NOISE) -> str:
    """What git and the host said, on one line and without the progress."""
    said = complaints.decode(errors="replace").partition("Please make sure you have")[0]
    lines = (redacted(line) for line in said.splitlines() if not re.match(noise, line))
    bare = (re.sub(r"\A((remote|fatal|error): *)+", "", line).strip() for line in lines)
    return "".join(filter(str.isprintable, "; ".join(dict.fromkeys(filter(None, bare)))))[:2000]


def _unreachable(remote: str, answer: Answer) -> CortexError:
    if re.search(_DISK, answer.complaint):
        return StorageError(
            f"git could not store what it exchanged with {remote}: {answer.complaint}",
            "check the disk's space and permissions, and delete a lock file that no running git holds",
        )
    if re.search("hash algorithm|mismatched algorithms", answer.complaint):
        return StorageError(
            f"one of this base and {remote} uses SHA-1 and the other SHA-256, and git cannot join them",
            "make the remote with `git init --bare --object-format=NAME`, "
            "where NAME is what `git rev-parse --show-object-format` prints in the base",
        )
    if re.search(_LOGIN, answer.complaint):
        return LoginRefused(
            f"{remote} refused the login: {answer.complaint}",
            "give git a key or a credential helper for this host; your work here is intact",
        )
    return RemoteUnreachable(
        f"cannot reach {remote}: {answer.complaint or 'git was stopped'}",
        "check the network and the address; your work here is intact",
    )
