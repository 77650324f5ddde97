"""The methods that follow and change links."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.index.links import Link
    from cortex_git.operations.following import Graph, Links, LinkTarget


class Graphs(OpenBase):
    def links(self, node: str, *, at: When | None = None, depth: int = 1) -> Links:
        """The links from a node and to it, now or then. A greater `depth` follows each direction further."""
        from cortex_git.operations import following

        return self._store.read(lambda view: following.links(view, self._name(node), at, depth))

    def graph(self, node: str | None = None, *, at: When | None = None, depth: int = 1) -> Graph:
        """All nodes and links, or those within `depth` links of a node in either direction."""
        from cortex_git.operations import following

        name = None if node is None else self._name(node)
        return self._store.read(lambda view: following.graph(view, name, at, depth))

    def broken_links(self, *, at: When | None = None) -> list[Link]:
        """The links that lead to neither a node nor an attachment."""
        from cortex_git.index import links

        return self._store.read(lambda view: links.broken(view, view.moment(at)))

    def link_targets(self, node: str, *, at: When | None = None) -> list[LinkTarget]:
        """Where each of a node's links leads, to attachments too, in the order written."""
        from cortex_git.operations import following

        return self._store.read(lambda view: following.targets(view, self._name(node), at))

    def get_attachment(self, path: str, *, at: When | None = None) -> bytes:
        """The bytes, now or then, of a file that a node of that moment links to or embeds."""
        from cortex_git.operations import following

        return self._store.read(lambda view: following.attachment(view, path, at))
