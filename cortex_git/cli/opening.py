"""Opens the base that the command line names."""

import click

from cortex_git import Cortex
from cortex_git.cli.output.terminal import notice, progress


def named_folder(ctx: click.Context) -> str | None:
    """The value of `-C`."""
    folder: str | None = ctx.find_root().params.get("base")
    return folder


def open_base(*, create: bool = False) -> Cortex:
    """The base in use, open until the command ends, with its notices and progress on stderr."""
    ctx = click.get_current_context()
    return ctx.with_resource(Cortex.open(named_folder(ctx), create=create, notify=notice, progress=progress))
