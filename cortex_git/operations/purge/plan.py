"""Finding every commit, object and file that a purge must change, without changing any."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from cortex_git.errors import NodeNotFound
from cortex_git.index import lineages, mergers, names
from cortex_git.index.moment import AtCommit
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.limits import ATTACHMENT_BYTES, FRONTMATTER_BYTES
from cortex_git.operations.proposals.review import find_anywhere
from cortex_git.operations.purge import forms
from cortex_git.operations.purge.erase import Eraser, File, NodeEraser, TextEraser, pinned
from cortex_git.storage import config_file
from cortex_git.storage.git import diffs, history, prune
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.diffs import Change
from cortex_git.storage.git.process import raw, text
from cortex_git.storage.git.refs import BACKUPS, Refs
from cortex_git.storage.git.rewrite import CommitEdit
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.filtered_files import FilteredFiles
from cortex_git.store import Store


class PurgePlan:
    """`replaced` has the parents of each commit that will get a new id, parents first."""

    def __init__(self, store: Store, view: View, node: str | None, secret: str | None) -> None:
        self._store, self._view = store, view
        self.refs = Refs(store.location, store.git, store.repository)
        for tip in sorted(self.refs.tips):
            view.index_commits(tip)
        self._graph = {ids[0]: ids[1:] for ids in history.graph(store.git, self.refs.tips, ())}
        self.staged = diffs.staged(store.git)
        self.edits: dict[str, CommitEdit] = {}
        self.replaced: dict[str, list[str]] = {}
        self.paths: set[str] = set()
        self.versions: set[File] = set()
        self.on_disk: list[str] = []
        self.left: list[str] = []
        self.has_traces = True
        self.eraser: Eraser = self._for_node(node) if node is not None else self._for_text(secret or "")
        self._walk()

    @property
    def earliest(self) -> list[str]:
        """The replaced commits from which all the others descend."""
        return [
            commit for commit, parents in self.replaced.items() if self.replaced.keys().isdisjoint(parents)
        ]

    def _changes(self) -> Iterator[tuple[str, Change]]:
        return diffs.read(self._store.git, ([commit, *parents] for commit, parents in self._graph.items()))

    def _for_node(self, name: str) -> NodeEraser:
        last: Row | None
        try:
            last = names.beyond_doubt(self._view, name, find_anywhere(self._store, self._view, name))
            self.on_disk = [last.path] if last.live else []
            self.left += self._merged_copies(last)
        except NodeNotFound:
            if not (last := self._replaced_node(name)):
                raise
        eraser = NodeEraser(self._view, last)
        self.paths |= eraser.paths
        return eraser

    def _merged_copies(self, last: Row) -> Iterator[str]:
        """Yield a line for each other node that has this one's text because `merge` joined the two."""
        view = self._view
        if heir := mergers.heir(view, last):
            yield f"it was merged into {heir.path} ({heir.id}), which keeps its text"
        held = last if last.live else view.numbered(last.node, last.made_from)
        for other in mergers.taken_in(view, held) if held else ():
            yield f"{other.path} ({other.id}) was merged into it, and keeps that text in its own history"

    def _replaced_node(self, name: str) -> Row | None:
        """Find a node that was purged elsewhere, in the old history that a replay has kept."""
        backups = [ref.commit for ref in self.refs.all if ref.name.startswith(BACKUPS)]
        for commit in (*backups, *config_file.purged(self._store.repository, self._view.head)):
            if commit and commit in self._graph:
                with suppress(NodeNotFound):
                    return names.find(self._view, name, AtCommit(commit, self._view.index_commits(commit)))
        return None

    def _for_text(self, secret: str) -> TextEraser:
        store, location = self._store, self._store.location
        ours = set(store.tree.paths())
        written = {(change.path, change.new) for _, change in self._changes()}
        paths = ours | {path for path, _ in written}
        eraser = TextEraser(secret, paths, lineages.titled_paths(self._view))
        in_objects, packed = False, set()
        for count, (name, kind, data) in enumerate(prune.objects(store.git), 1):
            if eraser.finds(data):
                in_objects = True
                if kind == "blob":
                    eraser.blobs[name] = blob_id(data := eraser.data(data), name)
            if eraser.finds_packed(data):
                packed.add(name)
            store.progress("searching objects", count, 0)
        self.on_disk = [path for path in sorted(ours) if holds(eraser, location.root, path)]
        self.left = [
            f"{eraser.path(path)} holds it, and is left alone because git ignores it"
            for path in store.tree.paths(ignored=True)
            if holds(eraser, location.root, path)
        ]
        self.left += (
            f"{eraser.path(path)} holds it compressed; remove that file, and from history with git-filter-repo"
            for path in sorted(
                {path for path, blob in written if blob in packed}
                | {path for path in ours if _holds_packed(eraser, location.root, path)}
            )
        )
        filtered = FilteredFiles(location, store.git, store.repository)
        self.left += (
            f"{eraser.path(path)} has a git filter, so its history may hold it encrypted"
            for path in self.on_disk
            if filtered.may_be_secret(path)
        )
        self.left += (
            f"the name of {path} may be another spelling of it; if so, purge that spelling too"
            for path in forms.like_in_name(secret, map(eraser.path, paths))
        )
        self.left += (
            f"{eraser.path(ref.name)} has it in its name, and is yours to rename or delete"
            for ref in self.refs.all
            if eraser.finds(raw(ref.name))
        )
        # The index is open, and closing any descriptor of its files would free SQLite's locks on them.
        sides = (path for path in prune.side_files(location) if not path.startswith("cortex/"))
        self.has_traces = (
            in_objects
            or bool(self.on_disk)
            or any(holds(eraser, location.common_dir, path) for path in sides)
        )
        return eraser

    def _walk(self) -> None:
        stashed = {part for stash in self.refs.stashes for part in (stash, *self._graph[stash][1:])}
        groups = groupby(self._changes(), key=lambda pair: pair[0])
        group = next(groups, None)
        for count, (commit, parents) in enumerate(self._graph.items(), 1):
            made = []
            if group and group[0] == commit:
                made, group = [change for _, change in group[1]], next(groups, None)
            if edit := self._edit(commit, made, is_stash=commit in stashed):
                self.edits[commit] = edit
            if edit or not self.replaced.keys().isdisjoint(parents):
                self.replaced[commit] = parents
            self._store.progress("searching commits", count, len(self._graph))

    def _edit(self, commit: str, made: list[Change], *, is_stash: bool) -> CommitEdit | None:
        eraser, parents = self.eraser, self._graph[commit]
        edited: dict[str, File] = {}
        gone = set()
        for path, old, new, _, _ in made:
            before, after = (
                eraser.file(parents[0] if parents else commit, path, old),
                eraser.file(commit, path, new),
            )
            if (before, after) != ((path, old), (path, new)):
                edited[path] = after
                if not (before[1] or after[1]):
                    gone.add(path)
            if new and after != (path, new):
                self.paths.add(after[0])
                self.versions.add((path, new))
            elif isinstance(eraser, NodeEraser) and new in eraser.blobs and new != blob_id(b"", commit):
                copy = f"{path} has had the same text, and stays because it is another file"
                if copy not in self.left:
                    self.left.append(copy)
        nodes = self._pins(commit, made, edited)
        # A node's title may be an everyday word, so it is only taken out where it must mean the node.
        cleans = isinstance(eraser, TextEraser) or edited or is_stash
        if not (cleans or nodes):
            return None
        found = self._store.repository.stored_commit(commit)
        message = eraser.message(found.message, edited, gone=gone) if cleans else found.message
        if nodes:
            message = pinned(message, nodes, is_merge=len(parents) > 1)
        fields = {
            name: text(cleaned)
            for name, person in found._asdict().items()
            if name != "message" and (cleaned := eraser.label(person)) != person
        }
        if message != found.message:
            fields["message"] = text(message)
        dropped = len(parents) == 1 and 0 < len(gone) == len(made) and not is_stash
        return CommitEdit(edited, fields, dropped) if edited or fields else None

    def _pins(self, commit: str, made: list[Change], edited: dict[str, File]) -> dict[str, str]:
        """Return the derived id for each path at which the cleaned commit might no longer tell which node arrives."""
        if isinstance(self.eraser, NodeEraser):
            # The second of two nodes that began at one path in one second owes its id to the first.
            paths = {change.path for change in made if change.new} & self.eraser.paths - edited.keys()
            if not paths or self.replaced.keys().isdisjoint(self._graph[commit]):
                return {}
            return {
                path: node for path, node in lineages.arrivals(self._view, commit)[0].items() if path in paths
            }
        if not edited:
            return {}
        # An id is a hash of its node's first path, and a rename is told by how alike two files are.
        nodes, something_left = lineages.arrivals(self._view, commit)
        moved = {path: edited.get(path, (path,))[0] for path in nodes}
        return {new: nodes[path] for path, new in moved.items() if something_left or new != path}


def holds(eraser: TextEraser, root: Path, path: str) -> bool:
    """Whether a regular file has the text in its path or its bytes. It may be of any size."""
    if files.obstacle(root, path) or not os.path.exists(root / path):
        return False
    with open(root / path, "rb") as file:
        tail = b""
        # The first chunk holds any frontmatter whole.
        while chunk := file.read(2 * FRONTMATTER_BYTES):
            if eraser.finds(tail := tail[-eraser.longest :] + chunk):
                return True
    return eraser.finds(raw(path))


def _holds_packed(eraser: TextEraser, root: Path, path: str) -> bool:
    if files.obstacle(root, path) or not os.path.exists(root / path):
        return False
    with open(root / path, "rb") as file:
        start = file.read(8)
        return start.startswith(forms.ARCHIVES) and eraser.finds_packed(start + file.read(ATTACHMENT_BYTES))
