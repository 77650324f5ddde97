"""Reading a file that differs from HEAD as git would store it."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cortex_git.errors import CortexError, LimitExceeded
from cortex_git.storage.worktree import files

if TYPE_CHECKING:
    from cortex_git.storage.git.repository import Repository

# A second save within one tick of the file system's clock would leave the same stamp. FAT ticks every 2 s.
_COARSE_TICK = 2_000_000
_FINE_TICK = 50_000


class HandEdit(NamedTuple):
    """A file's new bytes; with no blob, its deletion or the `problem` that keeps it from being recorded.

    `settled` is false if its stamp cannot be trusted, as when it was saved a moment ago.
    """

    blob: str | None = None
    data: bytes | None = None
    time: int | None = None
    problem: str | None = None
    settled: bool = True


def read(
    root: Path, path: str, committed: str | None, limit: int, repository: Callable[[], Repository]
) -> HandEdit | None:
    """The edit, or None if the file is as HEAD has it after all. A deletion does not load the `repository`."""
    try:
        found = files.read(root, path, limit)
        if found is None:
            return HandEdit() if committed else None
        data = repository().to_git(path, found.data)
    except CortexError as error:
        # Any cause but the file's size, such as a filter, can go away while the file stays as it is.
        return HandEdit(
            problem=error.message.removeprefix(f"{path} "), settled=isinstance(error, LimitExceeded)
        )
    except OSError as error:
        return HandEdit(problem=f"cannot be read: {error.strerror}", settled=False)
    if committed in (blob := repository().blob_id(data), repository().blob_id(found.data)):
        return None
    tick = _FINE_TICK if found.changed % 10_000 else _COARSE_TICK
    return HandEdit(blob, data, found.changed, settled=abs(time.time_ns() // 1000 - found.changed) > tick)
