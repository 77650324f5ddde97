"""Turns a note into HTML that runs nothing and fetches nothing but the note's own attachments."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import quote, urlencode

import nh3
import pyromark

from cortex_git.notes import markup
from cortex_git.notes.parse import decode, parse
from cortex_git.notes.paths import stem
from cortex_git.reports import LinkTarget

IMAGE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
MOST_BYTES = 500_000

_OPTIONS = markup.dialect() | pyromark.Options.ENABLE_TASKLISTS
_TAGS = """a abbr b blockquote br caption cite code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img input ins
    kbd li mark ol p pre q rp rt ruby s samp small span strong sub summary sup table tbody td tfoot th thead tr u ul"""
_ATTRIBUTES = {
    "a": {"href", "title"},
    "abbr": {"title"},
    "details": {"open"},
    "div": {"id"},
    "img": {"src", "alt", "title", "width"},
    "input": {"checked"},
    "ol": {"start"},
    "td": {"align", "colspan", "rowspan"},
    "th": {"align", "colspan", "rowspan"},
}
_CLASSES = {"div": {"footnote-definition"}, "span": {"math", "math-display"}}
# What stands for a link's destination between the markdown and the sanitiser.
_MARK = "cortex-link-"
_MARKED = re.compile(rf"{_MARK}(\d{{1,9}})(?:\?[^#]*)?(#.*)?")
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)


def image_type(path: str) -> str | None:
    return IMAGE_TYPES.get(PurePosixPath(path).suffix.lower())


# Most steps of the slider leave the open note as it is.
@lru_cache(maxsize=4)
def render(raw: bytes, targets: tuple[LinkTarget, ...]) -> str:
    """The HTML of a file's text, up to `MOST_BYTES`, given where its links lead.

    A link to a node becomes `?node=ID`, one to an attachment `attachment?path=PATH`, and a broken one a search,
    `?q=NAME`. An image that may not be fetched has its address after `data:,`, for the page to name it.
    """

    def address(tag: str, name: str, value: str) -> str | None:
        if name not in ("href", "src"):
            return value
        marked = _MARKED.fullmatch(value)
        link = targets[int(marked[1])] if marked and int(marked[1]) < len(targets) else None
        if name == "src":
            return _source(value, link)
        if marked and link:
            return _destination(link, marked[2] or "")
        return value if value.startswith("#") or _OUTSIDE.match(value) else None

    html = pyromark.html(_marked(raw[:MOST_BYTES], targets), options=_OPTIONS)
    return nh3.clean(
        # The content security policy allows no style attribute.
        re.sub(r'(<t[hd]) style="text-align: (\w+)"', r'\1 align="\2"', html),
        tags=set(_TAGS.split()),
        clean_content_tags={"script", "style", "svg", "iframe"},
        attributes=_ATTRIBUTES,
        attribute_filter=address,
        allowed_classes=_CLASSES,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes={"http", "https", "mailto", "data"},
        id_prefix="note-",
    )


def _attachment(path: str) -> str:
    return f"attachment?{urlencode({'path': path})}"


def _source(written: str, link: LinkTarget | None) -> str:
    if link and link.path and image_type(link.path):
        return _attachment(link.path)
    if written.startswith("data:image/"):
        return written
    return f"data:,{quote(link.target if link else written, safe='')}"


def _destination(link: LinkTarget, fragment: str) -> str | None:
    if link.id:
        return f"?{urlencode({'node': link.id})}{fragment}"
    if link.path:
        return _attachment(link.path)
    return f"?{urlencode({'q': link.target})}" if link.broken else None


def _marked(raw: bytes, targets: Sequence[LinkTarget]) -> str:
    """The text with a mark for each destination, so that links are read as the index read them."""
    note = parse(raw)
    numbers = {link.text: number for number, link in enumerate(targets)}
    edits = {}
    for each in markup.scan(raw, note).references:
        if (number := numbers.get(each.text)) is None:
            continue
        if each.wiki:
            edits[each.whole] = _wikilink(each, decode(raw[slice(*each.shown)]), targets[number], number)
        else:
            edits[each.start, each.end] = f"{_MARK}{number}"
    parts: list[str] = []
    reached = note.body_start
    for (start, end), new in sorted(edits.items()):
        if start >= reached:
            parts += decode(raw[reached:start]), new
            reached = end
    return "".join(parts) + decode(raw[reached:])


def _wikilink(written: markup.Reference, label: str, link: LinkTarget, number: int) -> str:
    embeds = written.text.startswith("!")
    is_image = embeds and not link.id and image_type(link.path or link.target)
    if is_image and label.replace("x", "").isdecimal():
        label = written.target
    elif link.title and "." in label and label == stem(link.path or ""):
        # Dendron's dotted names are not meant to be read.
        label = written.target if written.other and written.target != label else link.title
    label = re.sub(r"[!-/:-@\[-`{-~\r\n]", lambda match: f"&#{ord(match[0])};", label)
    heading = re.search(r"#([^|\]\\]+)", written.text)
    opening = "![" if is_image else "[↳ " if embeds else "["
    return f"{opening}{label}]({_MARK}{number}{f'#{quote(heading[1])}' if heading else ''})"
