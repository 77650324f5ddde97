"""Which state of each node an agent was last given, so that it cannot overwrite text that it never saw."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from cortex_git.model import Node, NodeVersion


class _Given(NamedTuple):
    """A version, by a time that lasts when it is recorded or renumbered, and its content's hash if that was shown."""

    valid_from: datetime
    version: int
    content: int | None


class Seen:
    def __init__(self) -> None:
        self._given: dict[str, _Given] = {}

    def read(self, node: Node) -> Node:
        """Note that the agent is given this node's content, and return it. A past version replaces no earlier note."""
        if node.valid_until is None or node.id not in self._given:
            self._given[node.id] = _Given(node.valid_from, node.version, hash(node.content))
        return node

    def listed(self, version: NodeVersion) -> None:
        """Note that the agent is told of this version. That does not make up for content that it read earlier."""
        self._given.setdefault(version.id, _Given(version.valid_from, version.version, None))

    def was_given_source(self, made: Node) -> bool:
        """Whether the agent knew the version from which its write made this one, if it knew the node at all."""
        given = self._given.get(made.id)
        return not given or given.version in (made.made_from, made.version)

    def is_stale(self, current: Node) -> bool:
        """Whether a node's content may have changed since the agent was given it."""
        given = self._given.get(current.id)
        return bool(
            given and given.valid_from != current.valid_from and given.content != hash(current.content)
        )
