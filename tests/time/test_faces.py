"""The exact questions and the second clock, as typed on the command line."""

import pytest

from tests.cli.conftest import cortex  # noqa: F401
from tests.support import commit, git, write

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


@pytest.mark.parametrize("words", ["list", "log", "grep x", "when x", "query x"])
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


def test_filters_in_a_query_count_only_where_the_base_has_them(cortex, kb):
    files = {
        "run books/a.md": "---\nstatus: draft\nlevel: 1\n---\nDeploy with #ops. Got status:500.\n",
        "b.md": "---\nlevel: 2\n---\nDeploy by hand, as in tag:ops.\n",
        "bc.md": "Deploy -fast.\n",
    }
    commit(kb.root, files)
    expected = {
        "deploy tag:ops": "a", "deploy STATUS:Draft": "a", 'deploy path:"run books"': "a", "deploy path:b": "b",
        "status:500": "a", '"tag:ops"': "b", "tag:ops": "a", "deploy tag:ops path:b.md": "",
    }  # fmt: skip
    assert {text: "".join(hit.title for hit in kb.query(text)) for text in expected} == expected
    assert [each.title for each in kb.recall("deploy path:b.md")] == ["b"]
    assert "--not fast" in cortex.run("query", "deploy -fast").stderr
    shown = cortex("query", "deploy", "--sort", "level", "--reverse", "--columns", "title,level", "--csv")
    assert shown == "title,level\nb,2\na,1\nbc,\n"


def test_what_is_not_true_is_found_last_and_never_recalled(cortex, kb):
    commit(
        kb.root,
        {"z.md": "Much else is said here before the price.\n", "p.md": "Price: 10.\n"},
        at="2024-01-01T00:00:00Z",
    )
    commit(kb.root, {f"{n}.md": "---\ntrue_until: 2024-03-01\n---\nPrice price.\n" for n in range(3)})
    kb.update_node("p", content="Price: 12.\n", true_from="next year")
    assert [hit.path for hit in kb.query("price", limit=1)] == ["z.md"]
    assert cortex("query", "price").count("no longer true") == 3
    assert {each.path: each.version for each in kb.recall("price")} == {"p.md": 1, "z.md": 1}


def test_exact_text_is_found_in_what_joins_the_history_later(kb):
    commit(kb.root, {"a.md": "First words.\n"})
    git(kb.root, "checkout", "-qb", "side")
    commit(kb.root, {"b.md": "Sideways words.\n"})
    assert kb.count_nodes() == 2
    git(kb.root, "checkout", "-q", "-")
    assert len(kb.when("words")) == 1
    git(kb.root, "merge", "-q", "side")
    write(kb.root, "c.md", "Pending words.\n")
    assert len(kb.when("words")) == len(kb.grep("words")) == 3
