"""Putting a commit from elsewhere on disk, without harm to the files that were never committed."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from cortex_git.errors import WriteRefused
from cortex_git.notes.paths import free_path, is_hidden, is_node, key
from cortex_git.operations.sync.fit_names import fitted
from cortex_git.operations.write import Write
from cortex_git.storage.git.repository import SUBMODULE, Entry, Move
from cortex_git.storage.git.tracking import Tracking
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.filtered_files import FilteredFiles, is_rules


def check_out(write: Write, commit: str, tracking: Tracking) -> bool:
    """Move to a commit. False if a held-back edit was in its way and had to be recorded, which outdates it."""
    store, head = write.store, write.scan.head
    moves = store.repository.moves(head, commit)
    filtered = FilteredFiles(store.location, store.git, store.repository)
    if head and any(is_rules(move.path) for move in moves):
        _check_no_plain_text(tracking, filtered, head, commit)
    if (fitting := fitted(store, commit, moves, write.ask)) != commit:
        commit, moves = fitting, store.repository.moves(head, fitting)
    dirty = write.scan.dirty
    staged = [move.path for move in moves if move.path in dirty and dirty[move.path].staged]
    if staged and write.record(including=staged):
        return False
    if staged:
        raise WriteRefused(
            f"{staged[0]} is staged here and was changed on the remote", "commit or unstage it with git"
        )
    for move in moves:
        files.check_inside(move.path)
    by_git = filtered.needed(commit, moves)
    room = _Room(write, filtered, moves, by_git)
    steps = list(map(room.make, moves))
    if by_git:
        # The journal cannot take these back, but none of them is ever recorded, and the next sync accepts them.
        early = [step for step in steps if not step.on_disk and (is_rules(step.path) or step.path in by_git)]
        filtered.put(commit, early)
        done = {step.path for step in early}
        steps = [step._replace(on_disk=True) if step.path in done else step for step in steps]
    write.advance(steps, lambda: commit, f"sync with {tracking.upstream}")
    if steps != moves:
        store.freshness.distrust()
        write.scan = store.refresh()
    return True


def _check_no_plain_text(tracking: Tracking, filtered: FilteredFiles, head: str, commit: str) -> None:
    """Refuse to push what was committed here before the remote's filter for it was known."""
    paths = tracking.unpushed_paths(commit)
    if plain := filtered.secret_in(commit, paths) - filtered.secret_in(head, paths):
        raise WriteRefused(
            f"the remote gives {min(plain)} a git filter, which may encrypt it, and it is committed here without",
            "make a new clone, and commit that change there with git",
        )


class _Room:
    """Clears the way for arriving files of what git does not have."""

    def __init__(
        self, write: Write, filtered: FilteredFiles, moves: Sequence[Move], by_git: Collection[str]
    ) -> None:
        self._store = write.store
        self._root = write.store.location.root
        self._dirty = write.scan.dirty
        self._filtered = filtered
        self._by_git = by_git
        self._leaving = {key(move.path) for move in moves if move.old}

    def make(self, move: Move) -> Move:
        """Return the move as it is to be made, given what is at its path."""
        store, path = self._store, move.path
        if move.new and not move.old:
            self._clear(move.path, move.new)
        if files.obstacle(self._root, path):
            return move
        if not (self._root / path).exists():
            absent_by_choice = (
                path in self._dirty or path in self._by_git or store.repository.setting("core.sparseCheckout")
            )
            return move._replace(old=None) if absent_by_choice else move
        # A node that changed since the scan was saved a moment ago, and the next try records it.
        if (
            is_node(path)
            and path not in self._dirty
            and path not in self._by_git
            and (move.old or not store.repository.is_ignored(path))
        ):
            return move
        # Where case is ignored, the file that is found may be one that leaves under another spelling.
        is_leaving = not move.old and key(path) in self._leaving and path not in self._dirty
        return move if is_leaving or self._is_committed(move) else self._step_aside(move)

    def _is_committed(self, move: Move) -> bool:
        holds = self._filtered.holds if move.path in self._by_git else self._store.transaction.files.holds
        return holds(move.path, move.old) or holds(move.path, move.new)

    def _step_aside(self, move: Move) -> Move:
        path = move.path
        if self._filtered.may_be_secret(path) or (is_rules(path) and self._by_git):
            # Under another name, or with other rules, a file could be committed without its encryption.
            raise WriteRefused(
                f"{path} was changed here and on the remote, and a git filter is involved",
                "commit it with git, and sync again",
            )
        if move.new is None or is_hidden(path):
            # Nothing arrives here, or a hidden file does; those are never recorded, so ours can stay and harm no one.
            return move._replace(on_disk=True)
        self._rename(path, self._aside(path))
        return move._replace(old=None)

    def _clear(self, path: str, entry: Entry) -> None:
        """Move a file that is where a folder arrives, and the strays in a folder that is where a file does."""
        for folder in files.folders_of(path):
            if (
                key(folder) not in self._leaving
                and not files.obstacle(self._root, folder)
                and (self._root / folder).exists()
            ):
                self._rename(folder, self._aside(folder))
        place = self._root / path
        if entry.mode == SUBMODULE or files.obstacle(self._root, f"{path}/_", above=True):
            return
        # In a hidden folder, notes that were kept out of git are not recorded.
        above, slash, name = path.rpartition("/")
        aside = self._aside(f"{above}{slash}.{name}") if place.is_dir() else ""
        for folder, _, names in os.walk(place, topdown=False):
            for each in (Path(folder, name).relative_to(self._root).as_posix() for name in names):
                if key(each) not in self._leaving:
                    self._rename(each, aside + each[len(path) :])
            if not os.listdir(folder):
                os.rmdir(folder)

    def _aside(self, path: str) -> str:
        # A note that was kept out of git must not get a name under which it would be recorded.
        name = f"{path}.txt" if is_node(path) else path
        return free_path(name, "local", lambda path: os.path.lexists(self._root / path))

    def _rename(self, path: str, aside: str) -> None:
        (self._root / aside).parent.mkdir(parents=True, exist_ok=True)
        (self._root / path).rename(self._root / aside)
        self._store.notify(
            f"{path} was not committed and was in the way of the remote's, so it is now {aside}"
        )
