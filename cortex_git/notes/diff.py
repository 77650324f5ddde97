"""Compares two texts by line and by word, with libgit2's diff."""

import re
from collections.abc import Iterator
from io import StringIO
from itertools import dropwhile, groupby, pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pygit2 import Patch

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_WORD = r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|."
_MOST_CHARACTERS = 50_000
# libgit2 takes two seconds on this many lines that all look alike, and over a minute on ten times as many.
_MOST_LINES = 500_000
_CONTEXT = 3

# Stretches of a text, each with whether it changed.
Runs = list[tuple[str, bool]]


class HunkHeading(NamedTuple):
    """A hunk's `@@` line, and the number of its first line in the new text."""

    text: str
    first_line: int


class Unchanged(NamedTuple):
    """Lines that both texts have."""

    lines: list[str]


class Replacement(NamedTuple):
    """Lines that were removed and those that took their place, and whether each side's last has no newline."""

    old: list[str]
    new: list[str]
    old_is_unended: bool
    new_is_unended: bool


Block = HunkHeading | Unchanged | Replacement


def patch(old: str, new: str, old_label: str, new_label: str) -> str:
    """A unified diff with three lines of context, or "" for equal texts."""
    if old == new:
        return ""
    old_label, new_label = (re.sub(r"[\r\n]", " ", label) for label in (old_label, new_label))
    return f"--- {old_label}\n+++ {new_label}\n{_one_hunk(old, new) or _hunks(old, new)}"


def blocks(patch: str) -> Iterator[Block]:
    """Read a unified diff back as its hunks' headings, its stretches of unchanged lines, and its replacements."""
    lines = dropwhile(lambda line: not line.startswith("@@"), patch.split("\n"))
    # Git's remark that a last line has no newline begins with a backslash, and follows that line.
    signed = [
        (line.removesuffix("\r"), after.startswith("\\"))
        for line, after in pairwise([*lines, ""])
        if line[:1] not in ("", "\\")
    ]
    for sign, group in groupby(signed, key=lambda pair: pair[0][0].replace("+", "-")):
        block = list(group)
        if sign == "@":
            heading = block[0][0]
            yield HunkHeading(heading, int(heading.partition("+")[2].split()[0].partition(",")[0]))
        elif sign == " ":
            yield Unchanged([line[1:] for line, _ in block])
        else:
            old, new = ([line[1:] for line, _ in block if line[0] == side] for side in "-+")
            unended = {line[0] for line, is_unended in block if is_unended}
            yield Replacement(old, new, "-" in unended, "+" in unended)


def line_counts(patch: str) -> tuple[int, int]:
    """Return how many lines a patch adds, and how many it removes."""
    hunks = patch.partition("\n@@")[2]
    return hunks.count("\n+"), hunks.count("\n-")


def changed_words(old: str, new: str) -> tuple[Runs, Runs]:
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


def changed_lines(old: list[str], new: list[str]) -> tuple[list[Runs], list[Runs]]:
    """The runs of each line that was removed, and of each that took their place."""
    if not (old and new):
        return [[(line, False)] for line in old], [[(line, False)] for line in new]
    before, after = changed_words("\n".join(old), "\n".join(new))
    return _by_line(before), _by_line(after)


def _by_line(runs: Runs) -> list[Runs]:
    lines: list[Runs] = [[]]
    for text, changed in runs:
        first, *rest = ([(part, changed)] if part else [] for part in text.split("\n"))
        lines[-1] += first
        lines += rest
    return lines


def _hunks(old: str, new: str) -> str:
    data = _compare(old, new, context=_CONTEXT).data
    hunks = data[data.find(b"\n@@ ") + 1 :]
    # libgit2 guesses at a function's name for each hunk, and may cut it within a character.
    return re.sub(rb"(?m)^(@@ [^@]+ @@).*", rb"\1", hunks).decode("utf-8", "surrogatepass")


def _one_hunk(old: str, new: str) -> str | None:
    """Everything from the first change to the last as one hunk, if that is too many lines to compare."""
    if not old or not new or old.count("\n") + new.count("\n") <= _MOST_LINES:
        return None
    before, after = (StringIO(text, newline="\n").readlines() for text in (old, new))
    head = _shared(before, after)
    tail = _shared(before[head:][::-1], after[head:][::-1])
    removed, added = before[head : len(before) - tail], after[head : len(after) - tail]
    if len(removed) + len(added) <= _MOST_LINES:
        return None
    lead, trail = before[max(head - _CONTEXT, 0) : head], before[len(before) - tail :][:_CONTEXT]
    first, context = head - len(lead) + 1, len(lead) + len(trail)
    parts = [f"@@ -{first},{len(removed) + context} +{first},{len(added) + context} @@\n"]
    for sign, lines in ((" ", lead), ("-", removed), ("+", added), (" ", trail)):
        if lines:
            parts.append(sign + sign.join(lines))
            if not lines[-1].endswith("\n"):
                parts.append("\n\\ No newline at end of file\n")
    return "".join(parts)


def _shared(left: list[str], right: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, left, right)))


def _runs(words: list[str], changed: list[bool]) -> Runs:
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
