"""Time travel on a large history, beside plain git."""

import json
import subprocess
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.timing import CORTEX, Figure, alternating_ms, cortex, cost
from benchmarks.timing import run as process
from cortex_git import Cortex

DATE = "2022-06-30T12:00:00Z"


def run(quick: bool) -> Iterator[Figure]:
    nodes, commits = (3843, 2346) if quick else (38_430, 23_462)
    with TemporaryDirectory() as scratch:
        base = bases.clone(bases.generated(nodes, 3, commits), Path(scratch), "history")
        for name, more in (("first query", ()), ("first query with --at, after that", ("--at", DATE))):
            time, memory = cost(CORTEX, "-C", base, "query", bases.queries()[0], *more)
            yield f"{nodes:,} nodes, {commits:,} commits: {name}", time / 1000, "s"
            yield "  its peak memory", memory, "MB"
        with Cortex.open(base) as kb:
            yield from _beside_git(base, kb)


def _beside_git(base: Path, kb: Cortex) -> Iterator[Figure]:
    path = kb.get_node("n0000000").path
    follow = ("git", "log", "--follow", "--format=%H", "--", path)
    assert [each["commit"] for each in json.loads(cortex(base, "history", path, "--json"))] == process(
        *follow, cwd=base
    ).split()

    def grep(word: str) -> set[str]:
        commit = process("git", "rev-list", "-1", f"--before={DATE}", "HEAD", cwd=base).strip()
        found = subprocess.run(
            ["git", "grep", "-liw", word, commit], cwd=base, capture_output=True, text=True
        )
        return {line.partition(":")[2] for line in found.stdout.splitlines()}

    words = [text for text in bases.queries() if " " not in text]
    assert {hit.path for hit in kb.query(words[2], at=DATE, limit=0)} == grep(words[2])
    turns = [cycle(words) for _ in range(3)]
    yield from _compare(
        "history",
        lambda: process(*follow, cwd=base),
        lambda: cortex(base, "history", path),
        lambda: kb.get_node_history(path),
    )
    yield from _compare(
        "search at a date",
        lambda: grep(next(turns[0])),
        lambda: cortex(base, "query", next(turns[1]), "--at", DATE),
        lambda: kb.query(next(turns[2]), at=DATE),
    )


def _compare(
    what: str, git: Callable[[], object], command: Callable[[], object], call: Callable[[], object]
) -> Iterator[Figure]:
    times = alternating_ms({"plain git": git, "command": command, "library": call}, 7)
    for name, time in times.items():
        yield f"{what}: {name}", time, "ms"
    yield f"{what}: git's time over the command's", times["plain git"] / times["command"], "times"
