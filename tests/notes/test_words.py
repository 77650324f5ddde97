"""What counts as a word, in every script."""

import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex_git.notes.words import fold, stems, words, words_from


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Call refresh_token(), v20.04!\r\n", "call refresh token v20 04"),
        ("CAFÉ Zürich Straße STRAẞE Søren Łódź İstanbul", "cafe zurich strasse strasse soren lodz istanbul"),
        ("Việt œuvre ﬁne Ｆｕｌｌ１", "viet oeuvre fine full1"),
        ("Ελλάδας ΕΛΛΑΔΑΣ Ёлка мой мои", "ελλαδασ ελλαδασ елка мой мои"),
        ("don't don’t donʼt", "don t don t don t"),
        ("soft\u00adware a\u00a0b a\u200bb Acme™ ├── x\ud800y", "software a b a b acme tm x y"),
        ("काम कीमा", "काम कीमा"),
        ("שָׁלוֹם كَتَبَ", "שלום كتب"),
        ("ship🚀now ❤️ 👍🏽", "ship 🚀 now ❤ 👍"),
        ("C C++ c# F# C++17 _C#_ Ｃ＋＋", "c c＋＋ c＃ f＃ c＋＋ 17 c＃ c＋＋"),
        ("abc++ [[c#heading]] doc# 1+1", "abc c heading doc 1 1"),
        ("用C++写召回率。好", "用 c＋＋ 写召 召回 回率 率 好"),
        ("がか ｶﾞｽ 한국어", "がか か ガス ス 한국 국어 어"),
        ("ดีมาก", "ดี ีม มา าก ก"),
    ],
)
def test_words(text: str, expected: str) -> None:
    assert words(text) == expected.split()
    assert words(unicodedata.normalize("NFD", text)) == expected.split()


def test_no_character_gives_a_word_that_the_index_would_split() -> None:
    text = "".join(map(chr, [*range(0x3400), *range(0xD700, 0xE100), *range(0xF900, 0x11000)]))
    found = words(text)
    assert all(re.fullmatch(r"[a-z0-9\x80-\U0010ffff]+", word) for word in found)
    assert " ".join(found).split() == found


def test_walking_a_folded_text_gives_the_same_words() -> None:
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices([*"ac1 +#-éßя召回🚀ดี\u0301", "c++"], k=12))
        assert [word for word, _ in words_from(fold(text), 0)] == words(text), text


def test_stems() -> None:
    assert stems(["authentication", "authenticate", "召回"]) == ["authent", "authent", "召回"]


def test_threads_may_stem_at_once() -> None:
    roots = [[f"t{thread}x{number}walk" for number in range(1000)] for thread in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(stems, [[root + "ing" for root in each] for each in roots])) == roots
