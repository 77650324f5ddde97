"""Reads the paths and the markdown in an Obsidian canvas, and changes them, leaving every other byte alone."""

import json
import re
from collections.abc import Callable, Mapping

from cortex_git.notes.paths import key

# Every string is matched from its opening quote, so a key is never found inside another string.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_MEMBER = re.compile(rf'"(file|background|text)"\s*:\s*({_STRING})|{_STRING}')


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def cards(data: bytes) -> tuple[list[str], list[str]]:
    """The paths that a canvas shows, and the markdown of its text cards. Nothing if it is not JSON in UTF-8."""
    try:
        json.loads(data)
        members = [(each[1], json.loads(each[2])) for each in _MEMBER.finditer(data.decode()) if each[1]]
    except (ValueError, RecursionError):
        return [], []
    return [value for name, value in members if name != "text"], [
        value for name, value in members if name == "text"
    ]


def redirected(data: bytes, paths: Mapping[str, str], markdown: Callable[[str], str]) -> bytes:
    """The canvas with its cards at their files' new `paths`, and what `markdown` makes of each text card.

    One that is not JSON in UTF-8 stays as it is.
    """

    moved = {key(old): new for old, new in paths.items()}

    def changed(member: re.Match[str]) -> str:
        if not member[1]:
            return member[0]
        old = json.loads(member[2])
        new = markdown(old) if member[1] == "text" else moved.get(key(old), old)
        spelled = member[2] if new == old else json.dumps(new, ensure_ascii=False)
        return member[0].removesuffix(member[2]) + spelled

    try:
        json.loads(data)
        return _MEMBER.sub(changed, data.decode()).encode()
    except (ValueError, RecursionError):
        return data
