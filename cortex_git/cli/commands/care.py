"""The commands that take changes back and look after a base: undo, blame, purge and doctor."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from cortex_git.cli import content, options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.diffs import diff_lines
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Span, counted, notice, print_json, print_lines, report
from cortex_git.cli.output.versions import as_of, short_commit, subject
from cortex_git.errors import CortexError, InvalidInput
from cortex_git.model import NodeVersion, to_json
from cortex_git.when import local

if TYPE_CHECKING:
    from cortex_git.operations.care.blaming import BlamedLine
    from cortex_git.operations.care.doctoring import Checkup
    from cortex_git.operations.care.purging import PurgeReport

_LISTED = 20


def _some(items: Sequence[str]) -> Iterator[Line]:
    yield from (["  ", item] for item in items[:_LISTED])
    if len(items) > _LISTED:
        yield ["  ", Span(f"and {len(items) - _LISTED:,} more, which --json lists", "faint")]


def _undone(versions: list[NodeVersion]) -> Iterator[Line]:
    if versions:
        yield [Span(subject(versions[0]), "strong"), "  ", Span(short_commit(versions[0]), "faint")]
        yield from _some([f"{each.change:9} {each.path}" for each in versions])


@click.command(
    epilog=options.examples(
        "cortex undo",
        "cortex undo 3f9c2a1b",
        "cortex undo --run 7c1d09ab --dry-run",
        "cortex undo --by agent:claude-code --since yesterday",
    )
)
@click.argument("commit", required=False)
@click.option("--run", "of_run", metavar="LABEL", help="Take back this run.")
@click.option("--by", "of_writer", metavar="LABEL", help="Take back all that this writer did...")
@click.option("--since", metavar="T", help="...from the start of T.")
@click.option("--skip-conflicts", is_flag=True, help="Leave the nodes where later changes are in the way.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("-m", "--message", metavar="MESSAGE", help="Why, for the history.")
@options.as_json
def undo(dry_run: bool, message: str | None, as_json: bool, **choice: Any) -> None:
    """Take back the last change, a commit or a run, and keep what came after.

    The undo is one new commit, which can be undone in turn. $CORTEX_BY and $CORTEX_RUN label it.
    """
    for option, name in (("--run", "of_run"), ("--by", "of_writer"), ("--since", "since")):
        options.at_most_one({"COMMIT": choice["commit"], option: choice[name]})
    if choice["of_run"] is None and (choice["of_writer"] is None) != (choice["since"] is None):
        click.get_current_context().fail("--by and --since go together.")
    kb = open_base()
    if dry_run and not as_json:
        print_lines([line for diff in kb.diff_undo(**choice) for line in ([], *diff_lines(diff))][1:])
        return
    writer, run = os.environ.get("CORTEX_BY") or "user", os.environ.get("CORTEX_RUN") or None
    versions = kb.undo(dry_run=dry_run, created_by=writer, run=run, message=message, **choice)
    if dry_run:
        by_id = {diff.id: diff for diff in kb.diff_undo(**choice)} if versions else {}
        print_json([{**to_json(each), "diff": by_id.get(each.id)} for each in versions])
    else:
        report(versions, as_json, _undone(versions))


def _blamed(lines: list[BlamedLine]) -> Iterator[Line]:
    columns = [
        Column("V", "strong", right=True),
        Column("WHEN"),
        Column("BY", "label"),
        Column("AUTHOR", "label"),
        Column("COMMIT", "faint"),
        Column("LINE", "faint", right=True),
    ]
    several_authors = len({each.author for each in lines if each.author}) > 1
    rows = (
        [
            str(each.version),
            local(each.valid_from),
            each.created_by,
            each.author if each.author and several_authors else "",
            each.commit[:8] if each.commit else "pending",
            str(each.line),
        ]
        for each in lines
    )
    # The text stays out of the table, which would cut it and flatten its tabs.
    for cells, text in zip(table(columns, rows), ["", *(each.text for each in lines)], strict=False):
        yield [*cells, f"  {text}" if text else ""]


@click.command(
    epilog=options.examples("cortex blame authentication", 'cortex blame roadmap --at "last month"')
)
@options.node()
@options.at
@options.as_json
def blame(node: str, at: str | None, as_json: bool) -> None:
    """Show which version wrote each line of a node, by whom and when."""
    kb = open_base()
    lines = kb.blame(node, at=at)
    report(lines, as_json, as_of(kb, at, _blamed(lines)), empty="The file is empty.")


def _secret(text: str | None) -> str | None:
    if text != "-":
        return text
    if sys.stdin.isatty():
        return str(click.prompt("The text to purge", hide_input=True, err=True))
    return content.read("-").removesuffix("\n").removesuffix("\r")


def _not_reached(purged: PurgeReport) -> Iterator[Line]:
    if purged.left:
        yield [Span("Not reached:", "notable")]
        yield from _some(purged.left)


def _purge_plan(plan: PurgeReport) -> Iterator[Line]:
    what = f"Node {plan.id} will be removed from" if plan.id else "The text will be replaced in"
    if plan.paths:
        yield [f"{what} history, where it is in {counted(plan.versions, 'version')} of:"]
        yield from _some(plan.paths)
    if plan.files:
        yield [f"{what} the work tree:"]
        yield from _some(plan.files)
    if plan.commits:
        yield [
            f"This rewrites {counted(plan.commits, 'commit')} and {counted(plan.messages, 'message')}, on:"
        ]
    elif plan.refs:
        yield ["These copies of the old history will go:"]
    yield from _some(plan.refs)
    yield [
        "Reflogs, unreachable objects and the index will be dropped. ",
        Span("This cannot be undone.", "error"),
    ]
    yield from _not_reached(plan)


def _purged(done: PurgeReport) -> Iterator[Line]:
    yield [Span("Purged from this clone.", "strong")]
    yield from _not_reached(done)
    yield [
        "It is still in other clones, backups and exports, and in the host's caches, forks and pull requests."
    ]
    yield ["If it is a key or a password, revoke it."]
    if done.push:
        yield ["Update the remote before you sync or fetch:"]
        for command in done.push:
            yield ["  ", Span(command, "label")]
    elif done.commits:
        yield ["A remote that has the old history needs `git push --force`."]
    if done.commits:
        yield ["In every other clone, run `cortex sync --replay` and then the same purge, or clone again."]


def _agreed(*, stdin_is_spent: bool) -> bool:
    try:
        if not stdin_is_spent:
            return click.confirm("Purge?", err=True)
        if sys.stderr.isatty():
            click.echo("Purge? [y/N]: ", nl=False, err=True)
            # Click reads a key from the terminal itself when standard input is a pipe.
            answer = click.getchar()
            click.echo(err=True)
            return answer.lower() == "y"
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
    raise InvalidInput("nothing was purged, since no one was there to agree", "pass --yes")


@click.command(
    epilog=options.examples(
        "cortex purge passwords", "cortex purge --text -", "cortex purge --text - --yes < key.txt"
    )
)
@options.node(required=False)
@click.option("--text", metavar="TEXT", help="Replace this text. With -, read it from standard input.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@options.writing()
@options.as_json
def purge(node: str | None, text: str | None, yes: bool, dry_run: bool, as_json: bool, **write: Any) -> None:
    """Remove a node, or a secret text, from all of history.

    This rewrites commits and cannot be undone. To keep a node's history, use `cortex delete`.
    """
    options.at_most_one({"NODE": node, "--text": text})
    if node is None and text is None:
        click.get_current_context().fail("Name a NODE, or give --text.")
    kb, secret = open_base(), _secret(text)
    plan = kb.purge(node, text=secret, dry_run=True, **write)
    if not plan.found:
        # The index may still remember it from an edit that was never recorded.
        plan = kb.purge(text=secret, **write) if not dry_run else plan
        report(plan, as_json, _not_reached(plan))
        notice("No commit, object or file that git sees holds that text.")
    elif dry_run:
        report(plan, as_json, _purge_plan(plan))
    else:
        for line in _purge_plan(plan):
            notice(*line)
        if not (yes or _agreed(stdin_is_spent=text == "-" and not sys.stdin.isatty())):
            raise CortexError("nothing was purged", "answer y, or pass --yes")
        done = kb.purge(plan.id or node, text=secret, **write)
        report(done, as_json, _purged(done))


def _findings(checkup: Checkup) -> Iterator[Line]:
    if checkup.rebuilt:
        yield ["The index was made again."]
    for (severity, hint), group in groupby(checkup.findings, key=lambda each: (each.severity, each.hint)):
        found = [f"{each.path}: {each.message}" if each.path else each.message for each in group]
        for message in found[:_LISTED]:
            yield [Span(f"{severity}: ", "error" if severity == "error" else "notable"), message]
        if len(found) > _LISTED:
            yield [Span(f"and {len(found) - _LISTED:,} more, which --json lists", "faint")]
        yield ["  ", Span("to mend: ", "label"), hint]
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
