"""The exact questions and the second clock, as typed on the command line."""

import pytest

from tests.cli.conftest import cortex  # noqa: F401
from tests.support import commit

# ruff: noqa: F811


def test_a_quoted_phrase_keeps_its_signs(kb):
    commit(
        kb.root, {"a.md": "Keep replicas <= 3.\n", "b.md": "> Replicas\n> <=3\n"}, at="2024-01-01T00:00:00Z"
    )
    commit(kb.root, {"a.md": "Keep replicas >= 3.\n"}, at="2024-02-01T00:00:00Z")
    assert [hit.path for hit in kb.query('"replicas <= 3"')] == ["b.md"]
    hit = next(hit for hit in kb.query('"replicas <= 3"', ever=True) if hit.path == "a.md")
    assert hit.version == 1 and [span.valid_until.month for span in hit.spans] == [2]
    assert len(kb.query('"replicas 3"')) == 2 and not kb.query('"replicas < 3"', ever=True)


@pytest.mark.parametrize("words", ["list", "log", "grep x", "when x"])
def test_a_cut_list_says_how_many_more_there_are(cortex, kb, words):
    commit(kb.root, {f"{number}.md": "x\n" for number in range(5)})
    assert "3 more" in cortex.run(*words.split(), "--limit", "2").stderr
    assert "more" not in cortex.run(*words.split(), "--limit", "5").stderr


def test_a_slip_in_a_condition_or_a_column_is_pointed_out(cortex, kb):
    commit(kb.root, {"a.md": "level:: 2\n"})
    assert "write >=" in cortex.run("list", "--where", "level=>1").stderr
    assert (
        cortex.run("list", "--columns", "level,levle").stderr == 'None of these nodes has a field "levle".\n'
    )


def test_the_move_to_postgres_with_the_keys_typed_by_hand(cortex, kb, tmp_path):
    others = {"mysql.md": "An old engine.\n", "postgres.md": "A new engine.\n"}
    commit(kb.root, {"db.md": "We store in [[mysql]].\n", **others}, at="2024-01-05T12:00:00Z")
    later = "---\ntrue_from: 2024-03-01\n---\nWe store in [[postgres]].\n"
    commit(kb.root, {"db.md": later}, at="2024-03-20T12:00:00Z")
    reads = ("show db", "grep store", "links db", "blame db", "graph db", "query store", "recall store")
    for words in reads:
        for clock, said, unsaid in (("--at", "mysql", "postgres"), ("--true-at", "postgres", "mysql")):
            shown = cortex(*words.split(), clock, "2024-03-10")
            assert said in shown and unsaid not in shown, words
        assert "mysql" in cortex(*words.split(), "--true-at", "2024-03-10", "--at", "2024-03-15")
    cortex("export", tmp_path / "true", "--true-at", "2024-03-10")
    assert (tmp_path / "true/db.md").read_text() == later
    assert "from 2024-03-01" in cortex("history", "db")
