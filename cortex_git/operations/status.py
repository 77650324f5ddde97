"""`status`: what is pending, in conflict or unreadable in a base."""

from __future__ import annotations

from collections.abc import Iterator

from cortex_git.index import links, queries
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.model import Problem, Status
from cortex_git.notes.paths import is_node
from cortex_git.storage.git.process import raw
from cortex_git.store import Store


def _left_out(view: View, store: Store) -> Iterator[tuple[str, str]]:
    """The attachments and folders of notes that cannot be recorded, with the cause."""
    from cortex_git.operations import attachments

    for path, edit in attachments.edits(view, store, store.scan, staged=True).items():
        if edit.problem:
            yield path, edit.problem
    for path in store.scan.dirty:
        if path.endswith("/") and is_node(f"{path}a.md") and any((store.location.root / path).glob("*.md")):
            yield path, "is a git repository of its own, so its notes are no nodes of this base"


def status(store: Store) -> Status:
    """The number of nodes and of broken links, the pending edits, the conflicts and the unreadable files."""

    def question(view: View) -> Status:
        broken = links.broken(view, PRESENT)
        flawed = queries.flawed(view)
        problems = {row.path: row.problem for row in flawed if row.problem} | queries.unrecordable_edits(view)
        if not all(map(is_node, store.scan.dirty)):
            problems.update(_left_out(view, store))
        for path in filter(is_node, store.tree.misnamed(store.scan)):
            problems[raw(path).decode(errors="backslashreplace")] = "its name is not UTF-8; rename it"
        return Status(
            root=str(store.location.root),
            nodes=view.count(),
            pending=view.versions(view.pending()),
            conflicts=[row.path for row in flawed if row.conflict],
            problems=sorted(map(Problem._make, problems.items())),
            broken_links=len(broken),
        )

    return store.read(question)
