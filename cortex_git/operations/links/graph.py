"""`links` and `graph`: following a node's links, and reading the attachments that they lead to."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence

from cortex_git import limits
from cortex_git.errors import InvalidInput, NodeNotFound
from cortex_git.index import names, truth
from cortex_git.index.content import link_name
from cortex_git.index.links import Edge, End, Resolver, broken
from cortex_git.index.moment import PRESENT
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import Link
from cortex_git.notes.paths import is_hidden
from cortex_git.reports import Graph, Links, LinkTarget
from cortex_git.storage.git import trees
from cortex_git.when import When


def links(
    view: View, node: NodeName, *, at: When | None = None, true_at: When | None = None, depth: int = 1
) -> Links:
    """The links from a node and to it, now or then. A greater `depth` follows each direction further."""
    _check(depth)
    moment = truth.moment(view, at, true_at)
    resolver = Resolver(view, moment)
    start = resolver.end_of(names.existing(view, node, moment))
    return Links(
        _shown(resolver, _walk(start, depth, resolver.outgoing)[1]),
        _shown(resolver, _walk(start, depth, resolver.incoming)[1]),
    )


def graph(
    view: View,
    node: NodeName | None = None,
    *,
    at: When | None = None,
    true_at: When | None = None,
    depth: int = 1,
) -> Graph:
    """All nodes and links, or those within `depth` links of a node in either direction."""
    _check(depth)
    moment = truth.moment(view, at, true_at)
    resolver = Resolver(view, moment)
    if node is None:
        ends = resolver.everything()
    else:
        start = resolver.end_of(names.existing(view, node, moment))
        ends = _walk(start, depth, lambda ends: resolver.outgoing(ends) + resolver.incoming(ends))[0]
    ends.sort(key=lambda end: (end.path, end.id))
    within = {None, *ends}
    edges = sorted((edge for edge in resolver.outgoing(ends) if edge.target in within), key=Edge.order)
    rows = view.rows([end.event for end in ends], moment)
    view.note_doubts(rows, moment)
    return Graph(view.versions(rows), _shown(resolver, edges))


def _check(depth: int) -> None:
    if not isinstance(depth, int) or depth < 1:
        raise InvalidInput(f"{depth!r} is no depth", "give the number of links to follow, 1 or more")


def _walk(
    start: End, depth: int, step: Callable[[Sequence[End]], list[Edge]]
) -> tuple[list[End], list[Edge]]:
    """Return the nodes within so many steps, and the links that were followed."""
    seen, frontier, followed = {start}, [start], list[Edge]()
    while frontier and depth:
        edges = sorted(step(frontier), key=Edge.order)
        followed += edges
        frontier = list({end for edge in edges for end in (edge.source, edge.target) if end} - seen)
        seen.update(frontier)
        depth -= 1
    return list(seen), followed


def _shown(resolver: Resolver, edges: Iterable[Edge]) -> list[Link]:
    """Return the links that are meant for nodes, once each however often a node repeats them."""
    meant = (edge for edge in edges if edge.written.is_link and (edge.target or resolver.is_broken(edge)))
    return list(dict.fromkeys(edge.link() for edge in meant))


def broken_links(view: View, *, at: When | None = None) -> list[Link]:
    """The links that lead to neither a node nor an attachment."""
    return broken(view, view.moment(at))


def link_targets(view: View, node: NodeName, *, at: When | None = None) -> list[LinkTarget]:
    """Where each of a node's links leads, to attachments too, in the order written."""
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    found = []
    for edge in sorted(
        resolver.outgoing([resolver.end_of(names.existing(view, node, moment))]), key=Edge.order
    ):
        link = edge.link()
        path = link.target_path or resolver.attachment(edge)
        found.append(
            LinkTarget(
                link.text, edge.written.target, link.target, path, link.target_title, resolver.is_broken(edge)
            )
        )
    return found


def get_attachment(view: View, path: str, *, at: When | None = None) -> bytes:
    """The bytes, now or then, of a file that a node of that moment links to or embeds."""
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    path = posixpath.normpath(path)
    edges = [] if is_hidden(path) else sorted(resolver.named([link_name(path)]), key=Edge.order)
    edge = next((edge for edge in edges if resolver.attachment(edge) == path), None)
    if edge:
        commit = resolver.attachments.commit(edge.source.event, path)
        if (
            data := trees.read_file(view.git, view.location, commit, path, limits.ATTACHMENT_BYTES)
        ) is not None:
            return data
    raise NodeNotFound(
        f'no node links to an attachment "{path}"{"" if moment is PRESENT else f" as of {moment}"}',
        "give the path, in the base, of a file that a node links to or embeds",
    )
