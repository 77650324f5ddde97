"""The commands on the tokens of `mcp --http`."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, notice, report
from cortex_git.reports import Token
from cortex_git.when import local


@click.group(
    epilog=options.examples("cortex token add ci --propose", "cortex token list", "cortex token revoke ci")
)
def token() -> None:
    """Add, list or revoke the tokens that `cortex mcp --http` takes."""


@token.command(epilog=options.examples("cortex token add support --read-only --folder runbooks"))
@click.argument("name")
@click.option("--read-only", is_flag=True, help="Offer it no tool that writes.")
@click.option("--folder", metavar="DIR", help="Let it see only this folder of the base, now or in the past.")
@click.option("--propose", is_flag=True, help="Keep its writes in the proposal NAME, for review.")
@options.as_json
def add(name: str, as_json: bool, **limits: Any) -> None:
    """Make a token, whose writes are by agent:NAME, and print it."""
    made = open_base().add_token(name, **limits)
    report(made, as_json, [[made.token]])
    notice("keep this token, since only its hash is stored")


def _lines(tokens: Sequence[Token]) -> Iterator[Line]:
    columns = [Column("NAME", "strong"), Column("MAY"), Column("FOLDER"), Column("ADDED", "faint")]
    rows = (
        [
            each.name,
            "read" if each.read_only else "propose" if each.propose else "write",
            each.folder or "",
            local(each.created),
        ]
        for each in tokens
    )
    yield from table(columns, rows)


@token.command("list", epilog=options.examples("cortex token list"))
@options.as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens and their limits."""
    tokens = open_base().tokens()
    report(tokens, as_json, _lines(tokens), empty="There is no token.")


@token.command(epilog=options.examples("cortex token revoke ci"))
@click.argument("name")
@options.as_json
def revoke(name: str, as_json: bool) -> None:
    """End a token, at once for a running server too."""
    ended = open_base().revoke_token(name)
    report(ended, as_json, [["Revoked ", Styled(ended.name, "strong"), "."]])
