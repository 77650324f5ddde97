"""`batch`: several writes that become one commit, or none.

Inside a batch, each write makes a commit that no branch reaches, and reads see the base as it was when the batch
began, with those commits on top. No lock is held between them. At the end, the files that they changed are
committed as one plan.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

from cortex_git.errors import InvalidInput, StaleVersion, WriteRefused
from cortex_git.index import names
from cortex_git.index.rows import Row, state_of
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import is_node
from cortex_git.operations.bulk.changes import Changes, Step, write_many
from cortex_git.operations.recording.pending import Edit, Scope
from cortex_git.operations.recording.vetting import Describe
from cortex_git.operations.write import Plan, StagingStore, Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.reports import Batch
from cortex_git.storage.git import history, trailers
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.repository import Entry, Move
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.worktree.freshness import Freshness
from cortex_git.storage.worktree.hooks import Verdict
from cortex_git.storage.worktree.scan import Scan
from cortex_git.store import Store

# The methods that only read, or only plan changes to files. The rest reach git, the disk or a remote themselves.
# Those that `cortex.py` lists as questions are always allowed.
_ALLOWED = frozenset({
    "create_node", "update_node", "edit_node", "delete_node", "restore_node", "resolve", "link", "unlink",
    "move_node", "merge_nodes", "retag", "update_nodes", "restore_folder", "today",
    "query", "count_hits", "recall", "related", "brief", "describe_time", "diff_restore", "diff_resolve", "locked",
})  # fmt: skip


@contextmanager
def batch(store: Store, dry_run: bool, **options: Unpack[WriteOptions]) -> Iterator[tuple[BatchStore, Batch]]:
    """Yield the store for the writes of a batch, and the record that gets its versions once they are committed."""
    if isinstance(store, BatchStore):
        raise InvalidInput("a batch is open already", "make these writes in that one")
    trailers.check(label := labelled(**options))
    staged, result = BatchStore(store, run_write(store, lambda write: write.scan), label), Batch([])
    yield staged, result
    if staged.plans:
        with store.locked():
            staged.check_not_pruned()
            result.versions.extend(_commit(store, staged, dry_run))


class BatchStore(StagingStore):
    """The base as a batch sees it. It shares the index, the repository and the lock with the store beneath it.

    `before` and `after` have each changed path's entry, `plans` the writes so far, and `nodes` each changed node's
    version before the batch and its last one, by derived id.
    """

    def __init__(self, below: Store, scan: Scan, label: Message) -> None:
        vars(self).update(vars(below), repository=below.repository)
        self.restrictions = below.restrictions._replace(propose=None)
        self.freshness = _Frozen(self)
        # What is worked out only for a notice looks at the disk, which does not show the batch.
        self.is_heard = False
        self.staged = scan
        self.label = label
        self.before: dict[str, Entry | None] = {}
        self.after: dict[str, Entry | None] = {}
        self.plans: list[Plan] = []
        self.nodes: dict[str, tuple[Row | None, Row]] = {}
        self.removes = False

    def start_write(self, scan: Scan) -> Write:
        return _StagedWrite(self, scan)

    def has_removed(self, path: str) -> bool:
        return path in self.after and self.after[path] is None

    def check_not_pruned(self) -> None:
        """Raise `StaleVersion` if git has dropped the commit that the batch stands on, which no ref holds."""
        if self.staged.head and not history.resolve(self.git, self.staged.head):
            message = "a purge or `git prune` ran during the batch, so nothing was written"
            raise StaleVersion(message, "run the batch again", 0)

    def check(self, operation: Callable[..., object]) -> None:
        """Refuse an operation that a batch cannot hold back."""
        if operation.__name__ not in _ALLOWED:
            raise WriteRefused(f"{operation.__name__} cannot be called in a batch", "call it before or after")


class _Frozen(Freshness):
    def __init__(self, store: BatchStore) -> None:
        super().__init__(store.location, store.tree)
        self._store = store

    def start_scan(self) -> Callable[[], Scan]:
        self._store.check_not_pruned()
        return lambda: self._store.staged


class _StagedWrite(Write):
    """A write that moves neither the branch nor a file. The hooks judge only the batch's one commit."""

    store: BatchStore

    def check(self, plan: Plan) -> dict[str, bytes | None]:
        return super().check(self._labelled(plan))

    def apply(self, plan: Plan) -> str | None:
        plan, store = self._labelled(plan), self.store

        def made(view: View) -> list[tuple[Row | None, Row]]:
            return [(view.numbered(row.node, row.made_from), row) for row in view.made_by(commit)]

        if commit := super().apply(plan):
            store.plans.append(plan._replace(files=dict.fromkeys(plan.files)))
            store.removes |= None in plan.files.values()
            for before, row in self.ask(made):
                store.nodes[row.derived_id] = store.nodes.get(row.derived_id, [before])[0], row
        return commit

    def _labelled(self, plan: Plan) -> Plan:
        own, label = plan.message, self.store.label
        if own.created_by not in ("user", label.created_by) or own.run not in (None, label.run):
            raise InvalidInput("a batch is one commit, with one writer and one run", "give them to `batch`")
        secret = own.allow_secret or label.allow_secret
        # The write's own options were checked for `user`, and the batch's writer may be an agent.
        labelled(created_by=label.created_by or "user", allow_secret=secret)
        return plan._replace(
            message=own._replace(created_by=label.created_by, run=label.run, allow_secret=secret)
        )

    def commit_edits(
        self,
        scope: Scope,
        label: Message,
        describe: Describe,
        wanted: Callable[[Edit], bool] = lambda edit: True,
    ) -> str | None:
        return super().commit_edits(
            scope._replace(only=True), label._replace(no_verify=True), describe, wanted
        )

    def record_in(self, scope: Scope, message: Message | None = None) -> str | None:
        # With a message there is no notice, which would be untrue.
        return super().record_in(scope, message or Message("", "editor"))

    def _verdict(self, moves: Sequence[Move], message: Message) -> Verdict | None:
        return None

    def advance(
        self, moves: Sequence[Move], build: Callable[[], str], reason: str, made: Sequence[Commit] = ()
    ) -> None:
        store, commit = self.store, build()
        for move in moves:
            # What is on disk already is a hand edit, from which the batch starts.
            if not move.on_disk:
                store.before.setdefault(move.path, move.old)
                store.after[move.path] = move.new
        moved = {move.path for move in moves}
        dirty = {path: state for path, state in self.scan.dirty.items() if path not in moved}
        store.staged = self.scan._replace(head=commit, dirty=dirty)
        self.scan = store.refresh(store.staged, made)


def _commit(store: Store, staged: BatchStore, dry_run: bool) -> list[NodeVersion]:
    plans = staged.plans
    named = {path for plan in plans for path in plan.message.nodes}
    times = {path: plan.message.time for plan in plans for path in plan.files}
    subject = plans[0].message.text + f", and {len(plans) - 1} more" * (len(plans) > 1)

    def data(path: str) -> bytes | None:
        return store.repository.read(entry.blob) if (entry := staged.after[path]) else None

    def plan(view: View, write: Write) -> Changes:
        rows = {path: _unchanged(view, write, path, entry) for path, entry in staged.before.items()}
        steps, nodes = [], {}
        for first, last in staged.nodes.values():
            if state_of(first) == last.state:
                continue
            start = first and (rows[first.path] if first.live else names.find(view, first.derived_id))
            steps.append(Step(start, last.path, data(last.path) if last.live else None))
            # Among files that come and go in one commit, git's likeness could pair the wrong ones.
            arrives = not (first and first.live and first.path == last.path)
            if last.live and (last.path in named or (arrives and (staged.removes or not last.own_id))):
                nodes[last.path] = (start or last).derived_id
        message = staged.label._replace(
            text=staged.label.text or subject,
            nodes=nodes,
            times={path: time for _, path, _ in steps if (time := times.get(path)) is not None},
            restores=all(plan.message.restores for plan in plans),
            allow_secret=any(plan.message.allow_secret for plan in plans),
        )
        others = {path: data(path) for path in staged.after if not is_node(path)}
        return Changes(steps, message, others, exact=not all(plan.is_typed for plan in plans))

    return write_many(store, plan, dry_run)


def _unchanged(view: View, write: Write, path: str, seen: Entry | None) -> Row | None:
    """Return the node at a path, if any is there. Raises `StaleVersion` unless the file is the one that was seen."""
    row = next((row for row in names.at_path(view, path) if row.path == path), None)
    now = row if is_node(path) else write.store.repository.entry(write.scan.head, path)
    if (now.blob if now else None) != (seen.blob if seen else None):
        raise StaleVersion(
            f"{path} was changed during the batch, so nothing was written",
            "run the batch again",
            row.number if row else 0,
        )
    return row
