"""Find a query's terms in a text, and quote the place that shows them best."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from cortex_git.notes.query import Term
from cortex_git.notes.words import fold, is_unspaced, stems, unfold, words_from

# A term that occurs more often says little about where to look, and must not make a long note slow.
_HITS_PER_TERM = 100
# Past this distance from a space, the text has no word edges worth keeping to.
_LONGEST_WORD = 30
# A table of contents is long, and is a hit for nearly every query.
_KEPT_LENGTH = 300_000
_fold_again = lru_cache(maxsize=24)(fold)


def matches(text: str, terms: Sequence[Term]) -> list[tuple[int, int]]:
    """The spans of characters that the terms match, in order and merged where they touch."""
    folded = fold(text)
    edges: list[int] = []
    for start, end in sorted(span for term in terms for span in _find(folded, term)):
        if edges and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += start, end
    edges = unfold(text, edges)
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]


def snippet(content: str, terms: Sequence[Term], width: int = 200) -> str:
    """One line of at most `width` characters around the best cluster of matches, or else from the start."""
    content = content.strip()
    folded = (_fold_again if len(content) < _KEPT_LENGTH else fold)(content) if terms else ""
    hits = [list(islice(_find(folded, term), _HITS_PER_TERM)) for term in terms]
    start, end = unfold(content, _best_cluster(hits, terms, width * 3 // 4))
    return _excerpt(content, start, end, width)


def _find(folded: str, term: Term) -> Iterator[tuple[int, int]]:
    """Let `str.find` skip to each likely place, and tokenise only there."""
    opening = _opening(term.words[0]) if term.kind == "stem" else term.words[0]
    # In ASCII only a space can come before a word, which rules out most places at once.
    space = " " if folded.isascii() else ""
    start = 0 if folded.startswith(opening) else None
    while True:
        if start is not None and (end := _match(folded, start, term)):
            yield start, end
        found = folded.find(space + opening, 0 if start is None else start + 1)
        if found < 0:
            return
        start = found + len(space)


def _opening(stem: str) -> str:
    """What every word with this stem begins with: happi comes from happy, and die from dying."""
    if stem.endswith(("ie", "ble")):
        return stem[:-2] or stem
    return (stem[:-1] or stem) if stem.endswith(("e", "i", "y", "bl")) else stem


def _match(folded: str, start: int, term: Term) -> int | None:
    """Where the term ends, if it matches here."""
    left = len(term.words)
    for word, end in words_from(folded, start):
        wanted = term.words[-left]
        left -= 1
        if term.kind == "prefix" and not left and word.startswith(wanted):
            # The rest of a word belongs to it, but the character after a Chinese one does not.
            return end - len(word) + len(wanted) if is_unspaced(word) else end
        if (stems([word])[0] if term.kind == "stem" else word) != wanted:
            return None
        if not left:
            return end
    return None


def _best_cluster(hits: list[list[tuple[int, int]]], terms: Sequence[Term], reach: int) -> tuple[int, int]:
    """The first span within reach that holds the most terms, favouring required and rare ones."""
    weights = [
        100 * (1 + term.required) + 100 // (len(spans) or 1) for term, spans in zip(terms, hits, strict=True)
    ]
    ordered = sorted((start, end, term) for term, spans in enumerate(hits) for start, end in spans)
    counts = [0] * len(terms)
    best, best_score, score, first = (0, 0), 0, 0, 0
    for last, (_, end, term) in enumerate(ordered):
        score += 0 if counts[term] else weights[term]
        counts[term] += 1
        while first < last:
            start, _, oldest = ordered[first]
            if end - start <= reach and counts[oldest] == 1:
                break
            counts[oldest] -= 1
            score -= 0 if counts[oldest] else weights[oldest]
            first += 1
        if score > best_score:
            best, best_score = (ordered[first][0], end), score
    return best


def _excerpt(content: str, start: int, end: int, width: int) -> str:
    # Twice the width leaves enough once white space is collapsed, in all but the emptiest text.
    low, high = max(start - 2 * width, 0), start + 2 * width
    line = " ".join(content[low:high].split())
    first, last = (len(" ".join((content[low:edge] + ".").split())) - 1 for edge in (start, min(end, high)))
    left = max(min(first - max(width - (last - first), 0) // 3, len(line) - width + 2), 0)
    if not low and len(line) <= width:
        left = 0
    opening = "…" if left or low else ""
    if opening and (space := line.find(" ", max(left - 1, 0), min(first, left + _LONGEST_WORD))) >= 0:
        left = space + 1
    line = opening + line[left:]
    if len(line) <= width and high >= len(content):
        return line
    right = max(min(width - 1, len(line)), 0)
    space = line.rfind(" ", max(last - left + len(opening), right - _LONGEST_WORD), right + 1)
    return (line[: space if space > 0 else right].rstrip() + "…")[: max(width, 0)]
