"""`when`, `grep` and field filters on a large history, beside plain git."""

import json
import subprocess
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.history import DATE, compare
from benchmarks.timing import CORTEX, Figure, cortex, cost, median_ms
from benchmarks.timing import run as process
from cortex_git import Cortex


def run(quick: bool) -> Iterator[Figure]:
    nodes, commits = (3843, 2346) if quick else (38_430, 23_462)
    with TemporaryDirectory() as scratch:
        base = bases.clone(bases.generated(nodes, 3, commits), Path(scratch), "notes")
        with Cortex.open(base) as kb:
            for what, value, unit in measure(base, kb):
                yield f"{nodes:,} notes, {commits:,} commits: {what}", value, unit


def measure(base: Path, kb: Cortex) -> Iterator[Figure]:
    # What people ask about: a few words from some note, as it was at that date.
    then = kb.list_nodes(at=DATE)
    lines = (max(each.content.splitlines(), key=len) for each in then[:: len(then) // 7])
    texts = [" ".join(line.split()[2:6]) for line in lines]
    for name, words in (("grep --at", ("grep", "-F", "--at", DATE)), ("when", ("when",))):
        time, memory = cost(CORTEX, "-C", base, *words, texts[0])
        yield f"the first {name}", time / 1000, f"s, {memory:.0f} MB"

    def grep(text: str) -> set[tuple[str, int]]:
        commit = process("git", "rev-list", "-1", f"--before={DATE}", "HEAD", cwd=base).strip()
        found = subprocess.run(["git", "grep", "-Fn", text, commit], cwd=base, capture_output=True, text=True)
        return {(line.split(":")[1], int(line.split(":")[2])) for line in found.stdout.splitlines()}

    def log(text: str) -> list[str]:
        return process("git", "log", "--format=%H", "-S", text, cwd=base).split()

    found = json.loads(cortex(base, "grep", "-F", texts[1], "--at", DATE, "--json"))
    assert found and {(each["path"], each["line"]) for each in found} == grep(texts[1])
    assert {each.appeared.commit for each in kb.when(texts[1])} & set(log(texts[1]))
    turns = [cycle(texts) for _ in range(3)]
    yield from compare(
        "grep --at",
        lambda: grep(next(turns[0])),
        lambda: cortex(base, "grep", "-F", next(turns[1]), "--at", DATE),
        lambda: kb.grep(next(turns[2]), fixed=True, at=DATE),
    )
    turns = [cycle(texts) for _ in range(3)]
    yield from compare(
        "when",
        lambda: log(next(turns[0])),
        lambda: cortex(base, "when", next(turns[1])),
        lambda: kb.when(next(turns[2])),
    )
    for condition in (f"title={then[0].title}", "title>=m", "status!=draft"):
        listed = median_ms(lambda: kb.list_nodes(where=[condition], limit=20))  # noqa: B023
        yield f"20 nodes where {condition[:20]}: library", listed, "ms"
