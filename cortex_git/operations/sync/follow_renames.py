"""Rewriting a commit's links, so that they follow the files to which a sync must give other names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping

from cortex_git.errors import UnreadableNode
from cortex_git.index.content import link_name
from cortex_git.index.links import Edge, Resolver
from cortex_git.index.moment import AtCommit
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.paths import is_node, key
from cortex_git.notes.targets import folder_of, relative


def relinked(
    view: View,
    commit: str,
    paths: Mapping[str, str],
    shared: Collection[str] = (),
    is_meant: Callable[[str, bytes, str], bool] = lambda source, line, target: True,
) -> dict[str, bytes]:
    """Return the new bytes of each node of a commit that links to one of `paths`, by its path there.

    `paths` gives each file's new path, which is as deep as the old. A link by one of the `shared` titles, which
    will name two nodes, gets the path instead. `is_meant` may spare a link, given its file, line and target.
    """
    moment = AtCommit(commit, view.index_commits(commit))
    resolver = Resolver(view, moment)
    changes: dict[int, dict[int, tuple[str, str, bool]]] = {}
    for edge in resolver.named({*map(link_name, (*paths, *shared))}):
        old = edge.target.path if edge.target else resolver.attachment(edge)
        if old and old in paths and (change := _respelled(resolver, edge, old, paths[old], shared)):
            changes.setdefault(edge.source.event, {})[edge.written.position] = old, *change
    rewritten = {}
    for event, row in zip(changes, view.rows(list(changes), moment), strict=True):
        data = view.data(row)
        links = relink.references(data)
        targets = {
            position: (target, second)
            for position, (old, target, second) in changes[event].items()
            if is_meant(row.path, _line_at(data, links[position].whole[0]), old)
        }
        if targets and (new := redirected(data, targets)):
            rewritten[row.path] = new
        elif targets:
            view.notices.append(f"a link in {row.path} could not be made to follow a file that was renamed")
    return rewritten


def redirected(data: bytes, targets: Mapping[int, tuple[str, bool]]) -> bytes | None:
    """Do what `relink.redirected` does, but give None too for a note whose encoding cannot take the targets."""
    try:
        return relink.redirected(data, targets)
    except UnreadableNode:
        return None


def _respelled(
    resolver: Resolver, edge: Edge, old: str, new: str, shared: Collection[str]
) -> tuple[str, bool] | None:
    """A link's new target, and whether that is its second reading. None if it can stay."""
    link, folder = edge.written, folder_of(edge.source.path)
    second = resolver.resolve(edge.source.path, link.target, link.other, link.wiki)[1]
    written = link.other if second and link.other else link.target
    names = written.split("/")
    if edge.target and not is_node(names[-1]):
        old, new = old.rpartition(".")[0], new.rpartition(".")[0]
    if edge.target and not resolver.file(folder, written):
        target = new if link.wiki else relative(folder, new, dotted=False)
        return (target, second) if key(written) in shared else None
    renamed = zip(range(len(names) - 1, -1, -1), old.split("/")[::-1], new.split("/")[::-1], strict=False)
    for place, before, after in renamed:
        if before != after and key(names[place]) == key(before):
            names[place] = after
    return None if (target := "/".join(names)) == written else (target, second)


def _line_at(data: bytes, offset: int) -> bytes:
    end = data.find(b"\n", offset)
    return data[data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None].strip()
