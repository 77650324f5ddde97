"""Getting the edits that `pending.py` chose ready for a commit: storing them, and putting them to git's hooks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cortex_git.errors import HookRefused
from cortex_git.index.view import View
from cortex_git.operations.recording import pending
from cortex_git.operations.recording.pending import REFUSED, Edit, Refusals
from cortex_git.storage.git.repository import REGULAR, Entry, Move
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.worktree.files import stamp
from cortex_git.storage.worktree.hooks import COMMIT_MSG, PRE_COMMIT
from cortex_git.storage.worktree.scan import Scan
from cortex_git.store import Store

# Words a commit of these edits.
Describe = Callable[[Sequence[Edit]], Message]

_BATCH_BYTES = 16 << 20
# A hook that refuses everything must not be run twice for each of a thousand edits.
_MOST_RUNS = 64


class Stored(NamedTuple):
    """An edit whose blob is in git, and how it differs from HEAD."""

    edit: Edit
    moves: list[Move]


def move_for(store: Store, head: str | None, path: str, blob: str | None, *, on_disk: bool) -> Iterator[Move]:
    """Yield the move that gives a path this blob, or with None removes it, unless HEAD has it so."""
    old = store.repository.entry(head, path)
    mode = old.mode if old and old.mode & REGULAR == REGULAR else REGULAR
    if (new := None if blob is None else Entry(blob, mode)) != old:
        yield Move(path, old, new, on_disk)


def store_edits(view: View, store: Store, scan: Scan, edits: Sequence[Edit]) -> list[Stored]:
    """Write the edits' blobs, a few megabytes at a time. A file that cannot be read is left out."""
    # A path that one node leaves is not emptied while another stands there.
    occupied = {row.path for row in view.pending() if row.live}
    stored, batch, size = [], [], 0
    for edit in edits:
        if edit.row:
            blob, data = (edit.row.blob, view.data(edit.row)) if edit.row.live else (None, None)
        elif (found := pending.read(store, scan, edit.path)) and not found.problem:
            blob, data = found.blob, found.data
        else:
            continue
        blobs: dict[str, str | None] = {path: None for path in edit.paths if path not in occupied}
        if blob and data is not None:
            blobs[edit.path] = blob
            batch.append(data)
            store.blobs.keep(blob, data)
            if (size := size + len(data)) > _BATCH_BYTES:
                store.repository.add_blobs(batch)
                batch, size = [], 0
        moves = [move for each in blobs.items() for move in move_for(store, scan.head, *each, on_disk=True)]
        stored.append(Stored(edit, moves))
    store.repository.add_blobs(batch)
    return stored


def without_orphans(stored: Sequence[Stored]) -> list[Stored]:
    """Leave out each attachment whose only links are in edits that are not among these."""
    paths = {each.edit.path for each in stored}
    return [each for each in stored if not each.edit.linked_from or paths.intersection(each.edit.linked_from)]


class Vetting:
    """Finds the edits that the hooks accept, so that one refused edit holds no other back.

    `refused` collects the others, each with the hook's refusal, or None for one that was refused before.
    """

    def __init__(self, store: Store, describe: Describe) -> None:
        self._store = store
        self._describe = describe
        self._runs = 0
        self._stamps: dict[str, str] = {}
        self.refused: list[tuple[Edit, HookRefused | None]] = []

    def run(
        self, stored: list[Stored], asks_again: Callable[[Edit], bool]
    ) -> tuple[list[Stored], Message | None]:
        """Return the accepted edits as the hooks left them, and their commit's message unless there are none."""
        store, before = self._store, Refusals(self._store)
        hooks = [stamp(file) for file in store.hooks.installed().values()]
        known = before.keys if hooks == before.hooks else set()
        fresh = [each for each in stored if each.edit.key not in known or asks_again(each.edit)]
        asked = {each.edit.path for each in fresh}
        self.refused += [(each.edit, None) for each in stored if each.edit.path not in asked]
        self._stamps = {each.edit.path: self._stamp(each) for each in fresh}
        passed, message = without_orphans(self._passing(without_orphans(fresh))), None
        if passed:
            try:
                message = store.hooks.check(_moves(passed), self._message(passed), [COMMIT_MSG]).message
            except HookRefused as error:
                self.refused += [(each.edit, error) for each in passed]
                passed = []
        judged = self._runs <= _MOST_RUNS or not passed
        keys = {edit.key for edit, _ in self.refused if judged}
        before.save(hooks, (known - {each.edit.key for each in stored}) | keys)
        self.refused = [(edit._replace(wait=REFUSED), error) for edit, error in self.refused]
        return passed, message

    def _passing(self, stored: list[Stored]) -> list[Stored]:
        """Run pre-commit on the edits, and if it refuses, on each half of them in turn."""
        if not stored:
            return []
        self._runs += 1
        try:
            verdict = self._store.hooks.check(_moves(stored), Message(""), [PRE_COMMIT])
        except HookRefused as error:
            if len(stored) == 1 or self._runs > _MOST_RUNS:
                self.refused += [(each.edit, error) for each in stored]
                return []
            # A hook that mends a file and then fails would pass the file next time, while we stage the old bytes.
            mended = {each.edit.path for each in stored if self._stamp(each) != self._stamps[each.edit.path]}
            mended = {path for path in mended if self._differs(path, stored)}
            self.refused += [(each.edit, error) for each in stored if each.edit.path in mended]
            rest = [each for each in stored if each.edit.path not in mended]
            half = 0 if mended else len(rest) // 2
            return self._passing(rest[:half]) + self._passing(rest[half:])
        after = {move.path: move for move in verdict.moves}
        return [Stored(edit, [after[move.path] for move in moves]) for edit, moves in stored]

    def _stamp(self, stored: Stored) -> str:
        return stamp(self._store.location.root / stored.edit.path)

    def _differs(self, path: str, stored: Sequence[Stored]) -> bool:
        new = next((move.new for move in _moves(stored) if move.path == path), None)
        return not self._store.transaction.files.holds(path, new)

    def _message(self, stored: Sequence[Stored]) -> Message:
        return self._describe([each.edit for each in stored])


def _moves(stored: Sequence[Stored]) -> list[Move]:
    return [move for each in stored for move in each.moves]
