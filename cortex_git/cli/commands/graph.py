"""The commands that follow and change links: links, graph, link, unlink and mv."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, counted, notice, print_json, report, write
from cortex_git.cli.output.versions import as_of, written

if TYPE_CHECKING:
    from cortex_git.reports import Links

_depth = click.option(
    "--depth", metavar="N", type=click.IntRange(min=1), default=1, help="Follow links this far. Default: 1."
)


def _link_lines(found: Links, depth: int) -> Iterator[Line]:
    columns = [
        Column("FROM", "strong", shrinks=True),
        Column("TO", "strong", shrinks=True),
        Column("RELATION", "label", shrinks=True),
        Column("WRITTEN", shrinks=True),
        Column("PATH", "faint", shrinks=True),
    ]
    for outgoing, some in ((True, found.outgoing), (False, found.incoming)):
        if not outgoing:
            yield []
        yield [Styled(counted(len(some), f"{'outgoing' if outgoing else 'incoming'} link"), "notable")]
        rows = (
            [
                each.source_title if depth > 1 or not outgoing else "",
                (each.target_title or "(broken)") if depth > 1 or outgoing else "",
                each.relation or "",
                " ".join(each.text.split()),
                (each.target_path or "") if outgoing else each.source_path,
            ]
            for each in some
        )
        yield from table(columns, rows)


@click.command(
    epilog=options.examples(
        "cortex links authentication", 'cortex links authentication --at "last month" --depth 2'
    )
)
@options.node()
@options.at
@_depth
@options.true_at
@options.as_json
def links(node: str, at: str | None, true_at: str | None, depth: int, as_json: bool) -> None:
    """List the links from a node and to it."""
    kb = open_base()
    found = kb.links(node, at=at, true_at=true_at, depth=depth)
    report(found, as_json, as_of(kb, at, _link_lines(found, depth), true_at))


@click.command(
    epilog=options.examples(
        "cortex graph authentication --depth 2", "cortex graph --format dot | dot -Tsvg > base.svg"
    )
)
@options.node(required=False)
@options.at
@_depth
@click.option("--format", "form", type=click.Choice(["mermaid", "dot", "json"]), help="Default: mermaid.")
@options.true_at
@options.as_json
def graph(
    node: str | None, at: str | None, true_at: str | None, depth: int, form: str | None, as_json: bool
) -> None:
    """Draw the whole base's links, or those around a node."""
    from cortex_git.cli.output.graphs import dot, mermaid

    kb = open_base()
    found = kb.graph(node, at=at, true_at=true_at, depth=depth)
    if as_json or form == "json":
        print_json(found)
        return
    # On stderr, so that stdout holds the drawing alone.
    for line in as_of(kb, at, [], true_at):
        notice(*line)
    write("".join(f"{line}\n" for line in (dot if form == "dot" else mermaid)(found)))


@click.command(
    epilog=options.examples(
        "cortex link authentication sessions", "cortex link authentication tokens --as depends_on"
    )
)
@options.node()
@options.node("target")
@click.option("--as", "relation", metavar="RELATION", help="Put the link in this frontmatter field.")
@options.writing()
@options.as_json
def link(node: str, target: str, as_json: bool, **given: Any) -> None:
    """Link a node to another."""
    linked = open_base().link(node, target, **given)
    report(linked, as_json, [written(linked)])


@click.command(epilog=options.examples("cortex unlink authentication sessions"))
@options.node()
@options.node("target")
@click.option("--as", "relation", metavar="RELATION", help="Only the links in this frontmatter field.")
@options.writing()
@options.as_json
def unlink(node: str, target: str, as_json: bool, **given: Any) -> None:
    """Remove a node's links to another."""
    unlinked = open_base().unlink(node, target, **given)
    report(unlinked, as_json, [written(unlinked)])


@click.command(
    epilog=options.examples("cortex mv authentication security/login.md", "cortex mv projects/ archive/2024")
)
@options.node()
@click.argument("path")
@options.writing()
@options.as_json
def mv(node: str, path: str, as_json: bool, **given: Any) -> None:
    """Move a node or a folder, and rewrite the links to it.

    PATH starts at the top of the base, or in the current folder if it begins with a dot or NODE is a file
    there. If it is a folder already, the node or folder moves into it.
    """
    kb = open_base()
    if kb.root in Path.cwd().parents:
        if os.path.lexists(node):
            node, path = os.path.join(Path.cwd(), node), os.path.join(Path.cwd(), path) if path else path
        elif path.startswith("."):
            path = os.path.join(Path.cwd(), path)
    if not kb.is_folder(node):
        moved = kb.move_node(node, path, **given)
        report(moved, as_json, [written(moved)])
        return
    made = kb.move_folder(node, path, **given)
    renamed = sum(version.change == "renamed" for version in made)
    others = counted(len(made) - renamed, "other node")
    report(made, as_json, [[f"Moved {counted(renamed, 'node')}, and rewrote links in {others}."]])
