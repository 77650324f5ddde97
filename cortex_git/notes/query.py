"""Turn whatever a person types into search terms."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from cortex_git.errors import LimitExceeded
from cortex_git.limits import QUERY_BYTES
from cortex_git.notes import dates
from cortex_git.notes.patterns import SIGNS, with_signs
from cortex_git.notes.words import STOP_WORDS, is_unspaced, spellings, stems, words


class Term(NamedTuple):
    """One thing to look for: a stem, or adjacent surface words, of which a prefix's last may go on; or letters
    inside a word.

    A stem is English unless it has a `language`. `typed` is the word that it came from, for other stemmers.
    `signed` is a quoted phrase as `with_signs` gives it, if it has signs such as `<=`, which a match must have too.
    """

    kind: Literal["stem", "prefix", "phrase", "inside"]
    words: tuple[str, ...]
    required: bool
    typed: str = ""
    language: str = ""
    signed: str = ""


class Question(NamedTuple):
    """All that a query says: its terms, the pairs of words that follow each other in it, and its dates.

    One that is `only_time` asks what was written on those dates.
    """

    text: str
    terms: list[Term]
    pairs: list[tuple[str, str]]
    dates: list[dates.Date]
    only_time: bool = False

    @property
    def meant(self) -> str:
        """What a model is asked: nothing, if there is no subject to look for."""
        return self.text if self.terms and not self.only_time else ""


_MOST_PAIRS = 8
# The stems of what a question that is only about a time may say besides.
_ABOUT_TIME = """
    learn learnt write wrote written note add chang happen work record save say said new thing stuff everyth anyth
    show tell list all up down updat get got go went done made make read think thought rememb out
"""
_ENDINGS = ("s", "t", "d", "m", "ll", "re", "ve")
_STRAIGHT = str.maketrans("“”„‟＂‘’ʼ＇＊", '"""""\'\'\'\'*')


def question(text: str) -> Question:
    terms = parse(text)
    sought = {term.words[0] for term in terms if term.kind == "stem"}
    said = telling_words(text)
    said = [word for word, stem in zip(said, stems(said), strict=True) if stem in sought]
    pairs = dict.fromkeys(pair for pair in pairwise(said) if pair[0] != pair[1])
    text, named = text.encode(errors="replace").decode(), dates.named(text)
    rest = dates.without(text) if named else text
    if (
        not named
        or '"' in text.translate(_STRAIGHT)
        or set(stems(telling_words(rest))).difference(_ABOUT_TIME.split())
    ):
        return Question(text, terms, list(pairs)[:_MOST_PAIRS], named)
    # A bare date may be a name too, as "1984" is. In a question, its words would bring notes of any time.
    return Question(text, [] if words(rest) else terms, [], named, only_time=True)


def unquoted(asked: Question) -> Question:
    """The same question without its quotation marks."""
    return question(asked.text.translate(_STRAIGHT).replace('"', " "))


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
            term = _adjacent(phrase, starred=_starred(part), required=True)
            found.append((term._replace(signed=with_signs(part)) if re.search(SIGNS, part) else term, False))
    terms = [term for term, stop in found if not stop] or [term for term, _ in found]
    required = {term[:2] for term in terms if term.required}
    distinct: dict[object, Term] = {}
    for term in terms:
        distinct.setdefault((*term[:2], term.signed), term._replace(required=term[:2] in required))
    return list(distinct.values())


def telling_words(text: str) -> list[str]:
    """A text's words in order, without those that any text might have."""
    return [word for word in words(text) if word not in STOP_WORDS and word not in _ENDINGS]


def _starred(text: str) -> bool:
    return text.rstrip("\"').,;:?! ").endswith("*")


def _plain(typed: str, shouted: bool) -> Iterator[tuple[Term, bool]]:
    """The terms of unquoted text between spaces, each with whether it is a stop word."""
    if "'" in typed:
        typed = re.sub(r"(?i)(?<=[\w+#])'(?:s|d|m|ll|re|ve)\b", "", typed)
    parts = words(typed)
    if not parts:
        return
    # Stars on both sides are Markdown's emphasis as often as not, and either way the word itself is found.
    if re.match(r"\*\w", typed) and len(parts) == 1 and not is_unspaced(parts[0]):
        yield Term("inside", (parts[0],), False), False
        return
    if _starred(typed):
        yield _adjacent(parts, starred=True), False
        return
    if parts[1:] == ["t"] and "n't" in typed.lower():
        yield _adjacent(parts), True
        return
    # IT, US and WHO are names, but people also type the operators of other search engines.
    name = typed.isupper() and not shouted and parts[0] not in ("a", "i", "and", "or", "not")
    spelled = spellings(typed)
    for number, (word, stem) in enumerate(zip(parts, stems(parts), strict=True)):
        if len(word) > 1 or not is_unspaced(word):
            written = spelled.get(word, word)
            yield Term("stem", (stem,), False, written), written in STOP_WORDS and not name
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
