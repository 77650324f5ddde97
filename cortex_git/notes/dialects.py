"""Lets a CommonMark parser see the prose and links of other tools' markdown.

Each function changes some bytes for others, one for one, so that the parser's positions hold for the file itself.
"""

import re
from collections.abc import Iterable

# MkDocs' admonitions, tabs and definitions; and a line that is one JSX tag, or one that says `markdown`.
_CONTAINER = re.compile(
    rb"""(?m)^([ \t]*+)(?:(?:!!!|\?\?\?\+?) ?\w|===[+!]{0,2} ["']|:   \S"""
    rb"|<(?:/?[A-Z][a-z]|(?:div|figure|details)\b[^<>\n]*? markdown\b)[^<>\n]*+>(?=[ \t]*\r?$))"
)
_CONTAINER_SIGNS = (b"!!!", b"???", b"=== ", b"===+", b"===!", b":   ", b" markdown>", b" markdown=")
_JSX = re.compile(rb"<[A-Z][a-z]")
# `[[1]](a.md)` and `[[draft] plan](a.md)`, but not `[[Film]](1999)`.
_BRACKETED_TEXT = re.compile(
    rb"\[(\[[^\[\]\n]*+\](?:[^\[\]\n]*+\[[^\[\]\n]*+\]){0,5}[^\[\]\n]*+)"
    rb"(?=\]\((?:<|[^\s()./#]*+[./#][^\s)]{0,500}+(?:\)| [\"'])))"
)
# A citation's number is link text whatever the address: `[[1]](paper)`, `[[2]][label]`.
_CITATION = re.compile(rb"\[\[([0-9]{1,3})\](?=\][(\[][^\s\[])")
_LABELLED = re.compile(rb"\[\[[^\[\]\n|]*+\|[^\[\]\n]*+\]\]")
# Logseq's `[label]([[Page]])` and `[label](((block)))`.
_LOGSEQ_DESTINATION = re.compile(rb"\]\((?=\[\[|\(\()")


def as_commonmark(body: bytes) -> bytes:
    """The text with blocks whose content is indented made list items, and with brackets and bars that mislead
    the parser taken out of links.
    """
    if any(sign in body for sign in _CONTAINER_SIGNS) or _JSX.search(body):
        body = _CONTAINER.sub(
            lambda found: found[1] + b"-   ".ljust(len(found[0]) - len(found[1]), b"x"), body
        )
    if b"[[" in body:
        body = _BRACKETED_TEXT.sub(lambda found: b"[" + re.sub(rb"[\[\]]", b"x", found[1]), body)
        body = _CITATION.sub(rb"[x\1x", body)
        # In a table the bar would end the cell.
        body = _LABELLED.sub(lambda found: found[0].replace(b"|", b"x"), body)
    return _LOGSEQ_DESTINATION.sub(b"] ", body)


def with_outlines(body: bytes, code: Iterable[tuple[int, int]]) -> bytes:
    """The text with each of these code blocks made a quotation if it is a list indented with tabs.

    Logseq writes such a list under a heading that has no bullet.
    """
    changed = bytearray(body)
    for start, end in code:
        first = body.rfind(b"\n", 0, start) + 1
        if re.compile(rb"\t+-\s").match(body, first):
            changed[first:end] = re.sub(rb"(?m)^\t+", lambda tabs: b">" * len(tabs[0]), body[first:end])
    return bytes(changed)
