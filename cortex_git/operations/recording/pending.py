"""Which changed files a recording takes, and why each of the others waits.

Nothing is taken because of what someone else wrote: not for a teammate's or an agent's link, and not because a
pulled `.gitignore` stopped hiding it.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from cortex_git import limits
from cortex_git.errors import HookRefused, SecretRefused, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index.queries import WrittenLink
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.credentials import masked
from cortex_git.notes.paths import is_hidden, is_node
from cortex_git.operations import credentials
from cortex_git.operations.recording import attachments
from cortex_git.operations.recording.attachments import Linked, is_binary, is_board, is_media
from cortex_git.operations.recording.losses import Losses
from cortex_git.storage.worktree import files, hand_edits
from cortex_git.storage.worktree.hand_edits import HandEdit
from cortex_git.storage.worktree.hooks import COMMIT_MSG
from cortex_git.storage.worktree.scan import Scan
from cortex_git.store import Store


class Scope(NamedTuple):
    """What a recording is asked to take.

    `named` has the files and folders that a person asked for, which are taken whatever their kind or origin. With
    `only`, nothing else is, but for what they link to. `including` has the paths that a write is about to change.
    Those and the named ones do not wait for `staged` or `deletions`. `links` gives the links that a person's write
    is about to add. `by_agent` leaves every attachment to a person. `insists` asks the hooks again about
    what they have refused, and repeats every notice.
    """

    named: Collection[str] = ()
    including: Collection[str] = ()
    only: bool = False
    staged: bool = False
    deletions: bool = False
    allow_secret: bool = False
    by_agent: bool = False
    insists: bool = False
    is_sync: bool = False
    links: Callable[[View], Iterable[WrittenLink]] | None = None

    def names(self, edit: Edit) -> bool:
        """Whether a person named this edit's file, or a folder above it."""
        return bool(self.named) and any(
            each in self.named for path in edit.paths for each in (path, *files.folders_of(path), ".")
        )

    def asks_for(self, edit: Edit) -> bool:
        """Whether a person named this edit, or a write is about to change its file."""
        return self.names(edit) or any(path in self.including for path in edit.paths)


class Wait(NamedTuple):
    """Why an edit is not recorded, and the options of `record` that take it; None if it must be named."""

    cause: str
    options: str | None = None

    def advice(self, path: str) -> Hint:
        """Return the command that records the file at this path."""
        import shlex

        named = shlex.quote(f"./{path}" if path.startswith("-") else path)
        words = named if self.options is None else self.options.replace("PATH", named)
        return Hint(Command("record", words), " takes it")


_ALLOW_SECRET = "PATH --allow-secret"
_MOST_NAMED = 5
STAGED = Wait("is staged with git", "")
DELETED = Wait("is one of many deletions at once", "--deletions")
UNCOVERED = Wait("was ignored until a change to .gitignore that was not made here")
NOT_MEDIA = Wait("is linked, but is no picture, sound, video or document")
NOT_LINKED_HERE = Wait("is linked, but not by a person on this clone")
REFUSED = Wait("was refused by a git hook", "PATH --no-verify")
_UNWORDED = REFUSED._replace(options="PATH -m MESSAGE")


class Edit(NamedTuple):
    """A changed file, with its pending version if it is a node, and the path that it `left` if it moved.

    `state` changes when the file does, and is empty if it is gone. An attachment that is taken only because of
    pending links has the paths of their files in `linked_from`.
    """

    path: str
    state: str
    row: Row | None = None
    left: str | None = None
    linked_from: Collection[str] = ()
    wait: Wait | None = None

    @property
    def paths(self) -> list[str]:
        return [self.path, self.left] if self.left else [self.path]

    @property
    def key(self) -> str:
        """Identifies this state of this file, without giving its name away."""
        import hashlib

        return hashlib.sha256(f"{self.path}\0{self.state}".encode()).hexdigest()[:16]


class Survey:
    """The `edits` in a work tree, as a recording with some scope sees them. It must not outlive its view."""

    def __init__(self, view: View, store: Store, scan: Scan, scope: Scope) -> None:
        self._view = view
        self._store = store
        self._scan = scan
        self._scope = scope
        others = {path for path in scan.dirty if not (is_node(path) or path.endswith("/"))}
        # A hidden file such as `.env` is taken only by its own name.
        self._others = {path for path in others if not is_hidden(path) or path in scope.named}
        edits = [*map(self._of_node, view.pending()), *self._unlinked()]
        # A path that one node leaves is not lost while another stands there.
        edited = {edit.path: bool(edit.state) for edit in sorted(edits, key=lambda edit: edit.state)}
        self._wiped = Losses(store.location).held(view, scan, edited, is_sync=scope.is_sync)
        self.edits = self._judged([edit for edit in edits if not scope.only or scope.asks_for(edit)])
        self._others -= {path for edit in edits for path in edit.paths}
        self.edits += self._judged(list(self._linked()))

    def _of_node(self, row: Row) -> Edit:
        before = self._view.numbered(row.node, row.made_from)
        left = before.path if before and before.live and before.path != row.path else None
        return Edit(row.path, row.blob if row.live else "", row, left)

    def _of_file(self, path: str) -> Edit:
        return Edit(path, files.stamp(self._store.location.root / path))

    def _unlinked(self) -> Iterator[Edit]:
        """Yield the files that are taken without a link: named ones, Obsidian's own, and media that git tracks."""
        dirty, scope = self._scan.dirty, self._scope
        media = [] if scope.by_agent else [self._of_file(path) for path in self._others if is_media(path)]
        gone = {edit.path: dirty[edit.path].committed for edit in media if not edit.state}
        by_content = {(path.rpartition("/")[2], blob): path for path, blob in gone.items() if blob}
        lost_names, moved = {name for name, _ in by_content}, {}
        for edit in media:
            name = edit.path.rpartition("/")[2]
            if name in lost_names and not dirty[edit.path].committed:
                found = read(self._store, self._scan, edit.path)
                if left := by_content.pop((name, found.blob), None) if found and found.blob else None:
                    moved[edit.path] = left
        yield from (self._of_file(path)._replace(left=left) for path, left in moved.items())
        tracked = {edit.path for edit in media if dirty[edit.path].committed}
        for path in sorted(self._others - {*moved, *moved.values()}):
            if path in tracked or path in scope.named or is_board(self._store.location, path):
                yield self._of_file(path)

    def _linked(self) -> Iterator[Edit]:
        """Yield the other changed files that something links to."""
        if not self._others:
            return
        view, scope = self._view, self._scope
        linked = Linked(view, self._others)
        anyones = linked.by_any_node()
        planned: Collection[str] = ()
        typed: dict[str, set[str]] = {}
        awaited: Collection[str] = ()
        if not scope.by_agent and any(map(is_media, self._others)):
            planned = linked.by(scope.links(view) if scope.links else ())
            sources = {source for path in filter(is_media, anyones) for source in anyones[path]}
            typed = linked.by(self._typed_links(sources))
            rest = [path for path in filter(is_media, anyones) if path not in typed and path not in planned]
            awaited = linked.awaited({source for path in rest for source in anyones[path]})
        for path in sorted({*anyones, *planned, *typed}):
            edit = self._of_file(path)
            if is_media(path) and (path in planned or path in typed):
                yield edit._replace(linked_from=() if path in planned else typed[path])
            elif scope.names(edit):
                yield edit
            elif not scope.only:
                wait = NOT_MEDIA if not is_media(path) else None if path in awaited else NOT_LINKED_HERE
                yield edit._replace(wait=wait)

    def _typed_links(self, sources: Collection[str]) -> Iterator[WrittenLink]:
        """Yield the links that the edits which are taken add, to these nodes and to canvases."""
        for edit in self.edits:
            if edit.wait or not edit.state:
                continue
            if edit.row and edit.path in sources and edit.row.change != "restored":
                yield from attachments.links_added_by(self._view, edit.row)
            elif not edit.row and is_board(self._store.location, edit.path):
                before = {edit.path: b"".join(self._committed(edit))}
                yield from attachments.added_links(before, {edit.path: self._text(edit)})

    def _judged(self, edits: list[Edit]) -> list[Edit]:
        """Give each edit its reason to wait, if it has one."""
        scan, scope = self._scan, self._scope
        new = [
            edit.path
            for edit in edits
            if edit.state and not edit.wait and not scope.names(edit)
            if scan.dirty.get(edit.path) == (None, False)
        ]
        uncovered = self._store.ignore_rules.uncovered(scan, new)

        def reason(edit: Edit) -> Wait | None:
            if edit.path in uncovered:
                return UNCOVERED
            if found := self._credential(edit):
                return Wait(f"has {found}", _ALLOW_SECRET)
            if scope.asks_for(edit):
                return None
            if not scope.staged and any(scan.dirty[path].staged for path in edit.paths if path in scan.dirty):
                return STAGED
            return DELETED if edit.path in self._wiped and not scope.deletions else None

        return [edit if edit.wait else edit._replace(wait=reason(edit)) for edit in edits]

    def _credential(self, edit: Edit) -> str | None:
        if self._scope.allow_secret or not edit.state:
            return None
        state = self._scan.dirty.get(edit.path)
        if not (state and state.committed) and (kind := credentials.in_label(edit.path)):
            return f"{kind} in its name"
        if is_binary(edit.path):
            return None
        return credentials.added(
            self._store, self._text(edit), lambda: self._committed(edit), self._scan.head
        )

    def _text(self, edit: Edit) -> bytes:
        if edit.row:
            return self._view.data(edit.row)
        found = read(self._store, self._scan, edit.path)
        return (found and found.data) or b""

    def _committed(self, edit: Edit) -> list[bytes]:
        states = (self._scan.dirty.get(path) for path in edit.paths)
        blobs = [state.committed for state in states if state and state.committed]
        return [data or b"" for data in self._store.blobs.read_many(blobs)]


def read(store: Store, scan: Scan, path: str) -> HandEdit | None:
    """Read a changed file that is no node, as git would store it. Returns None if HEAD has it so after all."""
    committed = scan.dirty[path].committed
    return hand_edits.read(
        store.location.root, path, committed, limits.ATTACHMENT_BYTES, lambda: store.repository
    )


def waiting_at(view: View, store: Store, paths: Collection[str], *, allow_secret: bool = False) -> list[Edit]:
    """Return the hand edits at these paths that a write could not record first."""
    if not any(path in store.scan.dirty for path in paths):
        return []
    scope = Scope(including=paths, only=True, allow_secret=allow_secret)
    return [edit for edit in Survey(view, store, store.scan, scope).edits if edit.wait]


def refuse_waiting(scope: Scope, waiting: Iterable[Edit]) -> None:
    """Raise an error if a file that was asked for by its own path has to wait."""
    for edit in waiting:
        if edit.wait and any(path in scope.named or path in scope.including for path in edit.paths):
            error = SecretRefused if edit.wait.options == _ALLOW_SECRET else WriteRefused
            name = masked(edit.path)
            advice = Hint("mend the file, or if it should be shared as it is, ", edit.wait.advice(name))
            raise error(f"{name} {edit.wait.cause}, so it is not recorded", advice)


def report(
    store: Store, scope: Scope, waiting: Sequence[Edit], refused: Sequence[tuple[Edit, HookRefused | None]]
) -> None:
    """Name the edits that were held back, or raise a hook's refusal of one that was asked for by its own path.

    What waits as a matter of course, such as a staged file, is named only to one who `insists`.
    """
    for edit, error in refused:
        if error and any(path in scope.named or path in scope.including for path in edit.paths):
            raise HookRefused(error.hook, error.words, edit.path)
    held = [
        (
            edit._replace(wait=_UNWORDED) if error and error.hook == COMMIT_MSG else edit,
            f"was refused by the {error.hook} hook: {error.words}" if error else "",
        )
        for edit, error in refused
    ]
    usual = (DELETED,) if scope.insists else (DELETED, STAGED, NOT_MEDIA, NOT_LINKED_HERE)
    held += [(edit, "") for edit in waiting if edit.wait not in usual]
    tell = store.notify if scope.insists else store.notify_once
    for edit, cause in held[:_MOST_NAMED]:
        assert edit.wait
        name = masked(edit.path)
        tell(Hint(f"not recorded: {name} {cause or edit.wait.cause}; ", edit.wait.advice(name)))
    if len(held) > _MOST_NAMED:
        tell(Hint(f"{len(held) - _MOST_NAMED} more files wait; ", Command("status"), " lists them"))
    if (scope.insists or scope.is_sync) and (gone := sum(edit.wait == DELETED for edit in waiting)):
        count = f"{gone} deletions were" if gone > 1 else "1 deletion was"
        tell(Hint(f"{count} left pending; ", Command("record", "--deletions"), " records them"))


class Refusals:
    """The edits that the hooks last refused, so that `status` can name them and no write asks about them again.

    `hooks` has the stamps that the hooks' files had then, and `keys` each edit's `key`.
    """

    def __init__(self, store: Store) -> None:
        self._file = store.location.state_dir / "refused.json"
        self.hooks: list[str] = []
        self.keys: set[str] = set()
        with suppress(OSError, ValueError, TypeError):
            self.hooks, *keys = json.loads(self._file.read_bytes())
            self.keys = set(keys)

    def save(self, hooks: list[str], keys: set[str]) -> None:
        if (hooks, keys) != (self.hooks, self.keys):
            with suppress(OSError):
                self._file.write_text(json.dumps([hooks, *keys]))
