"""Ranking, filters and the past, through the library."""

import json

import pytest

from cortex_git import LimitExceeded
from tests.support import write


def paths(hits):
    return [hit.path for hit in hits]


def test_nodes_with_every_word_come_first(kb):
    write(kb.root, "often.md", "rotation " * 30)
    write(kb.root, "both.md", "A key and a rotation. " + "filler " * 300)
    for number in range(5):
        write(kb.root, f"common-{number}.md", "A key.")
    hits = kb.query("keys rotating")
    assert paths(hits)[:2] == ["both.md", "often.md"]
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert paths(kb.query("keys rotating", limit=2, offset=1)) == paths(hits)[1:3]


def test_a_phrase_is_required_and_a_prefix_is_unstemmed(kb):
    write(kb.root, "a.md", "The deployment needs a signing key.")
    write(kb.root, "b.md", "We deploy the key before signing.")
    assert paths(kb.query('deploy "signing key"')) == ["a.md"]
    assert paths(kb.query("deploym*")) == ["a.md"]


def test_a_backdated_write_changes_a_moment_that_was_already_searched(kb):
    kb.create_node("One", "Zebra.", date="2024-01-01")
    kb.create_node("Two", "Zebra.", date="2024-03-01")
    assert len(kb.query("zebra", at="2024-06")) == 2
    kb.create_node("Three", "Zebra.", date="2024-02-01")
    assert len(kb.query("zebra", at="2024-06")) == 3


def test_only_a_folder_that_someone_chose_is_searched(kb):
    kb.create_node("Soup", "Lentils.", date="2024-01-10")
    kb.create_node("Stew", "Beans.", folder="recipes")
    assert [hit.title for hit in kb.query("nodes 2024 recipes")] == ["Stew"]


def test_a_title_outweighs_a_mention(kb):
    kb.create_node("Runbook", "See billing for the rest.")
    kb.create_node("Billing", "Invoices go out monthly.")
    assert [hit.title for hit in kb.query("billing")] == ["Billing", "Runbook"]


def test_the_past_has_what_was_since_removed_and_nothing_later(kb):
    auth = kb.create_node("Auth", "We use cookies.", tags=["old"], date="2024-01-01")
    gone = kb.create_node("Baking", "Cookies need butter.", date="2024-01-02")
    kb.update_node(auth.id, content="We use passkeys.", tags=["new"], date="2024-03-01")
    kb.delete_node(gone.id)
    assert kb.query("cookies") == []
    assert {hit.title for hit in kb.query("cookies", at="2024-02")} == {"Auth", "Baking"}
    assert [(hit.version, hit.snippet) for hit in kb.query("auth", at="2024-02")] == [(1, "We use cookies.")]
    assert kb.query("passkeys", at="2024-02") == []
    assert sorted(hit.title for hit in kb.query("cookies passkeys", ever=True)) == ["Auth", "Baking"]
    assert (kb.tags(at="2024-02"), kb.tags()) == ([("old", 1)], [("new", 1)])
    assert paths(kb.list_nodes(at="2024-02", tags=["old"])) == [auth.path]


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ({"tags": ["work"]}, ["a.md", "sub/b.md"]),
        ({"tags": ["Work", "#urgent"]}, ["a.md"]),
        ({"tags": ["wor"]}, []),
        ({"status": "DRAFT"}, ["a.md"]),
        ({"where": {"priority": "2"}}, ["a.md"]),
        ({"where": {"people": "ops", "done": True}}, ["sub/b.md"]),
        ({"folder": "sub/"}, ["sub/b.md"]),
    ],
)
def test_filters(kb, only, expected):
    write(kb.root, "a.md", "---\ntags: [work]\nstatus: draft\npriority: 2\n---\nNote #urgent\n")
    write(kb.root, "sub/b.md", '---\npeople: ["[[Ops]]", dev]\ndone: true\n---\nNote #work/deep\n')
    write(kb.root, "subway/c.md", "Note `#work`\n")
    assert paths(kb.list_nodes(**only)) == expected
    assert sorted(paths(kb.query("note", **only))) == expected


@pytest.mark.parametrize("text", ["", '"', "*", "a AND", "NEAR(", "'; DROP TABLE x", "_a_1", "\0", "^-:"])
def test_anything_is_a_query(kb, text):
    write(kb.root, "n.md", "Unrelated.")
    assert kb.query(text) == []


def test_a_query_has_a_limit(kb):
    with pytest.raises(LimitExceeded):
        kb.query("word " * 2000)


def test_the_shared_cases(kb, test_data):
    cases = json.loads((test_data / "cases" / "queries.json").read_bytes())
    for path, text in cases["notes"].items():
        write(kb.root, path, text)
    first = {case["query"]: next(iter(paths(kb.query(case["query"]))), None) for case in cases["queries"]}
    assert first == {case["query"]: case["first"] for case in cases["queries"]}


def test_the_shared_files(kb, test_data):
    cases = json.loads((test_data / "cases" / "files.json").read_bytes())
    for case in cases:
        write(kb.root, case["path"], case["text"])
    problems = {problem.path for problem in kb.status().problems}
    for case in cases:
        node, expected = kb.get_node(case["path"]), dict(case["expect"])
        assert (case["path"] in problems) == expected.pop("problem", False)
        if word := expected.pop("found_by", None):
            assert paths(kb.query(word)) == [case["path"]]
        assert {name: getattr(node, name) for name in expected} == expected
