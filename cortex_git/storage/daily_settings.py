"""Reads where Obsidian or Logseq puts the day's note, from the settings that they keep in the base's folder."""

from __future__ import annotations

import json
import re
from typing import Any

from cortex_git.errors import StorageError
from cortex_git.notes.daily import Daily
from cortex_git.notes.date_formats import from_java
from cortex_git.storage.location import Location
from cortex_git.storage.tool_signs import tool_names

_PLUGIN = "periodic-notes"
_LOGSEQ = "logseq/config.edn"


def daily_settings(location: Location) -> Daily | None:
    """Return the settings of the base's tool for the day's note, or None if it has none."""
    # The Periodic Notes plugin takes the days over from Obsidian's own.
    plugin = _json(location, f"plugins/{_PLUGIN}/data.json", dict).get("daily")
    is_on = isinstance(plugin, dict) and plugin.get("enabled")
    is_on = is_on and _PLUGIN in _json(location, "community-plugins.json", list)
    if chosen := plugin if is_on else _json(location, "daily-notes.json", dict):
        given = {name: chosen.get(name) for name in ("folder", "format", "template")}
        return Daily()._replace(**{name: str(text).strip() for name, text in given.items() if text})  # type: ignore[arg-type]
    return _logseq(_text(location, _LOGSEQ)) if "logseq" in tool_names(location) else None


def _logseq(config: str) -> Daily:
    # Comments go, and the file that Logseq writes has each of these settings in one.
    config = re.sub(r'("(?:\\.|[^"\\])*")|;.*', lambda found: found[1] or "", config)

    def setting(name: str, default: str) -> str:
        found = re.search(rf':{name}\s+"((?:\\.|[^"\\])*)"', config)
        return found[1] if found and found[1] else default

    if re.search(r'(?i):preferred-format\s+[:"]org', config):
        raise StorageError(f"{_LOGSEQ} asks for Org journals, which are no nodes", "write that one in Logseq")
    return Daily(
        folder=setting("journals-directory", "journals"),
        format=from_java(setting("journal/file-name-format", "yyyy_MM_dd")),
        template=setting(r"default-templates\s*\{[^{}]*?:journals", ""),
        outline=True,
        title_format=from_java(setting("journal/page-title-format", "MMM do, yyyy")),
    )


def _text(location: Location, path: str) -> str:
    file = location.root / path
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def _json(location: Location, name: str, kind: type) -> Any:
    """Return the value in one of Obsidian's files, which is empty if there is no such file."""
    path = f".obsidian/{name}"
    try:
        value = json.loads(_text(location, path).strip() or "null")
    except (ValueError, RecursionError) as error:
        raise StorageError(
            f"{path} cannot be read: {error}", "repair it, or save it again in Obsidian"
        ) from None
    return value if isinstance(value, kind) else kind()
