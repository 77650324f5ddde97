"""The records of our own exports, as SQLite's rows and JSON's lines both hold them."""

from __future__ import annotations

FORMAT = 1
# No derived id holds this, which stands between one and a number where two nodes have the same.
TWIN = "twin"

_LABELS = "title TEXT, content TEXT, status TEXT, tags TEXT, metadata TEXT"
TABLES = {
    "nodes": f"id TEXT PRIMARY KEY, {_LABELS}, created_at TEXT, updated_at TEXT, path TEXT, version INTEGER",
    "node_versions": (
        f"id INTEGER PRIMARY KEY, node_id TEXT, version INTEGER, {_LABELS}, valid_from TEXT, valid_until TEXT, "
        "created_by TEXT, path TEXT, deleted INTEGER, change TEXT, author TEXT, run TEXT, commit_id TEXT, "
        "message TEXT, id_then TEXT, lineage TEXT, raw BLOB"
    ),
    "attachments": "path TEXT PRIMARY KEY, raw BLOB",
}
COLUMNS = {table: [column.split()[0] for column in sql.split(",")] for table, sql in TABLES.items()}
