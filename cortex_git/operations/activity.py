"""When a base changed and who changed it: what a time slider and a review of runs are made from."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import names, shelves
from cortex_git.index.schema import FOREVER
from cortex_git.index.view import PRESENT, View
from cortex_git.operations.reading import window
from cortex_git.storage.history import SECOND
from cortex_git.store import Store

_VERSIONS = "versions v CROSS JOIN events e ON e.id = v.event AND v.heads IS NULL CROSS JOIN commits c ON c.seq = e.seq"
_NEAR = 30
_TITLES = 3
# Few enough that a question which arrives meanwhile is not kept waiting.
_LATEST = 50
_AT_ONCE = 12


class Bar(NamedTuple):
    """One of a histogram's equal stretches of time: its first and last change, and its versions by writer."""

    place: int
    first: datetime
    last: datetime
    writers: dict[str, int]


class Position(NamedTuple):
    """A moment's place in time, how many nodes it has, and the nearest changes on each side, oldest first.

    `instant` is None for the present. For a `commit` it is when that was made. `head` is the base's newest commit.
    """

    instant: datetime | None
    commit: str | None
    nodes: int
    earlier: list[datetime]
    later: list[datetime]
    head: str | None


class Run(NamedTuple):
    """What one writer did in one run, or else in one `commit`; with neither, the pending hand edits.

    `shared` says that others wrote in the run too. `message` is the last, and `titles` names a few of the nodes.
    """

    created_by: str
    run: str | None
    commit: str | None
    shared: bool
    author: str | None
    message: str
    first: datetime
    last: datetime
    nodes: int
    versions: int
    titles: list[str]


def histogram(view: View, bars: int) -> list[Bar]:
    if not isinstance(bars, int) or not 0 < bars <= 10_000:
        raise InvalidInput(f"a histogram cannot have {bars!r} bars", "give from 1 to 10,000")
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


def _instant(view: View, at: when.When | None) -> int | None:
    moment = view.moment(at)
    if moment.commit:
        return int(view.db.value("SELECT committed FROM commits WHERE oid = ?", moment.commit)) + SECOND - 1
    return moment.instant


def position(view: View, at: when.When | None) -> Position:
    moment, instant = view.moment(at), _instant(view, at)
    sql = f"SELECT DISTINCT valid_from FROM versions WHERE valid_from {{}} ? ORDER BY 1 {{}} LIMIT {_NEAR}"
    earlier, later = (
        sorted(
            map(when.to_datetime, view.db.column(sql.format(*side), FOREVER if instant is None else instant))
        )
        for side in (("<=", "DESC"), (">", "ASC"))
    )
    exact = None if instant is None else when.to_datetime(instant)
    return Position(exact, moment.commit, view.count(moment), earlier, later, view.db.get("head"))


def runs(view: View, at: when.When | None, created_by: str | None, limit: int, offset: int) -> list[Run]:
    size, skipped = window(limit, offset)
    instant = _instant(view, at)
    newest_first = view.db.execute(
        f"""
        SELECT c.created_by, c.run, iif(c.run IS NULL, c.seq, NULL) FROM {_VERSIONS}
        WHERE valid_from <= ?1 AND (?2 IS NULL OR c.created_by = ?2) ORDER BY valid_from DESC
        """,
        (FOREVER if instant is None else instant, created_by),
    )
    keys: dict[tuple[str, str | None, int | None], None] = {}
    for key in newest_first:
        keys[key] = None
        if limit and len(keys) == size + skipped:
            break
    newest_first.close()
    wanted = list(keys)[skipped:]
    commits: dict[str | None, list[tuple[str, int]]] = {}
    sql = "SELECT run, created_by, seq FROM commits WHERE run IN (SELECT value FROM json_each(?))"
    for run, writer, seq in view.db.execute(sql, (json.dumps([run for _, run, _ in wanted]),)):
        commits.setdefault(run, []).append((writer, seq))
    return [_run(view, writer, commits.get(run) or [(writer, seq or 0)]) for writer, run, seq in wanted]


def _run(view: View, writer: str, commits: list[tuple[str, int]]) -> Run:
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


def lasting_id(view: View, name: str, at: when.When | None) -> str:
    last = names.find(view, name, view.moment(at))
    return last.id if len(names.Name(view, last.id).lineages) == 1 else last.derived_id


def index_present(view: View) -> None:
    shelves.stocked(view, PRESENT)


def index_past(store: Store, most: int) -> Iterator[int]:
    # A moment needs one version of a node, which is quickly read. All of a long journal's would be huge.
    sql = f"""
        SELECT event FROM (
            SELECT event, valid_until FROM versions v
            WHERE live AND number + {_LATEST} > (SELECT max(number) FROM versions WHERE node = v.node)
            ORDER BY valid_until DESC LIMIT ?
        ) WHERE event NOT IN (SELECT event FROM past_docs) ORDER BY valid_until DESC
    """
    events = store.read(lambda view: view.db.column(sql, window(most, 0)[0]))
    for start in range(0, len(events), _AT_ONCE):
        store.read(partial(shelves.stock_ahead, events=events[start : start + _AT_ONCE]))
        yield max(len(events) - start - _AT_ONCE, 0)
