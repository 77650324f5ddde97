"""Finds a note's links and inline tags, as a CommonMark parser sees them."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cortex_git.notes.parse import Note, decode, split

if TYPE_CHECKING:
    import pyromark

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
    rb"\][(:][ \t]*+(?:[\n-\r][\s>]*+)?"
    rb"(?:<((?:\\.|[^\\>\n])*+)|((?:\\.|[^\s()]|\((?:\\.|[^\s()]|\([^\s()]*+\))*+\))*+))"
)
_LABEL = re.compile(rb"(?:\\.|[^\]])*+", re.DOTALL)


class Reference(NamedTuple):
    """A link as written in `text`, whose `target` (without heading or label) is at `start:end` of the file.

    `other` is the less likely reading of `[[a|b]]`, with its span: Obsidian means `a`, and Dendron `b`. Links that
    share a reference definition share its span. `whole` is the span of `text`, `shown` that of the words that
    a reader sees, and `quote` the style of the YAML value that holds the link.
    """

    target: str
    text: str
    relation: str | None
    wiki: bool
    start: int
    end: int
    other: tuple[str, int, int] | None
    whole: tuple[int, int]
    shown: tuple[int, int]
    quote: str = ""


class Markup(NamedTuple):
    """A note's references and its distinct inline tags, in the order written."""

    references: list[Reference]
    tags: list[str]


def scan(data: bytes, note: Note, *, links: bool = True) -> Markup:
    """Find the references and inline tags of a file, given what `parse` made of it.

    Without `links`, a file that can hold no tag is not parsed.
    """
    markup = Markup([], [])
    # Dendron gives every note these keys.
    label_first = {"desc", "created", "updated"} <= note.metadata.keys()
    if data.find(b"[[", 0, note.body_start) >= 0:
        markup.references.extend(_field_references(data, label_first))
    body = data[note.body_start :]
    if (links and _MAY_LINK.search(body)) or _MAY_TAG.search(body):
        _scan_body(body, note.body_start, markup, label_first)
    return markup


@cache
def dialect() -> "pyromark.Options":
    """What the parser takes beyond CommonMark."""
    from pyromark import Options

    return (
        Options.ENABLE_WIKILINKS
        | Options.ENABLE_TABLES
        | Options.ENABLE_FOOTNOTES
        | Options.ENABLE_STRIKETHROUGH
        | Options.ENABLE_MATH
    )


def _scan_body(body: bytes, offset: int, markup: Markup, label_first: bool) -> None:
    import pyromark

    # One "?" for each byte that is not UTF-8 keeps the parser's offsets true.
    text = body.decode("utf-8", "surrogateescape").encode("utf-8", "replace").decode()
    options = dialect()
    events: Any = pyromark.events_with_range(text, options=options)
    definitions: dict[str, int] | None = None
    links: list[Any] = []
    prose: list[list[int]] = []
    in_code, may_tag = False, b"#" in body
    reached = 0
    for event, span in events:
        start, end = span["start"], span["end"]
        kind, detail = event.popitem() if isinstance(event, dict) else (event, None)
        if kind == "Start" and isinstance(detail, dict):
            in_code = "CodeBlock" in detail
            if link := detail.get("Link") or detail.get("Image"):
                links.append(link)
        elif kind == "End" and detail in ("Link", "Image"):
            link = links.pop()
            found = None
            if isinstance(link["link_type"], dict):
                if b"\n" not in body[start:end]:
                    found = _wikilink(body[start:end], offset + start, None, label_first)
            elif link["link_type"] == "Inline":
                found = _markdown_link(
                    link, body, body.find(b"](", reached, end), (start, reached, end), offset
                )
            elif link["id"]:
                if definitions is None:
                    definitions = _definitions(body, pyromark.reference_definitions(text, options=options))
                position = definitions.get(_label(link["id"]), -1)
                found = _markdown_link(link, body, position, (start, reached, end), offset)
            if found:
                markup.references.append(found)
        elif kind == "End":
            in_code = False
        elif kind == "Text" and may_tag and not in_code and not links:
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
    link: Any, body: bytes, position: int, edges: tuple[int, int, int], offset: int
) -> Reference | None:
    """The link whose destination follows the `](` or `]:` at `position`. `edges` has its label's end too."""
    start, label_end, end = edges
    url = link["dest_url"]
    path = _AFTER_PATH.split(url.encode(), 1)[0]
    match = _DESTINATION.match(body, position) if position >= 0 else None
    if not match or not path or _URL.match(url):
        return None

    from urllib.parse import unquote

    group = 2 if match[1] is None else 1
    first = offset + match.start(group)
    last = first + len(_AFTER_PATH.split(match[group], 1)[0])
    if first == last:
        return None
    label = body.find(b"[", start) + 1
    spans = (offset + start, offset + end), (offset + label, offset + max(label, label_end))
    return Reference(unquote(decode(path)), decode(body[start:end]), None, False, first, last, None, *spans)


def _wikilink(written: bytes, position: int, relation: str | None, label_first: bool) -> Reference | None:
    """Read `[[…]]` or `![[…]]`, which is at `position` of the file."""
    inside = written.find(b"[[") + 2
    first, bar, second = written[inside:-2].partition(b"|")
    # In a table the bar is written `\|`.
    parts = [(first.removesuffix(b"\\") if bar else first, position + inside)]
    if bar:
        parts.insert(0 if label_first else 1, (second, position + inside + len(first) + 1))
    target, other = _wiki_target(*parts[0]), _wiki_target(*parts[1]) if bar else None
    if not target or any(each and re.match(r"https?://", each[0]) for each in (target, other)):
        return None
    label, at = parts[-1]
    shown = (at, at + len(label)) if bar and label.strip() else target[1:]
    whole = position, position + len(written)
    return Reference(target[0], decode(written), relation, True, *target[1:], other, whole, shown)


def _wiki_target(written: bytes, position: int) -> tuple[str, int, int] | None:
    match = _WIKI_TARGET.match(written)
    if not match or not (name := match[1].rstrip()):
        return None
    return decode(name), position + match.start(1), position + match.start(1) + len(name)


def _field_references(data: bytes, label_first: bool) -> Iterator[Reference]:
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
                placed = _wikilink(match[0], position + match.start(), key.text, label_first)
                named = _wikilink(meant, 0, key.text, label_first)
                if placed and named:
                    other = placed.other and named.other and (named.other[0], *placed.other[1:])
                    yield placed._replace(target=named.target, text=named.text, other=other, quote=item.style)


def _scalars(item: "Item") -> Iterator["Item"]:
    """The scalars that may hold a link. An alias's are left to its anchor, where they are written."""
    if item.style == "*":
        return
    if "[[" in item.text:
        yield item
    for child in item.children:
        yield from _scalars(child)
