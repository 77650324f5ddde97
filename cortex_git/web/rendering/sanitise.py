"""Reduces a note's HTML to formatting, and turns its marked destinations into the page's addresses."""

import re
from collections.abc import Sequence
from html import unescape
from typing import NamedTuple
from urllib.parse import quote, urlencode

import nh3

from cortex_git.reports import LinkTarget
from cortex_git.web.rendering import libraries
from cortex_git.web.rendering.source import Marked, image_type, read_mark
from cortex_git.web.rendering.writer import CALLOUTS

_TAGS = """a abbr b blockquote br caption cite code dd del details div dl dt em h1 h2 h3 h4 h5 h6 hr i img input ins
    kbd li mark ol p pre q rp rt ruby s samp small span strong sub summary sup table tbody td tfoot th thead tr u ul"""
_ATTRIBUTES = {
    "a": {"href", "title"},
    "abbr": {"title"},
    "details": {"open"},
    "div": {"id"},
    "img": {"src", "alt", "title", "width", "height"},
    "input": {"checked"},
    "ol": {"start"},
    "td": {"align", "colspan", "rowspan"},
    "th": {"align", "colspan", "rowspan"},
}
_CALLOUTS = {"callout", *(f"callout-{colour}" for colour in CALLOUTS)}
_CLASSES = {
    "details": _CALLOUTS,
    "div": {"footnote-definition", "conflict", "callout-title", *_CALLOUTS},
    "img": {"icon"},
    "li": {"task", "done"},
    "span": {"math", "math-display", "embed", "tag", "task-state", *libraries.CODE_CLASSES},
}
_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_DRAWING = re.compile(r"<svg(\s[^<>]*)?>((?:(?!<svg).)*?)</svg>", re.DOTALL)
# In sanitised HTML these can only be elements: text has no `<`, and an attribute's value no `"`.
_FORMULA = re.compile(r'<span class="math(-display)?">([^<]*)</span>')
_EMBED = re.compile(r'<span class="embed"><a href="((?:\?node=|#)[^"]*)"')

# A note's own MathML is dropped. What we make from its formulas may only lay out text.
_MATH_TAGS = """math menclose mfrac mi mmultiscripts mn mo mover mpadded mphantom mprescripts mroot mrow mspace msqrt
    mstyle msub msubsup msup mtable mtd mtext mtr munder munderover"""
_MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form largeop linebreak linethickness lspace
    mathcolor mathvariant maxsize minsize movablelimits notation rspace scriptlevel stretchy width"""
_MATH = nh3.Cleaner(tags=set(_MATH_TAGS.split()), attributes={"*": set(_MATH_ATTRIBUTES.split())})


class Rendered(NamedTuple):
    """Safe HTML, the addresses of the notes that it embeds, and the paths of the attachments that it names.

    A link to a node is `?node=ID`, one to an attachment `attachment?path=PATH`, and a broken one a search,
    `?q=NAME`. An image that may not be fetched has its address after `data:,`, for the page to name it.
    """

    html: str
    embeds: list[str]
    attachments: set[str]


def sanitised(html: str, targets: Sequence[LinkTarget], node: str) -> Rendered:
    """Make a `Writer`'s HTML safe. `node` is the note's id if it is embedded in another."""
    attachments = set()

    def address(tag: str, name: str, value: str) -> str | None:
        if name not in ("href", "src"):
            return value
        marked = read_mark(value, targets)
        if marked and marked.link.path and not marked.link.id:
            attachments.add(marked.link.path)
        if name == "src":
            return _source(value, marked and marked.link)
        if marked:
            return destination(marked)
        if value.startswith("#"):
            return f"?{urlencode({'node': node})}{value}" if node else value
        return value if _OUTSIDE.match(value) else None

    html = nh3.clean(
        _DRAWING.sub(_as_image, html),
        tags=set(_TAGS.split()),
        clean_content_tags={"script", "style", "svg", "iframe"},
        attributes=_ATTRIBUTES,
        attribute_filter=address,
        allowed_classes=_CLASSES,
        set_tag_attribute_values={"input": {"type": "checkbox", "disabled": ""}},
        url_schemes={"http", "https", "mailto", "data"},
        id_prefix="note-",
    )
    return Rendered(_FORMULA.sub(_formula, html), list(map(unescape, _EMBED.findall(html))), attachments)


def _as_image(drawing: re.Match[str]) -> str:
    """An `<svg>` element as an image, in which a browser runs and fetches nothing."""
    attributes = drawing[1] or ""
    namespace = "" if "xmlns=" in attributes else ' xmlns="http://www.w3.org/2000/svg"'
    # In a paragraph, each line's end has become a break.
    source = f"<svg{namespace}{attributes}>{drawing[2].replace('<br>', '')}</svg>"
    return f'<img src="data:image/svg+xml,{quote(source, safe="")}" alt="A drawing">'


def _formula(found: re.Match[str]) -> str:
    formula = libraries.mathml(unescape(found[2]), display=bool(found[1]))
    return _MATH.clean(formula) if formula else found[0]


def _attachment(path: str) -> str:
    return f"attachment?{urlencode({'path': path})}"


def _source(written: str, link: LinkTarget | None) -> str:
    if link and link.path and image_type(link.path):
        return _attachment(link.path)
    if written.startswith("data:image/"):
        return written
    return f"data:,{quote(link.target if link else written, safe='')}"


def destination(marked: Marked) -> str | None:
    """The page's address for where a link leads, if it leads anywhere."""
    link = marked.link
    if link.id:
        return f"?{urlencode({'node': link.id})}#{marked.fragment}".removesuffix("#")
    if link.path:
        return _attachment(link.path)
    return f"?{urlencode({'q': link.target})}" if link.broken else None
