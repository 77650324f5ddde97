"""What was written in the periods that a question names."""

from __future__ import annotations

import json
from collections.abc import Collection, Sequence

from cortex_git import when
from cortex_git.index.documents import LENGTH_BITS
from cortex_git.index.moment import ALL_TIME, AtCommit
from cortex_git.index.rows import Row
from cortex_git.index.search.corpus import Corpus
from cortex_git.notes import dates

# One wrong clock must not make a date without a year stand for thousands.
_YEARS = 1970, 2100


def named(corpus: Corpus, typed: Sequence[dates.Date]) -> list[when.Period]:
    """The periods that these dates mean. One without a year stands for each year of the base's history."""
    if not typed:
        return []
    edges = (corpus.view.db.value(f"SELECT {edge}(valid_from) FROM versions") or 0 for edge in ("min", "max"))
    first, last = (when.to_datetime(edge).year for edge in edges)
    return dates.periods(typed, range(max(first - 1, _YEARS[0]), min(last + 2, _YEARS[1])))


def _during(column: str, periods: Sequence[when.Period], grace: int = 0) -> str:
    return (
        f"({' OR '.join(f'{column} BETWEEN {start} AND {end + grace}' for start, end in set(periods)) or 0})"
    )


def written(
    corpus: Corpus, periods: Sequence[when.Period], among: Collection[int] | None = None, grace: int = 0
) -> dict[int, int]:
    """The documents that were written or changed in a period or `grace` after it, up to their own version, each with
    the last such time. `among` names some of the moment's to choose from.
    """
    db, moment = corpus.view.db, corpus.moment
    if isinstance(moment, AtCommit):
        among = db.numbers("doc", corpus.source) if among is None else among
        sql = f"""
            SELECT value, max(p.time) FROM json_each(?) CROSS JOIN events e ON e.id = value >> {LENGTH_BITS}
            CROSS JOIN events p ON p.lineage = e.lineage AND NOT p.kind AND {moment.ancestry.holds("+p.seq")}
            AND {_during("+p.time", periods, grace)} GROUP BY value
        """
    else:
        if among is None:
            nodes = f"SELECT node FROM versions WHERE {_during('valid_from', periods, grace)}"
            source = f"versions v CROSS JOIN {corpus.table} USING (event) WHERE v.node IN ({nodes})"
            among = corpus.within(db.numbers("doc", source))
        sql = f"""
            SELECT value, max(p.valid_from) FROM json_each(?) CROSS JOIN versions v ON v.event = value >> {LENGTH_BITS}
            CROSS JOIN versions p ON p.node = v.node AND p.number {"=" if moment is ALL_TIME else "<="} v.number
            AND p.heads IS NULL AND {_during("+p.valid_from", periods, grace)} GROUP BY value
        """
    return dict(db.execute(sql, (json.dumps(list(among)),)))


def new_lines(corpus: Corpus, periods: Sequence[when.Period], row: Row) -> tuple[Row, set[str]]:
    """A node's last version of these periods, up to `row`, and the stripped lines that it did not have before that
    period. If it has no such version, that is `row` with all its lines.
    """
    view, moment = corpus.view, corpus.moment
    seen = moment.ancestry.holds("+c.seq") if isinstance(moment, AtCommit) else f"v.number <= {row.number}"

    def last(condition: str) -> list[Row]:
        return view.where(f"v.node = ? AND {seen} AND {condition} ORDER BY v.number DESC LIMIT 1", row.node)

    def lines(version: Row) -> set[str]:
        return set(map(str.strip, view.content(version).split("\n")))

    for then in last(f"v.live AND {_during('+v.valid_from', periods)}"):
        start = min(start for start, end in periods if start <= then.valid_from <= end)
        return then, lines(then).difference(*map(lines, last(f"+v.valid_from < {start}")))
    return row, lines(row)
