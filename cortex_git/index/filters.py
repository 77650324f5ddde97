"""Narrowing a moment's versions by tag, field, folder, word, and who changed them when."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import changes, fields
from cortex_git.index.cache import cached
from cortex_git.index.content import ensure_indexed, rows_of
from cortex_git.index.moment import ALL_TIME, Moment, listed
from cortex_git.index.view import View
from cortex_git.model import TagCount
from cortex_git.notes.fields import Condition, conditions, plain
from cortex_git.notes.paths import EXTENSIONS, key

_PAGE = 1000
# Where a filter can name fewer versions than this, they are the quickest to start from.
_FEW = 2000
# So many paths or ranks are tried for each row of a page, before a filter is asked to name more versions than that.
_TRIES = 60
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
    """SQL for whether the event `e` passes one filter.

    `source`, if the filter has one, selects from an index every `event` that passes. It takes the same parameters.
    """

    sql: str
    parameters: Sequence[object] = ()
    source: str | None = None


_UNSORTED = _Clause("")


def select(
    view: View, moment: Moment, filters: Filters, among: Sequence[int] | None = None, limit: int = 0
) -> list[int]:
    """Return the moment's events that pass, by path. `among` names some of them to choose from."""
    clauses = list(_clauses(view, moment, filters))

    passing = partial(_passing, view, clauses, limit)
    if among is None:
        among = _named_by_a_filter(view, moment, clauses, _FEW)
    is_page = 0 < limit <= _PAGE and moment is not ALL_TIME
    if among is None and is_page and len(page := passing(_by_path(view, moment, limit * _TRIES))) == limit:
        return page
    if among is None:
        among = _named_by_a_filter(view, moment, clauses)
    found = passing(_by_path(view, moment) if among is None and is_page else _events(view, moment, among))
    if not found and changes.folder_prefix(filters.folder):
        changes.note_unknown_folder(view, filters.folder)
    return found


def leading(view: View, moment: Moment, filters: Filters, sort: str, reverse: bool, limit: int) -> list[int]:
    """Return events that pass, from which `in_order` finds the first `limit` as it would from all by path."""
    if not (by := fields.ranks(view, moment, sort)):
        return select(view, moment, filters)
    ranks, parameters = by
    direction, before = ("DESC", ">") if reverse else ("", "<")
    order = _Clause(f"(SELECT rank FROM ({ranks}) WHERE event = e.id) {direction} NULLS LAST, ", parameters)
    clauses = list(_clauses(view, moment, filters))

    def page(among: Collection[int] | None) -> list[int]:
        return _passing(view, clauses, limit, _events(view, moment, among), order)

    if limit <= _PAGE:
        # If the versions that rank first, of any moment, fill the page, no other can belong on it.
        edge = f"SELECT rank FROM ({ranks}) ORDER BY rank {direction} LIMIT 1 OFFSET {limit * _TRIES}"
        first = view.db.numbers("event", f"({ranks}) WHERE rank {before} ({edge})", *parameters, *parameters)
        if len(found := page(moment.among(view.db, first))) == limit:
            return found
    return page(_named_by_a_filter(view, moment, clauses))


def _passing(
    view: View, clauses: Sequence[_Clause], limit: int, source: str, order: _Clause = _UNSORTED
) -> list[int]:
    """Return the events that pass, of those that `source` selects, in an `order` and then by path."""
    passes = _all_of(clauses)
    return view.db.column(
        f"SELECT DISTINCT e.id FROM ({source}) e WHERE {passes.sql} "
        f"ORDER BY {order.sql} e.path, e.time DESC, {_TIE} LIMIT ?",
        *passes.parameters,
        *order.parameters,
        limit or -1,
    )


def _all_of(clauses: Sequence[_Clause]) -> _Clause:
    """Return the clause that an event passes if it passes each of these."""
    parameters = [parameter for each in clauses for parameter in each.parameters]
    return _Clause(" AND ".join(each.sql for each in clauses) or "1", parameters)


def count(view: View, moment: Moment, filters: Filters, among: Collection[int] | None = None) -> int:
    """Return how many nodes `select` gives events of, without a limit."""
    clauses = list(_clauses(view, moment, filters))
    if not clauses and moment is not ALL_TIME:
        return view.count(moment) if among is None else len(among)
    source = _events(view, moment, _named_by_a_filter(view, moment, clauses) if among is None else among)
    counted = "DISTINCT (SELECT node FROM lineages WHERE id = e.lineage)" if moment is ALL_TIME else "*"
    passes = _all_of(clauses)
    return int(
        view.db.value(f"SELECT count({counted}) FROM ({source}) e WHERE {passes.sql}", *passes.parameters)
    )


def _events(view: View, moment: Moment, among: Collection[int] | None) -> str:
    """Return SQL that selects the rows of these events, or else of all that the moment has."""
    events = moment.events_sql(view.db) if among is None else listed(among)
    return f"SELECT event AS id, path, lineage, time, seq FROM ({events}) CROSS JOIN events ON id = event"


def _clauses(view: View, moment: Moment, filters: Filters) -> Iterator[_Clause]:
    tests = [fields.test(view, each) for each in filters.conditions]
    view.notices += (
        f'no node has ever had a field "{each.name}"'
        for each in conditions(filters.where)
        if not fields.has_field(view, each.name)
    )
    yield from (_tagged(view, moment, tag) for tag in each_of(filters.tags))
    yield from (_at_path(each) for each in filters.paths)
    if folder := changes.folder_prefix(filters.folder):
        yield _Clause(*changes.in_folder("e.path", folder))
    for sql, parameters, negated in tests:
        has_value = f"EXISTS (SELECT 1 FROM fields WHERE event = e.id AND {sql})"
        source = f"SELECT event FROM fields INDEXED BY fields_by_value WHERE {sql}"
        yield _Clause(f"NOT {has_value}", parameters) if negated else _Clause(has_value, parameters, source)
    for each in each_of(filters.without):
        yield _Clause(f"e.id NOT IN ({listed(_holders(view, moment, each))})")
    if (filters.since, filters.until, filters.author, filters.created_by) != (None, None, None, None):
        yield _changed(view, moment, filters)


def each_of(given: Sequence[str]) -> Sequence[str]:
    """Return a filter's items, of which one may be given alone."""
    return [given] if isinstance(given, str) else given


def _named_by_a_filter(
    view: View, moment: Moment, clauses: Iterable[_Clause], most: int | None = None
) -> list[int] | None:
    """Return the moment's events that pass the narrowest filter, if one has fewer than `most` in its source.

    By default, that is as many as are quicker to read than the whole moment is.
    """
    db, narrowest = view.db, None
    for each in clauses:
        if each.source:
            most = 3 * db.value("SELECT count(*) FROM lineages") if most is None else most
            if (
                size := db.value(f"SELECT count(*) FROM ({each.source} LIMIT {most})", *each.parameters)
            ) < most:
                most, narrowest = size, each
    if narrowest is None:
        return None
    return db.numbers(
        "DISTINCT m.event", f"({narrowest.source}) m WHERE {moment.holds('m.event')}", *narrowest.parameters
    )


def _by_path(view: View, moment: Moment, most: int | None = None) -> str:
    """Return SQL that selects the rows of a moment's events by path, so that a page can end early.

    It goes through the paths that nodes have come to; with `most`, only through about so many of the first.
    """
    # An event's time is at most `lead` after it took effect, which is more than 0 only where a clock was wrong.
    arrived = f"r.relabels AND r.time <= {moment.until + (view.db.get('lead') or 0)}"
    if most:
        paths = f"SELECT path FROM events r INDEXED BY events_by_path WHERE {arrived} ORDER BY path"
        # Any blob sorts after any text.
        arrived += f" AND r.path <= coalesce(({paths} LIMIT 1 OFFSET {most}), x'')"
    return f"""
        SELECT held.id, r.path, held.lineage, held.time, held.seq FROM events r INDEXED BY events_by_path
        CROSS JOIN lineages l ON l.id = r.lineage CROSS JOIN {moment.event_of("l")}
        WHERE {arrived} AND +held.path = +r.path
    """


def _at_path(typed: str) -> _Clause:
    # With a slash after it, a file's path begins with itself as it does with its folder.
    starts = [changes.folder_prefix(typed + ending) or "/" for ending in ("", *EXTENSIONS)]
    tests = [changes.in_folder("(e.path || '/')", start) for start in starts]
    return _Clause(f"({' OR '.join(sql for sql, _ in tests)})", [each for _, some in tests for each in some])


def _tagged(view: View, moment: Moment, tag: str) -> _Clause:
    name = key(tag.strip().removeprefix("#").rstrip("/"))
    tags = f"{ensure_indexed(view, moment)}_tags"
    # "0" follows "/", so the range holds the tag's children.
    return _Clause(
        f"EXISTS (SELECT 1 FROM {tags} WHERE event = e.id AND (+tag = ? OR +tag > ? AND +tag < ?))",
        [name, f"{name}/", f"{name}0"],
        f"SELECT event FROM {tags} WHERE tag = ? OR tag > ? AND tag < ?",
    )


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
    known = f"v.valid_from <= {moment.until} AND {moment.reached(view.db).holds('+c.seq')}"
    node = "(SELECT node FROM lineages WHERE id = e.lineage)"
    if (nodes := changes.few_nodes(view, selection, known)) is not None:
        return _Clause(f"+{node} IN ({listed(nodes)})", source=moment.of_nodes(listed(nodes)))
    # The inner `e` would hide the outer one.
    return _Clause(
        f"EXISTS (SELECT 1 FROM (SELECT v.node FROM {source} AND {known}) WHERE node = {node})", parameters
    )


def tag_counts(view: View, moment: Moment) -> list[TagCount]:
    """Return each tag of a moment with how many nodes have it, the most used first."""
    sql = (
        f"SELECT min(label), count(*) FROM {rows_of(view, moment, 'tags')} GROUP BY tag ORDER BY 2 DESC, tag"
    )
    return list(
        cached(
            view.db,
            ("tags", moment.cache_key(view.db)),
            lambda: list(map(TagCount._make, view.db.execute(sql))),
        )
    )
