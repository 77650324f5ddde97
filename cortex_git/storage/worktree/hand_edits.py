"""Reading a file that differs from HEAD as git would store it."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cortex_git.errors import CortexError, LimitExceeded
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.worktree import files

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
    root: Path, path: str, committed: str | None, limit: int, to_git: Callable[[str, bytes], bytes]
) -> HandEdit | None:
    """The edit, or None if the file is as HEAD has it after all."""
    try:
        found = files.read(root, path, limit)
        if found is None:
            return HandEdit() if committed else None
        data = to_git(path, found.data)
    except CortexError as error:
        # Any cause but the file's size, such as a filter, can go away while the file stays as it is.
        return HandEdit(
            problem=error.message.removeprefix(f"{path} "), settled=isinstance(error, LimitExceeded)
        )
    except OSError as error:
        return HandEdit(problem=f"cannot be read: {error.strerror}", settled=False)
    if committed in (blob := blob_id(data), blob_id(found.data)):
        return None
    tick = _FINE_TICK if found.changed % 10_000 else _COARSE_TICK
    return HandEdit(blob, data, found.changed, settled=abs(time.time_ns() // 1000 - found.changed) > tick)
