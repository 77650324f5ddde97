"""Edits the text of YAML frontmatter, keeping its comments and style. `header.py` reads it."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cortex_git.notes.header import Header, Item, field_name
from cortex_git.notes.parse import tag_name
from cortex_git.notes.values import block, fingerprint, inline, is_flat


def with_new_fields(header: Header, values: dict[str, Any]) -> str:
    """The header's text with keys added that it lacks."""
    return header.text + _lines(header, block(values)) + _line_end(header)


def without_field(header: Header, name: str) -> Iterator[str]:
    """The header's text without a key's lines."""
    text = header.text
    for key, item in reversed(header.fields):
        if field_name(key.text) == name:
            text = text[: _line_start(text, key.start)] + text[_next_line(text, item.end) :]
    yield text


def with_field(header: Header, name: str, value: Any) -> Iterator[str]:
    """Texts of the header with a new value for an existing key, those that keep more of its style first."""
    text = header.text
    key, old = next(pair for pair in reversed(header.fields) if field_name(pair[0].text) == name)
    before, after = text[: old.start], text[old.end :]
    if isinstance(value, list) and value and is_flat(value):
        if old.kind == "list" and old.children and old.style == "[":
            yield _bracketed_list(text, old, name, value)
        elif old.kind == "list" and not old.style:
            yield _dashed_list(header, old, name, value)
        elif name == "tags" and (separator := re.search(r", ?| ", old.text.strip())):
            mark = "#" if old.text.startswith("#") else ""
            yield before + inline(separator[0].join(mark + tag for tag in value), old.style) + after
    if is_flat(value) and (old.kind == "scalar" or old.style):
        yield before + (" " if old.start == old.end else "") + inline(value, old.style) + after
    yield text[: key.start] + _lines(header, block({key.text: value})).lstrip(" ") + after


def _identity(name: str, item: Item) -> str:
    return fingerprint(tag_name(item.text) if name == "tags" else item.value())


def _bracketed_list(text: str, old: Item, name: str, values: list[Any]) -> str:
    items = old.children
    gaps = [text[left.end : right.start] for left, right in pairwise(items)]
    comma = next((gap for gap in gaps if "#" not in gap), ", ")
    known = {
        _identity(name, item): (gap, text[item.start : item.end])
        for gap, item in zip([comma, *gaps], items, strict=True)
    }
    parts = [
        part
        for value in values
        for part in known.get(fingerprint(value)) or (comma, inline(value, items[-1].style, in_brackets=True))
    ]
    return text[: items[0].start] + "".join(parts[1:]) + text[items[-1].end :]


def _dashed_list(header: Header, old: Item, name: str, values: list[Any]) -> str:
    text = header.text
    wanted = set(map(fingerprint, values))
    first = position = _line_start(text, old.children[0].start)
    known = {}
    comments = ""
    for item in old.children:
        start, end = _line_start(text, item.start), _next_line(text, item.end)
        comments += text[position:start]
        position = end
        if (identity := _identity(name, item)) in wanted and identity not in known:
            known[identity], comments = comments + text[start:end], ""
    dash = text[first : old.children[0].start]
    dash += "" if dash.endswith(" ") else " "
    lines = (
        known.pop(fingerprint(value), "") or dash + inline(value, old.children[-1].style) + _line_end(header)
        for value in values
    )
    return text[:first] + "".join(lines) + comments + text[position:]


def _lines(header: Header, yaml: str) -> str:
    """YAML with the header's indentation and line ends."""
    first = header.text[_line_start(header.text, header.fields[0][0].start) :] if header.fields else ""
    indent = " " * (len(first) - len(first.lstrip(" ")))
    return indent + yaml.replace("\n", _line_end(header) + indent)


def _line_end(header: Header) -> str:
    return "\r\n" if header.text.endswith("\r\n") else "\n"


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)
