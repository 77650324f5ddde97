"""Windows' rules, imitated on Linux: read-only and open files, forbidden names, and where programs are found."""

import errno
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from cortex_git import Busy, Cortex
from cortex_git.storage.git import process
from cortex_git.storage.worktree import files
from tests.support import commit, git, git_bytes, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitations are made for Linux")


def is_open(file):
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            if os.readlink(f"/proc/self/fd/{descriptor}") == os.path.abspath(file):
                return True
    return False


@pytest.fixture
def windows(monkeypatch):
    """Refuse to delete or replace a file that is read-only, and to delete, replace or move one that we have open."""

    def guarded(change):
        def run(*paths, **options):
            if not any(options.values()):
                is_read_only = os.path.isfile(paths[-1]) and not os.stat(paths[-1]).st_mode & 0o200
                if is_read_only or any(map(is_open, paths)):
                    raise PermissionError(errno.EACCES, "Access is denied", paths[-1])
            return change(*paths, **options)

        return run

    for name in ("unlink", "remove", "replace", "rename"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "_PATIENCE", 0.2)


def test_no_command_trips_over_its_own_open_files_or_gits_read_only_ones(windows, kb, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    write(kb.root, ".git/hooks/pre-commit", "#!/bin/sh\n").chmod(0o755)
    kb.create_node("Plan", "The key is hunter2.\n", path="plan.md")
    kb.sync(tmp_path / "remote.git")
    with Cortex.clone(tmp_path / "remote.git", tmp_path / "other") as other:
        other.update_node("Plan", append="Theirs.")
        other.sync()
    kb.move_node("Plan", "work/")
    kb.sync()
    kb.delete_node("Plan")
    kb.undo()
    kb.export(tmp_path / "all.sqlite", format="sqlite")
    git(kb.root, "gc", "-q")
    kb.purge(text="hunter2")
    assert b"hunter2" not in git_bytes(kb.root, "cat-file", "--batch-all-objects", "--batch")
    assert kb.doctor(rebuild=True).ok and "Theirs." in kb.get_node("Plan").content
    assert git(kb.root, "status", "--porcelain") == ""


def test_a_read_only_note_is_changed_and_stays_read_only(windows, kb):
    kb.create_node("A", "One.", path="a.md")
    (file := kb.root / "a.md").chmod(0o444)
    kb.update_node("A", content="Two.")
    assert "Two." in file.read_text() and file.stat().st_mode & 0o777 == 0o444
    kb.delete_node("A")
    assert not file.exists()


def test_a_note_that_stays_open_is_named_and_nothing_changes(windows, kb):
    commit(kb.root, {"a.md": "See [[b]].\n", "b.md": "Bee.\n"})
    head = git(kb.root, "rev-parse", "HEAD")
    with open(kb.root / "a.md"), pytest.raises(Busy, match=r"a\.md is open in another program"):
        kb.move_node("b", "c.md")
    assert (git(kb.root, "rev-parse", "HEAD"), git(kb.root, "status", "--porcelain")) == (head, "")


def test_a_note_that_is_open_for_a_moment_is_waited_for(windows, kb, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE", 30)
    kb.create_node("A", "One.", path="a.md")
    with open(kb.root / "a.md") as scanner:
        threading.Timer(0.3, scanner.close).start()
        assert kb.update_node("A", content="Two.").version == 2


def test_an_index_that_another_program_has_open_is_named(windows, kb):
    with Cortex.open(kb.root) as server:
        server.list_nodes()
        with pytest.raises(Busy, match="open in another program"):
            kb.doctor(rebuild=True)
        assert kb.create_node("A").id == server.get_node("A").id


def test_a_purge_that_an_open_index_stopped_can_be_finished(windows, kb):
    kb.create_node("Plan", "The key is hunter2.\n")
    with Cortex.open(kb.root) as server:
        assert server.query("hunter2")
        with pytest.raises(Busy, match="open in another program"):
            kb.purge(text="hunter2")
    kb.purge(text="hunter2")
    assert b"hunter2" not in git_bytes(kb.root, "cat-file", "--batch-all-objects", "--batch")
    assert not [file for file in kb.root.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
    assert kb.doctor().ok


def test_git_is_never_taken_from_the_bases_folder(kb, monkeypatch):
    """An empty or relative entry of PATH makes any system look there, as Windows always does."""
    for name in ("git", "git.exe"):
        write(kb.root, name, f"#!/bin/sh\n: > '{kb.root}/ran'\n").chmod(0o755)
    real = Path(process.program())
    monkeypatch.chdir(kb.root)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", os.environ["PATH"]]))
    with Cortex.open(kb.root) as opened:
        opened.create_node("A")
    assert not (kb.root / "ran").exists()

    (installed := kb.root.parent / "git.exe").symlink_to(real)
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(installed.parent)]))
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform="win32"))
    assert process.program() == str(installed)


def test_doctor_names_what_another_system_cannot_hold(kb):
    forbidden = ["a:b.png", "aux/x.md", "aux/y.md", "end./x.md", "NUL.tar.md", "why?.md", "gone*.md"]
    twins = ["Plan.md", "plan.md", "Work/x.md", "work/x.md", "caf\u00e9.md", "cafe\u0301.md"]
    commit(kb.root, dict.fromkeys([*forbidden, *twins, "auxiliary.md", "com10.md", "a. b.md"], "Text.\n"))
    (kb.root / "gone*.md").unlink()
    write(kb.root, 'typed "now".md', "Typed.\n")
    write(kb.root, "never|committed.txt", "Scratch.\n")
    checkup = kb.doctor()
    found = {each.path: each.message for each in checkup.findings if each.kind == "name"}
    illegal = {path for path, message in found.items() if "Windows forbids" in message}
    assert illegal == {"a:b.png", "aux", "end.", "NUL.tar.md", "why?.md", 'typed "now".md'}
    assert found.keys() - illegal == {"plan.md", "work", "caf\u00e9.md"} and checkup.ok
