"""`record`: committing what was changed in the files by hand."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Unpack

from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.hints import listed
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import is_node
from cortex_git.operations.recording.pending import Scope
from cortex_git.operations.write import Write, check_scope, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.storage.git.trailers import is_agent
from cortex_git.storage.worktree import files
from cortex_git.store import Store

_Path = str | os.PathLike[str]


def record(
    store: Store,
    paths: _Path | Sequence[_Path] = (),
    *,
    deletions: bool = False,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Commit the pending hand edits, or only these files and folders, and return the versions made.

    A file that waits, as `status` lists them, is taken once it is in `paths`. Many deletions at once wait for
    `deletions`.
    """
    options.setdefault("created_by", "editor")
    message = labelled(**options)
    named = {_inside(store, path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)}
    if named and is_agent(message.created_by):
        raise WriteRefused("only a person can choose files to record", "leave the paths out, or ask one")

    def action(write: Write) -> list[NodeVersion]:
        for path in named:
            _check_recordable(write, path)
        scope = Scope(named, only=bool(named), staged=True, deletions=deletions, insists=True)
        commit = write.record_in(scope, message)
        made = write.ask(lambda view: view.versions(view.made_by(commit)))
        if others := [edit.path for edit in write.recorded if not is_node(edit.path)]:
            store.notify(f"recorded {listed(others, 1)}")
        return made

    return run_write(store, action)


def _inside(store: Store, typed: _Path) -> str:
    if not os.fspath(typed):
        raise InvalidPath("a path is empty", "name a file or a folder of the base")
    if (path := store.location.relative(typed)) != ".":
        files.check_inside(path)
        check_scope(store, f"{path}/")
    return path


def _check_recordable(write: Write, path: str) -> None:
    """Refuse a path that names nothing which git would commit."""
    store = write.store
    if (
        path == "."
        or path in write.scan.dirty
        or any(each.startswith(f"{path}/") for each in write.scan.dirty)
    ):
        return
    file = store.location.root / path
    if not os.path.lexists(file):
        raise InvalidPath(f"there is no file or folder {path}", "give its path from the top of the base")
    if not (file.is_dir() or store.repository.entry(write.scan.head, path)):
        raise InvalidPath(f"{path} is ignored", "change .gitignore, or add it with `git add --force`")
