"""The commands that share a base through a git remote: clone, sync and resolve."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import named_folder, open_base
from cortex_git.cli.output.terminal import Line, Styled, counted, notice, progress, report
from cortex_git.cli.output.versions import written
from cortex_git.limits import REMOTE_SECONDS
from cortex_git.reports import SyncReport

_timeout = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(min=0, min_open=True),
    default=REMOTE_SECONDS,
    help=f"Give up on a remote that is silent for this long. Default: {REMOTE_SECONDS:g}.",
)


def _has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


@click.command(
    epilog=options.examples(
        "cortex clone git@example.org:me/notes.git", "cortex clone /mnt/usb/notes.git ~/notes"
    )
)
@click.argument("url")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@_timeout
@options.as_json
@click.pass_context
def clone(ctx: click.Context, url: str, folder: str | None, timeout: float, as_json: bool) -> None:
    """Make a working base from a git remote.

    Without DIR, that is the folder named by -C, or else a new one named after the remote.
    """
    around = named_folder(ctx)
    path = Path(around or ".", folder) if folder else around
    with Cortex.clone(
        url, path, timeout=timeout, prompt=_has_terminal(), notify=notice, progress=progress
    ) as kb:
        state = kb.status()
    line: Line = [Styled(state.root, "strong"), f" is now a base with {counted(state.nodes, 'node')}."]
    report(state, as_json, [line, *_conflict_lines(state.conflicts)])


def _conflict_lines(paths: list[str]) -> Iterator[Line]:
    if paths:
        yield [Styled(counted(len(paths), "conflict"), "error"), " (edit the file, or use `cortex resolve`):"]
        yield from (["  ", path] for path in paths)


def _sync_lines(done: SyncReport) -> Iterator[Line]:
    moved = f"pulled {counted(done.pulled, 'commit')}, pushed {done.pushed:,}"
    yield [
        "Synced with " if done.conflicts else "In step with ",
        Styled(done.upstream, "strong"),
        ", but not all is settled" if done.conflicts else "",
        f": {moved}." if done.pulled or done.pushed else ".",
    ]
    if done.left_out:
        yield [f"Left out {counted(done.left_out, 'uncommitted file')}; `git status` lists them."]
    yield from _conflict_lines(done.conflicts)


@click.command(epilog=options.examples("cortex sync --remote git@example.org:me/notes.git", "cortex sync"))
@click.option("--remote", metavar="URL", help="Sync with this remote, now and from now on.")
@click.option("--replay", is_flag=True, help="Take a rewritten history, and put the unpushed changes on top.")
@_timeout
@options.as_json
def sync(as_json: bool, **given: Any) -> None:
    """Record hand edits, fetch, merge and push.

    A conflict stops nothing: both readings stay in the node, and `cortex status` lists it.
    """
    done = open_base().sync(prompt=_has_terminal(), **given)
    report(done, as_json, _sync_lines(done))


@click.command(
    epilog=options.examples("cortex resolve roadmap --keep newer", "cortex resolve journal --keep both")
)
@options.node()
@click.option(
    "--keep",
    type=click.Choice(["older", "newer", "both"]),
    help="Which reading stays. With both, a field keeps its later value.",
)
@options.writing()
@options.as_json
def resolve(node: str, keep: str | None, as_json: bool, **write: Any) -> None:
    """End the conflicts that a merge left in a node."""
    resolved = open_base().resolve(node, keep, **write)
    report(resolved, as_json, [written(resolved)])
