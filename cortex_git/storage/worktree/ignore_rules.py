"""Finding the untracked files that git ignored until someone else changed a `.gitignore`."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cortex_git.storage.git import provenance, trees
from cortex_git.storage.git.process import STRICT, Git, failure, raw, text
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.scan import Scan

RULES = ".gitignore"


class IgnoreRules:
    """Only the changes since the *settled* commit count: the last one at which no file was found uncovered.

    So a folder that the team stops ignoring is an ordinary one, once nothing private is left waiting in it.
    """

    def __init__(self, location: Location, git: Git) -> None:
        self._location = location
        self._git = git
        suffix = f"-{zlib.crc32(raw(location.prefix)):08x}" if location.prefix else ""
        self._file = location.git_dir / f"cortex-settled{suffix}"

    def settle(self, scan: Scan) -> None:
        """Note that no file of this scan is uncovered. If that is lost, more history is examined the next time."""
        if scan.head and not self._location.scope:
            # Truncating a file makes some file systems flush it, and an id is always of one length.
            with (
                suppress(OSError),
                open(os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as stream,
            ):
                stream.write(scan.head.encode())

    def uncovered(self, scan: Scan, paths: Collection[str]) -> set[str]:
        """Return those of these untracked paths that were ignored before a change that was not made on this clone."""
        if not (paths and scan.head) or (since := self._settled()) == scan.head:
            return set()
        prefix = self._location.prefix
        rules = {RULES} | {
            f"{folder}/{RULES}" for path in paths for folder in files.folders_of(prefix + path)
        }
        # Git reads these one to a line.
        rules = {rule for rule in rules if "\n" not in rule}
        changes = list(provenance.changes_to(self._git, map(raw, rules), since, scan.head))
        written = provenance.reflog(self._git).written if changes else set()
        earlier = {
            state
            for commit, *states in changes
            for state in states
            if commit not in written or commit == state
        }
        return {path for commit in earlier for path in self._ignored_at(commit, scan, rules, paths)}

    def _settled(self) -> str | None:
        try:
            commit = self._file.read_text("ascii", "replace")
        except FileNotFoundError:
            return provenance.cloned_at(self._git)
        return (
            self._git.ask("rev-parse", "-q", "--verify", f"{commit}^{{commit}}") if commit.isalnum() else None
        )

    def _ignored_at(self, commit: str, scan: Scan, rules: set[str], paths: Collection[str]) -> list[str]:
        """Ask git which paths it would ignore in a work tree that had only this commit's rules."""
        import tempfile

        location = self._location
        top = location._replace(root=location.work)
        untracked = {location.prefix + path for path, state in scan.dirty.items() if not state.committed}
        with tempfile.TemporaryDirectory() as scratch:
            for rule in rules & {*trees.paths(self._git, commit), *untracked}:
                data = trees.read_file(self._git, top, None if rule in untracked else commit, rule, None)
                Path(scratch, rule).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, rule).write_bytes(data or b"")
            # This command takes no literal pathspecs, so `./` keeps a name that begins with a colon a name.
            env = {"GIT_DIR": str(location.git_dir), "GIT_WORK_TREE": scratch, "GIT_LITERAL_PATHSPECS": "0"}
            process = Git(Path(scratch), env).start(*STRICT, "check-ignore", "--no-index", "-z", "--stdin")
            start = f"./{location.prefix}"
            listing, complaint = process.communicate(raw("".join(f"{start}{path}\0" for path in paths)))
        if process.returncode > 1:
            raise failure(complaint)
        return [path.removeprefix(start) for path in text(listing).split("\0")[:-1]]
