"""Giving each merged file a path, in a way that is the same on every machine."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from cortex_git.notes.paths import free_path, key
from cortex_git.operations.sync.sides import Age, File, Sides
from cortex_git.storage.worktree.files import folders_of


def place(sides: Sides, files: list[File], stands: Callable[[str], bool]) -> dict[str, File]:
    """Give each file its path, or a suffixed one where the two sides want one name for different things.

    `stands` says whether a file that the merge does not touch has a path. Returns the files by their new paths.
    """
    rivals: dict[str, list[File]] = {}
    for file in files:
        rivals.setdefault(key(file.path), []).append(file)
    folders = {folder for name in rivals for folder in folders_of(name)}
    placed: dict[str, File] = {}
    losers: list[File] = []
    for name, group in sorted(rivals.items()):
        if name in folders:
            losers += sorted(group, key=sides.age)
            continue
        # Names that differ only in case on one side are that side's own choice.
        if len(group) > 1 and len({file.commit for file in group}) > 1:
            # Of two nodes the first to come keeps the path, and of other files the later.
            nodes = all(file.is_node for file in group)
            group.sort(key=partial(_arrival, sides) if nodes else sides.age, reverse=not nodes)
            losers += group[1:]
            del group[1:]
        for file in group:
            if file.path in placed:
                losers.append(file)
            else:
                placed[file.path] = file
    taken = {*rivals, *folders}
    for file in losers:
        label = sides.own_id(file) or sides.derived_id(file) or file.entry.blob[:8]
        path = free_path(file.path, label, lambda path: key(path) in taken or stands(path))
        taken.add(key(path))
        placed[path] = file
    return placed


def _arrival(sides: Sides, file: File) -> Age:
    time, data, path, mode = sides.age(file)
    event = sides.event(file)
    return event.arrived if event else time, data, path, mode
