"""Whatever is written later, a search of the past gives what a search gave then."""

import random

from cortex_git import Cortex
from tests.support import commit

THEN = """
    zeppelin hangar thermostat authentication Postgres refreshToken boat harbour the of and Ada: war
    Fahrradversicherung книги 数据库
"""
# Each would change a guess, a stem, a stop word or a rarity, if the past could see it.
LATER = """
    zeppelin thermo thermometer authentcation postgresql versicherung submarine der die und ist war nicht
    книга и в на 数据 boats
"""
QUESTIONS = [
    "thermo",
    "authentcation",
    "postgresql token",
    "versicherung",
    "*meter",
    "книга",
    "die war zeppelin",
    "数据库在哪里",
    "when did Ada take the submarine from the harbour to the hangar?",
    'who has the "submarine zeppelin" boat?',
    "boat harbour in January",
    "what did I write on 5 January?",
    ["zeppelin hangar submarine", "boats"],
]


def write_notes(kb, chance, vocabulary, numbers, at):
    def text():
        link = f"[[n{chance.randrange(60)}]]" if chance.random() < 0.1 else ""
        return "\n\n".join(" ".join(chance.choices(vocabulary.split(), k=4)) for _ in range(3)) + f" {link}"

    return commit(kb.root, {f"n{number}.md": text() for number in numbers}, at=at)


def answers(kb, **when):
    return [
        (
            [(hit.path, hit.score, hit.snippet, hit.line, hit.via) for hit in kb.query(text, **when)],
            [(each.path, each.line, each.text) for each in kb.recall(text, budget=400, **when)],
        )
        for text in QUESTIONS
    ]


def test_a_past_answer_depends_on_nothing_later(kb):
    chance = random.Random(19)
    write_notes(kb, chance, THEN, range(40), "2024-01-05T12:00Z")
    then = answers(kb)
    assert [text for text, (hits, _) in zip(QUESTIONS, then, strict=True) if not hits] == ["*meter"]
    write_notes(kb, chance, LATER, range(20, 60), "2025-01-05T12:00Z")
    write_notes(kb, chance, LATER, range(5), "2025-06-05T12:00Z")
    # The tables of the past must hold the later text too, or this would prove little.
    assert answers(kb, at="2025-02") != then
    with Cortex.open(kb.root) as other:
        assert answers(other, at="2024-06") == answers(kb, at="2024-06") == then
        assert answers(kb, at="HEAD~2") == then
