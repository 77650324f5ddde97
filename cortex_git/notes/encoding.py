"""Keeps a write from leaving a note in two encodings."""

import re
from collections import Counter

from cortex_git.errors import UnreadableNode
from cortex_git.notes.parse import UTF16_BOMS


def refuse_utf16(data: bytes) -> None:
    """Our bytes among those of a UTF-16 file would garble it for every reader."""
    if data.startswith(UTF16_BOMS) or re.match(rb"\0?(?:[\t-~]\0){4}", data):
        raise UnreadableNode("the file is UTF-16, so part of it cannot be changed", "save it as UTF-8")


def refuse_mixed(before: bytes, after: bytes) -> None:
    """A file that is not UTF-8 may gain only ASCII, unless all of it is replaced.

    Nor may text that was read from it be written back with U+FFFD for what could not be read.
    """
    if before.isascii() or not (unread := re.search("[\udc80-\udcff]", old := _text(before))):
        return
    new = _text(after)
    added = [char for char in Counter(new) - Counter(old) if char > "\x7f"]
    if "\ufffd" in added or (added and re.search("[\udc80-\udcff]", new)):
        line = old.count("\n", 0, unread.start()) + 1
        raise UnreadableNode(
            f"the file is not UTF-8 (byte 0x{ord(unread[0]) & 0xFF:02x} in line {line}), "
            "so this text would damage it",
            "save it as UTF-8 first",
        )


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
