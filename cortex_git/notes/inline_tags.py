"""Finds the `#tags` in a stretch of prose."""

import re

from cortex_git.notes.parse import decode

_TAG = re.compile(
    r"(?<!\S)#((?:[-/\u200c\u200d]|[^\s\x00-/:-@\[-^`{-\xbf\u2000-\u206f\u2e00-\u2e7f\u3000-\u3004\u3008-\u3020"
    r"\uff01-\uff0f\uff1a-\uff1f\ufffd])+)"
)
# The attributes of MkDocs, Pandoc and kramdown: `{ #anchor }`, `{: .wide #anchor }`, `{ width=3 #anchor }`.
_ATTRIBUTES = re.compile(r"\{(?::|/\*)?\s*+(?:[#.]\w|[-\w]++=)[^{}]*+\}")
# Three digits are as likely a name, such as e2e or ec2, unless they have a zero or a double.
_COLOUR = re.compile(r"(?i)(?:[0-9a-f]{6}|[0-9a-f]{8}|(?=.*0|(.)\1|.([0-9])\2)[0-9a-f]{3}|([0-9a-f])\3{3})")
_HEX_WORDS = frozenset(
    {"accede", "beaded", "bedded", "dabbed", "decade", "deeded", "deface", "efface", "facade"}
)


def tags_between(body: bytes, start: int, end: int) -> list[str]:
    """The tags in `body[start:end]`, which is text outside code and links."""
    joined = start and body[start - 1] not in b" \t\r\n*_~>|"
    found = _TAG.findall(_ATTRIBUTES.sub(".", ("." if joined else "") + decode(body[start:end])))
    return [tag for each in found if (tag := each.strip("/")).strip("-") and not _is_number(tag)]


def _is_number(tag: str) -> bool:
    return tag.isdecimal() or (bool(_COLOUR.fullmatch(tag)) and tag.lower() not in _HEX_WORDS)
