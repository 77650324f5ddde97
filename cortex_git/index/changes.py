"""Selects changes by writer, author, run, folder and period. `log`, `undo` and the filters share these rules."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cortex_git import when
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.moment import AtCommit, Instant, listed
from cortex_git.index.rows import Row
from cortex_git.index.schema import BLEND, PENDING
from cortex_git.index.view import View
from cortex_git.notes.paths import key
from cortex_git.when import FOREVER

# Fewer versions than this are quicker to find through their commits than by going back through time.
_FEW = 5000
_NEWEST_FIRST = "ORDER BY v.valid_from DESC, e.time DESC, c.oid DESC, e.path, v.id"


class Selection(NamedTuple):
    """Changes by one writer, in one run, among some commits, and from `start` to `end` inclusive.

    A writer such as `agent` also selects every `agent:<client>`. A version is in the period if it took effect
    or was recorded in it. What `init` and `import` brought in goes by the time that it took effect alone.
    `authors` has the names of git authors. `in_folder` has the events that changed a file in the chosen folder.
    """

    created_by: str | None = None
    run: str | None = None
    start: int = -FOREVER
    end: int = FOREVER
    commits: Ancestry | None = None
    authors: Sequence[str] | None = None
    in_folder: Sequence[int] | None = None

    def commits_sql(self) -> tuple[str, list[str]]:
        """Return SQL for whether a commit `c` is selected, whatever its time, and the parameters."""
        conditions, parameters = [], []
        if self.created_by is not None:
            # ";" is the character after ":".
            conditions.append("(c.created_by = ? OR c.created_by >= ? AND c.created_by < ?)")
            parameters += [self.created_by, f"{self.created_by}:", f"{self.created_by};"]
        if self.run is not None:
            conditions.append("c.run = ?")
            parameters.append(self.run)
        if self.authors is not None:
            conditions.append("c.author IN (SELECT value FROM json_each(?))")
            parameters.append(json.dumps(self.authors))
        if self.commits is not None:
            conditions.append(self.commits.holds("c.seq"))
        return " AND ".join(conditions) or "1", parameters

    def versions_sql(self) -> tuple[str, list[str]]:
        """Return the tables `v`, `e` and `c` with a WHERE clause for the selected versions, and the parameters."""
        chosen, parameters = self.commits_sql()
        tables = "versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN commits c ON c.seq = e.seq"
        timely = f"(v.valid_from {self.between} OR v.recorded {self.between} AND NOT v.imported)"
        return f"{tables} WHERE v.heads IS NULL AND {timely} AND {chosen} AND {self.folder_sql}", parameters

    @property
    def period_sql(self) -> str:
        """SQL for whether an event `e` is in the period and the folder. Its version `v` is NULL if it only repeats
        another.
        """
        timely = (
            f"coalesce(v.valid_from, e.time) {self.between} OR v.recorded {self.between} AND NOT v.imported"
        )
        return f"(({timely}) AND {self.folder_sql})"

    @property
    def folder_sql(self) -> str:
        return "1" if self.in_folder is None else f"+e.id IN ({listed(self.in_folder)})"

    @property
    def between(self) -> str:
        return f"BETWEEN {int(self.start)} AND {int(self.end)}"


def select(
    view: View,
    *,
    created_by: str | None = None,
    run: str | None = None,
    since: when.When | None = None,
    until: when.When | None = None,
    author: str | None = None,
    folder: str | None = None,
) -> Selection:
    """Build a selection from what a person typed. `since` and `until` are times or commits."""
    selection = Selection(created_by, run, authors=None if author is None else _authors(view, author))
    if prefix := folder_prefix(folder):
        selection = selection._replace(in_folder=_events_in(view, prefix))
        if not selection.in_folder:
            note_unknown_folder(view, folder)
    last = view.moment(until, blended=False)
    if isinstance(last, AtCommit):
        selection = selection._replace(commits=last.ancestry)
    elif isinstance(last, Instant):
        selection = selection._replace(end=last.until)
    if since is None:
        return selection
    if isinstance(before := view.moment(since, before=True, blended=False), AtCommit):
        return selection._replace(commits=(selection.commits or view.reached) - before.ancestry)
    period = when.parse(since)
    if period and isinstance(last, Instant) and last.until < period.start:
        view.notices.append(f"the period from {since} until {until} ends before it begins")
    return selection._replace(start=period.start if period else when.now())


def _authors(view: View, typed: str) -> list[str]:
    """Return the git authors with this name in any letter case, or else those whose name has it as whole words."""
    known, wanted = (
        view.db.column("SELECT DISTINCT author FROM commits WHERE author IS NOT NULL"),
        key(typed.strip()),
    )
    found = [name for name in known if key(name) == wanted] or [
        name for name in known if wanted and re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", key(name))
    ]
    if not found:
        view.notices.append(f'no git author is named "{typed}"')
    elif len(set(map(key, found))) > 1:
        view.notices.append(f'"{typed}" names several git authors: {", ".join(sorted(found))}')
    return found


def folder_prefix(folder: str | None) -> str:
    """Return how the paths beneath a typed folder begin, without letter case; "" for the whole base."""
    path = posixpath.normpath(os.fspath(folder or ".").replace("\\", "/")).strip("/")
    return "" if path in ("", ".") else f"{key(path)}/"


def in_folder(column: str, prefix: str) -> tuple[str, list[str]]:
    """Return SQL for whether the path in a column begins with a `folder_prefix`, and the parameters."""
    # SQLite folds the case of ASCII alone, so only other paths need Python.
    is_ascii = f"length({column}) = length(CAST({column} AS BLOB))"
    return f"iif({is_ascii}, instr(lower({column}), ?) = 1, instr(name_key({column}), ?) = 1)", [
        prefix,
        prefix,
    ]


def note_unknown_folder(view: View, folder: str | None) -> None:
    """Add a notice if no node has ever been in a typed folder, since it may be mistyped."""
    inside, parameters = in_folder("path", folder_prefix(folder))
    if not view.db.value(f"SELECT 1 FROM events WHERE relabels AND {inside}", *parameters):
        view.notices.append(f'no node has ever been in a folder "{folder}"')


def _events_in(view: View, prefix: str) -> list[int]:
    """Return the events whose file is in a folder, or has just left it."""
    (came, parameters), (now, _), (before, _) = (in_folder(f"{each}.path", prefix) for each in "reb")
    source = f"""
        events e CROSS JOIN events b ON b.id = coalesce(e.base, e.id) WHERE ({now} OR {before})
        AND e.lineage IN (SELECT lineage FROM events r INDEXED BY events_by_path WHERE r.relabels AND {came})
    """
    return view.db.numbers("e.id", source, *parameters * 3)


def numbers(view: View, selection: Selection, nodes: Iterable[int]) -> set[tuple[int, int]]:
    """Return the node and the number of each selected version of these nodes."""
    source, parameters = selection.versions_sql()
    return set(
        view.db.execute(f"SELECT v.node, v.number FROM {source} AND v.node IN ({listed(nodes)})", parameters)
    )


def few_nodes(view: View, selection: Selection, condition: str) -> list[int] | None:
    """Return the nodes of the selected versions that meet a condition on `v` and `c`; None if there may be many."""
    source, parameters = selection.versions_sql()
    if (events := _few_events(view, selection)) is not None:
        condition += f" AND v.event IN ({listed(events)})"
    elif view.db.value(f"SELECT 1 FROM versions WHERE valid_from {selection.between} LIMIT 1 OFFSET {_FEW}"):
        return None
    return view.db.numbers("DISTINCT v.node", f"{source} AND {condition}", *parameters)


def _few_events(view: View, selection: Selection) -> list[int] | None:
    """Return the events of the selected commits, whatever their time; None if they are many."""
    chosen, parameters = selection.commits_sql()
    if chosen == "1":
        return None
    source = f"(SELECT e.id FROM commits c CROSS JOIN events e USING (seq) WHERE {chosen} LIMIT {_FEW})"
    events = view.db.numbers("id", source, *parameters)
    return events if len(events) < _FEW else None


def count(view: View, selection: Selection) -> int:
    """Return how many versions are selected."""
    if selection == Selection():
        # Both counts come from an index alone.
        blends = "SELECT count(*) FROM versions INDEXED BY versions_blended WHERE heads IS NOT NULL"
        return int(view.db.value(f"SELECT (SELECT count(*) FROM versions) - ({blends})"))
    source, parameters = selection.versions_sql()
    return int(view.db.value(f"SELECT count(*) FROM {source}", *parameters))


def versions(view: View, selection: Selection, limit: int, offset: int) -> list[Row]:
    """Return a page of the selected versions, newest first. A `limit` of -1 is all."""
    chosen, parameters = selection.commits_sql()
    if (events := _few_events(view, selection)) is not None:
        chosen, parameters = f"v.event IN ({listed(events)})", []
    chosen += f" AND {selection.folder_sql}"
    page, between = f"{_NEWEST_FIRST} LIMIT ? OFFSET ?", selection.between
    recorded = f"""
        SELECT event FROM versions INDEXED BY versions_by_recording
        WHERE recorded {between} AND NOT imported AND valid_from NOT {between}
    """
    is_bounded = (selection.start, selection.end) != (-FOREVER, FOREVER)
    if not (is_bounded and view.db.value(recorded)):
        return view.where(f"{chosen} AND v.valid_from {between} {page}", *parameters, limit, offset)
    # Each half is read in the order of an index, so a short page of a long period stays quick.
    most = limit if limit < 0 else limit + offset
    first = view.where(f"{chosen} AND v.valid_from {between} {page}", *parameters, most, 0)
    either = f"v.event IN ({listed(row.event for row in first)} UNION {recorded})"
    return view.where(f"{chosen} AND {either} {page}", *parameters, limit, offset)


def selected_commits(view: View, selection: Selection) -> list[str]:
    """Return the ids of the commits in HEAD's history that hold a selected change, oldest first.

    A commit that changed no node, such as one of attachments, goes by when it was made or landed.
    """
    chosen, parameters = selection.commits_sql()
    events = f"FROM events e LEFT JOIN versions v ON v.event = e.id WHERE e.seq = c.seq AND e.kind != {BLEND}"
    sql = f"""
        SELECT c.seq, c.oid FROM commits c LEFT JOIN timings t USING (seq) WHERE c.seq < {PENDING} AND {chosen}
        AND coalesce(
            (SELECT max({selection.period_sql}) {events}),
            (coalesce(c.recorded, c.time) {selection.between} OR t.landed {selection.between})
            AND {int(selection.in_folder is None)}
        ) ORDER BY c.seq
    """
    reached = view.reached
    return [commit for seq, commit in view.db.execute(sql, parameters) if seq in reached]


class Transition(NamedTuple):
    """An event, and the one that it changed. `before` and `after` are equal for equal files, and "" for none."""

    node: int
    event: int
    base: int | None
    before: str
    after: str


def transitions(view: View, commits: Sequence[str], selection: Selection) -> list[Transition]:
    """Return what these commits did to each node in the selection's period, oldest first."""
    sql = f"""
        SELECT l.node, e.id, e.base, iif(b.live, b.note || ' ' || b.path, ''), iif(e.live, e.note || ' ' || e.path, '')
        FROM json_each(?) j CROSS JOIN commits c ON c.oid = j.value CROSS JOIN events e ON e.seq = c.seq
        CROSS JOIN lineages l ON l.id = e.lineage LEFT JOIN events b ON b.id = e.base
        LEFT JOIN versions v ON v.event = e.id
        WHERE e.joined IS NULL AND NOT e.kind AND {selection.period_sql} ORDER BY e.time, c.oid
    """
    return list(map(Transition._make, view.db.execute(sql, (json.dumps(commits),))))


def is_change(view: View, commit: str) -> bool:
    """Whether a commit changed a node, or recorded hand edits, which may be of attachments alone."""
    sql = """
        SELECT 1 FROM commits c
        WHERE oid = ? AND (created_by = 'editor' OR EXISTS (SELECT 1 FROM events e WHERE e.seq = c.seq))
    """
    return bool(view.db.value(sql, commit))


def run_size(view: View, run: str) -> int:
    """Return how many commits of HEAD's history are in a run."""
    return sum(seq in view.reached for seq in view.db.column("SELECT seq FROM commits WHERE run = ?", run))
