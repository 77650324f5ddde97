"""The index's tables, and opening and discarding the file that holds them."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Raise it with any change to the tables or to what is put in them: an older index is then made again.
VERSION = 21
# The `valid_until` of a current version.
FOREVER = 1 << 62
# SQL for whether the version `v` is that of a node which exists today.
CURRENT = f"v.valid_until = {FOREVER} AND v.live"
# SQL for whether the version `v` was ever what a node read as. One that was replaced before it landed was not.
EVER_HELD = "v.live AND v.valid_until > v.valid_from + v.blended_for"
# The kinds of event. Only a CHANGE takes part in deciding which node a file continues.
# A merge where both sides changed a lineage, and one side's file won as it was, has a RESTATED event.
# A BLEND is no commit's file: it is what a sync would have made of changes that had not met yet.
CHANGE, RESTATED, BLEND = range(3)
# The `seq` of the commit that pending hand edits would make.
PENDING = 1 << 40
_MODEST_CACHE = "PRAGMA cache_size = -2000"

_TABLES = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

-- Facts about commits, which hold wherever HEAD is.
CREATE TABLE commits (
    seq INTEGER PRIMARY KEY, oid TEXT UNIQUE, ancestry TEXT, committed INTEGER,
    author TEXT, created_by TEXT, run TEXT, message TEXT,
    parents TEXT, merge INTEGER, depth INTEGER, time INTEGER, applied INTEGER, recorded INTEGER,
    imported INTEGER, rewritten INTEGER, behind INTEGER
);
CREATE INDEX commits_that_retime ON commits (seq) WHERE merge OR behind;
CREATE INDEX commits_by_writer ON commits (created_by);
CREATE INDEX commits_by_run ON commits (run) WHERE run IS NOT NULL;
CREATE TABLE notes (
    id INTEGER PRIMARY KEY, blob TEXT UNIQUE, own_id TEXT, title TEXT, status TEXT, tags TEXT, aliases TEXT,
    metadata TEXT, body_start INTEGER, problem TEXT, conflict INTEGER, size INTEGER
);
CREATE INDEX notes_flawed ON notes (id) WHERE problem IS NOT NULL OR conflict;
CREATE TABLE events (
    id INTEGER PRIMARY KEY, lineage INTEGER, seq INTEGER, time INTEGER, path TEXT,
    note INTEGER, live INTEGER, change TEXT, base INTEGER, arrived INTEGER, joined INTEGER, relabels INTEGER,
    kind INTEGER, written INTEGER
);
CREATE INDEX events_that_relabel ON events (lineage, time) WHERE relabels;
CREATE INDEX events_by_path ON events (path, time, lineage) WHERE relabels;
CREATE INDEX events_by_lineage ON events (lineage, time, seq, kind);
CREATE INDEX events_by_commit ON events (seq);
CREATE INDEX events_that_join ON events (joined) WHERE joined IS NOT NULL;
CREATE INDEX events_that_end ON events (lineage) WHERE joined IS NOT NULL;
CREATE TABLE lineages (id INTEGER PRIMARY KEY, derived_id TEXT, node INTEGER);
CREATE TABLE names (
    name TEXT, kind INTEGER, lineage INTEGER, pending INTEGER, PRIMARY KEY (name, kind, lineage)
) WITHOUT ROWID;
CREATE INDEX names_pending ON names (pending) WHERE pending;
-- For each line of a version that was blamed, the event that wrote it.
CREATE TABLE blames (event INTEGER PRIMARY KEY, origins TEXT);

-- The timeline as HEAD and the work tree have it.
CREATE TABLE versions (
    event INTEGER PRIMARY KEY, node INTEGER, number INTEGER, valid_from INTEGER, valid_until INTEGER,
    live INTEGER, made_from INTEGER, id TEXT, recorded INTEGER, imported INTEGER, unsure_until INTEGER,
    blended_for INTEGER, heads TEXT
);
CREATE INDEX versions_by_node ON versions (node, number);
CREATE INDEX versions_by_time ON versions (valid_from, valid_until, live, blended_for);
CREATE INDEX versions_by_recording ON versions (recorded) WHERE recorded IS NOT NULL AND NOT imported;
CREATE INDEX versions_blended ON versions (valid_until, valid_from) WHERE heads IS NOT NULL;
CREATE TABLE blend_blobs (blob TEXT PRIMARY KEY, data BLOB);
CREATE TABLE timings (
    seq INTEGER PRIMARY KEY, landed INTEGER, landing_depth INTEGER, latest INTEGER, unsure_until INTEGER
);
CREATE INDEX versions_current ON versions (node, live, valid_until) WHERE valid_until = {FOREVER};
CREATE TABLE hand_edits (path TEXT PRIMARY KEY, stamp TEXT, time INTEGER, noticed INTEGER, blob TEXT, problem TEXT);
CREATE TABLE hand_blobs (blob TEXT PRIMARY KEY, data BLOB);

-- Instants that are wholly on the past shelf, each as its last version's time, with their documents' lengths.
CREATE TABLE stocked (instant INTEGER PRIMARY KEY, lengths TEXT);
-- Nodes whose text on today's shelf is out of date.
CREATE TABLE stale (node INTEGER PRIMARY KEY);
"""

_SHELF = """
CREATE VIRTUAL TABLE {0}_text USING fts5 (
    words, tokenize = "ascii tokenchars '_'", columnsize = 0, content = ''
);
INSERT INTO {0}_text ({0}_text, rank) VALUES ('automerge', 8), ('hashsize', 8000000);
CREATE VIRTUAL TABLE {0}_words USING fts5vocab ({0}_text, instance);
CREATE TABLE {0}_docs (
    event INTEGER PRIMARY KEY, lineage INTEGER, path TEXT, note INTEGER, doc INTEGER, checksum INTEGER,
    labels TEXT
);
CREATE TABLE {0}_tags (tag TEXT, event INTEGER, label TEXT, PRIMARY KEY (tag, event)) WITHOUT ROWID;
CREATE INDEX {0}_tags_by_event ON {0}_tags (event);
"""

_LINKS = """
CREATE TABLE {0}_links (
    event INTEGER, position INTEGER, name TEXT, other_name TEXT, target TEXT, other TEXT, wiki INTEGER,
    relation TEXT, text TEXT, label TEXT, PRIMARY KEY (event, position)
) WITHOUT ROWID;
CREATE INDEX {0}_links_by_name ON {0}_links (name);
CREATE INDEX {0}_links_by_other_name ON {0}_links (other_name) WHERE other_name IS NOT NULL;
"""

_SCHEMA = f"""
{_TABLES} {(_SHELF + _LINKS).format("today")} {(_SHELF + _LINKS).format("past")} {_SHELF.format("ever")}
CREATE TABLE ever_parts (
    piece INTEGER, doc INTEGER, position INTEGER, PRIMARY KEY (piece, doc, position)
) WITHOUT ROWID;
CREATE VIRTUAL TABLE today_terms USING fts5vocab (today_text, row);
CREATE INDEX today_docs_by_lineage ON today_docs (lineage);
"""

# A hand edit's bytes are kept while it is pending, and until its words are off today's shelf.
FORGET_HAND_BLOBS = """
    DELETE FROM hand_blobs WHERE blob NOT IN (SELECT blob FROM hand_edits WHERE blob IS NOT NULL) AND blob NOT IN (
        SELECT blob FROM stale s CROSS JOIN today_docs d ON d.lineage = s.node CROSS JOIN notes n ON n.id = d.note
    )
"""


def held_at(instant: int | str, version: str = "v") -> str:
    """Return SQL for whether a row of `versions` is what its node read as at an instant (a number, or SQL)."""
    return (
        f"{version}.valid_from + {version}.blended_for <= {instant} "
        f"AND {version}.valid_until > {instant} AND {version}.live"
    )


class Batch:
    """Rows on their way into tables, which SQLite takes much faster together."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.rows: defaultdict[str, list[Sequence[object]]] = defaultdict(list)

    def flush(self) -> None:
        while self.rows:
            table, rows = self.rows.popitem()
            if rows:
                self._db.expect(len(rows))
                self._db.executemany(
                    f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows
                )


class Outdated(sqlite3.DatabaseError):
    """The file holds another release's index, or one of a history that has since been deepened or cut."""


class Database(sqlite3.Connection):
    writing = False
    _roomy = False

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.execute(sql, parameters)]

    def numbers(self, column: str, source: str, *parameters: object) -> list[int]:
        """SQLite hands over one string of numbers many times faster than a row for each."""
        numbers: list[int] = json.loads(
            self.value(f"SELECT json_group_array({column}) FROM {source}", *parameters)
        )
        return numbers

    def get(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set(self, **values: object) -> None:
        self.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        self.writing = write
        try:
            yield
            self.commit()
        finally:
            self.writing = False
            self.rollback()
            if self._roomy:
                self._roomy = False
                self.execute(_MODEST_CACHE)

    def expect(self, rows: int) -> None:
        """Keep more pages at hand until the transaction ends, if it is to write many rows."""
        if rows > 100 and not self._roomy:
            self._roomy = True
            self.execute("PRAGMA cache_size = -64000")

    def require_writing(self) -> None:
        if not self.writing:
            raise NeedsWriting


class NeedsWriting(Exception):
    """A read must first add to the index, and so has to start again in a transaction that can."""


def connect(file: Path | None) -> Database:
    """Open the index in this file, or in memory. It has no tables until `create` has run."""
    db = sqlite3.connect(
        file or ":memory:",
        timeout=600,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
        factory=Database,
    )
    # Git has every fact, so a crash may cost the index its last transactions, but not its consistency.
    try:
        db.executescript("PRAGMA synchronous = NORMAL; " + _MODEST_CACHE)
    except sqlite3.Error:
        db.close()
        raise
    return db


def exists(db: Database) -> bool:
    version = db.value("PRAGMA user_version")
    if version not in (0, VERSION) or (not version and db.value("SELECT 1 FROM sqlite_master")):
        raise Outdated
    return bool(version)


def create(db: Database) -> None:
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4000000;"
        f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"
    )


def discard(file: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal", ""):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
