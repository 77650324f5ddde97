"""Committing changes to any number of nodes at once, or showing what that would do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from cortex_git.errors import InvalidInput, UnreadableNode
from cortex_git.index.preview import planned_version
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.operations.diff import compare
from cortex_git.operations.placing import keeping_permissions
from cortex_git.operations.recording.pending import Scope, refuse_waiting, waiting_at
from cortex_git.operations.write import Plan, Write, run_write
from cortex_git.reports import PlannedVersion
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store

Planned = TypeVar("Planned", bound=PlannedVersion)


class Step(NamedTuple):
    """A node's last version, which is None for a new node, and its path and bytes afterwards; no bytes if it goes."""

    last: Row | None
    path: str
    data: bytes | None


class Changes(NamedTuple):
    """The `steps` for nodes, and the bytes of `others`, which are no nodes. `exact` is as in `Plan`."""

    steps: Sequence[Step]
    message: Message
    others: Mapping[str, bytes | None] = {}
    exact: bool = True

    @property
    def plan(self) -> Plan:
        """The files to write and to remove, as one commit."""
        files: dict[str, bytes | None] = {last.path: None for last, _, _ in self.steps if last and last.live}
        files |= {path: data for _, path, data in self.steps if data is not None}
        return Plan({**files, **self.others}, self.message, self.exact)


def write_many(store: Store, planner: Callable[[View, Write], Changes], dry_run: bool) -> list[NodeVersion]:
    """Commit the changes that `planner` returns, and return the versions that this made, by path.

    A dry run makes the same checks but for the hooks, and returns a `PlannedVersion` for each. The planner is a
    question, and may be called more than once.
    """
    # Those of the last plan, which are given only if the write succeeds.
    notices: list[str] = []

    def action(write: Write) -> list[NodeVersion]:
        def planned(view: View) -> Changes:
            changes = planner(view, write)
            notices[:], view.notices[:] = view.notices, []
            return changes

        changes = write.ask(planned)
        if dry_run:
            check_dry_run(write, changes.plan)
            return write.ask(lambda view: _previews(view, changes))
        if changes.message.nodes and write.settle(changes.plan):
            changes = write.ask(planned)
        if not (changes.steps or changes.others):
            return []
        moves = {last.path: path for last, path, _ in changes.steps if last and last.path != path}
        with keeping_permissions(store, moves):
            commit = write.apply(changes.plan)
        return write.ask(lambda view: view.versions(view.made_by(commit)))

    versions = run_write(store, action)
    for notice in dict.fromkeys(notices):
        store.notify(notice)
    return versions


def check_dry_run(write: Write, plan: Plan) -> None:
    """Raise the error that committing a plan would, unless it would be a hook's. Nothing is recorded."""
    write.check(plan)
    paths, allow_secret = plan.files, plan.message.allow_secret
    waiting = write.ask(lambda view: waiting_at(view, write.store, paths, allow_secret=allow_secret))
    refuse_waiting(Scope(including=paths), waiting)


def _previews(view: View, changes: Changes) -> list[NodeVersion]:
    view.notices += (f"{path} would be written too" for path in changes.others)
    steps = sorted(changes.steps, key=lambda step: step.path)
    return [preview(view, step, changes.message, PlannedVersion) for step in steps]


def preview(view: View, step: Step, message: Message, kind: type[Planned]) -> Planned:
    """Return the version that a step would make."""
    new = planned_version(view, *step, message, restores=message.restores)
    return view.record(new, kind, diff=compare(view, step.last, new, new))


def rewritten(view: View, rows: Sequence[Row], change: Callable[[Row, bytes], bytes]) -> list[Step]:
    """Return a step for each of these current versions whose bytes `change` changes."""
    steps, files = [], list(view.read_blobs([row.blob for row in rows]))
    for done, (row, data) in enumerate(zip(rows, files, strict=True), 1):
        with naming(row):
            if (new := change(row, old := data or view.data(row))) != old:
                steps.append(Step(row, row.path, new))
        view.progress("changing nodes", done, len(rows))
    return steps


@contextmanager
def naming(row: Row) -> Iterator[None]:
    """Put a node's path in the errors about it, so that the user can tell which of many stopped a write."""
    try:
        yield
    except (InvalidInput, UnreadableNode) as error:
        raise type(error)(f"nothing was changed, since in {row.path} {error.message}", error.hint) from None
