"""The library's one class. Each of its methods is a function in `operations/`, loaded when it is first used."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar, Unpack

from cortex_git import limits
from cortex_git.errors import BaseNotFound, InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index.source import Progress
from cortex_git.index.view import View
from cortex_git.options import Restrictions, WriteOptions
from cortex_git.storage import location
from cortex_git.store import Notify, Store, wrap_os_errors

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

if TYPE_CHECKING:
    from cortex_git import operations
    from cortex_git.reports import Batch, InitReport

    def _method(
        operation: Callable[Concatenate[Store, _Arguments], _Result],
    ) -> Callable[Concatenate[Cortex, _Arguments], _Result]:
        """Make a method of an operation whose first argument is the open store."""

    def _question(
        operation: Callable[Concatenate[View, _Arguments], _Result],
    ) -> Callable[Concatenate[Cortex, _Arguments], _Result]:
        """Make a method of an operation whose first argument is a fresh view, as `Store.read` gives it."""

else:

    class _Name(str):
        """A dotted name that is not imported yet. Importing every operation would add half to a command's time."""

        def __getattribute__(self, part):
            return _Name(f"{str.__str__(self)}.{part}")

    class _method:
        def __init__(self, operation):
            self._module, _, self._function = str.rpartition(operation, ".")

        def __get__(self, kb, owner):
            operation = getattr(import_module(self._module), self._function)

            @wraps(operation)
            def method(kb, /, *args, **options):
                if kb._store is not kb._opened and not isinstance(self, _question):
                    kb._store.check(operation)
                return self._call(kb._store, operation, args, options)

            return method.__get__(kb, owner)

        def _call(self, store, operation, args, options):
            return operation(store, *args, **options)

    class _question(_method):
        def _call(self, store, operation, args, options):
            return store.read(lambda view: operation(view, *args, **options))

    operations = _Name("cortex_git.operations")


class Cortex:
    """An open base. It sees what other processes and editors write, and threads may share it."""

    # Reading, now or in the past
    get_node = _question(operations.read.get_node)
    get_node_at_time = _question(operations.read.get_node_at_time)
    get_node_history = _question(operations.read.get_node_history)
    list_nodes = _question(operations.read.list_nodes)
    count_nodes = _question(operations.read.count_nodes)
    tags = _question(operations.read.tags)
    log = _question(operations.read.log)
    count_changes = _question(operations.read.count_changes)
    complete = _question(operations.read.complete)
    describe_time = _method(operations.read.describe_time)
    status = _method(operations.status.status)
    diff_versions = _question(operations.diff.diff_versions)
    diff_times = _question(operations.diff.diff_times)
    diff_base = _question(operations.diff.diff_base)
    blame = _question(operations.blame.blame)

    # Searching
    query = _method(operations.query.query)
    recall = _method(operations.recall.recall)
    related = _method(operations.related.related)
    grep = _question(operations.exact.grep)
    when = _question(operations.exact.when)
    embed_some = _method(operations.semantic.embed_some)
    semantic_on = _method(operations.semantic.semantic_on)
    semantic_off = _method(operations.semantic.semantic_off)
    semantic_status = _method(operations.semantic.semantic_status)

    # Writing
    create_node = _method(operations.edit.create_node)
    update_node = _method(operations.edit.update_node)
    edit_node = _method(operations.edit.edit_node)
    delete_node = _method(operations.edit.delete_node)
    restore_node = _method(operations.restore.restore_node)
    today = _method(operations.bulk.today.today)
    merge_nodes = _method(operations.bulk.merge.merge_nodes)
    retag = _method(operations.bulk.retag.retag)
    update_nodes = _method(operations.bulk.update_all.update_nodes)
    restore_folder = _method(operations.bulk.restore_folder.restore_folder)
    record = _method(operations.recording.record.record)
    watch = _method(operations.watch.watch)

    # Links
    links = _question(operations.links.graph.links)
    graph = _question(operations.links.graph.graph)
    broken_links = _question(operations.links.graph.broken_links)
    link_targets = _question(operations.links.graph.link_targets)
    get_attachment = _question(operations.links.graph.get_attachment)
    link = _method(operations.links.link.link)
    unlink = _method(operations.links.link.unlink)
    move_node = _method(operations.links.move.move_node)
    move_folder = _method(operations.links.move.move_folder)
    is_folder = _question(operations.links.move.is_folder)

    # Taking changes back, and looking after a base
    undo = _method(operations.undo.undo)
    diff_undo = _method(operations.undo.diff_undo)
    diff_changes = _method(operations.undo.diff_changes)
    purge = _method(operations.purge.purge)
    doctor = _method(operations.doctor.doctor)

    # Sharing
    sync = _method(operations.sync.sync)
    resolve = _method(operations.resolve.resolve)
    import_from = _method(operations.importer.import_from)
    export = _method(operations.export.export)

    # Proposals
    review = _method(operations.proposals.review.review)
    proposals = _method(operations.proposals.review.proposals)
    diff_proposal = _method(operations.proposals.review.diff_proposal)
    rejections = _method(operations.proposals.review.rejections)
    accept = _method(operations.proposals.decide.accept)
    reject = _method(operations.proposals.decide.reject)
    reopen = _method(operations.proposals.decide.reopen)
    proposals_holding = _method(operations.proposals.review.proposals_holding)

    # Serving agents
    brief = _method(operations.brief.brief)
    searches_by_meaning = _method(operations.semantic.searches_by_meaning)
    add_token = _method(operations.tokens.add_token)
    tokens = _method(operations.tokens.tokens)
    revoke_token = _method(operations.tokens.revoke_token)
    find_token = _method(operations.tokens.find_token)

    # For a browser
    histogram = _question(operations.browse.histogram)
    position = _question(operations.browse.position)
    runs = _method(operations.runs.runs)
    run_of = _method(operations.runs.run_of)
    tree = _question(operations.browse.tree)
    count_hits = _method(operations.query.count_hits)
    deleted_nodes = _question(operations.browse.deleted_nodes)
    diff_restore = _method(operations.preview.diff_restore)
    diff_resolve = _method(operations.preview.diff_resolve)
    locked = _method(operations.preview.locked)
    lasting_id = _question(operations.browse.lasting_id)
    index_past = _method(operations.browse.index_past)
    index_present = _question(operations.browse.index_present)

    def __init__(self, store: Store) -> None:
        self._opened = store
        self._batch = threading.local()

    @property
    def _store(self) -> Store:
        """The base as this thread sees it: with the writes of its batch, if it has one open."""
        return getattr(self._batch, "store", self._opened)

    @contextmanager
    def batch(self, *, dry_run: bool = False, **options: Unpack[WriteOptions]) -> Iterator[Batch]:
        """Make this thread's writes inside a `with` block one commit, or none if the block raises.

        Reads inside it see those writes, and nothing else does before it ends. If someone else has changed one of
        the same files by then, it raises `StaleVersion` and writes nothing.
        """
        from cortex_git.operations.bulk.batch import batch

        with batch(self._store, dry_run, **options) as (self._batch.store, result):
            try:
                yield result
            finally:
                del self._batch.store

    @property
    def root(self) -> Path:
        """The base's folder."""
        return self._store.location.root

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        create: bool = False,
        folder: str | None = None,
        read_only: bool = False,
        honour_locks: bool = False,
        propose: str | None = None,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Open the base at `path`; else `CORTEX_REPO`, the one around us, or `~/cortex-notes`.

        `create` makes the last of those if it is missing. `notify` is given one-line notices, and `progress`
        what is being done, how much of it is done and how much there is.

        For a writer that is not fully trusted: with `folder`, nothing outside that folder exists, now or in
        the past; `read_only` refuses every write; `honour_locks` refuses those to a node with `locked: true`;
        and with `propose`, writes go to the proposal of that name, which reads see on top of the base.
        """
        with wrap_os_errors():
            root = location.chosen_folder(path)
            if root is None:
                root = location.default_root()
                if not (root / location.CONFIG_FILE).exists():
                    if read_only or not create:
                        raise BaseNotFound(
                            f"there is no base here or at {root}",
                            Hint(
                                "make one with ",
                                Command("init"),
                                ", or read a git repository as it is with ",
                                Command("-C", "."),
                            ),
                        )
                    cls.prepare(root, progress=progress)
                if notify:
                    notify(f"no base here, so using {root}")
            restrictions = Restrictions(folder, read_only, honour_locks, propose)
            if propose is not None:
                from cortex_git.operations.proposals.overlay import ProposingStore

                return cls(ProposingStore(location.locate(root.resolve()), restrictions, notify, progress))
            return cls(Store(location.locate(root.resolve()), restrictions, notify, progress))

    @staticmethod
    def prepare(
        path: str | os.PathLike[str] = ".",
        *,
        embed: bool = False,
        branch: str | None = None,
        dry_run: bool = False,
        no_verify: bool = False,
        allow_secret: bool = False,
        progress: Progress | None = None,
    ) -> InitReport:
        """Make a folder a base, changing no note in it. `embed` keeps it in the repository around it, and `branch`
        on a branch of its own in that repository's remote.
        """
        if branch is not None:
            from cortex_git.operations.setup.init_branch import prepare_on_branch

            if embed:
                raise InvalidInput("a base cannot be both embedded and on its own branch", "give one of them")
            return prepare_on_branch(
                path,
                branch,
                dry_run=dry_run,
                progress=progress,
                no_verify=no_verify,
                allow_secret=allow_secret,
            )
        from cortex_git.operations.setup.init import prepare

        return prepare(
            location.absolute(path or "."),
            embed=embed,
            dry_run=dry_run,
            no_verify=no_verify,
            allow_secret=allow_secret,
            progress=progress,
        )

    @classmethod
    def init(
        cls, path: str | os.PathLike[str] = ".", *, embed: bool = False, branch: str | None = None
    ) -> Self:
        """Make a folder a base, unless it is one, and open it."""
        return cls.open(cls.prepare(path, embed=embed, branch=branch).root)

    @classmethod
    def clone(
        cls,
        url: str | os.PathLike[str],
        path: str | os.PathLike[str] | None = None,
        *,
        timeout: float = limits.REMOTE_SECONDS,
        prompt: bool = False,
        notify: Notify | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Copy a remote to a new folder, make it a base unless it is one, and open it."""
        from cortex_git.operations.setup.clone import clone

        root = clone(url, path, timeout=timeout, prompt=prompt, notify=notify, progress=progress).root
        return cls.open(root, notify=notify, progress=progress)

    def close(self) -> None:
        """Release the index and git's processes. The base opens them again if it is used after this."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
