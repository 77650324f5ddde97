"""The methods that read a base, now or in the past."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cortex_git.api.base import OpenBase
from cortex_git.index import filters, names
from cortex_git.index.filters import Filters
from cortex_git.index.view import Moment
from cortex_git.model import Node, NodeDiff, NodeVersion, Status, TagCount
from cortex_git.operations import reading
from cortex_git.when import When


class Reads(OpenBase):
    def get_node(self, node: str, *, at: When | None = None, version: int | str | None = None) -> Node:
        """The node as it is now, at a time or commit, or in one of its versions."""
        return self._store.read(lambda view: reading.node(view, self._name(node), at, version))

    def get_node_at_time(self, node: str, at: When) -> Node | None:
        """The node as it was then, or None if it did not exist then."""
        return self._store.read(lambda view: reading.node_at(view, self._name(node), at))

    def get_node_history(self, node: str, *, limit: int = 0, offset: int = 0) -> list[NodeVersion]:
        """The node's versions, newest first."""
        return self._store.read(lambda view: reading.history(view, self._name(node), limit, offset))

    def list_nodes(
        self,
        *,
        at: When | None = None,
        tags: Sequence[str] = (),
        status: str | None = None,
        where: Mapping[str, object] | None = None,
        folder: str | None = None,
        limit: int = 0,
        offset: int = 0,
    ) -> list[NodeVersion]:
        """The nodes that exist now or existed then, by path."""
        only = Filters(tags, status, where, folder)
        return self._store.read(lambda view: reading.listing(view, at, only, limit, offset))

    def tags(self, *, at: When | None = None) -> list[TagCount]:
        """Every tag in frontmatter or text, most used first."""
        return self._store.read(lambda view: filters.tag_counts(view, view.moment(at)))

    def diff_versions(self, node: str, v1: int | str | None = None, v2: int | str | None = None) -> NodeDiff:
        """From `v1` to `v2`. `v2` defaults to the last version, and `v1` to the one that `v2` was made from."""
        from cortex_git.operations import comparing

        return self._store.read(lambda view: comparing.versions(view, self._name(node), v1, v2))

    def diff_times(self, node: str, start: When, end: When | None = None) -> NodeDiff:
        """From the node's state at the start of `start` to that at the end of `end`, or now."""
        from cortex_git.operations import comparing

        return self._store.read(lambda view: comparing.times(view, self._name(node), start, end))

    def diff_base(self, start: When, end: When | None = None) -> list[NodeDiff]:
        """The same for every node that differs, by path."""
        from cortex_git.operations import comparing

        return self._store.read(lambda view: comparing.base(view, start, end))

    def log(
        self,
        *,
        since: When | None = None,
        until: When | None = None,
        created_by: str | None = None,
        run: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[NodeVersion]:
        """The versions of all nodes, newest first: by default all of a run or since a time, else the last 50."""
        return self._store.read(lambda view: reading.log(view, since, until, created_by, run, limit, offset))

    def status(self) -> Status:
        """The number of nodes and of broken links, the pending edits, the conflicts and the unreadable files."""
        return reading.status(self._store)

    def complete(self, prefix: str) -> list[str]:
        """The names of current nodes that begin with `prefix`."""
        return self._store.read(lambda view: names.completions(view, prefix))

    def describe_time(self, at: When, *, start: bool = False) -> str:
        """The instant or commit that `at` means, in a form that can be typed again."""
        return str(Moment.typed(self._store.git, at, start=start))
