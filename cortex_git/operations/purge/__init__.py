"""Taking a node or a text out of all history, the work tree and everything else that holds it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Unpack

from cortex_git.errors import InvalidInput, NodeNotFound, WriteRefused
from cortex_git.operations.purge.erase import NodeEraser, TextEraser
from cortex_git.operations.purge.plan import PurgePlan, holds
from cortex_git.operations.write import Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.reports import PurgeReport
from cortex_git.storage import config_file
from cortex_git.storage.git import history, prune, refs, rewrite, stray_refs, trailers
from cortex_git.storage.git.process import raw
from cortex_git.storage.git.repository import Entry
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE, parse_config
from cortex_git.storage.worktree import files
from cortex_git.store import Store


def purge(
    store: Store,
    node: str | None = None,
    *,
    text: str | None = None,
    dry_run: bool = False,
    **options: Unpack[WriteOptions],
) -> PurgeReport:
    """Remove a node, or replace a text, in all of history and everything else in the repository.

    This cannot be undone, and it asks no question: a `dry_run` says what would go.
    """
    if (node is None) == (text is None):
        raise InvalidInput("a purge takes either a node or a text", "give one of them")
    message = labelled(**options)
    trailers.check(message)

    def action(write: Write) -> PurgeReport:
        _check(store)
        resumed = prune.unfinished(store.location).exists() or bool(purged_commits_present(store))
        try:
            plan = write.ask(lambda view: PurgePlan(store, view, node, text))
        except NodeNotFound:
            if not resumed:
                raise
            return _finish(store, dry_run=dry_run)
        report = _report(plan, resumed)
        config = _cleaned_config(write, plan)
        if dry_run:
            return report
        if not report.found:
            store.close()
            prune.forget(store.location)
            return report
        return _carry_out(write, plan, config, message, report)

    return run_write(store, action)


def purged_commits_present(store: Store) -> list[str]:
    """Return the commits that were purged and are among git's objects again, as after a fetch from an old remote."""
    listed = config_file.purged(store.repository, store.repository.head())
    return [commit for commit in listed if history.resolve(store.git, commit)]


def _finish(store: Store, *, dry_run: bool) -> PurgeReport:
    """Sweep up after a node that is out of this branch's history already."""
    holders = refs.containing(store.git, purged_commits_present(store))
    if not dry_run:
        _sweep(store)
    left = [
        f"{ref} holds the old history; purge what was purged elsewhere, or delete that ref and purge again"
        for ref in holders
    ]
    return PurgeReport(found=True, left=left)


def _check(store: Store) -> None:
    location = store.location
    if location.scope or store.restrictions.honour_locks or store.restrictions.propose is not None:
        raise WriteRefused(
            "this base was opened with restrictions, and cannot be purged", "open it without them"
        )
    if location.prefix:
        raise WriteRefused(
            "this base is embedded in another repository, whose history is not ours to rewrite",
            f"agree it with that repository's users, and run git-filter-repo in {location.work}",
        )
    if (location.common_dir / "shallow").exists():
        raise WriteRefused(
            "a shallow clone does not hold all that must be rewritten", "run `git fetch --unshallow`"
        )
    if prune.is_partial(store.git):
        raise WriteRefused(
            "a partial clone lacks files of its history, so the text may remain in them, here and on the remote",
            "sync, purge in a clone made without `--filter`, and then delete this one",
        )
    if strays := stray_refs.find(location):
        raise WriteRefused(
            f"{strays[0]} {stray_refs.CAUSE}, and would keep the old history", stray_refs.REMEDY
        )
    if any(location.common_dir.glob("worktrees/*")):
        raise WriteRefused(
            "this repository has linked work trees, which would keep the old history",
            "remove them with `git worktree remove`, and purge in the main one",
        )
    if store.repository.setting("core.sparseCheckout"):
        raise WriteRefused("a sparse checkout cannot be purged", "run `git sparse-checkout disable` first")
    if store.tree.git_index.has_conflicts():
        raise WriteRefused("git has files with unresolved conflicts", "`git status` says how to end them")


def _report(plan: PurgePlan, resumed: bool) -> PurgeReport:
    eraser = plan.eraser

    def shown(name: str) -> str:
        return eraser.path(name) if isinstance(eraser, TextEraser) else name

    return PurgeReport(
        found=plan.has_traces or resumed,
        id=eraser.last.id if isinstance(eraser, NodeEraser) else None,
        paths=sorted(plan.paths),
        versions=len(plan.versions),
        messages=sum("message" in edit.fields and not edit.dropped for edit in plan.edits.values()),
        commits=len(plan.replaced),
        refs=[shown(ref.name) for ref in plan.refs.all if ref.commit in plan.replaced],
        files=list(map(shown, plan.on_disk)),
        left=plan.left,
    )


def _cleaned_config(write: Write, plan: PurgePlan) -> bytes:
    """Return the committed config file as it will be."""
    entry = write.store.repository.entry(write.scan.head, CONFIG_FILE)
    assert entry is not None
    data = write.store.repository.read(entry.blob)
    cleaned = plan.eraser.data(data) if isinstance(plan.eraser, TextEraser) else data
    try:
        before, after = (parse_config(each) for each in (data, cleaned))
    except ValueError:
        before, after = {}, {"": ""}
    if before.keys() != after.keys() or any(before.get(key) != after.get(key) for key in ("format", "names")):
        raise InvalidInput(f"{CONFIG_FILE} would be unreadable without that text", "give a longer text")
    return config_file.with_purged(cleaned, plan.earliest)


def _carry_out(
    write: Write, plan: PurgePlan, config: bytes, message: Message, report: PurgeReport
) -> PurgeReport:
    """Rewrite the history, the refs and the files.

    Each step can be done again. The branch moves last but for the sweep, so until then a node keeps its name.
    """
    store, scan, eraser = write.store, write.scan, plan.eraser
    location, repository = store.location, store.repository
    assert scan.head and scan.branch
    blobs: Mapping[str, str] = {}
    if isinstance(eraser, TextEraser):
        blobs = eraser.blobs
        for blob in blobs:
            repository.add_blobs([eraser.data(repository.read(blob))])
    new = rewrite.rewrite(store.git, repository, plan.replaced, plan.edits, plan.refs.tips)
    head = new[scan.head]
    committed = repository.entry(head, CONFIG_FILE)
    if not committed or committed.blob != repository.blob_id(config):
        repository.add_blobs([config])
        words = eraser.words(raw(message.text)).decode(errors="replace") or "Record a purge"
        head = repository.commit(
            [head], {CONFIG_FILE: Entry(repository.blob_id(config))}, message._replace(text=words)
        ).id
    # A file that is as git has it changes with the branch. The others are changed here, and stay uncommitted.
    dirty = {*scan.dirty, *(eraser.file(None, path, None)[0] for path in scan.dirty)}
    moves = repository.moves(scan.head, head)
    dirty |= {move.path for move in moves if not move.is_regular}
    moves = [move._replace(on_disk=move.path in dirty) for move in moves]
    prune.unfinished(location).touch()
    _clean_files(store, plan, skipped={move.path for move in moves if not move.on_disk})
    if CONFIG_FILE in dirty:
        file = location.root / CONFIG_FILE
        files.replace(files.stage(file, config_file.with_purged(file.read_bytes(), plan.earliest)), file)
    moved = plan.refs.move({**new, **blobs}, eraser.words, but=scan.branch)
    if head != scan.head:
        store.transaction.advance(scan, moves, lambda: head, "purge")
    _clean_staging(store, plan)
    _sweep(store)
    left = list(_remains(store, eraser)) if isinstance(eraser, TextEraser) else []
    if not left and any(history.resolve(store.git, commit) for commit in plan.earliest):
        left.append("the old commits are still in objects that this clone borrows from another repository")
    push = list(plan.refs.pushes(moved, scan.branch))
    return report._replace(left=[*report.left, *left], push=push)


def _clean_files(store: Store, plan: PurgePlan, skipped: set[str]) -> None:
    root, eraser = store.location.root, plan.eraser
    for path in plan.on_disk:
        if path in skipped or not (found := files.read(root, path)):
            continue
        file = root / path
        if isinstance(eraser, TextEraser):
            files.replace(files.stage(file, eraser.data(found.data)), file)
            if (new := eraser.path(path)) != path:
                files.check_writable(root, new)
                (root / new).parent.mkdir(parents=True, exist_ok=True)
                files.replace(file, root / new)
        else:
            files.remove(file)
        files.flush_folder(files.prune(root, file.parent))


def _clean_staging(store: Store, plan: PurgePlan) -> None:
    """Stage again what was staged, cleaned."""
    removed, added = [], {}
    for change in plan.staged:
        path, blob = plan.eraser.file(None, change.path, change.new)
        removed += [change.path, path]
        if blob:
            added[path] = blob, change.new_mode
    store.tree.git_index.replace_entries(removed, added)


def _sweep(store: Store) -> None:
    # Windows deletes no file that is open.
    store.close()
    with store.locks.gits():
        prune.sweep(store.location, store.git)


def _remains(store: Store, eraser: TextEraser) -> Iterator[str]:
    """Search everything again, and say where the text still is."""
    folder = store.location.common_dir
    if count := sum(eraser.finds(data) for _, _, data in prune.objects(store.git)):
        yield f"{count} of git's objects still hold it: as part of an id or a time, or in a borrowed pack"
    for path in prune.side_files(store.location):
        if holds(eraser, folder, path):
            yield f"{eraser.path(path)} in the git directory still holds it, and is yours to change"
