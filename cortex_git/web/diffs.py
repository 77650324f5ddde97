"""A diff as the page draws it: rows of text, with the changed words marked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cortex_git.model import NodeDiff, to_json
from cortex_git.notes.diff import Block, HunkHeading, Replacement, Runs, Unchanged, blocks, changed_lines


class DiffRow(NamedTuple):
    """A line that is the `same`, `old` or `new`, or a `hunk`'s first line number."""

    kind: str
    runs: Runs


def drawn(diff: NodeDiff, most_lines: int) -> dict[str, Any]:
    """Return a diff's JSON form with at most so many rows in place of its patch."""
    rows: list[DiffRow] = []
    left_out = 0
    for block in blocks(diff.patch):
        if len(rows) < most_lines:
            rows += _rows(block)
        elif isinstance(block, Replacement):
            left_out += len(block.old) + len(block.new)
        else:
            left_out += len(block.lines) if isinstance(block, Unchanged) else 1
    left_out += len(rows[most_lines:])
    return {**to_json(diff), "patch": None, "rows": to_json(rows[:most_lines]), "left_out": left_out}


def _rows(block: Block) -> Iterator[DiffRow]:
    match block:
        case HunkHeading():
            yield DiffRow("hunk", [(str(max(block.first_line, 1)), False)])
        case Unchanged():
            yield from (DiffRow("same", [(line, False)]) for line in block.lines)
        case Replacement(old=old, new=new):
            # A last line that only gained its line end, before an append, has not changed to a reader.
            if len(old) == 1 and len(new) > 1 and old[0] == new[0]:
                yield DiffRow("same", [(new[0], False)])
                old, new = [], new[1:]
            for kind, side in zip(("old", "new"), changed_lines(old, new), strict=True):
                yield from (DiffRow(kind, runs) for runs in side)
