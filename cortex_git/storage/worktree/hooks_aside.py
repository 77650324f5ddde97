"""Running the repository's hooks on a proposed change, which must never be in the user's files, even for a moment."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from cortex_git.storage.git.process import STRICT, Git
from cortex_git.storage.git.repository import Move, Repository
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.hooks import BOTH, Hooks, Verdict
from cortex_git.storage.worktree.locks import Locks


class HooksAside(Hooks):
    """The hooks run in a stand-in for the work tree. It has the changed files, and links to everything else."""

    def __init__(self, location: Location, repository: Repository, locks: Locks) -> None:
        self._aside = location.state_dir / "proposed"
        git = Git(self._aside, {"GIT_DIR": str(location.git_dir), "GIT_WORK_TREE": str(self._aside)})
        super().__init__(location, git, repository, locks)

    def check(self, moves: Sequence[Move], message: Message, names: Sequence[str] = BOTH) -> Verdict:
        repository, prefix = self._repository, self._location.prefix
        # A killed process may have left one.
        shutil.rmtree(self._aside, ignore_errors=True)
        try:
            _link_around(self._location.work, self._aside, {prefix + move.path for move in moves})
            for move in moves:
                if move.new:
                    data = repository.to_disk(move.path, repository.read(move.new.blob))
                    with open(self._aside / prefix / move.path, "xb") as file:
                        file.write(data)
            verdict = super().check([move._replace(on_disk=True) for move in moves], message, names)
        finally:
            shutil.rmtree(self._aside, ignore_errors=True)
        return verdict._replace(moves=[move._replace(on_disk=False) for move in verdict.moves])

    def _stage(self, head: str | None, moves: Sequence[Move]) -> None:
        """Also tell git that the other files are unchanged, since it would take each link for a change."""
        super()._stage(head, moves)
        changed = {os.fsencode(self._location.prefix + move.path) for move in moves}
        listed = self._git.run(*STRICT, "ls-files", "-z", env=self._env).split(b"\0")[:-1]
        others = b"".join(path + b"\0" for path in listed if path not in changed)
        self._git.run(
            *STRICT, "update-index", "--assume-unchanged", "-z", "--stdin", stdin=others, env=self._env
        )


def _link_around(work: Path, aside: Path, paths: Collection[str]) -> None:
    """Make the folders that lead to these paths, and in them a link to each other thing that the work tree has."""
    folders = {PurePosixPath(), *(folder for path in paths for folder in PurePosixPath(path).parents)}
    for folder in folders:
        (aside / folder).mkdir(parents=True, exist_ok=True)
    taken = {str(each).casefold() for each in (*folders, *paths)}
    for folder in folders:
        # The folder may be new, and Windows lets only some users make links.
        with suppress(OSError):
            for entry in os.scandir(work / folder):
                if str(folder / entry.name).casefold() not in taken:
                    os.symlink(entry.path, aside / folder / entry.name, entry.is_dir())
