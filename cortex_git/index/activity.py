"""When a base changed and who changed it: the questions behind a time slider and a review of runs."""

from __future__ import annotations

import json
from contextlib import closing

from cortex_git import when
from cortex_git.index.changes import Selection
from cortex_git.index.view import View
from cortex_git.reports import Bar, Run

_VERSIONS = """
    versions v CROSS JOIN events e ON e.id = v.event AND v.heads IS NULL CROSS JOIN commits c ON c.seq = e.seq
"""
_TITLES = 3


def count_by_time(view: View, bars: int) -> list[Bar]:
    """Count the versions by writer, in `bars` equal stretches from the first change to the last."""
    start, end = (view.db.value(f"SELECT {each}(valid_from) FROM versions") or 0 for each in ("min", "max"))
    sql = f"""
        SELECT (valid_from - ?) / ?, c.created_by, count(*), min(valid_from), max(valid_from)
        FROM {_VERSIONS} GROUP BY 1, 2 ORDER BY 1, 2
    """
    found: dict[int, Bar] = {}
    for place, writer, versions, *ends in view.db.execute(sql, (start, (end - start) // bars + 1)):
        first, last = map(when.to_datetime, ends)
        bar = found.get(place, Bar(place, first, last, {}))
        found[place] = Bar(
            place, min(first, bar.first), max(last, bar.last), bar.writers | {writer: versions}
        )
    return list(found.values())


def changes_around(view: View, instant: int, most: int) -> tuple[list[int], list[int]]:
    """Return the times of the nearest changes up to an instant, and of those after it, oldest first."""
    sql = "SELECT DISTINCT valid_from FROM versions WHERE valid_from {} ? ORDER BY 1 {} LIMIT ?"
    earlier = view.db.column(sql.format("<=", "DESC"), instant, most)
    return earlier[::-1], view.db.column(sql.format(">", "ASC"), instant, most)


def newest_runs(view: View, selection: Selection, limit: int, offset: int) -> list[Run]:
    """Return a page of the runs with a selected version that had taken effect by the selection's end."""
    chosen, parameters = selection.commits_sql()
    sql = f"""
        SELECT c.created_by, c.run, iif(c.run IS NULL, c.seq, NULL) FROM {_VERSIONS}
        WHERE valid_from {selection.between} AND {chosen} ORDER BY valid_from DESC
    """
    keys: dict[tuple[str, str | None, int | None], None] = {}
    with closing(view.db.execute(sql, parameters)) as newest_first:
        for key in newest_first:
            keys[key] = None
            if limit > 0 and len(keys) == limit + offset:
                break
    wanted = list(keys)[offset:]
    commits: dict[str | None, list[tuple[str, int]]] = {}
    sql = "SELECT run, created_by, seq FROM commits WHERE run IN (SELECT value FROM json_each(?))"
    for run, writer, seq in view.db.execute(sql, (json.dumps([run for _, run, _ in wanted]),)):
        commits.setdefault(run, []).append((writer, seq))
    return [_run(view, writer, commits.get(run) or [(writer, seq or 0)]) for writer, run, seq in wanted]


def _run(view: View, writer: str, commits: list[tuple[str, int]]) -> Run:
    """Describe one writer's part of a run. `commits` has the writer and `seq` of each commit in the whole run."""
    own = [seq for each, seq in commits if each == writer]
    made = (
        "FROM json_each(?) j CROSS JOIN events e ON e.seq = j.value "
        "CROSS JOIN versions v ON v.event = e.id AND v.heads IS NULL"
    )
    first, nodes, versions = view.db.execute(
        f"SELECT min(valid_from), count(DISTINCT v.node), count(*) {made}", (json.dumps(own),)
    ).fetchone()
    sql = f"SELECT v.event, max(valid_from) {made} GROUP BY v.node ORDER BY 2 DESC, e.path LIMIT {_TITLES}"
    rows = view.rows(view.db.column(sql, json.dumps(own)))
    last = rows[0]
    return Run(
        created_by=writer,
        run=last.run,
        commit=last.commit if last.run is None else None,
        shared=len(own) < len(commits),
        author=last.author,
        message=last.message,
        first=when.to_datetime(first),
        last=when.to_datetime(last.valid_from),
        nodes=nodes,
        versions=versions,
        titles=[row.title for row in rows],
    )


def past_without_text(view: View, most: int, per_node: int) -> list[int]:
    """Return the events, among the `most` latest versions, whose text is not in the `past_*` tables yet."""
    sql = """
        SELECT event FROM (
            SELECT event, valid_until FROM versions v
            WHERE live AND number + ? > (SELECT max(number) FROM versions WHERE node = v.node)
            ORDER BY valid_until DESC LIMIT ?
        ) WHERE event NOT IN (SELECT event FROM past_docs) ORDER BY valid_until DESC
    """
    return view.db.column(sql, per_node, most)
