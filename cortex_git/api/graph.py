"""The methods that follow and change links."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase
from cortex_git.model import Node, NodeVersion
from cortex_git.storage.trailers import Message
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.index.links import Link
    from cortex_git.operations.graph.following import Graph, Links, LinkTarget


class Graphs(OpenBase):
    def links(self, node: str, *, at: When | None = None, depth: int = 1) -> Links:
        """The links from a node and to it, now or then. A greater `depth` follows each direction further."""
        from cortex_git.operations.graph import following

        return self._store.read(lambda view: following.links(view, self._name(node), at, depth))

    def graph(self, node: str | None = None, *, at: When | None = None, depth: int = 1) -> Graph:
        """All nodes and links, or those within `depth` links of a node in either direction."""
        from cortex_git.operations.graph import following

        name = None if node is None else self._name(node)
        return self._store.read(lambda view: following.graph(view, name, at, depth))

    def broken_links(self, *, at: When | None = None) -> list[Link]:
        """The links that lead to neither a node nor an attachment."""
        from cortex_git.index import links

        return self._store.read(lambda view: links.broken(view, view.moment(at)))

    def link_targets(self, node: str, *, at: When | None = None) -> list[LinkTarget]:
        """Where each of a node's links leads, to attachments too, in the order written."""
        from cortex_git.operations.graph import following

        return self._store.read(lambda view: following.targets(view, self._name(node), at))

    def get_attachment(self, path: str, *, at: When | None = None) -> bytes:
        """The bytes, now or then, of a file that a node of that moment links to or embeds."""
        from cortex_git.operations.graph import following

        return self._store.read(lambda view: following.attachment(view, path, at))

    def link(
        self,
        node: str,
        target: str,
        relation: str | None = None,
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Give a node a link to another, unless it has one: in the field `relation`, or at the end of its text."""
        from cortex_git.operations.graph import linking

        label = Message(message or "", created_by, run)
        return linking.link(self._store, self._name(node), self._name(target), relation, label)

    def unlink(
        self,
        node: str,
        target: str,
        relation: str | None = None,
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Remove a node's links to another, or only those in the field `relation`. A sentence keeps its words."""
        from cortex_git.operations.graph import linking

        label = Message(message or "", created_by, run)
        return linking.unlink(self._store, self._name(node), self._name(target), relation, label)

    def move_node(
        self,
        node: str,
        path: str,
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Move a node to a path or into a folder, and rewrite in the same commit the links that would break."""
        from cortex_git.operations.graph import moving

        label = Message(message or "", created_by, run)
        return moving.move_node(self._store, self._name(node), os.fspath(path), label)

    def move_folder(
        self,
        folder: str,
        path: str,
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> list[NodeVersion]:
        """The same for a folder with its attachments. Gives every version that the commit made."""
        from cortex_git.operations.graph import moving

        label = Message(message or "", created_by, run)
        return moving.move_folder(self._store, os.fspath(folder), os.fspath(path), label)

    def is_folder(self, name: str) -> bool:
        """Whether a name means a folder of nodes and not a node. One that ends in a slash always does."""
        from cortex_git.operations.graph import moving

        return self._store.read(lambda view: moving.is_folder(view, self._store, name))
