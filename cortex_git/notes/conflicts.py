"""Telling whether a node holds a conflict that a merge left in it."""

import re

from cortex_git.notes.parse import Note


def has_conflict(data: bytes, note: Note) -> bool:
    """Git's markers around two texts, outside a code fence that merely quotes them."""
    if b"<<<<<<< " not in data:
        return False
    unquoted = re.sub(rb"(?ms)^(```|~~~).*?^\1", b"", data)
    return bool(re.search(rb"(?ms)^<{7} (?>.*?^={7}\r?$)(?>.*?^>{7} )", unquoted))
