"""The one path that every write takes: lock, plan, check, record the hand edits, commit, and update the index.

An operation calls `run_write` with a function. That function asks the index what it needs through `Write.ask`,
builds a `Plan`, and gives it to `Write.apply`.
"""

from __future__ import annotations

import json
import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import NamedTuple, TypeVar

from cortex_git import limits, when
from cortex_git.errors import HookRefused, InvalidPath, LimitExceeded, NodeLocked, WriteRefused
from cortex_git.hints import Command, Hint, counted
from cortex_git.index import names
from cortex_git.index.queries import WrittenLink
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.operations import credentials
from cortex_git.operations.recording import attachments, pending, vetting
from cortex_git.operations.recording.losses import Losses
from cortex_git.operations.recording.pending import Edit, Scope, Survey
from cortex_git.operations.recording.vetting import Describe
from cortex_git.storage.git import packing, trailers
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.process import detached
from cortex_git.storage.git.provenance import WRITTEN
from cortex_git.storage.git.repository import Entry, Move, wrap_git_errors
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.hooks import COMMIT_MSG, Verdict
from cortex_git.storage.worktree.ignore_rules import RULES
from cortex_git.storage.worktree.scan import Scan
from cortex_git.storage.worktree.transaction import Raced
from cortex_git.store import Store

Result = TypeVar("Result")

_TRIES = 6
_EDITOR = Message("", "editor")
_VERBS = {"created": "Add", "deleted": "Delete", "renamed": "Rename", "restored": "Restore"}


class Plan(NamedTuple):
    """One commit to make. `files` has each path's new bytes, or None to remove it.

    `exact` says that the bytes come from git: they need no line-end conversion, and their links are not the writer's.
    """

    files: Mapping[str, bytes | None]
    message: Message
    exact: bool = False

    @property
    def is_typed(self) -> bool:
        """Whether a person has just written this text, so that its new links are theirs."""
        return not (self.exact or self.message.restores or trailers.is_agent(self.message.created_by))


class Write:
    """A base that is locked for writing. After each method, the files, git and the index agree.

    `scan` is the work tree's state, and moves on with each commit. `recorded` has the edits that the last recording
    took, and `waiting` those that it left.
    """

    def __init__(self, store: Store, scan: Scan) -> None:
        self.store = store
        self.scan = scan
        self.recorded: list[Edit] = []
        self.waiting: list[Edit] = []
        # The keys of the edits that the hooks refused during this write, which may record more than once.
        self._refused: set[str] = set()

    def ask(self, question: Callable[[View], Result]) -> Result:
        """Answer a question from the base as this write has left it so far."""
        return self.store.ask(question)

    def apply(self, plan: Plan) -> str | None:
        """Record the hand edits in a commit of their own, and then commit the plan. Returns its commit, or None if
        it changes nothing. A plan that is refused leaves the hand edits pending too.
        """
        message, contents = plan.message, self.check(plan)
        edited = [path for path in contents if path in self.scan.dirty]
        moves = self._stored(contents, on_disk=False)
        verdict = self._verdict(moves, message) if moves or edited else None

        def links(view: View) -> list[WrittenLink]:
            new = {path: data for path, data in contents.items() if data}
            return attachments.added_links(_texts(contents, view), new) if plan.is_typed else []

        if message.no_verify or message.allow_secret:
            self._record_under(Scope(including=edited, links=links), message)
        elif verdict and COMMIT_MSG in self.store.hooks.installed():
            # A message that the hook takes for a note will do for the note's pictures.
            self.record_in(Scope(only=True, links=links), _EDITOR._replace(text=message.text))
        self.record_in(Scope(including=contents, links=links))
        blobs = {
            path: None if data is None else self.store.repository.blob_id(data)
            for path, data in contents.items()
        }
        if verdict:
            blobs |= {move.path: move.new and move.new.blob for move in verdict.moves}
        if not (moves := self._moves(blobs, on_disk=False)):
            return None
        commit = self._commit(moves, verdict.message if verdict else message, typed=plan.is_typed)
        if verdict:
            self._after_hooks(verdict)
        return commit

    def check(self, plan: Plan) -> dict[str, bytes | None]:
        """Raise an error if a plan may not be committed, whatever the hooks say. Returns what `prepared` does."""
        trailers.check(plan.message)
        contents = self.prepared(plan.files, exact=plan.exact, message=plan.message)
        credentials.refuse_added(
            self.store,
            self.scan.head,
            contents,
            plan.message,
            lambda: self.ask(partial(_texts, contents)).values(),
        )
        return contents

    def settle(self, plan: Plan) -> bool:
        """Record the hand edits to the files of a plan that names nodes by id, since a new node's id changes then.

        Returns whether there were any, in which case the plan must be made again.
        """
        if not (edited := [path for path in plan.files if path in self.scan.dirty]):
            return False
        self.check(plan)
        if plan.message.no_verify or plan.message.allow_secret:
            return bool(self._record_under(Scope(including=edited), plan.message))
        return bool(self.record(including=plan.files))

    def _record_under(self, scope: Scope, message: Message) -> str | None:
        """Record only the files that a write changes or links to, with that write's waivers."""
        waived = _EDITOR._replace(no_verify=message.no_verify, allow_secret=message.allow_secret)
        return self.record_in(scope._replace(only=True), waived)

    def prepared(
        self, wanted: Mapping[str, bytes | None], *, exact: bool = False, message: Message | None = None
    ) -> dict[str, bytes | None]:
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
            self.ask(lambda view: _check_unlocked(view, wanted, message))
        return contents

    def record(self, *, including: Collection[str] = ()) -> str | None:
        """Commit the hand edits that need not wait, as `editor`. Returns the commit, or None if there are none.

        `including` has the paths that are about to be changed. It is an error if an edit to one has to wait.
        """
        return self.record_in(Scope(including=including))

    def record_in(self, scope: Scope, message: Message | None = None) -> str | None:
        """Commit the hand edits in a scope. Without a `message`, that is as `editor`, and the user gets a notice."""
        label = message or _EDITOR
        commit = self.commit_edits(scope, label, partial(_described, label))
        if commit and not message:
            self.store.notify(f"recorded {_counted(self.recorded)}")
        return commit

    def commit_edits(
        self,
        scope: Scope,
        label: Message,
        describe: Describe,
        wanted: Callable[[Edit], bool] = lambda edit: True,
    ) -> str | None:
        """Commit those edits in a scope that are `wanted`, need not wait and pass the hooks, and name the rest.

        `label` has the writer and the options, and `describe` words the commit.
        """
        store, scan = self.store, self.scan
        self.recorded, self.waiting = [], []
        # A proposal holds only its writer's changes.
        if store.restrictions.propose is not None:
            return None
        scope = scope._replace(allow_secret=label.allow_secret, by_agent=trailers.is_agent(label.created_by))

        def chosen(view: View) -> list[vetting.Stored]:
            edits = Survey(view, store, scan, scope).edits
            self.waiting = [edit for edit in edits if edit.wait]
            pending.refuse_waiting(scope, self.waiting)
            taken = [edit for edit in edits if not edit.wait and wanted(edit)]
            return vetting.without_orphans(vetting.store_edits(view, store, scan, taken))

        stored = self.ask(chosen) if scan.dirty else []
        if not (scope.only or scope.by_agent or any(edit.wait == pending.UNCOVERED for edit in self.waiting)):
            store.ignore_rules.settle(scan)
        if not (scope.only or scope.by_agent):
            Losses(store.location).remember(
                edit.path for edit in self.waiting if edit.wait == pending.DELETED
            )
        refused: list[tuple[Edit, HookRefused | None]] = []
        message = None
        if is_vetted := bool(stored) and not label.no_verify and bool(store.hooks.installed()):
            trial = vetting.Vetting(store, describe)
            stored, message = trial.run(stored, lambda edit: scope.insists or scope.asks_for(edit))
            refused = trial.refused
        news = [(edit, error) for edit, error in refused if error or edit.key not in self._refused]
        self._refused.update(edit.key for edit, _ in refused)
        pending.report(store, scope, self.waiting, news)
        self.waiting += [edit for edit, _ in refused]
        commit = None
        if moves := [move for each in stored for move in each.moves if move.new != move.old]:
            self.recorded = [each.edit for each in stored]
            commit = self._commit(moves, message or describe(self.recorded), typed=True)
        if is_vetted:
            self._rescan()
        return commit

    def commit_on_disk(self, contents: Mapping[str, bytes | None], message: Message) -> str:
        """Commit files that are in the work tree already, and return the commit."""
        moves = self._stored(contents, on_disk=True)
        if not (verdict := self._verdict(moves, message)):
            return self._commit(moves, message, typed=True)
        commit = self._commit(verdict.moves, verdict.message, typed=True)
        self._after_hooks(verdict)
        return commit

    def _moves(self, blobs: Mapping[str, str | None], *, on_disk: bool) -> list[Move]:
        """Compare these files with HEAD, and return a move for each that differs."""
        move_for = partial(vetting.move_for, self.store, self.scan.head, on_disk=on_disk)
        return [move for path, blob in blobs.items() for move in move_for(path, blob)]

    def _stored(self, contents: Mapping[str, bytes | None], *, on_disk: bool) -> list[Move]:
        """Write the blobs of the files that differ from HEAD, and return their moves."""
        blobs = {
            path: None if data is None else self.store.repository.blob_id(data)
            for path, data in contents.items()
        }
        moves = self._moves(blobs, on_disk=on_disk)
        new = {move.new.blob: contents[move.path] or b"" for move in moves if move.new}
        self.store.repository.add_blobs(list(new.values()))
        for blob, data in new.items():
            self.store.blobs.keep(blob, data)
        return moves

    def _verdict(self, moves: Sequence[Move], message: Message) -> Verdict | None:
        """Put a change to the repository's hooks. Returns None if none was run."""
        if message.no_verify or not self.store.hooks.installed():
            return None
        return self.store.hooks.check(moves, message)

    def _after_hooks(self, verdict: Verdict) -> None:
        if self.store.restrictions.propose is None:
            self.store.hooks.put_unstaged(verdict)
        self._rescan()

    def _rescan(self) -> None:
        """Look at the work tree again, after something that may have changed any file or what git ignores."""
        self.store.freshness.distrust()
        self.scan = self.store.refresh()

    def _commit(self, moves: Sequence[Move], message: Message, *, typed: bool) -> str:
        """Commit moves whose blobs are stored. Git's reflog remembers whether their text was `typed` here."""
        made = list[Commit]()

        def build() -> str:
            parents = [self.scan.head] if self.scan.head else []
            made.append(
                self.store.repository.commit(parents, {move.path: move.new for move in moves}, message)
            )
            return made[0].id

        self.advance(moves, build, f"{WRITTEN if typed else 'write: '}{message.text}", made)
        return made[0].id

    def move_to(self, commit: str, reason: str) -> None:
        """Move the branch and the files to a commit that exists already, such as a merge."""
        self.advance(self.store.repository.moves(self.scan.head, commit), lambda: commit, reason)

    def land(
        self,
        commit: str,
        reason: str,
        message: Message,
        amend: Callable[[Mapping[str, Entry | None], Message], str],
    ) -> str:
        """Move to a commit that brings new text, once the hooks have judged it as one change with this message.

        `amend` is given the files that they rewrote and the message that they left, and returns the commit to use.
        """
        moves = self.store.repository.moves(self.scan.head, commit)
        if verdict := self._verdict(moves, message):
            rewritten = {move.path: move.new for move in set(verdict.moves) - set(moves)}
            commit = amend(rewritten, verdict.message)
        self.move_to(commit, reason)
        if verdict:
            self._after_hooks(verdict)
        return commit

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
        if any(posixpath.basename(move.path) == RULES for move in moves):
            self._rescan()
        packing.pack_if_due(self.store.location, self.store.git)


class StagingStore(Store, ABC):
    """A store whose writes are held back, so that its files are not those on disk. `bulk/batch.py` has it."""

    @abstractmethod
    def start_write(self, scan: Scan) -> Write:
        """Return what takes the place of a plain `Write`."""

    @abstractmethod
    def has_removed(self, path: str) -> bool:
        """Whether a write has removed the file at this path."""


def _described(label: Message, edits: Sequence[Edit]) -> Message:
    """Return the message of a commit of hand edits, which dates each node by its save."""
    rows = [edit.row for edit in edits if edit.row]
    times = {row.path: row.valid_from for row in sorted(rows, key=lambda row: row.live)}
    if len(rows) == 1:
        subject = f"{_VERBS.get(rows[0].change, 'Edit')} {one_line(rows[0].title)}"
    else:
        subject = f"Record {_counted(edits)}"
    return dated(label._replace(text=label.text or subject), times)


def _counted(edits: Sequence[Edit]) -> str:
    """Say how many nodes these edits change or, if none, how many other files."""
    nodes = sum(edit.row is not None for edit in edits)
    return counted(nodes, "hand edit") if nodes else counted(len(edits), "attachment")


def _texts(paths: Collection[str], view: View) -> dict[str, bytes]:
    """Return the bytes of the nodes that are at these paths now."""
    return {row.path: view.data(row) for path in paths for row in names.at_path(view, path)}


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
    if store.locks.is_in_hook():
        raise WriteRefused(
            "a hook that cortex runs can read the base, but not write to it", "change the hook"
        )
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
        yield store.start_write(scan) if isinstance(store, StagingStore) else Write(store, scan)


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
    credentials.refuse_labelled(label)
    return label


def check_scope(store: Store, path: str) -> None:
    """Refuse a path outside the folder that the base was opened on."""
    if not path.startswith(scope := store.location.scope):
        raise InvalidPath(f"{path} is outside {scope}, the only folder that is open", "choose a path in it")


def _check_unlocked(view: View, paths: Collection[str], message: Message | None) -> None:
    """Refuse a write to a node that says `locked: true`, but for an undo by the writer who has just locked it."""
    for path in paths:
        for row in names.at_path(view, path):
            if not _is_locked(view, row):
                continue
            before = view.numbered(row.node, row.made_from)
            is_own = message and message.undoes and row.commit and row.created_by == message.created_by
            # Every person writes under these two labels, so they do not show whose lock it is.
            if not is_own or row.created_by in ("user", "editor") or (before and _is_locked(view, before)):
                raise NodeLocked(f'"{row.title}" is locked', "ask its owner to take `locked: true` out of it")


def _is_locked(view: View, row: Row) -> bool:
    fields = {name.lower(): str(value).lower() for name, value in json.loads(row.metadata).items()}
    # What cannot be parsed may have been meant as a lock.
    unread = row.problem and re.search(rb"(?im)^locked *: *(true|yes|on)", view.data(row))
    return bool(row.live and (unread or fields.get("locked") in ("true", "yes", "on")))


def dated(message: Message, times: Mapping[str, int]) -> Message:
    """Return the message with a time for each path, in one trailer if they all agree."""
    if len(distinct := set(times.values())) > 1:
        return message._replace(times=times)
    return message._replace(time=distinct.pop() if distinct else when.now())


def one_line(text: str) -> str:
    """Return text as it can stand in a commit's subject: short, printable and on one line."""
    return "".join(char for char in " ".join(text[:200].split()) if char.isprintable())
