"""Where a node's file may go: whether a path is free, and which to take if it is not."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from cortex_git import when
from cortex_git.index import names
from cortex_git.index.view import View
from cortex_git.notes.paths import check_path, file_stem, free_path
from cortex_git.operations.write import StagingStore, check_scope
from cortex_git.store import Store


def new_path(view: View, store: Store, title: str, node_id: str, folder: str | None, time: int) -> str:
    """Choose a free path for a new node: in `folder`, or else where the base's settings put one that is made at
    `time`.
    """
    settings = store.location.settings()
    if folder is None and store.location.scope:
        folder = store.location.scope
    elif folder is None:
        day = when.to_datetime(time).astimezone()
        folder = settings.folder
        for mark, number in (("%Y", f"{day.year:04}"), ("%m", f"{day.month:02}"), ("%d", f"{day.day:02}")):
            folder = folder.replace(mark, number)
    name = file_stem(title, by_title=settings.names == "title")
    path = store.location.relative(os.path.join(folder, f"{name}.md"))
    check_path(path)
    path = store.tree.twins.for_new_file(path)
    return path_beside(view, store, path, node_id) if is_taken(view, store, path) else path


def path_beside(view: View, store: Store, path: str, node_id: str) -> str:
    """Return a free path for a node whose own path is taken."""
    return free_path(path, node_id, lambda each: is_taken(view, store, each))


def is_taken(view: View, store: Store, path: str) -> bool:
    """Whether a node or any other file has this path, in any letter case."""
    check_scope(store, path)
    # A node that a proposal or a batch has deleted or moved is still on disk.
    may_be_gone = store.restrictions.propose or (isinstance(store, StagingStore) and store.has_removed(path))
    on_disk = not may_be_gone and os.path.lexists(store.location.root / path)
    return on_disk or bool(names.at_path(view, path))


@contextmanager
def keeping_permissions(store: Store, moves: Mapping[str, str]) -> Iterator[None]:
    """Give the files that the block moves, from each key to its value, the permissions that they had.

    Git knows none, and a private file must not become readable by being moved.
    """
    root = store.location.root
    # A proposal or a batch moves nothing on disk, where the new path may still be another file's.
    if store.restrictions.propose is not None or isinstance(store, StagingStore):
        moves = {}
    modes = {new: (root / old).stat().st_mode for old, new in moves.items() if (root / old).exists()}
    yield
    for new, mode in modes.items():
        with suppress(OSError):
            (root / new).chmod(mode & 0o666)
