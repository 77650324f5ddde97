"""The documents of one moment, and which of them hold a term."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from cortex_git.index import queries
from cortex_git.index.cache import Kept, cached
from cortex_git.index.content import ensure_indexed, lengths, rows_of, token_tables
from cortex_git.index.documents import LENGTH_BITS, LENGTHS, MOST
from cortex_git.index.moment import ALL_TIME, PRESENT, Moment
from cortex_git.index.names import AFTER_ALL
from cortex_git.index.search import vocabulary
from cortex_git.index.view import View
from cortex_git.notes.parse import decode
from cortex_git.notes.patterns import with_signs
from cortex_git.notes.query import Term

# So many other words may stand between two that are near each other.
_NEAR = 2
# FTS5 goes through so many of a word's documents in the time that it takes to look for one.
_HOLDERS_A_LOOK_UP = 600
# So many of a past moment's versions can be listed in the time that it takes to ask whether it has one.
_LISTED_A_LOOK_UP = 3


class Postings(dict[int, float]):
    """How often each document holds a term. `groups` has the same by falling count."""

    def __init__(self, groups: Mapping[Any, list[int]], nodes: int | None = None) -> None:
        self.groups: list[tuple[float, list[int]]] = sorted(groups.items(), reverse=True)
        for count, docs in self.groups:
            self.update(dict.fromkeys(docs, count))
        self.nodes = len(self) if nodes is None else nodes

    @property
    def occurrences(self) -> float:
        """How often all documents together hold the term."""
        return sum(count * len(docs) for count, docs in self.groups)


class _Measures(NamedTuple):
    nodes: int
    average_length: float


class Corpus:
    """The documents of one moment, and which of them hold a term.

    For all time it holds every version, but still counts nodes, so that a much edited note makes no word common.
    """

    def __init__(self, view: View, moment: Moment) -> None:
        self.view = view
        self.moment = moment
        self._db = view.db
        self._key = moment.cache_key(view.db)
        self.tables = ensure_indexed(view, moment)
        self.table = f"{self.tables}_docs"
        self._token_tables = token_tables(view.db, self.tables)
        self.size, self.average_length = self.cached("measures", self._measure)

    @property
    def source(self) -> str:
        """SQL to select from, for the `event` and `doc` of each document."""
        return rows_of(self.view, self.moment, "docs")

    def cached(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        return cached(self._db, (self._key, key), make)

    def _measure(self) -> _Measures:
        counts = lengths(self.view, self.moment)
        docs = sum(counts.values())
        total = sum(LENGTHS[code] * count for code, count in sorted(counts.items()))
        nodes = self._db.value("SELECT count(*) FROM ever_nodes") if self.moment is ALL_TIME else docs
        return _Measures(nodes, total / docs if docs else 1)

    def postings(self, term: Term) -> Postings:
        found = self.cached((term.kind, term.words, term.language), partial(self._postings, term))
        return self.cached(term, partial(self._with_signs, found, term.signed)) if term.signed else found

    def _with_signs(self, found: Postings, signed: str) -> Postings:
        """Keep the documents that have a phrase's signs too. The index has only its words, so they are read."""
        files = self.view.read_blobs(queries.blobs_of(self.view, list(map(event_of, found))))
        pairs = zip(found.items(), files, strict=True)
        return self.counted(dict(doc for doc, data in pairs if signed in with_signs(decode(data or b""))))

    @cached_property
    def languages(self) -> list[str]:
        """The languages besides English that indexed documents are in, which may be of another moment."""

        def skim(tables: str) -> list[str]:
            sql = f"SELECT term FROM {tables}_words WHERE term >= ? AND term <= '__~' LIMIT 1"
            found: list[str] = []
            while token := self._db.value(sql, f"__{found[-1]}`" if found else "__"):
                found.append(token[2:].partition("_")[0])
            return found

        return self.cached("languages", lambda: sorted(set().union(*map(skim, self._token_tables))))

    def written_in(self, language: str) -> int:
        """How many nodes are in a language."""
        return self.postings(Term("phrase", (f"__{language}",), False)).nodes

    def counted(self, counts: Mapping[int, float]) -> Postings:
        """The postings of a term that the moment's documents hold so often."""
        if self.moment is not ALL_TIME:
            return Postings(_grouped(counts))
        versions = f"json_each(?) CROSS JOIN versions v ON event = value >> {LENGTH_BITS}"
        nodes = self._db.value(f"SELECT count(DISTINCT node) FROM {versions}", json.dumps(sorted(counts)))
        return Postings(_grouped(counts), nodes)

    def holders(self, stem: str) -> int:
        """How many nodes hold a stem."""
        if self.moment is PRESENT:
            return int(
                self._db.value(
                    "SELECT total(doc) FROM today_terms WHERE term >= ? AND term <= ?", *_counted(stem)
                )
            )
        return self.postings(Term("stem", (stem,), False)).nodes

    def _postings(self, term: Term) -> Postings:
        groups, *others = (self._indexed(tables, term) for tables in self._token_tables)
        for other in others:
            groups |= {count: list({*docs, *groups.get(count, ())}) for count, docs in other.items()}
        if self.moment is ALL_TIME:
            return self._of_chunks(groups, counted=term.kind == "stem" or len(term.words) == 1)
        if self.moment is not PRESENT:
            held = set(self.within([doc for docs in groups.values() for doc in docs]))
            groups = {count: list(filter(held.__contains__, docs)) for count, docs in groups.items()}
        return Postings(groups)

    def _indexed(self, tables: str, term: Term) -> dict[int, list[int]]:
        """The rows of one text table that hold a term, by how often."""
        words = f"{tables}_words WHERE term >= ? AND term <= ?"
        groups: dict[int, list[int]] = {}
        if term.kind == "stem":
            first, last = _counted(term.words[0], term.language)
            sql = f"SELECT term, json_group_array(doc) FROM {words} GROUP BY term"
            for token, docs in self._db.execute(sql, (first, last)):
                groups[int(token[len(first) :])] = json.loads(docs)
        elif term.kind == "prefix" and len(term.words) == 1:
            groups = _grouped(
                Counter(self._db.numbers("doc", words, term.words[0], term.words[0] + AFTER_ALL))
            )
        elif term.kind == "inside":
            source = f"json_each(?) CROSS JOIN {tables}_words ON term = value"
            groups = _grouped(
                Counter(self._db.numbers("doc", source, json.dumps(self.holding(term.words[0]))))
            )
        else:
            # Words hold no quotes, so nothing that was typed can act as FTS5's syntax.
            phrase = f'"{" ".join(term.words)}"{"*" if term.kind == "prefix" else ""}'
            groups[1] = self._db.numbers("rowid", f"{tables}_text(?)", phrase)
        return groups

    def holding(self, part: str) -> list[str]:
        """The indexed words that have these letters in them, which may be of another moment."""
        return self.cached(("holding", part), partial(vocabulary.holding, self._db, self.tables, part))

    def _of_chunks(self, groups: dict[int, list[int]], *, counted: bool) -> Postings:
        """The `ever_*` tables find chunks, and a version holds a term as often as its chunks do together."""
        counts = json.dumps({chunk: count for count, chunks in groups.items() for chunk in chunks})
        sql = f"""
            SELECT count, json_group_array(doc), json_group_array(node) FROM (
                SELECT doc, min(sum(value), {MOST if counted else 1}) AS count
                FROM json_each(?) CROSS JOIN ever_chunks ON chunk = CAST(key AS INTEGER) GROUP BY doc
            ) CROSS JOIN versions v ON event = doc >> {LENGTH_BITS} WHERE {ALL_TIME.holds_sql} GROUP BY count
        """
        rows = self._db.execute(sql, (counts,)).fetchall()
        nodes = set[int]().union(*(json.loads(nodes) for _, _, nodes in rows))
        return Postings({count: json.loads(docs) for count, docs, _ in rows}, len(nodes))

    def within(self, docs: list[int]) -> list[int]:
        """Those of the indexed documents that belong to the moment."""
        if self.moment is PRESENT:
            return docs
        if self.moment is not ALL_TIME and len(docs) > self.size // _LISTED_A_LOOK_UP:
            every = self.cached("events", self._events)
            return [doc for doc in docs if doc >> LENGTH_BITS in every]
        holds = self.moment.holds(f"(d.value >> {LENGTH_BITS})")
        # In order, the look-ups read each page once.
        return self._db.numbers("d.value", f"json_each(?) d WHERE {holds}", json.dumps(sorted(docs)))

    def _events(self) -> set[int]:
        return set(self._db.numbers("event", f"({self.moment.events_sql(self._db)})"))

    def non_hub_docs(self, events: Iterable[int], most: int) -> dict[int, int]:
        """The document of each of these events that has at most so many links written in it."""
        source = f"""
            json_each(?) CROSS JOIN {self.table} ON event = value
            WHERE NOT EXISTS (SELECT 1 FROM {self.tables}_links WHERE event = value AND position = ?)
        """
        return {event_of(doc): doc for doc in self._db.numbers("doc", source, json.dumps(list(events)), most)}

    def near(self, one: str, other: str, among: Collection[int], holders: int) -> set[int]:
        """Those of the documents in which two words stand close together. About `holders` have either word."""
        near = f'NEAR("{one}" "{other}", {_NEAR})'
        if self.moment is ALL_TIME:
            source = "ever_text(?) t CROSS JOIN ever_chunks ON chunk = t.rowid"
            return set(among) & set(self._db.numbers("doc", source, near))
        # With the plus sign, FTS5 goes once through all that match. Without it, it starts again for each document.
        rowid = "+rowid" if holders < _HOLDERS_A_LOOK_UP * len(among) else "rowid"
        chosen = f"WHERE {rowid} IN ({','.join(map(str, among))})"
        found = (self._db.numbers("rowid", f"{each}_text(?) {chosen}", near) for each in self._token_tables)
        return set().union(*found)

    def some_holders(self, stem: str, most: int) -> list[int]:
        """At most so many documents in the content tables that hold a stem, which is quick however common it is."""
        source = f"(SELECT doc FROM {self.tables}_words WHERE term >= ? AND term <= ? LIMIT {most})"
        return self._db.numbers("doc", source, *_counted(stem))

    def some_with_all(self, words: Iterable[str], most: int) -> list[int]:
        """At most so many documents in the content tables that hold all of these words."""
        source = f"(SELECT rowid AS doc FROM {self.tables}_text(?) ORDER BY rowid DESC LIMIT {most})"
        return self._db.numbers("doc", source, " ".join(f'"{word}"' for word in words))


def event_of(doc: int) -> int:
    return doc >> LENGTH_BITS


def _grouped(counts: Mapping[int, Any]) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    for doc, count in counts.items():
        groups.setdefault(count, []).append(doc)
    return groups


def _counted(stem: str, language: str = "") -> tuple[str, str]:
    """The range of the tokens that say how often a document holds a stem."""
    start = f"__{language}_{stem}_" if language else f"_{stem}_"
    return start, f"{start}a"
