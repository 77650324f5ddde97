"""The importer: read a source whole, write its commits aside, read them back, and only then move the branch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from cortex_git import when
from cortex_git.errors import InvalidInput, StorageError
from cortex_git.index import timeline
from cortex_git.index.schema import FOREVER
from cortex_git.index.view import View
from cortex_git.notes.naming import is_node
from cortex_git.operations import writing
from cortex_git.operations.transfer import database, folder, json_lines
from cortex_git.operations.transfer.reconciling import Reconciler
from cortex_git.operations.transfer.reports import ImportReport, Remark
from cortex_git.operations.transfer.schedule import Schedule, Step
from cortex_git.operations.transfer.spool import Spool
from cortex_git.operations.writing import Write, one_line
from cortex_git.storage import fast_import, files
from cortex_git.storage.blobs import blob_id
from cortex_git.storage.fast_import import Draft
from cortex_git.storage.history import IMPORT_RUN_PREFIX
from cortex_git.storage.trailers import Message
from cortex_git.store import Store, explained


def run(store: Store, source: Path, *, dry_run: bool) -> ImportReport:
    # A base that takes no write says so before a long source is read.
    writing.run(store, lambda write: None)

    def to_git(path: str, data: bytes) -> bytes:
        with store.locked():
            return store.repository.to_git(path, data)

    with explained(), closing(Spool(store.progress, to_git)) as spool:
        kind = _read(source, spool, store.location.root)
        return writing.run(store, lambda write: _Import(write, spool, source).run(kind, dry_run))


def _read(source: Path, spool: Spool, base: Path) -> str:
    """Let the reader that knows the source fill the spool, and name its kind."""
    kinds = "give a SQLite database, a JSON Lines file, or a folder of markdown"
    if source.is_dir():
        folder.read(source, spool, base)
        return "markdown"
    if not source.is_file():
        raise InvalidInput(f"there is no file or folder {source}", kinds)
    if is_node(source.name):
        if source.is_relative_to(base):
            raise InvalidInput(f"{source} is part of this base", "`cortex record` commits it")
        folder.read_note(source.parent, source.name, spool)
        return "markdown"
    with open(source, "rb") as stream:
        start = stream.read(4096)
    if start.startswith(database.MAGIC):
        database.read(source, spool)
        return "sqlite"
    if start.decode("utf-8-sig", "replace").lstrip()[:1] not in ("{", ""):
        raise InvalidInput(f"{source} is neither a SQLite database nor JSON Lines in UTF-8", kinds)
    return json_lines.read(source, spool)


class _Import:
    def __init__(self, write: Write, spool: Spool, source: Path) -> None:
        self._write = write
        self._store = write.store
        self._spool = spool
        self._source = source
        self._run = IMPORT_RUN_PREFIX + os.urandom(4).hex()

    def run(self, kind: str, dry_run: bool) -> ImportReport:
        write, spool = self._write, self._spool
        reconciler, schedule = write.ask(self._plan)
        attachments = self._new_attachments(reconciler.kept)
        for path in schedule.paths():
            write.checked({path: b""})
        writes = not dry_run and bool(schedule.versions or attachments)
        if writes:
            write.record()
            assert write.scan.head is not None
            store, drafts = self._store, self._drafts(schedule, attachments)
            blobs = map(spool.data, chain(attachments.values(), schedule.rows()))
            tip = fast_import.write(
                store.git, store.repository, store.location.prefix, write.scan.head, blobs, drafts
            )
            write.ask(lambda view: self._verify(view, schedule, tip))
            write.move_to(tip, f"import {self._source.name}")
        return ImportReport(
            *(str(self._source), kind, self._run if writes else None),
            *(schedule.nodes, schedule.versions, schedule.links, len(attachments)),
            *(reconciler.skipped, reconciler.present),
            *(sorted(reconciler.kept), list(spool.left_out), list(spool.adjusted)),
        )

    def _plan(self, view: View) -> tuple[Reconciler, Schedule]:
        spool = self._spool
        schedule = Schedule(self._store, view, spool, self._write.scan.dirty)
        reconciler = Reconciler(view, self._store.repository, spool, when.now())
        new, moving, lineages = [], [], spool.lineages()
        for done, lineage in enumerate(lineages, 1):
            if arrival := reconciler.arrival(versions := spool.versions(lineage)):
                if not arrival.last:
                    is_named = all(each.state.id != lineage for each in versions)
                    # Of two that began together and never lost the id, the one that changed sooner held it.
                    start, end, *_ = [*(time for time, _ in arrival.versions[:2]), FOREVER]
                    new.append((is_named, start, -end, versions[0].row, lineage))
                elif schedule.vacates(arrival):
                    moving.append(arrival)
                else:
                    schedule.add(arrival)
            spool.progress("comparing nodes", done, len(lineages))
        for arrival in moving:
            schedule.add(arrival)
        # The oldest node gets a name that several want. One that lost its id to another must get lane 0, though:
        # a side lane's commits descend from fewer, which would make its claim to the id the senior one.
        for done, (*_, lineage) in enumerate(sorted(new), 1):
            schedule.add(reconciler.whole(spool.versions(lineage)))
            spool.progress("placing nodes", done, len(new))
        schedule.finish()
        return reconciler, schedule

    def _new_attachments(self, kept: list[Remark]) -> dict[str, int]:
        new = {}
        for path, row in self._spool.attachments():
            self._write.checked({path: b""})
            found = files.read(self._store.location.root, path)
            if found is None and not self._store.repository.entry(self._write.scan.head, path):
                new[path] = row
            elif found is None or self._spool.data(row) not in (
                found.data,
                self._store.repository.to_git(path, found.data),
            ):
                kept.append(Remark(path, "the base has another file at this path"))
        return new

    def _drafts(self, schedule: Schedule, attachments: dict[str, int]) -> Iterator[Draft]:
        spool, name = self._spool, one_line(self._source.name)
        if attachments:
            contents = ((path, blob_id(spool.data(row))) for path, row in attachments.items())
            yield Draft(Message(f"Import attachments from {name}", "import", self._run, when.now()), contents)
        done = lanes = 0
        for lanes, steps in schedule.commits():
            yield self._draft(steps, name)._replace(lane=lanes)
            done += len(steps)
            spool.progress("writing versions", done, schedule.versions)
        for lane in range(1, lanes + 1):
            steps = schedule.survivors(lane)
            nodes = {step.path: step.lineage for step in steps}
            message = Message(f"Merge a branch of {name}", "import", self._run, when.now(), nodes=nodes)
            yield Draft(message, ((step.path, step.blob) for step in steps), merges=lane)

    def _draft(self, steps: Sequence[Step], name: str) -> Draft:
        state = self._spool.state(steps[0].row)
        what = f"{len(steps)} versions" if len(steps) > 1 else one_line(state.title or steps[0].path)
        # A shallow clone's derived ids are provisional, so its own nodes are left to be known by their files.
        is_shallow = self._store.repository.libgit2.is_shallow
        times = [(step.path, self._spool.state(step.row).written(step.time)) for step in steps]
        latest = max(time for _, time in times)
        message = Message(
            state.message or f"Import {what} from {name}",
            state.created_by,
            self._run,
            latest,
            {path: time for path, time in times if time != latest},
            any(step.restores for step in steps),
            {step.path: step.lineage for step in steps if step.blob and not (step.old and is_shallow)},
        )

        gone = ((step.old, None) for step in steps if step.old and (step.old != step.path or not step.blob))
        written = ((step.path, step.blob) for step in steps if step.blob)
        return Draft(message, chain(gone, written), state.author)

    def _verify(self, view: View, schedule: Schedule, tip: str) -> None:
        """Have the index read the commits from git as any clone would, and compare that with the plan."""
        before = timeline.learn(view.source, self._write.scan.head)
        sql = """
            SELECT l.derived_id, e.time, e.path, iif(e.live, n.blob, NULL), c.created_by FROM events e
            CROSS JOIN lineages l ON l.id = e.lineage CROSS JOIN notes n ON n.id = e.note
            CROSS JOIN commits c ON c.seq = e.seq WHERE e.seq BETWEEN ? AND ? AND NOT e.kind
        """
        hint = "nothing was imported; this is a fault in cortex, so please report it"
        seen = 0
        for span in (timeline.learn(view.source, tip) - before).ranges():
            for lineage, time, path, blob, writer in view.db.execute(sql, span):
                if schedule.expected(lineage, time) != (path, blob, writer):
                    raise StorageError(
                        f"{path} at {when.iso(time)} did not read back as it was written", hint
                    )
                seen += 1
        if seen != schedule.versions:
            raise StorageError(f"{schedule.versions} versions were written, and {seen} read back", hint)
