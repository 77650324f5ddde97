"""The refs that hold proposals."""

from __future__ import annotations

import re
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import unquote

from cortex_git.errors import InvalidInput, ProposalNotFound
from cortex_git.hints import Command, Hint
from cortex_git.storage.git import branches, history
from cortex_git.storage.git.process import detached
from cortex_git.store import Store

OPEN, REVIEWED = branches.PROPOSAL_KINDS
_LONGEST = 200


def escaped(name: str) -> str:
    """Return a name as it can stand in a ref, with `%XX` for each byte that git or a file system might refuse."""
    unsafe = r"[^\w.-]|(?<!\w)\.|\.(?!\w)|\.(?=lock$)"
    return re.sub(unsafe, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def check_name(name: str) -> None:
    """Raise `InvalidInput` unless a proposal can have this name."""
    if not (name.strip() and name.isprintable() and len(escaped(name).encode()) <= _LONGEST):
        raise InvalidInput(
            f"{name[:_LONGEST]!r} cannot name a proposal", "use a short name, such as claude-code"
        )


def folder(branch: str, kind: str, prefix: str = "") -> str:
    """Return what the names of a branch's OPEN or REVIEWED branches begin with, such as `main-proposals/`.

    `prefix` is an embedded base's folder, since a repository can hold several bases.
    """
    base = f"-{escaped(prefix.rstrip('/'))}" if prefix else ""
    return f"{branch.removeprefix('refs/heads/')}{base}-{kind}/"


class Refs(NamedTuple):
    """The full names of a proposal's refs. `merged` remembers its last merge with the base's branch."""

    open: str
    reviewed: str
    merged: str

    @classmethod
    def of(cls, branch: str, prefix: str, name: str) -> Refs:
        """Return the refs of a proposal for a branch. `prefix` is an embedded base's folder."""
        own, reviewed = (folder(branch, kind, prefix) + escaped(name) for kind in (OPEN, REVIEWED))
        return cls(f"refs/heads/{own}", f"refs/heads/{reviewed}", f"refs/cortex/{own}")


class Branches:
    """The proposals for the branch that is checked out, as the refs stood when this was made.

    `head` is that branch's commit. Where this clone has no branch of its own for a proposal, a remote's counts.
    """

    def __init__(self, store: Store) -> None:
        self._git, self._prefix = store.git, store.location.prefix
        self.branch, self.tips, self.parents = branches.listing(store.git)
        self.head = self.tips.get(self.branch or "", "")
        self._merge_bases = cache(partial(history.merge_bases, store.git))

    def refs(self, name: str) -> Refs:
        if self.branch is None:
            raise detached()
        check_name(name)
        return Refs.of(self.branch, self._prefix, name)

    def names(self, *kinds: str) -> list[str]:
        """Return the proposals that have an OPEN or a REVIEWED branch, here or on a remote."""
        if self.branch is None:
            return []
        folders = "|".join(re.escape(folder(self.branch, kind, self._prefix)) for kind in kinds)
        found = (re.fullmatch(f"refs/(?:heads|remotes/[^/]+)/(?:{folders})(.+)", ref) for ref in self.tips)
        return sorted(filter(None, {name_in(each[1]) for each in found if each}))

    def reviewed(self, name: str) -> str | None:
        """Return the tip of a proposal's reviewed commits, if it has any."""
        return self._here_or_remote(self.refs(name).reviewed)

    def tip(self, name: str) -> str | None:
        """Return the tip of a proposal's branch, unless all of it has landed or been reviewed."""
        tip = self._here_or_remote(self.refs(name).open)
        if not tip or self.bases(tip) == [tip] or branches.contains(self._git, self.reviewed(name), tip):
            return None
        return tip

    def bases(self, tip: str) -> list[str]:
        """Return the nearest common ancestors of `head` and a commit."""
        return self._merge_bases(self.head, tip)

    def move(self, ref: str, commit: str | None) -> None:
        """Point a ref at a commit, or delete it. This fails if someone else has moved it."""
        branches.move(self._git, ref, commit, self.tips.get(ref))
        self.tips.pop(ref, None)
        if commit:
            self.tips[ref] = commit

    def _here_or_remote(self, ref: str) -> str | None:
        remote = re.compile(f"refs/remotes/[^/]+/{re.escape(ref.removeprefix('refs/heads/'))}")
        return self.tips.get(ref) or next(
            (tip for name, tip in self.tips.items() if remote.fullmatch(name)), None
        )


def name_in(ending: str) -> str | None:
    """Return the proposal's name that the last part of a ref stands for, or None if no name would give it."""
    name = unquote(ending)
    is_valid = name.strip() and name.isprintable() and len(ending.encode(errors="replace")) <= _LONGEST
    return name if is_valid and escaped(name) == ending else None


def not_open(name: str) -> ProposalNotFound:
    """Return the error for a name that no open proposal has."""
    return ProposalNotFound(f'no open proposal is named "{name}"', Hint(Command("review"), " lists them"))
