"""Narrowing a moment's versions by tag, field, folder, word, and who changed them when."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import changes, fields
from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import ALL_TIME, Instant, Moment, OnTimeline, Present, listed
from cortex_git.index.view import View
from cortex_git.model import TagCount
from cortex_git.notes.fields import Condition, conditions, plain
from cortex_git.notes.paths import EXTENSIONS, key

_PAGE = 1000
# So few versions with a field's value are quicker to start from than the moment's versions are.
_RARE = 3000
# Two branches can give two nodes one path at one time. This orders them alike in every index.
_TIE = "(SELECT oid FROM commits WHERE seq = e.seq)"


class Filters(NamedTuple):
    """What a version must have to be listed. Every part must hold, in any letter case.

    `where` has conditions on fields (see `notes.fields.conditions`), and `without` words that must not occur.
    `since`, `until`, `author` and `created_by` keep the nodes that had such a change by the moment; among the
    versions of all time, they keep those changes themselves. `paths` and `statuses` are typed in a query:
    each of the first names the node's file, with or without its ending, or a folder above it.
    """

    tags: Sequence[str] = ()
    status: str | None = None
    where: Mapping[str, object] | Sequence[str] | None = None
    folder: str | None = None
    without: Sequence[str] = ()
    since: when.When | None = None
    until: when.When | None = None
    author: str | None = None
    paths: Sequence[str] = ()
    statuses: Sequence[str] = ()
    created_by: str | None = None

    @property
    def conditions(self) -> list[Condition]:
        """The conditions on fields, with the status among them."""
        statuses = (each for each in (self.status, *self.statuses) if each is not None)
        return conditions(self.where) + [Condition("status", "=", plain(each)) for each in statuses]


class _Clause(NamedTuple):
    """SQL for whether the event `e` passes one filter."""

    sql: str
    parameters: Sequence[object] = ()


def select(
    view: View, moment: Moment, filters: Filters, among: Sequence[int] | None = None, limit: int = 0
) -> list[int]:
    """Return the moment's events that pass, by path. `among` names some of them to choose from."""
    tests = [fields.test(view, each) for each in filters.conditions]
    view.notices += (
        f'no node has ever had a field "{each.name}"'
        for each in conditions(filters.where)
        if not fields.has_field(view, each.name)
    )
    if among is None:
        among = _with_rare_value(view, moment, tests)
    source, path = f"({moment.events_sql(view.db) if among is None else listed(among)}) m", "e.path"
    clauses = [_Clause("1")]
    if among is None and isinstance(moment, Instant | Present) and 0 < limit <= _PAGE and not filters.tags:
        source, path, clauses = _by_path(view, moment), "m.path", [_Clause("e.path = m.path")]
    clauses += (_tagged(view, moment, tag) for tag in each_of(filters.tags))
    clauses += (_at_path(view, path, each) for each in filters.paths)
    if folder := changes.folder_prefix(filters.folder):
        clauses.append(_Clause(*changes.in_folder(view, path, folder)))
    clauses += (
        _Clause(f"{'NOT' * negated} EXISTS (SELECT 1 FROM fields WHERE event = e.id AND {sql})", parameters)
        for sql, parameters, negated in tests
    )
    clauses += (
        _Clause(f"e.id NOT IN ({listed(_holders(view, moment, each))})") for each in each_of(filters.without)
    )
    if (filters.since, filters.until, filters.author, filters.created_by) != (None, None, None, None):
        clauses.append(_changed(view, moment, filters))
    return view.db.column(
        f"SELECT DISTINCT e.id FROM {source} CROSS JOIN events e ON e.id = m.event "
        f"WHERE {' AND '.join(each.sql for each in clauses)} ORDER BY {path}, e.time DESC, {_TIE} LIMIT ?",
        *(parameter for each in clauses for parameter in each.parameters),
        limit or -1,
    )


def each_of(given: Sequence[str]) -> Sequence[str]:
    """Return a filter's items, of which one may be given alone."""
    return [given] if isinstance(given, str) else given


def _with_rare_value(view: View, moment: Moment, tests: Iterable[fields.Test]) -> list[int] | None:
    """Return the moment's events that pass one of the tests, if there is a test that few events pass."""
    for sql, parameters, negated in tests:
        if not negated:
            source = f"(SELECT event FROM fields INDEXED BY fields_by_value WHERE {sql} LIMIT {_RARE})"
            if len(events := view.db.numbers("event", source, *parameters)) < _RARE:
                return moment.among(view.db, events)
    return None


def _by_path(view: View, moment: OnTimeline) -> str:
    """Each path that a node has come to, in order, with that node's event at the moment; so a page can end early."""
    # An event's time is at most `lead` after it took effect, which is more than 0 only where a clock was wrong.
    arrived = f"r.time <= {moment.until + (view.db.get('lead') or 0)}"
    return f"""(
        SELECT r.path, v.event FROM events r INDEXED BY events_by_path CROSS JOIN lineages l ON l.id = r.lineage
        CROSS JOIN versions v ON v.node = l.node AND {moment.holds_sql} WHERE r.relabels AND {arrived}
    ) m"""


def _at_path(view: View, column: str, typed: str) -> _Clause:
    # With a slash after it, a file's path begins with itself as it does with its folder.
    starts = [changes.folder_prefix(typed + ending) or "/" for ending in ("", *EXTENSIONS)]
    tests = [changes.in_folder(view, f"({column} || '/')", start) for start in starts]
    return _Clause(f"({' OR '.join(sql for sql, _ in tests)})", [each for _, some in tests for each in some])


def _tagged(view: View, moment: Moment, tag: str) -> _Clause:
    name = key(tag.strip().removeprefix("#").rstrip("/"))
    tagged = f"SELECT event FROM {ensure_indexed(view, moment).name}_tags"
    # "0" follows "/", so the range holds the tag's children.
    return _Clause(f"e.id IN ({tagged} WHERE tag = ? OR tag > ? AND tag < ?)", [name, f"{name}/", f"{name}0"])


def _holders(view: View, moment: Moment, text: str) -> Iterator[int]:
    """Return the moment's events in which a search finds a word, or several words as a phrase."""
    from cortex_git.index.search.corpus import Corpus, event_of
    from cortex_git.notes.query import Term, parse
    from cortex_git.notes.words import stems

    if not (terms := parse('"{}"'.format(text.replace('"', " ")))):
        raise InvalidInput(f'"{text[:80]}" has no word to leave out', "give letters or digits")
    term = terms[0]
    if term.kind == "phrase" and len(term.words) == 1:
        term = Term("stem", tuple(stems(term.words)), False)
    return map(event_of, Corpus(view, moment).postings(term))


def _changed(view: View, moment: Moment, filters: Filters) -> _Clause:
    selection = changes.select(
        view, since=filters.since, until=filters.until, author=filters.author, created_by=filters.created_by
    )
    source, parameters = selection.versions_sql()
    if moment is ALL_TIME:
        # A blend counts as the version whose number it has.
        own = "SELECT node, number FROM versions WHERE event = e.id"
        return _Clause(f"({own}) IN (SELECT v.node, v.number FROM {source})", parameters)
    known = f"v.valid_from <= {moment.until} AND {moment.reached(view.db).holds('c.seq')}"
    node = "SELECT node FROM lineages WHERE id = e.lineage"
    return _Clause(f"({node}) IN (SELECT v.node FROM {source} AND {known})", parameters)


def tag_counts(view: View, moment: Moment) -> list[TagCount]:
    tables = ensure_indexed(view, moment)
    rows = view.db.execute(
        f"SELECT min(label), count(*) FROM {tables.name}_tags WHERE {tables.holds} GROUP BY tag ORDER BY 2 DESC, tag"
    )
    return list(map(TagCount._make, rows))
