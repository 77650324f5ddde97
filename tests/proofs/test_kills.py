"""SIGKILL at every step of each write, and at random moments."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from functools import partial
from itertools import count

import pytest

from cortex_git import Cortex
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
from tests.proofs.scenes import WRITES, Scene
from tests.support import git, write

pytestmark = forks


def killed_at(step, action):
    def doomed(say):
        at_step(step, die)
        action(say)

    return Child(doomed)


def killed_last(scene, root, say):
    """Die with every file and git's index replaced and the branch locked, when there is the most to take back."""
    replace = os.replace
    os.replace = lambda old, new: (replace(old, new), new == root / ".git/index" and die())
    scene.run(root, say)


@pytest.mark.parametrize("name", WRITES)
def test_a_kill_at_every_step(name, tmp_path):
    scene = Scene(tmp_path, name, typed=LONG or name == "update")
    outcomes = Counter()
    for step in count(1, 3 if name == "import" and not LONG else 1):
        child = killed_at(step, partial(scene.run, root := scene.copy()))
        said = child.wait()
        if not child.killed:
            break
        outcomes["whole" if scene.check(root, said, read_first=step % 2) else "absent"] += 1
    assert len(outcomes) == 2
    print(f"{name}, killed at each step: {dict(outcomes)}")


@pytest.mark.parametrize("name", WRITES if LONG else ["update"])
def test_a_kill_at_every_step_with_hooks_and_signing(name, signing, tmp_path):
    scene = Scene(tmp_path, name, typed=True, hooked=True)
    outcomes, stride = Counter(), 1 if LONG else 13
    for step in count(1, stride):
        child = killed_at(step, partial(scene.run, root := scene.copy()))
        said = child.wait()
        if not child.killed:
            break
        outcomes["whole" if scene.check(root, said, read_first=step % 2) else "absent"] += 1
        assert set(git(root, "log", "--format=%G?").split()) == {"G"}
    assert outcomes.total() > 5
    print(f"{name} with hooks and signing, killed at each step: {dict(outcomes)}")


@pytest.mark.parametrize("typed_since", [False, True])
def test_a_kill_while_a_hook_has_rewritten_a_file_and_not_staged_it(kb, typed_since):
    kb.create_node("A", "One.", path="a.md")
    kb.close()
    before = on_disk(kb.root)
    script = "#!/bin/sh\necho Rewritten. >> a.md; sleep 0.3; kill -9 0\n"
    (hook := write(kb.root, ".git/hooks/pre-commit", script)).chmod(0o755)
    Child(lambda say: Cortex.open(kb.root).update_node("A", append="Two.")).wait()
    hook.unlink()
    assert b"Rewritten." in (kb.root / "a.md").read_bytes()
    if typed_since:
        write(kb.root, "a.md", "Typed.\n")
    kb.record()
    assert on_disk(kb.root) == before | ({"a.md": b"Typed.\n"} if typed_since else {})
    assert_sound(kb.root)


@pytest.mark.parametrize("name", WRITES if LONG else ["mv"])
def test_a_kill_at_every_step_of_the_recovery(name, tmp_path):
    scene = Scene(tmp_path, name, typed=False)

    for step in count(1, 1 if LONG else 5):
        Child(partial(killed_last, scene, root := scene.copy())).wait()
        assert on_disk(root) == scene.after
        child = killed_at(step, lambda say, root=root: Cortex.open(root).list_nodes())
        child.wait()
        assert not scene.check(root, [], read_first=step % 2)
        if not child.killed:
            break
    assert step > 5
    print(f"{name}, its recovery killed at each step: {step - 1}")


@pytest.mark.parametrize("name", WRITES if LONG else ["add"])
def test_ctrl_c_at_every_step(name, tmp_path):
    """The process lives on here, so it must clear up by itself, and its open base must go on working."""
    scene = Scene(tmp_path, name, typed=False)

    def interrupted(root, step, say):
        at_step(step, lambda: signal.default_int_handler(signal.SIGINT, None))
        with Cortex.open(root) as kb:
            try:
                scene.write(kb)
                say("acknowledged")
            except KeyboardInterrupt:
                assert kb.status().pending == []
                assert_sound(root)

    for step in count(1):
        said = Child(partial(interrupted, root := scene.copy(), step)).wait()
        assert on_disk(root) in (scene.before, scene.after)
        if said:
            break
    assert step > 10
    print(f"{name}, interrupted at each step: {step - 1}")


def test_what_is_typed_after_a_kill_is_kept(tmp_path):
    scene = Scene(tmp_path, "mv", typed=False)
    Child(partial(killed_last, scene, root := scene.copy())).wait()
    write(root, "a.md", "Typed.\n")
    with Cortex.open(root) as kb:
        kb.record()
    assert on_disk(root) == scene.before | {"a.md": b"Typed.\n"}
    assert hand_edited(root) == {"a.md"}
    assert_sound(root)


def traced(action, log, *options):
    """Run the action under strace, which also sees the steps inside libgit2 and SQLite."""
    gate, opener = os.pipe()

    def held(say):
        import ctypes

        # PR_SET_PTRACER: where only ancestors may trace a process, let its sibling.
        ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_ulong(os.getppid()), 0, 0, 0)
        say("ready")
        os.read(gate, 1)
        action(say)

    child = Child(held)
    child.hear()
    command = ["strace", "-o", log, "-p", str(child.pid), *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tracer:
        greeting = tracer.stderr.readline()
        os.write(opener, b"!")
        said = child.wait()
    os.close(gate)
    os.close(opener)
    if "attached" not in greeting:
        pytest.skip(f"strace cannot trace here: {greeting}")
    return said, child.killed


@needs_strace
@pytest.mark.parametrize("name", WRITES if LONG else ["update"])
def test_a_kill_at_every_system_call(name, tmp_path):
    scene, log = Scene(tmp_path, name, typed=False), tmp_path / "calls"
    calls = "rename|link|unlink|mkdir|rmdir|fsync|fdatasync|ftruncate|write" if LONG else "rename|link|fsync"
    traced(partial(scene.run, scene.copy()), log, "-e", f"trace=/^({calls})(at2?)?$")
    kills = 0
    for call, times in Counter(re.findall(r"(?m)^(\w+)\(", log.read_text())).items():
        for nth in range(1, times + 1):
            options = ("-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={nth}")
            said, killed = traced(partial(scene.run, root := scene.copy()), log, *options)
            scene.check(root, said, read_first=nth % 2)
            kills += killed
    assert kills > 10
    print(f"{name}, killed at each system call: {kills}")


@pytest.mark.parametrize("name", WRITES)
def test_kills_at_random_moments(name, tmp_path):
    scene, chance = Scene(tmp_path, name, typed=True), random.Random(name)
    outcomes, span = Counter(), 0.1
    while outcomes.total() < (84 if LONG else 2):
        child = Child(partial(scene.run, root := scene.copy()))
        time.sleep(delay := chance.uniform(0, span))
        # Without the group, git's commands run on beside the next one.
        child.kill(group=chance.random() < 0.5)
        said = child.wait()
        whole = scene.check(root, said, read_first=chance.random() < 0.5)
        # Only a kill that interrupts counts, and the span follows how long the write takes here.
        span = (span + delay) / 2 if said else span * 1.1
        if not said:
            outcomes["whole" if whole else "absent"] += 1
    print(f"{name}, killed at random: {dict(outcomes)}")


def test_one_base_outlives_kill_after_kill(kb):
    """Nothing mends the base between two kills but the next victim."""
    kb.create_node("Journal", "Start.", path="journal.md")
    kb.close()
    chance, acknowledged = random.Random(6), []

    def writer(life, say):
        with Cortex.open(kb.root) as base:
            for number in count():
                base.update_node("Journal", append=f"line-{life}-{number}")
                say(f"line-{life}-{number}")

    for life in range(lives := 100 if LONG else 10):
        child = Child(partial(writer, life))
        if life % 2:
            acknowledged.append(child.hear())
        time.sleep(chance.uniform(0, 0.15))
        child.kill()
        acknowledged += child.wait()
    lines = kb.get_node("Journal").content.split()[1:]
    assert [line for line in lines if line in acknowledged] == acknowledged
    assert len(set(lines)) == len(lines) <= len(acknowledged) + lives
    assert len(kb.get_node_history("Journal")) == len(lines) + 1
    assert int(git(kb.root, "rev-list", "--count", "HEAD", "--", "journal.md")) == len(lines) + 1
    assert_sound(kb.root)
    assert not hand_edited(kb.root)
    print(f"one base, {lives} kills: {len(acknowledged)} acknowledged writes")
