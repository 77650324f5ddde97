"""Which languages a text is in, and the stems of its words in each.

Every word has its English stem whatever these functions say, so a wrong guess loses no match.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

from cortex_git.notes.language_table import LANGUAGES
from cortex_git.notes.words import STOP_WORDS, fold, spellings, stem_in

# Beside a text's main language, another needs so many stop words of its own, which are this share of all words.
_SECOND = 4
_SECOND_SHARE = 0.02
# A few words may fit several languages equally.
_MOST_TIED = 3
_ACCENTED = "[ß-öø-ɏ]"


@cache
def stop_words(language: str) -> frozenset[str]:
    """A language's stop words, with their accents and without. So "schön" is none, although "schon" is."""
    listed = LANGUAGES[language].stop_words
    return frozenset(listed.split()) | frozenset(fold(listed).split())


@cache
def _languages_by_stop_word() -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, language in LANGUAGES.items():
        for word in set(fold(language.stop_words).split()):
            found.setdefault(word, []).append(name)
    return found


@cache
def _all_stop_words() -> frozenset[str]:
    return frozenset(_languages_by_stop_word())


@cache
def _written_in(script: str) -> list[str]:
    return [name for name, language in LANGUAGES.items() if script in language.script.split()]


@lru_cache(4096)
def _script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]


def detect(text: str, words: Sequence[str]) -> list[str]:
    """The languages other than English of a text with these folded words, by its stop words."""
    known, distinct = _languages_by_stop_word(), set(words)
    stops = distinct & _all_stop_words()
    # Those that only English has, such as "the", count twice.
    english = len(STOP_WORDS & distinct) + len((STOP_WORDS & distinct) - stops)
    own = {word for word in stops - STOP_WORDS if len(word) > 1 or not word.isascii()}
    scripts = set() if text.isascii() else {_script(word[0]) for word in distinct if not word.isascii()}
    if not scripts and len(own) < _SECOND and english >= len(stops) and (english or text.isascii()):
        return []
    votes = Counter(name for word in stops for name in known[word])
    accents = set(re.findall(_ACCENTED, text.lower()))
    found: list[str] = []
    for script in sorted({"LATIN", *scripts}):
        names = _written_in(script)
        if script == "LATIN" and not accents:
            names = [name for name in names if name in votes]
        # Letters count for less than a word, since a name brings its own into any language.
        scores = {
            name: votes[name] + 0.5 * bool(accents and accents.issubset(LANGUAGES[name].accents))
            for name in names
        }
        left = {word for word in own if _script(word[0]) == script}
        best = max(scores.values(), default=0)
        if script != "LATIN":
            found += sorted(names, key=lambda name: -len(left & stop_words(name)))[:1]
        elif best > english and (left or accents):
            found += [name for name in names if scores[name] == best][:_MOST_TIED]
        for name in sorted(names, key=lambda name: -scores[name]):
            if len(left) < _SECOND:
                break
            proof = left & stop_words(name)
            if len(proof) >= _SECOND and sum(map(proof.__contains__, words)) >= _SECOND_SHARE * len(words):
                found.append(name)
            if name in found:
                left -= proof
    return list(dict.fromkeys(found))


def stem(language: str, word: str) -> str | None:
    """The folded stem of a word as `spellings` gives it; None if it is not in the language's script."""
    return stem_in(language, word) if _script(word[0]) in LANGUAGES[language].script.split() else None


def stemmed(language: str, text: str, words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each of a text's folded words that can be of a language, with its stem there."""
    spelled = spellings(text)
    return ((word, found) for word in words if (found := stem(language, spelled.get(word, word))))
