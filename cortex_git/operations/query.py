"""`query`: answering a search with hits and their snippets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar, Unpack

from cortex_git import limits, when
from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.index import truth
from cortex_git.index.filters import Filters
from cortex_git.index.moment import ALL_TIME, Moment
from cortex_git.index.rows import Row
from cortex_git.index.search import periods
from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.ranking import Found, Meaning, Ranking, best_of_all, count_of_all
from cortex_git.index.view import View
from cortex_git.model import Hit, Span
from cortex_git.notes.fields import in_order
from cortex_git.notes.parse import decode
from cortex_git.notes.passages import of_lines, passages
from cortex_git.notes.query import Question
from cortex_git.notes.query import question as read_question
from cortex_git.notes.snippet import Text, matches, snippet
from cortex_git.operations import semantic
from cortex_git.operations.narrowing import narrowed, passing, true_first
from cortex_git.operations.read import window
from cortex_git.options import FilterOptions
from cortex_git.store import Store
from cortex_git.when import FOREVER

Result = TypeVar("Result")

_LISTED = 4


def query(
    store: Store,
    text: str | Sequence[str],
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    ever: bool = False,
    words: bool = False,
    sort: str | None = None,
    reverse: bool = False,
    limit: int = 10,
    offset: int = 0,
    **filters: Unpack[FilterOptions],
) -> list[Hit]:
    """The nodes that match best, now or then; with `ever`, each node's best version of all time.

    `text` may be a list of wordings of one question. `words` leaves out the model, where one is switched on.
    A fact that has expired or is still to come follows the others. `sort` orders the best hits by a field.
    """
    window(limit, offset)
    moment = searched(at, true_at, ever=ever)
    text, only, is_listing = narrowed(store, text, Filters(**filters), moment)
    questions = read_wordings(text)

    def listing(view: View) -> list[Hit]:
        rows = passing(view, moment(view), only)[offset : limit + offset if limit else None]
        quotes = (snippet(each, []) for each in texts(view, rows))
        return [
            view.record(row, Hit, score=0.0, snippet=quote.text, heading=quote.heading, line=quote.line)
            for row, quote in zip(rows, quotes, strict=True)
        ]

    def answer(corpus: Corpus, meanings: Sequence[Meaning | None]) -> list[Hit]:
        rankings = rank(corpus, questions, meanings)
        found = true_first(corpus, partial(best_of_all, rankings, only), limit and limit + offset)[offset:]
        note_guesses(corpus.view, rankings, found)
        return records(corpus, found)

    if is_listing:
        return in_order(store.read(listing), sort, reverse)
    return in_order(
        ask(store, [each.meant for each in questions], moment, answer, words=words), sort, reverse
    )


def count_hits(
    store: Store,
    text: str | Sequence[str],
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    ever: bool = False,
    words: bool = False,
    **filters: Unpack[FilterOptions],
) -> int:
    """How many hits the same `query` has in all."""
    moment = searched(at, true_at, ever=ever)
    text, only, is_listing = narrowed(store, text, Filters(**filters), moment, quiet=True)
    if is_listing:
        return store.read(lambda view: len(passing(view, moment(view), only)))
    questions = read_wordings(text)
    return ask(
        store,
        [each.meant for each in questions],
        moment,
        lambda corpus, meanings: count_of_all(corpus, rank(corpus, questions, meanings), only),
        words=words,
    )


def searched(
    at: when.When | None, true_at: when.When | None, *, ever: bool = False
) -> Callable[[View], Moment]:
    """Return what gives the moment of a search with these options."""
    if ever and (at is not None or true_at is not None):
        raise InvalidInput("a search cannot be at one time and at all times", "give one of them")
    return lambda view: ALL_TIME if ever else truth.moment(view, at, true_at)


def read_wordings(text: str | Sequence[str]) -> list[Question]:
    """Read a query, or each of several wordings of it."""
    wordings = list(dict.fromkeys([text] if isinstance(text, str) else text))
    if len(wordings) > limits.WORDINGS:
        raise LimitExceeded(f"a search takes at most {limits.WORDINGS} wordings", "give the likeliest")
    return [read_question(each) for each in [each for each in wordings if each.strip()] or [""]]


def ask(
    store: Store,
    meant: Sequence[str],
    moment: Callable[[View], Moment],
    answer: Callable[[Corpus, Sequence[Meaning | None]], Result],
    *,
    words: bool = False,
) -> Result:
    """Answer from a moment's documents, and their closeness to each text that is `meant` if a model can judge it."""
    if any(meant) and not words and (model := semantic.usable(store)):
        return model.ask(store, meant, moment, answer)
    return store.read(lambda view: answer(Corpus(view, moment(view)), [None] * len(meant)))


def rank(corpus: Corpus, questions: Sequence[Question], meanings: Sequence[Meaning | None]) -> list[Ranking]:
    """Rank a corpus for each wording."""
    return [
        Ranking(corpus, question, meaning if question.meant else None)
        for question, meaning in zip(questions, meanings, strict=True)
    ]


def note_guesses(view: View, rankings: Sequence[Ranking], found: Sequence[tuple[Ranking, Found]]) -> None:
    """Add a notice where the hits do not have the words that were typed, since a reader would take it that they do."""
    guessed = {
        term.typed: forms.guesses
        for each in rankings
        for term, forms in each.matches.forms.items()
        if forms.guesses
    }
    for typed, guesses in guessed.items() if found else ():
        tried = ", ".join(guesses[:_LISTED]) + " and more" * (len(guesses) > _LISTED)
        view.notices.append(f'no node has "{typed}", so these were tried: {tried}')
    if found and any(each.lost_quotes for each in rankings):
        view.notices.append("no node has the quoted words as they stand, so each was tried by itself")
    worded = any(holders for each in rankings for holders in each.matches.postings.values())
    if found and found[0][0].meaning and found[0][1].score < 1 and not worded:
        view.notices.append("no node has any of these words; the hits are only close in meaning")


def texts(view: View, rows: Sequence[Row]) -> Iterator[Text]:
    """Read these versions from git."""
    for row, data in zip(rows, view.read_blobs([row.blob for row in rows]), strict=True):
        data = data or b""
        yield Text(row.title, decode(data[: row.body_start]), decode(data[row.body_start :]))


def records(corpus: Corpus, found: Sequence[tuple[Ranking, Found]]) -> list[Hit]:
    """Make hits of what was found, each by the ranking that is given with it."""
    view, rows = corpus.view, [each.row for _, each in found]
    if corpus.moment is not ALL_TIME:
        view.note_doubts(rows, corpus.moment)
    else:
        view.note_shallow_cut(0)
    made = []
    for (ranking, each), text in zip(found, texts(view, rows), strict=True):
        sought, start = list(ranking.matches.held(each.doc).values()), 0
        if ranking.meaning and not sought and (closeness := ranking.meaning.of_passages(each.doc)):
            start = passages(text.content)[closeness.index(max(closeness))].start if closeness[1:] else 0
        elif ranking.question.only_time and not sought:
            _, new = periods.new_lines(corpus, ranking.periods, each.row)
            start = next((cut.start for cut in of_lines(text.content, new)), 0)
        quote = snippet(text, sought, start=start)
        made.append(
            view.record(
                each.row,
                Hit,
                score=round(each.score, 6),
                snippet=quote.text,
                heading=quote.heading,
                line=quote.line,
                via=each.via,
                spans=list(map(_span, ranking.spans(each))) if corpus.moment is ALL_TIME else [],
                _marks=partial(matches, terms=[term for terms in sought for term in terms]),
            )
        )
    return made


def _span(period: when.Period) -> Span:
    return Span(
        when.to_datetime(period.start), None if period.end == FOREVER else when.to_datetime(period.end)
    )
