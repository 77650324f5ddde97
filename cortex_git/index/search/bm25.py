"""BM25 among one moment's nodes, worked out only for the documents that can be among the best."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce
from heapq import nlargest

from cortex_git.index.documents import LENGTH_BITS, LENGTHS
from cortex_git.index.search.corpus import Corpus, Postings
from cortex_git.index.search.forms import look_up
from cortex_git.notes.query import Term
from cortex_git.notes.words import stems

_K1 = 1.2
_B = 0.5
_CODE = (1 << LENGTH_BITS) - 1


def rarity(corpus: Corpus, holders: int) -> float:
    return math.log(1 + (corpus.size - holders + 0.5) / (holders + 0.5))


class Matches:
    """The documents that hold a query's terms.

    `allowed` are those with every required term, if there is one. `complete` are those with every word.
    """

    def __init__(self, corpus: Corpus, terms: Sequence[Term]) -> None:
        # A phrase's words rank the documents that have it.
        inside = [
            Term("stem", (each,), False)
            for term in terms
            if term.required and term.kind == "phrase"
            for each in stems(term.words)
        ]
        typed = {term[:2] for term in terms}
        self._corpus = corpus
        self.forms = look_up(corpus, [*terms, *(term for term in inside if term[:2] not in typed)])
        self.postings = {term: forms.postings for term, forms in self.forms.items()}
        self._weighted = sorted(
            ((rarity(corpus, each.nodes), each) for each in self.postings.values() if each),
            key=lambda pair: -pair[0],
        )
        self._damping = [_K1 * (1 - _B + _B * length / corpus.average_length) for length in LENGTHS]
        required = [self.postings[term] for term in terms if term.required]
        self.allowed = _in_all(required) if required else None
        self.complete = _in_all(
            [self.forms[t].without_kin for t in terms if t.required or t.kind != "phrase"]
        )

    def held(self, doc: int) -> dict[Term, list[Term]]:
        """The query's terms that a document holds, each with the forms in which it does."""
        return {
            term: [form for form, holders in forms.each.items() if doc in holders]
            for term, forms in self.forms.items()
            if doc in forms.postings
        }

    def scores(self, docs: Iterable[int]) -> dict[int, float]:
        """The score of each of these documents, which is 0 if it holds no term."""
        scores = dict.fromkeys(docs, 0.0)
        damping = self._damping
        for weight, counts in self._weighted:
            for doc in counts.keys() & scores.keys():
                count = counts[doc]
                scores[doc] += weight * count / (count + damping[doc & _CODE])
        return scores

    def stand_in_scores(self, term: Term, counts: Mapping[int, int]) -> dict[int, float]:
        """What those of these documents that lack a term would score for it, if they held it so often."""
        holders = self.postings[term]
        lacking = {doc: count for doc, count in counts.items() if doc not in holders}
        # Only a few documents were looked at, so there are more such than these.
        weight = rarity(self._corpus, min(holders.nodes + 2 * len(lacking), self._corpus.size))
        return {doc: weight * count / (count + self._damping[doc & _CODE]) for doc, count in lacking.items()}

    def best(self, size: int) -> dict[int, float]:
        """So many documents with their scores, and all that tie with the last. Complete ones come first."""
        if len(self.complete) >= size:
            return _top(self._contenders(size, self.complete), size)
        # The best of all include the best of those that are not complete.
        others = {
            doc: score
            for doc, score in self._contenders(size, self.allowed).items()
            if doc not in self.complete
        }
        return self.scores(self.complete) | _top(others, size - len(self.complete))

    def _contenders(self, size: int, among: Collection[int] | None) -> dict[int, float]:
        """Go from rare terms to common ones and from high counts to low, until nothing left could win."""
        scores: dict[int, float] = {}
        leaders: list[float] = []
        left = sum(weight for weight, _ in self._weighted)
        for weight, postings in self._weighted:
            left -= weight
            waiting: list[int] = []
            for count, docs in postings.groups:
                # The margin is for rounding.
                most = left + weight * count / (count + self._damping[0]) + 1e-9
                if len(leaders) == size and most < leaders[-1]:
                    break
                waiting += docs if among is None else filter(among.__contains__, docs)
                if len(waiting) >= size:
                    leaders = self._admit(waiting, scores, leaders, size)
                    waiting = []
            leaders = self._admit(waiting, scores, leaders, size)
        return scores

    def _admit(
        self, docs: list[int], scores: dict[int, float], leaders: list[float], size: int
    ) -> list[float]:
        if not (new := set(docs).difference(scores)):
            return leaders
        scores.update(scored := self.scores(new))
        return nlargest(size, [*leaders, *scored.values()])


def _in_all(postings: Sequence[Postings]) -> Collection[int]:
    smallest, *others = sorted(postings, key=len) or [Postings({})]
    everywhere: Collection[int] = smallest
    return reduce(lambda docs, each: set(filter(each.__contains__, docs)), others, everywhere)


def _top(scores: dict[int, float], size: int) -> dict[int, float]:
    if len(scores) <= size:
        return scores
    least = nlargest(size, scores.values())[-1]
    return {doc: score for doc, score in scores.items() if score >= least}
