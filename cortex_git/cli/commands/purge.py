"""The command that removes a node or a secret from all of history."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from cortex_git.cli import content, options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import (
    Line,
    Styled,
    abridged,
    counted,
    notice,
    report,
)
from cortex_git.errors import CortexError, InvalidInput

if TYPE_CHECKING:
    from cortex_git.reports import PurgeReport


def _some(items: Sequence[str]) -> Iterator[Line]:
    return abridged([[item] for item in items])


def _secret(text: str | None) -> str | None:
    if text != "-":
        return text
    if sys.stdin.isatty():
        return str(click.prompt("The text to purge", hide_input=True, err=True))
    return content.read("-").removesuffix("\n").removesuffix("\r")


def _not_reached(purged: PurgeReport) -> Iterator[Line]:
    if purged.left:
        yield [Styled("Not reached:", "notable")]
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
    yield from _some(plan.refs)
    yield [
        "Reflogs, unreachable objects and the index will be dropped. ",
        Styled("This cannot be undone.", "error"),
    ]
    yield from _not_reached(plan)


def _purged(done: PurgeReport) -> Iterator[Line]:
    yield [Styled("Purged only in part." if done.left else "Purged from this clone.", "strong")]
    yield from _not_reached(done)
    yield [
        "It is still in other clones, backups and exports, and in the host's caches, forks and pull requests."
    ]
    yield ["If it is a key or a password, revoke it."]
    if done.push:
        yield ["Update the remote before you sync or fetch:"]
        for command in done.push:
            yield ["  ", Styled(command, "label")]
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
    It exits with 1 if it names a place where the text may remain.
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
        if not plan.left:
            notice("No commit, object or file that git sees holds that text.")
    elif dry_run:
        report(plan, as_json, _purge_plan(plan))
    else:
        for line in _purge_plan(plan):
            notice(*line)
        if not (yes or _agreed(stdin_is_spent=text == "-" and not sys.stdin.isatty())):
            raise CortexError("nothing was purged", "answer y, or pass --yes")
        plan = kb.purge(plan.id or node, text=secret, **write)
        report(plan, as_json, _purged(plan))
    if plan.left and not dry_run:
        notice(Styled("error:", "error"), f" it may remain in {counted(len(plan.left), 'place')}")
        click.get_current_context().exit(1)
