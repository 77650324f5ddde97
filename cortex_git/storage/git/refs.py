"""All that keeps old commits alive in a repository, namely its refs and stashes, and pointing it at new ones."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pygit2
from pygit2.enums import ObjectType

from cortex_git.storage.git.process import STRICT, Git, raw, text
from cortex_git.storage.git.repository import Repository
from cortex_git.storage.location import Location
from cortex_git.storage.worktree import files

Scrub = Callable[[bytes], bytes]


class Ref(NamedTuple):
    """A ref that is not symbolic. `commit` is what it leads to through any tags, if that is a commit."""

    name: str
    target: str
    commit: str | None
    upstream: str


class Refs:
    """The refs and stashes as they were when this was made."""

    def __init__(self, location: Location, git: Git, repository: Repository) -> None:
        self._git, self._repository = git, repository.libgit2
        self._stash_log = location.common_dir / "logs" / "refs" / "stash"
        # Every stash but the newest is only a line in this log.
        self._stash_lines = self._stash_log.read_bytes().splitlines() if self._stash_log.exists() else []
        self.stashes = [line[41:81].decode() for line in self._stash_lines]
        self.all = []
        listing = git.run("for-each-ref", "--format=%(refname) %(objectname) %(upstream) %(symref)")
        for line in text(listing).split("\n")[:-1]:
            name, target, upstream, symbolic = line.split(" ")
            if not symbolic:
                self.all.append(Ref(name, target, self._commit(target), upstream))
        self.tips = {*self.stashes, *(ref.commit for ref in self.all if ref.commit)}

    def _commit(self, target: str) -> str | None:
        found = self._repository[target]
        if isinstance(found, pygit2.Tag):
            return self._commit(str(found.target))
        return target if isinstance(found, pygit2.Commit) else None

    def move(self, new: Mapping[str, str], scrub: Scrub, *, but: str) -> dict[str, str]:
        """Follow the new ids, all at once and only if no ref has moved meanwhile. Gives the refs' new targets."""
        targets = {ref.name: self._follow(ref.target, new, scrub) for ref in self.all if ref.name != but}
        moved = [ref for ref in self.all if targets.get(ref.name, ref.target) != ref.target]
        updates = "".join(f"update {ref.name} {targets[ref.name]} {ref.target}\n" for ref in moved)
        self._git.change("-c", f"core.hooksPath={os.devnull}", "update-ref", "--stdin", stdin=raw(updates))
        if self._stash_lines:
            ids = ["0" * 40, *(new.get(stash, stash) for stash in self.stashes)]
            log = b"".join(
                f"{ids[place]} {ids[place + 1]}".encode() + scrub(line[81:]) + b"\n"
                for place, line in enumerate(self._stash_lines)
            )
            os.replace(files.stage(self._stash_log, log), self._stash_log)
        return {ref.name: targets[ref.name] for ref in moved}

    def _follow(self, target: str, new: Mapping[str, str], scrub: Scrub) -> str:
        tag = self._repository[target]
        if not isinstance(tag, pygit2.Tag):
            return new.get(target, target)
        start, kind, rest = tag.read_raw().split(b"\n", 2)
        lines = [b"object " + self._follow(str(tag.target), new, scrub).encode(), kind, scrub(rest)]
        if lines == [start, kind, rest]:
            return target
        unsigned = re.sub(
            rb"(?ms)^-----BEGIN (PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----.*", b"", b"\n".join(lines)
        )
        return str(self._repository.odb.write(ObjectType.TAG, unsigned))

    def pushes(self, moved: Mapping[str, str], branch: str) -> Iterator[str]:
        """The commands that bring the remotes up to these new targets, unless someone has pushed since."""
        current = next(ref for ref in self.all if ref.name == branch)
        for remote in text(self._git.run("remote")).split():
            tracking = f"refs/remotes/{remote}/"
            for ref in (ref for ref in self.all if ref.name in moved):
                source, there = moved[ref.name][:12], ref.name.replace(tracking, "refs/heads/", 1)
                if not ref.name.startswith((tracking, "refs/tags/")):
                    continue
                if ref.name == (current.upstream or branch.replace("refs/heads/", tracking, 1)):
                    if self._git.ask("merge-base", "--is-ancestor", source, branch) is None:
                        yield f"git merge {source}"
                    source = branch.removeprefix("refs/heads/")
                lease = f"--force-with-lease={there}:{ref.target}"
                yield shlex.join(["git", "push", lease, "--", remote, f"{source}:{there}"])


def containing(git: Git, commits: Sequence[str]) -> list[str]:
    """Return the names of the refs that reach any of these commits."""
    holding = [f"--contains={commit}" for commit in commits]
    return text(git.run("for-each-ref", "--format=%(refname)", *holding)).split() if holding else []


def delete(git: Git, names: Sequence[str]) -> None:
    """Delete these refs, all at once."""
    git.change(*STRICT, "update-ref", "--stdin", stdin=raw("".join(f"delete {name}\n" for name in names)))
