"""Recording saves as they happen."""

import json
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from cortex_git import Cortex, InvalidInput, WriteRefused
from cortex_git.storage.worktree import watcher
from tests.support import commit, git, write

PATIENCE = 60


class Watched:
    def __init__(self):
        self.commits = queue.Queue()
        self.notices = queue.Queue()

    def next(self):
        return [(each.path, each.change) for each in self.commits.get(timeout=PATIENCE)]

    def hears(self, words):
        while words not in self.notices.get(timeout=PATIENCE):
            pass


@contextmanager
def watching(root, pause=0.1, **options):
    seen, stop = Watched(), threading.Event()
    with Cortex.open(root, notify=seen.notices.put) as kb:
        options |= {"pause": pause, "stop": stop, "on_record": seen.commits.put}
        thread = threading.Thread(target=kb.watch, kwargs=options)
        thread.start()
        try:
            seen.hears("watching")
            yield seen
        finally:
            stop.set()
            thread.join()


@pytest.mark.parametrize("kind", ["native", "portable", "polling"])
def test_a_save_by_rename_is_one_update_and_swap_files_are_nothing(kb, monkeypatch, kind):
    if kind != "native":
        monkeypatch.setattr(
            watcher, "start", watcher.Portable if kind == "portable" else lambda location: None
        )
    head = commit(kb.root, {"a.md": "one"})
    with watching(kb.root, pause=0.2) as seen:
        for name in (".a.md.swp", "4913", "#a.md#", "a.md___jb_tmp___"):
            write(kb.root, name, "two")
        (kb.root / "a.md").rename(kb.root / "a.md~")
        time.sleep(0.05)
        (kb.root / "a.md___jb_tmp___").rename(kb.root / "a.md")
        assert seen.next() == [("a.md", "updated")]
    assert git(kb.root, "log", "--format=", "--name-status", f"{head}..") == "M\ta.md"
    assert kb.get_node("a").created_by == "editor"


@pytest.mark.skipif(not shutil.which("vim"), reason="vim is not installed")
def test_each_save_of_a_real_vim_is_a_version(kb):
    commit(kb.root, {"a.md": "one\n"})
    command = [
        "vim",
        "-u",
        "NONE",
        "-i",
        "NONE",
        "-N",
        "-es",
        "--cmd",
        "set backup backupcopy=no backupskip=",
    ]
    with (
        watching(kb.root) as seen,
        subprocess.Popen([*command, "a.md"], cwd=kb.root, stdin=subprocess.PIPE) as vim,
    ):
        for word in (b"two", b"three"):
            vim.stdin.write(b"normal o%b\nwrite\n" % word)
            vim.stdin.flush()
            assert seen.next() == [("a.md", "updated")]
        vim.communicate(b"quit\n")
    assert [each.content for each in kb.get_node_history("a")] == ["one\ntwo\nthree\n", "one\ntwo\n", "one\n"]


def test_a_moved_folder_is_one_commit_and_stays_watched(kb):
    commit(kb.root, {f"old/{n}.md": f"note {n}" for n in range(1000)})
    with watching(kb.root) as seen:
        (kb.root / "old").rename(kb.root / "new")
        assert sorted(seen.next()) == sorted((f"new/{n}.md", "renamed") for n in range(1000))
        write(kb.root, "new/7.md", "changed")
        assert seen.next() == [("new/7.md", "updated")]
    assert kb.get_node("7").version == 3


def test_staged_files_and_mass_deletions_wait(kb):
    commit(kb.root, {f"x/{n}.md": f"note {n}" for n in range(21)})
    write(kb.root, "staged.md", "staged")
    git(kb.root, "add", "staged.md")
    shutil.rmtree(kb.root / "x")
    write(kb.root, "a.md", "text")
    with watching(kb.root, created_by="phone") as seen:
        assert seen.next() == [("a.md", "created")]
        seen.hears("22 staged or deleted")
    assert len(kb.status().pending) == 22
    assert kb.get_node("a").created_by == "phone"


def test_a_refused_write_is_tried_again(kb):
    branch = git(kb.root, "branch", "--show-current")
    git(kb.root, "switch", "-q", "--detach")
    with watching(kb.root) as seen:
        write(kb.root, "a.md", "text")
        seen.hears("detached")
        git(kb.root, "switch", "-q", branch)
        assert seen.next() == [("a.md", "created")]


def test_a_busy_note_does_not_hold_back_the_others(kb):
    with watching(kb.root, pause=0.05) as seen:
        write(kb.root, "calm.md", "text")
        deadline = time.monotonic() + PATIENCE
        while seen.commits.empty() and time.monotonic() < deadline:
            write(kb.root, "busy.md", str(time.monotonic()))
            time.sleep(0.005)
        assert ("calm.md", "created") in [(each.path, each.change) for each in seen.commits.get_nowait()]


def test_a_git_directory_outside_the_folder_works(tmp_path):
    git(tmp_path, "init", "-q", "--separate-git-dir", tmp_path / "notes.git", "cloud")
    write(tmp_path, "cloud/a.md", "[b](b.md)")
    with Cortex.init(tmp_path / "cloud") as kb, watching(kb.root) as seen:
        write(kb.root, "b.md", "text")
        assert seen.next() == [("b.md", "created")]
        kb.move_node("b", "c")
    assert sorted(each.name for each in kb.root.iterdir()) == [".cortex.toml", ".git", "a.md", "c.md"]
    assert git(tmp_path / "notes.git", "show", "HEAD:a.md") == "[b](c.md)"


def test_it_records_while_offline_and_syncs_afterwards(kb, tmp_path):
    remote, away = tmp_path / "remote.git", tmp_path / "away.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    kb.sync(remote)
    remote.rename(away)
    with watching(kb.root, sync=0.1) as seen:
        seen.hears("cannot sync")
        write(kb.root, "a.md", "text")
        assert seen.next() == [("a.md", "created")]
        away.rename(remote)
        seen.hears("can sync again")
    assert git(remote, "show", f"{git(kb.root, 'branch', '--show-current')}:a.md") == "text"


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot be sent these signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_records_what_is_pending(kb, number):
    command = [sys.executable, "-m", "cortex_git", "-C", kb.root, "watch", "--pause", "600", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"watching" in process.stderr.readline()
        write(kb.root, "a.md", "text")
        process.send_signal(number)
        output, complaint = process.communicate(timeout=PATIENCE)
    assert (process.returncode, complaint) == (0, b"")
    assert [each["commit"] for each in json.loads(output)] == [git(kb.root, "rev-parse", "HEAD")]


def test_what_waiting_cannot_mend_is_refused_at_once(kb, repo):
    for options in ({"pause": 0}, {"sync": float("nan")}, {"created_by": "a\nb"}):
        with pytest.raises(InvalidInput):
            kb.watch(**options)
    with Cortex.open(repo) as plain, pytest.raises(WriteRefused):
        plain.watch()
