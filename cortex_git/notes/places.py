"""Find where a query's terms stand in a text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from cortex_git.notes.query import Term
from cortex_git.notes.words import (
    chunk_at,
    fold,
    inner_words,
    is_unspaced,
    stem,
    uneven_runs,
    unfold,
    words,
    words_from,
)

Spans = list[tuple[int, int]]

# A table of contents is long, and is a hit for nearly every query.
_KEPT_LENGTH = 300_000


class _Searched:
    """A text, with what searching it needs worked out once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.folded = fold(text)
        self._by_stem: dict[str, dict[str, list[str]]] = {}

    @cached_property
    def uneven(self) -> list[re.Match[str]]:
        return uneven_runs(self._text)

    @cached_property
    def inner(self) -> dict[str, Spans]:
        """The spans of the words inside camelCase names, by their stems."""
        found: dict[str, Spans] = {}
        for word, start in inner_words(self._text):
            found.setdefault(stem(word), []).append((start, start + len(word)))
        return found

    def find(self, term: Term) -> Iterator[tuple[int, int]]:
        """The spans of the folded text that a term matches."""
        if term.kind == "inside":
            return (each.span() for each in re.finditer(re.escape(term.words[0]), self.folded))
        if not term.language:
            return _find(self.folded, term)
        if term.language not in self._by_stem:
            from cortex_git.notes.languages import stemmed

            by_stem: dict[str, list[str]] = {}
            for word, found in stemmed(term.language, self._text, dict.fromkeys(words(self._text))):
                by_stem.setdefault(found, []).append(word)
            self._by_stem[term.language] = by_stem
        written = self._by_stem[term.language].get(term.words[0], ())
        return (span for word in written for span in _find(self.folded, Term("phrase", (word,), False)))


_searched_again = lru_cache(maxsize=64)(_Searched)


def places(text: str, sought: Sequence[Sequence[Term]], most: int | None = None) -> list[Spans]:
    """For each group of terms that stand for one word of a query, the spans of characters that they match.

    Only the first `most` of each term are looked for.
    """
    if not sought:
        return []
    searched = (_searched_again if len(text) < _KEPT_LENGTH else _Searched)(text)
    found = [{span for term in terms for span in islice(searched.find(term), most)} for terms in sought]
    if any(found) and not text.isascii() and searched.uneven:
        edges = sorted({edge for spans in found for span in spans for edge in span})
        moved = dict(zip(edges, unfold(searched.uneven, edges), strict=True))
        found = [{(moved[start], moved[end]) for start, end in spans} for spans in found]
    # As in the index, a word inside a name counts only where the word does not stand by itself.
    for terms, spans in zip(sought, found, strict=True):
        for term in () if spans else terms:
            if term.kind == "stem" and not term.language and _opening(term.words[0]) in searched.folded:
                spans.update(searched.inner.get(term.words[0], [])[:most])
    return list(map(sorted, found))


def _find(folded: str, term: Term) -> Iterator[tuple[int, int]]:
    """Let `str.find` skip to each likely place, and tokenise only there."""
    opening = _opening(term.words[0]) if term.kind == "stem" else term.words[0]
    # In ASCII only spaces part words, which rules out most places at once.
    space = " " if folded.isascii() else ""
    padded, likely = f" {folded} ", space + opening
    found = padded.find(likely)
    while found >= 0:
        start = found + len(space) - 1
        before, chunk = padded[start], chunk_at(folded, start)
        if term.kind == "stem" and before.isascii() and chunk.isascii():
            # There is nothing to tokenise.
            if before == " " and stem(chunk) == term.words[0]:
                yield start, start + len(chunk)
        elif end := _match(folded, start, term):
            yield start, end
        found = padded.find(likely, found + 1)


def _opening(english: str) -> str:
    """What every word with this stem begins with: happi comes from happy, and die from dying."""
    if english.endswith(("ie", "ble")):
        return english[:-2] or english
    return (english[:-1] or english) if english.endswith(("e", "i", "y", "bl")) else english


def _match(folded: str, start: int, term: Term) -> int | None:
    """Where the term ends, if it matches here."""
    left = len(term.words)
    for word, end in words_from(folded, start):
        wanted = term.words[-left]
        left -= 1
        if term.kind == "prefix" and not left and word.startswith(wanted):
            # The rest of a word belongs to it, but the character after a Chinese one does not.
            return end - len(word) + len(wanted) if is_unspaced(word) else end
        if (stem(word) if term.kind == "stem" else word) != wanted:
            return None
        if not left:
            return end
    return None
