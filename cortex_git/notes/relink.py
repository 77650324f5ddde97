"""Adds, removes and redirects the links of a note, leaving every other byte alone."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote

from cortex_git.errors import InvalidInput, UnreadableNode
from cortex_git.notes import edit
from cortex_git.notes.markup import Reference, scan
from cortex_git.notes.parse import decode, parse
from cortex_git.notes.splice import line_end, refuse_utf16, with_content

_BULLET = re.compile(rb"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?")
_INDENTED = re.compile(rb"(?:[ \t]*+\r?\n)*+([ \t]*+)\S")


def references(data: bytes) -> list[Reference]:
    return scan(data, parse(data)).references


def fits_wikilink(name: str) -> bool:
    return name == name.strip() and not re.search(r"[\[\]|#^\n]", name)


def redirected(data: bytes, targets: Mapping[int, tuple[str, bool]]) -> bytes | None:
    """The note with new targets, by each link's position and whether in its second reading.

    None if it would not read back so.
    """
    found = references(data)
    expected = [_readings(link) for link in found]
    spans = {}
    for position, (target, second) in targets.items():
        link = found[position]
        start, end = link.other[1:] if second and link.other else (link.start, link.end)
        expected[position][second] = target
        spans[start, end] = _spelled(link, target, data[start - 1 : start]).encode(errors="surrogateescape")
    changed = _replaced(data, spans.items())
    return changed if [_readings(link) for link in references(changed)] == expected else None


def _readings(link: Reference) -> list[str | None]:
    return [link.target, link.other and link.other[0]]


def _spelled(link: Reference, target: str, before: bytes) -> str:
    if not link.wiki:
        special = r"[%#?<>\\|]|&(?=\w+;)" + ("" if before == b"<" else r"|[\s()]")
        return re.sub(special, lambda found: quote(found[0]), target)
    if link.quote == "'":
        return target.replace("'", "''")
    return re.sub(r'["\\]', r"\\\g<0>", target) if link.quote == '"' else target


def _replaced(data: bytes, spans: Iterable[tuple[tuple[int, int], bytes]]) -> bytes:
    """The bytes with each span replaced. One that lies within another goes with it."""
    parts, reached = [], 0
    for (start, end), text in sorted(spans):
        if end > reached:
            parts += [data[reached:start], text]
            reached = end
    return b"".join([*parts, data[reached:]])


def linked(data: bytes, name: str, relation: str | None) -> bytes:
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
    else:
        old = note.metadata.get(relation)
        if isinstance(old, dict):
            raise InvalidInput(f"the field {relation!r} holds a mapping", "choose another relation")
        value = text if old in (None, "") else [*(old if isinstance(old, list) else [old]), text]
        changed = edit.apply(data, edit.Edit(metadata={relation: value}))
    if len(references(changed)) <= len(references(data)):
        raise UnreadableNode(
            "a link there would not be read as one",
            "close the code block or comment that ends the note, or give another relation with --as",
        )
    return changed


def unlinked(data: bytes, positions: Collection[int]) -> bytes:
    """The note without these links. One in a sentence leaves its words, and one on its own takes its line."""
    found = [link for position, link in enumerate(references(data)) if position in positions]
    note = parse(data)
    spans = [_removal(data, note.body_start, link) for link in found if link.relation is None]
    body = _replaced(data, spans)[note.body_start :]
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
