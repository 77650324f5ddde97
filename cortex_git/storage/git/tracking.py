"""Which branch of which remote a base follows, as git's own configuration holds it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.storage.git import own_branch, provenance
from cortex_git.storage.git.process import Git, detached, text
from cortex_git.storage.git.remote import Network, Upstream, address, redacted
from cortex_git.storage.git.settings import listed

_MAIN = ("main", "master")


def usual_branch(names: Sequence[str], default: str | None) -> str | None:
    """A remote's main branch. A bare repository's default often names one that nobody ever pushed."""
    usual = (name for name in _MAIN if name in names)
    return default or (names[0] if len(names) == 1 else next(usual, None))


def may_push_to(git: Git, config: Mapping[str, str], local: str, upstream: str) -> bool:
    """Whether the branch that a local one tracks is its own. A topic branch often tracks the main one only to pull."""
    return (
        upstream in (local, config.get(f"branch.{local}.cortexjoined"))
        or config.get("push.default") in ("upstream", "tracking")
        or (_is_main(config, local) and not _has(git, f"refs/heads/{upstream}"))
    )


def _is_main(config: Mapping[str, str], branch: str) -> bool:
    return branch in (*_MAIN, config.get("init.defaultbranch"))


def _has(git: Git, ref: str) -> bool:
    return bool(git.ask("rev-parse", "--quiet", "--verify", ref))


def made_here(git: Git) -> set[str]:
    """Return the commits that did not come from a remote: those that none has, and those that the reflog saw made."""
    logged = provenance.reflog_entries(git, "HEAD")
    made = (commit for commit, reason in logged if re.match("commit|cortex: (?!sync with )", reason))
    return {*made, *text(git.run("rev-list", "HEAD", "--not", "--remotes", "--")).split()}


def has_had(git: Git, commit: str, path: str) -> bool:
    """Whether a file was at a path at some time before a commit."""
    return bool(git.ask("rev-list", "-1", "--full-history", f"{commit}^@", "--", path))


@contextmanager
def without_head(git: Git) -> Iterator[None]:
    """Put a new clone on a branch with no commits meanwhile, so that its files do not read as deleted."""
    branch = text(git.run("symbolic-ref", "HEAD")).strip()
    git.change("symbolic-ref", "HEAD", f"{branch}-not-checked-out")
    try:
        yield
    finally:
        git.change("symbolic-ref", "HEAD", branch)


class Tracking:
    """The current branch's tie to a remote. With `url`, that remote is added or pointed there.

    Work goes only where `git push` would send it, or to the remote's main branch from the one that stands for that.
    `passed_over` is an upstream that is not followed for this reason.
    """

    def __init__(self, git: Git, url: str | None, network: Network) -> None:
        self._git = git
        self._network = network
        head = git.ask("symbolic-ref", "--quiet", "HEAD")
        if head is None:
            raise detached()
        self.local = head.removeprefix("refs/heads/")
        # The setting that keeps the remote's tips from before a rewrite.
        self._rewritten_key = f"branch.{self.local}.cortexrewritten"
        self._config = dict(listed(git))
        urls = {
            key[len("remote.") : -len(".url")]: value
            for key, value in self._config.items()
            if key.startswith("remote.") and key.endswith(".url")
        }
        followed = self._config.get(f"branch.{self.local}.remote")
        pushed_to = map(self._config.get, (f"branch.{self.local}.pushremote", "remote.pushdefault"))
        known = [each for each in (*pushed_to, followed) if each and each in urls]
        name = known[0] if known else next(iter(urls)) if len(urls) == 1 else "origin"
        if url in urls:
            name = url
        elif url is not None:
            if self._point(name, urls.get(name), address(url)):
                followed = None
        elif name not in urls:
            raise InvalidInput(
                "this base has no remote to sync with",
                Hint("give one with ", Command("sync", "--remote URL")),
            )
        merge = self._config.get(f"branch.{self.local}.merge", "").removeprefix("refs/heads/")
        tracked = Upstream(followed, merge) if followed and followed in urls and merge else None
        self._chosen = tracked is not None
        self.upstream = Upstream(name, self.local)
        if tracked and tracked.remote == name and may_push_to(git, self._config, self.local, merge):
            self.upstream = tracked
        self.passed_over = None if tracked == self.upstream else tracked

    def fetch(self) -> bool:
        """Fetch the upstream, choosing it the first time. False if the remote does not have it."""
        network = self._network
        if self._chosen:
            if network.fetch(self.upstream):
                return True
            if self.passed_over or _has(self._git, self.upstream.tracking):
                return False
        names, default = network.branches(self.upstream.remote)
        # The other branches of a project's remote hold its code.
        usual = None if own_branch.SETTING in self._config else usual_branch(names, default)
        if usual and self.upstream.branch not in names and self._may_join(usual):
            self.upstream = self.upstream._replace(branch=usual)
            self._git.change("config", f"branch.{self.local}.cortexjoined", usual)
        self._git.change("config", f"branch.{self.local}.remote", self.upstream.remote)
        self._git.change("config", f"branch.{self.local}.merge", f"refs/heads/{self.upstream.branch}")
        self._chosen = True
        return self.upstream.branch in names and network.fetch(self.upstream)

    def tips_before_rewrite(self) -> list[str]:
        """Return the remote's old tips that `remember_rewrite` has kept."""
        return self._config.get(self._rewritten_key, "").split()

    def remember_rewrite(self, tips: Collection[str]) -> None:
        """Keep the remote's tips from before a rewrite in git's settings, since the reflog expires."""
        if len(tips) > 1:
            tips = (self._git.ask("merge-base", "--independent", *sorted(tips)[:500]) or "").split()
        if tips:
            self._git.change("config", self._rewritten_key, " ".join(tips))

    def unpushed_paths(self, commit: str) -> set[str]:
        """Return the paths written by the commits up to `commit` that no branch of the remote has."""
        unpushed = (commit, "--not", f"--remotes={self.upstream.remote}", "--")
        options = ("--format=", "--name-only", "-z", "--no-renames", "--root", "--no-show-signature")
        return set(map(text, self._git.fields("log", *options, "--diff-filter=d", *unpushed)))

    def _may_join(self, branch: str) -> bool:
        """Whether ours stands for the remote's main branch, which has another name, and is no side branch."""
        ref, own = f"refs/heads/{branch}", f"branch.{self.local}.merge"
        merges = (value for key, value in self._config.items() if key.endswith(".merge") and key != own)
        if ref in merges or _has(self._git, ref):
            return False
        fetched = f"refs/remotes/{self.upstream.remote}"
        refs = self._git.run("for-each-ref", "--format=%(refname)", "refs/heads", fetched).split()
        return _is_main(self._config, self.local) or len(refs) <= 1

    def _point(self, name: str, old: str | None, url: str) -> bool:
        """Give a remote its address. True if it is another repository, of which nothing is known yet."""
        if old is not None and redacted(old).rstrip("/") == redacted(url).rstrip("/"):
            if old != url:
                self._git.change("remote", "set-url", "--", name, url)
            return False
        if old is not None:
            # A slip in the address must not cost the remote that works.
            self._network.branches(url)
            # Where the old one's branches stood would read as a rewrite of the new one's. A rewrite
            # that was noticed stays noticed, since this may be the same repository by another address.
            self._git.change("remote", "remove", "--", name)
        self._git.change("remote", "add", "--", name, url)
        return True
