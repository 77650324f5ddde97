"""`init`, and finding the base in use."""

import os
import shutil
from datetime import UTC, datetime

import pytest

from cortex_git import BaseNotFound, Cortex, StorageError, WriteRefused, to_json
from tests.support import commit, git, write

NOTES = {
    "created.md": b"---\ncreated: 2021-03-04T05:06:07Z\ndate: 2020-01-01\n---\nOne.\r\n",
    "sub/dated.md": b"\xef\xbb\xbf---\nDate: 2022-02-02 10:00:00 +0000\n---\nTwo.",
    "plain.md": b"Three \xff",
    "future.md": b"---\ndate: 2999-01-01\n---\n",
}


@pytest.fixture
def folder(tmp_path):
    for path, data in NOTES.items():
        os.utime(write(tmp_path / "old", path, data), (1_600_000_000, 1_600_000_000))
    return tmp_path / "old"


def test_migration_dates_each_note_and_loses_nothing(folder):
    notices = []
    assert Cortex.prepare(folder)[1:4] == (True, 4, 4)
    with Cortex.open(folder, notify=notices.append) as kb:
        nodes = {node.path: node for node in kb.list_nodes()}
        assert {path: node.raw for path, node in nodes.items()} == NOTES
        assert {(node.version, node.created_by) for node in nodes.values()} == {(1, "migration")}
        assert nodes["created.md"].valid_from == datetime(2021, 3, 4, 5, 6, 7, tzinfo=UTC)
        assert nodes["sub/dated.md"].valid_from == datetime(2022, 2, 2, 10, tzinfo=UTC)
        assert nodes["plain.md"].valid_from.timestamp() == nodes["future.md"].valid_from.timestamp() == 1.6e9
        assert not notices
        kb.get_node("created", at="2021")
        assert "guess" in notices[0]
    assert {path: (folder / path).read_bytes() for path in NOTES} == NOTES
    assert git(folder, "status", "--porcelain") == ""
    assert Cortex.prepare(folder)[1:4] == (False, 4, 0)


def test_many_notes_migrate_whole(tmp_path):
    for number in range(150):
        write(tmp_path / "many", f"{number}.md", f"Note {number}")
    assert Cortex.prepare(tmp_path / "many").migrated == 150
    assert git(tmp_path / "many", "status", "--porcelain") == git(tmp_path / "many", "fsck") == ""


def test_a_dry_run_writes_nothing(folder):
    before = sorted(folder.rglob("*"))
    assert Cortex.prepare(folder, dry_run=True)[1:4] == (True, 4, 4)
    assert sorted(folder.rglob("*")) == before


def test_a_repository_keeps_its_history(repo):
    commit(repo, {"a.md": "One."}, "2020-01-01T00:00:00Z")
    commit(repo, {"a.md": "Two."}, "2021-01-01T00:00:00Z")
    with Cortex.open(repo) as kb:
        before = kb.log()
    with Cortex.init(repo) as kb:
        assert kb.log() == before
        assert kb.get_node("a", at="2020-06").content == "One."


def test_an_embedded_base_touches_nothing_around_it(repo):
    commit(repo, {"README.md": "Code.", "memory/a.md": "Known."})
    write(repo, "README.md", "Changed.")
    write(repo, "staged.py", "pass")
    git(repo, "add", "staged.py")
    with pytest.raises(WriteRefused) as caught:
        Cortex.init(repo / "memory")
    assert "--embed" in caught.value.hint
    with Cortex.init(repo / "memory", embed=True) as kb:
        write(kb.root, "b.md", "Typed.")
        kb.update_node("a", append="More.")
        assert [(node.path, node.version) for node in kb.list_nodes()] == [("a.md", 2), ("b.md", 1)]
        log = kb.log()
    assert git(repo, "status", "--porcelain").split() == ["M", "README.md", "A", "staged.py"]
    shutil.rmtree(repo / ".git" / "cortex")
    with Cortex.open(repo / "memory") as kb:
        assert kb.log() == log


def test_an_obsidian_vault_names_files_by_title(folder):
    (folder / ".obsidian").mkdir()
    with Cortex.init(folder) as kb:
        assert kb.create_node("Key Rotation").path.endswith("/Key Rotation.md")


def test_the_base_in_use(kb, repo, monkeypatch):
    commit(repo, {"README.md": "Somebody's code."})
    monkeypatch.chdir(repo)
    with pytest.raises(BaseNotFound):
        Cortex.open()
    notices = []
    with Cortex.open(create=True, notify=notices.append) as fallback:
        assert fallback.root.name == "cortex-notes"
        assert "cortex-notes" in notices[0]
    (kb.root / "sub").mkdir()
    monkeypatch.chdir(kb.root / "sub")
    assert Cortex.open().root == kb.root
    monkeypatch.setenv("CORTEX_REPO", str(repo))
    assert (Cortex.open().root, Cortex.open(".").root) == (repo, kb.root)


def test_a_newer_format_is_refused(kb):
    write(kb.root, ".cortex.toml", "format = 2\n")
    with pytest.raises(StorageError, match="format 2"):
        Cortex.open(kb.root)


@pytest.mark.parametrize("damage", ["garbage", "truncate", "delete", "block"])
def test_the_index_is_disposable(kb, damage):
    kb.create_node("A", "One.")
    kb.update_node("A", content="Two.")
    before = to_json([kb.log(), kb.query("two")])
    kb.close()
    state = kb.root / ".git" / "cortex"
    if damage in ("delete", "block"):
        shutil.rmtree(state)
    if damage == "block":
        state.write_text("A file, where the index's folder should be.")
    for file in state.iterdir() if state.is_dir() else ():
        file.write_bytes(
            b"garbage" * 999 if damage == "garbage" else file.read_bytes()[: file.stat().st_size // 2]
        )
    assert to_json([kb.log(), kb.query("two")]) == before


def test_init_gives_the_merge_driver_each_ending_that_has_none(kb):
    (kb.root / ".git/info/attributes").write_text("*.md merge=cortex\n*.markdown merge=union\n")
    Cortex.prepare(kb.root)
    drivers = git(kb.root, "check-attr", "merge", "a.md", "a.markdown", "a.mdx").split()[2::3]
    assert drivers == ["cortex", "union", "cortex"]


def test_a_shallow_clone_says_that_it_is_cut(repo, tmp_path):
    for year in (2020, 2021, 2022):
        commit(repo, {"a.md": str(year)}, f"{year}-01-01T00:00:00Z")
    git(tmp_path, "clone", "-q", "--depth=2", repo.as_uri(), "shallow")
    notices = []
    with Cortex.open(tmp_path / "shallow", notify=notices.append) as kb:
        kb.get_node("a", at="2021-06")
        assert not notices
        assert kb.list_nodes(at="2020-06") == []
        assert "cut" in notices[0]
        git(kb.root, "fetch", "-q", "--unshallow")
        assert kb.get_node("a", at="2020-06").content == "2020"
