"""Prepares a note's text for the parser, so that links and conflicts are read as the index read them."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import quote

from cortex_git.notes import conflicts
from cortex_git.notes.markup import Reference
from cortex_git.notes.parse import Note, decode
from cortex_git.notes.paths import stem
from cortex_git.reports import LinkTarget

_IMAGE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
# What stands for a link's destination between the markdown and the sanitiser.
_MARK = "cortex-link-"
_MARKED = re.compile(rf"{_MARK}(\d{{1,9}})(?:\?[^#]*)?(?:#(.*))?")


class Marked(NamedTuple):
    """Where a marked destination leads, and what follows its `#`, still percent-encoded."""

    link: LinkTarget
    fragment: str


def image_type(path: str) -> str | None:
    """Return the media type of a picture that a browser can show, or None for any other file."""
    return _IMAGE_TYPES.get(PurePosixPath(path).suffix.lower())


def read_mark(destination: str, targets: Sequence[LinkTarget]) -> Marked | None:
    """Return where a destination that `marked` wrote leads, or None for any other."""
    found = _MARKED.fullmatch(destination)
    return Marked(targets[int(found[1])], found[2] or "") if found and int(found[1]) < len(targets) else None


def marked(raw: bytes, note: Note, references: Sequence[Reference], targets: Sequence[LinkTarget]) -> str:
    """The content with a mark for each destination, and with each conflict's two readings in two boxes."""
    numbers = {link.text: number for number, link in enumerate(targets)}
    edits = {}
    for each in references:
        if (number := numbers.get(each.text)) is None:
            continue
        if each.wiki and each.text.endswith("]]"):
            edits[each.whole] = _wikilink(raw, each, targets[number], number)
        else:
            edits[each.start, each.end] = f"{_MARK}{number}"
    parts: list[bytes] = []
    reached = conflicts.markers_start(raw, note)
    for (start, end), new in sorted(edits.items()):
        if start >= reached:
            parts += raw[reached:start], new.encode(errors="replace")
            reached = end
    return decode(_boxed(b"".join(parts) + raw[reached:]))


def label(raw: bytes, written: Reference, link: LinkTarget) -> str:
    """The words that a reader sees of a wikilink."""
    shown = decode(raw[slice(*written.shown)])
    if link.title and "." in shown and shown == stem(link.path or ""):
        # Dendron's dotted names are not meant to be read.
        return written.target if written.other and written.target != shown else link.title
    if "|" not in written.text and (part := fragment(written)):
        return " › ".join([shown, *filter(None, part.split("#"))])
    return shown


def fragment(written: Reference) -> str:
    """The heading, the path of headings or the block that a wikilink names."""
    found = re.search(r"#([^|\]\\]+)", written.text)
    return found[1] if found else ""


def _wikilink(raw: bytes, written: Reference, link: LinkTarget, number: int) -> str:
    shown = re.sub(r"[!-/:-@\[-`{-~\r\n]", lambda match: f"&#{ord(match[0])};", label(raw, written, link))
    part = f"#{quote(fragment(written))}".removesuffix("#")
    return f"{'!' * written.text.startswith('!')}[{shown}]({_MARK}{number}{part})"


def _boxed(text: bytes) -> bytes:
    if b"<<<<<<<" not in text:
        return text
    # A conflict inside a reading stays as it is written, so the boxes are those of `conflicts.segments`.
    boxes = b'\n<div class="conflict"><div>\n\n%s\n</div><div>\n\n%s\n</div></div>\n\n'
    return b"".join(
        boxes % tuple(map(_quoted, each.readings)) if each.readings else each.text
        for each in conflicts.segments(text)
    )


def _quoted(reading: bytes) -> bytes:
    return b"".join(
        b"\n~~~~~~~~~~\n%s~~~~~~~~~~\n" % each.text if each.readings else each.text
        for each in conflicts.segments(reading)
    )
