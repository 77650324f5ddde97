"""Tells which tools a base is kept with, by the signs that they leave in its folder."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from cortex_git.errors import StorageError
from cortex_git.notes import tools
from cortex_git.storage.location import CONFIG_FILE, Location


def tool_of(location: Location) -> tools.Tool:
    """The ways of the tools that the config file names, or if it has no such key, of those that left a sign."""
    names = location.config().get("tools")
    if names is None:
        names = _signed(location.root)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise StorageError(
            f"{location.root / CONFIG_FILE} has a setting that cannot be used",
            '`tools` is a list of names, such as ["obsidian"]',
        )
    return tools.combined(names)


def tool_in(root: Path) -> tools.Tool:
    """The ways of the tools that left a sign in a folder, which need not be a base."""
    return tools.combined(_signed(root))


def config_lines(root: Path) -> bytes:
    """What a new config file says of the folder's tools. Their signs are seldom committed, so a clone lacks them."""
    names = _signed(root)
    comment = "# The tools whose rules the links and fields follow."
    return f"{comment}\ntools = {json.dumps(names)}\n".encode() if names else b""


def _signed(root: Path) -> list[str]:
    names = set()
    for name, path, text in tools.SIGNS:
        with suppress(OSError):
            if text in (root / path).read_bytes() if text else (root / path).exists():
                names.add(name)
    return sorted(names)
