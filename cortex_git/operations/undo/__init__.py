"""Undo: taking chosen commits back in one new commit, or showing what that would do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, Unpack

from cortex_git import when
from cortex_git.errors import WriteRefused
from cortex_git.hints import Command, Hint, counted
from cortex_git.index import changes
from cortex_git.index.preview import planned_version
from cortex_git.index.rows import Row, state_of
from cortex_git.index.view import View
from cortex_git.model import NodeDiff, NodeVersion
from cortex_git.notes.paths import is_node
from cortex_git.operations.diff import compare
from cortex_git.operations.undo.revert import Reversal
from cortex_git.operations.undo.select import Choice, Target, changed_stretches, select_target
from cortex_git.operations.write import Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.storage.git import trailers
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store

Result = TypeVar("Result")

_LISTED = 8


def undo(
    store: Store,
    commit: str | None = None,
    *,
    of_run: str | None = None,
    of_writer: str | None = None,
    since: when.When | None = None,
    until: when.When | None = None,
    author: str | None = None,
    folder: str | None = None,
    dry_run: bool = False,
    skip_conflicts: bool = False,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Take back your own last change, a commit, a run, or what a writer did since a time, in one new commit.

    A git `author` or a `folder` selects as a writer does, and narrows the rest.

    Later changes stay. Where one is in the way this raises `UndoConflict` and changes nothing, or with
    `skip_conflicts` leaves that node alone. A `dry_run` gives the versions that it would make.
    """
    choice, message = Choice(commit, of_run, of_writer, since, until, author, folder), labelled(**options)
    if dry_run:
        return _dry_run(
            store, choice, message, skip_conflicts, lambda view, _, new: view.record(new, NodeVersion)
        )
    target = None

    def action(write: Write) -> list[NodeVersion]:
        nonlocal target
        # Chosen once: when a write starts again, the last commit may be the hand edits that it just recorded.
        target = chosen = target or write.ask(lambda view: _target(store, view, choice))
        planned = write.ask(lambda view: Reversal(store, view, chosen, skip_conflicts).plan(message))
        made = write.apply(planned) if planned.files else None
        if others := sum(not is_node(path) for path in planned.files):
            store.notify(f"took back {counted(others, 'attachment')}")
        return write.ask(lambda view: view.versions(view.made_by(made)))

    return run_write(store, action)


def diff_undo(
    store: Store,
    commit: str | None = None,
    *,
    of_run: str | None = None,
    of_writer: str | None = None,
    since: when.When | None = None,
    until: when.When | None = None,
    author: str | None = None,
    folder: str | None = None,
    skip_conflicts: bool = False,
) -> list[NodeDiff]:
    """What the same `undo` would change in each node, by path."""
    choice = Choice(commit, of_run, of_writer, since, until, author, folder)
    return _dry_run(
        store, choice, Message(""), skip_conflicts, lambda view, old, new: compare(view, old, new, new)
    )


def diff_changes(
    store: Store,
    commit: str | None = None,
    *,
    of_run: str | None = None,
    of_writer: str | None = None,
    since: when.When | None = None,
    until: when.When | None = None,
    author: str | None = None,
    folder: str | None = None,
) -> list[NodeDiff]:
    """What the commits that `undo` would choose did. A node has several diffs if others changed it between."""
    choice = Choice(commit, of_run, of_writer, since, until, author, folder)

    def question(view: View) -> list[NodeDiff]:
        stretches = changed_stretches(view, select_target(store, view, choice))
        found = sorted((each for node in stretches for each in node), key=lambda each: each.after.path)
        return [
            compare(view, *each, each.after) for each in found if state_of(each.before) != each.after.state
        ]

    return store.read(question)


def _dry_run(
    store: Store,
    choice: Choice,
    message: Message,
    skip_conflicts: bool,
    describe: Callable[[View, Row, Row], Result],
) -> list[Result]:
    def question(view: View) -> list[Result]:
        reversal = Reversal(store, view, _target(store, view, choice), skip_conflicts)
        label = reversal.plan(message).message
        view.notices += (
            f"{path} would {'go' if data is None else 'be restored'} too"
            for path, data in list(reversal.others.items())[:_LISTED]
        )
        if len(reversal.others) > _LISTED:
            view.notices.append(f"and so would {len(reversal.others) - _LISTED} more attachments")
        return [
            describe(view, step.row, planned_version(view, step.row, step.path, step.data, label))
            for step in reversal.steps
        ]

    trailers.check(message)
    with wrap_git_errors():
        return store.read(question)


def _target(store: Store, view: View, choice: Choice) -> Target:
    chosen = select_target(store, view, choice)
    if set(chosen.commits) & set(view.shallow_commits):
        raise WriteRefused(
            f"this shallow clone does not hold what came before {chosen.name}",
            "`git fetch --unshallow` gets it",
        )
    if choice == Choice() and (last := view.commit(commit := chosen.commits[0])):
        run = last.run
        if last.created_by == "migration" and not run:
            raise WriteRefused(
                Hint("the last change is the one by which ", Command("init"), " took in your notes"),
                Hint(
                    "to take it back all the same, which deletes them, run ", Command("undo", f"{commit[:8]}")
                ),
            )
        name = store.repository.stored_commit(commit).author_name.decode(errors="replace")
        view.notices.append(
            f"your last change is {chosen.name}, by {last.created_by} as {name} on {when.local(last.committed)}"
        )
        if run and changes.run_size(view, run) > 1:
            view.notices.append(f"this is only the last change in run {run}, all of which `--run` takes back")
    return chosen
