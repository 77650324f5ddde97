"""Changes some stretches of a file's bytes, and leaves the rest as they are."""

from collections.abc import Iterable

Span = tuple[int, int]


def replaced(data: bytes, changes: Iterable[tuple[Span, bytes]]) -> bytes:
    """Return the bytes with each `start:end` replaced. A span that lies within another goes with it."""
    parts, reached = [], 0
    for (start, end), text in sorted(changes):
        if end > reached:
            parts += [data[reached:start], text]
            reached = end
    return b"".join([*parts, data[reached:]])
