"""`query`: answering a search with hits and their snippets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Unpack

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index.filters import Filters
from cortex_git.index.moment import ALL_TIME
from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.ranking import Found, Ranking
from cortex_git.model import Hit, Span
from cortex_git.notes.parse import decode
from cortex_git.notes.query import question as read_question
from cortex_git.notes.snippet import snippet
from cortex_git.operations import semantic
from cortex_git.operations.read import window
from cortex_git.options import FilterOptions
from cortex_git.store import Store
from cortex_git.when import FOREVER

if TYPE_CHECKING:
    from cortex_git.index.search.vectors import Closeness

    Answer = Callable[[Corpus, Closeness | None], list[Hit]]


def query(
    store: Store,
    text: str,
    *,
    at: when.When | None = None,
    ever: bool = False,
    words: bool = False,
    limit: int = 10,
    offset: int = 0,
    **filters: Unpack[FilterOptions],
) -> list[Hit]:
    """The nodes that match best, now or then; with `ever`, each node's best version of all time.

    `words` leaves out the model, where one is switched on.
    """
    only = Filters(**filters)
    if ever and at is not None:
        raise InvalidInput("a search cannot be at one time and at all times", "give one of them")
    window(limit, offset)
    question = read_question(text)

    def answer(corpus: Corpus, meaning: Closeness | None) -> list[Hit]:
        ranking = Ranking(corpus, question, meaning)
        found = ranking.best(only, limit and limit + offset)[offset:]
        # A model finds something close to most words, and a reader would take that for a match.
        if meaning and found and found[0].score < 1 and not any(ranking.matches.postings.values()):
            corpus.view.notices.append("no node has any of these words; the hits are only close in meaning")
        return records(corpus, ranking, found, meaning)

    return ask(store, "" if words or not question.terms else question.text, at, ever, answer)


def ask(store: Store, meant: str, at: when.When | None, ever: bool, answer: Answer) -> list[Hit]:
    """Answer from a moment's documents, and their closeness to what is `meant` if there is a model to judge it."""
    if meant and (model := semantic.usable(store)):
        return model.ask(store, meant, at, ever, answer)
    return store.read(lambda view: answer(Corpus(view, ALL_TIME if ever else view.moment(at)), None))


def records(corpus: Corpus, ranking: Ranking, found: Sequence[Found], meaning: Closeness | None) -> list[Hit]:
    view = corpus.view
    if corpus.moment is not ALL_TIME:
        view.note_doubts((each.row for each in found), corpus.moment)
    else:
        view.note_shallow_cut(0)
    made = []
    for each, data in zip(found, view.read_blobs([each.row.blob for each in found]), strict=True):
        text = decode((data or b"")[each.row.body_start :])
        terms = [term for term, holders in ranking.matches.postings.items() if each.doc in holders]
        if meaning and not terms and (place := meaning.passage(each.doc)):
            from cortex_git.notes.passages import passages

            text = "…" + passages(each.row.title, text)[place]
        spans = list(map(_span, ranking.spans(each))) if corpus.moment is ALL_TIME else []
        score = round(each.score, 6)
        made.append(
            view.record(each.row, Hit, score=score, snippet=snippet(text, terms), via=each.via, spans=spans)
        )
    return made


def _span(period: when.Period) -> Span:
    return Span(
        when.to_datetime(period.start), None if period.end == FOREVER else when.to_datetime(period.end)
    )
