"""The importer: read a source whole, write its commits aside, read them back, and only then move the branch."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from cortex_git import when
from cortex_git.errors import InvalidInput, StorageError
from cortex_git.hints import Command, Hint
from cortex_git.index import lineages
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.operations import credentials
from cortex_git.operations.importer import from_folder, from_jsonl, from_sqlite
from cortex_git.operations.importer.match import Matcher
from cortex_git.operations.importer.plan_commits import CommitPlan, PlannedVersion
from cortex_git.operations.importer.staging import Staging
from cortex_git.operations.recording.pending import NOT_MEDIA
from cortex_git.operations.write import Write, one_line, run_write
from cortex_git.reports import ImportReport, Remark
from cortex_git.storage.git import fast_import
from cortex_git.storage.git.fast_import import Draft
from cortex_git.storage.git.history import IMPORT_RUN_PREFIX
from cortex_git.storage.git.repository import Entry
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import absolute
from cortex_git.storage.worktree import files
from cortex_git.store import Store, wrap_os_errors
from cortex_git.when import FOREVER


def import_from(
    store: Store,
    source: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    no_verify: bool = False,
    allow_secret: bool = False,
) -> ImportReport:
    """Add what is new in a SQLite database, a JSON Lines file or a folder of markdown, as one run."""
    source = absolute(source)
    # A base that takes no write says so before a long source is read.
    run_write(store, lambda write: None)

    def to_git(path: str, data: bytes) -> bytes:
        with store.locked():
            return store.repository.to_git(path, data)

    with wrap_os_errors(), closing(Staging(store.progress, to_git, store.repository.blob_id)) as staging:
        kind = _read(source, staging, store.location.root)
        return run_write(
            store, lambda write: _Import(write, staging, source).run(kind, dry_run, no_verify, allow_secret)
        )


def _read(source: Path, staging: Staging, base: Path) -> str:
    """Let the reader that knows the source fill the staging database, and name its kind."""
    kinds = "give a SQLite database, a JSON Lines file, or a folder of markdown"
    if source.is_dir():
        from_folder.read(source, staging, base)
        return "markdown"
    if not source.is_file():
        raise InvalidInput(f"there is no file or folder {source}", kinds)
    if is_node(source.name):
        if source.is_relative_to(base):
            raise InvalidInput(f"{source} is part of this base", Hint(Command("record"), " commits it"))
        from_folder.read_note(source.parent, source.name, staging)
        return "markdown"
    with open(source, "rb") as stream:
        start = stream.read(4096)
    if start.startswith(from_sqlite.MAGIC):
        from_sqlite.read(source, staging)
        return "sqlite"
    opening = start.decode("utf-8-sig", "replace").lstrip()[:1]
    if opening == "[":
        raise InvalidInput(
            f"{source} is a JSON array, and only JSON Lines is read, with one object on each line",
            "convert it, as with `jq -c '.[]'`, and import the result",
        )
    if opening not in ("{", ""):
        raise InvalidInput(f"{source} is neither a SQLite database nor JSON Lines in UTF-8", kinds)
    return from_jsonl.read(source, staging)


class _Import:
    def __init__(self, write: Write, staging: Staging, source: Path) -> None:
        self._write = write
        self._store = write.store
        self._staging = staging
        self._source = source
        self._run = IMPORT_RUN_PREFIX + os.urandom(4).hex()
        # The message of the last commit that was written, which commit-msg judges.
        self._last = Message("")

    def run(self, kind: str, dry_run: bool, no_verify: bool, allow_secret: bool) -> ImportReport:
        write, staging = self._write, self._staging
        matcher, plan = write.ask(self._plan)
        attachments = self._new_attachments(matcher.kept)
        loose = {path: attachments.pop(path) for path in sorted(staging.loose & attachments.keys())}
        for path in plan.paths():
            write.prepared({path: b""})
        if not allow_secret:
            self._refuse_credentials(plan, attachments)
        writes = not dry_run and bool(plan.versions or attachments)
        if writes:
            write.record()
            assert write.scan.head is not None
            store, drafts = self._store, self._noting_last(self._drafts(plan, attachments))
            blobs = map(staging.data, chain(attachments.values(), plan.rows()))
            tip = fast_import.write(
                store.git, store.repository, store.location.prefix, write.scan.head, blobs, drafts
            )
            write.ask(lambda view: self._verify(view, plan, tip))
            last = self._last._replace(no_verify=no_verify)
            write.land(tip, f"import {self._source.name}", last, partial(self._amended, tip))
        for path, row in loose.items():
            staging.adjust(path, Hint("it is copied but not committed; ", NOT_MEDIA.advice(path)))
            if not dry_run:
                file = self._store.location.root / path
                files.replace(files.stage(file, staging.data(row)), file)
        return ImportReport(
            *(str(self._source), kind, self._run if writes else None),
            *(plan.nodes, plan.versions, plan.links, len(attachments)),
            *(matcher.skipped, matcher.present),
            *(sorted(matcher.kept), list(staging.left_out), list(staging.adjusted)),
        )

    def _refuse_credentials(self, plan: CommitPlan, attachments: dict[str, int]) -> None:
        refuse = partial(credentials.refuse_imported, self._store, self._write.scan.head)
        for row in plan.rows():
            state = self._staging.state(row)
            name = state.path or f'"{state.title}"'
            refuse(self._staging.data(row), name, state.message, state.created_by, state.author)
        for path, row in attachments.items():
            refuse(self._staging.data(row), path)

    def _amended(self, tip: str, changed: Mapping[str, Entry | None], _: Message) -> str:
        """Return the import's last commit, after adding one for the files that a hook rewrote."""
        message = Message("Take what the pre-commit hook rewrote", "import", self._run)
        return self._store.repository.commit([tip], changed, message).id if changed else tip

    def _noting_last(self, drafts: Iterator[Draft]) -> Iterator[Draft]:
        for draft in drafts:
            self._last = draft.message
            yield draft

    def _plan(self, view: View) -> tuple[Matcher, CommitPlan]:
        staging = self._staging
        plan = CommitPlan(self._store, view, staging, self._write.scan.dirty)
        matcher = Matcher(view, self._store.repository, staging, when.now())
        new, moving, lineages = [], [], staging.lineages()
        for done, lineage in enumerate(lineages, 1):
            if arrival := matcher.arrival(versions := staging.versions(lineage)):
                if not arrival.last:
                    is_named = all(each.state.id != lineage for each in versions)
                    # Of two that began together and never lost the id, the one that changed sooner held it.
                    start, end, *_ = [*(time for time, _ in arrival.versions[:2]), FOREVER]
                    new.append((is_named, start, -end, versions[0].row, lineage))
                elif plan.vacates(arrival):
                    moving.append(arrival)
                else:
                    plan.add(arrival)
            staging.progress("comparing nodes", done, len(lineages))
        for arrival in moving:
            plan.add(arrival)
        # The oldest node gets a name that several want. One that lost its id to another must get branch 0, though:
        # a side branch's commits descend from fewer, which would make its claim to the id the senior one.
        for done, (*_, lineage) in enumerate(sorted(new), 1):
            plan.add(matcher.whole(staging.versions(lineage)))
            staging.progress("placing nodes", done, len(new))
        plan.finish()
        return matcher, plan

    def _new_attachments(self, kept: list[Remark]) -> dict[str, int]:
        new = {}
        for path, row in self._staging.attachments():
            self._write.prepared({path: b""})
            found = files.read(self._store.location.root, path)
            if found is None and not self._store.repository.entry(self._write.scan.head, path):
                new[path] = row
            elif found is None or self._staging.data(row) not in (
                found.data,
                self._store.repository.to_git(path, found.data),
            ):
                kept.append(Remark(path, "the base has another file at this path"))
        return new

    def _drafts(self, plan: CommitPlan, attachments: dict[str, int]) -> Iterator[Draft]:
        staging, name = self._staging, one_line(self._source.name)
        if attachments:
            contents = (
                (path, self._store.repository.blob_id(staging.data(row))) for path, row in attachments.items()
            )
            yield Draft(Message(f"Import attachments from {name}", "import", self._run, when.now()), contents)
        done = branches = 0
        for branches, steps in plan.commits():
            yield self._draft(steps, name)._replace(branch=branches)
            done += len(steps)
            staging.progress("writing versions", done, plan.versions)
        for branch in range(1, branches + 1):
            steps = plan.survivors(branch)
            nodes = {step.path: step.lineage for step in steps}
            message = Message(f"Merge a branch of {name}", "import", self._run, when.now(), nodes=nodes)
            yield Draft(message, ((step.path, step.blob) for step in steps), merges=branch)

    def _draft(self, steps: Sequence[PlannedVersion], name: str) -> Draft:
        state = self._staging.state(steps[0].row)
        what = f"{len(steps)} versions" if len(steps) > 1 else one_line(state.title or steps[0].path)
        # A shallow clone's derived ids are provisional, so its own nodes are left to be known by their files.
        is_shallow = self._store.repository.is_shallow
        times = [(step.path, self._staging.state(step.row).written(step.time)) for step in steps]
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

    def _verify(self, view: View, plan: CommitPlan, tip: str) -> None:
        """Have the index read the commits from git as any clone would, and compare that with the plan."""
        before = view.index_commits(self._write.scan.head)
        hint = "nothing was imported; this is a fault in cortex, so please report it"
        seen = 0
        for lineage, time, path, blob, writer in lineages.events_in(view, view.index_commits(tip) - before):
            if plan.expected(lineage, time) != (path, blob, writer):
                raise StorageError(f"{path} at {when.iso(time)} did not read back as it was written", hint)
            seen += 1
        if seen != plan.versions:
            raise StorageError(f"{plan.versions} versions were written, and {seen} read back", hint)
