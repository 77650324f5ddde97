"""Looking for what is wrong with the repository, the index and the notes, and saying how to mend it."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from cortex_git.errors import CortexError, WriteRefused
from cortex_git.index import checking, links, shelves
from cortex_git.index.schema import CURRENT
from cortex_git.index.view import PRESENT, View
from cortex_git.operations import reading, writing
from cortex_git.operations.care import purging
from cortex_git.storage import sweeping
from cortex_git.storage.locks import GIT_PATIENCE
from cortex_git.storage.repository import translated
from cortex_git.store import Store, explained

_LISTED = 20


class Finding(NamedTuple):
    """Something to mend. An `error` endangers data or answers, or blocks writes; a `warning` does not."""

    severity: str
    kind: str
    path: str | None
    message: str
    hint: str


class Checkup(NamedTuple):
    """What `doctor` found. It is `ok` if none of that is an error."""

    ok: bool
    rebuilt: bool
    findings: list[Finding]


def doctor(store: Store, *, rebuild: bool) -> Checkup:
    with explained(), ThreadPoolExecutor(1) as aside:
        if rebuild:
            store.discard_index()
        # Git checks its objects on another core meanwhile.
        damage = aside.submit(list, _objects(store))
        findings: list[Finding] = []
        try:
            findings += _index(store)
            findings += _notes(store)
            findings += _purges(store)
        except CortexError as error:
            findings.append(Finding("error", "repository", None, error.message, error.hint or ""))
        findings = [*damage.result(), *findings, *_writing(store)]
    findings.sort(key=lambda finding: finding.severity)
    return Checkup(all(finding.severity != "error" for finding in findings), rebuild, findings)


def _objects(store: Store) -> Iterator[Finding]:
    process = store.git.start("fsck", "--no-dangling", "--no-progress")
    report = b"\n".join(process.communicate()).decode(errors="replace")
    if process.returncode:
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
    if sweeping.unfinished(store.location).exists():
        yield Finding("error", "purge", None, "a purge was interrupted", "run the same `cortex purge` again")
    # A repository that libgit2 cannot open takes no write, and so no purge.
    with suppress(WriteRefused), translated():
        for commit in purging.returned(store):
            message = f"commit {commit[:8]} was purged, but is in this clone"
            hint = (
                "update the remote or run `cortex sync --replay`, and then run the same `cortex purge` again"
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
    if not store.read_only:
        try:
            writing.run(store, lambda write: None)
        except WriteRefused as error:
            yield Finding("warning", "repository", None, error.message, error.hint or "")
        except CortexError:
            # Reading has failed in the same way, and said so.
            return


def _index(store: Store) -> Iterator[Finding]:
    # Filled apart, so that the long comparison holds no lock.
    store.read(lambda view: shelves.stocked(view, PRESENT))
    if parts := store.read(checking.faults):
        message = f"the index is damaged, or differs from git, in its {', '.join(parts)}"
        yield Finding("error", "index", None, message, "`cortex doctor --rebuild` makes it again")


def _notes(store: Store) -> Iterator[Finding]:
    status = reading.status(store)
    for path, message in status.problems:
        yield Finding("warning", "unreadable", path, message, "mend the file in an editor")
    for path in status.conflicts:
        yield Finding(
            "warning", "conflict", path, "holds a conflict", "edit it away, or run `cortex resolve`"
        )
    yield from store.read(lambda view: list(_duplicates(view)))
    for link in store.read(lambda view: links.broken(view, PRESENT)):
        hint = "correct the link, or add or restore what it names"
        yield Finding("warning", "broken_link", link.source_path, f"{link.text} leads nowhere", hint)


def _duplicates(view: View) -> Iterator[Finding]:
    if copies := view.where(f"{CURRENT} AND n.own_id != v.id ORDER BY e.path"):
        ids = json.dumps([row.own_id for row in copies])
        owners = {
            row.id: row.path
            for row in view.where(f"{CURRENT} AND v.id IN (SELECT value FROM json_each(?))", ids)
        }
        for row in copies:
            owner = owners.get(row.own_id or "", "another node")
            message = f"has the id {row.own_id} of {owner}, so it goes by {row.id}"
            yield Finding(
                "warning", "duplicate_id", row.path, message, "change or remove the `id:` in the copy"
            )
