"""What commits that HEAD does not reach did to each node, and the start of a proposal's own index."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from cortex_git.index import schema
from cortex_git.index.view import View


def copy_index(source: Path, target: Path) -> None:
    """Start an index as a copy of another, which is much quicker than building it. A failure leaves it empty."""
    with suppress(OSError, sqlite3.Error):
        schema.discard(target)
        with closing(schema.connect(source)) as old, closing(schema.connect(target)) as new:
            old.backup(new)


class Touch(NamedTuple):
    """One commit's change to the node with the derived id `node`. `old_path` is None if it had no file before."""

    commit: str
    seq: int
    event: int
    node: str
    path: str
    old_path: str | None
    live: bool

    @property
    def paths(self) -> set[str]:
        return {self.path, self.old_path or self.path}


def touches(view: View, commits: Sequence[str]) -> list[Touch]:
    """Return the changes of these commits, in their order. The index must have read them."""
    sql = """
        SELECT c.oid, c.seq, e.id, l.derived_id, e.path, iif(b.live, b.path, NULL), e.live
        FROM json_each(?) j CROSS JOIN commits c ON c.oid = j.value CROSS JOIN events e ON e.seq = c.seq
        CROSS JOIN lineages l ON l.id = e.lineage LEFT JOIN events b ON b.id = e.base
        WHERE e.joined IS NULL AND NOT e.kind ORDER BY j.key, e.path
    """
    return list(map(Touch._make, view.db.execute(sql, (json.dumps(commits),))))
