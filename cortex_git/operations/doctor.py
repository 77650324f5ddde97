"""Looking for what is wrong with the repository, the index and the notes, and saying how to mend it."""

from __future__ import annotations

import os
import posixpath
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from cortex_git.errors import CortexError, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index import links, queries
from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import PRESENT
from cortex_git.index.verify import index_faults
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node, name_for_windows
from cortex_git.operations.purge import purged_commits_present
from cortex_git.operations.status import status
from cortex_git.operations.write import run_write
from cortex_git.reports import Checkup, Finding
from cortex_git.storage.git import prune, stray_refs, trees
from cortex_git.storage.git.process import is_unicode
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.storage.worktree import twins
from cortex_git.storage.worktree.locks import GIT_PATIENCE
from cortex_git.store import Store, wrap_os_errors

_LISTED = 20


def doctor(store: Store, *, rebuild: bool = False) -> Checkup:
    """Check the repository, the index against git, and the notes. `rebuild` first makes the index again."""
    with wrap_os_errors(), ThreadPoolExecutor(1) as aside:
        if rebuild:
            store.discard_index()
        # Git checks its objects on another core meanwhile.
        damage = aside.submit(list, _objects(store))
        findings: list[Finding] = []
        try:
            # An index that is being made from git need not be compared with another.
            findings += () if rebuild else _index(store)
            findings += _notes(store)
            findings += _names(store)
            findings += _purges(store)
        except CortexError as error:
            findings.append(Finding("error", "repository", None, error.message, error.hint or ""))
        findings = [*damage.result(), *findings, *_writing(store)]
    findings.sort(key=lambda finding: finding.severity)
    return Checkup(all(finding.severity != "error" for finding in findings), rebuild, findings)


def _objects(store: Store) -> Iterator[Finding]:
    for file in (strays := stray_refs.find(store.location)):
        yield Finding("error", "repository", str(file), stray_refs.CAUSE, stray_refs.REMEDY)
    # Git would report such a file as damage.
    if not strays and (report := prune.check_objects(store.git)) is not None:
        hint = (
            "copy the whole folder first; then put the files from another clone's .git/objects into this one's, "
            "after deleting those named as corrupt, or clone again and copy your notes in"
        )
        lines = [
            line for line in report.splitlines() if line and not line.startswith(("warning", "notice", " "))
        ]
        if "index file" in report:
            hint = "delete .git/index and run `git reset`, which changes no file and forgets only what was staged"
        for line in list(dict.fromkeys(lines))[:_LISTED] or ["it failed"]:
            yield Finding("error", "repository", None, f"git fsck: {' '.join(line.split())}", hint)
    if (store.location.common_dir / "shallow").exists():
        message = "this is a shallow clone, so its history is cut and derived ids are provisional"
        yield Finding("warning", "repository", None, message, "`git fetch --unshallow` gets the rest")


def _purges(store: Store) -> Iterator[Finding]:
    if prune.unfinished(store.location).exists():
        yield Finding(
            "error",
            "purge",
            None,
            "a purge was interrupted",
            Hint("run the same ", Command("purge"), " again"),
        )
    with wrap_git_errors():
        for commit in purged_commits_present(store):
            message = f"commit {commit[:8]} was purged, but is in this clone"
            hint = Hint(
                "update the remote or run ",
                Command("sync", "--replay"),
                ", and then run the same ",
                Command("purge"),
                " again",
            )
            yield Finding("error", "purge", None, message, hint)


def _writing(store: Store) -> Iterator[Finding]:
    """Whatever would refuse a write."""
    location = store.location
    folders = dict.fromkeys((location.git_dir, location.common_dir))
    locks = [
        *(file for folder in folders for file in folder.glob("*.lock")),
        *location.common_dir.glob("refs/**/*.lock"),
    ]
    for lock in locks:
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > GIT_PATIENCE:
                hint = "let the other git command finish; if none is running, delete that file"
                yield Finding("error", "lock", str(lock), "git left this lock, which blocks writes", hint)
    if not store.restrictions.read_only:
        try:
            run_write(store, lambda write: None)
        except WriteRefused as error:
            yield Finding("warning", "repository", None, error.message, error.hint or "")
        except CortexError:
            # Reading has failed in the same way, and said so.
            return


def _index(store: Store) -> Iterator[Finding]:
    # Filled apart, so that the long comparison holds no lock.
    store.read(lambda view: ensure_indexed(view, PRESENT))
    if parts := store.read(index_faults):
        message = f"the index is damaged, or differs from git, in its {', '.join(parts)}"
        yield Finding(
            "error", "index", None, message, Hint(Command("doctor", "--rebuild"), " makes it again")
        )


def _notes(store: Store) -> Iterator[Finding]:
    found = status(store)
    for path, message in found.problems:
        yield Finding("warning", "unreadable", path, message, "mend the file in an editor")
    for path in found.conflicts:
        yield Finding(
            "warning", "conflict", path, "holds a conflict", Hint("edit it away, or run ", Command("resolve"))
        )
    yield from store.read(lambda view: list(_duplicates(view)))
    for link in store.read(lambda view: links.broken(view, PRESENT)):
        hint = "correct the link, or add or restore what it names"
        yield Finding("warning", "broken_link", link.source_path, f"{link.text} leads nowhere", hint)


def _names(store: Store) -> Iterator[Finding]:
    """The files and folders that a clone on Windows or macOS could not hold."""
    location, scan = store.location, store.scan
    listed = trees.paths(store.git, scan.head, location.prefix + location.scope) if scan.head else ()
    paths = {path.removeprefix(location.prefix) for path in listed} - scan.dirty.keys()
    paths |= {
        path
        for path, state in scan.dirty.items()
        if (state.committed or is_node(path)) and os.path.lexists(location.root / path)
    }
    hint = Hint("rename it; ", Command("mv"), " also rewrites the links to a node or a folder")
    for first, *others in sorted(map(sorted, twins.by_key(filter(is_unicode, paths)).values())):
        if (name := posixpath.basename(first)) != name_for_windows(name):
            yield Finding("warning", "name", first, "has a name that Windows forbids", hint)
        # What two twin folders hold is not named again.
        for other in (each for each in others if posixpath.basename(each) != name):
            message = f"differs from {first} only in case or Unicode form, so macOS or Windows holds only one"
            yield Finding("warning", "name", other, message, hint)


def _duplicates(view: View) -> Iterator[Finding]:
    for row, owner in queries.copied_ids(view):
        message = f"has the id {row.own_id} of {owner or 'another node'}, so it goes by {row.id}"
        yield Finding("warning", "duplicate_id", row.path, message, "change or remove the `id:` in the copy")
