"""Turn whatever a person types into search terms."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from cortex_git.errors import LimitExceeded
from cortex_git.limits import QUERY_BYTES
from cortex_git.notes import dates
from cortex_git.notes.words import is_unspaced, stems, words


class Term(NamedTuple):
    """One thing to look for: a stem, or adjacent surface words, of which a prefix's last may go on."""

    kind: Literal["stem", "prefix", "phrase"]
    words: tuple[str, ...]
    required: bool


class Question(NamedTuple):
    """All that a query says: its terms, the pairs of words that follow each other in it, and its dates."""

    text: str
    terms: list[Term]
    pairs: list[tuple[str, str]]
    dates: list[dates.Date]

    @property
    def meant(self) -> str:
        """What a model is asked: nothing, if there is no word to look for."""
        return self.text if self.terms else ""


_MOST_PAIRS = 8
_STOP_WORDS = """
    a about am an and any are as at be been being but by can could did do does doing for from had has have
    having he her here hers him his how i if in into is it its me my nor not of on or our ours shall she
    should so some such than that the their theirs them then there these they this those to too us very was
    we were what when where which while who whom whose why will with would you your yours
"""
_STOP = frozenset(_STOP_WORDS.split())
_ENDINGS = ("s", "t", "d", "m", "ll", "re", "ve")
_STRAIGHT = str.maketrans("“”„‟＂‘’ʼ＇＊", '"""""\'\'\'\'*')


def question(text: str) -> Question:
    terms = parse(text)
    sought = {term.words[0] for term in terms if term.kind == "stem"}
    said = telling_words(text)
    said = [word for word, stem in zip(said, stems(said), strict=True) if stem in sought]
    pairs = dict.fromkeys(pair for pair in pairwise(said) if pair[0] != pair[1])
    return Question(
        text.encode(errors="replace").decode(), terms, list(pairs)[:_MOST_PAIRS], dates.named(text)
    )


def parse(text: str) -> list[Term]:
    """The distinct terms of a query, in the order typed."""
    if len(text) > QUERY_BYTES or len(text.encode(errors="replace")) > QUERY_BYTES:
        raise LimitExceeded(
            f"the query is longer than the limit of {QUERY_BYTES // 1024} KB", "search for its main words"
        )
    text = text.translate(_STRAIGHT)
    shouted = text.isupper()
    found: list[tuple[Term, bool]] = []
    # A quote after a digit means inches.
    for number, part in enumerate(re.split(r'(?<!\d)"([^"]*"\*?)', text) if '"' in text else [text]):
        if number % 2 == 0:
            found += (each for typed in part.split() for each in _plain(typed, shouted))
        elif phrase := words(part):
            found.append((_adjacent(phrase, starred=_starred(part), required=True), False))
    terms = [term for term, stop in found if not stop] or [term for term, _ in found]
    required = {term[:2] for term in terms if term.required}
    return list(dict.fromkeys(term._replace(required=term[:2] in required) for term in terms))


def telling_words(text: str) -> list[str]:
    """A text's words in order, without those that any text might have."""
    return [word for word in words(text) if word not in _STOP and word not in _ENDINGS]


def _starred(text: str) -> bool:
    return text.rstrip("\"').,;:?! ").endswith("*")


def _plain(typed: str, shouted: bool) -> Iterator[tuple[Term, bool]]:
    """The terms of unquoted text between spaces, each with whether it is a stop word."""
    if "'" in typed:
        typed = re.sub(r"(?i)(?<=[\w+#])'(?:s|d|m|ll|re|ve)\b", "", typed)
    parts = words(typed)
    if not parts:
        return
    if _starred(typed):
        yield _adjacent(parts, starred=True), False
        return
    if parts[1:] == ["t"] and "n't" in typed.lower():
        yield _adjacent(parts), True
        return
    # IT, US and WHO are names, but people also type the operators of other search engines.
    name = typed.isupper() and not shouted and parts[0] not in ("a", "i", "and", "or", "not")
    for number, (word, stem) in enumerate(zip(parts, stems(parts), strict=True)):
        if len(word) > 1 or not is_unspaced(word):
            yield Term("stem", (stem,), False), word in _STOP and not name
        elif not _ends_run(parts, number):
            yield _adjacent([word]), False
    if len(parts) > 1 and not any(map(is_unspaced, parts)):
        yield _adjacent(parts), False


def _ends_run(parts: list[str], number: int) -> bool:
    """Whether a word only repeats the second half of the pair of characters before it."""
    return number > 0 and len(parts[number - 1]) == 2 and is_unspaced(parts[number - 1])


def _adjacent(parts: list[str], *, starred: bool = False, required: bool = False) -> Term:
    # In a note an unspaced run may go on where the query stops, and then its last character starts a pair.
    if _ends_run(parts, len(parts) - 1):
        return Term("phrase", tuple(parts[:-1]), required)
    return Term("prefix" if starred or is_unspaced(parts[-1]) else "phrase", tuple(parts), required)
