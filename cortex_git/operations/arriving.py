"""Putting a commit from elsewhere on disk, without harm to the files that were never committed."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from cortex_git.errors import WriteRefused
from cortex_git.notes import naming
from cortex_git.operations.merging import suffixed
from cortex_git.operations.writing import Write
from cortex_git.storage import files
from cortex_git.storage.git import text
from cortex_git.storage.repository import Entry, Move
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


def arrive(write: Write, commit: str, reason: str) -> bool:
    """Move to a commit. False if a held-back edit was in its way and had to be recorded, which outdates it."""
    store, head = write.store, write.scan.head
    moves = store.repository.moves(head, commit)
    if (parted := part_by_case(store, commit, moves)) != commit:
        commit, moves = parted, store.repository.moves(head, parted)
    dirty = write.scan.dirty
    staged = [move.path for move in moves if move.path in dirty and dirty[move.path].staged]
    if staged and write.record(including=staged):
        return False
    if staged:
        raise WriteRefused(
            f"{staged[0]} is staged here and was changed on the remote", "commit or unstage it with git"
        )
    leaving = {naming.key(move.path) for move in moves if move.old}
    steps = [_make_room(write, move, leaving) for move in moves]
    write.advance(steps, lambda: commit, reason)
    if steps != moves:
        store.freshness.distrust()
        write.scan = store.refresh()
    return True


def part_by_case(store: Store, commit: str, moves: Sequence[Move]) -> str:
    """The commit, or one after it which renames the arriving files that this file system would take for others."""
    new = {move.path: move.new for move in moves if move.new and not move.old}
    if not new or not _is_on(store, "core.ignorecase"):
        return commit
    paths = list(map(text, store.git.fields("ls-tree", "-r", "-z", "--name-only", commit)))
    taken = {naming.key(path) for path in paths if path not in new}
    taken |= {naming.key(folder) for path in paths for folder in files.folders_of(path)}
    every = set(map(naming.key, paths))
    entries: dict[str, Entry | None] = {}
    for path, entry in sorted(new.items()):
        if naming.key(path) in taken:
            free = suffixed(path, entry.blob[:8], lambda path: naming.key(path) in every)
            every.add(naming.key(free))
            entries |= {path: None, free: entry}
            store.notify(f"{path} differs from another name only in case, so it is now {free}")
        taken.add(naming.key(path))
    message = Message("Rename files whose names differ only in case", "merge")
    return store.repository.commit([commit], entries, message).id if entries else commit


def _make_room(write: Write, move: Move, leaving: Collection[str]) -> Move:
    """The move, given what is at its path that git does not have."""
    store, path = write.store, move.path
    file = store.location.root / path
    files.check_inside(path)
    if files.obstacle(store.location.root, path):
        return move
    if not file.exists():
        absent_by_choice = path in write.scan.dirty or _is_on(store, "core.sparseCheckout")
        return move._replace(old=None) if absent_by_choice else move
    ignored = not move.old and naming.key(path) not in leaving and store.repository.is_ignored(path)
    if not (ignored or path in write.scan.dirty) or any(
        store.writer.holds(path, entry) for entry in (move.old, move.new)
    ):
        return move
    if move.new is None or "/." in f"/{path}":
        # Nothing arrives here, or a hidden file does; those are never recorded, so ours can stay and harm no one.
        return move._replace(on_disk=True)
    # A note that was kept out of git must not get a name under which it would be recorded.
    name = f"{path}.txt" if naming.is_node(path) else path
    aside = suffixed(name, "local", lambda path: os.path.lexists(store.location.root / path))
    file.rename(store.location.root / aside)
    store.notify(f"the remote changed {path}, so the uncommitted file that was there is now {aside}")
    return move._replace(old=None)


def _is_on(store: Store, setting: str) -> bool:
    config = store.repository.libgit2.config
    return setting in config and config.get_bool(setting)
