"""Reads and edits Logseq's page properties: the `key:: value` lines that open a page."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cortex_git.notes.header import Header, Item, field_name, read_value
from cortex_git.notes.values import as_json

# The style of an item that is written as it is, with no quotes or escapes.
RAW = "::"

_LINE = re.compile(r"(?m)^[- ]*([^\s:]+)::[ \t]*([^\r\n]*)")
_PART = re.compile(r"#?\[\[([^\[\]]+)\]\]|#[^\s,，]+|[^\s,，](?:[^,，]*[^\s,，])?")
_LISTS = ("tags", "alias")


def read(raw: bytes) -> Header | None:
    """Read the lines that `fences.find` has taken for properties."""
    text = raw.decode("utf-8", "surrogateescape")
    readable = re.sub("[\udc80-\udcff]", "\ufffd", text)
    fields = [
        (Item("scalar", RAW, *line.span(1), line[1]), _value(line[1], line[2].rstrip(), line.start(2)))
        for line in _LINE.finditer(readable)
    ]
    return Header(text, tuple(fields), None, "properties")


def _value(name: str, text: str, start: int) -> Item:
    """Tags, aliases and several links are lists. What else a line cannot say plainly, cortex writes as JSON."""
    end = start + len(text)
    if text.startswith(('"', "[", "{")) and not text.startswith(("[[", "{{")) and (item := read_value(text)):
        return item.shifted(start)
    parts = list(_PART.finditer(text))
    is_named = name.lower() in _LISTS
    if is_named or (name.lower() != "title" and len(parts) > 1 and all(part[1] for part in parts)):
        children = (
            Item("scalar", RAW, start + part.start(), start + part.end(), (is_named and part[1]) or part[0])
            for part in parts
        )
        return Item("list", "", start, end, "", tuple(children))
    return Item("scalar", RAW, start, end, text, bare=True)


def with_field(header: Header, name: str, value: Any) -> Iterator[str]:
    """Texts of the header in which a key may have this value, the plainest first."""
    text, newline = header.text, "\r\n" if "\r\n" in header.text else "\n"
    old = next((item for key, item in reversed(header.fields) if field_name(key.text) == name), None)
    for spelled in _spellings(value, old, text):
        if old:
            yield text[: old.start] + " " * (text[old.start - 1] == ":") + spelled + text[old.end :]
        else:
            line = f"{'  ' * text.startswith('-')}{name}:: {spelled}"
            yield text + newline + line if text and not text.endswith("\n") else text + line + newline


def _spellings(value: Any, old: Item | None, text: str) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list) and all(isinstance(each, str) for each in value):
        items = old.children if old else ()
        gaps = [", ", *(text[left.end : right.start] for left, right in pairwise(items))]
        known = {
            item.text.lstrip("#"): (gap, text[item.start : item.end])
            for gap, item in zip(gaps, items, strict=False)
        }
        parts = [known.get(each) or (", ", f"[[{each}]]" if "," in each else each) for each in value]
        yield "".join([part for pair in parts for part in pair][1:])
        yield ", ".join(written for _, written in parts)
    yield as_json(value)


def without_field(header: Header, name: str) -> Iterator[str]:
    """The header's text without a key's lines."""
    text = header.text
    for key, item in reversed(header.fields):
        if field_name(key.text) == name:
            start, end = text.rfind("\n", 0, key.start) + 1, text.find("\n", item.end) + 1
            if not end:
                text = text[:start].removesuffix("\n").removesuffix("\r")
            elif text.startswith("-", start) and text[end:]:
                text = "- " + text[end:].lstrip(" ")
            else:
                text = text[:start] + text[end:]
    yield text
