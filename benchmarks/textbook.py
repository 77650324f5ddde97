"""Textbook BM25 with one language's Snowball stemmer, for search to be compared with."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import mean

import snowballstemmer

STEMMERS = {"en": "english", "de": "german", "ru": "russian", "ar": "arabic"}
_K1 = 0.9
_B = 0.4


def answerer(folder: Path, language: str) -> Callable[[str], list[str]]:
    """Gives the names of the ten best notes in a folder."""
    stemmer = snowballstemmer.stemmer(STEMMERS[language])

    def stems(text: str) -> list[str]:
        return stemmer.stemWords(re.findall(r"\w+", text.lower()))

    notes = {file.stem: stems(file.read_text("utf-8")) for file in sorted(folder.glob("*.md"))}
    average = mean(map(len, notes.values()))
    postings = defaultdict(Counter)
    for name, note in notes.items():
        for stem in note:
            postings[stem][name] += 1

    def answer(text: str) -> list[str]:
        scores = Counter()
        for holders in (postings[stem] for stem in dict.fromkeys(stems(text))):
            rarity = math.log(1 + (len(notes) - len(holders) + 0.5) / (len(holders) + 0.5))
            for name, count in holders.items():
                scores[name] += rarity * count / (count + _K1 * (1 - _B + _B * len(notes[name]) / average))
        return [name for name, _ in scores.most_common(10)]

    return answer
