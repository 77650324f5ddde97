"""Which of some vanished files and some new ones are alike enough to be a rename.

The measure is git's: the share of the larger file's bytes that lie in lines both have. It is computed here
because a pending edit is no git object, and because nodes' ids must not change with a library's version.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

# A line that more files than this share, such as a template's, suggests no pair.
_COMMON = 20
_SUGGESTIONS = 8


def similar_pairs(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """The positions of files that have at least half in common, most alike first."""
    before = [_lines(data) for data in old]
    holders: dict[bytes, list[int]] = {}
    for position, lines in enumerate(before):
        for line in lines:
            holders.setdefault(line, []).append(position)
    scored = []
    for position, data in enumerate(new):
        lines = _lines(data)
        suggested: Counter[int] = Counter()
        for line in lines:
            if len(others := holders.get(line, ())) <= _COMMON:
                for other in others:
                    suggested[other] += len(line)
        for other, _ in suggested.most_common(_SUGGESTIONS):
            share = _size(lines & before[other]) / max(_size(lines), _size(before[other]))
            if share >= 0.5:
                scored.append((-share, position, other))
    return [(other, position) for _, position, other in sorted(scored)]


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(re.findall(rb"[^\r\n]{1,64}", data))


def _size(lines: Counter[bytes]) -> int:
    return sum((len(line) + 1) * count for line, count in lines.items())
