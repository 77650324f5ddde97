"""The notices for an answer about the past that may not be what the branch held at that instant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cortex_git import when
from cortex_git.index.rows import Row


def notices(rows: Sequence[Row], instant: int) -> Iterator[str]:
    """Yield one line for each kind of doubt that applies to some of these versions."""
    if seen := [row.committed for row in rows if row.created_by == "migration" and instant < row.committed]:
        yield (
            f"migrated notes are shown as first seen on {when.local(max(seen))}; "
            "their dates before that are a guess, and their text then may have differed"
        )
    if blended := [row for row in rows if row.blend]:
        yield f"{_subject(blended)} changed on two machines that had not synced yet; this is a blend of both"
    # A hand edit is in the base from the moment that it is saved, whenever it is committed.
    if late := [
        row for row in rows if instant < row.recorded and not row.imported and row.created_by != "editor"
    ]:
        yield (
            f"{_subject(late)} committed later, on {when.local(max(row.recorded for row in late))}, "
            "and may not have been in the base at this time"
        )
    if unsure := [row for row in rows if row.unsure_until is not None and instant < row.unsure_until]:
        merged = max(row.unsure_until or 0 for row in unsure)
        yield (
            f"{_subject(unsure)} changed on a line of history that was merged on {when.local(merged)}, "
            "and may not have reached this branch before then"
        )


def _subject(rows: Sequence[Row]) -> str:
    first = min(rows, key=lambda row: row.path)
    return f'"{first.title}" was' if len(rows) == 1 else f'"{first.title}" and {len(rows) - 1:,} more were'
