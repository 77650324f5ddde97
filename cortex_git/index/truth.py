"""The second clock: which version of each node was true at a time, as against which one the base held then.

The two differ only for nodes that have a `true_from` or `true_until`, or a change that was undone. So a moment of
truth is an ordinary moment in which the versions of those few nodes are exchanged.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.index import fields, queries
from cortex_git.index.moment import PRESENT, AtCommit, Instant, Moment, TrueAt, listed, parse_moment
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.paths import key
from cortex_git.notes.truth import FROM, KEYS, UNTIL, Claim

_DATED = f"SELECT event FROM fields WHERE name IN ('{FROM}', '{UNTIL}')"


def moment(view: View, at: when.When | None, true_at: when.When | None) -> Moment:
    """Return the moment for a command's `at` and `true_at`: what was true at the second, as known at the first."""
    known = view.moment(at)
    if true_at is None:
        return known
    if isinstance(typed := parse_moment(view.git, true_at), str):
        raise InvalidTime(
            f'"{true_at}" is a commit, and a fact is true at a time', "give a time, such as 2024-01-15"
        )
    if _is_elsewhere(view, known):
        raise InvalidTime(
            f"{known} is not in this branch's history, so what was true cannot be told from it", "give a time"
        )
    view.asked_about = _true_at(view, known, when.now() if typed is PRESENT else typed.until)
    return view.asked_about


def true_then(view: View, known: Moment) -> Moment:
    """Return what was true at a moment, as far as the base knew then: no expired facts and no future ones.

    That is the moment itself wherever the two do not differ, so a base without such facts pays nothing more.
    """
    if isinstance(known, TrueAt) or _is_elsewhere(view, known):
        return known
    found = _true_at(view, known, view.clock(known), is_own_time=True)
    return found if found.hidden or found.shown else known


def out_of_date(view: View, known: Moment) -> set[int]:
    """Return the events whose `true_until` has passed at a moment, or whose `true_from` is still to come.

    It may name events that the moment does not hold.
    """
    for name in KEYS:
        fields.ensure_field(view, name)
    source = f"fields WHERE name = '{FROM}' AND time > ?1 OR name = '{UNTIL}' AND time <= ?1"
    return set(view.db.numbers("event", source, view.clock(known)))


def _is_elsewhere(view: View, known: Moment) -> bool:
    return isinstance(known, AtCommit) and (known.ancestry - view.reached).count() > 0


def _true_at(view: View, known: Moment, instant: int, *, is_own_time: bool = False) -> TrueAt:
    """Work out what was true at an instant. `is_own_time` says that it is the time of the moment `known`."""
    db = view.db
    later = f"versions v WHERE v.valid_from > {instant} AND v.valid_from <= {known.until}"
    # Where nothing has changed since the instant, the moment that is known holds the same versions.
    is_earlier = not is_own_time and bool(db.value(f"SELECT 1 FROM {later}"))
    held = Instant(instant) if is_earlier and not isinstance(known, AtCommit) else known
    if isinstance(held, Instant):
        view.note_shallow_cut(held.until)
        view.ensure_blended(held)
    # A node's last known version is true at the instant, unless its own keys deny that or it came later.
    doubted = out_of_date(view, TrueAt(known, held, instant))
    nodes = set(queries.nodes_of(view, known.among(db, list(doubted))))
    if is_earlier:
        if not isinstance(known, AtCommit):
            undoes = "SELECT e.id FROM commits c CROSS JOIN events e USING (seq) WHERE c.undoes"
            special = f"SELECT node FROM ({_DATED} UNION ALL {undoes}) CROSS JOIN versions USING (event)"
            later += f" AND v.node IN ({special})"
        nodes.update(db.numbers("v.node", later))
    _note_unreadable(view, known)
    view.ensure_blended(known, nodes)
    states = [each for each in queries.states(view, nodes) if each.start <= known.until]
    if isinstance(known, AtCommit):
        states = [each for each in states if each.seq in known.ancestry]
    undos = {each.event for each in states if each.undoes}
    true = set()
    for _, rows in groupby(view.rows([each.event for each in states]), lambda row: row.node):
        found = [
            each for each in _timeline(view, _not_undone(view, list(rows), undos)) if each.start <= instant
        ]
        if found and found[-1].is_true(instant):
            true.add(found[-1].row.event)
    usual = set(db.column(held.of_nodes(listed(nodes))))
    return TrueAt(known, held, instant, usual - true, true - usual)


def _note_unreadable(view: View, known: Moment) -> None:
    events = known.among(view.db, view.db.column(f"{_DATED} AND time IS NULL"))
    if paths := sorted({row.path for row in view.rows(events, known)}):
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        view.notices.append(f"a {FROM} or {UNTIL} in {paths[0]}{more} names no time; write it as 2024-03-01")


class _Fact(NamedTuple):
    """A version, what its keys say, and from when it is true. `written` is when its text first took effect."""

    row: Row
    claim: Claim
    start: int
    written: int

    def is_true(self, instant: int) -> bool:
        return bool(self.row.live) and (self.claim.end is None or instant < self.claim.end)


def _timeline(view: View, rows: Sequence[Row]) -> list[_Fact]:
    """Return a node's versions, oldest first, each with the time from which it is true."""
    facts: list[_Fact] = []
    for row in rows:
        claim, before = row.claim, facts[-1] if facts else None
        written, since = row.valid_from, claim.start
        start = written if since is None else max(written, since)
        if row.live and row.change != "restored":
            if before and claim != before.claim and _same_but_for_keys(view, before.row, row):
                facts.append(_corrected(facts, row))
                continue
            if since is not None and not (before and before.claim.start == since):
                start = since
        facts.append(_Fact(row, claim, start, written))
    return facts


def _corrected(facts: list[_Fact], row: Row) -> _Fact:
    """Take the last fact off the list, and return it with the new dates of `row`, which has the same text."""
    old, claim = facts.pop(), row.claim
    start = old.start
    if claim.start != old.claim.start:
        start = old.written if claim.start is None else claim.start
        # Earlier wordings that carried the wrong date were not true before the right one either.
        for place in reversed(range(len(facts))):
            if old.claim.start is None or (earlier := facts[place]).claim.start != old.claim.start:
                break
            right = earlier.written if claim.start is None else claim.start
            facts[place] = earlier._replace(start=max(earlier.start, right))
    # An end also ends the earlier wordings, even if the last was written after it.
    return _Fact(row, claim, start if claim.end is None else min(start, claim.end), old.written)


def _same_but_for_keys(view: View, one: Row, other: Row) -> bool:
    def rest(row: Row) -> object:
        metadata = {name: value for name, value in json.loads(row.metadata).items() if key(name) not in KEYS}
        return row.live, row.own_id, row.own_title, row.status, row.tags, metadata

    return rest(one) == rest(other) and view.content(one).strip() == view.content(other).strip()


def _not_undone(view: View, rows: list[Row], undos: set[int]) -> list[Row]:
    """Return a node's versions without those that an undo took back. An undo that was undone takes back nothing."""
    kept: list[Row] = []
    while rows:
        row = rows.pop()
        if row.event in undos and rows:
            same = next(
                (place for place in reversed(range(len(rows))) if rows[place].state == row.state), None
            )
            if same is not None or not row.live:
                del rows[0 if same is None else same + 1 :]
            else:
                undone = _reversed_by(view, rows, row)
                # The last version had the undone text too, so the undo stands in its place.
                if undone and rows[-1] not in undone:
                    last = rows.pop()
                    row = row._replace(valid_from=last.valid_from, change=last.change)
                rows = [each for each in rows if each not in undone]
        kept.append(row)
    return kept[::-1]


def _reversed_by(view: View, rows: Sequence[Row], undo: Row) -> list[Row]:
    """Return the versions whose changes an undo reversed, where it kept other changes that came after them."""

    def lines(row: Row) -> Counter[bytes]:
        return Counter(view.data(row).splitlines())

    after, result = lines(rows[-1]), lines(undo)
    taken, returned = after - result, result - after
    found = []
    for place in range(len(rows) - 1, 0, -1):
        if not (taken or returned):
            break
        before = lines(rows[place - 1])
        added, removed = after - before, before - after
        if (added or removed) and added <= taken and (removed <= returned or added):
            found.append(rows[place])
            taken, returned = taken - added + (removed - returned), returned - removed
        after = before
    return found
