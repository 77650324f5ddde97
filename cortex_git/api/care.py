"""The methods that take changes back and look after a base."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cortex_git.api.base import OpenBase
from cortex_git.model import NodeDiff, NodeVersion
from cortex_git.storage.trailers import Message
from cortex_git.when import When

if TYPE_CHECKING:
    from cortex_git.operations.care.blaming import BlamedLine
    from cortex_git.operations.care.doctoring import Checkup
    from cortex_git.operations.care.purging import PurgeReport


class Care(OpenBase):
    def undo(
        self,
        commit: str | None = None,
        *,
        of_run: str | None = None,
        of_writer: str | None = None,
        since: When | None = None,
        until: When | None = None,
        dry_run: bool = False,
        skip_conflicts: bool = False,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> list[NodeVersion]:
        """Take back the last change, a commit, a run, or what a writer did since a time, in one new commit.

        Later changes stay. Where one is in the way this raises `UndoConflict` and changes nothing, or with
        `skip_conflicts` leaves that node alone. A `dry_run` gives the versions that it would make.
        """
        from cortex_git.operations.care import choosing, undoing

        act = undoing.versions if dry_run else undoing.undo
        choice = choosing.Choice(commit, of_run, of_writer, since, until)
        return act(
            self._store, choice, Message(message or "", created_by, run), skip_conflicts=skip_conflicts
        )

    def diff_undo(
        self,
        commit: str | None = None,
        *,
        of_run: str | None = None,
        of_writer: str | None = None,
        since: When | None = None,
        until: When | None = None,
        skip_conflicts: bool = False,
    ) -> list[NodeDiff]:
        """What the same `undo` would change in each node, by path."""
        from cortex_git.operations.care import choosing, undoing

        choice = choosing.Choice(commit, of_run, of_writer, since, until)
        return undoing.diffs(self._store, choice, skip_conflicts=skip_conflicts)

    def diff_changes(
        self,
        commit: str | None = None,
        *,
        of_run: str | None = None,
        of_writer: str | None = None,
        since: When | None = None,
        until: When | None = None,
    ) -> list[NodeDiff]:
        """What the commits that `undo` would choose did. A node has several diffs if others changed it between."""
        from cortex_git.operations.care import choosing

        choice = choosing.Choice(commit, of_run, of_writer, since, until)
        return self._store.read(lambda view: choosing.diffs(view, choice))

    def blame(self, node: str, *, at: When | None = None) -> list[BlamedLine]:
        """Each line of the node's file, now or then, with the version that wrote it."""
        from cortex_git.operations.care import blaming

        return self._store.read(lambda view: blaming.lines(view, self._name(node), at))

    def purge(
        self,
        node: str | None = None,
        *,
        text: str | None = None,
        dry_run: bool = False,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> PurgeReport:
        """Remove a node, or replace a text, in all of history and everything else in the repository.

        This cannot be undone, and it asks no question: a `dry_run` says what would go.
        """
        from cortex_git.operations.care import purging

        name = None if node is None else self._name(node)
        return purging.purge(
            self._store, name, text, Message(message or "", created_by, run), dry_run=dry_run
        )

    def doctor(self, *, rebuild: bool = False) -> Checkup:
        """Check the repository, the index against git, and the notes. `rebuild` first makes the index again."""
        from cortex_git.operations.care import doctoring

        return doctoring.doctor(self._store, rebuild=rebuild)
