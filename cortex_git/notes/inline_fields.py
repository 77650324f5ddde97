"""Finds the `key:: value` fields in a note's text, as Dataview and Logseq write them."""

import re
from typing import Any

from cortex_git.notes.header import scalar
from cortex_git.notes.parse import decode
from cortex_git.notes.spans import replaced

_KEY = r"(\w(?:[\w /-]{0,60}\w)?)"
# A field has a line to itself, after any quote marks, bullet and checkbox; or it stands in brackets within a line.
_OWN_LINE = re.compile(
    rf"[ \t>]*+(?:(?:[-*+]|\d+[.)])[ \t]++(?:\[.\][ \t]++)?)?(?:\*\*)?{_KEY}(?:\*\*)?::(?:\*\*)?(?:[ \t](.*))?"
)
_BRACKETED = re.compile(rf"[\[(]{_KEY}::[ \t]((?:\[\[[^\[\]]{{0,200}}\]\]|[^\[\]()]){{0,400}})[\])]")
_MAY_HOLD = re.compile(rb"::(?:\*\*)?[ \t]")
_LINK = r"\[\[[^\[\]]+\]\]"


def inline_fields(body: bytes) -> dict[str, Any]:
    """Return the fields in a note's content, outside code. A key that occurs several times has a list."""
    if b":" not in body or not _MAY_HOLD.search(body):
        return {}
    found: dict[str, list[Any]] = {}
    for line in _without_code(decode(body)).splitlines():
        if "::" in line:
            whole = _OWN_LINE.fullmatch(line)
            for name, text in [whole.groups("")] if whole else _BRACKETED.findall(line):
                if text := text.strip():
                    found.setdefault(name, []).extend(_values(text))
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _values(text: str) -> list[Any]:
    """Return the links of a value that is only links, and otherwise the value itself."""
    return [scalar(text)] if re.sub(_LINK, "", text).strip(", ") else re.findall(_LINK, text) or [text]


def _without_code(text: str) -> str:
    """Return the text without its fenced blocks, and without the inline code that looks like a field."""
    if "`" not in text and "~~~" not in text:
        return text
    import pyromark

    data, code = text.encode(), []
    events: Any = pyromark.events_with_range(text)
    for event, span in events:
        match event:
            case {"Start": {"CodeBlock": {"Fenced": _}}} | {"Code": _} if (
                b"::" in data[span["start"] : span["end"]]
            ):
                code.append(((span["start"], span["end"]), b""))
    return decode(replaced(data, code))
