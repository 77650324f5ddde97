"""Opens the base that the command line names."""

import os
from contextlib import suppress
from pathlib import Path

import click

from cortex_git import Cortex
from cortex_git.cli.output.terminal import notice, progress
from cortex_git.discovery import find_base
from cortex_git.errors import CortexError
from cortex_git.notes.paths import is_node


def named_folder(ctx: click.Context) -> str | None:
    """The value of `-C`."""
    folder: str | None = ctx.find_root().params.get("base")
    return folder


def open_base(*, create: bool = False, folder: str | None = None, propose: str | None = None) -> Cortex:
    """The base in use, open until the command ends, with its notices and progress on stderr."""
    ctx = click.get_current_context()
    kb = Cortex.open(
        named_folder(ctx), create=create, folder=folder, propose=propose, notify=notice, progress=progress
    )
    return ctx.with_resource(kb)


def from_here(ctx: click.Context, typed: str | None) -> tuple[Path, Path] | None:
    """The base's folder and a path in it, if `typed` starts in the current folder and not at the base's top.

    As in a shell, it does if it begins with `./` or `../`, or names a file that is here.
    """
    if not typed or ctx.resilient_parsing or "\0" in typed:
        return None
    dotted = typed.replace(os.sep, "/").partition("/")[0] in (".", "..")
    if not (dotted or (is_node(os.path.basename(typed)) and os.path.isfile(typed))):
        return None
    with suppress(CortexError):
        root = find_base(named_folder(ctx))
        if (path := Path(os.path.abspath(typed))).is_relative_to(root):
            return root, path
    return None
