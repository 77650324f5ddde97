"""Running the repository's `pre-commit` and `commit-msg` hooks as `git commit` would, on a change not yet made.

A hook expects the change to be staged, and to be in the files. So it is given a copy of git's index, and the files
are put in place for a *trial* and then put back. A journal of the trial lets the next command do that after a kill.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import TimeoutExpired
from typing import NamedTuple

from cortex_git.errors import HookRefused, StorageError
from cortex_git.hints import Hint
from cortex_git.notes.credentials import masked
from cortex_git.storage.git import trailers
from cortex_git.storage.git.process import STRICT, Git, Process, raw
from cortex_git.storage.git.repository import Entry, Move, Repository
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.file_writer import FileWriter
from cortex_git.storage.worktree.locks import IN_HOOK, Locks

PRE_COMMIT, COMMIT_MSG = BOTH = "pre-commit", "commit-msg"
_MOST_WORDS = 2000
_HEARTBEAT_SECONDS = 0.01


class Verdict(NamedTuple):
    """What the hooks let through: the change and the message as they left them.

    `unstaged` has the blob of each tried file that a hook rewrote on disk without staging it.
    """

    moves: list[Move]
    message: Message
    unstaged: Mapping[str, str]


class _Tried(NamedTuple):
    """A file on trial, by its path in the repository: the blobs of its exact bytes on disk, and its permissions."""

    path: str
    before: str | None
    during: str | None
    mode: int


class Hooks:
    """Every method needs our lock."""

    def __init__(self, location: Location, git: Git, repository: Repository, locks: Locks) -> None:
        self._location = location
        self._git = git
        self._repository = repository
        self._locks = locks
        self._journal = location.trial_file
        self._index = location.git_dir / "cortex-trial-index"
        self._env = {"GIT_INDEX_FILE": str(self._index)}
        self._exact = FileWriter(
            location.work, repository, lambda _, data: repository.blob_id(data), lambda _, data: data
        )

    def installed(self) -> dict[str, str]:
        """Return the file of each hook that git would run, by its name."""
        location, named = self._location, self._repository.settings.get("core.hooksPath")
        if named is None:
            folder = os.path.join(location.common_dir, "hooks")
        else:
            folder = os.path.join(location.work, os.path.expanduser(named or os.devnull))
        found = {name: os.path.join(folder, name) for name in BOTH}
        return {name: file for name, file in found.items() if os.access(file, os.X_OK)}

    def check(self, moves: Sequence[Move], message: Message, names: Sequence[str] = BOTH) -> Verdict:
        """Run the hooks on a change whose blobs are stored. Raises `HookRefused` with the words of one that fails.

        What a hook stages at other paths is not taken, since a commit holds only its writer's changes.
        """
        hooks = {name: file for name, file in self.installed().items() if name in names}
        if not hooks:
            return Verdict(list(moves), message, {})
        prefix, left = self._location.prefix, dict[str, str]()
        with self._locks.gits():
            try:
                self._stage(self._repository.head(), moves)
                with self._trial([move for move in moves if move.is_regular and not move.on_disk], left):
                    if PRE_COMMIT in hooks:
                        self._run(PRE_COMMIT, hooks[PRE_COMMIT])
                    if COMMIT_MSG in hooks:
                        message = self._reworded(hooks[COMMIT_MSG], message)
                    staged = self._staged()
            except HookRefused as error:
                # We cannot tell a hook's rewriting from a save that was made while it ran.
                for path, blob in list(left.items())[:3]:
                    error.hint = Hint(error.hint or "", f"; {_kept(path, blob)}")
                raise
            finally:
                if not self._journal.exists():
                    self._index.unlink(missing_ok=True)
        moves = [move._replace(new=staged.get(prefix + move.path)) for move in moves]
        return Verdict(moves, message, left)

    def put_unstaged(self, verdict: Verdict) -> None:
        """Once the change is committed, leave in the files what a hook did not stage, as git would."""
        for move in verdict.moves:
            if move.new and (blob := verdict.unstaged.get(move.path)):
                path = self._location.prefix + move.path
                written = self._repository.blob_id(
                    self._repository.to_disk(move.path, self._repository.read(move.new.blob))
                )
                if written != blob:
                    list(self._exact.put([Move(path, Entry(written), Entry(blob))]))

    def recover(self) -> list[str]:
        """Put back the files of a trial whose process died, and return a notice for each that a hook had rewritten.

        One that someone has saved since is left alone. The journal's time says when the process was last alive.
        """
        if not self._journal.exists():
            return []
        alive, notices = self._journal.stat().st_mtime_ns, []
        tried = list(map(_Tried._make, json.loads(self._journal.read_bytes())))
        staged: dict[str, Entry] = {}
        with suppress(StorageError):
            staged = self._staged()

        def is_ours(each: _Tried) -> bool:
            entry, blob = staged.get(each.path), self._on_disk(each.path)
            if blob in (each.before, each.during, entry and entry.blob):
                return True
            if blob and (self._location.work / each.path).stat().st_ctime_ns < alive:
                notices.append(f"an interrupted write was taken back; {_kept(each.path, blob)}")
                return True
            return False

        self._put_back(list(filter(is_ours, tried)))
        self._index.unlink(missing_ok=True)
        return notices

    def _stage(self, head: str | None, moves: Sequence[Move]) -> None:
        """Make an index that has HEAD with these moves. A copy of git's own knows which files are unchanged."""
        self._index.unlink(missing_ok=True)
        self._index.with_suffix(".lock").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copy2(self._location.git_dir / "index", self._index)
        self._git.run(*STRICT, "read-tree", *(("--reset", head) if head else ("--empty",)), env=self._env)
        lines = (
            f"{entry.mode if move.new else 0:o} {entry.blob}\t{self._location.prefix}{move.path}\0"
            for move in sorted(moves, key=lambda move: move.new is not None)
            if (entry := move.new or move.old)
        )
        self._git.run(*STRICT, "update-index", "-z", "--index-info", stdin=raw("".join(lines)), env=self._env)

    def _staged(self) -> dict[str, Entry]:
        listing = self._git.entries(*STRICT, "ls-files", "--stage", "-z", env=self._env)
        entries = (line.replace("\t", " ", 1).split(" ", 3) for line in listing)
        return {path: Entry(blob, int(mode, 8)) for mode, blob, _, path in entries}

    @contextmanager
    def _trial(self, moves: Sequence[Move], left: dict[str, str]) -> Iterator[None]:
        """Have the moves on disk for a while. `left` is given the blob of each file that changed meanwhile."""
        if not moves:
            yield
            return
        repository, prefix = self._repository, self._location.prefix
        leaving = {move.path.casefold() for move in moves if not move.new}
        tried = []
        for move in moves:
            path, during = prefix + move.path, None
            if move.new:
                during = self._store(repository.to_disk(move.path, repository.read(move.new.blob)))
            # Where case is ignored, the file at a new path may be the one that leaves under another spelling.
            before = None if move.new and move.path.casefold() in leaving else self._on_disk(path)
            mode = stat.S_IMODE(os.stat(self._location.work / path).st_mode) if before else 0
            tried.append(_Tried(path, before, during, mode))
        os.replace(files.stage(self._journal, json.dumps(tried).encode()), self._journal)
        files.flush_folder(self._journal.parent)
        try:
            list(self._exact.put([_move(each.path, each.before, each.during) for each in tried]))
            yield
        finally:
            for each in tried:
                if (blob := self._on_disk(each.path)) and blob not in (each.during, each.before):
                    left[each.path.removeprefix(prefix)] = blob
            self._put_back(tried)

    def _put_back(self, tried: Sequence[_Tried]) -> None:
        for each in sorted(tried, key=lambda each: each.before is not None):
            file = self._location.work / each.path
            if not files.obstacle(self._location.work, each.path, above=True):
                file.with_name(files.TEMPORARY).unlink(missing_ok=True)
            if (now := self._on_disk(each.path)) != each.before:
                list(self._exact.put([_move(each.path, now, each.before)]))
                if each.before:
                    with suppress(OSError):
                        file.chmod(each.mode)
            elif not now and not files.obstacle(self._location.work, each.path, above=True):
                files.prune(self._location.root, file.parent)
        self._journal.unlink()

    def _on_disk(self, path: str) -> str | None:
        """Store a file's exact bytes, so that they outlast whatever is done to it, and return their blob."""
        found = files.read(self._location.work, path)
        return self._store(found.data) if found else None

    def _store(self, data: bytes) -> str:
        self._repository.add_blobs([data])
        return self._repository.blob_id(data)

    def _reworded(self, hook: str, message: Message) -> Message:
        """Run commit-msg, and return the message with the text and the further trailers that it left."""
        file, given = self._location.git_dir / "COMMIT_EDITMSG", trailers.render(message)
        file.write_bytes(given.encode())
        try:
            self._run(COMMIT_MSG, hook, str(file))
            whole = file.read_bytes().decode(errors="replace")
        finally:
            file.unlink(missing_ok=True)
        body, start, rest = whole.partition("\nCreated-By: ")
        ours = set(given.splitlines())
        added = [line for line in (start + rest).splitlines() if line.strip() and line not in ours]
        more = [line for line in added if re.match(r"[\w-]+: ", line)]
        words = trailers.parse(f"{body}\n\nCreated-By: hook").text
        words = "\n\n".join([words, *(line for line in added if line not in more)])
        return message._replace(text=words, hook_trailers=tuple(more))

    def _run(self, name: str, *command: str) -> None:
        env = {
            **self._env,
            IN_HOOK: str(self._location.git_dir),
            "GIT_EDITOR": ":",
            # A hook is the user's program, and gets none of what we fix for git.
            "GIT_LITERAL_PATHSPECS": "0",
            "LC_ALL": os.environ.get("LC_ALL", ""),
        }
        # An alias runs at the top of the work tree, in the shell that git has on every system.
        # It writes to a file, since a daemon that it starts would hold a pipe open.
        alias = 'alias.cortex-hook=!exec </dev/null >"$CORTEX_HOOK_OUTPUT" 2>&1'
        log = self._location.git_dir / "cortex-hook-output"
        log.touch(0o600)
        try:
            env["CORTEX_HOOK_OUTPUT"] = str(log)
            with self._git.start("-c", alias, "cortex-hook", *command, env=env) as process:
                self._wait(process)
            output = log.read_bytes()
        finally:
            with suppress(OSError):
                log.unlink()
        if process.returncode:
            plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", masked(output.decode(errors="replace")))
            words = " | ".join(" ".join(line.split()) for line in plain.splitlines() if line.strip())
            words = words if len(words) <= _MOST_WORDS else f"...{words[-_MOST_WORDS:]}"
            raise HookRefused(name, words or f"it exited with status {process.returncode}")

    def _wait(self, process: Process) -> None:
        """Wait for a hook, and keep the time of a trial's journal current for `recover`."""
        try:
            while process.poll() is None:
                with suppress(TimeoutExpired):
                    process.wait(_HEARTBEAT_SECONDS)
                with suppress(FileNotFoundError):
                    os.utime(self._journal)
        finally:
            process.kill()


def _kept(path: str, blob: str) -> str:
    return f"{path} changed while a hook ran, and `git show {blob[:12]}` prints that"


def _move(path: str, old: str | None, new: str | None) -> Move:
    return Move(path, Entry(old) if old else None, Entry(new) if new else None)
