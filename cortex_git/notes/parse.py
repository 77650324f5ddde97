"""Reads a note's fields from its bytes, whatever they hold."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from cortex_git.limits import NODE_BYTES

if TYPE_CHECKING:
    from cortex_git.notes.header import Header, Item

BOM = b"\xef\xbb\xbf"

_SHORT = 1024
# Left for `re` to compile on first use: most commands import this module and parse nothing.
_OPENING = rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n"
_CLOSING = rb"\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)"
_RETURNS = rb"(?:\xef\xbb\xbf)?---[ \t]*+\r[^\n]*?\r(?:---|\.\.\.)[ \t]*+(?![^\r\n])"
_HEADING = (
    rb"(?:[ \t]*+\r?\n)*+ {0,3}+(?:#[ \t]++([^\r\n]{1,4096}+)(?![^\r\n])"
    rb"|(?![-*+][ \t]|#+[ \t]|[>< \t]|```|~~~)([^\r\n]{1,4096}+)\r?\n {0,3}=+[ \t]*(?![^\r\n]))"
)


class Note(NamedTuple):
    """What a file says of itself. Its content begins at byte `body_start`."""

    id: str | None
    title: str | None
    status: str | None
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    metadata: dict[str, Any]
    body_start: int
    problem: str | None


def decode(data: bytes) -> str:
    """A file's text, with U+FFFD for whatever is not UTF-8."""
    return data.decode("utf-8", "replace")


def parse(data: bytes, seen: dict[bytes, Note | None] | None = None) -> Note:
    """Read a file. Never raises: what went wrong is the note's `problem`.

    Notes that are read with one `seen` share the work, and the metadata, of equal frontmatter.
    """
    start, end, body_start = _fences(data)
    raw = data[start:end]
    if not body_start:
        fields = None
    elif seen is not None and raw in seen:
        fields = seen[raw]
    else:
        fields = _fields(raw)
        if seen is not None and len(raw) <= _SHORT:
            seen[raw] = fields
    if fields is None:
        fields, body_start = Note(None, None, None, (), (), {}, 0, unread_header(data)), _after_bom(data)
    title = fields.title
    if title is None and (span := heading(data, body_start)):
        title = decode(data[span[0] : span[1]])
    return Note(fields.id, title, *fields[2:6], body_start, _unreadable(data) or fields.problem)


def _fields(raw: bytes) -> Note | None:
    """As much of a note as its frontmatter gives."""
    from cortex_git.notes.header import read

    if (header := read(raw)) is None:
        return None
    labels: dict[str, str | None] = {}
    tags: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    metadata = {}
    for key, item in header.fields:
        name = key.text.lower()
        if name == "title" and item.style in ("[", "{") and item.children:
            labels[name] = decode(header.text[item.start : item.end].encode("utf-8", "surrogateescape"))
        elif name in ("id", "title", "status"):
            labels[name] = ", ".join(item.texts()) or None
        elif name == "tags":
            tags = _tags(item)
        else:
            metadata[key.text] = item.value()
            if name in ("aliases", "alias"):
                aliases += _aliases(item)
    return Note(
        labels.get("id"),
        labels.get("title"),
        labels.get("status"),
        tags,
        aliases,
        metadata,
        0,
        header.problem,
    )


def split(data: bytes) -> tuple["Header | None", int, int, int]:
    """The frontmatter if there is any, where its YAML starts and ends, and where the content starts."""
    start, end, body_start = _fences(data)
    if body_start:
        from cortex_git.notes.header import read

        if header := read(data[start:end]):
            return header, start, end, body_start
    start = _after_bom(data)
    return None, start, start, start


def _after_bom(data: bytes) -> int:
    return len(BOM) if data.startswith(BOM) else 0


def _fences(data: bytes) -> tuple[int, int, int]:
    """Where the text between a file's fences starts and ends, and where they end; all 0 if it has none."""
    opening = re.match(_OPENING, data)
    if opening and (closing := re.compile(_CLOSING).search(data, opening.end() - 1)):
        return opening.end(), closing.start() + 1, closing.end()
    return 0, 0, 0


def unread_header(data: bytes) -> str | None:
    """The problem of a file whose frontmatter has the line ends of the classic Mac OS, which git takes for one line."""
    if data.startswith((b"---", BOM)) and re.match(_RETURNS, data):
        return "line 1: the frontmatter's lines end in CR alone; save the file with LF or CRLF"
    return None


def heading(data: bytes, body_start: int) -> tuple[int, int] | None:
    """The span of the text of a level-1 heading that opens the content."""
    match = re.compile(_HEADING).match(data, body_start)
    if not match:
        return None
    text = (match[1] or match[2]).rstrip()
    unclosed = text.rstrip(b"#")
    if match[1] and not unclosed[-1:].strip():
        text = unclosed.rstrip()
    start = match.start(1 if match[1] else 2)
    return (start, start + len(text)) if text else None


def tag_name(text: str) -> str:
    """A tag without the `#` that people put before it."""
    return re.sub(r"\A[#\s]+", "", text).rstrip()


def _tags(item: "Item") -> tuple[str, ...]:
    texts = item.texts()
    if texts and item.kind == "scalar":
        texts = texts[0].split("," if "," in texts[0] else None)
    return tuple(dict.fromkeys(filter(None, map(tag_name, texts))))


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
