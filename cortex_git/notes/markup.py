"""Finds a note's links and inline tags, as a CommonMark parser sees them."""

import re
from bisect import bisect
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cortex_git.notes import dialects, parser_events, tools
from cortex_git.notes.inline_tags import tags_between
from cortex_git.notes.parse import UTF16_BOMS, Note, as_utf8, decode, parse, split

if TYPE_CHECKING:
    import pyromark

    from cortex_git.notes.header import Item

# The `quote` of a link that is an HTML attribute, and of one that is the argument of a site's template.
HTML, TEMPLATE = "<", "{{"

_MAY_LINK = re.compile(rb"\](?:\]|[(:](?!\s*https?://))")
_MAY_HTML = re.compile(rb"<(?i:a|img|source|video|audio)\s")
_MAY_TEMPLATE = re.compile(rb"\{[{%][<% l]")
_MAY_TAG = re.compile(rb"#(?<![^\s*_~>|\x80-\xff]#)[\w/\[\x80-\xff-]")
_WIKILINK = re.compile(rb"!?\[\[[^\[\]]+\]\]")
_WIKI_TARGET = re.compile(rb"\s*(?:dendron://[^/]*/)?([^#^]*)")
_URL = re.compile(r"[A-Za-z][-+.A-Za-z0-9]*:|//")
_AFTER_PATH = re.compile(rb"#|\?\w+=")
_PLAIN = rb"\\(?:\S|(?!\S))|[^\s()\\]"
_DESTINATION = re.compile(
    rb"\][(:][ \t]*+(?:[\n-\r][\s>]*+)?"
    rb"(?:<((?:\\.|[^\\>\n])*)|((?:%b|\((?:%b|\([^\s()]*+\))*\))*))" % (_PLAIN, _PLAIN)
)
_LABEL = re.compile(rb"(?:\\.|[^\]])*", re.DOTALL)
_DEFINITION = re.compile(r"\[(?:\\.|[^\[\]\\])+\]:", re.DOTALL)
_HTML_LINK = re.compile(
    rb"""(?is)<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)"""
    rb"""|<(?:a|img|source|video|audio)(?=\s)(?:[^<>"']|"[^"<]*+"|'[^'<]*+'){0,2000}?"""
    rb"""\s(?:href|src)\s*=\s*(?:"([^"<]*+)"|'([^'<]*+)'|([^\s"'<>]++))[^<>]*+>?"""
)
# Hugo's `{{< ref "a.md" >}}` and `{{< figure src="a.png" >}}`, and Jekyll's `{% link a.md %}`.
_TEMPLATE_LINK = re.compile(
    rb"""\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?(?:"([^"\n]++)"|([^\s"<>%]++))\s*[>%]\}\}"""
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
    if any(data.find(sign, 0, note.body_start) >= 0 for sign in (b"[[", b"](")):
        yield from _field_references(data, label_first)
    body = data[note.body_start :]
    may_link = links and any(sign.search(body) for sign in (_MAY_LINK, _MAY_HTML, _MAY_TEMPLATE))
    if may_link or _MAY_TAG.search(body):
        yield from _Body(body, note.body_start, label_first).scan(tags)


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

        # One "?" for each byte that is not UTF-8 keeps the parser's offsets true.
        plain = self._body.decode("utf-8", "surrogateescape").encode("utf-8", "replace")
        plain = dialects.as_commonmark(plain)
        if b"\t-" in plain:
            plain = dialects.with_outlines(plain, _indented_code(plain))
        definitions: Any = (
            pyromark.reference_definitions(plain.decode(), options=dialect()) if b"]:" in plain else {}
        )
        self._definitions = {_label(label): each for label, each in definitions.items()}
        yield from self._read(parser_events.events(plain, dialect(), self._address))
        yield from self._templates()
        yield from self._unused_definitions()
        self._tags += ((span[0], tag) for span in self._prose for tag in tags_between(self._body, *span))
        self._tags.sort(key=lambda each: each[0])
        tags += dict.fromkeys(tag for _, tag in self._tags)

    def _address(self, label: str) -> str | None:
        definition = self._definitions.get(_label(label))
        return str(definition["dest"]) if definition else None

    def _read(self, events: Any) -> Iterator[Reference]:
        links: list[Any] = []
        prose, in_code, may_tag = self._prose, False, b"#" in self._body
        reached = 0
        for event, span in events:
            start, end = span["start"], span["end"]
            kind, detail = event.popitem() if isinstance(event, dict) else (event, None)
            if kind == "Start" and isinstance(detail, dict):
                if in_code := "CodeBlock" in detail:
                    self._code.append((start, end))
                if link := detail.get("Link") or detail.get("Image"):
                    links.append(link)
            elif kind == "End" and detail in ("Link", "Image"):
                if found := self._link(links.pop(), (start, reached, end)):
                    yield found
            elif kind == "End":
                in_code = False
            elif kind == "Text":
                if may_tag and not in_code and not links:
                    # The parser ends a piece of text at every character that might have been markup.
                    if prose and prose[-1][1] == start:
                        prose[-1][1] = end
                    else:
                        prose.append([start, end])
            elif kind == "Code":
                self._code.append((start, end))
            elif kind == "InlineHtml" or (kind == "Start" and detail == "HtmlBlock"):
                yield from self._html(start, end)
            reached = start if kind == "Start" else end

    def _link(self, link: Any, edges: tuple[int, int, int]) -> Reference | None:
        body, (start, label_end, end) = self._body, edges
        if isinstance(link["link_type"], dict):
            if b"\n" in body[start:end]:
                return None
            found = _wikilink(body[start:end], self._offset + start, self._label_first)
            # Logseq writes a tag of several words as `#[[two words]]`.
            if found and body[max(start - 2, 0) : start].lstrip() == b"#":
                self._tags.append((start, found.target))
            return found
        if link["link_type"] == "Inline":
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
        from urllib.parse import unquote

        for match in _HTML_LINK.finditer(self._body, start, end):
            # An address with a brace in it is computed, by JSX or by a template.
            is_plain = (match.lastindex or 0) > 1 and b"{" not in match[match.lastindex or 0]
            if is_plain and (found := self._argument(match, HTML)):
                yield found._replace(target=unquote(unescape(found.target)))

    def _templates(self) -> Iterator[Reference]:
        for match in _TEMPLATE_LINK.finditer(self._body):
            before = bisect(self._code, (match.start(), len(self._body)))
            in_code = before and match.start() < self._code[before - 1][1]
            if not in_code and (found := self._argument(match, TEMPLATE)):
                yield found

    def _argument(self, match: re.Match[bytes], quote: str) -> Reference | None:
        """The link that is the whole of a match, whose last group is its address."""
        group = match.lastindex or 0
        path = _AFTER_PATH.split(match[group], 1)[0]
        if not path.strip() or _URL.match(target := decode(path).strip()):
            return None
        first, start, end = (self._offset + at for at in (match.start(group), *match.span()))
        spans = (start, end), (end, end)
        return Reference(target, decode(match[0]), None, False, first, first + len(path), None, *spans, quote)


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
    path = _AFTER_PATH.split(url.encode(), 1)[0]
    match = _DESTINATION.match(body, position) if position >= 0 else None
    if not match or not path or _URL.match(url) or "{{" in url:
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


def _wikilink(written: bytes, position: int, label_first: bool) -> Reference | None:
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
    return Reference(target[0], decode(written), None, True, *target[1:], other, whole, shown)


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
