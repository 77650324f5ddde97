"""Timing calls and whole processes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

CORTEX = str(Path(sys.executable).with_name("cortex"))

# What was measured, its value and its unit.
Figure = tuple[str, float, str]


def once_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def median_ms(action: Callable[[], object], runs: int = 9) -> float:
    return statistics.median(once_ms(action) for _ in range(runs))


def alternating_ms(actions: Mapping[str, Callable[[], object]], runs: int = 9) -> dict[str, float]:
    """Each contender's median, taking turns so that the machine's moods fall on all alike."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(runs):
        for name, action in actions.items():
            times[name].append(once_ms(action))
    return {name: statistics.median(each) for name, each in times.items()}


def run(*command: object, cwd: Path | None = None) -> str:
    """A process's output. It must succeed."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


def cortex(base: Path, *args: object) -> str:
    return run(CORTEX, "-C", base, *args)


# A process starts out with its parent's peak, so a small one must stand between us and what is measured.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cost(*command: object) -> tuple[float, float]:
    """A process's time in ms, and the peak memory in MB of it or its largest child."""
    seconds, peak = map(float, run(sys.executable, "-S", "-c", _METER, *command).split())
    return seconds * 1000, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)
