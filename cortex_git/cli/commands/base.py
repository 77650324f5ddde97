"""The commands on a base as a whole: init, record and status."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import named_folder, open_base
from cortex_git.cli.output.terminal import Line, Styled, abridged, counted, progress, report
from cortex_git.cli.output.versions import changes, problems
from cortex_git.model import Status
from cortex_git.reports import InitReport


def _unread_lines(unread: dict[str, int]) -> Iterator[Line]:
    if unread:
        kinds = ", ".join(counted(count, f"{ending} file") for ending, count in unread.items())
        yield [Styled(f"Not read: {kinds}", "notable"), " (only .md, .markdown and .mdx files are nodes)"]


def _init_lines(done: InitReport, dry_run: bool) -> Iterator[Line]:
    state = "is already" if not done.created else "would become" if dry_run else "is now"
    yield [Styled(done.root, "strong"), f" {state} a base with {counted(done.nodes, 'node')}."]
    if done.migrated:
        verb = "Would record" if dry_run else "Recorded"
        yield [f"{verb} {counted(done.migrated, 'note')} that had no history, without changing a byte."]
    yield from _unread_lines(done.unread)
    if done.created and not dry_run:
        yield ["Write with `cortex add`, or in any editor: `cortex watch` records each save."]
    yield from problems(done.problems)


@click.command(
    epilog=options.examples(
        "cortex init ~/notes", "cortex init --dry-run", "cortex init memory --branch memory"
    )
)
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@click.option("--embed", is_flag=True, help="Keep the base in the git repository around it.")
@click.option(
    "--branch", metavar="NAME", help="Keep the base on this branch of the surrounding project's remote."
)
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@options.waivers
@options.as_json
@click.pass_context
def init(ctx: click.Context, /, folder: str | None, dry_run: bool, as_json: bool, **given: Any) -> None:
    """Make a folder a base, keeping its notes and their history.

    Without DIR, that is the folder named by -C or $CORTEX_REPO, or else the current one.
    """
    around = named_folder(ctx)
    path = Path(around or ".", folder) if folder else around or os.environ.get("CORTEX_REPO") or "."
    options.at_most_one({"--embed": given["embed"], "--branch": given["branch"]})
    done = Cortex.prepare(path, dry_run=dry_run, progress=progress, **given)
    report(done, as_json, _init_lines(done, dry_run))


def _from_here(typed: str, root: Path) -> str:
    """A path as the shell would take it if that names something in the base, and else as from the base's top."""
    here = os.path.abspath(typed)
    is_inside = Path(os.path.realpath(os.path.dirname(here)), os.path.basename(here)).is_relative_to(root)
    return (
        here
        if typed and is_inside and (os.path.lexists(here) or not os.path.lexists(root / typed))
        else typed
    )


@click.command(
    epilog=options.examples(
        "cortex record", 'cortex record -m "Tidy the runbooks"', "cortex record data/prices.csv"
    )
)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=click.Path(readable=False))
@click.option("--deletions", is_flag=True, help="Also record the disappearance of many nodes at once.")
@options.writing(by="editor")
@options.as_json
def record(paths: tuple[str, ...], deletions: bool, as_json: bool, **write: Any) -> None:
    """Commit the edits that were made to the files by hand.

    Reads see such edits at once, and every write records them first. Saves between two recordings
    become one version; `cortex watch` records each.

    With PATH, only those files or folders are committed, even if `cortex status` lists them as waiting.
    """
    kb = open_base()
    recorded = kb.record([_from_here(path, kb.root) for path in paths], deletions=deletions, **write)
    report(recorded, as_json, changes(recorded), empty="No node changed." if paths else "Nothing to record.")


def _status_lines(state: Status) -> Iterator[Line]:
    pending = counted(len(state.pending), "hand edit") if state.pending else "nothing"
    yield [Styled(state.root, "strong"), f": {counted(state.nodes, 'node')}, {pending} pending"]
    if state.unpushed:
        push = "cortex sync" if Path(state.root, ".git").exists() else "git push"
        yield [Styled(f"{counted(state.unpushed, 'unpushed commit')}", "notable"), f" (`{push}` sends them)"]
    if state.proposals:
        yield [f"{counted(len(state.proposals), 'proposal')} to review (`cortex review` lists them)"]
    if state.broken_links:
        yield [f"{counted(state.broken_links, 'broken link')} (`cortex doctor` lists them)"]
    yield from _unread_lines(state.unread)
    if state.pending:
        yield []
        yield [Styled("Pending", "notable"), " (`cortex record` commits them, and `cortex watch` each save)"]
        for each in state.pending:
            yield ["  ", Styled(f"{each.change:9}", "label"), each.path]
    if state.waiting:
        yield []
        yield [Styled("Waiting", "notable"), " (not committed or synced until you ask)"]
        yield from abridged([[Styled(path, "strong"), " ", message] for path, message in state.waiting])
    if state.conflicts:
        yield []
        yield [Styled("Conflicts", "error"), " (end one in an editor, or with `cortex resolve`)"]
        yield from (["  ", path] for path in state.conflicts)
    yield from problems(state.problems)


@click.command(epilog=options.examples("cortex status", "cortex -C ~/notes status --json"))
@options.as_json
def status(as_json: bool) -> None:
    """Show the base in use, its pending edits and its problems."""
    state = open_base().status()
    report(state, as_json, _status_lines(state))
