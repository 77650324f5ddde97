"""Which branch of which remote a base follows, as git's own configuration holds it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.storage.git.process import Git, detached, text
from cortex_git.storage.git.remote import Network, Upstream, address, redacted


def usual_branch(names: Sequence[str], default: str | None) -> str | None:
    """A remote's main branch. A bare repository's default often names one that nobody ever pushed."""
    usual = (name for name in ("main", "master") if name in names)
    return default or (names[0] if len(names) == 1 else next(usual, None))


class Tracking:
    """The current branch's tie to a remote. With `url`, that remote is added or pointed there."""

    def __init__(self, git: Git, url: str | None, network: Network) -> None:
        self._git = git
        self._network = network
        head = git.ask("symbolic-ref", "--quiet", "HEAD")
        if head is None:
            raise detached()
        self.local = head.removeprefix("refs/heads/")
        # The setting that keeps the remote's tips from before a rewrite.
        self._rewritten_key = f"branch.{self.local}.cortexrewritten"
        pairs = (line.partition("\n") for line in text(git.run("config", "-z", "--list")).split("\0"))
        self._config = {key: value for key, _, value in pairs}
        urls = {
            key[len("remote.") : -len(".url")]: value
            for key, value in self._config.items()
            if key.startswith("remote.") and key.endswith(".url")
        }
        followed = self._config.get(f"branch.{self.local}.remote")
        name = followed if followed in urls else next(iter(urls)) if len(urls) == 1 else "origin"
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
        merge = self._config.get(f"branch.{self.local}.merge") if followed == name else None
        self._chosen = merge is not None
        self.upstream = Upstream(name, (merge or self.local).removeprefix("refs/heads/"))

    def fetch(self) -> bool:
        """Fetch the upstream, choosing it the first time. False if the remote does not have it."""
        network = self._network
        if self._chosen:
            if network.fetch(self.upstream):
                return True
            if self._git.ask("rev-parse", "--quiet", "--verify", self.upstream.tracking):
                return False
        names, default = network.branches(self.upstream.remote)
        usual = usual_branch(names, default)
        if usual and self.upstream.branch not in names and not self._is_followed(usual):
            self.upstream = self.upstream._replace(branch=usual)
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

    def _is_followed(self, branch: str) -> bool:
        """Whether another local branch stands for this one, which makes ours a side branch."""
        ref = f"refs/heads/{branch}"
        own = f"branch.{self.local}.merge"
        merges = (value for key, value in self._config.items() if key.endswith(".merge") and key != own)
        return ref in merges or bool(self._git.ask("rev-parse", "--quiet", "--verify", ref))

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
