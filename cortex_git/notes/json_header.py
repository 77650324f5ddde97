"""Edits frontmatter that is one object in braces, as Obsidian and Hugo allow. `header.py` reads it, as YAML."""

from collections.abc import Iterator
from typing import Any

from cortex_git.notes.header import Header, Item, field_name
from cortex_git.notes.values import as_json


def with_field(header: Header, name: str, value: Any) -> Iterator[str]:
    """The header's text with this value for a key. A new key goes last, laid out as the one before it."""
    text = header.text
    for key, item in reversed(header.fields):
        if field_name(key.text) == name:
            yield text[: item.start] + _spelled(value, item, text) + text[item.end :]
            return
    at, gap = text.index("{") + 1, ""
    if header.fields:
        key, item = header.fields[-1]
        at, gap = item.end, "," + (_space_before(text, key.start) or " ")
    yield f"{text[:at]}{gap}{as_json(name)}: {as_json(value)}{text[at:]}"


def without_field(header: Header, name: str) -> Iterator[str]:
    """The header's text without a key, and without the comma that went with it."""
    text, fields = header.text, header.fields
    for at, (key, item) in enumerate(fields):
        if field_name(key.text) == name:
            start = fields[at - 1][1].end if at else key.start
            end = fields[1][0].start if not at and len(fields) > 1 else item.end
            yield text[:start] + text[end:]


def _spelled(value: Any, old: Item, text: str) -> str:
    """A list keeps the layout of the one that it replaces."""
    if not (value and isinstance(value, list) and old.style == "[" and old.children):
        return as_json(value)
    first, last = old.children[0], old.children[-1]
    gap = _space_before(text, last.start) or " " * (first is last)
    return text[old.start : first.start] + f",{gap}".join(map(as_json, value)) + text[last.end : old.end]


def _space_before(text: str, position: int) -> str:
    return text[len(text[:position].rstrip()) : position]
