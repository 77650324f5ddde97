"""Finds a note's links and inline tags, as a CommonMark parser sees them."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from cortex_git.notes import dialects, parser_events, tools
from cortex_git.notes.inline_tags import tags_between
from cortex_git.notes.parse import UTF16_BOMS, Note, as_utf8, decode, parse, split

if TYPE_CHECKING:
    import pyromark

    from cortex_git.notes.header import Item

# The `quote` of a link that is an HTML attribute, and of one that is the argument of a site's template.
HTML, TEMPLATE = "<", "{{"

_MAY_LINK = re.compile(rb"\](?:\]|[(:](?!\s*https?://))")
# HTML's tags that take an address, and the components of MDX.
_TAG_NAME = rb"<(?:(?i:a|img|source|video|audio|iframe|embed|object)|[A-Z][a-z][\w.]*+)(?=\s)"
_MAY_HTML = re.compile(_TAG_NAME)
_MAY_TEMPLATE = re.compile(rb"\{(?:\{[<%]|%\s*link)")
_MAY_TAG = re.compile(rb"#(?<![^\s*_~>|\x80-\xff]#)[\w/\[\x80-\xff-]")
_WIKILINK = re.compile(rb"!?\[\[[^\[\]]+\]\]")
# The `#` of a name such as "C#" begins no heading.
_WIKI_TARGET = re.compile(rb"\s*(?:dendron://[^/]*/)?([^#^]*+(?:(?<=\b[A-Za-z])#(?![^\s/#.])[^#^]*+)?)")
_URL = re.compile(r"[A-Za-z][-+.A-Za-z0-9]*:|//")
_WEB = ("http://", "https://")
_AFTER_PATH = re.compile(rb"#|\?\w+=")
_PLAIN = rb"\\(?:\S|(?!\S))|[^\s()\\]"
_DESTINATION = re.compile(
    rb"\][(:][ \t]*+(?:[\n-\r][\s>]*+)?"
    rb"(?:<((?:\\.|[^\\>\n])*)|((?:%b|\((?:%b|\([^\s()]*+\))*\))*))" % (_PLAIN, _PLAIN)
)
_LABEL = re.compile(rb"(?:\\.|[^\]])*", re.DOTALL)
_DEFINITION = re.compile(r"\[(?:\\.|[^\[\]\\])+\]:", re.DOTALL)
_HTML_TAG = re.compile(
    rb"""(?s)<!--.*?(?:-->|\Z)|<(?i:(script|style|textarea)\b.*?(?:</\1|\Z))"""
    rb"""|%b(?P<attributes>(?:[^<>"']|"[^"<]*+"|'[^'<]*+'){0,2000})>?""" % _TAG_NAME
)
# The parser sees a list item in its place.
_LINE_OF_JSX = re.compile(rb"\s*+<[^\n]*")
_ATTRIBUTE = re.compile(rb"""([-\w:]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++)))?""")
_ADDRESSES = (b"href", b"src")
# A component may have any text under these names.
_MAYBE_ADDRESSES = (b"poster", b"data", b"to")
_LIKE_A_PATH = re.compile(rb"\A\.*/|\.[A-Za-z]\w{1,4}(?:#|\Z)")
# Each address in `a.png 1x, b.png 2x`.
_CANDIDATE = re.compile(rb"([^\s,](?:\S*[^\s,])?)[^,]*+")
# Hugo's `{{< ref "a.md" >}}` and `{{< figure src="a.png" >}}`, and Jekyll's `{% link a.md %}`.
_TEMPLATE_LINK = re.compile(
    rb"""\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?(?:["`]([^"`\n]++)["`]|([^\s"`<>%]++))[^<>%\n]*+[>%]\}\}"""
    rb"""|\{\{<\s*figure\s[^<>]*?\bsrc="([^"\n]++)"[^<>]*+>\}\}|\{%\s*link\s+([^\s{}%]++)\s*%\}"""
)


class Reference(NamedTuple):
    """A link as written in `text`, whose `target` (without heading or label) is at `start:end` of the file.

    `other` is the less likely reading of `[[a|b]]`, with its span: Obsidian means `a`, and Dendron `b`. Links that
    share a reference definition share its span. `whole` is the span of `text`, `shown` that of the words that
    a reader sees, and `quote` the style of the field's value that holds the link, or `HTML` or `TEMPLATE`.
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

    Without `links`, a file that can hold no tag is not parsed. Positions count the bytes of `as_utf8`.
    """
    tags: list[str] = []
    return Markup(sorted(stream(data, note, tags, links=links), key=order), tags)


def order(reference: Reference) -> int:
    """The key that sorts references as they are written."""
    return reference.whole[1]


def stream(data: bytes, note: Note, tags: list[str], *, links: bool = True) -> Iterator[Reference]:
    """Yield what `scan` finds, in no set order and without keeping it. At the end, the tags are added to `tags`."""
    if data.startswith(UTF16_BOMS):
        note = parse(data := as_utf8(data))
    label_first = note.metadata.keys() >= tools.DENDRON_KEYS
    if data.find(b"[[", 0, note.body_start) >= 0 or data.find(b"](", 0, note.body_start) >= 0:
        yield from _field_references(data, label_first)
    body = data[note.body_start :]
    if (links and _may_link(body)) or _may_tag(body):
        yield from _Body(body, note.body_start, label_first).scan(tags)


def _may_link(body: bytes) -> bool:
    # Looking for one byte is many times faster than a pattern, and rules out most notes.
    return bool(
        (b"]" in body and _MAY_LINK.search(body))
        or (b"<" in body and _MAY_HTML.search(body))
        or (b"{" in body and _MAY_TEMPLATE.search(body))
    )


def _may_tag(body: bytes) -> bool:
    return b"#" in body and bool(_MAY_TAG.search(body))


def is_definition(text: str) -> bool:
    """Whether a reference's text is a definition that no markdown link uses, such as Foam keeps for a wikilink.

    It is no link of its own, but must follow its target.
    """
    return bool(_DEFINITION.match(text))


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


class _Body:
    """One reading of some markdown, which begins at `offset` of its file."""

    def __init__(self, body: bytes, offset: int, label_first: bool) -> None:
        self._body = body
        self._offset = offset
        self._label_first = label_first
        self._tags: list[tuple[int, str]] = []
        self._code: list[tuple[int, int]] = []
        self._prose: list[list[int]] = []
        self._used: set[str] = set()

    def scan(self, tags: list[str]) -> Iterator[Reference]:
        import pyromark

        plain = self._body
        if not plain.isascii():
            # One "?" for each byte that is not UTF-8 keeps the parser's offsets true.
            plain = plain.decode("utf-8", "surrogateescape").encode("utf-8", "replace")
        plain = dialects.as_commonmark(plain)
        if b"\t" in plain and b"\t-" in plain:
            plain = dialects.with_outlines(plain, _indented_code(plain))
        definitions: Any = (
            pyromark.reference_definitions(plain.decode(), options=dialect()) if b"]:" in plain else {}
        )
        self._definitions = {_label(label): each for label, each in definitions.items()}
        yield from self._read(parser_events.events(plain, dialect(), self._address))
        yield from self._templates()
        yield from self._unused_definitions()
        marked = (span for span in self._prose if self._body.find(b"#", span[0], span[1]) >= 0)
        self._tags += ((start, tag) for start, end in marked for tag in tags_between(self._body, start, end))
        self._tags.sort(key=lambda each: each[0])
        tags += dict.fromkeys(tag for _, tag in self._tags)

    def _address(self, label: str) -> str | None:
        definition = self._definitions.get(_label(label))
        return str(definition["dest"]) if definition else None

    def _read(self, events: Any) -> Iterator[Reference]:
        """Take in the parser's events. An index build spends much of its time in this loop."""
        links: list[Any] = []
        prose, in_code, may_tag = self._prose, False, _may_tag(self._body)
        reached = 0
        for event, span in events:
            if type(event) is str:
                pass
            elif "Text" in event:
                if may_tag and not in_code and not links:
                    # The parser ends a piece of text at every character that might have been markup.
                    if prose and prose[-1][1] == span["start"]:
                        prose[-1][1] = span["end"]
                    else:
                        prose.append([span["start"], span["end"]])
            elif detail := event.get("Start"):
                reached = span["start"]
                if type(detail) is dict:
                    if in_code := "CodeBlock" in detail:
                        self._code.append((reached, span["end"]))
                    elif link := detail.get("Link") or detail.get("Image"):
                        links.append(link)
                elif detail == "HtmlBlock":
                    yield from self._html(reached, span["end"])
                elif detail == "Item" and (tag := _LINE_OF_JSX.match(self._body, reached)):
                    yield from self._html(*tag.span())
                continue
            elif detail := event.get("End"):
                in_code = False
                is_link = links and detail in ("Link", "Image")
                if is_link and (found := self._link(links.pop(), (span["start"], reached, span["end"]))):
                    yield found
            elif "Code" in event:
                self._code.append((span["start"], span["end"]))
            elif "InlineHtml" in event:
                yield from self._html(span["start"], span["end"])
            reached = span["end"]

    def _link(self, link: Any, edges: tuple[int, int, int]) -> Reference | None:
        body, (start, label_end, end) = self._body, edges
        if isinstance(link["link_type"], dict):
            written = body[start:end]
            # `[[1, 2], [3, 4]]` is a matrix.
            if b"\n" in written or (b"]" in written[:-2] and re.match(rb"!?\[\[[^\[\]|]*\][^\]]", written)):
                return None
            found = _wikilink(written, self._offset + start, self._label_first)
            # Logseq writes a tag of several words as `#[[two words]]`.
            if found and body[max(start - 2, 0) : start].lstrip() == b"#":
                self._tags.append((start, found.target))
            return found
        if link["link_type"] == "Inline":
            if _URL.match(link["dest_url"]):
                return None
            position = body.find(b"](", label_end, end)
        elif definition := self._definitions.get(_label(link["id"])):
            self._used.add(_label(link["id"]))
            position = self._label_end(definition)
        else:
            return None
        return _markdown_link(link["dest_url"], body, position, edges, self._offset)

    def _label_end(self, definition: Any) -> int:
        """Where the `]:` of a reference definition is."""
        match = _LABEL.match(self._body, definition["span"]["start"])
        return match.end() if match else -1

    def _unused_definitions(self) -> Iterator[Reference]:
        for label, each in self._definitions.items():
            if label not in self._used:
                edges = each["span"]["start"], self._label_end(each), each["span"]["end"]
                if found := _markdown_link(each["dest"], self._body, edges[1], edges, self._offset):
                    yield found

    def _html(self, start: int, end: int) -> Iterator[Reference]:
        from html import unescape

        for tag in _HTML_TAG.finditer(self._body, start, end):
            for place in _addresses(self._body, *tag.span("attributes")) if tag["attributes"] else ():
                # An address with a brace in it is computed, by JSX or by a template.
                if self._body.find(b"{", *place) < 0 and (found := self._argument(tag, place, HTML)):
                    yield found._replace(target=unquote(unescape(found.target)))

    def _templates(self) -> Iterator[Reference]:
        for match in _TEMPLATE_LINK.finditer(self._body) if b"{" in self._body else ():
            before = bisect(self._code, (match.start(), len(self._body)))
            in_code = before and match.start() < self._code[before - 1][1]
            if not in_code and (found := self._argument(match, match.span(match.lastindex or 0), TEMPLATE)):
                yield found

    def _argument(self, whole: re.Match[bytes], place: tuple[int, int], quote: str) -> Reference | None:
        """The link that is the whole of a match, and has its address at `place`."""
        path = _AFTER_PATH.split(self._body[slice(*place)], 1)[0]
        if not path.strip() or _URL.match(target := decode(path).strip()):
            return None
        first, start, end = (self._offset + at for at in (place[0], *whole.span()))
        spans = (start, end), (end, end)
        return Reference(target, decode(whole[0]), None, False, first, first + len(path), None, *spans, quote)


def _addresses(body: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The spans of the addresses among a tag's attributes, which are at `start:end`."""
    for attribute in _ATTRIBUTE.finditer(body, start, end):
        name, value = attribute[1].lower(), attribute.lastindex or 1
        if value == 1:
            continue
        if name == b"srcset":
            yield from (each.span(1) for each in _CANDIDATE.finditer(body, *attribute.span(value)))
        elif name in _ADDRESSES or (name in _MAYBE_ADDRESSES and _LIKE_A_PATH.search(attribute[value])):
            yield attribute.span(value)


def _indented_code(text: bytes) -> Iterator[tuple[int, int]]:
    events = parser_events.events(text, dialect(), lambda label: None)
    return (
        (span["start"], span["end"])
        for event, span in events
        if event == {"Start": {"CodeBlock": "Indented"}}
    )


def _label(label: str) -> str:
    return " ".join(label.split()).casefold()


def _markdown_link(
    url: str, body: bytes, position: int, edges: tuple[int, int, int], offset: int
) -> Reference | None:
    """The link whose destination follows the `](` or `]:` at `position`. `edges` has its label's end too."""
    start, label_end, end = edges
    match = _DESTINATION.match(body, position) if position >= 0 else None
    if not match or _URL.match(url) or "{{" in url:
        return None
    group = 2 if match[1] is None else 1
    path, written = url, match[group]
    if "#" in url or "?" in url:
        path, written = decode(_AFTER_PATH.split(url.encode(), 1)[0]), _AFTER_PATH.split(written, 1)[0]
    if not path or not written:
        return None
    first, label = offset + match.start(group), body.find(b"[", start) + 1
    whole, shown = (offset + start, offset + end), (offset + label, offset + max(label, label_end))
    text = body[start:end].decode("utf-8", "replace")
    return Reference(unquote(path), text, None, False, first, first + len(written), None, whole, shown)


def _wikilink(written: bytes, position: int, label_first: bool) -> Reference | None:
    """Read `[[…]]` or `![[…]]`, which is at `position` of the file."""
    inside = written.find(b"[[") + 2
    first, bar, second = written[inside:-2].partition(b"|")
    # In a table the bar is written `\|`.
    name, at = first.removesuffix(b"\\") if bar else first, position + inside
    label, label_at = second, at + len(first) + 1
    if bar and label_first:
        name, at, label, label_at = label, label_at, name, at
    target, other = _wiki_target(name, at), _wiki_target(label, label_at) if bar else None
    if not target or target[0].startswith(_WEB) or (other and other[0].startswith(_WEB)):
        return None
    meant, start, end = target
    shown = (label_at, label_at + len(label)) if label.strip() else (start, end)
    whole = position, position + len(written)
    return Reference(meant, written.decode("utf-8", "replace"), None, True, start, end, other, whole, shown)


def _wiki_target(written: bytes, position: int) -> tuple[str, int, int] | None:
    match = _WIKI_TARGET.match(written)
    if not match or not (name := match[1].rstrip()):
        return None
    start = position + match.start(1)
    return name.decode("utf-8", "replace"), start, start + len(name)


def _field_references(data: bytes, label_first: bool) -> Iterator[Reference]:
    header, position, _, _ = split(data)
    if not header:
        return
    reached = 0
    for key, value in header.fields:
        if key.text.lower() in ("id", "title") or (header.syntax, key.text) == ("properties", "alias"):
            continue
        for item in _scalars(value, header.text):
            if item.start < reached:
                position, reached = split(data)[1], 0
            position += len(header.text[reached : item.start].encode("utf-8", "surrogateescape"))
            reached = item.start
            source = header.text[item.start : item.end].encode("utf-8", "surrogateescape")
            # The source has the positions, and the value has the names without its escapes.
            meant = (
                source if header.syntax == "properties" and item.style not in "'\"" else item.text.encode()
            )
            pairs = zip(
                _in_value(source, position, label_first), _in_value(meant, 0, label_first), strict=False
            )
            for placed, named in pairs:
                other = placed.other and named.other and (named.other[0], *placed.other[1:])
                yield placed._replace(
                    target=named.target, text=named.text, other=other, relation=key.text, quote=item.style
                )


def _in_value(text: bytes, position: int, label_first: bool) -> list[Reference]:
    """The wikilinks and markdown links in a field's text, which is at `position` of the file."""
    links = []
    if b"](" in text:
        # A value's indentation and line breaks are the header's, and mean nothing to markdown.
        line = re.sub(rb"\s", b" ", text)
        found = _Body(line, position, label_first).scan([])
        links = [each for each in found if not each.wiki and not each.quote]
    starts = {each.whole[0] for each in links}
    for match in _WIKILINK.finditer(text):
        start = position + match.start()
        is_label = start in starts
        if not is_label and (link := _wikilink(match[0], start, label_first)):
            links.append(link)
    return sorted(links, key=lambda each: each.start)


def _scalars(item: "Item", header: str) -> Iterator["Item"]:
    """The scalars that may hold a link. An alias's are left to its anchor, where they are written."""
    if item.style == "*":
        return
    if item.kind == "scalar" and any(header.find(sign, item.start, item.end) >= 0 for sign in ("[[", "](")):
        yield item
    for child in item.children:
        yield from _scalars(child, header)
