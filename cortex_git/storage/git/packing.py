"""Packing loose objects in a process of its own, so that a repository stays small and no write waits for it."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cortex_git.errors import Busy
from cortex_git.storage.git.process import Git, program
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.locks import OUR_PATIENCE, exclusive

# Ids are spread evenly over 256 folders, so 16 objects in four of them stand for about a thousand.
_SAMPLED = ("17", "57", "97", "d7")
_DUE = 16
_PAUSE_SECONDS = 5
# Git passes over files with this prefix.
_PLACEHOLDER = "tmp_obj_cortex"
# A geometric repack rewrites only the small packs, and touches no ref and no lock that a writer needs.
_REPACK = ("repack", "-d", "-l", "-n", "-q", "--geometric=2", "--no-write-bitmap-index", "--depth=250")
_LOW_MEMORY = ("-c", "pack.threads=1", "-c", "pack.windowMemory=64m", "-c", "pack.deltaCacheSize=32m")


def pack_if_due(location: Location, git: Git) -> None:
    """Start packing if there is much to pack. It never waits and never fails."""
    common = location.common_dir
    with suppress(OSError):
        if not _is_due(common):
            return
        started = common / "cortex-packed"
        if started.exists() and abs(time.time() - started.stat().st_mtime) < _PAUSE_SECONDS:
            return
        started.touch()
        flags = 0
        if sys.platform == "win32":
            flags = (
                subprocess.CREATE_NO_WINDOW
                | subprocess.CREATE_NEW_PROCESS_GROUP
                | subprocess.IDLE_PRIORITY_CLASS
            )
        # -P keeps Python from importing out of the repository.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=common,
            env={**git.environment(), "GIT_DIR": str(common)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=flags,
        )
        threading.Thread(target=process.wait, daemon=True).start()


@contextmanager
def alone(common: Path, patience: float = OUR_PATIENCE) -> Iterator[None]:
    """Wait for any packing to end, and let none begin. The system frees this lock if its holder dies."""
    with exclusive(common / "cortex-packing", patience) as held:
        if not held:
            raise Busy("git's objects are still being packed", "try again when that is done")
        yield


def _is_due(common: Path) -> bool:
    count = 0
    for name in _SAMPLED:
        with suppress(FileNotFoundError):
            count += len(os.listdir(os.path.join(common, "objects", name)))
    return count >= _DUE


def _pack(common: Path) -> None:
    setting = subprocess.run([program(), "config", "--type=int", "gc.auto"], capture_output=True)
    if setting.stdout.strip() == b"0":
        return
    # Git removes the folders that it empties, and libgit2 fails if one goes while it puts an object there.
    placeholders = [common / "objects" / f"{number:02x}" / _PLACEHOLDER for number in range(256)]
    # Writes may go on meanwhile, and may be the last for a long time.
    for _ in range(10):
        try:
            for file in placeholders:
                file.parent.mkdir(exist_ok=True)
                file.touch()
            subprocess.run([program(), *_LOW_MEMORY, *_REPACK], check=True)
        finally:
            for file in placeholders:
                file.unlink(missing_ok=True)
        if not _is_due(common):
            return


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    with alone(Path.cwd(), patience=0):
        _pack(Path.cwd())
