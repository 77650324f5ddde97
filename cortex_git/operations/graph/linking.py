"""Linking one node to another, and taking that back."""

from __future__ import annotations

from cortex_git.errors import InvalidInput
from cortex_git.index import names
from cortex_git.index.links import End, Resolver
from cortex_git.index.view import PRESENT, View
from cortex_git.model import Node
from cortex_git.notes import relink
from cortex_git.notes.naming import key, stem
from cortex_git.operations import changing
from cortex_git.operations.writing import Plan, one_line
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


def link(store: Store, name: str, other: str, relation: str | None, message: Message) -> Node:
    def plan(view: View) -> tuple[str, Plan]:
        resolver, row = Resolver(view, PRESENT), names.existing(view, name)
        source, target = resolver.end_of(row), resolver.end_of(names.existing(view, other))
        if source == target:
            raise InvalidInput(f'both names mean "{row.title}"', "give two different nodes")
        data = view.data(row)
        if (target, relation) not in (
            (each.target, each.written.relation) for each in resolver.outgoing([source])
        ):
            data = relink.linked(data, _name_for(resolver, source, target), relation)
        label = changing.titled(message, f"Link {one_line(row.title)} to", target.title)
        return row.path, Plan({row.path: data}, label)

    return changing.write_one(store, plan, Node)


def _name_for(resolver: Resolver, source: End, target: End) -> str:
    """The name that other tools are likeliest to follow too."""
    path = target.path.rpartition(".")[0]
    shortest = [stem(target.path)] if resolver.is_unique(stem(target.path)) else []
    for name in (*shortest, path, target.path, f"/{target.path}", target.id, target.derived_id):
        if relink.fits_wikilink(name) and resolver.resolve(source.path, name, None, True)[0] == target:
            return name
    raise InvalidInput(f"no wikilink can name {target.path}", "rename it with `cortex mv`")


def unlink(store: Store, name: str, other: str, relation: str | None, message: Message) -> Node:
    def plan(view: View) -> tuple[str, Plan]:
        resolver, row = Resolver(view, PRESENT), names.existing(view, name)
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
        return row.path, Plan(
            {row.path: data}, changing.titled(message, f"Unlink {one_line(row.title)} from", other)
        )

    return changing.write_one(store, plan, Node)


def _was(view: View, target: str, node: int) -> bool:
    found = names.Name(view, target.rpartition("/")[2])
    last = view.latest(node)
    return last is not None and not last.live and found.kind(last) is not None
