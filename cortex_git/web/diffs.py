"""A diff as the page draws it: rows of text, with the changed words marked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from cortex_git.model import NodeDiff, to_json
from cortex_git.notes.diff import (
    Block,
    HunkHeading,
    Replacement,
    Runs,
    Unchanged,
    blocks,
    changed_lines,
    line_counts,
)


class DiffRow(NamedTuple):
    """A line that is the `same`, `old` or `new`, a `hunk`'s first line number, or a `cut`."""

    kind: str
    runs: Runs


def drawn(diff: NodeDiff, most_lines: int) -> dict[str, Any]:
    """Return a diff's JSON form with about so many rows in place of its patch.

    Old and new lines each have half of them, so that a long deletion cannot hide what took its place.
    """
    rows: list[DiffRow] = []
    room = {"old": most_lines // 2, "new": most_lines // 2, "same": most_lines}
    left_out = cut = 0
    for block in blocks(diff.patch):
        if isinstance(block, Replacement):
            shown = block._replace(old=block.old[: room["old"]], new=block.new[: room["new"]])
            cut += len(block.old) + len(block.new) - len(shown.old) - len(shown.new)
            room["old"] -= len(shown.old)
            room["new"] -= len(shown.new)
            block = shown
        elif room["same"] <= 0:
            continue
        else:
            room["same"] -= len(block.lines) if isinstance(block, Unchanged) else 1
        rows += _rows(block, diff.content_line)
        if cut and rows and rows[-1].kind != "cut":
            rows.append(DiffRow("cut", []))
        left_out, cut = left_out + cut, 0
    is_cut = left_out > 0 or room["same"] <= 0
    return {**to_json(diff), "patch": None, "rows": to_json(rows), "left_out": left_out, "is_cut": is_cut}


def summary(diff: NodeDiff) -> dict[str, Any]:
    """Return what names a diff, and how many lines it adds and removes."""
    added, removed = line_counts(diff.patch)
    return {
        "title": diff.title,
        "path": diff.path,
        "v1": diff.v1,
        "v2": diff.v2,
        "added": added,
        "removed": removed,
    }


def _rows(block: Block, content_line: int) -> Iterator[DiffRow]:
    match block:
        case HunkHeading():
            yield DiffRow("hunk", [(str(max(block.first_line, 1) + content_line - 1), False)])
        case Unchanged():
            yield from (DiffRow("same", [(line, False)]) for line in block.lines)
        case Replacement(old=old, new=new):
            # A last line that only gained its line end, before an append, has not changed to a reader.
            if len(old) == 1 and len(new) > 1 and old[0] == new[0]:
                yield DiffRow("same", [(new[0], False)])
                old, new = [], new[1:]
            for kind, side in zip(("old", "new"), changed_lines(old, new), strict=True):
                yield from (DiffRow(kind, runs) for runs in side)
