"""What a restore or a resolve would change, for a face that asks before it writes."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from cortex_git import when
from cortex_git.index import names
from cortex_git.index.names import NodeName
from cortex_git.index.preview import planned_version
from cortex_git.index.view import View
from cortex_git.model import NodeDiff
from cortex_git.operations.diff import compare
from cortex_git.operations.resolve import resolve_planner
from cortex_git.operations.restore import restore_planner
from cortex_git.operations.write import Plan, labelled
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.store import Store


def diff_restore(
    store: Store, node: NodeName, version: int | str | None = None, *, at: when.When | None = None
) -> NodeDiff:
    """What the same `restore_node` would change in the node."""
    return _planned(store, node, restore_planner(store, node, version, at, labelled()))


def diff_resolve(store: Store, node: NodeName, keep: str) -> NodeDiff:
    """What the same `resolve` would change in the node."""
    return _planned(store, node, resolve_planner(node, keep, labelled()))


def _planned(store: Store, node: NodeName, planner: Callable[[View], tuple[str, Plan]]) -> NodeDiff:
    def question(view: View) -> NodeDiff:
        path, plan = planner(view)
        # The planner's own notices say that it has been done.
        view.notices[:] = (f"{other} would come back too" for other in plan.files if other != path)
        last = names.find(view, node)
        new = planned_version(view, last, path, plan.files[path], plan.message)
        return compare(view, last, new, new)

    with wrap_git_errors():
        return store.read(question)


def locked(store: Store) -> AbstractContextManager[None]:
    """Keep other threads and other cortex processes from writing, so that what was read still holds for a write."""
    return store.locked()
