"""The methods that say when a base changed and who changed it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.operations.activity import Bar, Position, Run


class Activity(OpenBase):
    def histogram(self, bars: int = 100) -> list[Bar]:
        """Versions by writer, in equal stretches from the first change to the last. Empty ones are left out."""
        from cortex_git.operations import activity

        return self._store.read(lambda view: activity.histogram(view, bars))

    def position(self, at: When | None = None) -> Position:
        """Where a time or commit lies among the base's changes."""
        from cortex_git.operations import activity

        return self._store.read(lambda view: activity.position(view, at))

    def runs(
        self, *, at: When | None = None, created_by: str | None = None, limit: int = 50, offset: int = 0
    ) -> list[Run]:
        """The runs begun by then, whole and newest first. A commit outside any run counts as one."""
        from cortex_git.operations import activity

        return self._store.read(lambda view: activity.runs(view, at, created_by, limit, offset))

    def lasting_id(self, node: str, *, at: When | None = None) -> str:
        """An id that means the same node at every moment, for the one that has this name now or had it then."""
        from cortex_git.operations import activity

        return self._store.read(lambda view: activity.lasting_id(view, self._name(node), at))

    def index_past(self, most: int = 0) -> Iterator[int]:
        """Index the text of the latest `most` versions, or of all, ahead of questions about the past.

        Each step of the iterator does a little, and gives how many are left.
        """
        from cortex_git.operations import activity

        return activity.index_past(self._store, most)

    def index_present(self) -> None:
        """Index the text of the current versions now, so that the next search need not."""
        from cortex_git.operations import activity

        self._store.read(activity.index_present)
