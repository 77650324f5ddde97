"""`status`: what is pending, waiting, in conflict or unreadable in a base."""

from __future__ import annotations

from collections.abc import Iterator

from cortex_git.hints import Hint
from cortex_git.index import links, queries
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.model import Problem, Status
from cortex_git.notes.paths import is_node
from cortex_git.operations import unread
from cortex_git.operations.proposals.review import open_proposals, unpushed
from cortex_git.storage.git.process import raw
from cortex_git.store import Store


def _changed_files(view: View, store: Store, problems: dict[str, str]) -> Iterator[Problem]:
    """Yield the files that wait, and add to `problems` those that cannot be recorded at all."""
    from cortex_git.operations.recording import pending

    refused = pending.Refusals(store).keys
    for edit in pending.Survey(view, store, store.scan, pending.Scope()).edits:
        if wait := edit.wait or (refused and edit.key in refused and pending.REFUSED):
            yield Problem(edit.path, Hint(f"{wait.cause}; ", wait.advice(edit.path)))
        elif not edit.row and (found := pending.read(store, store.scan, edit.path)) and found.problem:
            problems[edit.path] = found.problem
    for path in store.scan.dirty:
        if path.endswith("/") and is_node(f"{path}a.md") and any((store.location.root / path).glob("*.md")):
            problems[path] = "is a git repository of its own, so its notes are no nodes of this base"


def _stale_locks(store: Store) -> Iterator[tuple[str, str]]:
    location, branch = store.location, store.scan.branch
    others = [location.git_dir / "HEAD.lock", *([location.common_dir / f"{branch}.lock"] if branch else [])]
    for lock in store.locks.stale(*others):
        yield location.relative(lock), "this lock of git's stops every write; if no git is running, delete it"


def status(store: Store) -> Status:
    """Count the nodes and the broken links, and list what is pending, waiting, in conflict or unreadable."""

    def question(view: View) -> Status:
        broken = links.broken(view, PRESENT)
        flawed = queries.flawed(view)
        problems = {row.path: row.problem for row in flawed if row.problem} | queries.unrecordable_edits(view)
        waiting = sorted(_changed_files(view, store, problems)) if store.scan.dirty else []
        problems.update(_stale_locks(store))
        for path in filter(is_node, store.tree.misnamed(store.scan)):
            problems[raw(path).decode(errors="backslashreplace")] = "its name is not UTF-8; rename it"
        return Status(
            root=str(store.location.root),
            nodes=view.count(),
            pending=view.versions(view.pending()),
            conflicts=[row.path for row in flawed if row.conflict],
            problems=sorted(map(Problem._make, problems.items())),
            broken_links=len(broken),
            waiting=waiting,
            unpushed=unpushed(store),
            unread=unread.count(store),
            proposals=[each.name for each in open_proposals(store, view)],
        )

    return store.read(question)
