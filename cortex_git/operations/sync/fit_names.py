"""Renaming the arriving files whose names this file system cannot hold, so that they do not stop a sync."""

from __future__ import annotations

import errno
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from cortex_git.index import lineages
from cortex_git.index.content import link_name
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.paths import free_path, key, name_for_windows
from cortex_git.operations.links import respell
from cortex_git.operations.sync.keep_links import rewritten
from cortex_git.storage.git import trees
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.process import raw
from cortex_git.storage.git.repository import Entry, Move
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.worktree import files
from cortex_git.store import Store

_IS_WINDOWS = sys.platform == "win32"

Ask = Callable[[Callable[[View], str]], str]


def fitted(store: Store, commit: str, moves: Sequence[Move], ask: Ask) -> str:
    """Return the commit, or one after it which renames those files and rewrites the links to them.

    `ask` answers a question from the index.
    """
    new = {move.path: move.new for move in moves if move.new and not move.old}
    name_here = cache(partial(_name_here, store.location.git_dir))
    legal = {path: "/".join(map(name_here, path.split("/"))) for path in new}
    long = {path for path in new if _is_too_long(store.location.root, legal[path])}
    ignores_case = bool(new) and store.repository.setting("core.ignorecase")
    if not (long or ignores_case or any(path != each for path, each in legal.items())):
        return commit
    paths = list(trees.paths(store.git, commit))
    folders = {key(folder) for path in paths for folder in files.folders_of(legal.get(path, path))}
    taken = {key(path) for path in paths if path not in new} | folders
    every = {*map(key, paths), *folders}
    renamed: dict[str, str] = {}
    for path, entry in sorted(new.items()):
        free = legal[path]
        is_taken = key(free) in every if free != path else ignores_case and key(path) in taken
        if path in long or is_taken:
            free = free_path(free, entry.blob[:8], lambda path: key(path) in every)
        if free != path:
            renamed[path] = free
            why = "is too long a name here" if path in long else "differs from another name only in case"
            why = "is a name that is forbidden here" if legal[path] != path else why
            store.notify(f"{path} {why}, so it is now {free}")
        every.add(key(free))
        taken.add(key(free))
    return ask(partial(_rename, store, commit, renamed)) if renamed else commit


def _rename(store: Store, commit: str, paths: dict[str, str], view: View) -> str:
    repository = store.repository
    entries: dict[str, Entry | None] = dict.fromkeys(paths)
    entries |= {new: repository.entry(commit, old) for old, new in paths.items()}
    before, after = (
        respell.resolver_at(view, each) for each in (commit, repository.draft([commit], entries))
    )
    for path in {edge.source.path for edge in before.named(map(link_name, paths))}:
        source, entry = paths.get(path, path), repository.entry(commit, path)
        assert entry
        data, changes = repository.read(entry.blob), {}
        for position, link in enumerate(relink.references(data)):
            if was := respell.meaning(before, path, link):
                meant = was._replace(path=paths.get(was.path, was.path))
                if not respell.leads_to(after, source, link, meant):
                    changes[position] = respell.respelled(after, source, link, meant)
        if changes:
            repository.add_blobs([data := rewritten(view, source, data, changes)])
            entries[source] = entry._replace(blob=blob_id(data, entry.blob))
    nodes = {paths[path]: node for path, node in lineages.derived_ids_at(view, commit, paths).items()}
    message = Message("Rename files whose names a file system cannot hold", "merge", nodes=nodes)
    return repository.commit([commit], entries, message).id


def _name_here(scratch: Path, name: str) -> str:
    """Return the name of a file or folder, or one like it if it is forbidden here."""
    legal = name_for_windows(name)
    return name if legal == name or name in (".", "..") or _can_make(scratch, name) else legal


def _can_make(scratch: Path, name: str) -> bool:
    """Windows's rules also hold elsewhere, on a USB stick or a shared drive, so try. On Windows a try could open a
    device.
    """
    if _IS_WINDOWS:
        return False
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        try:
            os.close(os.open(os.path.join(folder, name), os.O_CREAT | os.O_WRONLY))
        except OSError as error:
            return error.errno == errno.ENAMETOOLONG
        return [*map(key, os.listdir(folder))] == [key(name)]


def _is_too_long(root: Path, path: str) -> bool:
    """macOS and Windows allow 255 characters, and Linux only as many bytes."""
    name = path.rpartition("/")[2]
    try:
        if len(raw(name)) > 255:
            os.lstat(root / name)
    except OSError as error:
        return error.errno == errno.ENAMETOOLONG
    return False
