"""The history as a person reviews it: in runs, each of which is what one writer did at a sitting."""

from __future__ import annotations

from contextlib import suppress

from cortex_git import when
from cortex_git.errors import UndoConflict
from cortex_git.index import changes, sittings
from cortex_git.index.sittings import Sitting
from cortex_git.index.view import View
from cortex_git.operations.browse import instant_of
from cortex_git.operations.read import window
from cortex_git.operations.undo.revert import Reversal
from cortex_git.operations.undo.select import Choice, Target, changed_stretches, select_target
from cortex_git.reports import Run
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.store import Store


def runs(
    store: Store,
    *,
    at: when.When | None = None,
    created_by: str | None = None,
    author: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> list[Run]:
    """The runs begun by then, whole and newest first. A commit outside any run counts as one.

    A label makes a run for each writer and author, and a new one after a pause of six hours.
    """

    def question(view: View) -> list[Run]:
        end = instant_of(view, view.moment(at, blended=False))
        selection = changes.select(view, created_by=created_by, author=author)._replace(end=end)
        return [_run(store, view, each) for each in sittings.newest(view, selection, *window(limit, offset))]

    return store.read(question)


def run_of(store: Store, commit: str) -> Run | None:
    """The run that a commit is in, or None if it made no version."""

    def question(view: View) -> Run | None:
        sitting = sittings.of_commit(view, select_target(store, view, Choice(commit)).commits[0])
        return sitting and _run(store, view, sitting)

    return store.read(question)


def _run(store: Store, view: View, sitting: Sitting) -> Run:
    """Describe a run, with the nodes that its diffs show and whether it has been undone."""
    run = sittings.describe(view, sitting)
    target = Target(sitting.commits, "the run", parent=sitting.merged_into)
    # A merge brings more than its own versions, and a change that another branch made first is no version at all.
    touched = {each.node for each in changes.transitions(view, target.commits, target.selection)}
    if sitting.merged_into or len(touched) > run.nodes:
        brought = sorted(
            (each[-1].after for each in changed_stretches(view, target)), key=lambda row: row.path
        )
        titles, deleted = (
            [row.title for row in brought[: sittings.TITLES]],
            sum(not row.live for row in brought),
        )
        run = run._replace(nodes=len(brought), titles=titles, deleted=deleted)
    if sitting.commits and sittings.may_be_undone(view, sitting):
        said = len(view.notices)
        with suppress(UndoConflict), wrap_git_errors():
            run = run._replace(undone=not Reversal(store, view, target, False).steps)
        del view.notices[said:]
    return run
