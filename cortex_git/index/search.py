"""Ranking a moment's versions for a query, by BM25 with each word's rarity judged among that moment's nodes."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from cortex_git.index import filters, shelves
from cortex_git.index.filters import Filters
from cortex_git.index.names import AFTER_ALL
from cortex_git.index.shelves import LENGTH_BITS, LENGTHS, length_code
from cortex_git.index.view import Moment, Row, View
from cortex_git.notes.query import Term
from cortex_git.notes.words import stems

_K1 = 1.2
_B = 0.75
_CODE = (1 << LENGTH_BITS) - 1

# The documents that hold a term, by how often they do.
Postings = dict[int, list[int]]


class Corpus:
    """The documents of one moment, or with None of all time."""

    def __init__(self, view: View, moment: Moment | None) -> None:
        self._db = view.db
        self._shelf = shelf = shelves.stocked(view, moment)
        self._docs: set[int] | None = None
        if shelf.is_whole:
            lengths = dict(json.loads(view.db.get("today_lengths") or "[]"))
        else:
            docs = _numbers(
                view.db.value(
                    f"SELECT group_concat(doc) FROM ({shelf.events}) CROSS JOIN past_docs USING (event)"
                )
            )
            self._docs = set(docs)
            lengths = Counter(map(length_code, docs))
        self.size: int = sum(lengths.values())
        average = (
            math.fsum(LENGTHS[code] * count for code, count in lengths.items()) / self.size
            if self.size
            else 1
        )
        self._damping = [_K1 * (1 - _B + _B * length / average) for length in LENGTHS]

    def postings(self, term: Term) -> Postings:
        words = f"{self._shelf.name}_words"
        found: Postings = {}
        if term.kind == "stem":
            token = f"_{term.words[0]}_"
            sql = f"SELECT term, group_concat(doc) FROM {words} WHERE term >= ? AND term <= ? GROUP BY term"
            found = {
                int(name[len(token) :]): _numbers(docs)
                for name, docs in self._db.execute(sql, (token, f"{token}a"))
            }
        elif term.kind == "prefix" and len(term.words) == 1:
            sql = f"SELECT group_concat(doc) FROM {words} WHERE term >= ? AND term <= ?"
            for doc, count in Counter(
                _numbers(self._db.value(sql, term.words[0], term.words[0] + AFTER_ALL))
            ).items():
                found.setdefault(count, []).append(doc)
        else:
            # Words hold no quotes, so nothing that was typed can act as FTS5's syntax.
            phrase = f'"{" ".join(term.words)}"{"*" if term.kind == "prefix" else ""}'
            sql = f"SELECT group_concat(rowid) FROM {self._shelf.name}_text(?)"
            found = {1: _numbers(self._db.value(sql, phrase))}
        if self._docs is not None:
            found = {count: list(self._docs.intersection(docs)) for count, docs in found.items()}
        return found

    def scores(self, terms: Sequence[Term]) -> dict[int, float]:
        """Each matching document's score. Those that have every word score above all that do not."""
        # A phrase's words rank the documents that have it.
        inside = [
            Term("stem", (each,), False)
            for term in terms
            if term.required and term.kind == "phrase"
            for each in stems(term.words)
        ]
        scores: dict[int, float] = {}
        required: set[int] | None = None
        complete: set[int] | None = None
        ceiling = 0.0
        for term in dict.fromkeys([*terms, *inside]):
            postings = self.postings(term)
            holders = set().union(*postings.values())
            if term.required:
                required = holders if required is None else required & holders
            elif term.kind != "phrase":
                complete = holders if complete is None else complete & holders
            weight = (_K1 + 1) * math.log(1 + (self.size - len(holders) + 0.5) / (len(holders) + 0.5))
            ceiling += weight
            damping, known = self._damping, scores.get
            for count, docs in postings.items():
                gain = weight * count
                for doc in docs:
                    scores[doc] = known(doc, 0.0) + gain / (count + damping[doc & _CODE])
        if complete and len(complete) < len(scores):
            for doc in complete:
                scores[doc] += ceiling
        return scores if required is None else {doc: scores[doc] for doc in required}


def ranked(
    view: View, moment: Moment | None, terms: Sequence[Term], only: Filters, limit: int
) -> list[tuple[Row, float]]:
    """The best versions that pass the filters, at most one for each node."""
    scores = {doc >> LENGTH_BITS: score for doc, score in Corpus(view, moment).scores(terms).items()}
    hits: dict[int, tuple[Row, float]] = {}
    for chunk in _best_first(scores, limit or len(scores)):
        by_path = filters.select(view, moment, only, chunk)
        events = sorted(by_path, key=scores.__getitem__, reverse=True)
        if moment and limit:
            events = events[: limit - len(hits)]
        for row, event in zip(view.rows(events, moment), events, strict=True):
            hits.setdefault(event if moment else row.node, (row, scores[event]))
        if limit and len(hits) >= limit:
            break
    return list(hits.values())[: limit or None]


def _best_first(scores: Mapping[int, float], size: int) -> Iterator[list[int]]:
    """Ever larger groups of events. Equal scores stay together, so that their paths can order them."""
    chunk: list[int] = []
    for _, equal in groupby(sorted(scores, key=scores.__getitem__, reverse=True), scores.__getitem__):
        chunk += equal
        if len(chunk) >= size:
            yield chunk
            chunk, size = [], size * 4
    if chunk:
        yield chunk


def _numbers(joined: str | None) -> list[int]:
    """SQLite hands over one string of numbers many times faster than a row for each."""
    numbers: list[int] = json.loads(f"[{joined or ''}]")
    return numbers
