"""Ranking a moment's versions for a question: by words, and then by nearness, meaning, dates, links, the texts'
openings and names.

Words alone choose a pool of a fixed size, which the other signs reorder and add to. So a hit's score depends on
no limit or filter, and the work does not grow with the base.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Protocol

from cortex_git import when
from cortex_git.index import filters
from cortex_git.index.filters import Filters
from cortex_git.index.moment import ALL_TIME
from cortex_git.index.names import Name
from cortex_git.index.rows import Row
from cortex_git.index.schema import ALIAS, EVER_HELD, PATH
from cortex_git.index.search import periods
from cortex_git.index.search.bm25 import Matches
from cortex_git.index.search.corpus import Corpus, event_of
from cortex_git.index.search.forms import without_stop_words, without_vain_quotes
from cortex_git.notes.query import Question, Term
from cortex_git.notes.words import stems

# benchmarks/quality.py fits these.
_LINK_SHARE = 0.95
_DATE_GAIN = 2.0
_MEANING_WEIGHT = 2.0
_EARLY_GAIN = 1.0
_LIKENESS_GAIN = 1.0

_NEAR_GAIN = 0.25
# What a word's root counts for in a text that lacks the word.
_PART_WEIGHT = 0.7
# So many of the best are read, for a question of so many words or more, and compared with so many of the very best.
_READ = 20
_QUESTION_WORDS = 3
_EXAMPLES = 3
_POOL = 30
# A date or a meaning can lift a node from further down.
_WIDE_POOL = 200
# So many of the best matches boost their neighbours, unless the boost would be less than this part of the best.
_SOURCES = 12
_SOURCES_WITH_MODEL = 20
_LEAST_BOOST = 0.15
# A node with more links than this is a table of contents, which says nothing about any one of them.
_HUB = 30
# When so many nodes have every word, there is no need to look along links.
_ENOUGH = 10
# Notes are often written the day after, or in another time zone.
_GRACE = 24 * 3600 * 1_000_000


class Meaning(Protocol):
    """How close in meaning each document is to the question."""

    def closest(self, size: int) -> list[int]:
        """At most so many documents, and only those that are closer than chance would bring one."""

    def closeness(self, docs: Collection[int]) -> Mapping[int, float]:
        """From 0, for what is unrelated or not embedded, towards 1."""

    def likeness(self, example: int, docs: Sequence[int]) -> Mapping[int, float]:
        """How close each of these documents is to one of them, from 0 to 1."""

    def of_passages(self, doc: int) -> list[float]:
        """The closeness of each of a document's passages; none if it is not embedded."""


class Found(NamedTuple):
    """A version with its score. `via` is the id of the match whose link alone brought it."""

    row: Row
    doc: int
    score: float
    via: str | None


class _Pool(NamedTuple):
    """Each document's value as a share of `best`, which is the highest relevance among them."""

    values: dict[int, float]
    best: float


class Ranking:
    """Ranks a corpus for one question. `best` gives the hits."""

    def __init__(
        self, corpus: Corpus, question: Question, meaning: Meaning | None = None, *, linked: bool = True
    ) -> None:
        self._corpus = corpus
        self._view = corpus.view
        asked = without_vain_quotes(corpus, question)
        self.lost_quotes = asked is not question
        self.question = question = without_stop_words(corpus, asked)
        self.meaning = meaning
        self.matches = Matches(corpus, question.terms)
        self.periods = periods.named(corpus, question.dates)
        self._size = _WIDE_POOL if meaning or question.dates else _POOL
        self._by_words = self.matches.best(self._size)
        self._unit = max(self._by_words.values(), default=1.0)
        self._named = self._find_named()
        self._meant = set(self._allowed(meaning.closest(self._size))) if meaning else set()
        # For each document that only a link brought, the matches that boosted it most.
        self._sources: dict[int, list[int]] = {}
        # One word or phrase asks where it stands, and not what is near it.
        self._follows_links = linked and len(question.terms) > 1 and len(self.matches.complete) < _ENOUGH

    @cached_property
    def _pool(self) -> _Pool:
        """The documents that every signal is worked out for: words, meaning and dates; nearness; links; openings."""
        relevance = self._with_nearness(self._relevance({*self._by_words, *self._meant, *self._named}))
        best = max(relevance.values(), default=0.0) or 1.0
        pool = _Pool({doc: value / best for doc, value in relevance.items()}, best)
        if self.question.only_time:
            times = periods.written(self._corpus, self.periods)
            places = {time: place for place, time in enumerate(sorted(set(times.values()), reverse=True))}
            # Above any note that only has some of the date's words, and the latest first.
            return _Pool(pool.values | {doc: 1 + 1 / (1 + places[time]) for doc, time in times.items()}, best)
        linked = self._with_links(pool) if self._follows_links else pool
        # Where the writers' links say which notes belong together, likeness would only blur that.
        return self._with_openings(linked, alike=linked == pool)

    def _allowed(self, docs: Iterable[int]) -> Iterable[int]:
        return docs if (allowed := self.matches.allowed) is None else filter(allowed.__contains__, docs)

    def _find_named(self) -> dict[int, int]:
        """The documents whose id or path (3), or title or alias (2), is the whole question."""
        name = Name(self._view, self.question.text)
        if not name.lineages:
            return {}
        lineages = ",".join(map(str, name.lineages))
        sql = f"""
            SELECT doc FROM events e CROSS JOIN {self._corpus.table} d ON d.event = e.id
            WHERE e.lineage IN (SELECT node FROM lineages WHERE id IN ({lineages}) UNION SELECT value FROM json_each(?))
        """
        docs = self._corpus.within(self._view.db.column(sql, f"[{lineages}]"))
        kinds = zip(docs, map(name.kind, self._rows(docs)), strict=True)
        return {doc: 3 if kind <= PATH else 2 for doc, kind in kinds if kind is not None and kind <= ALIAS}

    def _rows(self, docs: Sequence[int]) -> list[Row]:
        return self._view.rows(list(map(event_of, docs)), self._corpus.moment)

    def _relevance(self, docs: Collection[int]) -> dict[int, float]:
        found = {doc: score / self._unit for doc, score in self.matches.scores(docs).items()}
        if self.meaning:
            for doc, closeness in self.meaning.closeness(docs).items():
                if found[doc] or doc in self._meant:
                    found[doc] += _MEANING_WEIGHT * closeness
        for doc in periods.written(self._corpus, self.periods, docs, _GRACE) if self.periods else ():
            found[doc] *= 1 + _DATE_GAIN
        return found

    def _with_nearness(self, pool: dict[int, float]) -> dict[int, float]:
        """Return the values, raised for the leading documents in which the question's words stand close together."""
        pairs, leaders = self.question.pairs, _leaders(self._scores(pool), _POOL)
        gains = dict.fromkeys(leaders, 1.0)
        for pair in pairs:
            one, other = (self._corpus.postings(Term("stem", (each,), False)) for each in stems(pair))
            if both := [doc for doc in leaders if doc in one and doc in other]:
                for doc in self._corpus.near(*pair, both, len(one) + len(other)):
                    gains[doc] += _NEAR_GAIN / len(pairs)
        return pool | {doc: pool[doc] * gain for doc, gain in gains.items()}

    def _with_links(self, unlinked: _Pool) -> _Pool:
        """Let the best matches boost their neighbours, and through those to other matches.

        A boost closes a part of the gap to the best match, and so never lifts a node above that.
        """
        pool, most = dict(unlinked.values), _SOURCES_WITH_MODEL if self.meaning else _SOURCES
        boosts = self._boosts({doc: pool[doc] for doc in _leaders(self._scores(pool), most)})
        first = {doc: max(offers.values()) for doc, offers in boosts.items()}
        second: dict[int, float] = {}
        if self.meaning or not all(doc in self.matches.complete for doc in pool):
            for doc, shares in self._boosts({doc: first[doc] for doc in _leaders(first, 2 * most)}).items():
                # Nothing that a node gave may come back to it.
                passed = (
                    share * boost / first[relay]
                    for relay, share in shares.items()
                    for source, boost in boosts[relay].items()
                    if source != doc
                )
                second[doc] = max(passed, default=0.0)
        reached = set(self._allowed({*first, *second}))
        own = {doc: value / unlinked.best for doc, value in self._relevance(reached - pool.keys()).items()}
        for doc in reached:
            value = own[doc] if doc in own else pool[doc]
            if value or doc in self._named:
                closed = 1 - (1 - first.get(doc, 0)) * (1 - second.get(doc, 0))
                pool[doc] = value + max(1 - value, 0) * closed
            elif doc in first:
                pool[doc] = first[doc]
                self._sources[doc] = [source for source, boost in boosts[doc].items() if boost == first[doc]]
        return unlinked._replace(values=pool)

    def _with_openings(self, pool: _Pool, *, alike: bool) -> _Pool:
        """Where no node has every word of a question, read the best matches and raise them for what that shows."""
        typed = [term for term in self.question.terms if term.typed]
        if self.matches.complete or len(typed) < _QUESTION_WORDS:
            return pool
        values = {doc: pool.values[doc] for doc in _leaders(self._scores(pool.values), _READ)}
        if len(values) < 2:
            return pool
        from cortex_git.index.search.openings import Openings

        openings = Openings(self._corpus, list(values))
        for term in typed:
            for doc, score in self.matches.stand_in_scores(term, openings.parts(term)).items():
                values[doc] += _PART_WEIGHT * score / self._unit / pool.best
        for doc, earliness in openings.earliness(typed).items():
            values[doc] += _EARLY_GAIN * earliness
        if alike:
            likeness = {doc: openings.likeness(doc) for doc in _leaders(values, _EXAMPLES)}
            if self.meaning:
                for example, each in likeness.items():
                    for doc, by_meaning in self.meaning.likeness(example, list(values)).items():
                        each[doc] += by_meaning / 2
            values = _with_likeness(values, likeness)
        return pool._replace(values=pool.values | values)

    def _boosts(self, worth: Mapping[int, float]) -> dict[int, dict[int, float]]:
        """What each neighbour is offered, and by whom. The more neighbours a source hit has, the less each gets."""
        corpus = self._corpus
        able = [event_of(doc) for doc, value in worth.items() if value * _LINK_SHARE >= _LEAST_BOOST]
        if corpus.moment is ALL_TIME or not (sources := corpus.non_hub_docs(able, _HUB)):
            return {}
        from cortex_git.index.links import neighbours

        around = neighbours(self._view, corpus.moment, list(sources), _HUB)
        docs = corpus.non_hub_docs(set().union(*around.values()), _HUB)
        offers: dict[int, dict[int, float]] = {}
        for event, others in around.items():
            boost = worth[sources[event]] * _LINK_SHARE / math.sqrt(len(others) or 1)
            for other in others & docs.keys() if boost >= _LEAST_BOOST else ():
                offers.setdefault(docs[other], {})[sources[event]] = boost
        return offers

    def _scores(self, values: Mapping[int, float]) -> dict[int, float]:
        """The whole part says that a node is named, or has every word; the fraction orders the rest."""
        named, complete = self._named, self.matches.complete
        return {doc: named.get(doc, doc in complete) + value / (1 + value) for doc, value in values.items()}

    def _stages(self, size: int) -> Iterator[dict[int, float]]:
        """Scores in ever larger portions, each of them above all that follow."""
        ceiling, by_words = math.inf, self._by_words
        asked = self._size
        while ceiling > -math.inf:
            plain = self._scores(
                {doc: score / self._unit / self._pool.best for doc, score in by_words.items()}
            )
            floor = min(plain.values()) if len(plain) >= asked else -math.inf
            scores = plain | self._scores(self._pool.values)
            yield {doc: score for doc, score in scores.items() if floor <= score < ceiling}
            ceiling = floor
            if ceiling > -math.inf:
                by_words = self.matches.best(asked := max(8 * len(plain), size))

    def best(self, only: Filters, limit: int) -> list[Found]:
        """The best versions that pass the filters, at most one for each node."""
        moment = self._corpus.moment
        found: dict[int, Found] = {}
        for scores in self._stages(limit or 1 << 62):
            for chunk in _best_first(scores, limit or len(scores)):
                docs = {event_of(doc): doc for doc in chunk}
                by_path = [docs[event] for event in filters.select(self._view, moment, only, list(docs))]
                ordered = sorted(by_path, key=scores.__getitem__, reverse=True)
                if moment is not ALL_TIME and limit:
                    ordered = ordered[: limit - len(found)]
                for row, doc in zip(self._rows(ordered), ordered, strict=True):
                    found.setdefault(
                        row.node if moment is ALL_TIME else doc, Found(row, doc, scores[doc], self._via(doc))
                    )
                if limit and len(found) >= limit:
                    return list(found.values())[:limit]
        return list(found.values())

    def all_docs(self) -> set[int]:
        """Every document that `best` could give, which needs no scores."""
        allowed = self.matches.allowed
        return set(self._pool.values).union(
            *(self.matches.postings.values() if allowed is None else [allowed])
        )

    @cached_property
    def leaders(self) -> dict[int, float]:
        """The best few documents whatever the filters, each with a value that is 1 for the best match."""
        values = self._pool.values
        most = max(values.values(), default=0) or 1
        return {doc: values[doc] / most for doc in _leaders(self._scores(values), _POOL)}

    def worth(self, docs: Sequence[int]) -> dict[int, float]:
        """The value of each of these documents, which is 1 or more for the best match."""
        values, best = self._pool
        plain = self.matches.scores(doc for doc in docs if doc not in values)
        return {doc: values[doc] if doc in values else plain[doc] / self._unit / best for doc in docs}

    def _via(self, doc: int) -> str | None:
        if doc not in self._sources:
            return None
        return min(self._rows(self._sources[doc]), key=lambda row: (row.path, row.id)).id

    def spans(self, hit: Found) -> list[when.Period]:
        """When a node had all that its best version was found by; each period ends where the next version begins."""
        sql = f"""
            SELECT doc, valid_from + blended_for, valid_until FROM versions v
            CROSS JOIN {self._corpus.table} USING (event) WHERE node = ? AND {EVER_HELD} ORDER BY 2
        """
        versions = self._view.db.execute(sql, (hit.row.node,)).fetchall()
        docs = {doc for doc, _, _ in versions}
        if held := [each for each in self.matches.postings.values() if hit.doc in each]:
            docs = {doc for doc in docs if all(doc in each for each in held)}
        elif self.meaning and hit.doc not in self._named:
            closeness = self.meaning.closeness(docs)
            docs = {doc for doc in docs if closeness[doc] >= 0.9 * closeness[hit.doc]}
        else:
            docs.intersection_update(self._named)
        spans: list[when.Period] = []
        for doc, start, end in versions:
            if doc in docs:
                spans.append(
                    when.Period(spans.pop().start if spans and spans[-1].end == start else start, end)
                )
        return spans


def best_of_all(rankings: Sequence[Ranking], only: Filters, limit: int) -> list[tuple[Ranking, Found]]:
    """The best versions for several wordings, each with the ranking that it did best in.

    A version has its best score, whose fraction rises with its place among the leaders of the other wordings.
    """
    if len(rankings) == 1:
        return [(rankings[0], each) for each in rankings[0].best(only, limit)]
    found: list[tuple[Ranking, Found]] = []
    for ranking in rankings:
        for each in ranking.best(only, limit and max(limit, _POOL)):
            agreed = sum(other.leaders.get(each.doc, 0) for other in rankings if other is not ranking)
            gain = (1 - each.score % 1) * agreed / (2 + agreed) if each.doc in ranking.leaders else 0
            found.append((ranking, each._replace(score=each.score + gain)))
    best: dict[int, tuple[Ranking, Found]] = {}
    for pair in sorted(found, key=lambda pair: (-pair[1].score, pair[1].row.path)):
        best.setdefault(pair[1].row.node, pair)
    return list(best.values())[: limit or None]


def count_of_all(corpus: Corpus, rankings: Sequence[Ranking], only: Filters) -> int:
    """How many versions `best_of_all` gives without a limit."""
    events = {event_of(doc) for each in rankings for doc in each.all_docs()}
    return filters.count(corpus.view, corpus.moment, only, events)


def _with_likeness(
    values: Mapping[int, float], likeness: Mapping[int, Mapping[int, float]]
) -> dict[int, float]:
    """Raise each document by its `likeness` to each of the best others, since the answers to one question resemble
    each other. The very best gains as much as any, and so stays first.
    """
    gains = {}
    for doc in values:
        weights = {example: values[example] ** 2 for example in likeness if example != doc}
        total = math.fsum(weight * likeness[example][doc] for example, weight in weights.items())
        gains[doc] = _LIKENESS_GAIN * total / (math.fsum(weights.values()) or 1)
    best, most = max(values.values()), max(gains.values())
    return {doc: value + best * (most if value == best else gains[doc]) for doc, value in values.items()}


def _leaders(scores: Mapping[int, float], size: int) -> list[int]:
    """At most so many of the best. A tie at the edge is left out whole, since only chance could part it."""
    ordered = sorted(scores, key=scores.__getitem__, reverse=True)
    if len(ordered) <= size:
        return ordered
    return [doc for doc in ordered[:size] if scores[doc] > scores[ordered[size]]]


def _best_first(scores: Mapping[int, float], size: int) -> Iterator[list[int]]:
    """Ever larger groups of documents. Equal scores stay together, so that their paths can order them."""
    chunk: list[int] = []
    for _, equal in groupby(sorted(scores, key=scores.__getitem__, reverse=True), scores.__getitem__):
        chunk += equal
        if len(chunk) >= size:
            yield chunk
            chunk, size = [], size * 4
    if chunk:
        yield chunk
