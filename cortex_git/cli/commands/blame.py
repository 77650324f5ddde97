"""The command that says which version wrote each line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import (
    Line,
    report,
)
from cortex_git.cli.output.versions import as_of, authors, short_commit
from cortex_git.when import local

if TYPE_CHECKING:
    from cortex_git.reports import BlamedLine


def _blamed(lines: list[BlamedLine]) -> Iterator[Line]:
    columns = [
        Column("V", "strong", right=True),
        Column("WHEN"),
        Column("BY", "label"),
        Column("AUTHOR", "label"),
        Column("COMMIT", "faint"),
        Column("LINE", "faint", right=True),
    ]
    rows = (
        [
            str(each.version),
            local(each.valid_from),
            each.created_by,
            author,
            short_commit(each.commit),
            str(each.line),
        ]
        for each, author in zip(lines, authors(each.author for each in lines), strict=True)
    )
    # The text stays out of the table, which would cut it and flatten its tabs.
    for cells, text in zip(table(columns, rows), ["", *(each.text for each in lines)], strict=False):
        yield [*cells, f"  {text}" if text else ""]


@click.command(
    epilog=options.examples("cortex blame authentication", 'cortex blame roadmap --at "last month"')
)
@options.node()
@options.at
@options.true_at
@options.as_json
def blame(node: str, at: str | None, true_at: str | None, as_json: bool) -> None:
    """Show which version wrote each line of a node, by whom and when."""
    kb = open_base()
    lines = kb.blame(node, at=at, true_at=true_at)
    report(lines, as_json, as_of(kb, at, _blamed(lines), true_at), empty="The file is empty.")
