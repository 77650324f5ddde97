"""The one tokeniser, so that the index, queries and snippets agree on what a word is."""

from __future__ import annotations

import re
import threading
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from string import ascii_letters, digits
from typing import cast

_LOWER = bytes(
    ord(char.lower()) if char.isalnum() or char in "+#" else ord(" ") for char in map(chr, range(128))
) + bytes(range(128, 256))
_NO_SIGNS = bytes.maketrans(b"+#", b"  ")
# FTS5 would split `c++` and `c#` at ASCII signs. Each pattern opens with its sign, which `re` finds quickly.
_SIGNS = (
    (b"+", rb"\+\+(?<=(?<![a-z0-9])[cg]\+\+)", "＋＋".encode()),
    (b"#", rb"#(?<=(?<![a-z0-9])[cfjq]#)(?![a-z#])", "＃".encode()),
)
# Blanking these first leaves most English notes pure ASCII, and cuts Chinese into short runs.
_COMMON_PUNCTUATION = "’‘“”—–…。，"
_RUN = r"[^\0-\x7f。，][^\0-\x7f。，]*"

# What Unicode's decompositions leave alone, or split although it is a letter in its own right.
_FOLDS = {
    "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th",
    "й": "й", "ї": "ї", "ў": "ў", "♯": "#", "ʼ": " ", "…": " ", "\u200b": " ", "\ufffd": " ", "\u0640": "",
}  # fmt: skip
# Accents, the optional vowels of Hebrew and Arabic, variation selectors and skin tones.
_OPTIONAL_MARKS = (
    (0x0300, 0x06FF), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF), (0x20D0, 0x20FF), (0xFE00, 0xFE2F),
    (0x1F3FB, 0x1F3FF), (0xE0100, 0xE01EF),
)  # fmt: skip
# Han, kana, Hangul, Thai, Lao, Tibetan, Myanmar and Khmer, where spaces do not mark off words.
_UNSPACED = (
    (0x3005, 0x9FFF), (0xAC00, 0xD7FF), (0x0E00, 0x109F), (0x1100, 0x11FF), (0x1780, 0x17FF),
    (0xF900, 0xFAFF), (0x20000, 0x3FFFF),
)  # fmt: skip

_STOP_WORDS = """
    a about am an and any are as at be been being but by can could did do does doing for from had has have
    having he her here hers him his how i if in into is it its me my nor not of on or our ours shall she
    should so some such than that the their theirs them then there these they this those to too us very was
    we were what when where which while who whom whose why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# From a capital that begins a word inside a name, as in `refreshToken` or `HTTPServer`, to the name's end.
_HUMP = r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z0-9].)(?=[a-z][a-z]))[A-Za-z0-9]*"
_NAME_PART = r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+"

_CACHED = 1 << 16
_LONGEST_CACHED = 40


def words(text: str) -> list[str]:
    """The folded words of a text, in order.

    A run of an unspaced script gives one word for each character: that character and the next, if any.
    So every substring is a phrase, and every character begins a word.
    """
    folded = fold(text)
    if folded.isascii():
        return folded.split()
    found: list[str] = []
    for chunk in folded.split():
        if chunk.isascii():
            found.append(chunk)
        else:
            found += _split_short(chunk) if len(chunk) <= _LONGEST_CACHED else _split(chunk)
    return found


def stem(word: str) -> str:
    """A word's English stem."""
    return _STEMS[word]


def stems(words: Sequence[str]) -> list[str]:
    """The English stem of each word."""
    return list(map(_STEMS.__getitem__, words))


@lru_cache(2 * _CACHED)
def stem_in(language: str, word: str) -> str:
    """A word's stem by Snowball's rules for a language, folded."""
    return (len(word) <= _LONGEST_CACHED and "".join(words(_stem(word, language)))) or "".join(words(word))


def spellings(text: str) -> dict[str, str]:
    """Those folded words of a text that lost accents of Latin or Arabic letters, with them. Stemmers need these."""
    if text.isascii():
        return {}
    lower = unicodedata.normalize("NFC", text).replace("İ", "i").lower()
    written = (word for word in dict.fromkeys(re.findall(r"\w+", lower)) if re.search("[ß-ɏآ-ئ]", word))
    return {fold(word): word for word in written}


def inner_words(text: str) -> Iterator[tuple[str, int]]:
    """The folded words inside a text's camelCase names, each with where it starts."""
    for hump in re.finditer(_HUMP, text):
        before = text[max(hump.start() - _LONGEST_CACHED, 0) : hump.start()]
        start = hump.start() - len(before) + len(before.rstrip(ascii_letters + digits))
        # What is longer is encoded data.
        if hump.end() - start < 2 * _LONGEST_CACHED:
            yield from ((word, start + offset) for word, offset in _name_parts(text[start : hump.end()]))


@lru_cache(_CACHED)
def _name_parts(name: str) -> list[tuple[str, int]]:
    parts = [(part[0].lower(), part.start()) for part in re.finditer(_NAME_PART, name)]
    # An id made of random letters falls into scraps.
    return [part for part in parts if len(part[0]) > 1] if len(name) >= 2.5 * len(parts) else []


def is_unspaced(word: str) -> bool:
    """Whether a word is one or two characters out of a longer run, as in Chinese or Thai."""
    return _kind(word[0]) == "u"


def fold(text: str) -> str:
    """The text without case and accents, and with a space for each character that is part of no word."""
    if not text.isascii():
        for char in _COMMON_PUNCTUATION:
            text = text.replace(char, " ")
    if not text.isascii():
        text = re.sub(_RUN, _fold_match, text)
    data = text.encode().translate(_LOWER)
    for sign, pattern, kept in _SIGNS:
        if sign in data:
            data = re.sub(pattern, kept, data)
    return data.translate(_NO_SIGNS).decode()


def uneven_runs(text: str) -> list[re.Match[str]]:
    """The stretches of a text that `fold` makes longer or shorter."""
    runs = () if text.isascii() else re.finditer(_RUN, text)
    return [run for run in runs if len(_fold_match(run)) != len(run[0])]


def unfold(uneven: Sequence[re.Match[str]], positions: Sequence[int]) -> list[int]:
    """Where rising positions in a folded text lie in the text itself, given its `uneven_runs`."""
    found: list[int] = []
    shift = 0
    for run in uneven:
        if len(found) == len(positions):
            break
        start, length = run.start() - shift, len(_fold_match(run))
        while len(found) < len(positions) and (position := positions[len(found)]) <= start + length:
            inside = position - start
            found.append(run.start() + (inside if inside < 0 else _longest_prefix(run[0], inside)))
        shift += len(run[0]) - length
    return found + [position + shift for position in positions[len(found) :]]


def chunk_at(folded: str, start: int) -> str:
    """A folded text from a position to the next space."""
    # No one looks for a longer word, and the next space may be megabytes away.
    return folded[start : start + 256].partition(" ")[0]


def words_from(folded: str, start: int) -> Iterator[tuple[str, int]]:
    """The words of a folded text from a position on, each with its end; none if that is inside a word."""
    if start and _kind(folded[start - 1]) == "w" == _kind(folded[start]):
        return
    while start < len(folded):
        if folded[start] == " ":
            start += 1
            continue
        if is_unspaced(folded[start]):
            word = _split_short(folded[start : start + 2])[0]
            yield word, start + len(word)
            start += 1
            continue
        chunk = chunk_at(folded, start)
        word = chunk if chunk.isascii() else _split_short(chunk)[0]
        start += len(word)
        yield word, start


def _longest_prefix(run: str, length: int) -> int:
    """How much of a run folds to at most this length."""
    return bisect_right(range(len(run) + 1), length, key=lambda end: len(_fold_run(run[:end]))) - 1


def _fold_match(run: re.Match[str]) -> str:
    text = run[0]
    return _fold_short(text) if len(text) <= _LONGEST_CACHED else _fold_run(text)


def _fold_run(run: str) -> str:
    # Composed twice, since half-width kana and their voicing marks can join only once they are widened.
    return unicodedata.normalize("NFC", "".join(map(_fold_char, unicodedata.normalize("NFC", run))))


@lru_cache(_CACHED)
def _fold_char(char: str) -> str:
    if char.isascii():
        return char
    if char.lower() in _FOLDS:
        return _FOLDS[char.lower()]
    category = unicodedata.category(char)
    if category == "Cf" or (category in ("Mn", "Me", "Sk") and _within(char, _OPTIONAL_MARKS)):
        return ""
    if category == "Nd":
        return str(unicodedata.decimal(char))
    parts = unicodedata.normalize("NFKD", char).casefold()
    if parts == char:
        return char if category[0] in "LMN" or _is_emoji(char) else " "
    folded = unicodedata.normalize("NFC", "".join(map(_fold_char, parts)))
    # ™ and ½ are no part of the word that they follow.
    return f" {folded} " if category in ("So", "No") and len(folded) > 1 else folded


def _within(char: str, ranges: tuple[tuple[int, int], ...]) -> bool:
    return any(first <= ord(char) <= last for first, last in ranges)


def _is_emoji(char: str) -> bool:
    # The whole block counts, so that emoji newer than this Python's tables are found too.
    if "\U0001f000" <= char <= "\U0001faff":
        return True
    return unicodedata.category(char) == "So" and char >= "←" and not "─" <= char <= "▟"


@lru_cache(_CACHED)
def _kind(char: str) -> str:
    """A folded character's class: space, (s)ign, (e)moji, (u)nspaced or part of a (w)ord."""
    if char == " ":
        return char
    return "s" if char in "＋＃" else "e" if _is_emoji(char) else "u" if _within(char, _UNSPACED) else "w"


def _split(chunk: str) -> tuple[str, ...]:
    found: list[str] = []
    for part in re.finditer("w+s*|u+|[es]", "".join(map(_kind, chunk))):
        run = chunk[part.start() : part.end()]
        if part[0][0] == "u":
            found += map(str.__add__, run, run[1:])
            found.append(run[-1])
        else:
            found.append(run)
    return tuple(found)


class _Stems(dict[str, str]):
    """A cache that `map` reads at the speed of a plain dictionary."""

    def __missing__(self, word: str) -> str:
        if len(word) > _LONGEST_CACHED:
            return word
        if len(self) >= 2 * _CACHED:
            self.clear()
        found = self[word] = _stem(word) if word.isascii() else word
        return found


def _stem(word: str, language: str = "english") -> str:
    return _stemmer(language, threading.get_ident())(word)


@lru_cache(256)
def _stemmer(language: str, thread: int) -> Callable[[str], str]:
    """Threads must not share a stemmer, so each has its own."""
    import snowballstemmer

    stemmer = snowballstemmer.stemmer(language)
    # PyStemmer's cache would only repeat ours.
    stemmer.maxCacheSize = 0
    return cast("Callable[[str], str]", stemmer.stemWord)


_fold_short = lru_cache(_CACHED)(_fold_run)
_split_short = lru_cache(_CACHED)(_split)
_STEMS = _Stems()
