"""`recall`: the passages from the whole base that answer a question best, within a budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Unpack

from cortex_git import limits, when
from cortex_git.errors import InvalidInput
from cortex_git.index import truth
from cortex_git.index.filters import Filters
from cortex_git.index.search import periods
from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.passage_scores import Candidate, passage_scores
from cortex_git.index.search.ranking import Meaning, Ranking, best_of_all
from cortex_git.model import Passage
from cortex_git.notes.outline import outline
from cortex_git.notes.passages import Cut, of_lines, passages
from cortex_git.notes.places import places
from cortex_git.notes.query import Term
from cortex_git.notes.snippet import Quote, best_cluster, matching_fields
from cortex_git.operations.narrowing import narrowed
from cortex_git.operations.query import ask, note_guesses, rank, read_wordings, searched, texts
from cortex_git.operations.read import window
from cortex_git.options import FilterOptions
from cortex_git.store import Store

# So many notes are read, or one for each so many characters of a larger budget.
_NOTES = 12
_CHARACTERS_A_NOTE = 350
# What scores less than this part of the best is not worth the room, even if there is some.
_LEAST = 0.2
# The blank line that a reader puts between two passages counts towards the budget.
_GAP = 2
_SHORTEST = 20


class _Run(NamedTuple):
    """Neighbouring passages that were taken from one note. `order` is the place of the best among all offers."""

    start: int
    end: int
    order: int


class _Offer(NamedTuple):
    """Something that could be quoted from the candidate at `note`: the passage at `place`, or else a `quote`."""

    score: float
    note: int
    place: int
    quote: Quote | None = None


def recall(
    store: Store,
    question: str | Sequence[str],
    *,
    budget: int = limits.BUDGET_CHARACTERS,
    at: when.When | None = None,
    true_at: when.When | None = None,
    words: bool = False,
    limit: int = 0,
    **filters: Unpack[FilterOptions],
) -> list[Passage]:
    """The passages that answer a question best, now or then, whose texts have at most `budget` characters in all.

    The best come first. Neighbours under one heading are joined, and a text that several notes have is given once.
    `question` may be a list of wordings. `words` leaves out the model, and `limit` gives at most so many passages.
    Only what is true at the moment is quoted: no fact that has expired or is still to come.
    """
    known = searched(at, true_at)
    question, only, _ = narrowed(store, question, Filters(**filters), known)
    window(limit, 0)
    if not isinstance(budget, int) or budget < 1:
        raise InvalidInput(f"a budget cannot be {budget!r}", "give a number of characters, such as 4000")
    questions = read_wordings(question)

    def answer(corpus: Corpus, meanings: Sequence[Meaning | None]) -> list[Passage]:
        view, rankings = corpus.view, rank(corpus, questions, meanings)
        found = best_of_all(rankings, only, max(_NOTES, budget // _CHARACTERS_A_NOTE))
        # A question about a time is answered by the version of that time, and by what was new in it.
        written = [
            periods.new_lines(corpus, ranking.periods, each.row)
            if ranking.question.only_time
            else (each.row, None)
            for ranking, each in found
        ]
        rows = [row for row, _ in written]
        notes = [
            Candidate(each.doc, text, passages(text.content) if new is None else of_lines(text.content, new))
            for (_, each), (_, new), text in zip(found, written, texts(view, rows), strict=True)
        ]
        sought = [list(ranking.matches.held(each.doc).values()) for ranking, each in found]
        offers = sorted(_offers(corpus, rankings, notes, sought), key=lambda offer: -offer.score)
        quoted = _quotes(notes, sought, offers, budget)[: limit or None]
        cited = dict.fromkeys(note for note, _ in quoted)
        note_guesses(view, rankings, [found[note] for note in cited])
        view.note_doubts([rows[note] for note in cited], corpus.moment)
        return [view.record(rows[note], Passage, **quote._asdict()) for note, quote in quoted]

    meant = [each.meant for each in questions]
    return ask(store, meant, lambda view: truth.true_then(view, known(view)), answer, words=words)


def _offers(
    corpus: Corpus, rankings: Sequence[Ranking], notes: Sequence[Candidate], sought: list[list[list[Term]]]
) -> Iterator[_Offer]:
    """Each passage with its score for all wordings, and the fields that hold a word which the text lacks."""
    by_wording = [passage_scores(corpus, ranking, notes) for ranking in rankings]
    for number, (note, *each) in enumerate(zip(notes, *by_wording, strict=True)):
        scores = [max(some) + sum(some) / len(some) for some in zip(*each, strict=True)]
        best = max(scores, default=4 / (1 + number))
        spans = places(note.text.content, sought[number], 1) if note.text.header else []
        lacking = [terms for terms, found in zip(sought[number], spans, strict=False) if not found]
        quotes = matching_fields(note.text, lacking)
        if not (quotes or note.text.content.strip()):
            quotes = [Quote(note.text.title, None, 1)]
        yield from (_Offer(best, number, 0, quote) for quote in quotes)
        yield from (_Offer(score, number, place) for place, score in enumerate(scores))


def _quotes(
    notes: Sequence[Candidate], sought: list[list[list[Term]]], offers: Sequence[_Offer], budget: int
) -> list[tuple[int, Quote]]:
    """Take the best offers that fit. Returns them joined and best first, each with its candidate's number."""
    runs: list[list[_Run]] = [[] for _ in notes]
    quotes: list[tuple[int, int, Quote]] = []
    said: set[str] = set()
    room = budget + _GAP
    for order, (score, number, place, quote) in enumerate(offers):
        if score < _LEAST * offers[0].score or (order and room < _SHORTEST):
            break
        if quote:
            if not order or len(quote.text) + _GAP <= room:
                quotes.append((order, number, quote._replace(text=quote.text[:budget])))
                room -= len(quote.text) + _GAP
            continue
        content, cut = notes[number].text.content, notes[number].cuts[place]
        if not order and cut.end - cut.start > budget:
            cut = _shortened(content, cut, sought[number], budget)
        for start, end in filter(None, [cut.whole, cut[:2]]):
            if end - start > room:
                continue
            if (plain := " ".join(content[start:end].split())) in said:
                break
            joined = _joined(content, runs[number], _Run(start, end, order))
            if (cost := _size(joined) - _size(runs[number])) <= room:
                runs[number] = joined
                said.add(plain)
                room -= cost
                break
    for number, (_, text, _) in enumerate(notes):
        for start, end, order in runs[number]:
            heading = outline(text.content).heading_at(start)
            quotes.append((order, number, Quote(text.content[start:end], heading, text.line_at(start))))
    return [(number, quote) for _, number, quote in sorted(quotes)]


def _size(runs: Sequence[_Run]) -> int:
    return sum(run.end - run.start + _GAP for run in runs)


def _joined(content: str, runs: Sequence[_Run], new: _Run) -> list[_Run]:
    """A note's runs with one more, which takes in those that it touches under the same heading."""
    shape, apart = outline(content), []
    for run in runs:
        first, second = sorted([run, new])
        between = content[first.end : min(second.start, first.end + _SHORTEST)]
        touches = second.start - first.end < _SHORTEST and not between.strip()
        if touches and shape.heading_at(first.start) == shape.heading_at(second.start):
            new = _Run(first.start, max(run.end, new.end), min(run.order, new.order))
        else:
            apart.append(run)
    return [*apart, new]


def _shortened(content: str, cut: Cut, sought: list[list[Term]], size: int) -> Cut:
    """At most so many characters of a passage, around its best matches and in whole words where it has any."""
    text = content[cut.start : cut.end]
    first, last = best_cluster(places(text, sought), sought, size)
    start = max(min(first - max(size - (last - first), 0) // 3, len(text) - size), 0)
    if start:
        start = text.find(" ", start - 1, first) + 1 or start
    end = min(start + size, len(text))
    if end < len(text) and (space := text.rfind(" ", max(last, start + 1), end + 1)) > 0:
        end = space
    return Cut(cut.start + start, cut.start + end)
