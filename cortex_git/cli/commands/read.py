"""The commands that show what a base holds: show, list and tags."""

from collections.abc import Iterator
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, report, split_lines, write
from cortex_git.cli.output.versions import as_of, validity, value_text
from cortex_git.model import Node
from cortex_git.when import local


def _node_lines(node: Node) -> Iterator[Line]:
    yield [Styled(node.title, "strong"), "  ", Styled(f"{node.id}  {node.path}", "faint")]
    mark = " (blend)" if node.blend else "" if node.commit else " (pending)"
    yield [Styled(f"version {node.version}{mark} by {node.created_by}, {validity(node)}", "faint")]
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
@click.option("--version", metavar="V", help="As it was in this version.")
@click.option("--raw", is_flag=True, help="Write the file's exact bytes.")
@options.as_json
def show(node: str, at: str | None, version: str | None, raw: bool, as_json: bool) -> None:
    """Show a node, as it is or as it was."""
    options.at_most_one({"--at": at, "--version": version})
    options.at_most_one({"--raw": raw, "--json": as_json})
    kb = open_base()
    found = kb.get_node(node, at=at, version=version)
    if raw:
        write(found.raw)
    else:
        report(found, as_json, as_of(kb, at, _node_lines(found)))


@click.command(
    "list", epilog=options.examples("cortex list --tag security", "cortex list --at 2024-06 --status active")
)
@options.at
@options.filters(default_limit=0)
@options.as_json
def list_nodes(at: str | None, as_json: bool, **filters: Any) -> None:
    """List the nodes, by path."""
    kb = open_base()
    nodes = kb.list_nodes(at=at, **filters)
    columns = [
        Column("TITLE", "strong", shrinks=True),
        Column("STATUS", shrinks=True),
        Column("TAGS", "label", shrinks=True),
        Column("CHANGED"),
        Column("PATH", "faint", shrinks=True),
    ]
    rows = ([n.title, n.status or "", ", ".join(n.tags), local(n.valid_from), n.path] for n in nodes)
    report(nodes, as_json, as_of(kb, at, table(columns, rows)), empty="No nodes found.")


@click.command(epilog=options.examples("cortex tags", 'cortex tags --at "last year"'))
@options.at
@options.as_json
def tags(at: str | None, as_json: bool) -> None:
    """Count the nodes that have each tag."""
    kb = open_base()
    counts = kb.tags(at=at)
    columns = [Column("NODES", right=True), Column("TAG", "label")]
    rows = ([str(count), tag] for tag, count in counts)
    report(counts, as_json, as_of(kb, at, table(columns, rows)), empty="No tags found.")
