"""The commands on proposals: review, accept, reject and reopen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.commits import changed_paths
from cortex_git.cli.output.diffs import diff_lines
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, counted, report, separated
from cortex_git.cli.output.versions import short_commit
from cortex_git.model import NodeVersion
from cortex_git.reports import Proposal, ProposedDiff, Rejection
from cortex_git.when import local

_TITLES = 5


def _some(titles: Sequence[str]) -> str:
    return ", ".join(titles[:_TITLES]) + ", …" * (len(titles) > _TITLES)


def _proposal_lines(found: Sequence[Proposal]) -> Iterator[Line]:
    columns = [
        Column("NAME", "strong"),
        Column("BY", "label"),
        Column("SINCE"),
        Column("COMMIT", "faint"),
        Column("NODES", right=True),
        Column("TITLES", shrinks=True),
    ]
    rows = (
        [
            each.name,
            each.created_by,
            local(each.since),
            short_commit(each.commit),
            str(each.nodes),
            _some(each.titles),
        ]
        for each in found
    )
    yield from table(columns, rows)


def _rejection_lines(found: Sequence[Rejection]) -> Iterator[Line]:
    columns = [
        Column("NAME", "strong"),
        Column("WHEN"),
        Column("BY", "label"),
        Column("COMMIT", "faint"),
        Column("TITLES", shrinks=True),
        Column("REASON", shrinks=True),
    ]
    rows = (
        [
            each.name,
            local(each.time),
            each.created_by,
            short_commit(each.commit),
            _some(each.titles),
            each.reason,
        ]
        for each in found
    )
    yield from table(columns, rows)


def _diff_lines(diff: ProposedDiff) -> Iterator[Line]:
    heading, *body = diff_lines(diff)
    yield heading
    for reason in diff.reasons:
        yield [Styled(f"{diff.created_by}: ", "label"), " ".join(reason.split())]
    if diff.conflict:
        yield [Styled("Conflict", "error"), ": the base has changed in the same place since."]
    yield from body


@click.command(
    epilog=options.examples("cortex review", "cortex review claude-code", "cortex review --rejected")
)
@click.argument("name", required=False)
@click.option("--rejected", is_flag=True, help="List the rejections instead.")
@options.as_json
def review(name: str | None, rejected: bool, as_json: bool) -> None:
    """List the proposals that wait, or show what one would change.

    An agent that is served by `cortex mcp --propose` writes to a proposal, which counts once it is accepted.
    """
    kb = open_base()
    if rejected:
        rejections = kb.rejections(name)
        report(rejections, as_json, _rejection_lines(rejections), empty="Nothing stands rejected.")
    elif name is None:
        found = kb.proposals()
        report(found, as_json, _proposal_lines(found), empty="No proposal waits for review.")
    else:
        diffs = kb.diff_proposal(name)
        report(diffs, as_json, separated(map(_diff_lines, diffs)))


def _decided(verb: str, name: str, versions: Sequence[NodeVersion]) -> Iterator[Line]:
    yield [f"{verb} {counted(len(versions), 'node')} of ", Styled(name, "strong"), "."]
    yield from changed_paths(versions)


def _nodes_here(ctx: click.Context, param: click.Parameter, typed: Sequence[str]) -> list[str | None]:
    return [options.path_here(ctx, param, each) for each in typed]


_decision = options.together(
    click.argument("name"),
    click.argument("nodes", metavar="[NODE]...", nargs=-1, callback=_nodes_here),
    click.option(
        "--expect-commit",
        "expected_commit",
        metavar="COMMIT",
        help="Refuse if the proposal has moved on from this commit, which `cortex review` lists.",
    ),
    options.writing(),
    options.as_json,
)


@click.command(epilog=options.examples("cortex accept claude-code", "cortex accept claude-code deploys"))
@_decision
def accept(name: str, as_json: bool, **given: Any) -> None:
    """Merge a proposal, or its changes to some nodes, into the base.

    The changes keep their writer and run, and count from now.
    """
    versions = open_base().accept(name, **given)
    report(versions, as_json, _decided("Accepted", name, versions))


@click.command(epilog=options.examples('cortex reject claude-code deploys -m "We deploy on Fridays too"'))
@_decision
def reject(name: str, as_json: bool, **given: Any) -> None:
    """Take all changes, or those to some nodes, out of a proposal.

    Its writer is told, with the message as the reason.
    """
    versions = open_base().reject(name, **given)
    report(versions, as_json, _decided("Rejected", name, versions))


@click.command(epilog=options.examples("cortex reopen claude-code"))
@click.argument("name")
@options.writing()
@options.as_json
def reopen(name: str, as_json: bool, **given: Any) -> None:
    """Take back a proposal's last rejection, so that its changes wait again."""
    versions = open_base().reopen(name, **given)
    report(versions, as_json, _decided("Reopened", name, versions))
