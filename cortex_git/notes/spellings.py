"""Finds a text in a note's frontmatter, however YAML has escaped, folded or indented it."""

import json
import re
from collections.abc import Iterator
from functools import cache, partial

from cortex_git.notes.header import Item
from cortex_git.notes.parse import BOM, split

# What stands for a purged text. Letters alone, since it must be harmless in YAML, in a link and in a file's name.
WORD = "REDACTED"
# The fewest characters that a purged text may have.
SHORTEST = 4

_BLANKS = " \t\r\n\x85\u2028\u2029"
_NAMED = dict(zip('\0\a\b\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029', '0abtnvfre "/\\N_LP', strict=True))
_ESCAPE = r"\\(?:x..|u....|U.{8}|.)"
_JOINED_LINE = r"\\[\r\n\x85\u2028\u2029][ \t\n]*(?![ \t\n])"
_QUOTES = ('"', "'", "")


class Spellings:
    """The ways in which a value can hold one text, with either line end, without holding its bytes."""

    def __init__(self, text: str) -> None:
        self._text = text.replace("\r\n", "\n")
        # Short of an escape, no spelling changes these bytes.
        self._sign = _raw(max(re.split(f"[{_BLANKS}']", text), key=len))
        self._pattern = cache(partial(_pattern, text.strip(_BLANKS)))

    def spans(self, data: bytes) -> list[tuple[int, int]]:
        """Where a file's frontmatter spells the text in such a way, in order."""
        if not data.startswith((b"---", BOM + b"---")):
            return []
        # Parsing every version would take many times as long as reading it.
        fence = data.find(b"\n---\n")
        if all(data.find(sign, 0, fence) < 0 for sign in (b"\\", self._sign)):
            return []
        header, offset, _, _ = split(data)
        if header is None:
            return []
        source = header.text
        places = [
            (item.start, item.end, item.style)
            for field in header.fields
            for item in _scalars(field)
            if item.text.replace("\r\n", "\n").count(self._text)
            > source.count(self._text, item.start, item.end)
        ]
        if header.problem:
            # What follows an error has no values to go by, so any spelling counts.
            start = header.fields[-1][1].end if header.fields else 0
            places += ((start, len(source), quote) for quote in _QUOTES)
        found = {
            match.span(1)
            for start, end, style in places
            for match in self._pattern(style if style in _QUOTES else "").finditer(source, start, end)
            if match[1]
        }
        spans, done = [], 0
        for start, end in sorted(found):
            if start >= done:
                first = offset + len(_raw(source[done:start]))
                offset, done = first + len(_raw(source[start:end])), end
                spans.append((first, offset))
        return spans


def _raw(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _scalars(items: tuple[Item, ...]) -> Iterator[Item]:
    for item in items:
        # An alias is spelled where its anchor is.
        if item.style != "*":
            yield from [item] if item.kind == "scalar" else _scalars(item.children)


def _pattern(text: str, quote: str) -> re.Pattern[str]:
    """Group 1 is the text between these quotes. Folding can make one run of blanks out of any other."""
    parts = re.findall(f"(?s)[{_BLANKS}]+|.", text)
    if quote != '"':
        spelled = (
            f"[{_BLANKS}]++" if part[0] in _BLANKS else re.escape(part * (1 + (part == quote)))
            for part in parts
        )
        return re.compile(f"({''.join(spelled)})")
    # No two of these begin alike, so a failed match takes them back in linear time.
    blanks = f"(?:{_JOINED_LINE}|\\\\\t|{'|'.join(map(_escapes, _BLANKS))})+"
    spelled = (blanks if part[0] in _BLANKS else f"(?:{_escapes(part)})" for part in parts)
    # Other escapes are passed over whole, so that no match begins inside one.
    return re.compile(f"({f'(?:{_JOINED_LINE})*'.join(spelled)})|{_ESCAPE}", re.DOTALL)


def _escapes(char: str) -> str:
    """A pattern for the character between double quotes."""
    numbers = [f"{letter}(?i:{ord(char):0{digits}x})" for letter, digits in (("x", 2), ("u", 4), ("U", 8))]
    if ord(char) > 0xFFFF:
        # JSON's pair of escapes is an error to YAML, but programs write it.
        numbers.append(f"(?i:{re.escape(json.dumps(char)[2:-1])})")
    named = [re.escape(_NAMED[char])] if char in _NAMED else []
    escaped = rf"\\(?:{'|'.join(numbers + named)})"
    return escaped if char in '"\\' else f"{re.escape(char)}|{escaped}"
