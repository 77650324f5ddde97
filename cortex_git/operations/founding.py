"""Making a folder a base, and giving the notes that it already holds their first versions."""

from __future__ import annotations

import json
import tempfile
from contextlib import closing
from pathlib import Path

from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.index import shelves
from cortex_git.index.rows import Row
from cortex_git.index.source import Progress
from cortex_git.index.view import PRESENT, View
from cortex_git.model import InitReport
from cortex_git.operations import attachments, dating, reading, writing
from cortex_git.operations.writing import Plan, Write
from cortex_git.storage import driver
from cortex_git.storage.git import Git
from cortex_git.storage.location import MARKER, Location, Settings, in_repository
from cortex_git.storage.trailers import Message
from cortex_git.storage.worktree import Scan
from cortex_git.store import Store, explained

# libgit2 writes no other formats, whatever git's defaults may become.
FORMATS = {"GIT_DEFAULT_HASH": "sha1", "GIT_DEFAULT_REF_FORMAT": "files"}


def prepare(root: Path, *, embed: bool, dry_run: bool, progress: Progress | None) -> InitReport:
    with explained():
        location = _repository_for(root, embed)
        if dry_run:
            return _preview(root, location, progress)
        root.mkdir(parents=True, exist_ok=True)
        if location is None:
            _init_repository(root)
        with closing(Store(location or Location(root, root, root / ".git"), progress=progress)) as store:
            created = not _is_base(store)
            migrated = writing.run(store, _found, founding=True) if created else 0
            driver.install(store.location, store.git)
            store.read(lambda view: shelves.stocked(view, PRESENT))
            return _report(store, created, migrated)


def _repository_for(root: Path, embed: bool) -> Location | None:
    """Where the base will lie in a repository that exists; None if it needs one of its own."""
    if root.exists() and not root.is_dir():
        raise InvalidPath(f"{root} is not a folder", "give a folder")
    if ".git" in root.parts:
        raise InvalidPath(f"{root} is inside git's own folder", "give another folder")
    outer = in_repository(root)
    if outer is None:
        if embed:
            raise WriteRefused(f"no git repository holds {root}", "run `cortex init` without --embed")
        return None
    git = Git(outer.work)
    if not outer.prefix or git.ask("cat-file", "-t", f"HEAD:{outer.prefix}{MARKER}"):
        return outer
    tracked = git.run("ls-files", "-z", "--", outer.prefix)
    above = (folder for folder in root.parents if folder.is_relative_to(outer.work))
    if (embed or tracked) and (base := next((each for each in above if (each / MARKER).exists()), None)):
        raise WriteRefused(f"{root} is already in the base at {base}", "every command works here as it is")
    if embed:
        return outer
    if tracked:
        raise WriteRefused(
            f"the repository at {outer.work} already tracks files in {root}",
            "`cortex init --embed` keeps the base in that repository",
        )
    return None


def _init_repository(folder: Path) -> None:
    git = Git(folder)
    branch = git.ask("config", "--get", "init.defaultBranch") or "main"
    git.run("init", "--quiet", f"--initial-branch={branch}", env=FORMATS)


def _is_base(store: Store) -> bool:
    committed = store.git.ask("cat-file", "-t", f"HEAD:{store.location.prefix}{MARKER}")
    return bool(store.location.marker() and committed)


def _preview(root: Path, location: Location | None, progress: Progress | None) -> InitReport:
    if not root.exists():
        return InitReport(str(root), True, 0, 0, [])
    with tempfile.TemporaryDirectory() as scratch:
        git = None
        if location is None:
            _init_repository(Path(scratch))
            location = Location(root, root, Path(scratch, ".git"))
            git = Git(root, {"GIT_DIR": str(location.git_dir), "GIT_WORK_TREE": str(root)})
        with closing(Store(location, progress=progress, git=git)) as store:
            created, scan = not _is_base(store), store.tree.scan()
            return _report(
                store, created, len(store.read(lambda view: _unversioned(view, scan))) if created else 0
            )


def _report(store: Store, created: bool, migrated: int) -> InitReport:
    status = reading.status(store)
    return InitReport(status.root, created, status.nodes, migrated, status.problems)


def _found(write: Write) -> int:
    """Commit the notes that have no history, and then the marker, so that an interrupted `init` can be run again."""
    store, root = write.store, write.store.location.root
    if store.repository.is_ignored(MARKER):
        raise WriteRefused(f"git ignores {root / MARKER}", "change .gitignore so that it does not")

    def migration(view: View) -> tuple[dict[str, bytes | None], dict[str, int]]:
        rows = _unversioned(view, write.scan)
        contents: dict[str, bytes | None] = {row.path: view.data(row) for row in rows}
        return contents | attachments.linked_from(store, write.scan, contents), {
            row.path: dating.made_at(root / row.path, json.loads(row.metadata)) for row in rows
        }

    contents, times = write.ask(migration)
    if times:
        subject = f"Migrate {len(times)} note{'s' * (len(times) != 1)}"
        write.commit_on_disk(contents, writing.dated(Message(subject, "migration"), times))
    message = Message("Make this folder a cortex base", "user")
    if store.location.marker():
        write.commit_on_disk({MARKER: store.repository.to_git(MARKER, (root / MARKER).read_bytes())}, message)
    else:
        settings = Settings(names="title") if _is_obsidian(root) else Settings()
        write.apply(Plan({MARKER: settings.render()}, message))
    return len(times)


def _is_obsidian(root: Path) -> bool:
    return (root / ".obsidian").is_dir()


def _unversioned(view: View, scan: Scan) -> list[Row]:
    rows = (row for row in view.pending() if row.change == "created")
    return [row for row in rows if row.path in scan.dirty and not (scan.head and scan.dirty[row.path].staged)]
