"""The frontmatter keys that say when a fact was true, as against when the base held it."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import time
from typing import Any, NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.notes.fields import named
from cortex_git.notes.paths import key

FROM, UNTIL = KEYS = "true_from", "true_until"
EXPIRED, UPCOMING = "expired", "upcoming"


class Claim(NamedTuple):
    """When a note says that it is true: `start <= T < end`. Either is None if its key is absent or names no time."""

    start: int | None = None
    end: int | None = None

    def standing(self, instant: int) -> str | None:
        """Return `EXPIRED` or `UPCOMING` if the claim does not cover an instant."""
        if self.end is not None and self.end <= instant:
            return EXPIRED
        return UPCOMING if self.start is not None and self.start > instant else None


def claim(metadata: Mapping[str, Any]) -> Claim:
    """Read the two keys. A day, a month or a year means its start."""
    return Claim(*(when.guess(named(metadata, name)) for name in KEYS))


def dated(data: bytes, true_from: when.When | None, true_until: when.When | None) -> bytes:
    """Return a note with these keys set. None leaves a key alone, and "" removes it.

    A new `true_from` removes a `true_until` that does not lie after it.
    """
    if true_from is None and true_until is None:
        return data
    from cortex_git.notes.edit import Edit, apply
    from cortex_git.notes.parse import parse

    metadata = parse(data).metadata
    given = {
        name: _spelled(typed) for name, typed in zip(KEYS, (true_from, true_until), strict=True) if typed
    }
    removed = {name for name, typed in zip(KEYS, (true_from, true_until), strict=True) if typed == ""}
    start, end = claim(given).start, claim(given if UNTIL in given else metadata).end
    if start is not None and end is not None and end <= start:
        if UNTIL in given:
            raise InvalidTime(
                f"a fact cannot be true from {given[FROM]} until {given[UNTIL]}",
                "give an end after the start",
            )
        removed.add(UNTIL)
    # A key that was typed by hand keeps its spelling.
    written = {name: name for name in KEYS} | {key(name): name for name in metadata}
    unset = [written[name] for name in sorted(removed) if written[name] in metadata]
    return apply(data, Edit(metadata={written[name]: text for name, text in given.items()}, unset=unset))


def _spelled(typed: when.When) -> str:
    """Return the start of a typed time as it is written in a key: a date if that says all."""
    if (period := when.parse(str(typed) if type(typed) is int else typed)) is None:
        raise InvalidTime(f'"{typed}" is no time', 'try 2024-01-15, "2024-01-15 09:30" or "3 days ago"')
    start = when.to_datetime(period.start).astimezone()
    is_day = start.time() == time() and period.end - period.start > 3600 * 1_000_000
    return start.date().isoformat() if is_day else start.isoformat(timespec="seconds")
