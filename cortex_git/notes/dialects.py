"""Lets a CommonMark parser see the prose and links of other tools' markdown.

Each function changes some bytes for others, one for one, so that the parser's positions hold for the file itself.
"""

import re
from collections.abc import Iterable

# What opens a block whose content is markdown, and may be indented. Each is at least as long as a list's marker.
_OPENERS = (
    # MkDocs' admonitions, tabs and definitions.
    rb"(?:!!!|\?\?\?\+?) ?(?=[\w\"])",
    rb"===[+!]{0,2} (?=[\"'])",
    rb":(?: {1,3}|\t)(?=\S)",
    # A line that is one JSX tag, or one tag that says `markdown`.
    rb"<(?:/?(?!PRE\b)[A-Z][A-Za-z]|(?:div|figure|details)\b(?=[^<>\n]*? markdown\b))"
    rb"[^<>\n]*+>(?=[ \t]*(?:\r?\n|\Z))",
)
_CONTAINER = re.compile(rb"(\n[ \t>]*+)(?=[!?=:<])(%b)" % b"|".join(_OPENERS))
# Logseq takes these blocks from Org mode.
_ORG_CODE = re.compile(rb"(?i)#\+(?:BEGIN|END)_(?:SRC|EXAMPLE|QUERY)\b")
# `[[1]](a.md)` and `[[draft] plan](a.md)`, but not `[[Film]](1999)`.
_BRACKETED_TEXT = re.compile(
    rb"\[(\[[^\[\]\n]*+\](?:[^\[\]\n]*+\[[^\[\]\n]*+\]){0,5}[^\[\]\n]*+)"
    rb"(?=\]\((?:<|[^\s()./#]*+[./#][^\s)]{0,500}+(?:\)| [\"'])))"
)
# A citation's number is link text whatever the address: `[[1]](paper)`, `[[2]][label]`.
_CITATION = re.compile(rb"\[\[([0-9]{1,3})\](?=\][(\[][^\s\[])")
_TABLE_RULE = re.compile(rb"\|(?:[ \t:]*+-|(?<=[-:]\|)|(?<=[-:] \|))")
_LABELLED = re.compile(rb"\[\[[^\[\]\n|]*+\|[^\[\]\n]*+\]\]")
# Logseq's `[label]([[Page]])` and `[label](((block)))`.
_LOGSEQ_DESTINATION = re.compile(rb"\]\((?=\[\[|\(\()")
_TABBED_ITEM = re.compile(rb"(?m)^\t+-\s")


def as_commonmark(body: bytes) -> bytes:
    """The text with blocks whose content is indented made list items, and with brackets and bars that mislead
    the parser taken out of links.
    """
    body = _CONTAINER.sub(
        lambda found: found[1] + b"-   ".ljust(len(found[2]), b"x")[: len(found[2])], b"\n" + body
    )[1:]
    if b"#+" in body:
        body = _ORG_CODE.sub(lambda found: b"~~~".ljust(len(found[0])), body)
    if b"[[" in body:
        body = _BRACKETED_TEXT.sub(lambda found: b"[" + re.sub(rb"[\[\]]", b"x", found[1]), body)
        body = _CITATION.sub(rb"[x\1x", body)
        if _TABLE_RULE.search(body):
            # The bar would end the cell.
            body = _LABELLED.sub(lambda found: found[0].replace(b"|", b"x"), body)
    return _LOGSEQ_DESTINATION.sub(b"] ", body)


def with_outlines(body: bytes, code: Iterable[tuple[int, int]]) -> bytes:
    """The text with each of these indented code blocks made a quotation if it has list items indented with tabs.

    Logseq writes such a list under a heading or a first block that has no bullet.
    """
    changed = bytearray(body)
    for start, end in code:
        first = body.rfind(b"\n", 0, start) + 1
        if _TABBED_ITEM.search(body, first, end):
            changed[first:end] = re.sub(rb"(?m)^\t+", lambda tabs: b">" * len(tabs[0]), body[first:end])
    return bytes(changed)
