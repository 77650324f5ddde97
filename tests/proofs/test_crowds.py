"""Many writers and readers at once, with plain git beside them."""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from itertools import count

import pytest

from cortex_git import Busy, Cortex
from tests.proofs.rig import (
    LONG,
    Child,
    assert_sound,
    at_step,
    die,
    forks,
    hand_edited,
    needs_strace,
    on_disk,
)
from tests.support import commit, git, git_bytes, write

pytestmark = forks

COMMIT = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", "commit", "--allow-empty", "-mPlain"]


def test_eight_writers_beside_git_commit_and_git_gc(kb, tmp_path):
    each, stop, root = 125 if LONG else 12, tmp_path / "stop", kb.root
    kb.create_node("Shared", "Start.", path="shared.md")
    kb.close()

    def writer(name, say):
        with Cortex.open(root) as base:
            for number in range(each):
                if number % 2:
                    base.update_node("Shared", append=f"{name}-{number}", created_by=name)
                else:
                    base.create_node(f"{name}-{number}", "Text.", folder=name, created_by=name)
                say(number)
                # A closed base opens again, and so starts as cold as a command does.
                if name < "w4":
                    base.close()

    def reader(stays_open, say):
        seen = 0
        with Cortex.open(root) as base:
            while not stop.exists():
                node = base.get_node("Shared")
                assert node.commit and seen <= node.version == len(node.content.split())
                assert base.status().pending == []
                assert base.query("start")[0].id == node.id
                say(seen := node.version)
                if not stays_open:
                    base.close()
                time.sleep(0.05)

    def committer(say):
        # Git gives up at once when it meets a lock or a branch that has moved, so most of these fail.
        for number in count():
            write(root, "plain.txt", str(number))
            if number % 3:
                git(root, "add", "plain.txt", check=False)
            only = ["plain.txt"] if number % 3 == 1 else []
            if git(root, "commit", "--allow-empty", "-m", f"Plain {number}", *only, check=False)[:1] == "[":
                say(f"Plain {number}")
                if stop.exists():
                    return
            time.sleep(0.03)

    def collector(say):
        while not stop.exists():
            say(subprocess.run(["git", "gc", "--quiet"], cwd=root, capture_output=True).returncode)
            time.sleep(1)

    names = [f"w{number}" for number in range(8)]
    beside = [
        Child(action) for action in (committer, collector, partial(reader, True), partial(reader, False))
    ]
    writers = [Child(partial(writer, name)) for name in names]
    try:
        acknowledged = sum(len(child.wait()) for child in writers)
    finally:
        stop.touch()
    commits, collections, *reads = (child.wait() for child in beside)
    commit(root, {"plain.txt": "Last."})

    assert acknowledged == 8 * each and "0" in collections and all(reads)
    assert set(commits) <= set(git(root, "log", "--format=%s").splitlines())
    lines = kb.get_node("Shared").content.split()
    for name in names:
        assert [line for line in lines if line.startswith(name)] == [f"{name}-{n}" for n in range(1, each, 2)]
        assert len(kb.log(created_by=name, limit=0)) == each
    assert len(kb.list_nodes()) == 1 + 8 * len(range(0, each, 2))
    assert git(root, "log", "--grep=^Plain", "--format=%s", "--", "*.md") == ""
    assert not hand_edited(root)
    assert_sound(root)
    print(
        f"{acknowledged} writes beside {len(commits)} plain commits, {collections.count('0')} collections",
        f"and {3 * sum(map(len, reads))} reads",
    )


def test_a_busy_writer_lets_the_next_have_its_turn(kb):
    kb.create_node("Shared", "Start.")
    kb.close()

    def hog(say):
        base = Cortex.open(kb.root)
        with base._store.locked(), suppress(sqlite3.OperationalError):
            say("holding")
            while True:
                with closing(sqlite3.connect(kb.root / ".git/cortex-queue", timeout=0)) as queue:
                    queue.execute("BEGIN IMMEDIATE")
                time.sleep(0.01)
        base.update_node("Shared", append="hog")

    child = Child(hog)
    child.hear()
    kb.update_node("Shared", append="guest")
    child.wait()
    assert kb.get_node("Shared").content.split() == ["Start.", "guest", "hog"]


@needs_strace
def test_a_plain_commit_that_read_gits_index_before_us_does_not_put_it_back(kb, tmp_path):
    kb.create_node("Shared", "Start.")
    lock, log = kb.root / ".git/index.lock", write(tmp_path, "calls", "")
    hold = ["strace", "-o", log, "-P", lock, "-e", "inject=openat:delay_enter=1500000:when=1"]
    with subprocess.Popen([*hold, *COMMIT], cwd=kb.root, stderr=subprocess.PIPE) as plain:
        while "index.lock" not in log.read_text():
            if plain.poll() is not None:
                pytest.skip(f"strace cannot trace here: {plain.stderr.read()}")
            time.sleep(0.01)
        kb.update_node("Shared", append="Ours.")
    assert_sound(kb.root)


def test_a_reader_between_any_two_steps_sees_before_or_after(kb):
    """The reader's scan is taken while the writer stands still; the writer goes on when the reader waits for it."""
    commit(kb.root, {"a.md": "See [[b0]].\n", "b0.md": "Bee.\n"})
    kb.close()

    def writer(step, say):
        at_step(step, lambda: (say("paused"), time.sleep(0.1)))
        Cortex.open(kb.root).move_node(f"b{step - 1}", f"b{step}.md")

    for step in count(1):
        child = Child(partial(writer, step))
        paused = child.hear()
        nodes = kb.list_nodes()
        kb.close()
        child.wait()
        assert all(node.commit for node in nodes)
        assert [(node.path, node.content) for node in nodes] in [
            [("a.md", f"See [[b{n}]].\n"), (f"b{n}.md", "Bee.\n")] for n in (step - 1, step)
        ]
        if not paused:
            break
    assert step > 10


def test_a_plain_commit_between_any_two_steps_takes_nothing_of_ours(kb):
    """This commit is past git's lock already, in its hook, and so can land at any moment."""
    kb.create_node("Shared", "Start.")
    kb.close()
    write(kb.root, ".git/theirs/pre-commit", "#!/bin/sh\necho waiting\nread go < .git/go\n").chmod(0o755)
    command = [COMMIT[0], "-c", "core.hooksPath=.git/theirs", *COMMIT[1:]]
    os.mkfifo(kb.root / ".git/go")

    def writer(step, say):
        plain = subprocess.Popen(command, cwd=kb.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert plain.stdout.readline() == b"waiting\n"

        def land(when):
            if plain.returncode is None:
                with open(os.open(kb.root / ".git/go", os.O_WRONLY), "w") as gate:
                    gate.write("\n")
                plain.communicate()
                say(when)

        at_step(step, partial(land, "between"))
        try:
            Cortex.open(kb.root).update_node("Shared", append=f"line-{step}")
        finally:
            land("late")

    for step in count(1):
        if "late" in Child(partial(writer, step)).wait():
            break
    assert kb.get_node("Shared").content.split()[1:] == [f"line-{n + 1}" for n in range(step)]
    assert git(kb.root, "log", "--grep=^Plain", "--format=%s", "--", "*.md") == ""
    assert not hand_edited(kb.root)
    assert_sound(kb.root)


def test_a_save_between_any_two_steps_is_kept(kb):
    file = kb.root / kb.create_node("Shared", "Start.\n").path
    kb.close()

    def writer(step, say):
        def save():
            # One call cannot both compare a file and replace it.
            if not (file.with_name(".cortex-tmp").exists() and sys._getframe(4).f_code.co_name == "replace"):
                write(kb.root, file, file.read_bytes() + b"\ntyped-%d\n" % step)
                say(f"typed-{step}")
            say(f"line-{step}")

        at_step(step, save)
        Cortex.open(kb.root).update_node("Shared", append=f"line-{step}")

    for step in count(1):
        said = Child(partial(writer, step)).wait()
        kb.record()
        kb.close()
        words = file.read_text().split()
        assert [words.count(word) for word in said] == [1] * len(said), step
        if not said:
            break
    assert step > 10
    assert_sound(kb.root)


def test_a_dead_holder_of_both_locks_blocks_no_one(kb):
    def holder(say):
        store = Cortex.open(kb.root)._store
        with store.locked(), store.locks.gits():
            die()

    kb.close()
    Child(holder).wait()
    assert (kb.root / ".git/index.lock").exists()
    kb.create_node("After")
    assert_sound(kb.root)


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/{branch}.lock"])
def test_a_stale_lock_of_gits_is_named_and_left(kb, name, monkeypatch):
    monkeypatch.setattr("cortex_git.storage.worktree.locks.GIT_PATIENCE", 0.2)
    kb.create_node("Note", "One.")
    before = on_disk(kb.root)
    lock = write(kb.root / ".git", name.format(branch=git(kb.root, "branch", "--show-current")), "")
    with pytest.raises(Busy) as caught:
        kb.update_node("Note", append="Two.")
    assert str(lock) in caught.value.message and "delete that file" in caught.value.hint
    assert kb.get_node("Note").version == 1
    assert lock.exists() and on_disk(kb.root) == before
    assert git_bytes(kb.root, "status", "--porcelain") == b""
    lock.unlink()
    assert kb.update_node("Note", append="Two.").version == 2
    assert_sound(kb.root)


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/{branch}.lock"])
def test_a_brief_lock_of_gits_is_waited_for(kb, name):
    lock = write(kb.root / ".git", name.format(branch=git(kb.root, "branch", "--show-current")), "")
    kb.close()
    # Taking it away fails if we have deleted it.
    child = Child(lambda say: (time.sleep(0.5), lock.unlink()))
    kb.create_node("Note")
    child.wait()
    assert_sound(kb.root)
