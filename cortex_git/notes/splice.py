"""Sets and removes top-level frontmatter keys, leaving every other byte of the file alone."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from cortex_git.errors import LimitExceeded, UnreadableNode
from cortex_git.hints import Command, Hint
from cortex_git.limits import FRONTMATTER_BYTES
from cortex_git.notes.header import RESERVED, TOO_LARGE, Header, Item, field_name
from cortex_git.notes.parse import BOM, parse, split, tag_name, unread_header
from cortex_git.notes.values import block, checked, fingerprint, inline, is_flat


def fields(data: bytes) -> dict[str, Any]:
    """The frontmatter's values by name, with the reserved ones as `parse` reads them and only if set."""
    note = parse(data[: split(data)[3]])
    reserved = {"id": note.id, "title": note.title, "status": note.status, "tags": list(note.tags)}
    return {name: value for name, value in reserved.items() if value} | note.metadata


def set_field(data: bytes, key: str, value: Any) -> bytes:
    """Give one key a value. A new key goes last, in a new header if the file has none."""
    return set_fields(data, {key: value})


def set_fields(data: bytes, values: Mapping[str, Any]) -> bytes:
    """Give several keys their values. Reserved keys take non-empty text, and `tags` a list of it."""
    present = {field_name(key.text) for key, _ in _header(data).fields}
    current = fields(data)
    added = {}
    for key, given in values.items():
        name = field_name(key)
        value = checked(name, given, dates=name not in RESERVED)
        if name not in present:
            added[name] = value
        elif name not in current or fingerprint(current[name]) != fingerprint(value):
            current[name] = value
            data = _first_faithful(data, _rewrites(_header(data), name, value), current, name)
    if not added:
        return data
    header = _header(data)
    lines = _lines(header, block(added)) + _line_end(header)
    # One more blank line tells `remove_field` that the fences were there before the key.
    spare = _line_end(header) if split(data)[0] and not header.text.strip() else ""
    return _first_faithful(data, [header.text + spare + lines], current | added, next(iter(added)))


def remove_field(data: bytes, key: str) -> bytes:
    """Remove a key's lines, and the fences too if nothing is left between them."""
    header = _header(data)
    name = field_name(key)
    text = header.text
    for each, item in reversed(header.fields):
        if field_name(each.text) == name:
            text = text[: _line_start(text, each.start)] + text[_next_line(text, item.end) :]
    if text == header.text:
        return data
    expected = fields(data)
    expected.pop(name, None)
    if not (text or expected):
        return with_content(BOM if data.startswith(BOM) else b"", data[split(data)[3] :], line_end(data))
    if not text.strip():
        text = text.partition("\n")[2]
    return _first_faithful(data, [text], expected, name)


def with_content(head: bytes, content: bytes, newline: bytes) -> bytes:
    """A file that has the bytes before some file's content, and then exactly this content."""
    if head in (b"", BOM):
        if split(head + content)[3] != len(head):
            # Empty fences keep content that looks like frontmatter from being read as such.
            head += (b"---" + newline) * 2
    elif content and not head.endswith(b"\n"):
        head += newline
    return head + content


def line_end(data: bytes) -> bytes:
    """The file's line end, going by its first line."""
    return b"\r\n" if data.endswith(b"\r", 0, max(data.find(b"\n"), 0)) else b"\n"


def refuse_utf16(data: bytes) -> None:
    """Our bytes among those of a UTF-16 file would garble it for every reader."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise UnreadableNode("the file is UTF-16, so part of it cannot be changed", "save it as UTF-8")


def _header(data: bytes) -> Header:
    refuse_utf16(data)
    header = split(data)[0] or Header("", (), unread_header(data))
    if header.problem:
        raise UnreadableNode(
            f"the fields cannot be changed: {header.problem}",
            Hint("repair the frontmatter with ", Command("edit")),
        )
    return header


def _first_faithful(data: bytes, texts: Iterable[str], expected: dict[str, Any], name: str) -> bytes:
    """The file with the first of these headers that reads back as `expected`."""
    header, start, end, body_start = split(data)
    newline = line_end(data)
    for text in texts:
        raw = text.encode("utf-8", "surrogateescape")
        if "\n" not in (header.text if header else ""):
            raw = raw.replace(b"\n", newline)
        if len(raw) > FRONTMATTER_BYTES:
            raise LimitExceeded(TOO_LARGE, "put long text in the content")
        if header:
            head = data[:start] + raw + data[end:body_start]
        else:
            head = data[:start] + b"---" + newline + raw + b"---" + newline
        written, _, _, length = split(head)
        whole = written and not written.problem and length == len(head)
        if whole and fingerprint(fields(head)) == fingerprint(expected):
            return head + data[body_start:]
    raise UnreadableNode(
        f"{name!r} cannot be changed without disturbing the rest of the frontmatter",
        Hint(
            "change it with ",
            Command("edit"),
            "; YAML anchors, or braces around the whole, are the usual cause",
        ),
    )


def _rewrites(header: Header, name: str, value: Any) -> Iterator[str]:
    """Headers with a new value for an existing key, those that keep more of its style first."""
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
