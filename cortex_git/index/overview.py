"""The shape of a base, for a briefing."""

from __future__ import annotations

from functools import partial

from cortex_git.index.cache import cached
from cortex_git.index.content import rows_of
from cortex_git.index.moment import Moment
from cortex_git.index.view import View


def folder_counts(view: View, moment: Moment) -> dict[str, int]:
    """Return how many nodes are beneath each folder at the top of what is open, the fullest first."""
    sql = f"""
        SELECT substr(path, 1, ?1 + instr(substr(path, ?1 + 1), '/')) AS folder, count(*)
        FROM {rows_of(view, moment, "docs")} GROUP BY folder HAVING length(folder) > ?1 ORDER BY 2 DESC, 1
    """
    counts = partial(view.db.execute, sql, (len(view.location.scope),))
    return dict(cached(view.db, ("folders", moment.cache_key(view.db)), lambda: counts().fetchall()))
