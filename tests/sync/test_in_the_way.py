"""What could stop an unattended sync for good: filters, awkward names, and strays where files arrive."""

import os
import sys

import pytest

from cortex_git import Cortex
from cortex_git.errors import HistoryRewritten, RemoteUnreachable, StorageError, WriteRefused
from cortex_git.storage.worktree.transaction import Transaction
from tests.support import commit, git, write
from tests.sync.test_sync import TEXT, files, meet

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and `tr`")
RULE = {".gitattributes": "secret/** filter=crypt\n"}


def encrypt(*bases):
    for base in bases:
        for direction in ("clean", "smudge"):
            git(base.root, "config", f"filter.crypt.{direction}", "tr A-Za-z N-ZA-Mn-za-m")


@linux
def test_files_with_a_filter_arrive_through_it(pair, remote):
    a, b = pair({})
    encrypt(a, b)
    for change in (RULE | {"secret/k.md": "One.\n", "secret/old.md": "Old.\n"}, {"secret/old.md": None}):
        commit(a.root, change)
        b.create_node("Mine")
        meet(a, b)
    commit(a.root, {"secret/k.md": "Two.\n"})
    meet(a, b)
    assert files(b)["secret/k.md"] == "Two.\n" and git(remote, "show", "main:secret/k.md") == "Gjb."

    commit(a.root, {"secret/k.md": "Three.\n"})
    a.sync()
    write(b.root, "secret/k.md", "Typed.\n")
    with pytest.raises(WriteRefused, match="filter"):
        b.sync()
    assert files(b)["secret/k.md"] == "Typed.\n"


@linux
def test_a_sync_that_fails_after_decrypting_records_no_plain_text(pair, remote, monkeypatch):
    a, b = pair({})
    encrypt(a, b)
    commit(a.root, RULE | {"secret/k.md": "One.\n"})
    a.sync()
    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr(Transaction, "_write_journal", lambda *_: os.stat(b.root / "missing"))
        b.sync()
    assert b.record() == []
    meet(a, b)
    assert "One." not in git(remote, "log", "-p", "main")


@linux
def test_plain_text_is_not_pushed_to_a_path_that_the_remote_has_begun_to_encrypt(pair, remote):
    a, b = pair({})
    encrypt(a, b)
    commit(a.root, RULE)
    a.sync()
    write(b.root, "secret/k.md", "Swordfish.\n")
    for _ in range(2):
        with pytest.raises(WriteRefused, match=r"secret/k\.md a git filter"):
            b.sync()
    assert "Swordfish" not in git(remote, "log", "-p", "main")


@linux
def test_names_that_are_not_utf8_travel_and_merge(pair):
    name, other = os.fsdecode(b"caf\xe9.md"), os.fsdecode(b"d\xe9/n.txt")
    a, b = pair({})
    commit(a.root, {name: TEXT, other: "x\n"})
    b.create_node("Mine")
    meet(a, b)
    commit(a.root, {name: "a\n" + TEXT, other: None})
    commit(b.root, {name: TEXT + "b\n"})
    meet(a, b)
    assert files(b)[name] == "a\n" + TEXT + "b\n" and other not in files(b)
    commit(a.root, {name: "a\n"}), commit(b.root, {name: "b\n"})
    meet(a, b)
    assert {"a\n", "b\n"} < set(files(b).values())


@linux
def test_a_name_that_is_too_long_here_is_shortened(pair, remote, tmp_path):
    a, b = pair({})
    blob = git(a.root, "hash-object", "-w", "--stdin", stdin=b"text\n")
    git(a.root, "update-index", "--add", "--cacheinfo", f"100644,{blob},{'語' * 100}.md")
    git(a.root, "commit", "-qm", "From a Mac")
    git(a.root, "push", "-q")
    with Cortex.clone(remote, tmp_path / "third") as c:
        b.sync(), c.sync()
        assert files(b) == files(c) == {f"{'語' * 66}-{blob[:8]}.md": "text\n"}


def test_strays_make_way_where_a_file_and_a_folder_want_one_name(pair):
    a, b = pair({"was/n.md": "1\n", ".gitignore": "private.md\n"})
    git(a.root, "rm", "-rq", "was")
    commit(a.root, {"data/n.md": "2\n", "was": "3\n", "empty": "4\n"})
    a.sync()
    write(b.root, "data", "mine\n"), write(b.root, "was/in/private.md", "private\n")
    (b.root / "empty").mkdir()
    b.sync(), b.sync(), a.sync()
    assert files(b) == files(a) | {"data-local": "mine\n", ".was-local/in/private.md": "private\n"}
    assert "private\n" not in files(a).values()


def test_settings_that_git_was_told_to_overlook_stay(pair):
    a, b = pair({".obsidian/workspace.json": "old\n"})
    commit(a.root, {".obsidian/workspace.json": "theirs\n", "n.md": TEXT})
    a.sync()
    git(b.root, "update-index", "--skip-worktree", ".obsidian/workspace.json")
    write(b.root, ".obsidian/workspace.json", "mine\n")
    b.sync()
    assert files(b) == {".obsidian/workspace.json": "mine\n", "n.md": TEXT}


def test_another_address_neither_loses_the_remote_nor_hides_its_rewrite(pair, remote, tmp_path):
    _, b = pair({"secret.md": "text\n"})
    git(remote, "update-ref", "refs/heads/main", "main~")
    with pytest.raises(RemoteUnreachable):
        b.sync(tmp_path / "slip.git")
    for address in (None, remote.as_uri()):
        with pytest.raises(HistoryRewritten):
            b.sync(address)
    assert "secret.md" not in git(remote, "ls-tree", "main")


def test_comments_in_a_field_that_both_sides_changed_are_kept(pair):
    text = "---\ntags:\n  - x\n{}n: 1{}\nt: '{}'\n---\n".format
    a, b = pair({"n.md": text("", "", "same")})
    write(a.root, "n.md", text("  # why a\n  - a\n", " # from a # too", "a #no comment"))
    write(b.root, "n.md", text("  - b # why b\n", " # from b", "b"))
    meet(a, b)
    merged = files(b)["n.md"]
    assert all(
        merged.count(each) == 1 for each in ("why a", "why b", "from a", "too", "from b", "no comment")
    )
    assert b.get_node("n").tags == ["x", "a", "b"]


def test_what_either_side_ignores_stays_private(pair, remote):
    a, b = pair({".gitignore": "*.tmp"})
    for base, name in ((a, "a"), (b, "b")):
        commit(base.root, {".gitignore": f"*.tmp\n{name}-diary.md"})
        write(base.root, f"{name}-diary.md", "Private.\n")
    for base in (a, b, a, b):
        base.sync()
    assert "diary" not in git(remote, "ls-tree", "main")
    assert sorted(files(a)[".gitignore"].split()) == ["*.tmp", "a-diary.md", "b-diary.md"]


def test_the_driver_commits_no_markers_that_status_would_not_list(pair):
    a, b = pair({".github/guide.md": "old\n"})
    commit(a.root, {".github/guide.md": "a\n"}), commit(b.root, {".github/guide.md": "b\n"})
    a.sync()
    git(b.root, "pull", "--no-rebase", check=False)
    assert git(b.root, "diff", "--name-only", "--diff-filter=U") == ".github/guide.md"
