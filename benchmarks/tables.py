"""Printing results: one figure to a line, or contenders side by side in a markdown table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from benchmarks.timing import Figure


class Row(NamedTuple):
    """One job's figure for each contender that does it, and what a reader should know about them."""

    what: str
    values: Mapping[str, float]
    unit: str
    remarks: Sequence[str] = ()


def line(figure: Figure) -> str:
    what, value, unit = figure
    return f"  {what:<72} {value:>10,.{2 if value < 10 else 1}f} {unit}"


def _rounded(value: float) -> str:
    return f"{value:,.{2 if value < 2 else 1 if value < 10 else 0}f}"


def table(title: str, rows: Sequence[Row]) -> str:
    """A table with the remarks beneath it. In brackets is each figure over that of the first column."""
    columns = list(dict.fromkeys(name for row in rows for name in row.values))

    def cell(row: Row, name: str) -> str:
        if name not in row.values:
            return ""
        ratio = "" if name == columns[0] else f" ({_rounded(row.values[name] / row.values[columns[0]])})"
        return f"{_rounded(row.values[name])} {row.unit}{ratio}"

    def joined(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    lines = [joined([title, *columns]), joined(["---"] * (len(columns) + 1))]
    lines += [joined([row.what, *(cell(row, name) for name in columns)]) for row in rows]
    remarks = [f"- {row.what}: {remark}" for row in rows for remark in row.remarks]
    return "\n".join(["", *lines, *([""] if remarks else []), *remarks])
