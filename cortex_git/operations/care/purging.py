"""Taking a node or a text out of all history, the work tree and everything else that holds it."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cortex_git.errors import InvalidInput, NodeNotFound, WriteRefused
from cortex_git.operations import writing
from cortex_git.operations.care.erasers import NodeEraser, TextEraser
from cortex_git.operations.care.surveying import Survey, holds
from cortex_git.operations.writing import Write
from cortex_git.storage import files, history, markers, rewriting, sweeping, trailers
from cortex_git.storage.blobs import blob_id
from cortex_git.storage.git import STRICT, raw, text
from cortex_git.storage.location import MARKER
from cortex_git.storage.repository import Entry
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


class PurgeReport(NamedTuple):
    """What a purge removed, or would. No part of it holds the purged text.

    `paths` had it in history, in so many `versions`, and `files` have it on disk. `commits` counts those that
    get a new id or go, and `messages` those whose message changes. `left` says where it stays. `push` has the
    commands that update the remotes, once the purge is done. `id` is the node's.
    """

    found: bool
    id: str | None = None
    paths: Sequence[str] = ()
    versions: int = 0
    messages: int = 0
    commits: int = 0
    refs: Sequence[str] = ()
    files: Sequence[str] = ()
    left: Sequence[str] = ()
    push: Sequence[str] = ()


def purge(
    store: Store, node: str | None, secret: str | None, message: Message, *, dry_run: bool
) -> PurgeReport:
    if (node is None) == (secret is None):
        raise InvalidInput("a purge takes either a node or a text", "give one of them")
    trailers.check(message)

    def action(write: Write) -> PurgeReport:
        _check(store)
        resumed = sweeping.unfinished(store.location).exists() or bool(returned(store))
        try:
            survey = write.ask(lambda view: Survey(store, view, node, secret))
        except NodeNotFound:
            if not resumed:
                raise
            return _finish(store, dry_run=dry_run)
        report = _report(survey, resumed)
        marker = _marker(write, survey)
        if dry_run:
            return report
        if not report.found:
            store.close()
            sweeping.forget(store.location)
            return report
        return _carry_out(write, survey, marker, message, report)

    return writing.run(store, action)


def returned(store: Store) -> list[str]:
    """The commits that were purged and are among git's objects again, as after a fetch from an old remote."""
    listed = markers.purged(store.repository, store.repository.head())
    return [commit for commit in listed if history.resolve(store.git, commit)]


def _finish(store: Store, *, dry_run: bool) -> PurgeReport:
    """Sweep up after a node that is out of this branch's history already."""
    holding = [f"--contains={commit}" for commit in returned(store)]
    listing = store.git.run("for-each-ref", "--format=%(refname)", *holding) if holding else b""
    refs = list(map(text, listing.split()))
    # These are the copies that `sync --replay` keeps of what it left out.
    ours = [ref for ref in refs if ref.startswith("refs/cortex/")]
    if not dry_run:
        store.git.change(
            *STRICT, "update-ref", "--stdin", stdin=raw("".join(f"delete {ref}\n" for ref in ours))
        )
        _sweep(store)
    left = [f"{ref} holds the old history; delete it, and purge again" for ref in refs if ref not in ours]
    return PurgeReport(found=True, refs=ours, left=left)


def _check(store: Store) -> None:
    location = store.location
    if location.scope or store.honours_locks:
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
    if any(location.common_dir.glob("worktrees/*")):
        raise WriteRefused(
            "this repository has linked work trees, which would keep the old history",
            "remove them with `git worktree remove`, and purge in the main one",
        )
    if store.git.ask("config", "--type=bool", "core.sparseCheckout") == "true":
        raise WriteRefused("a sparse checkout cannot be purged", "run `git sparse-checkout disable` first")
    if store.git.run("ls-files", "--unmerged"):
        raise WriteRefused("git has files with unresolved conflicts", "`git status` says how to end them")


def _report(survey: Survey, resumed: bool) -> PurgeReport:
    eraser = survey.eraser

    def shown(name: str) -> str:
        return eraser.path(name) if isinstance(eraser, TextEraser) else name

    return PurgeReport(
        found=survey.has_traces or resumed,
        id=eraser.last.id if isinstance(eraser, NodeEraser) else None,
        paths=sorted(survey.paths),
        versions=len(survey.versions),
        messages=sum("message" in edit.fields and not edit.dropped for edit in survey.edits.values()),
        commits=len(survey.replaced),
        refs=[shown(ref.name) for ref in survey.refs.all if ref.commit in survey.replaced],
        files=list(map(shown, survey.on_disk)),
        left=survey.left,
    )


def _marker(write: Write, survey: Survey) -> bytes:
    """The committed marker as it will be."""
    entry = write.store.repository.entry(write.scan.head, MARKER)
    assert entry is not None
    data = write.store.repository.read(entry.blob)
    cleaned = survey.eraser.data(data) if isinstance(survey.eraser, TextEraser) else data
    try:
        before, after = (tomllib.loads(each.decode("utf-8-sig")) for each in (data, cleaned))
    except ValueError:
        before, after = {}, {"": ""}
    if before.keys() != after.keys() or any(before.get(key) != after.get(key) for key in ("format", "names")):
        raise InvalidInput(f"{MARKER} would be unreadable without that text", "give a longer text")
    return markers.with_purged(cleaned, survey.earliest)


def _carry_out(
    write: Write, survey: Survey, marker: bytes, message: Message, report: PurgeReport
) -> PurgeReport:
    """Each step can be done again. The branch moves last but for the sweep, so until then a node keeps its name."""
    store, scan, eraser = write.store, write.scan, survey.eraser
    location, repository = store.location, store.repository
    assert scan.head and scan.branch
    blobs: Mapping[str, str] = {}
    if isinstance(eraser, TextEraser):
        blobs = eraser.blobs
        for blob in blobs:
            repository.add_blobs([eraser.data(repository.read(blob))])
    new = rewriting.rewrite(location, survey.replaced, survey.edits, survey.refs.tips)
    head = new[scan.head]
    committed = repository.entry(head, MARKER)
    if not committed or committed.blob != blob_id(marker):
        repository.add_blobs([marker])
        words = eraser.words(raw(message.text)).decode(errors="replace") or "Record a purge"
        head = repository.commit([head], {MARKER: Entry(blob_id(marker))}, message._replace(text=words)).id
    # A file that is as git has it changes with the branch. The others are changed here, and stay uncommitted.
    dirty = {*scan.dirty, *(eraser.file(None, path, None)[0] for path in scan.dirty)}
    moves = repository.moves(scan.head, head)
    dirty |= {move.path for move in moves if not move.is_regular}
    moves = [move._replace(on_disk=move.path in dirty) for move in moves]
    sweeping.unfinished(location).touch()
    _clean_files(store, survey, skipped={move.path for move in moves if not move.on_disk})
    if MARKER in dirty:
        file = location.root / MARKER
        os.replace(files.stage(file, markers.with_purged(file.read_bytes(), survey.earliest)), file)
    moved = survey.refs.move({**new, **blobs}, eraser.words, but=scan.branch)
    if head != scan.head:
        store.writer.advance(scan, moves, lambda: head, "purge")
    _clean_staging(store, survey)
    _sweep(store)
    left = list(_remains(store, eraser)) if isinstance(eraser, TextEraser) else []
    push = list(survey.refs.pushes(moved, scan.branch))
    return report._replace(left=[*report.left, *left], push=push)


def _clean_files(store: Store, survey: Survey, skipped: set[str]) -> None:
    root, eraser = store.location.root, survey.eraser
    for path in survey.on_disk:
        if path in skipped or not (found := files.read(root, path)):
            continue
        file = root / path
        if isinstance(eraser, TextEraser):
            os.replace(files.stage(file, eraser.data(found.data)), file)
            if (new := eraser.path(path)) != path:
                files.check_writable(root, new)
                (root / new).parent.mkdir(parents=True, exist_ok=True)
                os.replace(file, root / new)
        else:
            file.unlink()
        files.flush_folder(files.prune(root, file.parent))


def _clean_staging(store: Store, survey: Survey) -> None:
    """Stage again what was staged, cleaned, and drop what else git's index remembers."""
    lines = []
    for change in survey.staged:
        path, blob = survey.eraser.file(None, change.path, change.new)
        lines += [f"0 {'0' * 40}\t{each}\0" for each in (change.path, path)]
        lines += [f"{change.new_mode:o} {blob}\t{path}\0"] if blob else []
    forget = ("--clear-resolve-undo", "--no-untracked-cache", "--no-split-index", "--force-write-index")
    store.git.change(*STRICT, "update-index", *forget, "-z", "--index-info", stdin=raw("".join(lines)))
    # This brings the index's cache of folders up to date, and so drops the names of those that went.
    store.git.change(*STRICT, "write-tree")


def _sweep(store: Store) -> None:
    # Windows deletes no file that is open.
    store.close()
    with store.locks.gits():
        sweeping.sweep(store.location, store.git)


def _remains(store: Store, eraser: TextEraser) -> Iterator[str]:
    """Search everything again, and say where the text still is."""
    folder = store.location.common_dir
    if count := sum(eraser.finds(data) for _, _, data in sweeping.objects(store.git)):
        yield f"{count} of git's objects still hold it: as part of an id or a time, or in a borrowed pack"
    for path in sweeping.side_files(store.location):
        if holds(eraser, folder, path):
            yield f"{eraser.path(path)} in the git directory still holds it, and is yours to change"
