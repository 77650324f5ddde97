"""Merges frontmatter key by key, keeping each key's lines as their author wrote them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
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
    """The merged header text of three files, and whether a value had to go under `conflicts:`.

    Raises UnreadableNode where the keys cannot be told apart or do not stand alone, as with anchors.
    """
    if not {splice.syntax_of(data) for data in (base, older, newer)} <= {"yaml", None}:
        return _merge_by_value(base, older, newer, newline)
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
    return _text(whole), bool(lost)


def _merge_by_value(base: bytes, older: bytes, newer: bytes, newline: bytes) -> tuple[bytes, bool]:
    """Merge headers that are not all YAML, by giving one of them each field's merged value.

    That one is their merge by lines if it is clean, since that keeps both sides' comments, and else the newer.
    """
    files = base, older, newer
    if any(header and header.problem for header, *_ in map(split, files)):
        raise UnreadableNode("the frontmatter is broken", Hint("repair it with ", Command("edit")))
    texts, values = list(map(_text, files)), list(map(splice.fields, files))
    data = newer if split(newer)[0] else older
    _, start, end, _ = split(data)
    by_line, overlaps = merge_text(texts[0] or None, texts[1], texts[2])
    header = split(whole := data[:start] + by_line + data[end:])[0]
    if not overlaps and header and not header.problem and _text(whole) == by_line:
        data = whole
    lost: list[tuple[str, Any]] = []
    for name in _in_order(values[1], values[2]):
        sides = [side.get(name, _ABSENT) for side in values]
        try:
            value = _merge_values(name, sides, lost if name == conflicts.KEY else None)
        except _Disputed:
            value = sides[_settle(name, sides, lost)]
        is_gone = value is _ABSENT or (not value and name in (conflicts.KEY, "tags"))
        data = splice.remove_field(data, name) if is_gone else splice.set_field(data, name, value)
    text = _text(with_entries(data, lost) if lost else data)
    if splice.syntax_of(data) in ("toml", "yaml"):
        text += b"".join(each + newline for each in _comments_lost(files, text))
    return text, bool(lost)


def _comments_lost(files: tuple[bytes, bytes, bytes], merged: bytes) -> list[bytes]:
    """The comments that a side added anywhere in its header, and that the merged text lacks."""
    found: list[bytes] = []
    for data in files[1:]:
        _, start, end, _ = split(data)
        found += _new_comments(data[start:end], (_text(files[0]), merged), partial(_fields_with, data))
    return list(dict.fromkeys(found))


def _fields_with(data: bytes, text: bytes) -> dict[str, Any]:
    _, start, end, _ = split(data)
    return splice.fields(data[:start] + text + data[end:])


def _settle(name: str, values: list[Any], lost: list[tuple[str, Any]]) -> int:
    """Which side keeps a disputed field: 1 for the older, 2 for the newer. What the other did joins `lost`."""
    _, older, newer = values
    if older is _ABSENT or newer is _ABSENT:
        lost.extend(conflicts.deletion(name, "older" if older is _ABSENT else "newer").items())
    else:
        lost.append((name, older))
    return 1 if newer is _ABSENT else 2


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
        return texts[_settle(name, values, lost)]
    if value is _ABSENT or (not value and (name == conflicts.KEY or older is _ABSENT or newer is _ABSENT)):
        return b""
    for text, held in ((by_line, by_line_value), (texts[2], newer), (texts[1], older)):
        if fingerprint(held) == fingerprint(value):
            return text
    text = texts[2] or texts[1]
    return _text(splice.set_field(_fenced(text, splice.line_end(text)), name, value))


def _dropped_comments(name: str, texts: list[bytes], merged: bytes) -> list[bytes]:
    """The comments that a side wrote among a key's lines, and that the merged lines lack."""
    found = (_new_comments(text, (texts[0], merged), partial(_value, name)) for text in texts[1:])
    return list(dict.fromkeys(each for comments in found for each in comments))


def _new_comments(text: bytes, others: tuple[bytes, ...], read: Callable[[bytes], Any]) -> Iterator[bytes]:
    """The comments in a text that none of the `others` holds. `read` gives what a text means."""
    value, done = fingerprint(read(text)), 0
    for match in re.finditer(rb"(?<!\S)(?=(#[^\r\n]*))", text):
        if match.start() < done or any(match[1] in other for other in others):
            continue
        # A `#` in quotes or in a block of text is part of the value.
        if fingerprint(read(text[: match.start()] + text[match.end(1) :])) == value:
            done = match.end(1)
            yield match[1]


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


def _text(data: bytes) -> bytes:
    _, start, end, _ = split(data)
    return data[start:end]
