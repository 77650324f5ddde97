"""What several answers share."""

import json
from typing import Any

from cortex_git.errors import InvalidInput
from cortex_git.model import NodeVersion
from cortex_git.when import are_apart

Answer = dict[str, Any]

PAGE = 20
MOST_LINES = 10_000


def number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise InvalidInput(f'"{text}" is no count', "check the address")
    return int(text)


def counts(text: str) -> dict[str, int]:
    """Read a JSON object whose values are counts."""
    try:
        return {name: number(str(count)) for name, count in json.loads(text).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise InvalidInput(f'"{text[:60]}" gives no counts', "check the address") from error


def part(record: object, *names: str) -> Answer:
    return {name: getattr(record, name) for name in names}


def label(version: NodeVersion) -> Answer:
    return part(version, "id", "title", "path", "conflict", "truth")


def origin(version: NodeVersion) -> Answer:
    """Who made a version and when. `recorded_at` is None if it was written down when it took effect."""
    return part(version, "version", "valid_from", "created_by", "author", "commit", "change") | {
        "recorded_at": version.recorded_at if are_apart(version.recorded_at, version.valid_from) else None
    }
