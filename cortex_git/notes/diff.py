"""Compares two texts by line and by word, with libgit2's diff."""

import re
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygit2 import Patch

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_WORD = r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|."
_MOST_CHARACTERS = 50_000


def patch(old: str, new: str, old_label: str, new_label: str) -> str:
    """A unified diff with three lines of context, or "" for equal texts."""
    if old == new:
        return ""
    data = _compare(old, new, context=3).data
    hunks = data[data.find(b"\n@@ ") + 1 :]
    # libgit2 guesses at a function's name for each hunk, and may cut it within a character.
    hunks = re.sub(rb"(?m)^(@@ [^@]+ @@).*", rb"\1", hunks)
    old_label, new_label = (re.sub(r"[\r\n]", " ", label) for label in (old_label, new_label))
    return f"--- {old_label}\n+++ {new_label}\n{hunks.decode('utf-8', 'surrogatepass')}"


def changed_words(old: str, new: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Each text as runs, flagged where the other lacks them. Very long texts differ as a whole."""
    if old == new or len(old) + len(new) > _MOST_CHARACTERS:
        return _runs([old], [old != new]), _runs([new], [old != new])
    before, after = re.findall(_WORD, old), re.findall(_WORD, new)
    removed, added = [False] * len(before), [False] * len(after)
    one_a_line = ("".join(f"{word!r}\n" for word in words) for words in (before, after))
    for hunk in _compare(*one_a_line, context=0).hunks:
        for line in range(hunk.old_lines):
            removed[hunk.old_start - 1 + line] = True
        for line in range(hunk.new_lines):
            added[hunk.new_start - 1 + line] = True
    return _runs(before, removed), _runs(after, added)


def _runs(words: list[str], changed: list[bool]) -> list[tuple[str, bool]]:
    # A space that happens to match would break one changed phrase into many.
    for n in range(1, len(words) - 1):
        changed[n] |= words[n] == " " and changed[n - 1] and changed[n + 1]
    groups = groupby(zip(words, changed, strict=True), key=lambda pair: pair[1])
    return [(text, flag) for flag, pairs in groups if (text := "".join(word for word, _ in pairs))]


def _compare(old: str, new: str, *, context: int) -> "Patch":
    from pygit2 import Patch
    from pygit2.enums import DiffOption

    return Patch.create_from(
        old.encode("utf-8", "surrogatepass"),
        new.encode("utf-8", "surrogatepass"),
        flag=DiffOption.FORCE_TEXT,
        context_lines=context,
    )
