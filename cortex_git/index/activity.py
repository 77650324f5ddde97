"""When a base changed and who changed it: the questions behind a time slider."""

from __future__ import annotations

from cortex_git import when
from cortex_git.index.moment import Moment
from cortex_git.index.view import View
from cortex_git.reports import Bar

VERSIONS = """
    versions v CROSS JOIN events e ON e.id = v.event AND v.heads IS NULL CROSS JOIN commits c ON c.seq = e.seq
"""


def count_by_time(view: View, bars: int) -> list[Bar]:
    """Count the versions by writer, in `bars` equal stretches from the first change to the last."""
    start, end = (view.db.value(f"SELECT {each}(valid_from) FROM versions") or 0 for each in ("min", "max"))
    sql = f"""
        SELECT (valid_from - ?) / ?, c.created_by, iif(c.created_by IN ('user', 'editor'), c.author, NULL),
            count(*), min(valid_from), max(valid_from)
        FROM {VERSIONS} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    """
    found: dict[int, Bar] = {}
    for place, writer, person, versions, *ends in view.db.execute(sql, (start, (end - start) // bars + 1)):
        first, last = map(when.to_datetime, ends)
        bar = found.get(place, Bar(place, first, last, {}, {}))
        bar.writers[writer] = bar.writers.get(writer, 0) + versions
        if person:
            bar.people[person] = bar.people.get(person, 0) + versions
        found[place] = bar._replace(first=min(first, bar.first), last=max(last, bar.last))
    return list(found.values())


def changes_around(view: View, instant: int, most: int) -> tuple[list[int], list[int]]:
    """Return the times of the nearest changes up to an instant, and of those after it, oldest first."""
    sql = "SELECT DISTINCT valid_from FROM versions WHERE valid_from {} ? ORDER BY 1 {} LIMIT ?"
    earlier = view.db.column(sql.format("<=", "DESC"), instant, most)
    return earlier[::-1], view.db.column(sql.format(">", "ASC"), instant, most)


def paths(view: View, moment: Moment) -> list[tuple[str, int]]:
    """Return the path and the event of each node of a moment."""
    sql = f"SELECT e.path, e.id FROM ({moment.events_sql(view.db)}) m CROSS JOIN events e ON e.id = m.event"
    return view.db.execute(sql).fetchall()


def deletions(view: View, instant: int | None) -> list[tuple[int, str, str | None]]:
    """Return the event, path and own title of each deletion that held at an instant, or ever, newest first."""
    sql = """
        SELECT v.event, e.path, n.title FROM versions v CROSS JOIN events e ON e.id = v.event
        CROSS JOIN notes n ON n.id = e.note
        WHERE NOT v.live AND v.heads IS NULL AND e.joined IS NULL
        AND (?1 IS NULL OR v.valid_from <= ?1 AND v.valid_until > ?1)
        ORDER BY v.valid_from DESC, e.path
    """
    return view.db.execute(sql, (instant,)).fetchall()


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
