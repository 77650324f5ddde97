"""Which lines differ between two texts, found quickly when they are long and mostly the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pygit2
from pygit2.enums import DiffOption

_PROBE = 256
# Equal bytes left around a change, in which libgit2 can slide it to where git would show it.
_MARGIN = 512
_AS_GIT = DiffOption.FORCE_TEXT | DiffOption.INDENT_HEURISTIC


class Hunk(NamedTuple):
    """From the old text's line `start`, counted from 0, `removed` lines gave way to `added` ones."""

    start: int
    removed: int
    added: int


def hunks(old: bytes, new: bytes, first: int = 0) -> Iterator[Hunk]:
    """The changes in order, with the lines counted from `first`.

    libgit2 hashes every line, which is many times slower than comparing bytes. So it gets only what is near a change.
    """
    if old == new:
        return
    start = old.rfind(b"\n", 0, max(_same_start(old, new) - _MARGIN, 0)) + 1
    first += old.count(b"\n", 0, start)
    old, new = old[start:], new[start:]
    if end := old.find(b"\n", len(old) - _same_end(old, new) + _MARGIN) + 1:
        old, new = old[:end], new[: len(new) - len(old) + end]
    if middle := _shared_middle(old, new):
        here, there = middle
        yield from hunks(old[:here], new[:there], first)
        yield from hunks(old[here:], new[there:], first + old.count(b"\n", 0, here))
        return
    for hunk in pygit2.Patch.create_from(old, new, flag=_AS_GIT, context_lines=0).hunks:
        yield Hunk(first + hunk.old_start - bool(hunk.old_lines), hunk.old_lines, hunk.new_lines)


def _shared_middle(old: bytes, new: bytes) -> tuple[int, int] | None:
    """A line's start in each text, within a common stretch so long that any good diff keeps it."""
    here = old.rfind(b"\n", 0, len(old) // 2) + 1
    if len(old) < 16 * _MARGIN or not here:
        return None
    there = new.find(old[here - 1 : here + _PROBE]) + 1
    if there:
        before, after = _same_end(old[:here], new[:there]), _same_start(old[here:], new[there:])
        if min(before, after) > _MARGIN and before + after > max(len(old), len(new)) // 2:
            return here, there
    return None


def _same_start(old: bytes, new: bytes) -> int:
    other = memoryview(new)
    return _longest(min(len(old), len(new)), lambda low, high: old.startswith(other[low:high], low))


def _same_end(old: bytes, new: bytes) -> int:
    other, size = memoryview(new), len(new)
    return _longest(
        min(len(old), size),
        lambda low, high: old.endswith(other[size - high : size - low], 0, len(old) - low),
    )


def _longest(most: int, agree: Callable[[int, int], bool]) -> int:
    """How far two texts agree, by bisection, comparing no stretch twice that was found equal."""
    low = 0
    while low < most:
        middle = (low + most + 1) // 2
        low, most = (middle, most) if agree(low, middle) else (low, middle - 1)
    return low
