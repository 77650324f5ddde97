"""All that keeps old commits alive in a repository, namely its refs and stashes, and pointing it at new ones."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cortex_git.storage.git.branches import contains
from cortex_git.storage.git.process import NO_HOOKS, Git, raw, text
from cortex_git.storage.git.reflogs import Stashes
from cortex_git.storage.git.repository import Repository
from cortex_git.storage.git.tracking import may_push_to
from cortex_git.storage.location import Location

Scrub = Callable[[bytes], bytes]

# Where a replay keeps the commits that it replaced. Nothing pushes these refs.
BACKUPS = "refs/cortex/"


class Ref(NamedTuple):
    """A ref that is not symbolic. `commit` is what it leads to through any tags, if that is a commit."""

    name: str
    target: str
    commit: str | None
    upstream: str


class Refs:
    """The refs and stashes as they were when this was made."""

    def __init__(self, location: Location, git: Git, repository: Repository) -> None:
        self._git, self._objects = git, repository.objects
        self._stashes = Stashes(location, git)
        self.stashes = self._stashes.commits
        self._settings = repository.settings.all()
        self.all = []
        listing = git.run("for-each-ref", "--format=%(refname) %(objectname) %(upstream) %(symref)")
        for line in text(listing).split("\n")[:-1]:
            name, target, upstream, symbolic = line.split(" ")
            if not symbolic:
                self.all.append(Ref(name, target, self._commit(target), upstream))
        self.tips = {*self.stashes, *(ref.commit for ref in self.all if ref.commit)}

    def _commit(self, target: str) -> str | None:
        if (kind := self._objects.kind(target)) == "tag":
            return self._commit(self._objects.read(target).split(maxsplit=2)[1].decode())
        return target if kind == "commit" else None

    def move(self, new: Mapping[str, str], scrub: Scrub, *, but: str) -> dict[str, str]:
        """Follow the new ids, all at once and only if no ref has moved meanwhile. Gives the refs' new targets."""
        targets = {ref.name: self._follow(ref.target, new, scrub) for ref in self.all if ref.name != but}
        moved = [ref for ref in self.all if targets.get(ref.name, ref.target) != ref.target]
        updates = "".join(f"update {ref.name} {targets[ref.name]} {ref.target}\n" for ref in moved)
        self._git.change(*NO_HOOKS, "update-ref", "--stdin", stdin=raw(updates))
        self._stashes.rewrite(new, scrub)
        return {ref.name: targets[ref.name] for ref in moved}

    def _follow(self, target: str, new: Mapping[str, str], scrub: Scrub) -> str:
        if self._objects.kind(target) != "tag":
            return new.get(target, target)
        start, kind, rest = self._objects.read(target).split(b"\n", 2)
        lines = [b"object " + self._follow(start.split()[1].decode(), new, scrub).encode(), kind, scrub(rest)]
        if lines == [start, kind, rest]:
            return target
        unsigned = re.sub(
            rb"(?ms)^-----BEGIN (PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----.*", b"", b"\n".join(lines)
        )
        return self._objects.write("tag", unsigned)

    def pushes(self, moved: Mapping[str, str], branch: str) -> Iterator[str]:
        """The commands that bring the remotes up to these new targets, unless someone has pushed since."""
        current = next(ref for ref in self.all if ref.name == branch)
        local = branch.removeprefix("refs/heads/")
        for remote in text(self._git.run("remote")).split():
            tracking = f"refs/remotes/{remote}/"
            for ref in (ref for ref in self.all if ref.name in moved):
                source, there = moved[ref.name][:12], ref.name.replace(tracking, "refs/heads/", 1)
                if not ref.name.startswith((tracking, "refs/tags/")):
                    continue
                name = ref.name.removeprefix(tracking)
                is_followed = ref.name == current.upstream and may_push_to(
                    self._git, self._settings, local, name
                )
                if is_followed or name == local:
                    if not contains(self._git, branch, source):
                        yield f"git merge {source}"
                    source = local
                lease = f"--force-with-lease={there}:{ref.target}"
                yield shlex.join(["git", "push", lease, "--", remote, f"{source}:{there}"])


def containing(git: Git, commits: Sequence[str]) -> list[str]:
    """Return the names of the refs that reach any of these commits."""
    holding = [f"--contains={commit}" for commit in commits]
    return text(git.run("for-each-ref", "--format=%(refname)", *holding)).split() if holding else []
