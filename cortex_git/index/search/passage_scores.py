"""How well each passage of the best notes answers a question."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.ranking import Ranking
from cortex_git.notes.passages import Cut
from cortex_git.notes.places import places
from cortex_git.notes.query import Term
from cortex_git.notes.snippet import Text

# benchmarks/quality.py fits these: the shares of a passage's score that the next and the one before get, and what
# its note's score, its own meaning and opening with the question's words count for beside its words.
_FORWARD = 0.45
_BACKWARD = 0.25
_NOTE_WEIGHT = 0.8
_MEANING_WEIGHT = 1.5
_EARLY_GAIN = 2.0

_K1 = 0.6
_B = 0.3
# A usual passage, in characters and in words.
_CHARACTERS = 200
_WORDS = 35
# A word that starts so many characters into a passage is half as early as its first.
_EARLY = 2
# A word of a shorter query counts for no more than one of a usual question, which has so many.
_TERMS = 4
# A huge note must not make a question slow.
_HITS_PER_TERM = 2000


class Candidate(NamedTuple):
    """A note that was found, cut into passages."""

    doc: int
    text: Text
    cuts: Sequence[Cut]


class _Worded(NamedTuple):
    """For each passage of a note, its BM25 score, and how early the question's terms come in it, from 0 to 1."""

    scores: list[float]
    earliness: list[float]


def passage_scores(corpus: Corpus, ranking: Ranking, notes: Sequence[Candidate]) -> list[list[float]]:
    """A score for each passage of each note, from its own words and meaning, its neighbours' and its note's.

    An answer often has none of the question's words, and follows the passage that has them.
    """
    weights = {
        term: _rarity(corpus, holders.occurrences) for term, holders in ranking.matches.postings.items()
    }
    by_words = [_by_words(note, ranking.matches.held(note.doc), weights) for note in notes]
    unit = max((max(each.scores, default=0) for each in by_words), default=0) or 1
    worth = ranking.worth([note.doc for note in notes])
    best = max(worth.values(), default=0) or 1
    scores = []
    for note, worded in zip(notes, by_words, strict=True):
        own = [score / unit for score in worded.scores]
        closeness = ranking.meaning.of_passages(note.doc) if ranking.meaning else []
        if len(closeness) == len(own):
            own = [score + _MEANING_WEIGHT * close for score, close in zip(own, closeness, strict=True)]
        shared = _NOTE_WEIGHT * worth[note.doc] / best
        scores.append(
            [
                shared + score + _EARLY_GAIN * early
                for score, early in zip(_with_neighbours(own), worded.earliness, strict=True)
            ]
        )
    return scores


def _with_neighbours(scores: Sequence[float]) -> list[float]:
    """Each score with shares of the two before it and the two after."""
    padded = [0.0, 0.0, *scores, 0.0, 0.0]
    return [
        score + _FORWARD * (before + far_before / 2) + _BACKWARD * (after + far_after / 2)
        for far_before, before, score, after, far_after in zip(
            padded, padded[1:], scores, padded[3:], padded[4:], strict=False
        )
    ]


def _rarity(corpus: Corpus, occurrences: float) -> float:
    """How rare a term is among passages. Among a few long notes, nearly every word is in most."""
    passages = corpus.size * max(corpus.average_length / _WORDS, 1)
    return math.log(1 + passages / (occurrences + 0.5))


def _by_words(note: Candidate, held: dict[Term, list[Term]], weights: dict[Term, float]) -> _Worded:
    starts = [cut.start for cut in note.cuts]
    shares = max(len(weights), _TERMS)
    worded = _Worded([0.0] * len(starts), [0.0] * len(starts))
    for term, spans in zip(held, places(note.text.content, list(held.values()), _HITS_PER_TERM), strict=True):
        for place, group in groupby((start for start, _ in spans), lambda at: bisect_right(starts, at) - 1):
            hits = list(group)
            if place >= 0 and hits[0] < (end := note.cuts[place].end):
                damping = _K1 * (1 - _B + _B * (end - starts[place]) / _CHARACTERS)
                worded.scores[place] += weights[term] * len(hits) / (len(hits) + damping)
                worded.earliness[place] += _EARLY / (_EARLY + hits[0] - starts[place]) / shares
    return worded
