"""The exporters: one moment as a plain folder, or all history as JSON Lines or SQLite."""

from __future__ import annotations

import base64
import json
import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from cortex_git import when
from cortex_git.errors import InvalidInput, InvalidPath, StorageError
from cortex_git.index import exports, truth
from cortex_git.index.attachments import Attachments
from cortex_git.index.moment import Instant, Moment
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion, to_json
from cortex_git.notes import markup
from cortex_git.notes.parse import content_of, parse
from cortex_git.notes.paths import free_path, is_hidden, is_node, key
from cortex_git.operations.export import format as export_format
from cortex_git.reports import ExportReport, Remark
from cortex_git.storage.git import trees
from cortex_git.storage.location import CONFIG_FILE, absolute
from cortex_git.storage.worktree import files
from cortex_git.store import Store, wrap_os_errors
from cortex_git.when import FOREVER

FORMATS = ("markdown", "jsonl", "sqlite")
_SUFFIXES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".sqlite": "sqlite",
    ".sqlite3": "sqlite",
    ".db": "sqlite",
}
_PAGE = 500


def export(
    store: Store,
    destination: str | os.PathLike[str],
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    format: str | None = None,
    force: bool = False,
) -> ExportReport:
    """Write the base as it was `at` a moment: as "markdown", or with its history as "jsonl" or "sqlite".

    Without `format` the name decides. Only `force` overwrites a file.
    """
    destination = absolute(destination)
    format = format or _SUFFIXES.get(destination.suffix.lower(), "markdown")
    if format not in FORMATS:
        raise InvalidInput(f"{format!r} is no format of an export", f"choose from {', '.join(FORMATS)}")
    if true_at is not None and format != "markdown":
        raise InvalidInput(f"{format} holds every version, true or not", "export what was true to a folder")
    with wrap_os_errors():
        _check_destination(store, destination, format, force)
        nearest = next(folder for folder in (destination, *destination.parents) if folder.is_dir())

        def write_out(view: View) -> ExportReport:
            job = _Export(store, view, truth.moment(view, at, true_at))
            # It takes its name only when it is whole.
            with tempfile.TemporaryDirectory(prefix=".cortex-export-", dir=nearest) as scratch:
                draft = Path(scratch, "export")
                {"markdown": job.folder, "jsonl": job.json_lines, "sqlite": job.database}[format](draft)
                _install(draft, destination, force)
            counts = (job.nodes, job.versions, job.attachments)
            return ExportReport(str(destination), format, str(job.moment), *counts, job.adjusted)

        return store.read(write_out)


def _check_destination(store: Store, destination: Path, format: str, force: bool) -> None:
    root, is_folder = store.location.root, format == "markdown"
    if destination.is_relative_to(store.location.git_dir):
        raise InvalidPath(f"{destination} is inside git's own folder", "give a place outside the base")
    if is_folder and (destination.is_relative_to(root) or root.is_relative_to(destination)):
        raise InvalidPath(
            f"{destination} overlaps the base, whose nodes it would add to", "give a folder outside it"
        )
    if destination.is_relative_to(root):
        path = destination.relative_to(root).as_posix()
        if is_node(path) or key(path) == CONFIG_FILE:
            raise InvalidPath(f"{path} would be read as part of the base", "give a place outside the base")
    if destination.exists() and destination.is_dir() != is_folder:
        wanted = "a folder; a file needs --format jsonl or sqlite" if is_folder else "a file's name"
        raise InvalidPath(f"{destination} is {'a file' if is_folder else 'a folder'}", f"give {wanted}")
    if destination.exists() and not force and (not is_folder or any(destination.iterdir())):
        state = "is not empty" if is_folder else "exists already"
        raise InvalidPath(f"{destination} {state}", "give another place, or overwrite with --force")


def _install(draft: Path, destination: Path, force: bool) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if draft.is_dir() and destination.exists():
        paths = [file.relative_to(draft).as_posix() for file in draft.rglob("*") if file.is_file()]
        for path in paths:
            files.check_writable(destination, path)
        for path in paths:
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(draft / path, destination / path)
        return
    if draft.is_file():
        if destination.exists() and not force:
            raise InvalidPath(
                f"{destination} was made meanwhile", "give another place, or overwrite with --force"
            )
        with open(draft, "r+b") as stream:
            files.flush(stream.fileno())
        # SQLite would apply the old database's log to the new one.
        for suffix in ("-wal", "-shm", "-journal") if destination.exists() else ():
            Path(f"{destination}{suffix}").unlink(missing_ok=True)
    os.replace(draft, destination)


class _Export:
    def __init__(self, store: Store, view: View, moment: Moment) -> None:
        self._store = store
        self._view = view
        self.moment = moment
        self.nodes = self.versions = self.attachments = 0
        self.adjusted: list[Remark] = []
        self._attachment_files = Attachments(view, moment)
        # Each linked file, with the commit to take it from, or None for the disk.
        self._linked: dict[str, str | None] = {}

    def folder(self, root: Path) -> None:
        view = self._view
        # Where two nodes shared a path, it names the later.
        events = exports.newest_first(view, self.moment)
        root.mkdir()
        if isinstance(self.moment, Instant):
            view.note_doubts(view.rows(events), self.moment)
        for row, data in self._contents(events):
            self._note_links(row, data)
            path = row.path
            if os.path.lexists(root / path):
                path = free_path(path, row.derived_id, lambda each: os.path.lexists(root / each))
            if path != row.path:
                self.adjusted.append(Remark(row.path, f"two nodes had this path, so {row.id} is at {path}"))
            _put(root, path, data)
            os.utime(root / path, ns=(max(row.valid_from, 0) * 1000,) * 2)
        self.nodes = self.versions = len(events)
        for path, data in self._attachments():
            _put(root, path, data)

    def json_lines(self, file: Path) -> None:
        def line(kind: str, record: dict[str, Any], data: bytes) -> str:
            whole = {"type": kind, "format": export_format.FORMAT, **record}
            return (
                json.dumps(whole | {"raw_base64": base64.b64encode(data).decode()}, ensure_ascii=False) + "\n"
            )

        with open(file, "w", encoding="utf-8", errors="backslashreplace", newline="\n") as stream:
            stream.writelines(line("version", record, data) for _, record, data in self._history())
            stream.writelines(line("attachment", {"path": path}, data) for path, data in self._attachments())

    def database(self, file: Path) -> None:
        def insert(table: str, record: dict[str, Any]) -> None:
            values = [record.get(name) for name in export_format.COLUMNS[table]]
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

        try:
            with closing(sqlite3.connect(file)) as db:
                db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
                for table, columns in export_format.TABLES.items():
                    db.execute(f"CREATE TABLE {table} ({columns})")
                ids, created = self._node_ids(), dict[str, Any]()
                for row, record, data in self._history():
                    created = record if created.get("lineage") != record["lineage"] else created
                    lists = {
                        name: json.dumps(record[name], ensure_ascii=False) for name in ("tags", "metadata")
                    }
                    record = (
                        record
                        | lists
                        | {"node_id": ids[row.node], "commit_id": row.commit, "id_then": row.id}
                    )
                    insert("node_versions", record | {"id": None, "raw": data if row.live else None})
                    if row.live and record["valid_until"] is None:
                        times = {"created_at": created["valid_from"], "updated_at": record["valid_from"]}
                        insert("nodes", record | times | {"id": ids[row.node]})
                for path, data in self._attachments():
                    insert("attachments", {"path": path, "raw": data})
                db.execute("CREATE UNIQUE INDEX node_versions_by_node ON node_versions (node_id, version)")
                db.commit()
        except sqlite3.Error as error:
            # Left as it is, this would be taken for a fault of the index.
            raise StorageError(f"the export failed: {error}", "check the disk's space") from error

    def _lineages(self) -> dict[int, str]:
        """Return each node's derived id, numbered where one file was made twice on branches that kept the two apart."""
        seen, lineages = Counter[str](), {}
        for node, derived in exports.History(self._view, self.moment).derived_ids():
            lineages[node] = f"{derived}{export_format.TWIN}{seen[derived]}" if seen[derived] else derived
            seen[derived] += 1
        return lineages

    def _node_ids(self) -> dict[int, str]:
        """Return one id for each node: its last, unless a living or later node has that."""
        ids, taken = {}, set[str]()
        for node, last, derived in exports.History(self._view, self.moment).last_ids():
            ids[node] = chosen = next(
                each for each in (last, derived, f"{derived}-{node}") if each not in taken
            )
            taken.add(chosen)
        return ids

    def _history(self) -> Iterator[tuple[Row, dict[str, Any], bytes]]:
        """Yield every version up to the moment, node by node."""
        view = self._view
        view.note_shallow_cut(-FOREVER)
        lineages = self._lineages()
        found = exports.History(view, self.moment).events()
        events, lasts = [], {}
        for event, node in found:
            events.append(event)
            lasts[node] = event
        self.nodes, self.versions = len(lasts), len(events)
        for row, data in self._contents(events):
            if lasts[row.node] == row.event:
                row = row._replace(valid_until=FOREVER)
                self._note_links(row, data)
            record = to_json(view.record(row, NodeVersion))
            record["content"] = content_of(data, row.body_start)
            record["metadata"] = json.loads(row.metadata) if row.live else {}
            yield (
                row,
                record | {"deleted": not row.live, "lineage": lineages[row.node]},
                data,
            )

    def _contents(self, events: Sequence[int]) -> Iterator[tuple[Row, bytes]]:
        for start in range(0, len(events), _PAGE):
            rows = self._view.rows(events[start : start + _PAGE], self.moment)
            blobs = self._view.read_blobs([row.blob for row in rows])
            for row, data in zip(rows, blobs, strict=True):
                yield (
                    row,
                    b""
                    if not row.live
                    else self._store.blobs.read_any_size(row.blob)
                    if data is None
                    else data,
                )
            self._store.progress("exporting", start + len(rows), len(events))

    def _note_links(self, row: Row, data: bytes) -> None:
        for link in markup.scan(data, parse(data)).references:
            path = self._attachment_files.files(row.event).find(row.path, link.target, link.wiki, link.text)
            if path and not is_hidden(path) and path not in self._linked:
                self._linked[path] = self._attachment_files.commit(row.event, path)

    def _attachments(self) -> Iterator[tuple[str, bytes]]:
        for path, commit in sorted(self._linked.items()):
            if (data := trees.read_file(self._view.git, self._view.location, commit, path, None)) is not None:
                self.attachments += 1
                yield path, data


def _put(root: Path, path: str, data: bytes) -> None:
    files.check_writable(root, path)
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(data)
