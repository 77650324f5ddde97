"""The files that only git itself can put on disk: those with a filter, and those whose name is not UTF-8."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cortex_git.errors import WriteRefused
from cortex_git.storage.git.process import STRICT, Git, is_unicode, raw, text
from cortex_git.storage.git.repository import Entry, Move, Repository
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.file_writer import Convert, FileWriter
from cortex_git.storage.worktree.transaction import Raced

_CONVERSIONS = ("filter", "working-tree-encoding")


def is_rules(path: str) -> bool:
    """Whether a file gives git's attributes to others."""
    return path.rpartition("/")[2] == ".gitattributes"


class FilteredFiles:
    """For a base that is its whole repository."""

    def __init__(self, location: Location, git: Git, repository: Repository) -> None:
        self._location = location
        self._git = git
        self._repository = repository
        self._stored: dict[tuple[str, str], str] = {}

    def needed(self, commit: str, moves: Sequence[Move]) -> set[str]:
        """The paths of regular files that need git, before the move to `commit` or after it."""
        paths = [move.path for move in moves if move.is_regular]
        found = {
            path
            for path in paths
            if not is_unicode(path) or any(self._repository.attribute(path, name) for name in _CONVERSIONS)
        }
        if any(is_rules(move.path) for move in moves):
            found.update(path for path, _ in self._attributes(commit, paths, _CONVERSIONS))
        return found

    def may_be_secret(self, path: str) -> bool:
        """Whether the file has a filter that could be encryption."""
        return self._repository.attribute(path, "filter") not in (None, "lfs")

    def secret_in(self, commit: str, paths: Collection[str]) -> set[str]:
        """The paths for which that is so by a commit's rules."""
        return {path for path, value in self._attributes(commit, paths, ["filter"]) if value != "lfs"}

    def holds(self, path: str, entry: Entry | None) -> bool:
        """Whether git would store this entry for the file, or with None whether there is no file."""
        return self._writer(lambda path, data: data).holds(path, entry)

    def put(self, commit: str, moves: Sequence[Move]) -> None:
        """Change the files, `.gitattributes` first, once every filter has done its work."""
        for move in moves:
            if not (self.holds(move.path, move.old) or self.holds(move.path, move.new)):
                raise _saved(move.path)
            files.check_writable(self._location.root, move.path)
        with self._staged(commit) as (scratch, env):
            self._git.run(
                *STRICT,
                *("checkout-index", "-z", "--stdin", f"--prefix={scratch.as_posix()}/files/"),
                stdin=b"".join(raw(move.path) + b"\0" for move in moves if move.new),
                # The base is locked now, so LFS must not download.
                env=env | {"GIT_LFS_SKIP_SMUDGE": "1"},
            )
            writer = self._writer(lambda path, _: (scratch / "files" / path).read_bytes())
            # No decrypted file may ever be on disk without its filter.
            for rules in (True, False):
                for move in writer.put([move for move in moves if is_rules(move.path) == rules]):
                    raise _saved(move.path)

    def _writer(self, to_disk: Convert) -> FileWriter:
        return FileWriter(self._location.root, self._repository, self._stored_id, to_disk)

    def _stored_id(self, path: str, data: bytes) -> str:
        """Return the blob that git would store for these bytes, by the rules on disk when they were first seen."""
        if (name := (path, self._repository.blob_id(data))) not in self._stored:
            self._stored[name] = text(
                self._git.run("hash-object", "--stdin", f"--path={path}", stdin=data)
            ).strip()
        return self._stored[name]

    def _attributes(self, commit: str, paths: Iterable[str], names: Iterable[str]) -> list[tuple[str, str]]:
        with self._staged(commit) as (_, env):
            asked = b"".join(raw(path) + b"\0" for path in paths)
            answer = self._git.run(
                *STRICT, "check-attr", "--cached", "-z", "--stdin", *names, stdin=asked, env=env
            )
        fields = text(answer).split("\0")
        pairs = zip(fields[::3], fields[2::3], strict=False)
        return [(path, value) for path, value in pairs if value not in ("unspecified", "unset", "set")]

    @contextmanager
    def _staged(self, commit: str) -> Iterator[tuple[Path, dict[str, str]]]:
        """A scratch folder, and the environment in which git's index is this commit."""
        self._location.state_dir.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._location.state_dir) as scratch:
            env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            self._git.run(*STRICT, "read-tree", commit, env=env)
            yield Path(scratch), env


def _saved(path: str) -> Raced:
    return Raced(
        WriteRefused(f"{path} was changed here and on the remote", "commit it with git, and sync again")
    )
