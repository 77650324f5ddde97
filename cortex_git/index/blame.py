"""Which event wrote each line of a version. An answer is kept, so the next one costs only the versions since."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cortex_git.index import commits
from cortex_git.index.schema import BLEND, PENDING
from cortex_git.index.view import View

_EVENTS = """
    WITH RECURSIVE family(id) AS (
        SELECT lineage FROM events WHERE id = ? UNION SELECT lineage FROM family CROSS JOIN events ON joined = family.id
    )
    SELECT e.id, e.lineage, e.seq, c.oid, e.live, n.blob, e.base, e.change, e.joined, e.kind
    FROM family f CROSS JOIN events e ON e.lineage = f.id
    CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN notes n ON n.id = e.note ORDER BY e.time DESC, c.oid DESC
"""


class _Event(NamedTuple):
    id: int
    lineage: int
    seq: int
    commit: str | None
    live: bool
    blob: str
    base: int | None
    change: str
    joined: int | None
    kind: int


class _Blamed(NamedTuple):
    data: bytes
    origins: list[int]


def origins(view: View, event: int) -> list[int]:
    """The event that wrote each line of this event's file."""
    db = view.db
    if kept := db.value("SELECT origins FROM blames WHERE event = ?", event):
        return list(json.loads(kept))
    events = {row[0]: _Event._make(row) for row in db.execute(_EVENTS, (event,))}
    last = events[event].base if events[event].seq == PENDING else event
    sql = "SELECT event, origins FROM blames WHERE event IN (SELECT value FROM json_each(?))"
    known = dict(db.execute(sql, (json.dumps(list(events)),)).fetchall())
    # A first version needs no diff, and a pending one's number does not last.
    keep = last is not None and last not in known and events[last].base is not None
    if keep:
        db.require_writing()
    parents = _ancestors(view, events, event, known)
    children = Counter(parent for each in parents.values() for parent in each)
    order = sorted(parents)
    done: dict[int, _Blamed] = {}
    texts = view.read_blobs([events[each].blob for each in order])
    for place, (each, data) in enumerate(zip(order, texts, strict=True)):
        # Otherwise whoever appends would be blamed for the line before, which only gains its end.
        data = data + b"\n" if data and not data.endswith(b"\n") else data or b""
        lines = (
            json.loads(known[each])
            if each in known
            else _inherit(each, data, [done[parent] for parent in parents[each]])
        )
        done[each] = _Blamed(data, lines)
        if keep and each == last:
            db.execute("INSERT INTO blames VALUES (?, ?)", (each, json.dumps(lines, separators=(",", ":"))))
        for parent in parents[each]:
            children[parent] -= 1
            if not children[parent]:
                del done[parent]
        view.progress("tracing lines", place + 1, len(order))
    return done[event].origins


def _ancestors(
    view: View, events: dict[int, _Event], tip: int, known: dict[int, str]
) -> dict[int, list[int]]:
    """The living events that each one was made from, back from `tip` to those whose lines are known."""
    parents: dict[int, list[int]] = {}
    waiting = [tip]
    while waiting:
        if (event := events[waiting.pop()]).id in parents:
            continue
        before = [events[event.base]] if event.base else []
        if event.kind == BLEND:
            heads = view.db.value("SELECT heads FROM versions WHERE event = ?", event.id)
            before = [events[head] for head in json.loads(heads)]
        elif event.change == "merged" and not event.kind:
            before = _sides(view, events, event)
        parents[event.id] = [] if event.id in known else [each.id for each in before if each.live]
        waiting += parents[event.id]
    return parents


def _sides(view: View, events: dict[int, _Event], merge: _Event) -> list[_Event]:
    """The node's last event in each of a merge's parents, under any lineage that met in it."""
    met = {each.lineage for each in events.values() if each.seq == merge.seq and each.joined == merge.lineage}
    found = []
    for reached in commits.parent_ancestries(view.db, merge.seq):
        for lineage in (merge.lineage, *sorted(met)):
            tips = (
                each
                for each in events.values()
                if each.lineage == lineage and each.seq in reached and not each.kind
            )
            found.append(next(tips, None))
    return [each for each in dict.fromkeys(found) if each]


def _inherit(event: int, data: bytes, parents: Sequence[_Blamed]) -> list[int]:
    """As in git, a parent with the same bytes explains all, and otherwise the first that has a line."""
    if same := next((parent for parent in parents if parent.data == data), None):
        return same.origins
    if not parents:
        return [event] * data.count(b"\n")
    from cortex_git.notes.hunks import hunks

    found: list[int] = []
    for parent in parents:
        lines = parent.origins.copy()
        for start, removed, added in reversed(list(hunks(parent.data, data))):
            lines[start : start + removed] = [event] * added
        found = (
            [new if old == event else old for old, new in zip(found, lines, strict=True)] if found else lines
        )
    return found
