"""Checking the index against git, by making another from nothing and comparing the two."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from cortex_git.index import schema
from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import PRESENT
from cortex_git.index.update import update_index
from cortex_git.index.view import View
from cortex_git.storage.worktree.hand_edits import HandEdit

_BATCH = 5000
# Each is free of the numbers that an index gives its own rows.
_PARTS = {
    "tags": "SELECT e.path, tag, label FROM today_tags CROSS JOIN events e ON e.id = event",
    "links": "SELECT e.path, position, name, target, relation FROM today_links CROSS JOIN events e ON e.id = event",
    "words": "SELECT term, doc, cnt FROM today_terms",
}
_NAMES = "SELECT name, kind, derived_id FROM names CROSS JOIN lineages l ON l.id = lineage"
_HAS_NAME = f"SELECT 1 FROM ({_NAMES}) WHERE name = ? AND kind = ? AND derived_id = ?"


def index_faults(view: View) -> list[str]:
    """The parts of the index that are damaged, or are not what git gives."""
    ensure_indexed(view, PRESENT)
    if view.db.value("PRAGMA integrity_check(1)") != "ok":
        return ["pages"]
    with tempfile.TemporaryDirectory() as folder, closing(schema.connect(Path(folder, "index"))) as db:
        schema.create(db)
        fresh = View(view.source._replace(db=db))
        with db.transaction(write=True):
            _fill(fresh, view)
            pairs = zip(_digests(view), _digests(fresh), strict=True)
            wrong = [part for (part, ours), (_, right) in pairs if ours != right]
            # An index also keeps the names from branches that it has seen.
            if not all(view.db.value(_HAS_NAME, *each) for each in db.execute(_NAMES)):
                wrong.append("names")
            return wrong


def _fill(fresh: View, view: View) -> None:
    """Read the same HEAD, and take the pending edits as they were noticed, which git cannot tell."""
    for table in ("hand_edits", "hand_blobs"):
        for row in view.db.execute(f"SELECT * FROM {table}"):
            fresh.db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
    rows = view.db.execute("SELECT path, blob, problem FROM hand_edits")
    edits = {path: HandEdit(blob, problem=problem) for path, blob, problem in rows}
    update_index(fresh.source, view.head, dict.fromkeys(edits, ""), edits.get)
    ensure_indexed(fresh, PRESENT)


def _digests(view: View) -> Iterator[tuple[str, int]]:
    last = view.db.value("SELECT max(event) FROM versions") or 0
    batches = (
        view.where("v.event BETWEEN ? AND ?", first, first + _BATCH - 1)
        for first in range(0, last + 1, _BATCH)
    )
    # A row begins with its event and its node.
    yield "versions", _digest(row[2:] for batch in batches for row in batch)
    for part, sql in _PARTS.items():
        yield part, _digest(view.db.execute(sql))


def _digest(rows: Iterable[object]) -> int:
    return sum(map(hash, rows))
