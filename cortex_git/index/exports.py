"""The versions that an export writes, in the order in which it writes them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable

from cortex_git.errors import InvalidTime
from cortex_git.index.moment import AtCommit, Moment
from cortex_git.index.view import View


def newest_first(view: View, moment: Moment) -> list[int]:
    """Return the events of a moment, the most recently changed first."""
    source = f"({moment.events_sql(view.db)}) CROSS JOIN events e ON e.id = event"
    return view.db.column(f"SELECT event FROM {source} ORDER BY e.time DESC, e.path")


class History:
    """The versions of HEAD's history up to a moment."""

    def __init__(self, view: View, moment: Moment) -> None:
        self._db = view.db
        self._until = f"v.valid_from <= {moment.until}"
        if isinstance(moment, AtCommit):
            if (moment.ancestry - view.reached).count():
                raise InvalidTime(
                    f"{moment} is not in this branch's history",
                    "switch to its branch, or export it as markdown",
                )
            self._until = moment.ancestry.holds("e.seq")

    def events(self) -> Iterable[tuple[int, int]]:
        """Return each version's event and node, node by node and oldest first."""
        return self._select("v.event, v.node", "ORDER BY l.derived_id, v.node, v.number")

    def derived_ids(self) -> Iterable[tuple[int, str]]:
        """Return each node with its derived id. Of several with one id, the one that goes by it comes first."""
        order = "max(v.id = l.derived_id) DESC, min(v.valid_from), min(e.path), max(v.valid_from)"
        return self._select("v.node, l.derived_id", f"GROUP BY v.node ORDER BY {order}")

    def last_ids(self) -> Iterable[tuple[int, str, str]]:
        """Return each node with its last id and its derived id: the living first, and then the latest."""
        order = "GROUP BY v.node ORDER BY v.live DESC, v.valid_from DESC"
        # With max(), SQLite takes the other columns from the row that has the maximum.
        rows = self._select("v.node, v.id, l.derived_id, max(v.number)", order)
        return ((node, last, derived) for node, last, derived, _ in rows)

    def _select(self, columns: str, rest: str) -> sqlite3.Cursor:
        return self._db.execute(
            f"SELECT {columns} FROM versions v CROSS JOIN events e ON e.id = v.event "
            f"CROSS JOIN lineages l ON l.id = v.node WHERE v.heads IS NULL AND {self._until} {rest}"
        )
