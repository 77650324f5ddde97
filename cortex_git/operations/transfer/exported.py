"""The records of our own exports, as SQLite's rows and JSON's lines both hold them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from cortex_git.errors import InvalidInput
from cortex_git.notes.parse import decode
from cortex_git.operations.transfer import fields
from cortex_git.operations.transfer.spool import Spool, State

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


def version(record: Mapping[str, Any], raw: object, spool: Spool, where: str) -> tuple[State, bytes | None]:
    """An exported version and its bytes, which a deletion does not have."""
    labels = ("lineage", "id", "title", "path", "created_by", "author", "message", "commit")
    given = {name: fields.text(record.get(name)) for name in labels}
    if not re.fullmatch("[a-z0-9]{4,40}", lineage := given["lineage"] or ""):
        raise InvalidInput("its lineage is missing, or is not 4 to 40 small letters and digits")
    if given["path"] is None:
        raise InvalidInput("it has no path")
    if record.get("deleted"):
        raw = None
    elif not isinstance(raw, bytes):
        raise InvalidInput("it has no bytes, and is no deletion")
    elif isinstance(content := record.get("content"), str) and not decode(raw).endswith(content):
        spool.leave_out(where, "its content differs from its exact bytes, which are what is imported")
    state = State(
        lineage,
        given["id"],
        given["title"] or "",
        fields.instant(record.get("valid_from"), "valid_from"),
        given["path"],
        (given["created_by"] or "import").strip(),
        author=given["author"],
        message=given["message"],
        commit=given["commit"],
        restores=record.get("change") == "restored",
        exported=True,
    )
    return state, raw
