"""A text is found in frontmatter in every spelling that YAML reads as it, with PyYAML as the oracle."""

import random

import pytest
import yaml

from cortex_git.notes.spellings import WORD, Spellings


def erased(text, secret):
    data = text.encode()
    for start, end in reversed(Spellings(secret).spans(data)):
        data = data[:start] + WORD.encode() + data[end:]
    return data.decode()


@pytest.mark.parametrize("style", [None, '"', "'", "|", ">"])
def test_whatever_an_emitter_writes(style):
    chance, checked = random.Random(0), 0
    for _ in range(300):
        letters = chance.choice(
            [" \n'ab", " \t\n\r\x85\u2028\u2029\xa0\0\x1b'\"\\/#:é日😀ab", " \n\u2028\\é"]
        )
        secret = f"sk{''.join(chance.choices(letters, k=chance.randrange(12)))}9"
        header = yaml.safe_dump(
            {"é": {"keys": [f"x {secret} y", secret]}},
            default_style=style,
            default_flow_style=chance.random() < 0.3,
            allow_unicode=chance.random() < 0.7,
            width=chance.randint(5, 40),
            line_break=chance.choice(["\n", "\r\n"]),
        )
        # In a narrow column PyYAML may write what it does not read back.
        if yaml.safe_load(header)["é"]["keys"] != [f"x {secret} y", secret]:
            continue
        checked += 1
        # What is written as it is needs no finding.
        cleaned = erased(f"---\n{header}---\n", secret).replace(secret, WORD)
        assert yaml.safe_load(cleaned[4:-4]) == {"é": {"keys": [f"x {WORD} y", WORD]}}, header
    assert checked > 200


@pytest.mark.parametrize(
    ("secret", "written", "left"),
    [
        ("sk/live", r'k: "\x73\u006B\/\U0000006cive!"', f'k: "{WORD}!"'),
        ("sk-live", 'k: "sk-\\\n    live"', f'k: "{WORD}"'),
        ("one two", "a: &x one\n  two # why\nb: *x", f"a: &x {WORD} # why\nb: *x"),
        ("one\ntwo", "k: |\n  zero\n  one\n  two\nz: 1", f"k: |\n  zero\n  {WORD}\nz: 1"),
        ("one\ntwo", r'k: "one\r\ntwo"', f'k: "{WORD}"'),
        ("one\u2028two", r'"one\Ltwo": 1', f'"{WORD}": 1'),
        ("sk-😀", r'k: "sk-\ud83d\ude00"', f'k: "{WORD}"'),
        ("one\u2028two", 'a: b: c\nk: "one\\Ltwo"', f'a: b: c\nk: "{WORD}"'),
    ],
)
def test_what_people_write(secret, written, left):
    assert erased(f"\ufeff---\n{written}\n---\nbody", secret) == f"\ufeff---\n{left}\n---\nbody"


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("one two", "---\nm:\n  a: one\n  two: 2\n---\n"),
        ("one two", "---\na: 1\n---\none\ntwo\n"),
        ("one two", "---\na: |\n  one\n  two\n---\n"),
        ("sk-live", "---\na: '\\x73k-live'\n---\n"),
    ],
)
def test_what_only_looks_like_it_stays(secret, text):
    assert erased(text, secret) == text
