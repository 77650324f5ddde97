"""The base as a proposal's writer sees it. Reads see the proposal on top, and writes move only its branch."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.index import proposed
from cortex_git.index.source import Progress
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.operations.proposals.branch import Branches, Refs, check_name
from cortex_git.operations.proposals.changes import merged
from cortex_git.operations.proposals.review import standing_rejections
from cortex_git.operations.write import run_write
from cortex_git.options import Restrictions
from cortex_git.storage.git import branches
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.repository import Move, wrap_git_errors
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.freshness import Freshness
from cortex_git.storage.worktree.hooks import Hooks
from cortex_git.storage.worktree.hooks_aside import HooksAside
from cortex_git.storage.worktree.scan import Scan
from cortex_git.storage.worktree.transaction import Raced, Transaction
from cortex_git.store import Notify, Result, Store

_MOST_NEWS = 3


class _Tips(NamedTuple):
    """The commits that the writer's state depends on: the base's, and those of the proposal's two branches."""

    head: str
    open: str | None
    reviewed: str | None


class ProposingStore(Store):
    """A store whose scans give, in place of HEAD, the merge of HEAD and the proposal. It has an index of its own.

    Hand edits show through, but for those to a file that the proposal changes. `below` is the last true scan.
    """

    def __init__(
        self,
        location: Location,
        restrictions: Restrictions,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> None:
        assert restrictions.propose is not None
        check_name(restrictions.propose)
        super().__init__(location, restrictions, notify, progress)
        self.name = restrictions.propose
        self.below = self.scan
        self.freshness = _ProposingFreshness(self)
        # The tips that were last seen, and the commit that holds them all.
        self.known: tuple[_Tips, str] | None = None
        self._may_have_news = False
        assert self._index.file
        own = f"{self._index.file.stem}-proposal-{zlib.crc32(self.name.encode()):08x}"
        # The base's own index, until this store has had the chance to start from it.
        self._seed: Path | None = self._index.file
        self._index.file = self._index.file.with_stem(own)
        self._told = self.location.state_dir / f"{own}.told"

    def opened_again(self) -> Store:
        return ProposingStore(self.location, self.restrictions, self.notify, self.progress)

    @cached_property
    def transaction(self) -> Transaction:
        return _ProposingTransaction(self)

    @cached_property
    def hooks(self) -> Hooks:
        return HooksAside(self.location, self.repository, self.locks)

    def refs(self) -> Refs:
        assert self.below.branch
        return Refs.of(self.below.branch, self.location.prefix, self.name)

    def merge_ahead(self) -> None:
        """If the branch has moved since the last scan, merge it now, while `git status` makes the next one."""
        last, objects = self.below, self.repository.objects
        if not (self.known and last.branch):
            return
        with wrap_git_errors():
            head = objects.ref(last.branch)
            has_moved = head != self.known[0].head and head == objects.head()
        # Without an index, the merge would need that scan first.
        if has_moved and self._index.connect():
            self.with_proposal(last._replace(head=head))

    def with_proposal(self, scan: Scan) -> Scan:
        """Return a true scan as it would be if the proposal had been accepted."""
        self.below = scan
        if not (scan.head and scan.branch):
            return scan
        refs, repository = self.refs(), self.repository
        with wrap_git_errors():
            tips = _Tips(scan.head, repository.objects.ref(refs.open), repository.objects.ref(refs.reviewed))
            if not self.known or self.known[0] != tips:
                self._may_have_news |= not self.known or self.known[0][1:] != tips[1:]
                self.known = tips, self._merged(scan)
            head = self.known[1]
            dirty = {
                path: state
                for path, state in scan.dirty.items()
                if is_node(path) and repository.entry(head, path) == repository.entry(scan.head, path)
            }
        return scan._replace(head=head, dirty=dirty)

    def _merged(self, scan: Scan) -> str:
        with self.locked():
            found = Branches(self)
            assert scan.head
            found.head = scan.head
            if not (tip := found.tip(self.name)):
                return scan.head
            if not self._index.connect():
                self.refresh(scan)
            return super().ask(lambda view: merged(self, view, found, self.name, tip))

    def refresh(self, scan: Scan | None = None, made: Sequence[Commit] = ()) -> Scan:
        seed, self._seed = self._seed, None
        if seed and (own := self._index.file) and os.path.exists(seed) and not os.path.exists(own):
            proposed.copy_index(seed, own)
        return super().refresh(scan, made)

    def read(self, question: Callable[[View], Result]) -> Result:
        return super().read(lambda view: self._with_news(view, question))

    def ask(self, question: Callable[[View], Result]) -> Result:
        return super().ask(lambda view: self._with_news(view, question))

    def _with_news(self, view: View, question: Callable[[View], Result]) -> Result:
        """Answer a question, after a notice for each rejection that this proposal's writer has not heard of."""
        if self._may_have_news and self.is_heard:
            rejected = standing_rejections(self, view, self.name)
            told = self._told.read_text().split() if os.path.exists(self._told) else []
            self._may_have_news = False
            if news := [each for each in rejected if each.commit not in told]:
                for rejection in news[:_MOST_NEWS]:
                    self.notify(str(rejection))
                with suppress(OSError):
                    self._told.write_text(" ".join(each.commit for each in rejected))
        return question(view)


class _ProposingFreshness(Freshness):
    def __init__(self, store: ProposingStore) -> None:
        super().__init__(store.location, store.tree)
        self._store = store

    def start_scan(self) -> Callable[[], Scan]:
        wait = super().start_scan()

        def with_proposal() -> Scan:
            self._store.merge_ahead()
            return self._store.with_proposal(wait())

        return with_proposal

    def adopt(self, scan: Scan, written: Mapping[str, str | None]) -> None:
        """A proposed write leaves the work tree as it was last scanned."""


class _ProposingTransaction(Transaction):
    def __init__(self, store: ProposingStore) -> None:
        super().__init__(store.location, store.git, store.repository, store.tree, store.locks)
        self._store = store

    def advance(self, scan: Scan, moves: Sequence[Move], build: Callable[[], str], reason: str) -> Scan:
        """Move the proposal's branch, and nothing else, to the commit that `build` writes."""
        store = self._store
        assert store.known
        for move in moves:
            if not (is_node(move.path) and move.is_regular):
                raise InvalidPath(f"{move.path} is no node, and a proposal holds only nodes", "leave it out")
        if edited := [move.path for move in moves if move.path in store.below.dirty]:
            # The hand edit is its editor's, and must not be proposed as this writer's.
            with closing(_Below(store)) as below:
                run_write(below, lambda write: write.record(including=edited))
            raise Raced(WriteRefused(f"{edited[0]} has a change that cannot be recorded", "ask its owner"))
        commit, tips = build(), store.known[0]
        branches.move(store.git, store.refs().open, commit, tips.open)
        store.known = tips._replace(open=commit), commit
        return scan._replace(head=commit)


class _Below(Store):
    """The base without the proposal, for as long as a proposing store holds the lock."""

    def __init__(self, store: ProposingStore) -> None:
        super().__init__(store.location, store.restrictions._replace(propose=None), store.notify)
        self.locks, self._locked = store.locks, True
