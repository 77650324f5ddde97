"""Sets of commits, stored as ranges of their numbers (`seq`). The index numbers commits parents first."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator


class Ancestry:
    """A set of commits, usually one commit and all that it descends from. That is nearly always one range, or a
    few.

    It supports `in`, iteration, `|`, `&`, `-` and `^`, as a set does.
    """

    __slots__ = ("_edges",)

    def __init__(self, edges: Iterable[int] = ()) -> None:
        # Membership flips at each edge: [1, 5, 7, 8] holds 1 to 4, and 7.
        self._edges = tuple(edges)

    @classmethod
    def of(cls, seq: int) -> Ancestry:
        """Return the set of one commit."""
        return cls((seq, seq + 1))

    @classmethod
    def load(cls, text: str | None) -> Ancestry:
        """Read the text that `dump` returns. No text is the empty set."""
        return cls(json.loads(text) if text else ())

    def followed_by(self, seq: int) -> Ancestry:
        """Return this set with one more commit, whose number is above all of these."""
        edges = self._edges
        return Ancestry((*edges[:-1], seq + 1) if edges[-1:] == (seq,) else (*edges, seq, seq + 1))

    def dump(self) -> str:
        return str(list(self._edges))

    def __contains__(self, seq: int) -> bool:
        return bool(bisect_right(self._edges, seq) & 1)

    def __or__(self, other: Ancestry) -> Ancestry:
        return self._combine(other, lambda ours, theirs: ours or theirs)

    def __and__(self, other: Ancestry) -> Ancestry:
        return self._combine(other, lambda ours, theirs: ours and theirs)

    def __iter__(self) -> Iterator[int]:
        for first, last in self.ranges():
            yield from range(first, last + 1)

    def __sub__(self, other: Ancestry) -> Ancestry:
        return self._combine(other, lambda ours, theirs: ours and not theirs)

    def __xor__(self, other: Ancestry) -> Ancestry:
        return self._combine(other, lambda ours, theirs: ours != theirs)

    def count(self) -> int:
        return sum(self._edges[1::2]) - sum(self._edges[::2])

    def ranges(self) -> Iterator[tuple[int, int]]:
        """Yield the first and last number of each range."""
        return zip(self._edges[::2], (edge - 1 for edge in self._edges[1::2]), strict=True)

    def holds(self, column: str) -> str:
        """Return SQL for whether the commit number in `column` is in the set. It nests, since SQLite refuses a
        flat chain of a thousand ORs.
        """

        def within(edges: tuple[int, ...]) -> str:
            if len(edges) <= 2:
                return f"{column} >= {edges[0]} AND {column} < {edges[1]}" if edges else "0"
            half = len(edges) // 4 * 2
            return f"({within(edges[:half])}) OR ({within(edges[half:])})"

        return f"({within(self._edges)})"

    def _combine(self, other: Ancestry, keep: Callable[[bool, bool], bool]) -> Ancestry:
        edges: list[int] = []
        for edge in sorted({*self._edges, *other._edges}):
            if keep(edge in self, edge in other) != bool(len(edges) & 1):
                edges.append(edge)
        return Ancestry(edges)
