"""Which changed files that are no nodes get recorded: only those that a node links to or embeds."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Mapping

from cortex_git import limits
from cortex_git.index import shelves
from cortex_git.index.view import PRESENT, View
from cortex_git.notes.naming import is_node, key
from cortex_git.storage import hand_edits
from cortex_git.storage.hand_edits import HandEdit
from cortex_git.storage.worktree import Scan
from cortex_git.store import Store


def linked(view: View, store: Store, scan: Scan, *, staged: bool) -> dict[str, bytes | None]:
    """The changed attachments of the current nodes, with their bytes; None for one that is gone."""
    return _recordable(edits(view, store, scan, staged=staged))


def edits(view: View, store: Store, scan: Scan, *, staged: bool) -> dict[str, HandEdit]:
    if not (candidates := _candidates(scan, staged)):
        return {}
    shelves.stocked(view, PRESENT)
    sql = "SELECT e.path, target, wiki FROM today_links CROSS JOIN events e ON e.id = event WHERE name = ?"
    links = (link for name in candidates for link in view.db.execute(sql, (name,)).fetchall())
    return _read(store, scan, candidates, links)


def linked_from(store: Store, scan: Scan, nodes: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    """The same for nodes that are about to be written."""
    if not (candidates := _candidates(scan, staged=False)):
        return {}
    from cortex_git.notes import markup, parse

    links = (
        (path, link.target, link.wiki)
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
        hidden = "/." in f"/{path}" or path.endswith("/")
        if not (is_node(path) or hidden or (state.staged and not staged)):
            found.setdefault(shelves.link_name(path), []).append(path)
    return found


def _read(
    store: Store, scan: Scan, candidates: Mapping[str, list[str]], links: Iterable[tuple[str, str, bool]]
) -> dict[str, HandEdit]:
    paths = {
        path
        for source, target, wiki in links
        for path in candidates.get(shelves.link_name(target), ())
        if leads_to(source, target, wiki, path)
    }
    found = {
        path: hand_edits.read(
            store.location.root,
            path,
            scan.dirty[path].committed,
            limits.ATTACHMENT_BYTES,
            store.repository.to_git,
        )
        for path in sorted(paths)
    }
    return {path: edit for path, edit in found.items() if edit}


def _recordable(found: Mapping[str, HandEdit]) -> dict[str, bytes | None]:
    return {path: edit.data for path, edit in found.items() if not edit.problem}


def leads_to(source: str, target: str, wiki: bool, path: str) -> bool:
    """Whether a link in `source` can mean the file at `path`."""
    relative = posixpath.normpath(posixpath.join("/", posixpath.dirname(source), target))
    if key(f"/{path}") in (key(relative), key(posixpath.normpath(f"/{target.lstrip('/')}"))):
        return True
    # `[[secrets]]` means a note, however many other files have that name.
    return wiki and "." in target and key(path).endswith(key(f"/{target}"))
