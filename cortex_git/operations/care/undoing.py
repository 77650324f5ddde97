"""Undo: taking chosen commits back in one new commit, or showing what that would do."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TypeVar

from cortex_git import when
from cortex_git.errors import WriteRefused
from cortex_git.index.rows import Row
from cortex_git.index.schema import FOREVER
from cortex_git.index.view import View
from cortex_git.model import NodeDiff, NodeVersion
from cortex_git.notes.conflicts import has_conflict
from cortex_git.notes.naming import is_node
from cortex_git.notes.parse import parse
from cortex_git.operations import comparing, writing
from cortex_git.operations.care import choosing
from cortex_git.operations.care.choosing import Choice, Target
from cortex_git.operations.care.reversing import LISTED, Reversal, Step
from cortex_git.operations.writing import Plan, Write
from cortex_git.storage import trailers
from cortex_git.storage.blobs import blob_id
from cortex_git.storage.repository import translated
from cortex_git.storage.trailers import Message
from cortex_git.store import Store

Result = TypeVar("Result")


def undo(store: Store, choice: Choice, message: Message, *, skip_conflicts: bool) -> list[NodeVersion]:
    chosen: list[Target] = []

    def plan(view: View) -> Plan:
        # Chosen once: when a write starts again, the last commit may be the hand edits that it just recorded.
        if not chosen:
            chosen.append(_target(view, choice))
        return Reversal(store, view, chosen[0], skip_conflicts).plan(message)

    def action(write: Write) -> list[NodeVersion]:
        planned = write.ask(plan)
        commit = write.apply(planned) if planned.files else None
        if others := sum(not is_node(path) for path in planned.files):
            store.notify(f"took back {others} attachment{'s' * (others != 1)}")
        return write.ask(lambda view: view.versions(view.made_by(commit)))

    return writing.run(store, action)


def versions(store: Store, choice: Choice, message: Message, *, skip_conflicts: bool) -> list[NodeVersion]:
    """The versions that `undo` would make."""
    return _dry_run(
        store, choice, message, skip_conflicts, lambda view, _, new: view.record(new, NodeVersion)
    )


def diffs(store: Store, choice: Choice, *, skip_conflicts: bool) -> list[NodeDiff]:
    """What `undo` would change."""
    return _dry_run(
        store,
        choice,
        Message(""),
        skip_conflicts,
        lambda view, old, new: comparing.compare(view, old, new, new),
    )


def _dry_run(
    store: Store,
    choice: Choice,
    message: Message,
    skip_conflicts: bool,
    describe: Callable[[View, Row, Row], Result],
) -> list[Result]:
    def question(view: View) -> list[Result]:
        reversal = Reversal(store, view, _target(view, choice), skip_conflicts)
        label, preview = reversal.plan(message).message, _Preview(view)
        view.notices += (
            f"{path} would {'go' if data is None else 'be restored'} too"
            for path, data in list(reversal.others.items())[:LISTED]
        )
        if len(reversal.others) > LISTED:
            view.notices.append(f"and so would {len(reversal.others) - LISTED} more attachments")
        return [describe(preview, step.row, preview.after(step, label)) for step in reversal.steps]

    trailers.check(message)
    with translated():
        return store.read(question)


def _target(view: View, choice: Choice) -> Target:
    chosen = choosing.target(view, choice)
    if set(chosen.commits) & set((view.db.get("shallow") or "").split()):
        raise WriteRefused(
            f"this shallow clone does not hold what came before {chosen.name}",
            "`git fetch --unshallow` gets it",
        )
    if choice == Choice():
        commit = chosen.commits[0]
        writer, run = view.db.execute(
            "SELECT created_by, run FROM commits WHERE oid = ?", (commit,)
        ).fetchone()
        if writer == "migration" and not run:
            raise WriteRefused(
                "the last change is the one by which `cortex init` took in your notes",
                f"to take it back all the same, which deletes them, run `cortex undo {commit[:8]}`",
            )
        if run and view.db.value("SELECT 1 FROM commits WHERE run = ? AND oid != ?", run, commit):
            view.notices.append(f"this is only the last change in run {run}, all of which `--run` takes back")
    return chosen


class _Preview(View):
    """A view that also holds the versions which an undo would make."""

    def __init__(self, view: View) -> None:
        super().__init__(view.source)
        self._planned: dict[str, bytes] = {}
        self._now = when.now()

    def after(self, step: Step, message: Message) -> Row:
        row = step.row._replace(
            number=step.row.number + 1,
            made_from=step.row.number,
            valid_from=self._now,
            valid_until=FOREVER,
            recorded=self._now,
            commit=None,
            author=None,
            created_by=message.created_by or "user",
            run=message.run,
            message=message.text,
        )
        if step.data is None:
            return row._replace(live=False, change="deleted")
        note = parse(step.data)
        self._planned[blob := blob_id(step.data)] = step.data
        return row._replace(
            id=row.id if note.id == row.own_id else note.id or row.derived_id,
            path=step.path,
            live=True,
            change="restored",
            blob=blob,
            own_id=note.id,
            own_title=note.title,
            status=note.status,
            tags=json.dumps(note.tags),
            metadata=json.dumps(note.metadata),
            body_start=note.body_start,
            conflict=has_conflict(step.data, note),
        )

    def _pending(self, row: Row) -> bytes | None:
        return self._planned[row.blob] if row.blob in self._planned else super()._pending(row)
