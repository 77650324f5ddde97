"""Which changed files that are no nodes get recorded: only those that a node links to or embeds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from cortex_git import limits
from cortex_git.index import queries
from cortex_git.index.attachments import Files
from cortex_git.index.content import link_name
from cortex_git.index.queries import WrittenLink
from cortex_git.index.view import View
from cortex_git.notes.paths import is_hidden, is_node
from cortex_git.storage.worktree import hand_edits
from cortex_git.storage.worktree.files import walk
from cortex_git.storage.worktree.hand_edits import HandEdit
from cortex_git.storage.worktree.scan import Scan
from cortex_git.store import Store


def linked(view: View, store: Store, scan: Scan, *, staged: bool) -> dict[str, bytes | None]:
    """The changed attachments of the current nodes, with their bytes; None for one that is gone."""
    return _recordable(edits(view, store, scan, staged=staged))


def edits(view: View, store: Store, scan: Scan, *, staged: bool) -> dict[str, HandEdit]:
    if not (candidates := _candidates(scan, staged)):
        return {}
    return _read(store, scan, candidates, queries.links_named(view, candidates))


def linked_from(store: Store, scan: Scan, nodes: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """The same for nodes that are about to be written."""
    if not (candidates := _candidates(scan, staged=False)):
        return {}
    from cortex_git.notes import markup, parse

    links = (
        WrittenLink(path, link.target, link.wiki, link.text)
        for path, data in nodes.items()
        if data and is_node(path)
        for link in markup.scan(data, parse.parse(data)).references
    )
    return {
        path: data
        for path, data in _recordable(_read(store, scan, candidates, links)).items()
        if path not in nodes
    }


def _candidates(scan: Scan, staged: bool) -> dict[str, list[str]]:
    """Changed files by the name that a link would give them. A hidden one such as `.env` is never among them."""
    found: dict[str, list[str]] = {}
    for path, state in scan.dirty.items():
        hidden = is_hidden(path) or path.endswith("/")
        if not (is_node(path) or hidden or (state.staged and not staged)):
            found.setdefault(link_name(path), []).append(path)
    return found


def _read(
    store: Store, scan: Scan, candidates: Mapping[str, list[str]], links: Iterable[WrittenLink]
) -> dict[str, HandEdit]:
    if not (named := {link for link in links if link_name(link.target) in candidates}):
        return {}
    changed = {path for paths in candidates.values() for path in paths}
    present = set(walk(store.location.root, store.location.scope))
    # Those that are gone are looked for apart, so that a file which was moved is recorded at both ends.
    paths = changed & {
        files.find(*link) for files in (Files(present), Files(changed - present)) for link in named
    }
    found = {
        path: hand_edits.read(
            store.location.root,
            path,
            scan.dirty[path].committed,
            limits.ATTACHMENT_BYTES,
            lambda: store.repository,
        )
        for path in sorted(paths)
    }
    return {path: edit for path, edit in found.items() if edit}


def _recordable(found: Mapping[str, HandEdit]) -> dict[str, bytes | None]:
    return {path: edit.data for path, edit in found.items() if not edit.problem}
