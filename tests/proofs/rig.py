"""What the proofs share: their length, child processes, and plain git's verdict on a base."""

import os
import re
import select
import shutil
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import pytest

from cortex_git.storage.git import packing
from cortex_git.storage.git.process import Git
from cortex_git.storage.location import locate
from cortex_git.storage.worktree.scan import WorkTree
from tests.support import git

LONG = os.environ.get("CORTEX_PROOFS") == "long"
forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")


class Child:
    """A fork that runs `action(say)` in a process group of its own. Having no imports to do, it starts at once."""

    def __init__(self, action):
        reading, writing = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                os.setpgid(0, 0)
                action(lambda line: os.write(writing, f"{line}\n".encode()))
                os._exit(0)
            except BaseException:
                os.write(writing, traceback.format_exc().encode())
            finally:
                os._exit(1)
        with suppress(OSError):
            os.setpgid(self.pid, self.pid)
        os.close(writing)
        self._pipe = os.fdopen(reading, "rb", buffering=0)
        self.killed = False

    def hear(self):
        """The next line that it says."""
        return self._pipe.readline().decode().strip()

    def kill(self, *, group=True):
        with suppress(ProcessLookupError, PermissionError):
            (os.killpg if group else os.kill)(self.pid, signal.SIGKILL)

    def wait(self, patience=900):
        """All the lines that it has yet to say. It must end well or be killed, and must not hang."""
        said = b""
        with self._pipe:
            while (alive := select.select([self._pipe], [], [], patience)[0]) and (
                more := self._pipe.read(1 << 16)
            ):
                said += more
        if not alive:
            self.kill()
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        assert alive, "the child hung"
        self.killed = code == -signal.SIGKILL
        assert code == 0 or self.killed, f"exit {code}: {said.decode()[-3000:]}"
        return said.decode().splitlines()


def at_step(number, action):
    """From now on, call `action` just before this process's Nth change to a file or start of a program."""
    steps = {"os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir", "os.utime", "subprocess.Popen"}

    def count(event, arguments):
        nonlocal number
        opens = event == "open" and not isinstance(arguments[0], int) and arguments[2] & os.O_CREAT
        # How often a trial's journal is touched depends on how long its hook takes.
        is_heartbeat = event == "os.utime" and str(arguments[0]).endswith("cortex-trial")
        if (event in steps or opens) and not is_heartbeat:
            number -= 1
            if number == 0:
                action()

    sys.addaudithook(count)


def die():
    os.killpg(0, signal.SIGKILL)


def on_disk(root):
    """Every file of the work tree, stray ones too, with the ids that cortex draws at random left out."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = set(folders) - {".git"}
        for file in (Path(folder, name) for name in names if name != ".git"):
            found[file.relative_to(root).as_posix()] = re.sub(rb"(?m)^id: \w{10}$", b"id:", file.read_bytes())
    return found


def hand_edited(root):
    """The paths that were ever recorded as hand edits."""
    return set(git(root, "log", "--grep=^Created-By: editor$", "--format=", "--name-only").split())


def assert_sound(root):
    """Git finds no damage, and the files, its index and HEAD agree."""
    common = Path(root, git(root, "rev-parse", "--git-common-dir"))
    # `git fsck` misses objects that are being packed meanwhile.
    with packing.alone(common):
        git(root, "fsck", "--strict", "--no-dangling")
    assert git(root, "--no-optional-locks", "status", "--porcelain", "--untracked-files=all") == ""
    assert not [*common.glob("*.lock"), *common.glob("refs/heads/*.lock")]
    location = locate(Path(root))
    assert not WorkTree(location, Git(location.work)).journal_file.exists()
