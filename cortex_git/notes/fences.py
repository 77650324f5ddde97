"""Finds where a file's header lies and which syntax it has, and notices one that has a slip in it."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from cortex_git.limits import FRONTMATTER_BYTES
from cortex_git.notes.tools import HUGO_KEYS, LOGSEQ_KEYS

BOM = b"\xef\xbb\xbf"
# The keys that are a node's own fields, and no metadata.
RESERVED = ("id", "title", "status", "tags")

# JSON is YAML too, and is called so until it is read. "properties" are Logseq's `key:: value` lines.
Syntax = Literal["yaml", "json", "toml", "properties"]

# Each pattern is compiled on first use: most commands import this module and parse nothing.
pattern: Callable[[bytes], re.Pattern[bytes]] = cache(re.compile)

# Hugo and Zola, which alone read TOML, let blank lines stand above it. Obsidian lets none stand above YAML.
_OPENING = rb"(?:---|\s{0,200}(\+\+\+))[ \t]*\r?\n"
_LINE_END = rb"[ \t]*(?:\r?\n|\Z)"
_CLOSING = {"yaml": rb"\n(?:---|\.\.\.)" + _LINE_END, "toml": rb"\n\+\+\+" + _LINE_END}
# The start of an object, as far as a key of Hugo's.
_HUGO_JSON = rb'\{(?=\s*["\'/])[^{}]{0,4000}?"(?i:%b)"\s*:' % "|".join(HUGO_KEYS).encode()
_PROPERTY = rb"[\w\x80-\xff][-\w.*+!?$%&=<>\x80-\xff]{0,100}::(?:[ \t][^\r\n]*)?(?:\r?\n|\Z)"
_PROPERTIES = rb"(?:[ \t]*\r?\n){0,20}((?:- )?%b(?: {0,2}%b){0,5000})(?:\r?\n)?" % (_PROPERTY, _PROPERTY)
_LOGSEQ_KEY = rb"(?im)^[- ]*(?:%b)::" % "|".join(LOGSEQ_KEYS).encode()
_OUTLINE = rb"\s*(?:-(?:\s|\Z)|#+ [^\n]*\n\t-|\Z)"

_RETURNS = (
    rb'(?:title|alias|tags):: [^\r\n]*+\r(?!\n)|\{\r[ \t]*"|'
    rb"(?:---|\+\+\+)[ \t]*+\r[^\n]*?\r(?:---|\.\.\.|\+\+\+)[ \t]*+(?![^\r\n])"
)
# What people type for a fence: too few or too many marks, or the dashes that an editor makes of them.
_ROUGH_FENCE = rb"(?:[-+]{2,}+|(?:\xe2\x80[\x93\x94]){1,3}-?)"
# Other generators' fences, which are not read.
_FOREIGN = rb"(?:---[ \t]*(?:json|js|javascript)|;;;)\s+\{?\s*[\"'\w]"
_ROUGH_OPENING = (
    rb"((?:\s|\xef\xbb\xbf|\xc2\xa0|\xe2\x80\x8b|<!--[^>]*>){0,200})(%b)(?: ?(?:ya?ml|toml))?(?:\s|\xc2\xa0){0,200}"
    % _ROUGH_FENCE
)
_KEY = rb"""(?:\{\s*)?["']?[\w\x80-\xff][-\w\x80-\xff]{0,60}(?: \w+)?["']? ?(?::(?!//)|=)"""
_USUAL_KEY = (
    rb'(?i)[{\s"]*(?:id|title|status|tags?|alias(?:es)?|date|created|author|type|layout|description)"? ?[:=]'
)
# Shows a header whose first line is no field, and which YAML therefore takes for prose.
_LATER_FIELD = rb'\n(?:(?:title|tags|aliases|status|date|created):\s|\{\s*")'
# The lines of a header that cannot be parsed: keys, comments, tables, and what continues a value.
_ROUGH_LINES = rb"(?:#[^\n]*\n){0,20}%b[^\n]*(?:\n(?:%b|[ \t#\[\]}]|- )[^\n]*+){0,500}" % (_KEY, _KEY)
_ROUGH_CLOSING = rb"\s*\n[ \t]*(?:%b|\.\.\.)" % _ROUGH_FENCE


class Fences(NamedTuple):
    """A header's text is at `start:end` of the file, and the content begins at `body_start`."""

    syntax: Syntax
    start: int
    end: int
    body_start: int


def after_bom(data: bytes) -> int:
    """Return where a file's text begins, after any UTF-8 byte-order mark."""
    return len(BOM) if data.startswith(BOM) else 0


def find(data: bytes) -> Fences | None:
    """What has the outward shape of a header. Only reading it tells whether it is one."""
    top = after_bom(data)
    if data.startswith(b"#", top):
        return None
    if opening := pattern(_OPENING).match(data, top):
        syntax: Syntax = "toml" if opening[1] else "yaml"
        closing = pattern(_CLOSING[syntax]).search(data, opening.end() - 1)
        return Fences(syntax, opening.end(), closing.start() + 1, closing.end()) if closing else None
    if data.startswith(b"{", top):
        return _hugo_json(data, top)
    if data.find(b"::", top, top + 110) > 0 and (found := pattern(_PROPERTIES).match(data, top)):
        # Dataview's fields look the same, but they stand in prose or in a list's items.
        is_page = not found[1].startswith(b"-") and pattern(_OUTLINE).match(data, found.end())
        if is_page or re.search(_LOGSEQ_KEY, found[1]):
            return Fences("properties", *found.span(1), found.end())
    return None


def _hugo_json(data: bytes, top: int) -> Fences | None:
    """An object that opens the file with no fences, and ends with a line."""
    text = data[top : top + FRONTMATTER_BYTES].decode("utf-8", "surrogateescape")
    try:
        fields, length = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    rest = pattern(_LINE_END).match(data, top + len(text[:length].encode("utf-8", "surrogateescape")))
    is_header = any(name.lower() in HUGO_KEYS for name in fields)
    return Fences("yaml", top, rest.end(), rest.end()) if rest and is_header else None


def slip(data: bytes) -> str | None:
    """For a file in which no header was read: the problem, if it opens with something that was meant as one."""
    top = after_bom(data)
    if data.startswith((b"#", b"*"), top):
        return None
    if pattern(_RETURNS).match(data, top):
        return "line 1: the frontmatter's lines end in CR alone; save the file with LF or CRLF"
    if pattern(_HUGO_JSON).match(data, top):
        return "line 1: the frontmatter is broken JSON, or text follows it on its last line"
    if pattern(_FOREIGN).match(data, top):
        return "line 1: the frontmatter must open with a line of exactly `---`"
    if (found := find(data)) and (field := pattern(_LATER_FIELD).search(data, found.start, found.end)):
        line = data.count(b"\n", 0, field.start()) + 1
        return f"line 2: the frontmatter has text that is no `key: value` above line {line + 1}"
    opening = pattern(_ROUGH_OPENING).match(data, top, top + 4096)
    lines = pattern(_ROUGH_LINES).match(data, opening.end() if opening else top)
    if not lines:
        return None
    is_closed = bool(pattern(_ROUGH_CLOSING).match(data, lines.end()))
    is_usual = bool(re.match(_USUAL_KEY, lines[0]))
    if not opening:
        is_meant = is_usual and is_closed and not data.startswith((b"\n\n", b"\n\r\n"), lines.end())
        return "line 1: the frontmatter lacks its opening `---`" if is_meant else None
    if not (is_closed or is_usual or len(re.findall(rb"(?m)^" + _KEY, lines[0])) > 1):
        return None
    if not pattern(_OPENING).match(data, top):
        if opening[1]:
            return "line 1: something stands before the frontmatter, which must open the file"
        return "line 1: the frontmatter must open with a line of exactly `---`"
    if find(data):
        return "line 2: broken YAML: a field is written `key: value`, with a space after the colon"
    return f"line 1: no line of exactly `{opening[2].decode()}` closes the frontmatter"
