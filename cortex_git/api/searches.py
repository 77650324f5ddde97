"""The methods that search a base."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase
from cortex_git.index.filters import Filters
from cortex_git.model import Hit
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.operations.search.semantic import Semantic


class Searches(OpenBase):
    def query(
        self,
        text: str,
        *,
        at: When | None = None,
        ever: bool = False,
        words: bool = False,
        tags: Sequence[str] = (),
        status: str | None = None,
        where: Mapping[str, object] | None = None,
        folder: str | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> list[Hit]:
        """The nodes that match best, now or then; with `ever`, each node's best version of all time.

        `words` leaves out the model, where one is switched on.
        """
        from cortex_git.operations.search import searching

        only = Filters(tags, status, where, folder)
        return searching.hits(self._store, text, at, ever, words, only, limit, offset)

    def related(
        self,
        node: str | os.PathLike[str],
        *,
        at: When | None = None,
        words: bool = False,
        tags: Sequence[str] = (),
        status: str | None = None,
        where: Mapping[str, object] | None = None,
        folder: str | None = None,
        limit: int = 10,
    ) -> list[Hit]:
        """The other nodes that say most nearly the same, whether or not they are linked with this one."""
        from cortex_git.operations.search.related import related

        return related(self._store, self._name(node), at, words, Filters(tags, status, where, folder), limit)

    def semantic_on(self, model: str | os.PathLike[str] | None = None, *, history: bool = False) -> Semantic:
        """Search this clone by meaning too, and embed its nodes; with `history`, their past versions as well.

        `model` is a folder, or a name to fetch from the Hugging Face hub. Without it, the one in use is kept,
        or else the default is fetched.
        """
        from cortex_git.operations.search import semantic

        return semantic.turn_on(self._store, model, history)

    def semantic_off(self) -> Semantic:
        """Search by words alone again, and delete the vectors."""
        from cortex_git.operations.search import semantic

        return semantic.turn_off(self._store)

    def semantic_status(self) -> Semantic:
        """Which model this clone searches with, if any, and how far it has read."""
        from cortex_git.operations.search import semantic

        return semantic.status(self._store)
