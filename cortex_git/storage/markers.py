"""The marker as a commit holds it: the purges that it lists, and how two of them merge."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from cortex_git.errors import StorageError
from cortex_git.storage.location import FORMAT, MARKER
from cortex_git.storage.repository import Repository


def purged(repository: Repository, commit: str | None) -> list[str]:
    """The commits that a commit's marker lists as purged."""
    entry = repository.entry(commit, MARKER)
    return _purged(_keys(repository.read(entry.blob))) if entry else []


def with_purged(marker: bytes, commits: Sequence[str]) -> bytes:
    """The marker, listing these commits too."""
    listing = f"format = {FORMAT}\npurged = {json.dumps(commits)}"
    return merge(None, listing.encode(), marker) if commits else marker


def merge(base: bytes | None, older: bytes, newer: bytes) -> bytes:
    """The newer marker, with the settings that only the older changed, and every purge of both."""
    before, first, second = {} if base is None else _keys(base), _keys(older), _keys(newer)
    wanted = {name: value for name, value in first.items() if second.get(name) == before.get(name)}
    if listed := list(dict.fromkeys(_purged(first) + _purged(second))):
        wanted["purged"] = listed
    text = newer.decode()
    for name, value in wanted.items():
        if value != second.get(name) and isinstance(value, str | int | list):
            line = f"{name} = {json.dumps(value, ensure_ascii=False)}"
            if found := re.search(rf"(?m)^{re.escape(name)} *= *(\[[^\]]*\]|[^\r\n]*)", text):
                text = text[: found.start()] + line + text[found.end() :]
            else:
                # After a table's heading, a key would belong to that table.
                top, *tables = re.split(r"(?m)^(?=[ \t]*\[+[\w\"'])", text, maxsplit=1)
                text = f"{top.rstrip()}\n{line}\n{''.join(tables)}"
    _keys(text.encode())
    return text.encode()


def _purged(keys: dict[str, Any]) -> list[str]:
    listed = keys.get("purged")
    ids = listed if isinstance(listed, list) else []
    return [each for each in ids if isinstance(each, str) and re.fullmatch("[0-9a-f]{40}", each)]


def _keys(data: bytes) -> dict[str, Any]:
    """Refuses a marker that would make the base unreadable once it was on disk."""
    try:
        keys = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError as error:
        raise StorageError(
            f"a committed {MARKER} cannot be read: {error}", "mend it where it was made, and push with git"
        ) from error
    if type(keys.get("format")) is not int or not 1 <= keys["format"] <= FORMAT:
        raise StorageError(
            f"the remote's base has format {keys.get('format')}, and this release reads format {FORMAT}",
            "upgrade cortex",
        )
    return keys
