"""The one path that every write takes: lock, plan, record the hand edits, commit, and update the index.

An operation calls `run_write` with a function. That function asks the index what it needs through `Write.ask`,
builds a `Plan`, and gives it to `Write.apply`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import NamedTuple, TypeVar

from cortex_git import limits, when
from cortex_git.errors import InvalidPath, LimitExceeded, NodeLocked, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index import names
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.operations import attachments
from cortex_git.storage.git import packing, trailers
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.process import detached
from cortex_git.storage.git.repository import REGULAR, Entry, Move, wrap_git_errors
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.scan import Scan
from cortex_git.storage.worktree.transaction import Raced
from cortex_git.store import Store

Result = TypeVar("Result")

_TRIES = 6


class Plan(NamedTuple):
    """One commit to make. `files` has each path's new bytes, or None to remove it.

    `exact` says that the bytes come from git, and so need no line-end conversion.
    """

    files: Mapping[str, bytes | None]
    message: Message
    exact: bool = False


class Write:
    """A base that is locked for writing. After each method, the files, git and the index agree.

    `scan` is the work tree's state, and moves on with each commit.
    """

    def __init__(self, store: Store, scan: Scan) -> None:
        self.store = store
        self.scan = scan

    def ask(self, question: Callable[[View], Result]) -> Result:
        """Answer a question from the base as this write has left it so far."""
        return self.store.ask(question)

    def apply(self, plan: Plan) -> str | None:
        """Record the hand edits in a commit of their own, and then commit the plan. Returns its commit, or None if
        it changes nothing.
        """
        trailers.check(plan.message)
        contents = self.prepared(plan.files, exact=plan.exact)
        self.record(including=plan.files)
        if not (moves := self._moves(contents, on_disk=False)):
            return None
        linked = attachments.linked_from(self.store, self.scan, contents)
        return self._commit(moves + self._moves(linked, on_disk=True), {**contents, **linked}, plan.message)

    def prepared(self, wanted: Mapping[str, bytes | None], *, exact: bool = False) -> dict[str, bytes | None]:
        """Raise an error unless every one of these files may be written. Returns the bytes that git would store
        for them.
        """
        repository = self.store.repository
        contents: dict[str, bytes | None] = {}
        for path, data in wanted.items():
            check_scope(self.store, path)
            files.check_writable(self.store.location.root, path)
            converted = repository.to_git(path, data or b"")
            contents[path] = data if data is None or exact else converted
            if is_node(path) and len(data or b"") > limits.NODE_BYTES:
                raise LimitExceeded(f"a node may have at most {limits.NODE_BYTES >> 20} MB", "split it")
            if (
                data is not None
                and not repository.entry(self.scan.head, path)
                and repository.is_ignored(path)
            ):
                raise InvalidPath(f"git ignores {path}", "choose another path, or change .gitignore")
        if self.store.restrictions.honour_locks:
            self.ask(lambda view: _check_unlocked(view, wanted))
        return contents

    def record(
        self,
        message: Message | None = None,
        *,
        including: Collection[str] = (),
        deletions: bool = False,
        staged: bool = False,
    ) -> str | None:
        """Commit the hand edits. Returns the commit, or None if there are none.

        Without a `message`, they are recorded as `editor` and the user gets a notice. Files that the user has
        staged with git wait unless `staged` is set, and many deletions at once unless `deletions` is. A path in
        `including` never waits.
        """
        # A proposal holds only its writer's changes.
        if not self.scan.dirty or self.store.restrictions.propose is not None:
            return None

        def chosen(view: View) -> tuple[list[Row], dict[str, bytes | None], dict[str, int]]:
            rows = view.pending()
            hold = not deletions and sum(not row.live for row in rows) > limits.DELETIONS
            taken, times = [], {}
            contents: dict[str, bytes | None] = {}
            for row in rows:
                paths = _paths(view, row)
                waits = not staged and any(
                    self.scan.dirty[path].staged for path in paths if path in self.scan.dirty
                )
                if any(path in including for path in paths) or not (waits or (hold and not row.live)):
                    taken.append(row)
                    contents |= {path: None for path in paths if path not in contents}
                    if row.live:
                        contents[row.path] = view.data(row)
                    if row.live or row.path not in times:
                        times[row.path] = row.valid_from
            # A path that one node leaves is not emptied while another node, held back, stands there.
            held = {row.path for row in rows if row.live} - {row.path for row in taken if row.live}
            contents = {path: data for path, data in contents.items() if path not in held}
            return (
                taken,
                contents | attachments.linked(view, self.store, self.scan, staged=staged),
                times,
            )

        rows, contents, times = self.ask(chosen)
        if not (moves := self._moves(contents, on_disk=True)):
            return None
        edits = f"{len(rows)} hand edit{'s' * (len(rows) != 1)}" if rows else "linked attachments"
        label = message or Message("", "editor")
        text = label.text or (
            f"{_VERBS.get(rows[0].change, 'Edit')} {one_line(rows[0].title)}"
            if len(rows) == 1
            else f"Record {edits}"
        )
        commit = self.commit_on_disk(contents, dated(label._replace(text=text), times), moves)
        if not message:
            self.store.notify(f"recorded {edits}")
        return commit

    def commit_on_disk(
        self, contents: Mapping[str, bytes | None], message: Message, moves: Sequence[Move] | None = None
    ) -> str:
        """Commit files that are in the work tree already, and return the commit."""
        return self._commit(moves or self._moves(contents, on_disk=True), contents, message)

    def _moves(self, contents: Mapping[str, bytes | None], *, on_disk: bool) -> list[Move]:
        """Compare these files with HEAD, and return a move for each that differs."""
        moves = []
        for path, data in contents.items():
            old = self.store.repository.entry(self.scan.head, path)
            mode = old.mode if old and old.mode & REGULAR == REGULAR else REGULAR
            if (new := None if data is None else Entry(self.store.repository.blob_id(data), mode)) != old:
                moves.append(Move(path, old, new, on_disk))
        return moves

    def _commit(self, moves: Sequence[Move], contents: Mapping[str, bytes | None], message: Message) -> str:
        repository, made = self.store.repository, list[Commit]()

        def build() -> str:
            repository.add_blobs([contents[move.path] or b"" for move in moves if move.new])
            for move in moves:
                if move.new:
                    self.store.blobs.keep(move.new.blob, contents[move.path])
            parents = [self.scan.head] if self.scan.head else []
            made.append(repository.commit(parents, {move.path: move.new for move in moves}, message))
            return made[0].id

        self.advance(moves, build, message.text, made)
        return made[0].id

    def move_to(self, commit: str, reason: str) -> None:
        """Move the branch and the files to a commit that exists already, such as a merge or an import."""
        self.advance(self.store.repository.moves(self.scan.head, commit), lambda: commit, reason)

    def advance(
        self, moves: Sequence[Move], build: Callable[[], str], reason: str, made: Sequence[Commit] = ()
    ) -> None:
        """Move the files and the branch to a new commit, and update the index.

        `build` writes that commit and returns its id, and `moves` is how it differs from HEAD. `reason` goes in
        git's reflog. `made` has the new commits once `build` has run, if the caller knows them.
        """
        scan = self.store.transaction.advance(self.scan, moves, build, one_line(reason))
        self.store.freshness.adopt(scan, {move.path: move.new and move.new.blob for move in moves})
        self.scan = self.store.refresh(scan, made)
        packing.pack_if_due(self.store.location, self.store.git)


_VERBS = {"created": "Add", "deleted": "Delete", "renamed": "Rename", "restored": "Restore"}


def run_write(store: Store, action: Callable[[Write], Result], *, initialising: bool = False) -> Result:
    """Lock the base, call `action` with it, and return the result.

    **The action may be called more than once**: it starts again if an editor or plain git changes something
    meanwhile. So that bad input changes nothing, it must check everything before its first commit. It can, because
    pending versions already have the numbers that they will keep. `initialising` is for `init`, which writes
    before there is a base.
    """
    if store.restrictions.read_only:
        raise WriteRefused("this base was opened read-only", "open it again without that")
    with store.locked(), wrap_git_errors():
        for attempt in range(_TRIES):
            try:
                with _held(store, exclusive=attempt > 0, initialising=initialising) as write:
                    return action(write)
            except Raced as race:
                error = race.error
                store.freshness.distrust()
        raise error


@contextmanager
def _held(store: Store, *, exclusive: bool, initialising: bool) -> Iterator[Write]:
    """Bring the index up to date, check that the base can take a write, and yield the `Write`.

    With `exclusive`, git's own lock is held throughout.
    """
    root = store.location.root
    not_a_base = WriteRefused(
        f"{root} is not a base yet, so it can only be read", Hint("run ", Command("init"), " there")
    )
    if not initialising and not store.location.config():
        raise not_a_base
    if not store.is_locked:
        raise WriteRefused(f"{store.location.git_dir} cannot be written to", "check the permissions")
    # Plain git fails while we hold its lock, so only a write that lost a race holds it from the start.
    with store.locks.gits() if exclusive else nullcontext():
        scan = store.refresh()
        if operation := store.repository.operation():
            end = "git bisect reset" if operation == "bisect" else f"git {operation} --abort"
            raise WriteRefused(f"git is in the middle of a {operation}", f"finish it, or run `{end}`")
        if scan.branch is None:
            raise detached()
        if not initialising and not store.repository.entry(scan.head, CONFIG_FILE):
            raise not_a_base
        yield Write(store, scan)


def labelled(
    *,
    created_by: str = "user",
    run: str | None = None,
    message: str | None = None,
    no_verify: bool = False,
    allow_secret: bool = False,
) -> Message:
    """Turn a caller's `WriteOptions` into the message of its commit."""
    label = Message(message or "", created_by, run, no_verify=no_verify, allow_secret=allow_secret)
    if trailers.is_agent(created_by) and (no_verify or allow_secret):
        raise WriteRefused(
            "an agent can neither skip the repository's hooks nor commit a credential",
            "leave that option out, or ask a person to make this change",
        )
    return label


def check_scope(store: Store, path: str) -> None:
    """Refuse a path outside the folder that the base was opened on."""
    if not path.startswith(scope := store.location.scope):
        raise InvalidPath(f"{path} is outside {scope}, the only folder that is open", "choose a path in it")


def _check_unlocked(view: View, paths: Collection[str]) -> None:
    """Refuse a write to a node that says `locked: true`."""
    for path in paths:
        for row in names.at_path(view, path):
            fields = {name.lower(): str(value).lower() for name, value in json.loads(row.metadata).items()}
            # What cannot be parsed may have been meant as a lock.
            unread = row.problem and re.search(rb"(?im)^locked *: *(true|yes|on)", view.data(row))
            if unread or fields.get("locked") in ("true", "yes", "on"):
                raise NodeLocked(f'"{row.title}" is locked', "ask its owner to take `locked: true` out of it")


def _paths(view: View, row: Row) -> set[str]:
    """The paths that a version touched: its own, and the one that it left."""
    before = view.numbered(row.node, row.made_from)
    return {row.path, before.path} if before and before.live else {row.path}


def dated(message: Message, times: Mapping[str, int]) -> Message:
    """Return the message with a time for each path, in one trailer if they all agree."""
    if len(distinct := set(times.values())) > 1:
        return message._replace(times=times)
    return message._replace(time=distinct.pop() if distinct else when.now())


def one_line(text: str) -> str:
    """Return text as it can stand in a commit's subject: short, printable and on one line."""
    return "".join(char for char in " ".join(text[:200].split()) if char.isprintable())
