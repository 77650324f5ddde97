"""The config file as commits hold it: the purges that it lists, and how two of them merge."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from cortex_git.errors import StorageError
from cortex_git.storage.git.repository import Repository
from cortex_git.storage.location import CONFIG_FILE, FORMAT, parse_config


def purged(repository: Repository, commit: str | None) -> list[str]:
    """The commits that a commit's config file lists as purged."""
    entry = repository.entry(commit, CONFIG_FILE)
    return _purged(_keys(repository.read(entry.blob))) if entry else []


def with_purged(config: bytes, commits: Sequence[str]) -> bytes:
    """The config file, listing these commits too."""
    listing = f"format = {FORMAT}\npurged = {json.dumps(commits)}"
    return merge(None, listing.encode(), config) if commits else config


def merge(base: bytes | None, older: bytes, newer: bytes) -> bytes:
    """Return the newer config file, with the settings that only the older changed, and every purge of both."""
    import tomlkit

    before, first, second = {} if base is None else _keys(base), _keys(older), _keys(newer)
    wanted = {name: value for name, value in first.items() if second.get(name) == before.get(name)}
    if listed := list(dict.fromkeys(_purged(first) + _purged(second))):
        wanted["purged"] = listed
    document = tomlkit.parse(newer.decode("utf-8-sig"))
    document.update({name: value for name, value in wanted.items() if value != second.get(name)})
    merged = tomlkit.dumps(document).encode()
    _keys(merged)
    return merged


def _purged(keys: dict[str, Any]) -> list[str]:
    listed = keys.get("purged")
    ids = listed if isinstance(listed, list) else []
    return [each for each in ids if isinstance(each, str) and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", each)]


def _keys(data: bytes) -> dict[str, Any]:
    """Refuses a config file that would make the base unreadable once it was on disk."""
    try:
        keys = parse_config(data)
    except ValueError as error:
        raise StorageError(
            f"a committed {CONFIG_FILE} cannot be read: {error}",
            "mend it where it was made, and push with git",
        ) from error
    if type(keys.get("format")) is not int or not 1 <= keys["format"] <= FORMAT:
        raise StorageError(
            f"the remote's base has format {keys.get('format')}, and this release reads format {FORMAT}",
            "upgrade cortex",
        )
    return keys
