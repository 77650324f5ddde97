"""Tells which tools a base is kept with, by the signs that they leave in its folder."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from cortex_git.errors import StorageError
from cortex_git.notes import tools
from cortex_git.storage.location import CONFIG_FILE, Location, Settings, parse_config


def tool_of(location: Location) -> tools.Tool:
    """The ways of a base's tools."""
    return tools.combined(tool_names(location))


def tool_names(location: Location) -> list[str]:
    """The tools that the config file names, or if it has no such key, those that left a sign."""
    names = location.config().get("tools")
    if names is None:
        names = _signed(location.root)
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise StorageError(
            f"{location.root / CONFIG_FILE} has a setting that cannot be used",
            '`tools` is a list of names, such as ["obsidian"]',
        )
    return names


def tool_in(root: Path) -> tools.Tool:
    """The ways of the tools that left a sign in a folder, which need not be a base."""
    return tools.combined(_signed(root))


def new_config(root: Path) -> bytes:
    """The config file for a new base. It names the folder's tools, since their signs are seldom committed."""
    names = _signed(root)
    settings = next((tools.SETTINGS[name] for name in names if name in tools.SETTINGS), {})
    listed = f"# The tools whose rules the links and fields follow.\ntools = {json.dumps(names)}\n"
    return Settings(**settings).render() + (listed.encode() if names else b"")


def _signed(root: Path) -> list[str]:
    return sorted({name for name, sign in tools.SIGNS if _shows(root, sign)})


def _shows(root: Path, sign: tools.Sign) -> bool:
    with suppress(OSError, ValueError):
        if (root / sign.path).exists() and (root / sign.beside).exists():
            return not sign.key or sign.key in parse_config((root / sign.path).read_bytes())
    return False
