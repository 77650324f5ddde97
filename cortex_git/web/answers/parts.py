"""What several answers share."""

import json
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from cortex_git import Cortex
from cortex_git.errors import InvalidInput, VersionNotFound
from cortex_git.model import NodeVersion
from cortex_git.reports import Run
from cortex_git.when import are_apart

Answer = dict[str, Any]
Item = TypeVar("Item")

PAGE = 20
MOST_LINES = 10_000


def number(text: str) -> int:
    """Read a count from an address."""
    if not text.isdecimal() or len(text) > 9:
        raise InvalidInput(f'"{text}" is no count', "check the address")
    return int(text)


def counts(text: str) -> dict[str, int]:
    """Read a JSON object whose values are counts."""
    try:
        return {name: number(str(count)) for name, count in json.loads(text).items()}
    except (ValueError, AttributeError, RecursionError) as error:
        raise InvalidInput(f'"{text[:60]}" gives no counts', "check the address") from error


def paged(found: Sequence[Item], page: str, size: int, shown: Callable[[Item], object]) -> Answer:
    """Return the `items` of one page as `shown`, the `count` of all, and whether `more` follow."""
    start = size * number(page)
    items = list(map(shown, found[start : start + size]))
    return {"items": items, "count": len(found), "more": len(found) > start + size}


def run_of(kb: Cortex, commit: str) -> Run:
    """Return the run that a commit belongs to."""
    if (run := kb.run_of(commit)) is None:
        raise VersionNotFound(f"commit {commit[:8]} made no version of a node", "`git show` has what it did")
    return run


def part(record: object, *names: str) -> Answer:
    """Return these attributes of a record, by name."""
    return {name: getattr(record, name) for name in names}


def label(version: NodeVersion) -> Answer:
    """Return what a list needs to name a node."""
    return part(version, "id", "title", "path", "conflict", "truth")


def origin(version: NodeVersion) -> Answer:
    """Who made a version and when. `recorded_at` is None if it was written down when it took effect."""
    return part(version, "version", "valid_from", "created_by", "author", "commit", "change") | {
        "recorded_at": version.recorded_at if are_apart(version.recorded_at, version.valid_from) else None
    }
