"""The labels that links seek and no node has. Only a link with such a label can be broken.

A label is a name by which a link plainly reaches a node; see `notes.targets.labels`. For the present they are counted
in the table `label_counts`, which is filled when first needed and kept up from then on.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from cortex_git.index.moment import PRESENT, Moment, listed
from cortex_git.index.schema import Database


def unmatched(db: Database, moment: Moment) -> list[str]:
    """Return those labels of a moment, which must be indexed."""
    if moment is not PRESENT:
        sought, offered = _labels(db, moment.content_tables, moment.events_sql(db))
        return list(set(sought).difference(offered))
    if not db.get("labels_counted"):
        db.require_writing()
        db.set(labels_counted=1)
        recount(db, db.numbers("event", "today_docs"), 1)
    return db.column("SELECT label FROM label_counts WHERE links > 0 AND nodes = 0")


def recount(db: Database, events: Collection[int], sign: int) -> None:
    """Count in (1) or out (-1) the labels of documents that are in the `today_*` tables."""
    if not events or not db.get("labels_counted"):
        return
    links, nodes = map(Counter, _labels(db, "today", listed(events)))
    db.expect(len(events))
    db.executemany(
        "INSERT INTO label_counts VALUES (?1, ?2, ?3) "
        "ON CONFLICT (label) DO UPDATE SET links = links + ?2, nodes = nodes + ?3",
        ((label, sign * links[label], sign * nodes[label]) for label in sorted(links.keys() | nodes.keys())),
    )


def _labels(db: Database, tables: str, events: str) -> tuple[list[str], list[str]]:
    """Return the label of each link in the events that some SQL selects, and each label that those events have."""

    def every(column: str, table: str) -> list[str]:
        rows = f"({events}) CROSS JOIN {tables}_{table} USING (event)"
        lines: str = db.value(f"SELECT group_concat({column} || char(10), '') FROM {rows}") or ""
        return lines.split("\n")[:-1]

    with_path = "labels || iif(instr(path, char(10)), '', char(10) || './' || path)"
    return every("label", "links"), list(filter(None, every(with_path, "docs")))
