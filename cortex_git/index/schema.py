"""The index's tables, and opening and discarding the file that holds them."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cortex_git.errors import StorageError
from cortex_git.notes.paths import key
from cortex_git.storage.worktree import files
from cortex_git.when import FOREVER

# Raise it with any change to the tables or to what is put in them: an older index is then made again.
VERSION = 44
# SQL for whether the version `v` is that of a node which exists today.
CURRENT = f"v.valid_until = {FOREVER} AND v.live"
# SQL for whether the version `v` was ever what a node read as. One that was replaced before it landed was not.
EVER_HELD = "v.live AND v.valid_until > v.valid_from + v.blended_for"
# SQL for what a row of `fields` is sorted by. SQLite puts numbers before text, and text before bytes.
FIELD_RANK = f"coalesce(number, iif(time IS NULL, CAST(text AS BLOB), printf('%020d', time + {FOREVER})))"
# The kinds of event. Only a CHANGE takes part in deciding which node a file continues.
# A merge where both sides changed a lineage, and one side's file won as it was, has a RESTATED event.
# A BLEND is no commit's file: it is what a sync would have made of changes that had not met yet.
CHANGE, RESTATED, BLEND = range(3)
# The kinds of name, in the order in which a match wins.
ID, PATH, STEM, TITLE, ALIAS = range(5)
# The `seq` of the commit that pending hand edits would make.
PENDING = 1 << 40
_SMALL_CACHE = "PRAGMA cache_size = -2000"

# Times are microseconds since 1970. Two habits in the queries over these tables steer SQLite's planner, which has
# no statistics here: CROSS JOIN fixes the order of the tables as written, and a `+` before a column keeps an index
# on that column from being used.
_TABLES = f"""
-- head: the commit shown. fingerprint, shallow: see `Fingerprint`. reached: the Ancestry shown. tips: recently
-- indexed commits, from which git need not list history again. last_event: the highest event id given out.
-- lead: the most by which an event's time exceeds its version's. today_lengths, ever_lengths: as
-- `indexed_instants.lengths`. sifted: see `sieve.py`. labels_counted: whether `label_counts` is in use.
CREATE TABLE meta (
    key TEXT PRIMARY KEY,   -- one of the names above
    value                   -- its value
) WITHOUT ROWID;

-- PART 1. Facts that depend only on a commit and its ancestors, and so hold wherever HEAD is.
CREATE TABLE commits (
    seq INTEGER PRIMARY KEY,    -- our number for it, above those of its parents; PENDING for the hand edits
    oid TEXT UNIQUE,            -- git's id; NULL for the hand edits
    ancestry TEXT,              -- an Ancestry: itself and all that it descends from
    committed INTEGER,          -- the committer's time, a whole second
    author TEXT,                -- the git author's name
    created_by TEXT,            -- the writer's label
    run TEXT,                   -- the run's label, if any
    message TEXT,               -- the message without our trailers
    parents TEXT,               -- the parents' seq, as a JSON list
    merge INTEGER,              -- a MergeKind; 0 if it is no merge
    depth INTEGER,              -- the size of its ancestry, which orders commits alike on every clone
    time INTEGER,               -- when it takes effect, unless `timings` says otherwise
    applied INTEGER,            -- the committer's time, if someone other than its author committed it later
    recorded INTEGER,           -- when it was really written; NULL if that is its own time
    imported INTEGER,           -- whether `init` or `import` made it
    rewritten INTEGER,          -- when the history was rewritten from its root, if it was copied then
    undoes INTEGER,             -- whether `undo` made it
    behind INTEGER              -- whether it is dated before one of its parents
);
CREATE INDEX commits_that_retime ON commits (seq) WHERE merge OR behind;
CREATE INDEX commits_by_writer ON commits (created_by);
CREATE INDEX commits_by_author ON commits (author);
CREATE INDEX commits_that_undo ON commits (seq) WHERE undoes;
CREATE INDEX commits_by_run ON commits (run) WHERE run IS NOT NULL;

-- The parsed frontmatter of each distinct file content.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY,     -- our number for it
    blob TEXT UNIQUE,           -- git's id for its bytes
    own_id TEXT,                -- its `id:`, if any
    title TEXT,                 -- its `title:` or opening heading, if any
    status TEXT,                -- its `status:`, if any
    tags TEXT,                  -- its frontmatter's tags, as a JSON list
    aliases TEXT,               -- its aliases, as a JSON list
    metadata TEXT,              -- the other fields, as a JSON object
    body_start INTEGER,         -- the offset of the first byte after the frontmatter
    problem TEXT,               -- why it cannot be fully read, if so
    conflict INTEGER,           -- whether it holds a merge conflict
    size INTEGER,               -- its length in bytes
    inline TEXT                 -- the `key:: value` fields in its text, as a JSON object
);
CREATE INDEX notes_flawed ON notes (id) WHERE problem IS NOT NULL OR conflict;

-- What one commit did to one lineage.
CREATE TABLE events (
    id INTEGER PRIMARY KEY,     -- our number for it, never given twice
    lineage INTEGER,            -- the lineage
    seq INTEGER,                -- the commit
    time INTEGER,               -- its place among the lineage's events: its own time, or just after its base's
    path TEXT,                  -- the file's path; for a deletion, the last
    note INTEGER,               -- the file's content; for a deletion, the last
    live INTEGER,               -- 0 if the lineage has no file after it
    change TEXT,                -- created, updated, renamed, deleted, restored or merged
    base INTEGER,               -- the event that it changed; NULL for the first
    arrived INTEGER,            -- when the lineage came to this path
    joined INTEGER,             -- the lineage that took this one's file over in a merge, if so
    relabels INTEGER,           -- whether it changed the path, id, title or aliases
    kind INTEGER,               -- CHANGE, RESTATED or BLEND
    written INTEGER             -- its own time, where that is not `time`
);
CREATE INDEX events_that_relabel ON events (lineage, time) WHERE relabels;
CREATE INDEX events_by_path ON events (path, time, lineage) WHERE relabels;
CREATE INDEX events_by_lineage ON events (lineage, time, seq, kind);
CREATE INDEX events_by_commit ON events (seq);
CREATE INDEX events_that_join ON events (joined) WHERE joined IS NOT NULL;
CREATE INDEX events_that_end ON events (lineage) WHERE joined IS NOT NULL;

-- A file followed through edits and renames.
CREATE TABLE lineages (
    id INTEGER PRIMARY KEY,     -- the id of its first event
    derived_id TEXT,            -- a hash of its first path and time, the same on every clone
    node INTEGER                -- itself, or the lineage that it has joined in HEAD's history
);

-- Every name that a lineage has had, on any branch.
CREATE TABLE names (
    name TEXT,                  -- the name, without letter case or Unicode form
    kind INTEGER,               -- ID, PATH, STEM, TITLE or ALIAS
    lineage INTEGER,            -- the lineage
    pending INTEGER,            -- whether only a hand edit gave it, so that it goes with that
    PRIMARY KEY (name, kind, lineage)
) WITHOUT ROWID;
CREATE INDEX names_pending ON names (pending) WHERE pending;

CREATE TABLE blames (
    event INTEGER PRIMARY KEY,  -- an event that was blamed
    origins TEXT                -- the event that wrote each of its lines, as a JSON list
);

-- The values of the fields that a question has named. A list has a row for each item. See `fields.py`.
CREATE TABLE fields (
    name TEXT,                  -- the field's name, without letter case
    event INTEGER,              -- an event whose file has it
    text TEXT,                  -- the value as text, without letter case
    number REAL,                -- the value as a number, if it is one
    time INTEGER,               -- the value as an instant, if it is one
    sorts INTEGER,              -- whether it is the value by which the event is sorted
    PRIMARY KEY (name, event, text)
) WITHOUT ROWID;
CREATE INDEX fields_by_value ON fields (name, text, number, time);
CREATE INDEX fields_in_order ON fields (name, {FIELD_RANK}) WHERE sorts;
CREATE TABLE indexed_fields (
    name TEXT PRIMARY KEY,      -- a field that is in `fields`
    last_event INTEGER,         -- the event up to which it is
    zone TEXT                   -- the local time zone in which its dates were read
) WITHOUT ROWID;

-- The distinct words of whole files, by event, for `grep` and `when`. See `sieve.py`.
CREATE VIRTUAL TABLE sieve_text USING fts5 (words, tokenize = ascii, detail = none, columnsize = 0, content = '');
CREATE TABLE sieve_events (
    event INTEGER PRIMARY KEY   -- an event that is in `sieve_text`
);
CREATE TABLE sieve_words (
    word TEXT PRIMARY KEY       -- a word that is in `sieve_text`
) WITHOUT ROWID;

-- PART 2. History as HEAD and the work tree have it.
-- The commits whose time depends on their descendants.
CREATE TABLE timings (
    seq INTEGER PRIMARY KEY,    -- the commit
    landed INTEGER,             -- when a merge landed it, if one did
    landing_depth INTEGER,      -- that merge's depth
    latest INTEGER,             -- its child's time, if its own clock was ahead
    unsure_until INTEGER        -- when it was merged, if it may have been on a topic branch
);

-- Each node's versions, and after some of them the blends that the node read as meanwhile.
CREATE TABLE versions (
    event INTEGER PRIMARY KEY,  -- the event that has its path and content
    node INTEGER,               -- the node's lineage
    number INTEGER,             -- 1 for the node's first version; a blend has that of the version before it
    valid_from INTEGER,         -- when it took effect
    valid_until INTEGER,        -- when the next did; FOREVER for the last
    live INTEGER,               -- 0 for a deletion, and for a blend that is not merged yet
    made_from INTEGER,          -- the number of the version that it changed
    id TEXT,                    -- the id that it goes by: its own, or else the derived one
    recorded INTEGER,           -- when it was really written, where that is not `valid_from`
    imported INTEGER,           -- as in `commits`
    unsure_until INTEGER,       -- as in `timings`
    blended_for INTEGER,        -- for how long after `valid_from` the node read as a blend instead
    heads TEXT                  -- for a blend, the events that it merges, as a JSON list; otherwise NULL
);
CREATE INDEX versions_by_node ON versions (node, number);
CREATE INDEX versions_by_time ON versions (valid_from, valid_until, live, blended_for);
CREATE INDEX versions_by_recording ON versions (recorded) WHERE recorded IS NOT NULL AND NOT imported;
CREATE INDEX versions_blended ON versions (valid_until, valid_from) WHERE heads IS NOT NULL;
CREATE INDEX versions_current ON versions (node, live, valid_until) WHERE valid_until = {FOREVER};

-- The nodes whose files differ from HEAD.
CREATE TABLE hand_edits (
    path TEXT PRIMARY KEY,      -- the file
    stamp TEXT,                 -- its stamp when it was read; NULL if it must be read again anyway
    time INTEGER,               -- when it was saved
    noticed INTEGER,            -- when we first saw this state
    blob TEXT,                  -- the id of its bytes; NULL if it was deleted or has a problem
    problem TEXT                -- why it cannot be recorded, if so
);
CREATE TABLE hand_blobs (
    blob TEXT PRIMARY KEY,      -- the id of a hand edit's bytes, which git does not have yet
    data BLOB                   -- the bytes
);
CREATE TABLE blend_blobs (
    blob TEXT PRIMARY KEY,      -- the id of a blend's bytes, which git may never have
    data BLOB                   -- the bytes
);

-- PART 3. Which content is indexed. The content tables themselves follow.
-- Past instants whose text is all in the `past_*` tables.
CREATE TABLE indexed_instants (
    instant INTEGER PRIMARY KEY,    -- the time of the last change at or before the moment
    lengths TEXT                    -- a histogram of its documents' length codes, for BM25
);
-- The same for commits.
CREATE TABLE indexed_commits (
    seq INTEGER PRIMARY KEY,        -- the commit
    lengths TEXT                    -- as in `indexed_instants`
);
CREATE TABLE borrowed (
    event INTEGER PRIMARY KEY   -- a document of `past_docs` whose tokens are in `today_text`, and not in `past_text`
);
CREATE TABLE label_counts (
    label TEXT PRIMARY KEY,     -- see `labels.py`
    links INTEGER,              -- how many of today's links seek it
    nodes INTEGER               -- how often today's nodes have it
) WITHOUT ROWID;
CREATE INDEX labels_unmatched ON label_counts (label) WHERE links > 0 AND nodes = 0;
CREATE TABLE stale (
    node INTEGER PRIMARY KEY    -- a node whose rows in the `today_*` tables are out of date
);
"""

# {0} is today, past or ever.
_CONTENT = """
-- The tokens of each document; for `ever`, of each chunk. See `documents.tokenise`.
CREATE VIRTUAL TABLE {0}_text USING fts5 (
    words, tokenize = "ascii tokenchars '_'", columnsize = 0, content = ''
);
INSERT INTO {0}_text ({0}_text, rank) VALUES ('automerge', 8), ('hashsize', 8000000);
CREATE VIRTUAL TABLE {0}_words USING fts5vocab ({0}_text, instance);
CREATE VIRTUAL TABLE {0}_terms USING fts5vocab ({0}_text, row);
-- Empty until a search first looks for a word by its middle or its spelling. FTS5 would read every posting for that.
CREATE TABLE {0}_vocabulary (
    word TEXT PRIMARY KEY       -- a word that some document has, or once had
) WITHOUT ROWID;
CREATE TABLE {0}_docs (
    event INTEGER PRIMARY KEY,  -- the version that the document is
    lineage INTEGER,            -- as in `events`, which may have dropped it since
    path TEXT,                  -- likewise
    note INTEGER,               -- likewise
    doc INTEGER,                -- its row id in the text table: the event, and a code for its length
    checksum INTEGER,           -- the CRC of its tokens, which must be the same when they are removed
    labels TEXT                 -- the names by which a link plainly reaches it, one to a line
);
CREATE TABLE {0}_tags (
    tag TEXT,                   -- the tag, without letter case
    event INTEGER,              -- a version that has it
    label TEXT,                 -- the tag as written
    PRIMARY KEY (tag, event)
) WITHOUT ROWID;
CREATE INDEX {0}_tags_by_event ON {0}_tags (event);
"""

_LINKS = """
CREATE TABLE {0}_links (
    event INTEGER,              -- the version that the link is written in
    position INTEGER,           -- its place among that version's links, from 0
    name TEXT,                  -- the `link_name` of `target`
    other_name TEXT,            -- the `link_name` of `other`
    target TEXT,                -- the name or path that it gives
    other TEXT,                 -- the second half of [[a|b]], which Dendron takes for the target
    wiki INTEGER,               -- whether it is a wikilink
    relation TEXT,              -- the field that it stands in, if any
    text TEXT,                  -- the whole link as written
    label TEXT,                 -- the entry of `docs.labels` that would prove it is not broken
    PRIMARY KEY (event, position)
) WITHOUT ROWID;
CREATE INDEX {0}_links_by_name ON {0}_links (name);
CREATE INDEX {0}_links_by_other_name ON {0}_links (other_name) WHERE other_name IS NOT NULL;
"""

_SCHEMA = f"""
{_TABLES} {(_CONTENT + _LINKS).format("today")} {(_CONTENT + _LINKS).format("past")} {_CONTENT.format("ever")}
CREATE TABLE ever_chunks (
    chunk INTEGER,              -- a row id in `ever_text`
    doc INTEGER,                -- a document that has this chunk
    position INTEGER,           -- the chunk's place in that document
    PRIMARY KEY (chunk, doc, position)
) WITHOUT ROWID;
CREATE TABLE ever_nodes (
    node INTEGER PRIMARY KEY,   -- a node that has a version which ever held
    codes TEXT                  -- the length code of each such version, as a JSON list
);
CREATE TABLE ever_stale (
    node INTEGER PRIMARY KEY    -- a node whose row in `ever_nodes` is out of date, once that table is in use
);

CREATE INDEX today_docs_by_lineage ON today_docs (lineage);
"""

# A hand edit's bytes are kept while it is pending, and until its words are out of the `today_*` tables.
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
    """Collects rows by table, and inserts them together, which is much faster than one by one."""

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
    """A connection to the index, with short ways to ask for one value or one column."""

    writing = False
    _roomy = False

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def column(self, sql: str, *parameters: object) -> list[Any]:
        """Return the first column of every row."""
        return [row[0] for row in self.execute(sql, parameters)]

    def numbers(self, column: str, source: str, *parameters: object) -> list[int]:
        """Return one integer column of `source`. SQLite hands over one JSON string many times faster than a row
        for each.
        """
        numbers: list[int] = json.loads(
            self.value(f"SELECT json_group_array({column}) FROM {source}", *parameters)
        )
        return numbers

    def get(self, key: str) -> Any:
        """Return a value of the `meta` table, or None."""
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set(self, **values: object) -> None:
        """Store values in the `meta` table."""
        self.executemany("INSERT OR REPLACE INTO meta VALUES (?, ?)", values.items())

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        """Run a block in one transaction, which commits unless the block raises."""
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
                self.execute(_SMALL_CACHE)

    def expect(self, rows: int) -> None:
        """Keep more pages at hand until the transaction ends, if it is to write many rows."""
        if rows > 100 and not self._roomy:
            self._roomy = True
            self.execute("PRAGMA cache_size = -64000")

    def require_writing(self) -> None:
        """Raise `NeedsWriting` unless this transaction may write."""
        if not self.writing:
            raise NeedsWriting


class NeedsWriting(Exception):
    """A read must first add to the index, and so has to start again in a transaction that can."""


def connect(file: Path | None) -> Database:
    """Open the index in this file, or in memory. It has no tables until `create` has run."""
    if sqlite3.sqlite_version_info < (3, 32):
        raise StorageError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and cortex needs 3.32 or later",
            "install cortex with another Python, as `uv tool install --managed-python` does",
        )
    db = sqlite3.connect(
        file or ":memory:",
        timeout=600,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
        factory=Database,
    )
    db.create_function("name_key", 1, key)
    # Git has every fact, so a crash may cost the index its last transactions, but not its consistency.
    try:
        db.executescript("PRAGMA synchronous = NORMAL; " + _SMALL_CACHE)
    except sqlite3.Error:
        db.close()
        raise
    return db


def exists(db: Database) -> bool:
    """Whether the database has our tables. Raises `Outdated` if it has those of another release."""
    version = db.value("PRAGMA user_version")
    if version not in (0, VERSION) or (not version and db.value("SELECT 1 FROM sqlite_master")):
        raise Outdated
    return bool(version)


def create(db: Database) -> None:
    """Make the tables in an empty database."""
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 4000000;"
        f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"
    )


def discard(file: Path) -> None:
    """Delete a database's file, with its journals."""
    for suffix in ("-wal", "-shm", "-journal", ""):
        files.remove(file.with_name(file.name + suffix))
