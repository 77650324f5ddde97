"""The writes of many nodes, where they meet credentials, hooks, proposals, sync and the past."""

import pytest

from cortex_git import (
    Cortex,
    HookRefused,
    InvalidInput,
    NodeNotFound,
    SecretRefused,
    StaleVersion,
    WriteRefused,
)
from tests.operations.test_credentials import TOKEN
from tests.operations.test_hooks import NO_TODO, hook, state
from tests.support import commit, git, write


@pytest.fixture
def notices():
    return []


@pytest.fixture
def kb(kb, notices):
    with Cortex.open(kb.root, notify=notices.append) as heard:
        yield heard


@pytest.fixture
def remote(kb, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    kb.sync(tmp_path / "remote.git")
    return tmp_path / "remote.git"


@pytest.mark.parametrize(
    "settings",
    [
        {".obsidian/daily-notes.json": '{"template": "private/diary"}'},
        {"logseq/config.edn": '{:default-templates {:journals "day"}}'},
    ],
    ids=["obsidian", "logseq"],
)
def test_a_teammates_settings_cannot_make_a_private_note_the_days_template(kb, remote, notices, settings):
    commit(kb.root, {".gitignore": "private/\n"})
    write(kb.root, "private/diary.md", "- Day\n  template:: day\n\t- Dear diary\n")
    kb.sync()
    git(remote.parent, "clone", "-q", remote, "other")
    commit(remote.parent / "other", {".gitignore": "", **settings})
    git(remote.parent / "other", "push", "-q")
    kb.sync()
    day = kb.today("Hello.")
    assert "Hello." in day.content and "Dear diary" not in git(kb.root, "log", "--all", "--patch")
    assert any("template private/diary.md waits" in each for each in notices)
    kb.delete_node(day.path)
    kb.record("private/diary.md")
    assert "Dear diary" in kb.today("Hello.").content


def test_an_agents_batch_takes_no_waiver(kb):
    with pytest.raises(WriteRefused, match="an agent"), kb.batch(created_by="agent:bot"):
        kb.create_node("Key", TOKEN, allow_secret=True)
    assert kb.list_nodes() == []


def test_a_dry_run_foretells_that_a_hand_edit_is_in_the_way(kb):
    commit(kb.root, {"a.md": "#x\n"})
    write(kb.root, "a.md", f"#x {TOKEN}\n")
    before = state(kb)
    for dry_run in (True, False):
        with pytest.raises(SecretRefused):
            kb.retag("x", "y", dry_run=dry_run)
    assert len(kb.retag("x", "y", dry_run=True, allow_secret=True)) == 1 and state(kb) == before


def test_a_move_names_a_refused_edit_once_and_its_waiver_covers_its_own_files(kb, notices):
    commit(kb.root, {"t/a.md": "A\n"})
    hook(kb, NO_TODO)
    write(kb.root, "other.md", "TODO\n")
    kb.move_folder("t", "u")
    assert sum("other.md" in each for each in notices) == 1
    write(kb.root, "u/a.md", "A TODO\n")
    with pytest.raises(HookRefused):
        kb.move_node("a", "b.md")
    kb.move_node("a", "b.md", no_verify=True)
    kb.update_node("b", append="TODO", no_verify=True)
    write(kb.root, "v/c.md", "TODO\n")
    kb.move_folder("v", "w", no_verify=True)
    assert git(kb.root, "status", "--porcelain") == "?? other.md"


def test_a_proposed_move_leaves_the_permissions_of_the_users_files(kb):
    commit(kb.root, {"a.md": "A\n", "b.md": "B\n"})
    (kb.root / "b.md").chmod(0o600)
    before = state(kb)
    with Cortex.open(kb.root, propose="bot") as bot:
        bot.delete_node("b")
        bot.move_node("a", "b.md")
    assert state(kb) == before


def test_a_restored_link_follows_a_node_that_cannot_have_its_old_path(kb):
    first = commit(kb.root, {"t/a.md": "[B](b.md)\n", "t/b.md": "B\n"})
    kb.move_node("b", "u/b.md")
    write(kb.root, "t/b.md/kept.txt", "In the way.")
    kb.restore_folder("t", at=first)
    assert [link.target_path for link in kb.links("a").outgoing] == [kb.list_nodes()[1].path]


def test_a_remote_that_takes_only_the_main_branch_fails_no_sync(kb, remote, notices):
    write(remote, "hooks/update", '#!/bin/sh\ntest "$1" = refs/heads/main\n').chmod(0o755)
    with Cortex.open(kb.root, propose="bot") as bot:
        bot.create_node("Proposed")
    kb.create_node("Mine")
    assert kb.sync().pushed == 1 and git(remote, "rev-parse", "main") == git(kb.root, "rev-parse", "HEAD")
    assert any('the proposal "bot" was not synced' in each for each in notices)
    assert [each.name for each in kb.proposals()] == ["bot"] and kb.status().unpushed == 1
    (remote / "hooks/update").unlink()
    kb.sync()
    assert kb.status().unpushed == 0


def test_a_run_counts_a_change_that_another_branch_made_first(kb):
    commit(kb.root, {"a.md": "A\n", "b.md": "B\n"}, at="2024-01-01T00:00:00Z")
    git(kb.root, "switch", "-qc", "topic")
    both = commit(kb.root, {"a.md": "A2\n", "b.md": "B2\n"}, at="2024-01-02T00:00:00Z")
    git(kb.root, "switch", "-q", "-")
    commit(kb.root, {"a.md": "A2\n"}, at="2024-01-03T00:00:00Z")
    git(kb.root, "merge", "--no-edit", "topic", at="2024-01-04T00:00:00Z")
    assert kb.run_of(both).nodes == len(kb.diff_changes(both)) == 2


def test_a_json_array_is_refused_as_that(kb, tmp_path):
    with pytest.raises(InvalidInput, match="is a JSON array"):
        kb.import_from(write(tmp_path, "memory.json", '\ufeff[\n  {"type": "entity", "name": "A"}\n]\n'))


def test_a_purge_tells_two_merged_nodes_apart_and_names_the_other(kb):
    old, kept = kb.create_node("Old", "Private.\n"), kb.create_node("Kept", "Public.\n")
    kb.merge_nodes("old", "kept")
    report = kb.purge("kept", dry_run=True)
    assert report.id == kept.id and old.id in report.left[0]
    report = kb.purge("Old")
    assert report.id == old.id and kept.id in report.left[0]
    assert "Public." in kb.get_node("kept").content and not git(kb.root, "log", "--", old.path)


def test_undoing_a_restored_folder_takes_its_canvases_back_too(kb):
    first = commit(kb.root, {"t/a.md": "A\n", "c.canvas": '{"nodes": [{"type": "file", "file": "t/a.md"}]}'})
    kb.move_node("a", "t/b.md")
    before = git(kb.root, "rev-parse", "HEAD^{tree}")
    kb.restore_folder("t", at=first)
    kb.undo()
    assert git(kb.root, "rev-parse", "HEAD^{tree}") == before


def test_mv_sync_and_restore_all_keep_a_sites_addresses(kb, remote):
    links, moved = "[a](../post/) [b](/blog/post/)\n", "[a](../../news/story/) [b](/news/story/)\n"
    commit(kb.root, {"hugo.toml": "", "content/blog/post.md": "Post\n", "content/blog/x.md": links})
    kb.sync()
    with Cortex.clone(remote, remote.parent / "other") as other:
        write(other.root, "content/blog/y.md", links)
        other.sync()
    kb.move_node("post", "content/news/story.md")
    kb.sync()
    assert kb.get_node("x").content == kb.get_node("y").content == moved
    kb.update_node("x", content="Gone.")
    assert kb.restore_node("x", 1).content == moved


def test_deleting_a_duplicate_after_its_merge_spares_the_joined_node(kb):
    kb.create_node("Old", "One.\n")
    kept = kb.create_node("Kept", "Two.\n")
    kb.merge_nodes("old", "kept")
    with pytest.raises(NodeNotFound, match='merged into "Kept"'):
        kb.delete_node("Old")
    assert kb.delete_node("Kept").id == kept.id


def test_a_purge_during_a_batch_is_named_as_the_cause(kb):
    kb.create_node("A", "A private word.\n")
    with Cortex.open(kb.root) as other, pytest.raises(StaleVersion, match="a purge"), kb.batch():
        kb.create_node("B")
        other.purge(text="private")
        kb.update_node("b", append="More.")
    assert [node.title for node in kb.list_nodes()] == ["A"] and kb.doctor().ok
