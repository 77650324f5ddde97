"""Where the index gets its facts: git, and the hand edits that git does not have yet."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cortex_git.index.schema import Database
from cortex_git.storage.git.blobs import Blobs
from cortex_git.storage.git.process import Git
from cortex_git.storage.location import Location

if TYPE_CHECKING:
    from cortex_git.index.workers import Task

Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]

_OUTSIDE_GIT = "(SELECT * FROM hand_blobs UNION ALL SELECT * FROM blend_blobs)"


class Source(NamedTuple):
    """The index's connection, with what it is filled from and the callback that hears of progress."""

    db: Database
    location: Location
    blobs: Blobs
    progress: Progress

    @property
    def git(self) -> Git:
        return self.blobs.git

    def pending(self, blob: str) -> bytes | None:
        """Return the bytes of a hand edit or a blend, which git does not have; None for any other blob."""
        data: bytes | None = self.db.value(f"SELECT data FROM {_OUTSIDE_GIT} WHERE blob = ?", blob)
        return data

    def read_blobs(self, wanted: Sequence[str]) -> Iterator[bytes | None]:
        """Yield each blob's bytes, from git or from the index; None for one past the limit for a node."""
        sql = """
            SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM hand_blobs WHERE blob = value)
            OR EXISTS (SELECT 1 FROM blend_blobs WHERE blob = value)
        """
        pending = set(self.db.column(sql, json.dumps(wanted))) if self._has_pending() else ()
        return self.blobs.read_beside(wanted, pending, self.pending)

    def spread(
        self, function: Callable[[bytes | None, Any], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Yield what `function` makes of each task's bytes, in order, using several cores if there are many."""
        from cortex_git.index import workers

        pending = self.pending if self._has_pending() else lambda blob: None
        return workers.spread(self.blobs, pending, function, tasks)

    def _has_pending(self) -> bool:
        return bool(self.db.value(f"SELECT 1 FROM {_OUTSIDE_GIT}"))
