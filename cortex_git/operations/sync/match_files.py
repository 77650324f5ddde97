"""Which files of a merge's base and of its two sides are one and the same."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cortex_git.notes.similarity import similar_pairs
from cortex_git.operations.recording.attachments import is_media
from cortex_git.operations.sync.sides import File, Sides

Triple = tuple[File | None, File | None, File | None]


class Changes(NamedTuple):
    """What one side did: the fate of each of the base's files that it touched, and the files that it made."""

    fates: dict[str, File | None]
    created: dict[str, File]


def triples(sides: Sides, base: str | None, ours: str, theirs: str) -> Iterator[Triple]:
    """Yield each file that a side touched, as the base, we and they have it."""
    mine, other = _changes(sides, base, ours), _changes(sides, base, theirs)
    _follow_other_files(sides, base, mine, other)
    _follow_other_files(sides, base, other, mine)
    for path in sorted(mine.fates.keys() | other.fates.keys()):
        before = sides.file(base, path)
        assert before
        own, incoming = before._replace(commit=ours), before._replace(commit=theirs)
        first, second = mine.fates.get(path, own), other.fates.get(path, incoming)
        if first and second and not before.is_node and len({path, first.path, second.path}) == 3:
            # More than notes may point to it, so it stays wherever either side put it.
            mine.created[first.path], other.created[second.path] = first, second
            first = second = None
        yield before, first, second
    for path in sorted(mine.created.keys() & other.created.keys()):
        own, incoming = mine.created[path], other.created[path]
        if own.entry == incoming.entry or not _apart(sides, own, incoming):
            yield None, mine.created.pop(path), other.created.pop(path)
    if mine.created and other.created:
        # A squash brings back a node that has been moved here since.
        by_id = _by_id(sides, other.created.values())
        for name, own in _by_id(sides, mine.created.values()).items():
            # An id alone proves nothing: copies of a template share one.
            if (twin := by_id.get(name)) and (sides.has_held(own, twin) or sides.has_held(twin, own)):
                yield None, mine.created.pop(own.path), other.created.pop(twin.path)
    yield from ((None, file, None) for file in mine.created.values())
    yield from ((None, None, file) for file in other.created.values())


def _changes(sides: Sides, base: str | None, side: str) -> Changes:
    moves = sides.moves(base, side)
    created = {move.path: File(side, move.path, move.new) for move in moves if move.new}
    left = [File(base, move.path, move.old) for move in moves if base and move.old]
    fates: dict[str, File | None] = {}
    for file in left:
        last = sides.descendant(file, side)
        fates[file.path] = created.pop(last.path, None) if last and last.live else None
    for path, file in _exact_moves(left, created).items():
        fates[path] = created.pop(file.path)
    for file in left:
        if not fates[file.path] and file.path in created and not _apart(sides, file, created[file.path]):
            fates[file.path] = created.pop(file.path)
    if gone := [file for file in left if file.is_node and not fates[file.path]]:
        # After a replay one node has two lineages, and an undo may end one and bring back the other.
        by_id = _by_id(sides, created.values())
        for name, file in _by_id(sides, gone).items():
            if (twin := by_id.get(name)) and sides.has_held(twin, file):
                fates[file.path] = created.pop(twin.path)
    return Changes(fates, created)


def _exact_moves(left: list[File], created: dict[str, File]) -> dict[str, File]:
    """Return where the files that are no nodes went unchanged, by their old paths.

    A picture or the like is known by its bytes. Any other whose path is in use again was only copied, unless a merge
    gave it a suffix or another file moved there.
    """
    old = [file for file in left if file.is_regular and not file.is_node]
    blobs = {file.entry.blob for file in old}
    new: dict[str, dict[str, File]] = {}
    for file in created.values():
        if file.is_regular and not file.is_node and file.entry.blob in blobs:
            new.setdefault(file.entry.blob, {})[file.path] = file
    moves = {}
    for file in old:
        blob, successor = file.entry.blob, created.get(file.path)
        is_gone = successor is None or is_media(file.path) or successor.entry.blob in blobs
        found = [path for path in new.get(blob, ()) if is_gone or f"-{blob[:8]}" in path]
        if len(found) == 1:
            moves[file.path] = new[blob].pop(found[0])
    return moves


def _follow_other_files(sides: Sides, base: str | None, side: Changes, other: Changes) -> None:
    """Find where a side moved the files that are no nodes, if the other side changed them."""
    gone = (sides.file(base, path) for path, fate in side.fates.items() if not fate and other.fates.get(path))
    old = [file for file in gone if file and file.is_regular and not file.is_node]
    new = [file for file in side.created.values() if file.is_regular and not file.is_node]
    if old and new:
        for before, after in similar_pairs(list(map(sides.read, old)), list(map(sides.read, new))):
            if not side.fates[old[before].path] and new[after].path in side.created:
                side.fates[old[before].path] = side.created.pop(new[after].path)


def _apart(sides: Sides, one: File, other: File) -> bool:
    """Whether two files at one path cannot be one node."""
    ids = sides.own_id(one), sides.own_id(other)
    return all(ids) and ids[0] != ids[1]


def _by_id(sides: Sides, files: Iterable[File]) -> dict[str, File]:
    carriers: dict[str | None, list[File]] = {}
    for file in files:
        carriers.setdefault(sides.own_id(file), []).append(file)
    return {name: found[0] for name, found in carriers.items() if name and len(found) == 1}
