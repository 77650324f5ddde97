"""Repositories that libgit2 cannot handle work all the same: SHA-256, reftable, and split and sparse indexes."""

import itertools
import os

import pytest

from cortex_git import Busy, Cortex, InvalidPath, StorageError, WriteRefused
from cortex_git.storage.git.by_command import RulesByCommand
from cortex_git.storage.worktree import locks
from tests.support import commit, git, git_bytes, write

SECRET = "hunter2"
VERSION = tuple(map(int, git(".", "version").split()[2].split(".")[:2]))


@pytest.fixture(params=["--object-format=sha256", "--ref-format=reftable"])
def form(request):
    """The option of `git init` that makes such a repository."""
    if ((2, 45) if "reftable" in request.param else (2, 34)) > VERSION:
        pytest.skip(f"this git is too old for {request.param}")
    return request.param


@pytest.fixture
def base(form, tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", form, "base")
    write(tmp_path, "base/old.md", "From before.\n")
    with Cortex.init(tmp_path / "base") as kb:
        yield kb


def assert_clean(root):
    assert git(root, "status", "--porcelain") == ""
    git(root, "fsck", "--strict")


def test_reads_and_writes(base, tmp_path):
    root = base.root
    base.create_node("Plan", "One.\n", path="a/plan.md")
    base.create_node("Beside", path="a.md")
    write(root, "a/b/typed.md", "Typed.\n")
    assert base.query("typed")[0].commit is None
    base.update_node("Plan", content="Wrong.\n")
    base.undo()
    base.move_node("Plan", "c/plan.md")
    base.delete_node("typed")
    write(tmp_path, "source/in.md", "Imported.\n")
    base.import_from(tmp_path / "source")
    assert git(root, "ls-files").split() == [".cortex.toml", "a.md", "c/plan.md", "in.md", "old.md"]
    assert base.get_node("Plan", at=git(root, "rev-parse", "HEAD")).content == "One.\n"
    assert git(root, "reflog", "-1", "--format=%gs", "HEAD").startswith("cortex: import")
    assert base.doctor().ok
    assert_clean(root)


def test_sync_purge_and_replay(base, form, tmp_path):
    root, remote = base.root, tmp_path / "remote"
    git(tmp_path, "init", "-q", "--bare", "-b", "main", form, remote)
    base.create_node(
        "Plan", f"One.\n\nThe key is {SECRET}.\n\nThree.\n", path="plan.md", message=f"Add {SECRET}"
    )
    base.sync(remote)
    with Cortex.clone(remote, tmp_path / "other") as other:
        other.update_node("Plan", append="Four.")
        other.sync()
        write(root, "plan.md", (root / "plan.md").read_text().replace("One.", "First."))
        base.sync()
        assert base.get_node("Plan").content.split()[::6] == ["First.", "Four."]
        other.create_node("Unsent")

        git(root, "tag", "-a", "-m", f"With {SECRET}", "v1")
        for number in (1, 2):
            write(root, "old.md", f"{SECRET} {number}\n")
            git(
                root,
                "stash",
                "push",
                "-q",
                "-m",
                f"stash {number} of {SECRET}",
                at=f"202{number}-01-01T00:00Z",
            )
        stashes = git(root, "stash", "list", "--date=raw")
        assert base.purge(text=SECRET).left == []
        mark = git(root, "show", "stash@{1}:old.md").removesuffix(" 1")
        assert git(root, "stash", "list", "--date=raw") == stashes.replace(SECRET, mark)
        assert SECRET.encode() not in git_bytes(root, "cat-file", "--batch-all-objects", "--batch")
        assert SECRET not in git(root, "reflog", "--all")

        git(root, "push", "-q", "--force", "origin", "main")
        other.sync(replay=True)
        assert other.get_node("Unsent") and SECRET not in git(other.root, "log", "-p")
        assert_clean(other.root)
    assert_clean(root)


def test_a_project_in_such_a_format_takes_a_base_on_a_branch(form, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", form, "remote.git")
    git(tmp_path, "init", "-q", "-b", "main", form, project := tmp_path / "project")
    commit(project, {"code.py": "pass\n"})
    git(project, "remote", "add", "origin", tmp_path / "remote.git")
    git(project, "push", "-q", "origin", "main")
    with Cortex.init(project / "memory", branch="memory") as kb:
        made = kb.create_node("Lesson").commit
        kb.sync()
    assert git(tmp_path / "remote.git", "rev-parse", "memory") == made


@pytest.mark.skipif(VERSION < (2, 34), reason="this git is too old for SHA-256")
@pytest.mark.parametrize("is_empty", [True, False])
def test_a_remote_with_the_other_kind_of_ids_is_named(kb, tmp_path, is_empty):
    other = "sha1" if len(git(kb.root, "rev-parse", "HEAD")) == 64 else "sha256"
    git(tmp_path, "init", "-q", "-b", "main", f"--object-format={other}", remote := tmp_path / "remote")
    if not is_empty:
        commit(remote, {"a.md": "Ay.\n"})
    with pytest.raises(StorageError, match="SHA-1 and the other SHA-256"):
        kb.sync(remote)


def test_a_write_gives_way_to_git(base, monkeypatch):
    root, repository = base.root, base._store.repository
    head, first = git(root, "rev-parse", "HEAD", "HEAD~").split()
    assert not repository.move_branch("refs/heads/main", first, first, "stale", pytest.fail)
    git(root, "branch", "other")
    assert not repository.move_branch("refs/heads/other", head, first, "elsewhere", pytest.fail)

    monkeypatch.setattr(locks, "GIT_PATIENCE", 0)
    (lock := repository.branch_lock("refs/heads/main")).touch()
    with pytest.raises(Busy, match=lock.name):
        base.update_node("old", append="More.")
    lock.unlink()
    assert_clean(root)

    git(root, "revert", "--no-commit", commit(root, {"new.md": "New.\n"}))
    with pytest.raises(WriteRefused, match="middle of a revert"):
        base.update_node("old", append="More.")


def test_rules_that_change_are_obeyed_at_once(base):
    base.create_node("One", folder="secret")
    write(base.root, "secret/.gitattributes", "*.md filter=crypt\n")
    with pytest.raises(WriteRefused, match="filter=crypt"):
        base.create_node("Two", folder="secret")


@pytest.mark.parametrize(
    "command", ["sparse-checkout set --cone --sparse-index in", "update-index --split-index"]
)
def test_a_split_or_sparse_index(kb, tmp_path, command):
    if VERSION < (2, 35) and "sparse" in command:
        pytest.skip("this git has no such command")
    root = kb.root
    commit(root, {"in/a.md": f"First {SECRET}.\n", "out/b.md": "Bee.\n"})
    git(tmp_path, "clone", "-q", root, "other")
    git(tmp_path / "other", "config", "receive.denyCurrentBranch", "updateInstead")
    commit(tmp_path / "other", {"in/theirs.md": "Theirs.\n", "out/b.md": "Bee, more.\n"})
    git(root, *command.split())
    write(root, "in/typed.md", "Typed.")
    assert kb.get_node("typed").content == "Typed." and not kb.status().problems
    assert kb.update_node("a", append="More.").version == 2
    git(root, *command.split())
    write(root, ".git/hooks/pre-commit", "#!/bin/sh\ngit diff --cached --name-only >.git/seen\n").chmod(0o755)
    kb.update_node("a", append="Hooked.")
    assert (root / ".git/seen").read_text() == "in/a.md\n"
    git(root, *command.split())
    with Cortex.open(root, propose="bot") as bot:
        bot.update_node("a", append="Proposed.", created_by="agent:bot")
    assert kb.accept("bot") and "Proposed." in (root / "in/a.md").read_text()
    git(root, *command.split())
    kb.sync(tmp_path / "other")
    assert kb.get_node("b").content == "Bee, more.\n" and (root / "in/theirs.md").exists()
    assert_clean(root)
    if "split" in command:
        git(root, *command.split())
        assert kb.purge(text=SECRET).left == []
        assert_clean(root)


def test_safecrlf_stops_nothing(repo):
    git(repo, "config", "core.autocrlf", "true")
    git(repo, "config", "core.safecrlf", "true")
    texts = {"mixed.md": "One.\r\nTwo.\n", "unix.md": "One.\nTwo.\n"}
    for path, text in texts.items():
        write(repo, path, text)
    Cortex.init(repo).close()
    for path, text in texts.items():
        assert git_bytes(repo, "show", f"HEAD:{path}") == b"One.\nTwo.\n"
        assert (repo / path).read_bytes() == text.encode()


def test_settings_that_only_git_finds(kb, tmp_path, monkeypatch):
    kb.create_node("Before")
    ignored = write(tmp_path, "ignored", "private/\n").as_posix()
    settings = write(tmp_path, "settings", f"[core]\nautocrlf = input\nexcludesFile = {ignored}\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    write(kb.root, "typed.md", "One.\r\n")
    kb.record()
    assert git_bytes(kb.root, "show", "HEAD:typed.md") == b"One.\n"
    with pytest.raises(InvalidPath, match="git ignores"):
        kb.create_node("Diary", folder="private")


@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
def test_conversions_by_command_are_gits(kb, autocrlf):
    root, store = kb.root, kb._store
    rules = ["", "text", "text=auto", "-text", "eol=crlf", "text=auto eol=lf", "ident"]
    texts = [b"a\nb\n", b"a\r\nb\n$Id: x $\r\n", b"a\r\n\0"]
    files = {
        f"{rule}-{number}-{state}": text
        for rule, (number, text), state in itertools.product(
            range(len(rules)), enumerate(texts), ("old", "new")
        )
    }
    commit(root, {path: "was\r\n" for path in files if "old" in path})
    git(root, "config", "core.autocrlf", autocrlf)
    write(root, ".gitattributes", "".join(f"{number}-* {rule}\n" for number, rule in enumerate(rules)))
    by_command = RulesByCommand(store.location, store.git, store.repository.settings)
    stored = {
        path: by_command.to_git(path, write(root, path, text).read_bytes()) for path, text in files.items()
    }
    git(root, "add", "-A")
    staged = {
        line.split()[3]: line.split()[1] for line in git(root, "ls-files", "--stage", "*-*").splitlines()
    }
    assert {path: store.repository.blob_id(data) for path, data in stored.items()} == staged
    for path in files:
        os.unlink(root / path)
    git(root, "checkout", "--", ".")
    assert all(
        by_command.to_disk(path, data) == (root / path).read_bytes()
        for path, data in stored.items()
        if "new" in path
    )
    by_command.close()


def test_every_past_target_of_a_ref_is_known(kb):
    first, second, third = (commit(kb.root, {}, message=str(number)) for number in range(3))
    git(kb.root, "-c", "core.logAllRefUpdates=false", "update-ref", ref := "refs/remotes/origin/main", first)
    assert kb._store.repository.past_targets(ref) == {first}
    for target in (third, second):
        git(kb.root, "update-ref", ref, target)
    assert kb._store.repository.past_targets(ref) == {first, second, third}
