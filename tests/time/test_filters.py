"""Conditions on fields, words to leave out, and selecting by author, folder and period."""

import time

import pytest

from cortex_git import InvalidInput
from cortex_git.notes.inline_fields import inline_fields
from tests.support import commit, git, write

NOTES = {
    "a.md": "---\nseverity: 1\nreview: 2024-03-01\nOwner: Ada\n---\nDeploying with docker.\n",
    "b.md": "---\nseverity: 10\nreview: 2024-03-15T10:00:00\nowner: [Bo, '[[people/Cy|C. Y.]]']\n---\nA quiet day.\n",
    "c.md": "---\nseverity: high\nreview: someday\nowner:\n---\nNothing.\n",
    "d.md": "Text first.\n\n- owner:: Ada\n\nIt is [severity:: 2.5] today.\n\n```\nreview:: 2020-01-01\n```\n",
}


def names(nodes):
    return "".join(node.path[-4] for node in nodes)


def test_conditions(repo, base, notices):
    commit(repo, NOTES, "2024-04-01T00:00:00Z")
    commit(repo, {"e.md": "---\nseverity: 3\n---\n"}, "2024-05-01T00:00:00Z")
    expected = {
        "severity>=1": "abd", "severity > 2": "bd", "severity<2.5": "a", "severity<=2.5": "ad", "severity=10": "b",
        "severity!=1": "bcd", "severity=10.0": "b", "review<2024-03-15": "a", "review<=2024-03-15": "ab",
        "review>2024-03-01": "b", "review>=2024": "ab", "review<today": "ab", "review=2024-03": "ab", "review": "abc",
        "owner": "abd", "owner=": "c", "owner!=": "abd", "OWNER=ada": "ad", "owner=cy": "b", "owner!=bo": "acd",
        "title<c": "ab", "owner==Bo": "b",
    }  # fmt: skip
    for moment in ("2024-04", "HEAD~1"):
        assert {each: names(base.list_nodes(at=moment, where=[each])) for each in expected} == expected
    assert names(base.list_nodes(where=["severity>1", "severity<10"], limit=5)) == "de"
    assert names(base.list_nodes(where={"severity": 1})) == "a"
    assert not notices
    assert not base.list_nodes(where=["sevrity>1"]) and "sevrity" in notices[0]
    assert (
        names(base.list_nodes(where=["severity<z"]))
        == names(base.list_nodes(where=["review<soonish"]))
        == "c"
    )
    assert '"soonish" is no number or time' in notices[-1]
    commit(repo, {"f.md": "review:: 2999-01-01\n"})
    assert names(base.list_nodes(where=["review>in 3 days"])) == "f"
    for wrong in (">1", "severity>", "review<01/02/2024"):
        with pytest.raises(InvalidInput):
            base.list_nodes(where=[wrong])


def test_a_field_follows_later_edits_and_the_time_zone(repo, base, monkeypatch):
    commit(repo, NOTES)
    assert names(base.list_nodes(where=["severity>5"])) == "b"
    commit(repo, {"b.md": "none\n"})
    write(repo, "a.md", "---\nSeverity: 7\nreview: 2024-03-01\nGröße: 2\n---\n")
    assert names(base.list_nodes(where=["severity>5", "größe=2"])) == "a"
    if hasattr(time, "tzset"):
        for zone in ("AAA-12", "BBB+11"):
            with monkeypatch.context() as patch:
                patch.setenv("TZ", zone)
                time.tzset()
                assert names(base.list_nodes(where=["review=2024-03-01"])) == "a"
            time.tzset()


def test_sorting_puts_numbers_in_order_and_the_empty_last(repo, base):
    commit(repo, NOTES | {"e.md": "none"})
    assert names(base.list_nodes(sort="severity")) == "adbce"
    assert names(base.list_nodes(sort="review", reverse=True, limit=3, offset=1)) == "bad"
    assert base.list_nodes()[3].fields == {"owner": "Ada", "severity": 2.5}
    assert base.count_nodes(where=["owner"]) == 3 and base.count_nodes() == 5


def test_words_to_leave_out(repo, base):
    commit(repo, NOTES)
    assert names(base.list_nodes(without=["deploy", "quiet day"])) == "cd"
    assert names(base.list_nodes(without=["day quiet"])) == "abcd"
    assert names(base.query("ada", without=["docker"])) == "d"


def test_authors_folders_and_periods(repo, base):
    for day, author, files in (
        (1, "Ann Lee", {"ops/a.md": "one\n" * 5, "b.md": "two"}),
        (2, "Joanna", {"b.md": "three", "Ops/c.md": "four"}),
        (3, "Ann Lee", {"ops/a.md": None, "old/a.md": "one\n" * 5}),
    ):
        commit(repo, files)
        git(repo, "commit", "-q", "--amend", "--no-edit", f"--author={author} <test@example.org>",
            f"--date=2024-01-0{day}T12:00:00Z", at=f"2024-01-0{day}T12:00:00Z")  # fmt: skip
    assert names(base.log(author="ann")) == "aba"
    assert [each.path for each in base.log(folder="ops")] == ["old/a.md", "Ops/c.md", "ops/a.md"]
    assert names(base.log(folder="ops", author="JOANNA")) == "c"
    assert names(base.list_nodes(author="Ann Lee")) == "ba"
    assert names(base.list_nodes(author="ann", since="2024-01-02")) == "a"
    assert names(base.list_nodes(author="joanna", at="2024-01-01")) == ""
    assert names(base.list_nodes(until="2024-01-01")) == "ba"
    assert [each.text for each in base.grep("t", ever=True, author="Joanna")] == ["three"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("**Due date**:: 2024-01-02\r\n", {"Due date": "2024-01-02"}),
        ("> - [ ] with:: [[A]], [[B]]\n", {"with": ["[[A]]", "[[B]]"]}),
        ("Met [who:: [[Ada]]] and (who:: Bo).", {"who": ["[[Ada]]", "Bo"]}),
        ("std::vector, f :: Int, `[a:: b]` and\nempty:: \n", {}),
    ],
)
def test_inline_fields(text, fields):
    assert inline_fields(text.encode()) == fields
