"""Keeping a `git commit` that began before a write of ours from putting git's old index back after it.

Git reads its index first and locks it later, and writes it back even if the commit then fails. Our write would
show as reversed, and the next commit would revert it. So we hold the lock until that git has run into it.
"""

from __future__ import annotations

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

# Such a git is moments old, so it is among the newest processes.
_NEWEST = 32
_PIDS = 1 << 22
_PATIENCE = 3.0


def wait_for_running_commits(work: Path) -> None:
    """Return when no `git commit` that runs in this work tree now can be short of git's lock.

    `work` has no symlink in it.
    """
    # Other systems do not tell cheaply what another process is doing, and where.
    if sys.platform != "linux":
        return
    deadline = time.monotonic() + _PATIENCE
    for pid in _newest():
        while _is_on_its_way(pid, str(work)) and time.monotonic() < deadline:
            time.sleep(0.001)


def _newest() -> list[str]:
    with suppress(OSError, ValueError, IndexError):
        pids = [name for name in os.listdir("/proc") if name.isdecimal()]
        last = int(_read("loadavg").split()[4])
        return sorted(pids, key=lambda pid: (last - int(pid)) % _PIDS)[:_NEWEST]
    return []


def _is_on_its_way(pid: str, work: str) -> bool:
    with suppress(OSError):
        if os.readlink(f"/proc/{pid}/cwd") != work or _read(f"{pid}/comm") != b"git\n":
            return False
        if facts := _read(f"{pid}/stat").rpartition(b")")[2].split():
            # One that sleeps alone, or was suspended, is past the lock and waits for an editor or a hook.
            state, threads = facts[0], facts[17]
            busy = state not in b"STZ" or (state == b"S" and threads != b"1")
            return busy and b"\0commit\0" in _read(f"{pid}/cmdline")
    return False


def _read(name: str) -> bytes:
    with open(f"/proc/{name}", "rb", buffering=0) as file:
        return file.read(4096)
