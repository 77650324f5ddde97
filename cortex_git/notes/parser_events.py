"""A CommonMark parser's events for a text of any length.

The parser builds a tree of all its input first, which can take fifty times the text's size. So a long text is given
to it a window at a time. Each window is cut between two words of prose, and the next one opens with the markers of
the lists and quotations that were open there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pyromark import Options

WINDOW_BYTES = 1 << 18
_CONTAINERS = ("Item", "BlockQuote", "FootnoteDefinition")
_UNCUT = ("Link", "Image", "CodeBlock", "HtmlBlock", "Heading", "TableHead")
_DEEPEST = 100

Event = tuple[Any, dict[str, int]]


class _Cut(NamedTuple):
    """A window's first `events` end at its byte `position`, and the text after that must follow `lead`."""

    events: int
    position: int
    lead: bytes


def events(text: bytes, options: Options, address_of: Callable[[str], str | None]) -> Iterator[Event]:
    """Return the events of UTF-8 text, each with its span. One that a cut runs through may start and end apart.

    `address_of` gives the address that a label is defined as, anywhere in the text.
    """
    import pyromark

    def defined(link: Any) -> tuple[str, str] | None:
        return None if (address := address_of(link["reference"])) is None else (address, "")

    def parsed(window: bytes) -> Any:
        callback = defined if len(text) > WINDOW_BYTES else None
        source = window.decode(errors="ignore")
        return pyromark.events_with_range(source, options=options, broken_link_callback=callback)

    return iter(parsed(text)) if len(text) <= WINDOW_BYTES else _by_windows(text, parsed)


def _by_windows(text: bytes, parsed: Callable[[bytes], Any]) -> Iterator[Event]:
    start, lead, size = 0, b"", WINDOW_BYTES
    while True:
        window, cut = lead + text[start : start + size], None
        if start + size < len(text) and not (cut := _last_cut(window, len(lead), parsed(window))):
            size *= 2
            continue
        shift = start - len(lead)
        for number, (event, span) in enumerate(parsed(window)):
            if cut and number == cut.events:
                break
            if span["end"] > len(lead):
                yield event, {"start": max(span["start"] + shift, start), "end": span["end"] + shift}
        if not cut:
            return
        start, lead, size = cut.position + shift, cut.lead, WINDOW_BYTES


def _last_cut(window: bytes, first: int, found: Iterator[Event]) -> _Cut | None:
    """Find a place after `first` to cut a window at. Its last quarter only shows where a span of code ends."""
    # Each open element's kind, where it starts, and where its content does.
    opened: list[list[Any]] = []
    best = None
    uncut = 0
    for number, (event, span) in enumerate(found):
        kind, detail = named(event)
        start, element = span["start"], named(detail)[0] if kind == "Start" else None
        if kind == "End":
            uncut -= opened.pop()[0] in _UNCUT
            continue
        if start > len(window) * 3 // 4:
            break
        if opened and opened[-1][2] is None:
            opened[-1][2] = start
        is_prose = not uncut and (kind in ("Text", "Code") or element in ("Link", "Image"))
        # The parser ends a piece of text at every sign, even in the middle of a tag.
        starts_word = kind != "Text" or window[start - 1] in b" \t\n"
        if is_prose and starts_word and start > first and len(opened) < _DEEPEST:
            best = number, start, opened[:]
        if element:
            opened.append([element, start, None])
            uncut += element in _UNCUT
    if not best:
        return None
    number, position, opened = best
    markers = [
        window[window.rfind(b"\n", 0, start + 1) + 1 : content]
        for kind, start, content in opened
        if kind in _CONTAINERS
    ]
    # An empty heading fills a container without opening a paragraph, which the next marker might continue.
    return _Cut(number, position, b"#\n".join(markers) + b"x ")


def named(value: Any) -> tuple[str, Any]:
    """Return the kind of one of the parser's events or tags, and its detail if it has any."""
    return next(iter(value.items())) if isinstance(value, dict) else (value, None)
