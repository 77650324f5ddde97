"""A diff as the page draws it: rows of text, with the changed words marked."""

from collections.abc import Iterator
from itertools import dropwhile, groupby, islice
from typing import Any, NamedTuple

from cortex_git.model import NodeDiff, to_json
from cortex_git.notes.diff import changed_words


class Row(NamedTuple):
    """Whole lines that are the `same`, `old` or `new`, or a `hunk`'s first line number."""

    kind: str
    runs: list[tuple[str, bool]]


def drawn(diff: NodeDiff, most_lines: int) -> dict[str, Any]:
    lines = dropwhile(lambda line: not line.startswith("@@"), diff.patch.split("\n"))
    kept = (line.removesuffix("\r") for line in lines if line[:1] not in ("", "\\"))
    rows = list(_rows(islice(kept, most_lines)))
    return {**to_json(diff), "patch": None, "rows": to_json(rows), "left_out": sum(1 for _ in kept)}


def _rows(lines: Iterator[str]) -> Iterator[Row]:
    for sign, group in groupby(lines, key=lambda line: line[0].replace("+", "-")):
        block = list(group)
        if sign == "@":
            yield Row("hunk", [(block[0].partition("+")[2].split()[0].partition(",")[0], False)])
        elif sign == " ":
            yield Row("same", [("".join(f"{line[1:]}\n" for line in block), False)])
        else:
            old, new = ("".join(f"{line[1:]}\n" for line in block if line[0] == side) for side in "-+")
            sides = changed_words(old, new) if old and new else ([(old, False)], [(new, False)])
            yield from (
                Row(kind, runs)
                for kind, runs, text in zip(("old", "new"), sides, (old, new), strict=True)
                if text
            )
