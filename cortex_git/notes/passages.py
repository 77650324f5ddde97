"""Cut a note into passages short enough for an embedding model."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator

_LONGEST = 1000
_SHORTEST = 400
_BREAKS = (r"\n\s*\n", r"\n", r"(?<=[.!?])\s+|(?<=[。！？])", r"\s+")


def passages(title: str, content: str) -> list[str]:
    """Whole paragraphs where they fit, with the title before the first.

    Where a passage ends depends on the paragraph there, and not on its distance from the start. So an edit
    changes the passages around it, and versions share the rest.
    """
    found: list[str] = []
    # A title such as a date or a serial number means nothing to a model.
    wordy = re.search(r"[^\W\d_]{3}|[^\0-\x7f]", title)
    passage = title[:_SHORTEST] if wordy and title not in content[: len(title) + 10] else ""
    for paragraph in _paragraphs(content, 0):
        turning = paragraph.startswith("#") or zlib.crc32(paragraph.encode()) % 3 == 0
        if len(passage) + len(paragraph) > _LONGEST or (turning and len(passage) >= _SHORTEST):
            found.append(passage)
            passage = ""
        passage = f"{passage}\n{paragraph}" if passage else paragraph
    return [each for each in (*found, passage) if each]


def _paragraphs(text: str, level: int) -> Iterator[str]:
    if level == len(_BREAKS):
        yield from (text[start : start + _LONGEST] for start in range(0, len(text), _LONGEST))
        return
    for part in re.split(_BREAKS[level], text):
        if len(paragraph := " ".join(part.split())) > _LONGEST:
            yield from _paragraphs(part, level + 1)
        elif paragraph:
            yield paragraph
