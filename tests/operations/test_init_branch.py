"""`init --branch`: a project's memory, apart from its code."""

import shutil
import subprocess

import pytest

from cortex_git import Cortex, InvalidInput, RemoteUnreachable, WriteRefused
from tests.support import commit, git, git_bytes, write


@pytest.fixture
def project(repo, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    commit(repo, {"code.py": "good\n", "README.md": "The code's own page.\n"})
    commit(repo, {"code.py": "bad\n"})
    git(repo, "remote", "add", "origin", "../remote.git")
    git(repo, "push", "-q", "-u", "origin", "main")
    return repo


def memory(folder):
    return Cortex.init(folder / "memory", branch="memory")


def titles(kb):
    return sorted(node.title for node in kb.list_nodes())


def test_the_code_and_the_memory_leave_each_other_alone(project, tmp_path):
    head = git(project, "rev-parse", "HEAD")
    git(project, "config", "user.name", "Project Identity")
    write(project, ".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n").chmod(0o755)
    with memory(project) as kb:
        assert kb.create_node("Lesson").author == "Project Identity"
        assert kb.status().unpushed == 2
        assert kb.sync().upstream == "origin/memory" and kb.status().unpushed == 0
        assert git(project, "status", "--porcelain") == "" and git(project, "rev-parse", "HEAD") == head
        git(project, "reset", "--hard", "HEAD~1")
        git(project, "clean", "-fdx")
        git(project, "switch", "--detach")
        kb.create_node("Later")
        assert titles(kb) == ["Later", "Lesson"]
    remote = tmp_path / "remote.git"
    assert git(remote, "rev-parse", "main") == head and not git(
        remote, "merge-base", "main", "memory", check=False
    )


def test_work_trees_share_it_wherever_it_was_begun(project, tmp_path):
    for name in ("first", "second"):
        git(project, "worktree", "add", "-q", "--detach", tmp_path / name)
    with memory(tmp_path / "first") as kb:
        kb.create_node("Lesson")
    assert list((tmp_path / "first/memory").glob("nodes/*/lesson.md"))
    assert git(tmp_path / "first", "status", "--porcelain") == ""
    git(project, "worktree", "remove", "--force", tmp_path / "first")
    for opened in (Cortex.open(tmp_path / "second/memory"), memory(tmp_path / "second"), memory(project)):
        with opened as kb:
            assert titles(kb) == ["Lesson"] and kb.root == project / "memory"


@pytest.mark.parametrize("has_notes", [False, True])
def test_a_shallow_detached_clone_joins_it(project, tmp_path, has_notes):
    with memory(project) as kb:
        kb.update_node(kb.create_node("Lesson").id, append="More.")
        kb.sync()
        git(tmp_path, "clone", "-q", "--depth=1", (tmp_path / "remote.git").as_uri(), "ci")
        git(tmp_path / "ci", "switch", "--detach")
        if has_notes:
            write(tmp_path, "ci/memory/Mine.md", "Written before.")
        with memory(tmp_path / "ci") as ci:
            assert titles(ci) == (["Mine"] if has_notes else ["Lesson"])
            ci.create_node("From CI")
            ci.sync()
            assert ci.get_node("lesson").version == 2
        kb.sync()
        assert titles(kb) == ["From CI", "Lesson", *["Mine"] * has_notes]


def test_purge_rewrites_only_the_memory(project, tmp_path):
    commit(project, {"code.py": "hunter2hunter2\n"})
    git(project, "push", "-q")
    git(project, "worktree", "add", "-q", tmp_path / "other")
    remote, before = tmp_path / "remote.git", git(project, "for-each-ref")
    with memory(project) as kb:
        kb.create_node("Leak", "hunter2hunter2")
        kb.sync()
        for command in kb.purge(text="hunter2hunter2").push:
            subprocess.run(command, shell=True, cwd=kb.root, check=True, capture_output=True)
    assert b"hunter2" not in git_bytes(remote, "log", "-p", "memory")
    assert git(project, "for-each-ref") == before
    assert git(remote, "rev-parse", "main") == git(project, "rev-parse", "HEAD")


def test_unpushed_notes_outlive_the_folder_and_a_move_of_the_project(project):
    with memory(project) as kb:
        kb.create_node("Lesson")
    git(project, "clean", "-ffdx")
    assert not (project / "memory").exists()
    memory(project).close()
    moved = shutil.move(project, project.with_name("moved"))
    with Cortex.open(moved / "memory") as kb:
        assert titles(kb) == ["Lesson"] and not kb.status().pending


def test_what_cannot_work_is_refused_and_leaves_nothing(project, tmp_path):
    git(project, "push", "-q", "origin", "main:feature")
    for error, branch in ((WriteRefused, "main"), (WriteRefused, "feature"), (InvalidInput, "a..b")):
        with pytest.raises(error):
            Cortex.init(project / "memory", branch=branch)
    git(project, "remote", "set-url", "origin", tmp_path / "gone.git")
    with pytest.raises(RemoteUnreachable):
        memory(project)
    assert not (project / "memory").exists() and not list(project.glob(".git/cortex-bases/*"))
    with pytest.raises(WriteRefused, match="no git repository"):
        memory(tmp_path)


def test_a_project_can_get_its_remote_later(repo, tmp_path):
    with memory(repo) as kb:
        assert kb.status().unpushed is None
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    git(repo, "remote", "add", "hub", tmp_path / "remote.git")
    with memory(repo) as kb:
        assert kb.sync().pushed
    with pytest.raises(WriteRefused, match="on the branch memory"):
        Cortex.init(repo / "memory", branch="other")
