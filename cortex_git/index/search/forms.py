"""The forms in which a moment's documents may hold a word of a query: other languages' stems, kin and guesses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from cortex_git.index.search import vocabulary
from cortex_git.index.search.corpus import Corpus, Postings
from cortex_git.notes import query
from cortex_git.notes.query import Question, Term
from cortex_git.notes.words import STOP_WORDS, fold, is_unspaced, stems, words

# What a word counts for that only resembles the one typed.
_LIKENESS = 0.5
# A name is often cut by up to three letters, as PostgreSQL is to Postgres. So many must be left: if the name itself
# is found, and if it is not.
_KIN = 7
_ONLY_KIN = 5
_SHORTEST_BEGINNING = 3
_SHORTEST_PART = 4
_MOST_GUESSES = 12
# Looking for a word by its middle reads the whole vocabulary.
_MOST_UNKNOWN = 8
# Greek's is a semicolon.
_QUESTION_MARKS = ("?", "？", "؟", ";")


class Forms(NamedTuple):
    """The postings of each form of a term, and those of all together. `guesses` stand for a word that no node has.

    `without_kin` leaves out the documents that have only a shortened form of a word that others have whole.
    """

    each: dict[Term, Postings]
    postings: Postings
    without_kin: Postings
    guesses: Sequence[str] = ()


def without_stop_words(corpus: Corpus, question: Question) -> Question:
    """Drop the stop words of the question's language, if the moment has notes in it and other words are left.

    "War" and "die" are German stop words, so one alone proves nothing unless most notes are in that language.
    Nor do those that English has too: "a" and "pod" are Czech ones.
    """
    if len(question.terms) < 2 or not corpus.languages:
        return question
    from cortex_git.notes.languages import stop_words

    said = set(words(question.text))
    most, stops = float(len(said & STOP_WORDS)), frozenset[str]()
    for language in corpus.languages:
        if found := said & stop_words(language):
            share = corpus.written_in(language) / (corpus.size or 1)
            sure = len(found - STOP_WORDS) > 1 or share > 0.5 or not "".join(found).isascii()
            if share and sure and len(found) + share > most:
                most, stops = len(found) + share, stop_words(language)
    terms = [term for term in question.terms if term.typed not in stops]
    pairs = [pair for pair in question.pairs if stops.isdisjoint(pair)]
    return question._replace(terms=terms, pairs=pairs) if terms else question


def without_vain_quotes(corpus: Corpus, question: Question) -> Question:
    """A question's quotation marks are often only punctuation. Drop them if no node has what they would require."""
    if question.text.rstrip().endswith(_QUESTION_MARKS) and any(
        term.required and not corpus.postings(term) for term in question.terms
    ):
        return query.unquoted(question)
    return question


def look_up(corpus: Corpus, terms: Iterable[Term]) -> dict[Term, Forms]:
    """The forms of each term. Only a word that was typed, outside quotes, has any but itself."""
    found = {term: _known(corpus, term) for term in terms}
    unknown = [term for term, forms in found.items() if not forms.postings and _is_word(term.typed)]
    for term in unknown[:_MOST_UNKNOWN]:
        found[term] = _guessed(corpus, fold(term.typed))
    return found


def _is_word(typed: str) -> bool:
    """Whether it is worth guessing at. Numbers and ids that are nearly the same have nothing in common."""
    return len(typed) >= _SHORTEST_BEGINNING and not any(map(str.isdigit, typed)) and not is_unspaced(typed)


def _known(corpus: Corpus, term: Term) -> Forms:
    weights = {term: 1.0}
    if term.typed and corpus.languages:
        from cortex_git.notes.languages import stem

        for language in corpus.languages:
            if found := stem(language, term.typed):
                weights[Term("stem", (found,), False, language=language)] = 1.0
    itself = _merged(corpus, weights)
    # Kin are looked for only beside the word itself. Without it they are a guess, which is announced.
    if _is_word(term.typed) and len(term.words[0]) > _KIN + 1 and corpus.postings(term):
        kin = {Term("stem", (each,), False): _LIKENESS for each in stems(_shortened(term.words[0], _KIN))}
        kin.pop(Term("stem", term.words, False), None)
        return _merged(corpus, weights | kin)._replace(without_kin=itself.postings)
    return itself


def _shortened(word: str, least: int) -> list[str]:
    return [word[:end] for end in range(len(word) - 1, max(len(word) - 4, least - 1), -1)]


def _guessed(corpus: Corpus, word: str) -> Forms:
    """Its completions and the compounds that hold it; or else its near spellings, or the words that it is made of."""

    def held(candidates: Iterable[str]) -> list[str]:
        there = (each for each in candidates if corpus.postings(Term("phrase", (each,), False)))
        return list(islice(there, _MOST_GUESSES))

    listed = corpus.view.db, corpus.tables
    if len(word) < _SHORTEST_PART:
        if longer := held(vocabulary.beginning(*listed, word)):
            return _merged(corpus, {Term("prefix", (word,), False): _LIKENESS}, longer)
        return _merged(corpus, {})
    weights: dict[Term, float] = {}
    if guesses := held(corpus.holding(word)):
        weights = {Term("inside", (word,), False): _LIKENESS / 2, Term("prefix", (word,), False): _LIKENESS}
    # "Sesion" may lie inside some word by chance, but "therm" is no slip for "term" if "thermal" is there.
    if not any(each.startswith(word) for each in guesses):
        alike = next(
            filter(None, map(held, corpus.cached(("near", word), partial(vocabulary.near, *listed, word)))),
            [],
        )
        alike = alike or held(_shortened(word, _ONLY_KIN))[:1]
        for cut in () if alike else range(_SHORTEST_PART, min(len(word), 40) - _SHORTEST_PART + 1):
            # German joins some words with an "s".
            if (last := held([word[cut:]])) and (first := held([word[:cut], word[:cut].removesuffix("s")])):
                alike = [first[0], last[0]]
                break
        weights |= {Term("stem", (each,), False): _LIKENESS for each in stems(alike)}
        guesses = list(dict.fromkeys(alike + guesses))
    return _merged(corpus, weights, guesses)


def _merged(corpus: Corpus, weights: dict[Term, float], guesses: Sequence[str] = ()) -> Forms:
    """A document holds a term as often as the form that counts most in it."""
    each = {form: postings for form in weights if (postings := corpus.postings(form))}
    if len(each) == 1 and weights[only := next(iter(each))] == 1:
        return Forms(each, each[only], each[only], guesses)

    def merge() -> Postings:
        counts: dict[int, float] = {}
        groups = [(weights[form] * count, docs) for form in each for count, docs in each[form].groups]
        for count, docs in sorted(groups, key=lambda group: group[0]):
            counts.update(dict.fromkeys(docs, count))
        return corpus.counted(counts)

    merged = corpus.cached(tuple(weights.items()), merge)
    return Forms(each, merged, merged, guesses)
