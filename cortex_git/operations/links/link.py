"""`link` and `unlink`: adding a link to a node, and removing it."""

from __future__ import annotations

from typing import Unpack

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index import names
from cortex_git.index.links import End, Resolver
from cortex_git.index.moment import PRESENT
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import Node
from cortex_git.notes import relink
from cortex_git.notes.paths import key, stem
from cortex_git.operations.edit import titled, write_node
from cortex_git.operations.write import Plan, labelled, one_line
from cortex_git.options import WriteOptions
from cortex_git.store import Store


def link(
    store: Store,
    node: NodeName,
    target: NodeName,
    relation: str | None = None,
    **options: Unpack[WriteOptions],
) -> Node:
    """Give a node a link to another, unless it has one: in the field `relation`, or at the end of its text."""
    message = labelled(**options)

    def plan(view: View) -> tuple[str, Plan]:
        resolver, row = Resolver(view, PRESENT), names.existing(view, node)
        source, far = resolver.end_of(row), resolver.end_of(names.existing(view, target))
        if source == far:
            raise InvalidInput(f'both names mean "{row.title}"', "give two different nodes")
        data = view.data(row)
        if (far, relation) not in (
            (each.target, each.written.relation)
            for each in resolver.outgoing([source])
            if each.written.is_link
        ):
            data = relink.linked(data, _name_for(resolver, source, far), relation, resolver.tool)
        label = titled(message, f"Link {one_line(row.title)} to", far.title)
        return row.path, Plan({row.path: data}, label)

    return write_node(store, plan)


def _name_for(resolver: Resolver, source: End, target: End) -> str:
    """Return the name that other tools are likeliest to follow too."""
    path = target.path.rpartition(".")[0]
    shortest = [stem(target.path)] if resolver.is_unique(stem(target.path)) else []
    pages = [resolver.page_name(target)] if resolver.tool.links_name_pages else []
    for name in (*pages, *shortest, path, target.path, f"/{target.path}", target.id, target.derived_id):
        if relink.fits_wikilink(name) and resolver.resolve(source.path, name, None, True)[0] == target:
            return name
    raise InvalidInput(f"no wikilink can name {target.path}", Hint("rename it with ", Command("mv")))


def unlink(
    store: Store,
    node: NodeName,
    target: NodeName,
    relation: str | None = None,
    **options: Unpack[WriteOptions],
) -> Node:
    """Remove a node's links to another, or only those in the field `relation`. A sentence keeps its words."""
    message = labelled(**options)

    def plan(view: View) -> tuple[str, Plan]:
        resolver, row = Resolver(view, PRESENT), names.existing(view, node)
        other = names.in_base(view, target)
        edges = resolver.outgoing([resolver.end_of(row)])
        meant = [each for each in edges if not each.target and key(each.written.target) == key(other)]
        if not meant:
            # A link to a deleted node leads nowhere, and is known by the name in it.
            far = names.find(view, other)
            meant = [
                each
                for each in edges
                if (
                    each.target.event == far.event
                    if each.target
                    else _was(view, each.written.target, far.node)
                )
            ]
        positions = {each.written.position for each in meant if relation in (None, each.written.relation)}
        data = relink.unlinked(view.data(row), positions) if positions else view.data(row)
        return row.path, Plan({row.path: data}, titled(message, f"Unlink {one_line(row.title)} from", other))

    return write_node(store, plan)


def _was(view: View, target: str, node: int) -> bool:
    found = names.Name(view, target.rpartition("/")[2])
    last = view.latest(node)
    return last is not None and not last.live and found.kind(last) is not None
