"""A deletion takes the node that was meant and says what it breaks, and a restore brings all of it back."""

import pytest

from cortex_git import AmbiguousNode, Cortex
from tests.support import commit, git


@pytest.mark.parametrize("name", ["Database", "database", "DATABASE"])
def test_a_file_name_does_not_settle_a_title_that_two_nodes_have(kb, name):
    first, second = kb.create_node("Database", "one\n"), kb.create_node("Database", "two\n")
    for remove in (kb.delete_node, kb.purge):
        with pytest.raises(AmbiguousNode, match=second.id):
            remove(name)
    assert kb.get_node("database").id == kb.delete_node("database.md").id == first.id


def test_a_shared_title_is_ambiguous_to_a_change_too(kb):
    kb.create_node("Database", path="Database.md"), kb.create_node("Database", path="other.md")
    with pytest.raises(AmbiguousNode):
        kb.update_node("Database", content="which?")


def test_a_deletion_names_the_links_that_it_breaks(kb):
    commit(kb.root, {"plan.md": "[[plan]]\n", "a.md": "[[plan]] [[plan]]\n", "in/b.md": "[p](../plan.md)\n"})
    notices = []
    with Cortex.open(kb.root, notify=notices.append) as base:
        base.delete_node("plan")
    assert notices == ["that breaks the links to it in a.md, in/b.md"]


@pytest.mark.parametrize("how", ["git"])
def test_a_restore_brings_back_its_picture(kb, how):
    commit(kb.root, {"trip.md": "![](pics/sea.png)\n"})
    commit(kb.root, {"pics/sea.png": b"\0sea", "pics/other.png": b"\0other"})
    for path in ("trip.md", "pics/sea.png"):
        (kb.root / path).unlink()
    if how != "by hand":
        commit(kb.root, {"pics/other.png": None}) if how == "git" else kb.record(deletions=True)
    kb.restore_node("trip")
    assert (kb.root / "pics/sea.png").read_bytes() == b"\0sea"
    assert (kb.root / "pics/other.png").exists() == (how != "git")
    assert git(kb.root, "status", "--porcelain") == ""


@pytest.mark.parametrize("deleted", [True, False])
def test_a_restore_links_to_where_files_are_now(kb, deleted):
    text = "[[{}#Top|it]] [p]({}.md) [[stays]] [[never]] ![]({}/sea.png)\n".format
    files = {"plan.md": "the plan\n", "stays.md": "s\n", "pics/n.md": "n\n", "pics/sea.png": b"\0"}
    commit(kb.root, files | {"a.md": text("plan", "plan", "pics")})
    kb.delete_node("a") if deleted else kb.update_node("a", content="no links\n")
    kb.move_node("plan", "old/roadmap.md"), kb.move_folder("pics", "media")
    kb.create_node("A stranger", path="plan.md")
    assert kb.restore_node("a", 1).content == text("roadmap", "old/roadmap", "media")
    assert not (kb.root / "pics").exists()


def test_a_version_from_another_folder_keeps_its_links(kb):
    commit(kb.root, {"a.md": "[b](b.md) [me](a.md) ![](p.png)\n", "b.md": "b\n", "p.png": b"\0"})
    kb.move_node("a", "in/c.md")
    moved = kb.get_node("c").content
    kb.update_node("c", content="other\n")
    assert kb.restore_node("c", 1).content == moved == "[b](../b.md) [me](c.md) ![](../p.png)\n"
