"""Adds, removes and redirects the links of a note, leaving every other byte alone."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from cortex_git.errors import InvalidInput, UnreadableNode
from cortex_git.notes import edit
from cortex_git.notes.encoding import refuse_mixed, refuse_utf16
from cortex_git.notes.markup import HTML, TEMPLATE, Reference, is_definition, scan
from cortex_git.notes.parse import UTF16_BOMS, as_utf8, decode, parse
from cortex_git.notes.spans import replaced
from cortex_git.notes.splice import line_end, with_content
from cortex_git.notes.tools import PLAIN, Tool

_BULLET = re.compile(rb"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_INDENTED = re.compile(rb"(?:[ \t\r\n]*\n)?([ \t]*+)\S")


def references(data: bytes) -> list[Reference]:
    """Return a file's links in the order written. A link's *position* is its place in this list."""
    return scan(data, parse(data)).references


def fits_wikilink(name: str) -> bool:
    """Whether every tool reads `[[name]]` as a link to just that name."""
    return name == name.strip() and not re.search(r"[\[\]|#^\n]", name)


def redirected(data: bytes, targets: Mapping[int, tuple[str, bool]]) -> bytes | None:
    """The note with new targets, by each link's position and whether in its second reading.

    None if it would not read back so.
    """
    if data.startswith(UTF16_BOMS):
        text, codec = redirected(as_utf8(data), targets), "utf-16-le" if data[0] == 0xFF else "utf-16-be"
        is_whole = decode(data).encode(codec) == data[2:]
        return data[:2] + text.decode().encode(codec) if text and is_whole else None
    found = references(data)
    expected = [_readings(link) for link in found]
    spans = {}
    for position, (target, second) in targets.items():
        link = found[position]
        start, end = link.other[1:] if second and link.other else (link.start, link.end)
        expected[position][second] = target
        spelled = _spelled(link, target, data[start - 1 : start], data[start:end])
        spans[start, end] = spelled.encode(errors="surrogateescape")
    changed = replaced(data, [*spans.items(), *_relabelled(data, found, spans)])
    refuse_mixed(data, changed)
    return changed if [_readings(link) for link in references(changed)] == expected else None


def _relabelled(
    data: bytes, found: list[Reference], spans: Mapping[tuple[int, int], bytes]
) -> Iterator[tuple[tuple[int, int], bytes]]:
    """New labels for the definitions that Foam keeps, each of which repeats what stands in a wikilink's brackets."""
    renamed = {}
    for link in found:
        if link.wiki and (new := spans.get((link.start, link.end))):
            first, last = data.index(b"[[", link.whole[0]) + 2, link.whole[1] - 2
            renamed[data[first:last]] = data[first : link.start] + new + data[link.end : last]
    for link in found:
        follows = (link.start, link.end) in spans and is_definition(link.text)
        if follows and (label := renamed.get(data[slice(*link.shown)])):
            yield link.shown, label


def _readings(link: Reference) -> list[str | None]:
    return [link.target, link.other and link.other[0]]


def _spelled(link: Reference, target: str, before: bytes, old: bytes) -> str:
    """A target as it must be written in place of the bytes `old`, which follow the byte `before`."""
    if link.quote == TEMPLATE:
        return target
    if not link.wiki:
        special = r"[%#?<>\\|]|&(?=\w+;)" + ("" if before == b"<" else r"|[\s()]")
        special += "|['\"]" if link.quote else ""
        # Whoever encoded the letters beyond ASCII wants them so.
        special += r"|[^\0-\x7f]" if re.search(rb"(?i)%[89a-f][0-9a-f]", old) else ""
        return re.sub(special, lambda found: quote(found[0]), target)
    if link.quote == "'":
        return target.replace("'", "''")
    return re.sub(r'["\\]', r"\\\g<0>", target) if link.quote == '"' else target


def linked(data: bytes, name: str, relation: str | None, tool: Tool = PLAIN) -> bytes:
    """The note with `[[name]]` in the field `relation`, or else as its last paragraph."""
    text, note = f"[[{name}]]", parse(data)
    if relation is None:
        refuse_utf16(data)
        body, newline = data[note.body_start :], line_end(data)
        if body and not body.endswith(b"\n"):
            body += newline * 2 + text.encode()
        else:
            body += (newline if body else b"") + text.encode() + newline
        changed = with_content(data[: note.body_start], body, newline)
        refuse_mixed(data, changed)
    else:
        old = note.metadata.get(relation)
        if isinstance(old, dict):
            raise InvalidInput(f"the field {relation!r} holds a mapping", "choose another relation")
        value = text if old in (None, "") else [*(old if isinstance(old, list) else [old]), text]
        changed = edit.apply(data, edit.Edit(metadata={relation: value}, tool=tool))
    if len(references(changed)) <= len(references(data)):
        raise UnreadableNode(
            "a link there would not be read as one",
            "close the code block or comment that ends the note, or give another relation with --as",
        )
    return changed


def unlinked(data: bytes, positions: Collection[int]) -> bytes:
    """The note without these links. One in a sentence leaves its words, and one on its own takes its line."""
    refuse_utf16(data)
    found = [link for position, link in enumerate(references(data)) if position in positions]
    note = parse(data)
    spans = [_removal(data, note.body_start, link) for link in found if link.relation is None]
    body = replaced(data, spans)[note.body_start :]
    values = dict(note.metadata)
    for link in found:
        if link.relation in values:
            values[link.relation] = _without(
                values[link.relation], link.text, decode(data[slice(*link.shown)])
            )
    changed = {name: value for name, value in values.items() if value != note.metadata[name]}
    change = edit.Edit(
        metadata={name: value for name, value in changed.items() if value is not None},
        unset=[name for name, value in changed.items() if value is None],
    )
    return edit.apply(with_content(data[: note.body_start], body, line_end(data)), change)


def _removal(data: bytes, body_start: int, link: Reference) -> tuple[tuple[int, int], bytes]:
    if link.quote:
        link = _with_surroundings(data, link)
    start, end = link.whole
    first = max(data.rfind(b"\n", 0, start) + 1, body_start)
    last = data.find(b"\n", end) + 1 or len(data)
    # The line must stay if others hang from it, or they would become code, or part of the item before.
    below = _INDENTED.match(data, last)
    has_children = below and len(below[1]) > start - first - len(data[first:start].lstrip())
    if has_children or data[end:last].strip() or not _BULLET.fullmatch(data, first, start):
        return link.whole, data[slice(*link.shown)]
    # A paragraph of its own also takes the blank line before it.
    newline = line_end(data)
    is_last = data.startswith(newline, last) or last == len(data)
    if is_last and data.endswith(newline * 2, body_start, first):
        first -= len(newline) * (1 if data.endswith(b"\n", 0, last) else 2)
    return (first, last), b""


def _with_surroundings(data: bytes, link: Reference) -> Reference:
    """An HTML link with its words and closing tag, or a template's with the markdown link that it is the address of."""
    start, end = link.whole
    if link.quote == HTML and (rest := re.compile(rb"(?is)(.*?)</a\s*>").match(data, end)):
        if re.match(r"(?i)<a\s", link.text):
            return link._replace(whole=(start, rest.end()), shown=rest.span(1))
    elif opening := re.compile(rb"\[([^\[\]]*)\]\(\Z").search(data, max(start - 1000, 0), start):
        return link._replace(whole=(opening.start(), data.find(b")", end) + 1 or end), shown=opening.span(1))
    return link


def _without(value: Any, text: str, shown: str) -> Any:
    """A field's value without a link; None if nothing else was in it."""
    if isinstance(value, str):
        return None if value.strip() == text else value.replace(text, shown)
    if not value or not isinstance(value, list | dict):
        return value
    items = value.items() if isinstance(value, dict) else enumerate(value)
    kept = {
        name: new for name, old in items if (new := _without(old, text, shown)) is not None or old is None
    }
    return (kept if isinstance(value, dict) else list(kept.values())) or None
