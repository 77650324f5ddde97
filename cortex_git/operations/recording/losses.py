"""Telling a wipe, as by a half-downloaded folder or a slip with `rm`, from a decision to delete."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cortex_git import limits
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.scan import Scan


class Losses:
    """The paths of the losses that are being held back.

    They are kept on disk, or else a wipe would stop looking like one when a teammate or an agent had added enough
    notes, or when some of the files had come back.
    """

    def __init__(self, location: Location) -> None:
        self._root = location.root
        self._top = location.prefix + location.scope
        self._prefix = location.prefix
        self._file = location.git_dir / "cortex-losses"
        self._known: set[str] = set()
        with suppress(OSError, ValueError, TypeError):
            self._known = set(json.loads(self._file.read_bytes()))

    def held(self, view: View, scan: Scan, edited: Mapping[str, bool], *, is_sync: bool) -> set[str]:
        """Return the files that are gone or emptied, if that is part of a wipe.

        `edited` says of each changed file whether it is still there. The loss of a single node is a wipe only to a
        sync, and only if no other is left.
        """
        tracked = (path for path, state in scan.dirty.items() if state.committed and edited.get(path))
        emptied = set(filter(self._is_empty, tracked))
        if not (lost := emptied | {path for path, is_there in edited.items() if not is_there}):
            return lost
        nodes = sum(map(is_node, lost))
        new = sum(row.change == "created" for row in view.pending())
        kept = view.count() - new - sum(map(is_node, emptied))
        is_last = is_sync and nodes > 0 and not view.count()
        if len(lost) > limits.DELETIONS or nodes > max(kept, 1) or is_last:
            return lost
        return {path for path in lost if self._prefix + path in self._known}

    def remember(self, paths: Iterable[str]) -> None:
        """Note that these are the losses that wait in this base, or in the folder of it that is open."""
        known = {path for path in self._known if not path.startswith(self._top)}
        if (known := known | {self._prefix + path for path in paths}) != self._known:
            self._file.write_text(json.dumps(sorted(known)))

    def _is_empty(self, path: str) -> bool:
        """Whether a file has no bytes.

        A cloud drive may leave an empty file in place of one that it has not downloaded.
        """
        with suppress(OSError):
            return os.lstat(self._root / path).st_size == 0
        return False
