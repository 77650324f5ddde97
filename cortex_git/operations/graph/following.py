"""Following links: a node's own, the graph around it, and the attachments that they lead to."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from cortex_git import limits
from cortex_git.errors import InvalidInput, LimitExceeded, NodeNotFound
from cortex_git.index import names
from cortex_git.index.attached import is_hidden
from cortex_git.index.links import Edge, End, Link, Resolver
from cortex_git.index.shelves import link_name
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.storage import files
from cortex_git.when import When


class Links(NamedTuple):
    """The links from a node and those to it, the nearest first."""

    outgoing: list[Link]
    incoming: list[Link]


class Graph(NamedTuple):
    """Nodes, by path, and the links between them."""

    nodes: list[NodeVersion]
    links: list[Link]


class LinkTarget(NamedTuple):
    """Where the link written as `text` leads: to the node `id` at `path`, or with no id to an attachment.

    `target` is the name or path in the text, without heading or label.
    """

    text: str
    target: str
    id: str | None
    path: str | None
    title: str | None
    broken: bool


def links(view: View, name: str, at: When | None, depth: int) -> Links:
    _check(depth)
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    start = resolver.end_of(names.existing(view, name, moment))
    return Links(
        _shown(resolver, _walk(start, depth, resolver.outgoing)[1]),
        _shown(resolver, _walk(start, depth, resolver.incoming)[1]),
    )


def graph(view: View, name: str | None, at: When | None, depth: int) -> Graph:
    _check(depth)
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    if name is None:
        ends = resolver.everything()
    else:
        start = resolver.end_of(names.existing(view, name, moment))
        ends = _walk(start, depth, lambda ends: resolver.outgoing(ends) + resolver.incoming(ends))[0]
    ends.sort(key=lambda end: (end.path, end.id))
    within = {None, *ends}
    edges = sorted((edge for edge in resolver.outgoing(ends) if edge.target in within), key=Edge.order)
    rows = view.rows([end.event for end in ends], moment)
    view.check_guesses(rows, moment)
    return Graph(view.versions(rows), _shown(resolver, edges))


def _check(depth: int) -> None:
    if not isinstance(depth, int) or depth < 1:
        raise InvalidInput(f"{depth!r} is no depth", "give the number of links to follow, 1 or more")


def _walk(
    start: End, depth: int, step: Callable[[Sequence[End]], list[Edge]]
) -> tuple[list[End], list[Edge]]:
    """The nodes within so many steps, and the links that were followed."""
    seen, frontier, followed = {start}, [start], list[Edge]()
    while frontier and depth:
        edges = sorted(step(frontier), key=Edge.order)
        followed += edges
        frontier = list({end for edge in edges for end in (edge.source, edge.target) if end} - seen)
        seen.update(frontier)
        depth -= 1
    return list(seen), followed


def _shown(resolver: Resolver, edges: Iterable[Edge]) -> list[Link]:
    """The links that are meant for nodes, once each however often a node repeats them."""
    return list(dict.fromkeys(edge.link() for edge in edges if edge.target or resolver.is_broken(edge)))


def targets(view: View, name: str, at: When | None) -> list[LinkTarget]:
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    found = []
    for edge in sorted(
        resolver.outgoing([resolver.end_of(names.existing(view, name, moment))]), key=Edge.order
    ):
        link = edge.link()
        path = link.target_path or resolver.attachment(edge)
        found.append(
            LinkTarget(
                link.text, edge.written.target, link.target, path, link.target_title, resolver.is_broken(edge)
            )
        )
    return found


def attachment(view: View, path: str, at: When | None) -> bytes:
    moment = view.moment(at)
    resolver = Resolver(view, moment)
    path = posixpath.normpath(path)
    edges = [] if is_hidden(path) else sorted(resolver.named([link_name(path)]), key=Edge.order)
    edge = next((edge for edge in edges if resolver.attachment(edge) == path), None)
    if edge and (data := _read(view, path, resolver.attached.commit(edge.source.event, path))) is not None:
        return data
    raise NodeNotFound(
        f'no node links to an attachment "{path}"{"" if moment.is_present else f" as of {moment}"}',
        "give the path, in the base, of a file that a node links to or embeds",
    )


def _read(view: View, path: str, commit: str | None) -> bytes | None:
    """A regular file's bytes, in a commit or else in the work tree."""
    git, location = view.source.git, view.source.location
    if commit is None:
        found = files.read(location.root, path, limits.ATTACHMENT_BYTES)
        return found.data if found else None
    mode, _, blob, size = git.run("ls-tree", "-lz", commit, "--", location.prefix + path).split()[:4]
    if not mode.startswith(b"100"):
        return None
    if int(size) > limits.ATTACHMENT_BYTES:
        raise LimitExceeded(
            f"{path} is larger than the limit of {limits.ATTACHMENT_BYTES >> 20} MB",
            f"`git cat-file blob {blob.decode()}` prints it",
        )
    return git.run("cat-file", "blob", blob.decode())
