"""The second clock: when a fact was true, as against when the base held it."""

import pytest

from cortex_git import Cortex, InvalidTime, NodeNotFound
from cortex_git.index import truth
from cortex_git.index.filters import Filters, select
from tests.support import commit, git


def said(kb, true_at, at=None):
    """What the only node says, which every kind of read must agree on."""
    listed = [node.content.strip() for node in kb.list_nodes(true_at=true_at, at=at)]
    if not listed:
        with pytest.raises(NodeNotFound, match="was true on"):
            kb.get_node("db", true_at=true_at, at=at)
        return None
    assert [kb.get_node("db", true_at=true_at, at=at).content.strip()] == listed
    assert kb.grep(listed[0].split("\n")[0], true_at=true_at, at=at)
    return listed[0]


def by_hand(repo, day, text, **keys):
    header = "".join(f"{name}: {value}\n" for name, value in keys.items())
    return commit(
        repo, {"db.md": (f"---\n{header}---\n" if keys else "") + text + "\n"}, f"2024-{day}T12:00:00Z"
    )


def test_the_move_to_postgres_before_and_after_a_sync(kb, tmp_path):
    kb.create_node("DB", "MySQL", date="2024-01-05", tags=["old"])
    kb.update_node("db", content="Postgres", tags=["new"], true_from="2024-03-01", date="2024-03-20")
    git(tmp_path, "clone", "-q", kb.root, "other")
    with Cortex.open(tmp_path / "other") as other:
        for base in (kb, other):
            assert base.get_node("db", at="2024-03-10").content == "MySQL"
            assert [said(base, day) for day in ("2023", "2024-02-29", "2024-03-01", "2024-03-10", "now")] == [
                None, "MySQL", "Postgres", "Postgres", "Postgres",
            ]  # fmt: skip
            assert (
                said(base, "2024-03-10", at="2024-03-15") == said(base, "2024-03-10", at="HEAD~1") == "MySQL"
            )
            assert (
                said(base, "2024-03-10", at="HEAD") == "Postgres"
                and said(base, "2024-02", at="HEAD") == "MySQL"
            )
            assert base.tags(true_at="2024-03-10") == [("new", 1)]
            assert base.list_nodes(true_at="2024-03-10", tags=["new"], where=["true_from"])
    assert b"true_from: 2024-03-01\n" in kb.get_node("db").raw


def test_a_later_edit_is_true_from_its_own_time_and_a_correction_redates(repo, base):
    by_hand(repo, "01-05", "MySQL")
    by_hand(repo, "03-20", "Postgres")
    by_hand(repo, "03-21", "Postgres", true_from="2024-03-01")
    by_hand(repo, "03-25", "Postgres 16", true_from="2024-03-01")
    assert [said(base, f"2024-03-{day}") for day in ("02", "24", "26")] == [
        "Postgres",
        "Postgres",
        "Postgres 16",
    ]
    by_hand(repo, "04-01", "Postgres 16", true_from="2024-03-05")
    assert [said(base, f"2024-03-{day}") for day in ("02", "06")] == ["MySQL", "Postgres 16"]
    assert said(base, "2024-03-02", at="2024-03-30") == "Postgres"


def test_an_end_that_is_set_later_ends_every_wording(repo, base):
    by_hand(repo, "01-05", "MySLQ")
    by_hand(repo, "03-10", "MySQL")
    by_hand(repo, "03-20", "MySQL", true_until="2024-03-01")
    assert [said(base, day) for day in ("2024-02", "2024-03-05", "2024-03-15", "now")] == [
        "MySLQ",
        None,
        None,
        None,
    ]
    assert said(base, "2024-03-15", at="2024-03-19") == "MySQL"
    assert base.get_node("db").truth == "expired" and base.get_node("db", at="2024-03-15").truth is None


def test_next_years_price_does_not_hide_this_years(kb):
    def true_now():
        def question(view):
            return view.rows(select(view, truth.true_then(view, view.moment(None)), Filters()))

        return [row.number for row in kb._store.read(question)]

    kb.create_node("DB", "4%")
    assert true_now() == [1]
    assert kb.update_node("db", content="5%", true_from="next year").truth == "upcoming"
    assert kb.update_node("db", content="5 %").truth == "upcoming"
    assert (said(kb, "now"), said(kb, "next year"), true_now()) == ("4%", "5 %", [1])
    kb.delete_node("db")
    assert (said(kb, "now"), said(kb, "next year"), true_now()) == (None, None, [])


def test_what_was_undone_was_never_true_and_a_restore_is_true_from_its_own_time(kb):
    kb.create_node("DB", "MySQL", date="2024-01-05", true_from="2023-01-01")
    kb.update_node("db", content="Oracle", date="2024-02-01")
    assert said(kb, "2024-03") == "Oracle"
    kb.undo()
    assert (said(kb, "2024-03"), said(kb, "2024-03", at="2024-04")) == ("MySQL", "Oracle")
    kb.undo(git(kb.root, "rev-parse", "HEAD"))
    assert said(kb, "2024-03") == "Oracle"
    kb.restore_node("db", 1)
    assert (said(kb, "2024-03"), said(kb, "now")) == ("Oracle", "MySQL")


def test_an_undo_that_keeps_a_later_change(kb):
    kb.create_node("DB", "MySQL\n\nis\n\nours\n", date="2024-01-05")
    wrong = kb.update_node("db", replace=("MySQL", "Oracle"), date="2024-02-01")
    kb.update_node("db", append="Backed up.", date="2024-03-01")
    kb.undo(wrong.commit)
    assert said(kb, "2024-02-15") == "MySQL\n\nis\n\nours"
    assert said(kb, "2024-03-15") == "MySQL\n\nis\n\nours\nBacked up."


def test_writing_the_keys(kb):
    node = kb.create_node("DB", "x", true_from="2024-01", true_until="2024-06-01")
    assert node.metadata == {"true_from": "2024-01-01", "true_until": "2024-06-01"}
    assert "true_until" in kb.update_node("db", true_from="2024-02-01").metadata
    assert kb.update_node("db", true_from="2024-07-01").metadata == {"true_from": "2024-07-01"}
    assert (
        kb.update_node("db", true_from="2024-07-01T09:30:00Z").true_from.isoformat()
        == "2024-07-01T09:30:00+00:00"
    )
    assert kb.update_node("db", true_from="").metadata == {}
    for wrong in ({"true_from": "soon"}, {"true_from": "2024", "true_until": "2023"}):
        with pytest.raises(InvalidTime):
            kb.update_node("db", **wrong)
    with pytest.raises(InvalidTime):
        kb.list_nodes(true_at="HEAD")


def test_a_key_that_names_no_time_is_pointed_out(repo, base, notices):
    by_hand(repo, "01-05", "MySQL", true_until="soon")
    assert said(base, "now") == "MySQL" and "db.md" in notices[0]
