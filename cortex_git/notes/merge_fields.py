"""Merges frontmatter key by key, keeping each key's lines as their author wrote them."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import Any, TypeVar

from cortex_git import when
from cortex_git.errors import UnreadableNode
from cortex_git.hints import Command, Hint
from cortex_git.notes import conflicts, splice
from cortex_git.notes.header import field_name
from cortex_git.notes.merge_lines import merge_text, pick
from cortex_git.notes.parse import split
from cortex_git.notes.values import fingerprint

Name = TypeVar("Name")
# A key's lines go by (name, False), and the comments above them by (name, True).
Parts = dict[tuple[str, bool], bytes]

_STAMP = re.compile(r"(?i)updat|modif|edited|changed|creat|accessed|stamp|\A(last|[mc]time\Z)")
_ABSENT: Any = "\0absent"


class _Disputed(Exception):
    """Each side gave a value that the other's does not include."""


def merge_fields(base: bytes, older: bytes, newer: bytes, newline: bytes) -> tuple[bytes, bool]:
    """The merged YAML of three files, and whether a value had to go under `conflicts:`.

    Raises UnreadableNode where the keys cannot be told apart or do not stand alone, as with anchors.
    """
    sides = [_parts(data) for data in (base, older, newer)]
    values = [splice.fields(data) for data in (base, older, newer)]
    merged: Parts = {}
    lost: list[tuple[str, Any]] = []
    for part in _in_order(sides[1], sides[2]):
        name, is_comment = part
        before, first, second = texts = [side.get(part, b"") for side in sides]
        if before in (first, second) or first == second:
            merged[part] = pick(*texts)
        elif is_comment:
            merged[part] = b"".join(_merge_lists(*map(conflicts.lines, texts)))
        else:
            text = _merge_field(name, texts, [side.get(name, _ABSENT) for side in values], lost)
            merged[part] = b"".join(each + newline for each in _dropped_comments(name, texts, text)) + text
    whole = _fenced(b"".join(merged.values()), newline)
    _parts(whole)
    if lost:
        whole = with_entries(whole, lost)
    return _yaml(whole), bool(lost)


def with_entries(data: bytes, entries: list[tuple[str, Any]]) -> bytes:
    """The file with more under `conflicts:`. A key that is taken gains a number."""
    listed = splice.fields(data).get(conflicts.KEY) or {}
    if not isinstance(listed, dict):
        raise UnreadableNode("the note has a `conflicts:` of its own", "rename that field")
    for name, value in entries:
        keys = (f"{name} ({number})" if number > 1 else name for number in count(1))
        listed[next(key for key in keys if listed.get(key, value) == value)] = value
    return splice.set_field(data, conflicts.KEY, listed)


def _merge_field(name: str, texts: list[bytes], values: list[Any], lost: list[tuple[str, Any]]) -> bytes:
    """The lines of a key that both sides touched. What they cannot hold joins `lost`."""
    _, older, newer = values
    by_line, overlaps = merge_text(texts[0] or None, texts[1], texts[2])
    by_line_value = _ABSENT if overlaps else _value(name, by_line)
    try:
        value = _merge_values(name, values, lost if name == conflicts.KEY else None)
    except _Disputed:
        if by_line_value is not _ABSENT and texts[1] and texts[2]:
            return by_line
        if older is _ABSENT or newer is _ABSENT:
            lost.extend(conflicts.deletion(name, "older" if older is _ABSENT else "newer").items())
            return texts[1] if newer is _ABSENT else texts[2]
        lost.append((name, older))
        return texts[2]
    if value is _ABSENT or (not value and (name == conflicts.KEY or older is _ABSENT or newer is _ABSENT)):
        return b""
    for text, held in ((by_line, by_line_value), (texts[2], newer), (texts[1], older)):
        if fingerprint(held) == fingerprint(value):
            return text
    text = texts[2] or texts[1]
    return _yaml(splice.set_field(_fenced(text, splice.line_end(text)), name, value))


def _dropped_comments(name: str, texts: list[bytes], merged: bytes) -> list[bytes]:
    """The comments that a side wrote among a key's lines, and that the merged lines lack."""
    found: dict[bytes, None] = {}
    for text in texts[1:]:
        value, done = fingerprint(_value(name, text)), 0
        for match in re.finditer(rb"(?<!\S)(?=(#[^\r\n]*))", text):
            if match.start() < done or match[1] in texts[0] or match[1] in merged:
                continue
            # A `#` in quotes or in a block of text is part of the value.
            if fingerprint(_value(name, text[: match.start()] + text[match.end(1) :])) == value:
                found[match[1]], done = None, match.end(1)
    return list(found)


def _merge_values(name: str, values: list[Any], lost: list[tuple[str, Any]] | None) -> Any:
    """With `lost`, a map's disputed keys take the newer value, and the older joins that list."""
    base, older, newer = values
    before, first, second = map(fingerprint, values)
    if before in (first, second) or first == second:
        return older if second == before else newer
    if _STAMP.search(name):
        early, late = when.guess(older), when.guess(newer)
        if early is not None and late is not None:
            return older if early > late else newer
    given = [value for value in (older, newer) if value is not _ABSENT and value is not None]
    if given and all(isinstance(value, dict) for value in given):
        maps = [value if isinstance(value, dict) else {} for value in (base, older, newer)]
        merged = {}
        for key in _in_order(maps[1], maps[2]):
            inner = [each.get(key, _ABSENT) for each in maps]
            try:
                merged[key] = _merge_values(key, inner, None)
            except _Disputed:
                if lost is None:
                    raise
                lost.extend((key, value) for value in inner[:0:-1] if value is not _ABSENT)
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if any(isinstance(value, list) for value in given) and not any(
        isinstance(value, dict) for value in given
    ):
        return _merge_lists(*map(_as_list, (base, older, newer)))
    raise _Disputed


def _as_list(value: Any) -> list[Any]:
    return [] if value is _ABSENT or value is None else value if isinstance(value, list) else [value]


def _merge_lists(*sides: list[Any]) -> list[Any]:
    """The older's items without what the newer removed, and then what the newer added."""
    base, older, newer = map(_numbered, sides)
    return [
        item for key, item in (older | newer).items() if key not in base or (key in older and key in newer)
    ]


def _numbered(items: list[Any]) -> dict[tuple[str, int], Any]:
    """Each item by its value and how often that has occurred, so that repeats stay apart."""
    seen = Counter[str]()
    numbered = {}
    for item in items:
        name = repr(item) if isinstance(item, bytes) else fingerprint(item)
        seen[name] += 1
        numbered[name, seen[name]] = item
    return numbered


def _in_order(older: Mapping[Name, Any], newer: Mapping[Name, Any]) -> list[Name]:
    """The newer's names, with each that only the older has after the one that it follows there."""
    following: dict[Name | None, list[Name]] = {}
    last = None
    for name in older:
        if name in newer:
            last = name
        else:
            following.setdefault(last, []).append(name)
    return following.get(None, []) + [each for name in newer for each in (name, *following.get(name, ()))]


def _parts(data: bytes) -> Parts:
    header = split(data)[0]
    if header is None:
        return {}
    text, at = header.text, 0
    parts: dict[tuple[str, bool], str] = {}
    tangled = UnreadableNode(
        "the frontmatter cannot be taken apart by key", Hint("repair it with ", Command("edit"))
    )
    for key, item in header.fields:
        name = field_name(key.text)
        if (name, False) in parts or text[key.start - 1 : key.start] not in ("", "\n"):
            raise tangled
        end = text.find("\n", item.end) + 1 or len(text)
        parts[name, True], parts[name, False] = text[at : key.start], text[key.start : end]
        at = end
    if header.problem:
        raise tangled
    parts["\0end", True] = text[at:]
    return {part: lines.encode("utf-8", "surrogateescape") for part, lines in parts.items()}


def _value(name: str, text: bytes) -> Any:
    data = _fenced(text, b"\n")
    header = split(data)[0]
    whole = header and not header.problem and len(header.fields) == 1
    return splice.fields(data).get(name, _ABSENT) if whole else _ABSENT


def _fenced(yaml: bytes, newline: bytes) -> bytes:
    return b"---" + newline + yaml + b"---" + newline


def _yaml(data: bytes) -> bytes:
    _, start, end, _ = split(data)
    return data[start:end]
