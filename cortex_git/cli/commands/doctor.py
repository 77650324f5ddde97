"""The command that checks a base."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import (
    Line,
    Styled,
    abridged,
    report,
)

if TYPE_CHECKING:
    from cortex_git.reports import Checkup


def _findings(checkup: Checkup) -> Iterator[Line]:
    if checkup.rebuilt:
        yield ["The index was made again."]
    for (severity, hint), group in groupby(checkup.findings, key=lambda each: (each.severity, each.hint)):
        found = [f"{each.path}: {each.message}" if each.path else each.message for each in group]
        label = Styled(f"{severity}: ", "error" if severity == "error" else "notable")
        yield from abridged([[label, message] for message in found], indent="")
        yield ["  ", Styled("to mend: ", "label"), hint]
    if checkup.ok:
        yield ["The repository is sound, and the index agrees with git."]


@click.command(epilog=options.examples("cortex doctor", "cortex doctor --rebuild"))
@click.option("--rebuild", is_flag=True, help="First make the index again from git.")
@options.as_json
def doctor(rebuild: bool, as_json: bool) -> None:
    """Check the repository, the index and the notes, and say how to mend them.

    It exits with 1 if it finds an error, and with 0 if it finds only warnings.
    """
    checkup = open_base().doctor(rebuild=rebuild)
    report(checkup, as_json, _findings(checkup))
    if not checkup.ok:
        click.get_current_context().exit(1)
