"""Prints nodes for other programs, or in chosen columns: what `--columns`, `--csv` and `--paths` ask for."""

import io
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, escape, notice, write
from cortex_git.cli.output.versions import value_text
from cortex_git.model import NodeVersion, to_json
from cortex_git.notes.fields import cell, number
from cortex_git.when import local

_USUAL_COLUMNS = ("title", "status", "tags", "changed", "path")
# A spreadsheet that expects semicolons or tabs, as in much of Europe, starts a cell at each and after each line.
_LATER_FORMULA = r'(?<=[;\t\n])(?=[ "]{0,9}(?:=|[-+@]\S))'


class Layout(NamedTuple):
    """The options of `options.layout`, but for the order."""

    columns: Sequence[str]
    as_csv: bool
    paths: bool
    null: bool

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "Layout":
        """Remove these options from a command's keyword arguments, and return them."""
        return cls._make(given.pop(name) for name in cls._fields)

    @property
    def is_plain(self) -> bool:
        """Whether the output is for a program, and so is nothing but the nodes."""
        return self.as_csv or self.paths or self.null

    def write_plain(self, nodes: Sequence[NodeVersion]) -> None:
        if self.as_csv:
            write(_csv(nodes, self.columns or _USUAL_COLUMNS))
        else:
            write_paths((node.path for node in nodes), null=self.null)

    def table(self, nodes: Sequence[NodeVersion]) -> Iterable[Line]:
        columns = [Column(escape(name.upper()), shrinks=True) for name in self.columns]
        return table(columns, ([_text(cell(node, name)) for name in self.columns] for node in nodes))


def note_unknown(nodes: Sequence[NodeVersion], keys: Iterable[str | None]) -> None:
    """Name each column or sort key that none of these nodes has, since it may be mistyped."""
    for name in dict.fromkeys(keys if nodes else ()):
        if name and all(cell(node, name) is None for node in nodes):
            notice(f'None of these nodes has a field "{name}".')


def with_fields(node: NodeVersion) -> dict[str, Any]:
    """The JSON form of a listed node."""
    return {**to_json(node), "metadata": node.metadata, "fields": node.fields}


def write_paths(paths: Iterable[str], *, null: bool = False) -> None:
    """Print each path once: on a line, or exactly as it is and ended by a NUL."""
    shown = escape if sys.stdout.isatty() or not null else str
    ending = "\0" if null else "\n"
    write("".join(shown(path) + ending for path in dict.fromkeys(paths)).encode(errors="surrogateescape"))


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(value_text, value))
    return local(value) if isinstance(value, datetime) else "" if value is None else value_text(value)


def _csv(nodes: Sequence[NodeVersion], columns: Sequence[str]) -> str:
    import csv

    rows = [columns, *([_text(cell(node, name)) for name in columns] for node in nodes)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(text: str) -> str:
    """A cell that neither a terminal nor a spreadsheet will run. An apostrophe marks what would be a formula."""
    is_negative = text.startswith("-") and number(text) is not None
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not is_negative
    return "'" * is_formula + re.sub(_LATER_FORMULA, "'", "\n".join(map(escape, text.split("\n"))))
