"""Reads a SQLite database with `nodes`, and perhaps `node_versions` and `edges`, such as our own export."""

from __future__ import annotations

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cortex_git import when
from cortex_git.errors import Busy, InvalidInput
from cortex_git.notes.paths import file_stem, key
from cortex_git.operations.export import format as export_format
from cortex_git.operations.importer import fields
from cortex_git.operations.importer.fields import Fields
from cortex_git.operations.importer.from_export import exported_version
from cortex_git.operations.importer.staging import Staging, State, lineage_of, reading
from cortex_git.storage.worktree.files import stamp

MAGIC = b"SQLite format 3\0"

_FIELDS = ("id", "title", "content", "status", "tags", "metadata")
_KNOWN = {
    "nodes": {*_FIELDS, "created_at"},
    "node_versions": {*_FIELDS, "node_id", "version", "valid_from", "valid_until", "created_by"},
}
_ENDS = ("{}", "{}_id", "{}_node", "{}_node_id")
_EDGE_COLUMNS = (
    [form.format(word) for word in ("source", "from", "src") for form in _ENDS],
    [form.format(word) for word in ("target", "to", "dst") for form in _ENDS],
    ["relation", "relation_type", "relationship", "relationship_type", "type", "edge_type", "kind", "label"],
)
_UNLINKABLE = re.compile(r"[\[\]|#^\\\x00-\x1f]|\A\s|\s\Z")

Record = dict[str, Any]


class _Found(NamedTuple):
    """A version before it is written out. It has `raw` bytes if we exported it, and no `fields` if it is a deletion."""

    where: str
    state: State
    fields: Fields | None
    raw: bytes | None = None


def read(file: Path, staging: Staging) -> None:
    """Stage the nodes, versions and links of a database, which is not changed."""
    try:
        with _opened(file) as db:
            _Reader(db, staging).run()
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
            raise Busy(f"another program has locked {file}", "try again when it is done") from error
        raise InvalidInput(
            f"{file} cannot be read: {error}", "check it with `PRAGMA integrity_check`, and the disk's space"
        ) from error


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """Yield one snapshot of the database, with nothing changed or left beside it."""
    with open(file, "rb") as stream:
        has_log = stream.read(19)[18:] == b"\2"
    with tempfile.TemporaryDirectory() as scratch:
        # Even a reader makes the log's files if no program has the database open, so then it reads a copy.
        if has_log and not Path(f"{file}-shm").exists():
            parts = [Path(f"{file}{suffix}") for suffix in ("", "-wal")]
            before = list(map(stamp, parts))
            for part in filter(Path.exists, parts):
                shutil.copyfile(part, Path(scratch, part.name))
            if list(map(stamp, parts)) == before:
                file = Path(scratch, file.name)
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)) as db:
            db.text_factory = lambda data: data.decode(errors="surrogateescape")
            db.execute("BEGIN")
            yield db


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class _Reader:
    def __init__(self, db: sqlite3.Connection, staging: Staging) -> None:
        self._db = db
        self._staging = staging
        listing = (
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
        self._tables = {name.lower(): name for (name,) in db.execute(listing)}
        # Each table that is read, with its columns' names in lower case and as written.
        self._columns: dict[str, dict[str, str]] = {}
        self._edge: list[str | None] = []
        self._is_ours = False

    def run(self) -> None:
        self._survey()
        tables = [table for table in _KNOWN if table in self._columns]
        ids = " UNION ".join(f"SELECT _node FROM temp.by_{table}" for table in tables)
        (total,) = self._db.execute(f"SELECT count(*) FROM ({ids})").fetchone()
        for done, (node_id,) in enumerate(self._db.execute(ids), 1):
            self._node(node_id)
            self._staging.progress("reading nodes", done, total)
        if self._edge:
            sql = "SELECT _row, _node FROM by_edges WHERE _node NOT IN (SELECT _node FROM by_nodes)"
            for row, node_id in self._db.execute(sql):
                self._staging.leave_out(f"edges row {row}", f"its source {node_id!r} is not in nodes")
        if self._is_ours and self._tables.pop("attachments", None):
            for path, data in self._db.execute("SELECT path, CAST(raw AS BLOB) FROM attachments"):
                with reading(f"attachment {path!r}"):
                    self._staging.attach(str(path), data or b"", exact=True)
        for table, name in self._tables.items():
            if table not in self._columns:
                self._staging.leave_out(f"table {name}", "cortex does not read this table")

    def _survey(self) -> None:
        nodes, versions, edges = map(self._columns_of, ("nodes", "node_versions", "edges"))
        if "id" not in nodes or not nodes.keys() & {"title", "content"}:
            raise InvalidInput(
                "this database has no `nodes` table with an `id` and a `title` or `content`",
                f"its tables are: {', '.join(self._tables.values()) or 'none'}; a view named nodes will do",
            )
        self._group("nodes", nodes, "id")
        if versions:
            if "node_id" not in versions:
                raise InvalidInput("node_versions has no `node_id` column", "add it, or rename the table")
            self._group("node_versions", versions, "node_id")
            self._is_ours = versions.keys() >= {"raw", "deleted", "lineage", "path"}
        edge = [next((name for name in names if name in edges), None) for names in _EDGE_COLUMNS]
        if edge[0] and edge[1]:
            self._edge = edge
            self._group("edges", edges, edge[0])
            for name in edges:
                if name not in (*edge, "id"):
                    self._staging.leave_out(
                        f"column edges.{edges[name]}", "a link has only a relation and a target"
                    )

    def _columns_of(self, table: str) -> dict[str, str]:
        if table not in self._tables:
            return {}
        described = self._db.execute(f"SELECT * FROM {table} LIMIT 0").description
        return {column[0].lower(): column[0] for column in described}

    def _group(self, table: str, columns: dict[str, str], node: str) -> None:
        """Copy a table with an index by node, which the source need not have."""
        self._columns[table] = columns
        self._db.execute(
            f"CREATE TEMP TABLE by_{table} AS SELECT row_number() OVER () AS _row, "
            f"coalesce(CAST({_quoted(node)} AS TEXT), '') AS _node, * FROM {table}"
        )
        self._db.execute(f"CREATE INDEX temp.{table}_by_node ON by_{table} (_node)")

    def _rows(self, table: str, node_id: str, order: str = "") -> Iterator[tuple[str, Record]]:
        if names := self._columns.get(table):
            sql = f"SELECT * FROM by_{table} WHERE _node = CAST(? AS TEXT) ORDER BY {order}_row"
            for row, _, *values in self._db.execute(sql, (node_id,)):
                yield f"{table} row {row} (node {node_id!r})", dict(zip(names, values, strict=True))

    def _node(self, node_id: str) -> None:
        with reading(f"node {node_id!r}"):
            current = list(self._rows("nodes", node_id))
            history = list(self._rows("node_versions", node_id))
        with reading((current or history)[-1][0]):
            if not node_id.strip():
                raise InvalidInput("it has no id")
            if len(current) > 1:
                raise InvalidInput("an earlier row has the same id")
        first = State(lineage_of("row", node_id), node_id)
        found, ended = self._history(first, history)
        if current:
            self._add_current(first, found, ended, *current[0])
        elif ended is not None and found and found[-1].fields:
            state = found[-1].state._replace(time=ended, created_by="import", message=None, commit=None)
            found.append(_Found(found[-1].where, state, None))
        for where, state, values, raw in found:
            with reading(where):
                data = raw if raw is not None or values is None else fields.compose(node_id, values)
                self._staging.add(state, data, exact=raw is not None)

    def _history(self, first: State, rows: Sequence[tuple[str, Record]]) -> tuple[list[_Found], int | None]:
        """Return the versions that change something, and when the last one ended."""
        timed = []
        for where, row in rows:
            with reading(where):
                times = [fields.instant(row.get(name), name) for name in ("valid_from", "valid_until")]
                timed.append((_number(row.get("version")), times, where, row))
        if all(number is not None for number, *_ in timed):
            timed.sort(key=lambda each: (each[0], each[1][0] or 0))
        elif all(times[0] is not None for _, times, *_ in timed):
            timed.sort(key=lambda each: each[1][0] or 0)
        found: list[_Found] = []
        ended = None
        for _, (start, end), where, row in timed:
            with reading(where):
                values = self._fields("node_versions", row)
                if self._is_ours and (row["raw"] is not None or row["deleted"]):
                    record = row | {"id": row.get("id_then"), "commit": row.get("commit_id")}
                    state, raw = exported_version(record, row["raw"], self._staging, where)
                    found.append(_Found(where, state, None if raw is None else values, raw))
                elif found and found[-1].fields and values.same_as(found[-1].fields):
                    self._staging.skipped += 1
                else:
                    writer = (fields.text(row.get("created_by")) or "import").strip()
                    time = ended if start is None else start
                    found.append(_Found(where, _next(first, found, values, time, writer), values))
            ended = end
        return found, ended

    def _add_current(
        self, first: State, found: list[_Found], ended: int | None, where: str, row: Record
    ) -> None:
        """Let the `nodes` row be the last version, or lend that one its further columns and its links."""
        with reading(where):
            values = self._fields("nodes", row)
            created = fields.instant(row.get("created_at"), "created_at")
            plain = self._fields("nodes", row, further=False)
            edges = list(self._edges(first.id or ""))
            last = found[-1] if found else None
            if last is None:
                # Today's text under the first day's date is what `migration` stands for.
                writer = "import" if created is None else "migration"
                found.append(_Found(where, _next(first, found, values, created, writer), values))
            elif last.fields and plain.same_as(self._shared(last.fields)):
                if last.raw is not None and not edges:
                    return
                metadata = last.fields.metadata | values.metadata
                found[-1] = last._replace(fields=values._replace(metadata=metadata), raw=None)
            else:
                time = _updated(row, last.state.time) if ended is None else ended
                found.append(_Found(where, _next(first, found, values, time, "import"), values))
            if found[0].state.time is None:
                found[0] = found[0]._replace(state=found[0].state._replace(time=created))
            elif created not in (None, found[0].state.time):
                self._staging.leave_out(
                    "column nodes.created_at", "a node begins at its first version's valid_from"
                )
            where, state, final, _ = found[-1]
            assert final is not None
            final = final._replace(
                metadata=fields.merged(self._staging, fields.relations(edges), final.metadata)
            )
            found[-1] = _Found(where, state._replace(snapshot=True, links=len(set(edges))), final)

    def _shared(self, version: Fields) -> Fields:
        """Return a version without the further columns of its own table, which a `nodes` row cannot have."""
        further = self._further("node_versions").values()
        return version._replace(metadata={k: v for k, v in version.metadata.items() if k not in further})

    def _further(self, table: str) -> dict[str, str]:
        ours = export_format.COLUMNS[table] if self._is_ours else ()
        return {k: v for k, v in self._columns[table].items() if k not in _KNOWN[table] and k not in ours}

    def _fields(self, table: str, row: Record, *, further: bool = True) -> Fields:
        more = {}
        for column, name in self._further(table).items() if further else ():
            if isinstance(row[column], bytes):
                self._staging.leave_out(f"column {table}.{name}", "it holds blobs")
            elif row[column] is not None:
                more[name] = row[column]
        content = "" if row.get("content") is None else row["content"]
        given = fields.metadata(row.get("metadata"))
        return Fields(
            fields.text(row.get("title")),
            fields.text(row.get("status")),
            fields.tags(row.get("tags")),
            given | more if self._is_ours else fields.merged(self._staging, given, more),
            content if isinstance(content, bytes) else str(content).encode(errors="surrogateescape"),
        )

    def _edges(self, node_id: str) -> Iterator[tuple[str | None, str]]:
        for where, row in self._rows("edges", node_id):
            _, target, relation = (fields.text(row.get(name or "")) for name in self._edge)
            if target is None:
                self._staging.leave_out(where, "it has no target")
            elif _UNLINKABLE.search(target) or key(target) in self._titles:
                yield relation, f"[[{lineage_of('row', target)}]]"
            else:
                yield relation, f"[[{target}]]"

    @cached_property
    def _titles(self) -> set[str]:
        """The names under which a link would find a node sooner than another by its id."""
        rows = (
            self._db.execute("SELECT _node, title FROM by_nodes") if "title" in self._columns["nodes"] else ()
        )
        titled = ((key(node_id), str(title)) for node_id, title in rows)
        return {
            name
            for own, title in titled
            for name in (key(title), file_stem(title, by_title=False))
            if name != own
        }


def _next(first: State, found: Sequence[_Found], values: Fields, time: int | None, writer: str) -> State:
    last = found[-1].state if found else first
    return State(last.lineage, first.id, values.title or last.title, time, last.path, writer)


def _number(value: object) -> float | None:
    try:
        return None if (written := fields.text(value)) is None else float(written)
    except ValueError:
        raise InvalidInput(f"version is {str(value)[:60]!r}, which is not a number") from None


def _updated(row: Record, after: int | None) -> int | None:
    """When a row says that it last changed. That column is not required, so it may hold anything."""
    try:
        time = fields.instant(row.get("updated_at"), "updated_at")
    except InvalidInput:
        return None
    return time if time is not None and (after or 0) < time <= when.now() else None
