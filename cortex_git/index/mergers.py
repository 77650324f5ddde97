"""Which node `merge` put into which. The one that stays names the other's id in a field."""

from __future__ import annotations

import json

from cortex_git.index.moment import PRESENT
from cortex_git.index.rows import Row
from cortex_git.index.schema import ID
from cortex_git.index.view import View
from cortex_git.notes.fields import named, values
from cortex_git.notes.paths import key

FIELD = "merged_from"


def _ids(row: Row) -> list[str]:
    return [each.text for each in values(named(json.loads(row.metadata), FIELD))] if row.live else []


def taken_in(view: View, row: Row) -> list[Row]:
    """Return the deletions of the nodes that were merged into this version, and have not come back."""
    if not (ids := _ids(row)):
        return []
    lineages = "SELECT lineage FROM names WHERE kind = ? AND name IN (SELECT value FROM json_each(?))"
    nodes = view.db.column(
        f"SELECT DISTINCT node FROM lineages WHERE id IN ({lineages})", ID, json.dumps(ids)
    )
    return [last for node in nodes if (last := view.latest(node)) and not last.live and key(last.id) in ids]


def heir(view: View, last: Row) -> Row | None:
    """Return the current node that has the text of one whose last version is this, if `merge` removed it."""
    seen = set()
    while not last.live and last.node not in seen:
        seen.add(last.node)
        made = [row for row in view.made_by(last.commit) if key(last.id) in _ids(row)]
        if not made:
            return None
        if current := view.at([made[0].node], PRESENT):
            return current[0]
        last = view.latest(made[0].node) or last
    return None
