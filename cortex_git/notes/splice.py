"""Sets and removes a header's top-level keys, leaving every other byte of the file alone.

A module for each syntax proposes new texts for the header, and the first that reads back as it should is taken.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

from cortex_git.errors import LimitExceeded, UnreadableNode
from cortex_git.hints import Command, Hint
from cortex_git.limits import FRONTMATTER_BYTES
from cortex_git.notes import fences, json_header, properties, toml_header, yaml_header
from cortex_git.notes.encoding import refuse_mixed, refuse_utf16
from cortex_git.notes.header import RESERVED, TOO_LARGE, Header, field_name
from cortex_git.notes.parse import BOM, as_utf8, header_values, read_header, split
from cortex_git.notes.values import checked, fingerprint


class _Editor(Protocol):
    def with_field(self, header: Header, name: str, value: Any) -> Iterator[str]: ...
    def without_field(self, header: Header, name: str) -> Iterator[str]: ...


_EDITORS: dict[fences.Syntax, _Editor] = {
    "yaml": yaml_header,
    "json": json_header,
    "toml": toml_header,
    "properties": properties,
}


def fields(data: bytes) -> dict[str, Any]:
    """The header's values by name, with the reserved ones as `parse` reads them and only if set."""
    header = split(as_utf8(data))[0]
    return header_values(header) if header else {}


def syntax_of(data: bytes) -> fences.Syntax | None:
    """The syntax of the file's header, if it has one."""
    header = split(data)[0]
    return header.syntax if header else None


def set_field(data: bytes, key: str, value: Any) -> bytes:
    """Give one key a value. A new key goes last, in a new header if the file has none."""
    return set_fields(data, {key: value})


def set_fields(data: bytes, values: Mapping[str, Any], *, as_properties: bool = False) -> bytes:
    """Give several keys their values. Reserved keys take non-empty text, and `tags` a list of it.

    With `as_properties`, a new header is Logseq's and not YAML, where it would be read as such.
    """
    header = _header(data)
    if as_properties and not split(data)[0] and (page := _as_page(data, values)):
        return page
    present = {field_name(key.text) for key, _ in header.fields}
    current = fields(data)
    added = {}
    for key, given in values.items():
        name = field_name(key)
        value = checked(name, given, dates=name not in RESERVED)
        if name not in present and header.syntax == "yaml":
            added[name] = value
        elif name not in current or fingerprint(current[name]) != fingerprint(value):
            current[name] = value
            texts = _EDITORS[header.syntax].with_field(_header(data), name, value)
            data = _first_faithful(data, texts, current, name)
    if not added:
        return data
    header = _header(data)
    # One more blank line tells `remove_field` that the fences were there before the key.
    if split(data)[0] and not header.text.strip():
        header = header._replace(text=header.text + ("\r\n" if header.text.endswith("\r\n") else "\n"))
    text = yaml_header.with_new_fields(header, added)
    return _first_faithful(data, [text], current | added, next(iter(added)))


def _as_page(data: bytes, values: Mapping[str, Any]) -> bytes | None:
    """A file that has no header, with these values as page properties; None if they would not be read so."""
    top, newline = fences.after_bom(data), line_end(data)
    # An empty property that only Logseq has stands in until the others are there.
    gap = newline * (1 if re.match(rb"\S+:: ", data[top:]) else 2)
    page = set_fields(data[:top] + b"alias::" + gap + data[top:], values)
    page = page if "alias" in values else remove_field(page, "alias")
    return page if syntax_of(page) == "properties" else None


def remove_field(data: bytes, key: str) -> bytes:
    """Remove a key's lines, and YAML's fences too if nothing is left between them."""
    header = _header(data)
    name = field_name(key)
    if all(field_name(each.text) != name for each, _ in header.fields):
        return data
    expected = fields(data)
    expected.pop(name, None)
    texts = list(_EDITORS[header.syntax].without_field(header, name))
    # Zola takes no page without its fences.
    if texts == [""] and not expected and header.syntax != "toml":
        return with_content(BOM if data.startswith(BOM) else b"", data[split(data)[3] :], line_end(data))
    if header.syntax == "yaml" and not texts[0].strip():
        texts = [texts[0].partition("\n")[2]]
    return _first_faithful(data, texts, expected, name)


def with_content(head: bytes, content: bytes, newline: bytes) -> bytes:
    """A file that has the bytes before some file's content, and then exactly this content."""
    if head in (b"", BOM):
        if syntax_of(head + content) != "properties" and split(head + content)[3] != len(head):
            # Empty fences keep content that looks like frontmatter from being read as such.
            head += (b"---" + newline) * 2
    elif content and not head.endswith(b"\n"):
        head += newline
    return head + content


def line_end(data: bytes) -> bytes:
    """The file's line end, going by its first line."""
    return b"\r\n" if data.endswith(b"\r", 0, max(data.find(b"\n"), 0)) else b"\n"


def _header(data: bytes) -> Header:
    refuse_utf16(data)
    header = split(data)[0] or Header("", (), fences.slip(data))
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
        found = fences.find(head)
        # Hugo's JSON and a bulleted block are known by a key, which may be the one that goes.
        if (found and found.body_start != len(head)) or (not found and name in expected):
            continue
        written = read_header(header.syntax if header else "yaml", raw)
        if written and not written.problem and fingerprint(header_values(written)) == fingerprint(expected):
            refuse_mixed(data, changed := head + data[body_start:])
            return changed
    raise UnreadableNode(
        f"{name!r} cannot be changed without disturbing the rest of the frontmatter",
        Hint("change it with ", Command("edit"), "; YAML anchors are the usual cause"),
    )
