"""What the openings of the best matches tell that the index cannot: parts of words, how early a word comes, and
which matches are on one subject. It takes a few short texts, so its cost does not grow with the base.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cortex_git.index.search.corpus import Corpus, event_of
from cortex_git.notes.languages import detect, stop_words
from cortex_git.notes.parse import decode
from cortex_git.notes.query import Term
from cortex_git.notes.words import STOP_WORDS, fold, is_unspaced, words

_BYTES = 3000
# Words that begin with the same five letters are taken for one, which works in any language.
_ROOT = 5
# A word that comes after so many is not early at all.
_EARLY = 30


class _Opening(NamedTuple):
    """A text's first words, joined by spaces; how many words come before each early root; and a vector of
    length 1 with a weight for each root.
    """

    text: str
    places: dict[str, int]
    vector: dict[str, float]


class Openings:
    """The first words of some documents, after their frontmatter."""

    def __init__(self, corpus: Corpus, docs: Sequence[int]) -> None:
        rows = corpus.view.rows(list(map(event_of, docs)), corpus.moment)
        blobs = corpus.view.read_blobs([row.blob for row in rows])
        self._each = {
            doc: _opening((data or b"")[row.body_start : row.body_start + _BYTES])
            for doc, row, data in zip(docs, rows, blobs, strict=True)
        }

    def parts(self, term: Term) -> dict[int, int]:
        """How often each has the root of a typed word, anywhere in its words. A short word has no root, and that
        of a pair of Chinese characters is the first.
        """
        if not (root := _root(term)).isalpha():
            return {}
        if is_unspaced(root):
            root = f" {root[0]}"
        elif len(root) < _ROOT:
            return {}
        return {doc: count for doc, each in self._each.items() if (count := each.text.count(root))}

    def earliness(self, terms: Iterable[Term]) -> dict[int, float]:
        """The mean over these typed words of 1 for a text's first word, 1/2 for its second, and so on."""
        roots = list(map(_root, terms))
        return {
            doc: sum(1 / (1 + places[root]) for root in roots if root in places) / len(roots)
            for doc, (_, places, _) in self._each.items()
        }

    def likeness(self, example: int) -> dict[int, float]:
        """The cosine of each one's roots and the example's."""
        return {doc: _dot(each.vector, self._each[example].vector) for doc, each in self._each.items()}


def _root(term: Term) -> str:
    return fold(term.typed)[:_ROOT]


def _dot(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    # `fsum` gives the same in any order, and a set's differs from run to run.
    return math.fsum([one[root] * other[root] for root in one.keys() & other.keys()])


@lru_cache(256)
def _opening(data: bytes) -> _Opening:
    said = words(text := decode(data))
    stops = STOP_WORDS.union(*map(stop_words, detect(text, said)))
    places = {word[:_ROOT]: place for place, word in reversed(list(enumerate(said[:_EARLY])))}
    counts = Counter([word[:_ROOT] for word in said if word not in stops])
    weights = {root: 1 + math.log(count) for root, count in counts.items() if len(root) > 1}
    length = math.hypot(*weights.values())
    return _Opening(" ".join(said), places, {root: weight / length for root, weight in weights.items()})
