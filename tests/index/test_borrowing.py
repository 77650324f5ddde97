"""The past borrows the words of the versions that are still current, and no answer shows it."""

import random
import shutil

from cortex_git import Cortex
from tests.support import commit, git

WORDS = "zeppelin hangar thermostat harbour boats Fahrradversicherung книги #oak #elm [[n1]] [[n13]]"
QUESTIONS = ["zeppelin hangar", '"harbour boats"', "thermo", "zepelin", "versicherung", "книга", "boat*"]


def write_notes(kb, chance, numbers, month):
    files = {f"n{number}.md": " ".join(chance.choices(WORDS.split(), k=6)) for number in numbers}
    files["old.md"] = f"---\ntrue_until: 2024-0{month}-20\n---\nzeppelin"
    return commit(kb.root, files, at=f"2024-0{month}-01T12:00Z")


def answers(kb, first):
    moments = [{"at": "2024-01-15"}, {"at": first}, {"true_at": "2024-01-15"}, {"true_at": "now"}, {}]

    def hits(text, **moment):
        return [(each.path, each.version, each.score, each.snippet) for each in kb.query(text, **moment)]

    return [
        [[hits(text, **each) for text in QUESTIONS] + kb.tags(**each) for each in moments],
        kb.links("n1", at=first),
        kb.broken_links(),
        [(each.path, each.text) for each in kb.recall("zeppelin")],
        hits("hangar boats", ever=True),
    ]


def test_deleting_the_index_changes_no_answer_as_versions_come_and_go(kb, tmp_path):
    chance = random.Random(22)
    write_notes(kb, chance, range(12), 1)
    first = git(kb.root, "rev-parse", "HEAD")
    kb.index_present()
    steps = [
        lambda: None,
        lambda: write_notes(kb, chance, range(6, 15), 2),
        lambda: (kb.root / "n0.md").write_bytes(b"hangar by hand"),
        lambda: git(kb.root, "reset", "-q", "--hard", first),
        lambda: write_notes(kb, chance, range(12), 3),
    ]
    for number, step in enumerate(steps):
        step()
        kb.index_present()
        kept = answers(kb, first)
        copy = shutil.copytree(kb.root, tmp_path / f"copy{number}", ignore=shutil.ignore_patterns("cortex"))
        with Cortex.open(copy) as fresh:
            assert answers(fresh, first) == kept


def test_a_first_question_about_the_past_reads_only_what_has_changed_since(kb):
    chance = random.Random(22)
    write_notes(kb, chance, range(12), 1)
    write_notes(kb, chance, range(2), 2)
    kb.index_present()
    totals = []
    with Cortex.open(kb.root, progress=lambda what, done, total: totals.append(total)) as other:
        assert other.query("zeppelin", at="2024-01-15")
    assert set(totals) == {3}
