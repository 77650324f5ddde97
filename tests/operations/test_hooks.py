"""The repository's hooks bind cortex as they bind `git commit`."""

import os
import sys

import pytest

from cortex_git import Cortex, HookRefused, WriteRefused
from tests.support import commit, git, write

STAGED = "git diff --cached --name-only --diff-filter=d -- '*.md'"
NO_TODO = "if git diff --cached | grep -q '^+.*TODO'; then echo 'no TODO,'; echo please >&2; exit 1; fi"
NO_TODO_ON_DISK = f'for f in $({STAGED}); do grep -q TODO "$f" && echo "no TODO, | please" && exit 1; done; :'
SHOUT = f'for f in $({STAGED}); do sed s/quiet/LOUD/ "$f" > .git/tmp; cat .git/tmp > "$f"; done'


def hook(kb, script, name="pre-commit", folder=".git/hooks"):
    write(kb.root, f"{folder}/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def state(kb):
    files = [file for file in kb.root.rglob("*") if ".git" not in file.parts]
    contents = {file: (file.stat().st_mode, file.is_file() and file.read_bytes()) for file in files}
    return git(kb.root, "rev-parse", "HEAD"), git(kb.root, "status", "--porcelain"), contents


@pytest.mark.parametrize("script", [NO_TODO, NO_TODO_ON_DISK, f"{SHOUT}; git add -A; {NO_TODO}"])
def test_a_refused_write_changes_nothing(kb, script):
    commit(kb.root, {"a.md": "quiet\n"})
    write(kb.root, "a.md", "quiet, by hand\n").chmod(0o600)
    write(kb.root, "pic.png", "picture")
    hook(kb, script)
    before = state(kb)
    for attempt in (
        lambda: kb.create_node("B", "quiet TODO ![[pic.png]]", path="new/b.md"),
        lambda: kb.update_node("a", append="TODO"),
    ):
        with pytest.raises(HookRefused, match=r"pre-commit .*: no TODO, \| please"):
            attempt()
        assert state(kb) == before
    with pytest.raises(WriteRefused, match="agent"):
        kb.update_node("a", append="TODO", no_verify=True, created_by="agent:x")
    assert kb.update_node("a", append="TODO", no_verify=True).version == 3


def test_a_refused_deletion_or_import_changes_nothing(kb, tmp_path):
    commit(kb.root, {"in/a.md": "A\n"})
    (kb.root / "in/a.md").chmod(0o600)
    write(tmp_path, "source/b.md", "B\n")
    hook(kb, "exit 3")
    before = state(kb)
    for attempt in (lambda: kb.delete_node("a"), lambda: kb.import_from(tmp_path / "source")):
        with pytest.raises(HookRefused, match="status 3"):
            attempt()
        assert state(kb) == before
    assert kb.import_from(tmp_path / "source", no_verify=True).nodes == 1


def test_a_refused_hand_edit_is_named_and_blocks_nothing(kb):
    for name in "abcde":
        write(kb.root, f"{name}.md", "TODO ![[c.png]]" if name == "c" else name)
    write(kb.root, "c.png", "picture")
    hook(kb, f"echo run >> .git/runs; {NO_TODO}")
    notices = []
    with Cortex.open(kb.root, notify=notices.append) as base:
        base.create_node("N", path="n.md")
    assert any("c.md" in each and "no TODO" in each for each in notices)
    assert git(kb.root, "status", "--porcelain").split() == ["??", "c.md", "??", "c.png"]
    assert [each.path for each in kb.status().waiting] == ["c.md"]
    (kb.root / ".git/runs").unlink()
    kb.update_node("n", append="More.")
    assert (kb.root / ".git/runs").read_text() == "run\n"
    for attempt in (lambda: kb.record("c.md"), lambda: kb.update_node("c", replace=("TODO", "done"))):
        with pytest.raises(HookRefused, match=r"c\.md"):
            attempt()
    kb.record("c.md", no_verify=True)
    assert git(kb.root, "status", "--porcelain") == ""


def test_what_a_hook_reformats_and_stages_is_committed(kb):
    write(kb.root, "a.md", "quiet\n")
    write(kb.root, "private.txt", "mine")
    hook(kb, f"{SHOUT}; git add -A")
    assert kb.create_node("B", "quiet", path="b.md").content.strip() == "LOUD"
    assert git(kb.root, "show", "HEAD:a.md") == "LOUD"
    assert git(kb.root, "status", "--porcelain") == "?? private.txt"
    assert kb.status().pending == []


def test_what_it_does_not_stage_is_left_as_a_hand_edit(kb):
    hook(kb, SHOUT)
    assert kb.create_node("B", "quiet", path="b.md").content.strip() == "quiet"
    assert [each.content.strip() for each in kb.status().pending] == ["LOUD"]


def test_a_hook_that_mends_and_fails_never_lets_the_old_text_in(kb):
    write(kb.root, "a.md", "quiet\n")
    write(kb.root, "b.md", "fine\n")
    hook(kb, f'bad=$(grep -l quiet $({STAGED})); {SHOUT}; test -z "$bad"')
    assert [each.path for each in kb.record()] == ["b.md"]
    assert [each.content for each in kb.record()] == ["LOUD\n"]


def test_commit_msg_can_refuse_and_add_a_trailer(kb):
    git(kb.root, "config", "core.hooksPath", ".hooks")
    hook(kb, "exit 1")
    hook(kb, 'grep -q ^docs: "$1" && echo "Change-Id: I1" >> "$1"', "commit-msg", ".hooks")
    with pytest.raises(HookRefused, match="commit-msg"):
        kb.create_node("A")
    node = kb.create_node("A", message="docs: add\n\nCreated-By: me", run="r")
    assert (node.message, node.created_by, node.run) == ("docs: add\n\nCreated-By: me", "user", "r")
    assert git(kb.root, "show", "-s", "--format=%(trailers:key=Change-Id)") == "Change-Id: I1"


def test_a_hook_sees_only_our_change_from_the_top_of_the_repository(repo):
    commit(repo, {"code.py": "1"})
    with Cortex.init(repo / "memory", embed=True) as kb:
        write(repo, "code.py", "2")
        git(repo, "add", "code.py")
        hook(kb, "git diff --cached --name-only > .git/seen", folder="../.git/hooks")
        kb.create_node("A", path="a.md")
    assert (repo / ".git/seen").read_text() == "memory/a.md\n"
    assert git(repo, "status", "--porcelain") == "M  code.py"


def test_a_hook_can_read_the_base(kb):
    cortex = f'"{sys.executable}" -m cortex_git'
    hook(kb, f"{cortex} show a > .git/seen && ! {cortex} add B -c b")
    kb.create_node("A", "Zebra.", path="a.md")
    assert "Zebra." in (kb.root / ".git/seen").read_text()


@pytest.mark.skipif(os.name == "nt", reason="every file is executable there")
def test_a_hook_that_is_not_executable_is_not_run(kb):
    write(kb.root, ".git/hooks/pre-commit", "exit 1")
    assert kb.create_node("A").version == 1
