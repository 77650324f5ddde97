"""`init`: making a folder a base, and giving the notes that it already holds their first versions."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.hints import Command, Hint, counted
from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import PRESENT
from cortex_git.index.rows import Row
from cortex_git.index.source import Progress
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.operations.creation_date import made_at
from cortex_git.operations.recording.pending import Edit, Scope
from cortex_git.operations.status import status
from cortex_git.operations.write import Plan, Write, dated, labelled, run_write
from cortex_git.reports import InitReport
from cortex_git.storage.git import merge_settings, setup, trees
from cortex_git.storage.git.process import Git
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE, Location, in_repository
from cortex_git.storage.tool_signs import new_config
from cortex_git.storage.worktree.scan import Scan, WorkTree
from cortex_git.store import Store, wrap_os_errors


def prepare(
    root: Path,
    *,
    embed: bool,
    dry_run: bool,
    progress: Progress | None,
    no_verify: bool = False,
    allow_secret: bool = False,
) -> InitReport:
    """Make a folder a base unless it is one, as `Cortex.prepare` describes."""
    label = labelled(no_verify=no_verify, allow_secret=allow_secret)
    with wrap_os_errors():
        location = _repository_for(root, embed)
        if dry_run:
            return _preview(root, location, progress)
        root.mkdir(parents=True, exist_ok=True)
        if location is None:
            setup.create_repository(root)
        with closing(Store(location or Location(root, root, root / ".git"), progress=progress)) as store:
            created = not _is_base(store)
            migrated = run_write(store, partial(_initialise, label), initialising=True) if created else 0
            merge_settings.install(store.location, store.git)
            store.read(lambda view: ensure_indexed(view, PRESENT))
            return _report(store, created, migrated)


def _repository_for(root: Path, embed: bool) -> Location | None:
    """Return where the base will lie in a repository that exists; None if it needs one of its own."""
    if root.exists() and not root.is_dir():
        raise InvalidPath(f"{root} is not a folder", "give a folder")
    if ".git" in root.parts:
        raise InvalidPath(f"{root} is inside git's own folder", "give another folder")
    outer = in_repository(root)
    if outer is None:
        if embed:
            raise WriteRefused(
                f"no git repository holds {root}", Hint("run ", Command("init"), " without --embed")
            )
        return None
    git = Git(outer.work)
    if not outer.prefix or trees.has_file(git, "HEAD", f"{outer.prefix}{CONFIG_FILE}"):
        return outer
    tracked = WorkTree(outer, git).has_tracked_files()
    above = (folder for folder in root.parents if folder.is_relative_to(outer.work))
    if (embed or tracked) and (base := next((each for each in above if (each / CONFIG_FILE).exists()), None)):
        raise WriteRefused(f"{root} is already in the base at {base}", "every command works here as it is")
    if embed:
        return outer
    if tracked:
        raise WriteRefused(
            f"the repository at {outer.work} already tracks files in {root}",
            Hint(Command("init", "--embed"), " keeps the base in that repository"),
        )
    return None


def _is_base(store: Store) -> bool:
    committed = trees.has_file(store.git, "HEAD", f"{store.location.prefix}{CONFIG_FILE}")
    return bool(store.location.config() and committed)


def _preview(root: Path, location: Location | None, progress: Progress | None) -> InitReport:
    if not root.exists():
        return InitReport(str(root), True, 0, 0, [], {})
    with tempfile.TemporaryDirectory() as scratch:
        git = None
        if location is None:
            setup.create_repository(Path(scratch))
            location = Location(root, root, Path(scratch, ".git"))
            git = Git(root, {"GIT_DIR": str(location.git_dir), "GIT_WORK_TREE": str(root)})
        with closing(Store(location, progress=progress, git=git)) as store:
            created, scan = not _is_base(store), store.tree.scan()
            return _report(
                store, created, len(store.read(lambda view: _unversioned(view, scan))) if created else 0
            )


def _report(store: Store, created: bool, migrated: int) -> InitReport:
    found = status(store)
    held = [each for each in found.waiting if is_node(each.path)]
    return InitReport(found.root, created, found.nodes, migrated, sorted(found.problems + held), found.unread)


def _initialise(label: Message, write: Write) -> int:
    """Commit the notes that have no history, then the config file, so an interrupted `init` can be run again."""
    store, root = write.store, write.store.location.root
    if store.repository.is_ignored(CONFIG_FILE):
        raise WriteRefused(f"git ignores {root / CONFIG_FILE}", "change .gitignore so that it does not")

    def is_migrated(edit: Edit) -> bool:
        return edit.row.change == "created" if edit.row else write.scan.dirty[edit.path].committed is None

    def migration(edits: Sequence[Edit]) -> Message:
        rows = [edit.row for edit in edits if edit.row]
        times = {row.path: made_at(root / row.path, json.loads(row.metadata)) for row in rows}
        subject = f"Migrate {counted(len(times), 'note')}"
        return dated(label._replace(text=subject, created_by="migration"), times)

    write.commit_edits(Scope(staged=not write.scan.head), label, migration, is_migrated)
    migrated = sum(edit.row is not None for edit in write.recorded)
    message = label._replace(text="Make this folder a cortex base")
    if store.location.config():
        write.commit_on_disk(
            {CONFIG_FILE: store.repository.to_git(CONFIG_FILE, (root / CONFIG_FILE).read_bytes())}, message
        )
    else:
        write.apply(Plan({CONFIG_FILE: new_config(root)}, message))
    return migrated


def _unversioned(view: View, scan: Scan) -> list[Row]:
    rows = (row for row in view.pending() if row.change == "created")
    return [row for row in rows if row.path in scan.dirty and not (scan.head and scan.dirty[row.path].staged)]
