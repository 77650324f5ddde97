"""The shape of a base, for a briefing."""

from __future__ import annotations

from cortex_git.index.moment import Moment
from cortex_git.index.view import View


def folder_counts(view: View, moment: Moment) -> dict[str, int]:
    """Return how many nodes are beneath each folder at the top of what is open, the fullest first."""
    sql = f"""
        SELECT substr(e.path, 1, ?1 + instr(substr(e.path, ?1 + 1), '/')) AS folder, count(*)
        FROM ({moment.events_sql(view.db)}) m CROSS JOIN events e ON e.id = m.event
        GROUP BY folder HAVING length(folder) > ?1 ORDER BY 2 DESC, 1
    """
    return dict(view.db.execute(sql, (len(view.location.scope),)))
