"""Reads a note's fields from its bytes, whatever they hold."""

import re
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cortex_git.limits import NODE_BYTES
from cortex_git.notes import fences, tools
from cortex_git.notes.fences import BOM as BOM
from cortex_git.notes.fences import RESERVED

if TYPE_CHECKING:
    from cortex_git.notes.header import Header, Item

UTF16_BOMS = (b"\xff\xfe", b"\xfe\xff")

_SHORT = 1024
_OTHER_KEYS = frozenset((*tools.ALIAS_KEYS, *tools.OTHER_TAG_KEYS))
_HEADING = (
    # Comments and MDX's imports show nothing, so a heading after them still opens the page.
    rb"(?:\s*(?:<!--[^>]{0,4096}-->|import\s[^'\"#]{0,1000}['\"][^'\"\n]*+['\"];?)[ \t]*\r?(?=\n)){0,50}"
    rb"(?:[ \t\r\n]*\n)? {0,3}+(?:#[ \t]++([^\r\n]{1,4096}+)(?![^\r\n])"
    rb"|(?![-*+][ \t]|#+[ \t]|[>< \t]|```|~~~)([^\r\n]{1,4096}+)\r?\n {0,3}=+[ \t]*(?![^\r\n]))"
)
_ANCHOR = rb"\{(?::|/\*)?\s*#[^{}]*\}\Z"


class Note(NamedTuple):
    """What a file says of itself. Its content begins at byte `body_start`, which is 0 in a UTF-16 file."""

    id: str | None
    title: str | None
    status: str | None
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    metadata: dict[str, Any]
    body_start: int
    problem: str | None


def decode(data: bytes) -> str:
    """A file's text: UTF-16 if a byte-order mark says so, and else UTF-8, with U+FFFD for whatever is not."""
    return data.decode("utf-16" if data.startswith(UTF16_BOMS) else "utf-8", "replace")


def as_utf8(data: bytes) -> bytes:
    """A UTF-16 file in UTF-8, and any other as it is. Positions in a note count these bytes."""
    return decode(data).encode() if data.startswith(UTF16_BOMS) else data


def content_of(data: bytes, body_start: int) -> str:
    """A file's text after its header, given the `body_start` of its note."""
    if data.startswith(UTF16_BOMS):
        body_start = split(data := as_utf8(data))[3]
    return data[body_start:].decode("utf-8", "replace")


def parse(data: bytes, seen: dict[bytes, Note | None] | None = None) -> Note:
    """Read a file. Never raises: what went wrong is the note's `problem`.

    Notes that are read with one `seen` share the work, and the metadata, of equal frontmatter.
    """
    if data.startswith(UTF16_BOMS):
        return parse(as_utf8(data), seen)._replace(body_start=0)
    found = fences.find(data)
    fields, body_start = None, found.body_start if found else 0
    if seen is not None and data[:body_start] in seen:
        fields = seen[data[:body_start]]
    elif found:
        header = read_header(found.syntax, data[found.start : found.end])
        fields = _note(header) if header else None
        if seen is not None and body_start <= _SHORT:
            seen[data[:body_start]] = fields
    if fields is None:
        body_start = fences.after_bom(data)
        return Note(
            None,
            _heading_text(data, body_start),
            None,
            (),
            (),
            {},
            body_start,
            _unreadable(data) or fences.slip(data),
        )
    title = fields.title or _heading_text(data, body_start)
    return Note(fields.id, title, *fields[2:6], body_start, _unreadable(data) or fields.problem)


def read_header(syntax: fences.Syntax, raw: bytes) -> "Header | None":
    """Read a header's text. None if it is not meant as one."""
    return _reader(syntax)(raw)


@cache
def _reader(syntax: fences.Syntax) -> Callable[[bytes], "Header | None"]:
    """Imported on first use, since each loads a parser."""
    if syntax == "toml":
        from cortex_git.notes.toml_header import read
    elif syntax == "properties":
        from cortex_git.notes.properties import read
    else:
        from cortex_git.notes.header import read
    return read


def header_values(header: "Header") -> dict[str, Any]:
    """A header's values by name. The reserved ones come first, as text or a list of tags, and only if set."""
    reserved: dict[str, Any] = dict.fromkeys(RESERVED)
    metadata = {}
    for key, item in header.fields:
        name = key.text.lower()
        if name == "title" and item.style in ("[", "{") and item.children:
            reserved[name] = decode(header.text[item.start : item.end].encode("utf-8", "surrogateescape"))
        elif name in reserved:
            reserved[name] = _tags(item) if name == "tags" else ", ".join(item.texts())
        else:
            metadata[key.text] = item.value()
    return {name: value for name, value in reserved.items() if value} | metadata


def _note(header: "Header") -> Note:
    """As much of a note as its header gives."""
    values = header_values(header)
    tags, aliases = values.get("tags", ()), list[str]()
    if not _OTHER_KEYS.isdisjoint(map(str.lower, values)):
        held = tools.tag_fields(values, is_toml=header.syntax == "toml")
        tags = dict.fromkeys(tag for value in held.values() for tag in tags_in(value))
        aliases = [
            name
            for key, item in header.fields
            if key.text.lower() in tools.ALIAS_KEYS
            for name in _aliases(item)
        ]
    return Note(
        # Logseq's `id::` belongs to a block, and moves with it from page to page.
        None if header.syntax == "properties" else values.get("id"),
        values.get("title"),
        values.get("status"),
        tuple(tags),
        tuple(aliases),
        {name: value for name, value in values.items() if name not in RESERVED},
        0,
        header.problem,
    )


def split(data: bytes) -> tuple["Header | None", int, int, int]:
    """The header if there is any, where its text starts and ends, and where the content starts."""
    if (found := fences.find(data)) and (header := read_header(found.syntax, data[found.start : found.end])):
        return header, found.start, found.end, found.body_start
    start = fences.after_bom(data)
    return None, start, start, start


def heading(data: bytes, body_start: int) -> tuple[int, int] | None:
    """The span of the text of a level-1 heading that opens the content."""
    match = fences.pattern(_HEADING).match(data, body_start)
    if not match:
        return None
    text = (match[1] or match[2]).rstrip()
    unclosed = text.rstrip(b"#")
    if match[1] and not unclosed[-1:].strip():
        text = unclosed.rstrip()
    if text.endswith(b"}"):
        text = re.sub(_ANCHOR, b"", text).rstrip()
    start = match.start(1 if match[1] else 2)
    return (start, start + len(text)) if text else None


def _heading_text(data: bytes, body_start: int) -> str | None:
    span = heading(data, body_start)
    return data[span[0] : span[1]].decode("utf-8", "replace") if span else None


def tag_name(text: str) -> str:
    """A tag without the `#` that people put before it."""
    return re.sub(r"\A[#\s]+", "", text).rstrip()


def tags_in(value: str | list[Any]) -> list[str]:
    """The tags in one of the values that `tools.tag_fields` gives."""
    parts = value.split(",") if isinstance(value, str) else value
    return [tag for part in parts if type(part) in (str, int, float) and (tag := tag_name(str(part)))]


def _tags(item: "Item") -> list[str]:
    texts = item.texts()
    if texts and item.kind == "scalar":
        texts = texts[0].split("," if "," in texts[0] else None)
    return list(dict.fromkeys(filter(None, map(tag_name, texts))))


def _aliases(item: "Item") -> tuple[str, ...]:
    texts = item.texts()
    if texts and item.kind == "scalar" and item.bare:
        texts = texts[0].split(",")
    return tuple(filter(None, map(str.strip, texts)))


def _unreadable(data: bytes) -> str | None:
    if len(data) > NODE_BYTES:
        return f"the file is over the limit of {NODE_BYTES >> 20} MB"
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            return f"line {line}: the file is not UTF-8 (byte 0x{data[error.start]:02x})"
    return None
