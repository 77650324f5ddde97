"""Finds a note's links and inline tags, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from cortex_git.notes.parse import Note, decode, split

if TYPE_CHECKING:
    from cortex_git.notes.header import Item

_MAY_LINK = re.compile(rb"\](?:\]|[(:](?!\s*https?://))")
_MAY_TAG = re.compile(rb"#(?<![^\s*_~>|\x80-\xff]#)[\w/\x80-\xff-]")
_TAG = re.compile(
    r"(?<!\S)#((?:[-/\u200c\u200d]|[^\s\x00-/:-@\[-^`{-\xbf\u2000-\u206f\u2e00-\u2e7f\u3000-\u3004\u3008-\u3020"
    r"\uff01-\uff0f\uff1a-\uff1f\ufffd])+)"
)
_WIKILINK = re.compile(rb"!?\[\[[^\[\]]+\]\]")
_WIKI_TARGET = re.compile(rb"\s*(?:dendron://[^/]*/)?([^#^]*)")
_URL = re.compile(r"[A-Za-z][-+.A-Za-z0-9]*:|//")
_AFTER_PATH = re.compile(rb"#|\?\w+=")
_DESTINATION = re.compile(
    rb"\][(:][\s>]*+(?:<((?:\\.|[^\\>\n])*+)|((?:\\.|[^\s()]|\((?:\\.|[^\s()]|\([^\s()]*+\))*+\))*+))"
)
_LABEL = re.compile(rb"(?:\\.|[^\]])*+", re.DOTALL)


class Reference(NamedTuple):
    """A link as written in `text`, whose `target` (without heading or label) is at `start:end` of the file.

    `other` is the second reading of `[[a|b]]`, with its span: Obsidian means `a`, and Dendron `b`. Links that
    share a reference definition share its span.
    """

    target: str
    text: str
    relation: str | None
    wiki: bool
    start: int
    end: int
    other: tuple[str, int, int] | None = None


class Markup(NamedTuple):
    """A note's references and its distinct inline tags, in the order written."""

    references: list[Reference]
    tags: list[str]


def scan(data: bytes, note: Note) -> Markup:
    """Find the references and inline tags of a file, given what `parse` made of it."""
    markup = Markup([], [])
    if data.find(b"[[", 0, note.body_start) >= 0:
        markup.references.extend(_field_references(data))
    body = data[note.body_start :]
    if _MAY_LINK.search(body) or _MAY_TAG.search(body):
        _scan_body(body, note.body_start, markup)
    return markup


def _scan_body(body: bytes, offset: int, markup: Markup) -> None:
    import pyromark

    # One "?" for each byte that is not UTF-8 keeps the parser's offsets true.
    text = body.decode("utf-8", "surrogateescape").encode("utf-8", "replace").decode()
    options = (
        pyromark.Options.ENABLE_WIKILINKS
        | pyromark.Options.ENABLE_TABLES
        | pyromark.Options.ENABLE_FOOTNOTES
        | pyromark.Options.ENABLE_STRIKETHROUGH
        | pyromark.Options.ENABLE_MATH
    )
    events: Any = pyromark.events_with_range(text, options=options)
    definitions: dict[str, int] | None = None
    links: list[Any] = []
    prose: list[list[int]] = []
    in_code = False
    reached = 0
    for event, span in events:
        start, end = span["start"], span["end"]
        kind, detail = next(iter(event.items())) if isinstance(event, dict) else (event, None)
        if kind == "Start" and isinstance(detail, dict):
            in_code = "CodeBlock" in detail
            if link := detail.get("Link") or detail.get("Image"):
                links.append(link)
        elif kind == "End" and detail in ("Link", "Image"):
            link = links.pop()
            found = None
            if isinstance(link["link_type"], dict):
                if b"\n" not in body[start:end]:
                    found = _wikilink(body[start:end], offset + start, None)
            elif link["link_type"] == "Inline":
                found = _markdown_link(link, body, body.find(b"](", reached, end), start, end, offset)
            elif link["id"]:
                if definitions is None:
                    definitions = _definitions(body, pyromark.reference_definitions(text, options=options))
                position = definitions.get(_label(link["id"]), -1)
                found = _markdown_link(link, body, position, start, end, offset)
            if found:
                markup.references.append(found)
        elif kind == "End":
            in_code = False
        elif kind == "Text" and not in_code and not links:
            # The parser ends a piece of text at every character that might have been markup.
            if prose and prose[-1][1] == start:
                prose[-1][1] = end
            else:
                prose.append([start, end])
        reached = start if kind == "Start" else end
    markup.tags.extend(dict.fromkeys(tag for start, end in prose for tag in _tags(body, start, end)))


def _tags(body: bytes, start: int, end: int) -> list[str]:
    if body.find(b"#", start, end) < 0:
        return []
    joined = start and body[start - 1] not in b" \t\r\n*_~>|"
    found = _TAG.findall(("." if joined else "") + decode(body[start:end]))
    return [tag for each in found if (tag := each.strip("/")).strip("-") and not tag.isdecimal()]


def _label(label: str) -> str:
    return " ".join(label.split()).casefold()


def _definitions(body: bytes, definitions: Any) -> dict[str, int]:
    """Where the `]:` of each reference definition is, by its label."""
    return {
        _label(label): match.end()
        for label, definition in definitions.items()
        if (match := _LABEL.match(body, definition["span"]["start"]))
    }


def _markdown_link(
    link: Any, body: bytes, position: int, start: int, end: int, offset: int
) -> Reference | None:
    """The link at `start:end`, whose destination follows the `](` or `]:` at `position`."""
    url = link["dest_url"]
    path = _AFTER_PATH.split(url.encode(), 1)[0]
    match = _DESTINATION.match(body, position) if position >= 0 else None
    if not match or not path or _URL.match(url):
        return None

    from urllib.parse import unquote

    group = 2 if match[1] is None else 1
    first = offset + match.start(group)
    last = first + len(_AFTER_PATH.split(match[group], 1)[0])
    return Reference(unquote(decode(path)), decode(body[start:end]), None, False, first, last)


def _wikilink(written: bytes, position: int, relation: str | None) -> Reference | None:
    """Read `[[…]]` or `![[…]]`, which is at `position` of the file."""
    inside = written.find(b"[[") + 2
    first, bar, second = written[inside:-2].partition(b"|")
    # In a table the bar is written `\|`.
    target = _wiki_target(first.removesuffix(b"\\") if bar else first, position + inside)
    other = _wiki_target(second, position + inside + len(first) + 1)
    if not target or any(each and re.match(r"https?://", each[0]) for each in (target, other)):
        return None
    return Reference(target[0], decode(written), relation, True, target[1], target[2], other)


def _wiki_target(written: bytes, position: int) -> tuple[str, int, int] | None:
    match = _WIKI_TARGET.match(written)
    if not match or not (name := match[1].rstrip()):
        return None
    return decode(name), position + match.start(1), position + match.start(1) + len(name)


def _field_references(data: bytes) -> Iterator[Reference]:
    header, position, _, _ = split(data)
    if not header:
        return
    reached = 0
    for key, value in header.fields:
        if key.text.lower() in ("id", "title"):
            continue
        for item in _scalars(value):
            position += len(header.text[reached : item.start].encode("utf-8", "surrogateescape"))
            reached = item.start
            source = header.text[item.start : item.end].encode("utf-8", "surrogateescape")
            # The source has the positions, and the value has the names without YAML's escapes.
            values = _WIKILINK.findall(item.text.encode())
            for match, meant in zip(_WIKILINK.finditer(source), values, strict=False):
                placed = _wikilink(match[0], position + match.start(), key.text)
                named = _wikilink(meant, 0, key.text)
                if placed and named:
                    other = placed.other and named.other and (named.other[0], *placed.other[1:])
                    yield named._replace(start=placed.start, end=placed.end, other=other)


def _scalars(item: "Item") -> Iterator["Item"]:
    """The scalars that may hold a link. An alias's are left to its anchor, where they are written."""
    if item.style == "*":
        return
    if "[[" in item.text:
        yield item
    for child in item.children:
        yield from _scalars(child)
