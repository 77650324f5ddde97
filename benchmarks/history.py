"""Time travel on a large history, beside plain git."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.timing import CORTEX, Figure, alternating_ms, cortex, cost, once_ms
from benchmarks.timing import run as process
from cortex_git import Cortex

DATE = "2022-06-30T12:00:00Z"


def run(quick: bool) -> Iterator[Figure]:
    nodes, commits = (3843, 2346) if quick else (38_430, 23_462)
    for kind in ("notes", "pages"):
        with TemporaryDirectory() as scratch:
            source = bases.generated(nodes, 3, commits, pages=kind == "pages")
            base, label = bases.clone(source, Path(scratch), kind), f"{nodes:,} {kind}, {commits:,} commits"
            for what, value, unit in measure(base):
                yield f"{label}: {what}", value, unit


def measure(base: Path) -> Iterator[Figure]:
    yield "git log --raw", cost("git", "-C", base, "log", "--raw")[0] / 1000, "s"
    for name, more in (("first query", ()), ("first query with --at, after that", ("--at", DATE))):
        time, memory = cost(CORTEX, "-C", base, "query", bases.queries()[0], *more)
        yield name, time / 1000, f"s, {memory:.0f} MB"
    with Cortex.open(base) as kb:
        yield from _beside_git(base, kb)


def _beside_git(base: Path, kb: Cortex) -> Iterator[Figure]:
    # The oldest note is the one for which git walks the whole history.
    path = kb.get_node("note-0").path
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
    yield from compare(
        "history",
        lambda: process(*follow, cwd=base),
        lambda: cortex(base, "history", path),
        lambda: kb.get_node_history(path),
    )
    yield from blame(base, kb, path)
    yield from compare(
        "search at a date",
        lambda: grep(next(turns[0])),
        lambda: cortex(base, "query", next(turns[1]), "--at", DATE),
        lambda: kb.query(next(turns[2]), at=DATE),
    )


def blame(base: Path, kb: Cortex, path: str) -> Iterator[Figure]:
    yield "blame: the first command", once_ms(lambda: cortex(base, "blame", path)), "ms"
    porcelain = process("git", "blame", "--porcelain", "--", path, cwd=base)
    assert [line.commit for line in kb.blame(path)] == re.findall(r"(?m)^([0-9a-f]{40}) \d", porcelain)
    yield from compare(
        "blame",
        lambda: process("git", "blame", "--", path, cwd=base),
        lambda: cortex(base, "blame", path),
        lambda: kb.blame(path),
    )


def compare(
    what: str, git: Callable[[], object], command: Callable[[], object], call: Callable[[], object]
) -> Iterator[Figure]:
    times = alternating_ms({"plain git": git, "command": command, "library": call}, 7)
    for name, time in times.items():
        yield f"{what}: {name}", time, "ms"
    yield f"{what}: git's time over the command's", times["plain git"] / times["command"], "times"
