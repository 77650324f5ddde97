"""`cortex watch`: how long a save waits to be committed, and what watching costs while nothing happens."""

import os
import statistics
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.peers import Process
from benchmarks.timing import CORTEX, Figure, once_ms
from benchmarks.timing import run as process

_PAUSE_SECONDS = 0.05
_IDLE_SECONDS = 10


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        yield from measure("til", bases.corpus("til", Path(scratch)))
        for nodes in (10_000,) if quick else (10_000, 100_000):
            yield from measure(f"{nodes:,} nodes", bases.generate(Path(scratch), nodes))


def measure(label: str, base: Path) -> Iterator[Figure]:
    note = base / process("git", "ls-files", "*/*.md", cwd=base).partition("\n")[0]
    log, serial = base / ".git/logs/HEAD", count()
    with Process(CORTEX, "-C", base, "watch", "--pause", _PAUSE_SECONDS) as watcher:

        def save() -> None:
            before = log.stat().st_size
            with note.open("a") as file:
                print(f"Save {next(serial)}.", file=file)
            while log.stat().st_size == before:
                assert watcher.popen.poll() is None
                time.sleep(0.002)

        watcher.settle()
        waits = []
        for _ in range(9):
            waits.append(once_ms(save) - 1000 * _PAUSE_SECONDS)
            time.sleep(1)
        assert "Save 8." in process("git", "show", f"HEAD:{note.relative_to(base)}", cwd=base)
        yield f"{label}: from a save to its commit, beyond the pause", statistics.median(waits), "ms"
        before = _processor_seconds(watcher)
        time.sleep(_IDLE_SECONDS)
        idle = (_processor_seconds(watcher) - before) / _IDLE_SECONDS
        yield f"{label}: while idle", 100 * idle, f"% of a core, {watcher.megabytes():.0f} MB"


def _processor_seconds(program: Process) -> float:
    """The processor time that a program and its finished children have used. Only Linux tells it this way."""
    fields = Path(f"/proc/{program.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
