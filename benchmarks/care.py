"""Blame against `git blame`, and undoing a long run."""

import re
import tempfile
import time
from pathlib import Path

from benchmarks import bases, timing
from benchmarks.timing import Figure
from cortex_git import Cortex


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        into, nodes = Path(folder), 1000 if quick else 38_430
        large = bases.clone(bases.generated(nodes, 3, 1000 if quick else 23_462), into, "large")
        with Cortex.open(large) as kb:
            # The oldest notes are the ones for which git walks the whole history.
            path = kb.get_node_history("n0000000")[0].path
        figures = _blame(f"a note among {nodes:,}", large, path)
        figures += _undo(large)
        try:
            return figures + _blame("til's README", bases.clone_corpus("til", into), "README.md")
        except bases.Unavailable:
            return figures


def _blame(what: str, base: Path, path: str) -> list[Figure]:
    timing.cortex(base, "status")
    first = timing.once_ms(lambda: timing.cortex(base, "blame", path))
    with Cortex.open(base) as kb:
        porcelain = timing.run("git", "blame", "--porcelain", "--", path, cwd=base)
        assert [line.commit for line in kb.blame(path)] == re.findall(r"(?m)^([0-9a-f]{40}) \d", porcelain)
        times = timing.alternating_ms(
            {
                "git blame": lambda: timing.run("git", "blame", "--", path, cwd=base),
                "cortex blame": lambda: timing.cortex(base, "blame", path),
                "the library's blame": lambda: kb.blame(path),
            },
            runs=5,
        )
    times["the first cortex blame"] = first
    figures = [(f"{name}, {what}", value, "ms") for name, value in times.items()]
    return [
        *figures,
        (f"git blame over cortex blame, {what}", times["git blame"] / times["cortex blame"], "x"),
    ]


def _undo(base: Path) -> list[Figure]:
    """Take back the whole history, as one does a large import."""
    with Cortex.open(base) as kb:
        nodes = kb.status().nodes
        start = time.perf_counter()
        made = kb.undo(of_writer="user", since="2000")
        seconds = time.perf_counter() - start
        assert len(made) == nodes and not kb.status().nodes
    return [(f"undo of all that made {nodes:,} nodes", seconds, "s")]
