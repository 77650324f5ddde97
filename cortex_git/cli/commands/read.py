"""The commands that show what a base holds: show, list and tags."""

from collections.abc import Iterator
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.listing import Layout, note_unknown, with_fields
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, note_rest, print_json, report, split_lines, write
from cortex_git.cli.output.versions import as_of, truth_span, untrue, validity, value_text
from cortex_git.model import Node, NodeVersion
from cortex_git.when import local


def _node_lines(node: Node) -> Iterator[Line]:
    yield [Styled(node.title, "strong"), "  ", Styled(f"{node.id}  {node.path}", "faint")]
    mark = " (blend)" if node.blend else "" if node.commit else " (pending)"
    yield [Styled(f"version {node.version}{mark} by {node.created_by}, {validity(node)}", "faint")]
    if node.truth:
        yield [Styled(f"{untrue(node)}: true {truth_span(node)}", "notable")]
    for name, value in {"status": node.status, "tags": ", ".join(node.tags), **node.metadata}.items():
        if value not in (None, "", []):
            yield [Styled(f"{name}: ", "label"), value_text(value)]
    if text := node.content.strip("\r\n"):
        yield []
        yield from ([line] for line in split_lines(text))


@click.command(
    epilog=options.examples(
        "cortex show authentication",
        'cortex show authentication --at "last month"',
        "cortex show authentication --version 2 --raw > old.md",
    )
)
@options.node()
@options.at
@options.true_at
@click.option("--version", metavar="V", help="As it was in this version.")
@click.option("--raw", is_flag=True, help="Write the file's exact bytes.")
@options.as_json
def show(
    node: str, at: str | None, true_at: str | None, version: str | None, raw: bool, as_json: bool
) -> None:
    """Show a node, as it is or as it was."""
    options.at_most_one({"--at": at, "--version": version})
    options.at_most_one({"--true-at": true_at, "--version": version})
    options.at_most_one({"--raw": raw, "--json": as_json})
    kb = open_base()
    found = kb.get_node(node, at=at, true_at=true_at, version=version)
    if raw:
        write(found.raw)
    else:
        report(found, as_json, as_of(kb, at, _node_lines(found), true_at))


def _node_table(nodes: list[NodeVersion]) -> Iterator[Line]:
    columns = [
        Column("TITLE", "strong", shrinks=True),
        Column("NOTE", "notable"),
        Column("STATUS", shrinks=True),
        Column("TAGS", "label", shrinks=True),
        Column("CHANGED"),
        Column("PATH", "faint", shrinks=True),
    ]

    def note(node: NodeVersion) -> str:
        return ", ".join(filter(None, ["conflict" * node.conflict, untrue(node)]))

    rows = ([n.title, note(n), n.status or "", ", ".join(n.tags), local(n.valid_from), n.path] for n in nodes)
    return table(columns, rows)


@click.command(
    "list",
    epilog=options.examples(
        "cortex list --at 2024-06 --status active",
        "cortex list --tag runbook --where 'review<today' --columns title,owner,review --sort review",
        "cortex list --where owner=platform --paths | fzf",
    ),
)
@options.at
@options.true_at
@options.filters(default_limit=0)
@options.layout
@options.as_json
def list_nodes(sort: str | None, reverse: bool, limit: int, as_json: bool, **given: Any) -> None:
    """List the nodes, by path."""
    options.one_layout(given, as_json)
    kb, layout = open_base(), Layout.taken_from(given)
    nodes = kb.list_nodes(sort=sort, reverse=reverse, limit=limit, **given)
    if as_json:
        print_json(list(map(with_fields, nodes)))
    elif layout.is_plain:
        layout.write_plain(nodes)
    else:
        lines = layout.table(nodes) if layout.columns else _node_table(nodes)
        report(nodes, as_json, as_of(kb, given["at"], lines, given["true_at"]), empty="No nodes found.")
    if 0 < limit == len(nodes):
        note_rest(kb.count_nodes(**given) - limit)
    note_unknown(nodes, [*layout.columns, sort])


@click.command(epilog=options.examples("cortex tags", 'cortex tags --at "last year"'))
@options.at
@options.true_at
@options.as_json
def tags(at: str | None, true_at: str | None, as_json: bool) -> None:
    """Count the nodes that have each tag."""
    kb = open_base()
    counts = kb.tags(at=at, true_at=true_at)
    columns = [Column("NODES", right=True), Column("TAG", "label")]
    rows = ([str(count), tag] for tag, count in counts)
    report(counts, as_json, as_of(kb, at, table(columns, rows), true_at), empty="No tags found.")
