"""The methods that search a base."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cortex_git.api.base import OpenBase
from cortex_git.index.filters import Filters
from cortex_git.model import Hit
from cortex_git.when import When


class Searches(OpenBase):
    def query(
        self,
        text: str,
        *,
        at: When | None = None,
        ever: bool = False,
        tags: Sequence[str] = (),
        status: str | None = None,
        where: Mapping[str, object] | None = None,
        folder: str | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> list[Hit]:
        """The nodes that match best, now or then; with `ever`, each node's best version of all time."""
        from cortex_git.operations import searching

        only = Filters(tags, status, where, folder)
        return self._store.read(lambda view: searching.hits(view, text, at, ever, only, limit, offset))
