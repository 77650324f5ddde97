"""Finds where a file's header lies and which syntax it has, and notices one that has a slip in it."""

import re
from typing import Literal, NamedTuple

from cortex_git.notes.tools import LOGSEQ_KEYS

BOM = b"\xef\xbb\xbf"
# The keys that are a node's own fields, and no metadata.
RESERVED = ("id", "title", "status", "tags")

# JSON is YAML too, and is called so until it is read. "properties" are Logseq's `key:: value` lines.
Syntax = Literal["yaml", "json", "toml", "properties"]

# Left for `re` to compile on first use: most commands import this module and parse nothing.
_OPENING = rb"(---|\+\+\+)[ \t]*\r?\n"
_CLOSING = {b"---": rb"\n(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", b"+++": rb"\n\+\+\+[ \t]*(?:\r?\n|\Z)"}
_HUGO_JSON = rb"(\{[ \t]*\r?\n(?:[ \t\r][^\n]*\n|\n){1,5000}\}[ \t]*(?:\r?\n|\Z))"
_PROPERTY = rb"[\w\x80-\xff][-\w.\x80-\xff]{0,100}::(?:[ \t][^\r\n]*)?(?:\r?\n|\Z)"
_PROPERTIES = rb"((?:- )?%b(?: {0,2}%b){0,5000})(?:\r?\n)?" % (_PROPERTY, _PROPERTY)
_LOGSEQ_KEY = rb"(?im)^[- ]*(?:%b)::" % "|".join(LOGSEQ_KEYS).encode()
_OUTLINE = rb"\s*(?:-(?:\s|\Z)|#+ [^\n]*\n\t-|\Z)"

_RETURNS = (
    rb"(?:title|alias|tags):: [^\r\n]*+\r(?!\n)|"
    rb"(?:---|\+\+\+)[ \t]*+\r[^\n]*?\r(?:---|\.\.\.|\+\+\+)[ \t]*+(?![^\r\n])"
)
# What people type for a fence: too few or too many marks, or the dashes that an editor makes of them.
_ROUGH_FENCE = rb"(?:[-+]{2,}+|(?:\xe2\x80[\x93\x94]){1,3}-?)"
_ROUGH_OPENING = (
    rb"((?:\s|\xef\xbb\xbf|\xc2\xa0|\xe2\x80\x8b|<!--[^>]*>){0,200})(%b)(?: ?(?:ya?ml|toml))?(?:\s|\xc2\xa0){0,200}"
    % _ROUGH_FENCE
)
_KEY = rb"""["']?[\w\x80-\xff][-\w\x80-\xff]{0,60}(?: \w+)?["']? ?(?::(?!//)|=)"""
_USUAL_KEY = rb"(?i)(?:id|title|status|tags?|alias(?:es)?|date|created|author|type|layout|description) ?[:=]"
# The lines of a header that cannot be parsed: keys, comments, tables, and what continues a value.
_ROUGH_LINES = rb"(?:#[^\n]*\n){0,20}%b[^\n]*(?:\n(?:%b|[ \t#\[\]]|- )[^\n]*+){0,500}" % (_KEY, _KEY)
_ROUGH_CLOSING = rb"\s*\n[ \t]*(?:%b|\.\.\.)" % _ROUGH_FENCE


class Fences(NamedTuple):
    """A header's text is at `start:end` of the file, and the content begins at `body_start`."""

    syntax: Syntax
    start: int
    end: int
    body_start: int


def after_bom(data: bytes) -> int:
    return len(BOM) if data.startswith(BOM) else 0


def find(data: bytes) -> Fences | None:
    """What has the outward shape of a header. Only reading it tells whether it is one."""
    top = after_bom(data)
    if opening := re.compile(_OPENING).match(data, top):
        closing = re.compile(_CLOSING[opening[1]]).search(data, opening.end() - 1)
        syntax: Syntax = "yaml" if opening[1] == b"---" else "toml"
        return Fences(syntax, opening.end(), closing.start() + 1, closing.end()) if closing else None
    if data.startswith(b"{", top) and (found := re.compile(_HUGO_JSON).match(data, top)):
        return Fences("yaml", top, found.end(), found.end()) if b'"title"' in found[0] else None
    if data.find(b"::", top, top + 110) > 0 and (found := re.compile(_PROPERTIES).match(data, top)):
        # Dataview's fields look the same, but they stand in prose or in a list's items.
        is_page = not found[1].startswith(b"-") and re.compile(_OUTLINE).match(data, found.end())
        if is_page or re.search(_LOGSEQ_KEY, found[1]):
            return Fences("properties", top, found.end(1), found.end())
    return None


def slip(data: bytes) -> str | None:
    """For a file in which no header was read: the problem, if it opens with something that was meant as one."""
    top = after_bom(data)
    if data.startswith((b"#", b"*"), top):
        return None
    if re.compile(_RETURNS).match(data, top):
        return "line 1: the frontmatter's lines end in CR alone; save the file with LF or CRLF"
    opening = re.compile(_ROUGH_OPENING).match(data, top, top + 4096)
    lines = re.compile(_ROUGH_LINES).match(data, opening.end() if opening else top)
    if not lines:
        return None
    is_closed = bool(re.compile(_ROUGH_CLOSING).match(data, lines.end()))
    is_usual = bool(re.match(_USUAL_KEY, lines[0]))
    if not opening:
        is_meant = is_usual and is_closed and not data.startswith((b"\n\n", b"\n\r\n"), lines.end())
        return "line 1: the frontmatter lacks its opening `---`" if is_meant else None
    if not (is_closed or is_usual or len(re.findall(rb"(?m)^" + _KEY, lines[0])) > 1):
        return None
    if opening[1]:
        return "line 1: something stands before the frontmatter, which must open the file"
    if not re.compile(_OPENING).match(data, top):
        return "line 1: the frontmatter must open with a line of exactly `---`"
    if find(data):
        return "line 2: broken YAML: a field is written `key: value`, with a space after the colon"
    return f"line 1: no line of exactly `{opening[2].decode()}` closes the frontmatter"
