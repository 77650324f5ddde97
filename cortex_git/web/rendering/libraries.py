"""What other libraries render: coloured code, formulas and bare web addresses."""

import re
import threading
from functools import cache, lru_cache
from html import escape, unescape
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from linkify_it import LinkifyIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_all_lexers, get_lexer_by_name
from pygments.token import STANDARD_TYPES

CODE_CLASSES = {f"code-{name}" for name in STANDARD_TYPES.values()}
_LONGEST_FORMULA = 5000
# Some lexers take quadratic time on one long line.
_LONGEST_LINE = 2000
_finding_urls = threading.Lock()


@cache
def _languages() -> set[str]:
    return {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}


@lru_cache(maxsize=256)
def coloured(code: str, language: str) -> str:
    """Return the HTML of code, in spans with `CODE_CLASSES` if Pygments knows the language."""
    if language not in _languages() or max(map(len, code.split("\n"))) > _LONGEST_LINE:
        return escape(code)
    lexer = get_lexer_by_name(language, stripnl=False)
    return highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-"))


@lru_cache(maxsize=1024)
def mathml(latex: str, *, display: bool) -> str | None:
    """Return a formula as MathML, or None if it cannot be converted."""
    # A few macros that call each other could expand without bound.
    if len(latex) > _LONGEST_FORMULA or re.search(
        r"\\(def|(re)?new(command|environment)|DeclareMath)", latex
    ):
        return None
    try:
        formula = convert_to_element(
            latex.replace("{aligned}", "{align*}"), display="block" if display else "inline"
        )
        for element in formula.iter():
            # The library leaves character references in its text.
            element.text = element.text and unescape(element.text)
        return tostring(formula, encoding="unicode", short_empty_elements=False)
    except Exception:  # Its errors have no common class, and bad input raises built-in ones too.
        return None


@cache
def _url_finder() -> LinkifyIt:
    return LinkifyIt({"fuzzy_link": True}).add("ftp:", None).add("//", None)


def split_at_urls(text: str) -> list[tuple[str, str | None]]:
    """Return the text in pieces, each with the address that it spells if it is one."""
    if not any(sign in text for sign in ("://", "www.", "@")):
        return [(text, None)]
    # The finder keeps its last match in itself.
    with _finding_urls:
        matches = _url_finder().match(text) or []
    pieces: list[tuple[str, str | None]] = []
    reached = 0
    for each in matches:
        # A bare `notes.md` or `setup.py` is likelier a file than a site.
        if each.schema or each.raw.startswith("www."):
            pieces += (text[reached : each.index], None), (each.raw, each.url)
            reached = each.last_index
    return [*pieces, (text[reached:], None)]
