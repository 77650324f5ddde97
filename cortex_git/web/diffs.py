"""A diff as the page draws it: rows of text, with the changed words marked."""

from collections.abc import Iterator
from itertools import dropwhile, groupby, islice
from typing import Any, NamedTuple

from cortex_git.model import NodeDiff, to_json
from cortex_git.notes.diff import Runs, changed_lines


class Row(NamedTuple):
    """A line that is the `same`, `old` or `new`, or a `hunk`'s first line number."""

    kind: str
    runs: Runs


def drawn(diff: NodeDiff, most_lines: int) -> dict[str, Any]:
    lines = dropwhile(lambda line: not line.startswith("@@"), diff.patch.split("\n"))
    kept = (line.removesuffix("\r") for line in lines if line[:1] not in ("", "\\"))
    rows = list(_rows(islice(kept, most_lines)))
    return {**to_json(diff), "patch": None, "rows": to_json(rows), "left_out": sum(1 for _ in kept)}


def _rows(lines: Iterator[str]) -> Iterator[Row]:
    for sign, group in groupby(lines, key=lambda line: line[0].replace("+", "-")):
        block = list(group)
        if sign == "@":
            first = int(block[0].partition("+")[2].split()[0].partition(",")[0])
            yield Row("hunk", [(str(max(first, 1)), False)])
        elif sign == " ":
            yield from (Row("same", [(line[1:], False)]) for line in block)
        else:
            old, new = ([line[1:] for line in block if line[0] == side] for side in "-+")
            # A last line that only gained its line end, before an append, has not changed to a reader.
            if len(old) == 1 and len(new) > 1 and old[0] == new[0]:
                yield Row("same", [(new[0], False)])
                old, new = [], new[1:]
            for kind, side in zip(("old", "new"), changed_lines(old, new), strict=True):
                yield from (Row(kind, runs) for runs in side)
