"""Reads the YAML between a note's fences into values that know where they were written."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from cortex_git.limits import FRONTMATTER_BYTES, FRONTMATTER_DEPTH
from cortex_git.notes.fences import RESERVED as RESERVED
from cortex_git.notes.fences import Syntax

TOO_LARGE = f"the frontmatter is over the limit of {FRONTMATTER_BYTES >> 20} MB"
TOO_DEEP = f"the frontmatter is nested over the limit of {FRONTMATTER_DEPTH} levels"

_WORDS = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spell in (str.lower, str.title, str.upper)
}
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]+(e[-+][0-9]+)?)?")
# Shows that text which cannot be parsed was meant as YAML, or as JSON.
_KEY_LINE = re.compile(rb"""(?m)^["']?[\w\x80-\xff][-\w\x80-\xff ]{0,60}["']?:\s|^\{\s*["']""")
# JSON escapes an emoji in two halves, which the YAML parser refuses.
_HALVES = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")

# Unquoted `{{date}}` and `[[Link]]` are text to their authors, and nested collections or errors to YAML. The
# parser sees noncharacters in place of their punctuation, one for one, so that its positions stay true.
_BRACKETED = re.compile(r"""\{\{[^{}"\n]*\}\}|\[\[(?!')[^\[\]"\n]*\]\]""")
_PUNCTUATION = "{}[]:,#?"
_STAND_INS = "".join(chr(0xFDD0 + n) for n in range(len(_PUNCTUATION)))
_HIDE = str.maketrans(_PUNCTUATION, _STAND_INS)
_SHOW = str.maketrans(_STAND_INS, _PUNCTUATION)
_UNPARSABLE = re.compile("\\A\ufeff|[\udc80-\udcff]")


class Item(NamedTuple):
    """A value at `start:end` of the header's text.

    `kind` is "scalar", "list" or "map", and a map's `children` are its keys and values in turn. `style` is
    the character that opens it: a quote, `|`, `>`, `[`, `{`, `!` for a tag, `*` for an alias, or nothing.
    """

    kind: str
    style: str
    start: int
    end: int
    text: str = ""
    children: tuple["Item", ...] = ()
    bare: bool = False

    def value(self) -> Any:
        """A new copy of the value, as JSON can hold it."""
        if self.kind == "scalar":
            return scalar(self.text) if self.bare else self.text
        if self.kind == "list":
            return [child.value() for child in self.children]
        return {key.text: item.value() for key, item in _pairs(self.children)}

    def shifted(self, by: int) -> "Item":
        """The same value, so many characters further on."""
        children = tuple(child.shifted(by) for child in self.children)
        return self._replace(start=self.start + by, end=self.end + by, children=children)

    def texts(self) -> list[str]:
        """The scalar, or the scalars of a list, as typed and without nulls and blanks."""
        if self.kind == "list":
            return [text for child in self.children for text in child.texts()]
        if self.kind == "map" or not self.text.strip() or (self.bare and _WORDS.get(self.text, 0) is None):
            return []
        return [self.text.strip() if self.style in ("|", ">") else self.text]


class Header(NamedTuple):
    """The top-level keys and their values. With a problem, only those that came safely before it."""

    text: str
    fields: tuple[tuple[Item, Item], ...]
    problem: str | None
    syntax: Syntax = "yaml"


class _Refused(Exception):
    """YAML that the parser takes and we do not."""


class _Prose(Exception):
    """The text between the fences is no mapping, so they are horizontal rules."""


def scalar(text: str) -> Any:
    """What unquoted text means: null, a boolean, a number that prints back the same, or else itself."""
    if text in _WORDS:
        return _WORDS[text]
    if text[-1].isdigit() and (match := _NUMBER.fullmatch(text)):
        number = float(text) if match[1] else int(text)
        if repr(number) == text.replace(".0e", "e"):
            return number
    return text


def field_name(key: str) -> str:
    """The name that a top-level key goes by: the reserved ones match in any letter case."""
    return key.lower() if key.lower() in RESERVED else key


def read(raw: bytes) -> Header | None:
    """Read the bytes between two fences. None if they are not meant as frontmatter."""
    return _read_cached(raw) if len(raw) <= 2048 else _read(raw)


def read_value(text: str) -> Item | None:
    """The value that is the whole of one line of YAML, placed in that line. None if it is anything else."""
    header = read(f"k: {text}\n".encode())
    if not header or header.problem or len(header.fields) != 1:
        return None
    item = header.fields[0][1]
    return item.shifted(-len("k: ")) if item.end == len(header.text) - 1 else None


def _read(raw: bytes) -> Header | None:
    if len(raw) > FRONTMATTER_BYTES:
        return Header("", (), f"line 2: {TOO_LARGE}") if _KEY_LINE.search(raw, 0, 4096) else None
    text = raw.decode("utf-8", "surrogateescape")
    top: list[Item] = []
    try:
        _compose(text, top)
    except _Prose:
        return None
    except _Refused as error:
        cause, position = error.args
    except UnicodeDecodeError:
        # PyYAML lets this through for a tag such as `!%ed%a0%80`.
        cause, position = "broken YAML: a tag is not UTF-8", top[-1].end if top else 0
    except yaml.YAMLError as error:
        if not _KEY_LINE.search(raw):
            return None
        cause, position = _explain(error, raw)
        cause = f"broken {'JSON' if text.lstrip().startswith('{') else 'YAML'}: {cause}"
    else:
        in_braces = "{" in text[: top[0].start if top else None] and text.lstrip().startswith("{")
        return Header(text, tuple(_pairs(top)), None, "json" if in_braces else "yaml")
    line = text.count("\n", 0, min(position, len(text) - 1)) + 2
    # The value read last may have been cut short by the error, unless that is on a later line.
    safe = tuple(pair for pair in _pairs(top) if "\n" in text[pair[1].end : position])
    return Header(text, safe, f"line {line}: {cause}")


_read_cached = lru_cache(maxsize=32)(_read)


def _explain(error: Any, raw: bytes) -> tuple[str, int]:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        return str(error.problem), error.problem_mark.index
    return str(error.reason), len(raw[: error.position].decode("utf-8", "ignore"))


def _json_text(written: str, position: int) -> str:
    try:
        return str(json.loads(written)).encode().decode()
    except ValueError:
        raise _Refused("broken JSON: a string has a wrong escape", position) from None


def _pairs(items: tuple[Item, ...] | list[Item]) -> Iterator[tuple[Item, Item]]:
    return zip(items[::2], items[1::2], strict=False)


def _compose(text: str, top: list[Item]) -> None:
    """Fill `top` with the root's keys and values, in one pass that never recurses or expands an alias."""
    source = text if text.isascii() else _UNPARSABLE.sub("\ufffd", text)
    hidden = halves = 0
    if "\\u" in source and source.lstrip().startswith("{"):
        source, halves = _HALVES.subn(r"\\u0020\\u0020", source)
    if ("{{" in source or "[[" in source) and not any(char in source for char in _STAND_INS):
        source, hidden = _BRACKETED.subn(lambda match: match[0].translate(_HIDE), source)

    anchors: dict[str, tuple[Item, int, int]] = {}
    opened: list[tuple[Any, list[Item], int, int]] = []
    children = top
    size = deepest = 0
    event: Any
    for event in iter(yaml.CBaseLoader(source).get_event, None):
        kind = type(event)
        start, end = event.start_mark.index, event.end_mark.index
        if kind is yaml.ScalarEvent:
            if not opened:
                raise _Prose
            value = event.value.translate(_SHOW) if hidden else event.value
            style = event.style or ("!" if event.tag else "")
            if halves and style == '"' and _HALVES.search(text, start, end):
                value = _json_text(text[start:end], start)
            elif style in ("|", ">"):
                end = start + len(text[start:end].rstrip(" \r\n"))
            item = Item("scalar", style, start, end, value, (), not style)
            size += len(value) + 1
            if event.anchor:
                anchors[event.anchor] = item, len(value) + 1, 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if not opened and kind is yaml.SequenceStartEvent:
                raise _Prose
            if len(opened) == FRONTMATTER_DEPTH:
                raise _Refused(TOO_DEEP, start)
            opened.append((event, children, size, deepest))
            children = [] if len(opened) > 1 else top
            size, deepest = size + 1, len(opened)
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            opener, parent, size_before, deepest_before = opened.pop()
            if not opened:
                continue
            shape, bracket = ("map", "{") if kind is yaml.MappingEndEvent else ("list", "[")
            # A block's own end mark lies past the comments that follow it.
            style, end = (bracket, end) if opener.flow_style else ("", children[-1].end)
            item = Item(shape, style, opener.start_mark.index, end, "", tuple(children))
            if opener.anchor:
                anchors[opener.anchor] = item, size - size_before, deepest - len(opened)
            children, deepest = parent, max(deepest, deepest_before)
        elif kind is yaml.AliasEvent:
            if not opened:
                raise _Prose
            if event.anchor not in anchors:
                raise _Refused(f"broken YAML: *{event.anchor} names no earlier anchor", start)
            item, weight, height = anchors[event.anchor]
            item = item._replace(style="*", start=start, end=end)
            size, deepest = size + weight, max(deepest, len(opened) + height)
            if deepest > FRONTMATTER_DEPTH:
                raise _Refused(TOO_DEEP, start)
        elif kind is yaml.DocumentStartEvent and size:
            raise _Refused("broken YAML: a second document begins", start)
        else:
            continue
        if size > FRONTMATTER_BYTES:
            raise _Refused(f"{TOO_LARGE} once its aliases are expanded", start)
        if item.kind != "scalar" and len(children) % 2 == 0 and type(opened[-1][0]) is yaml.MappingStartEvent:
            # JSON's keys are text.
            item = Item("scalar", "!", item.start, item.end, source[item.start : item.end].translate(_SHOW))
        children.append(item)
