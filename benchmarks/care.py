"""Blaming a note with 2,000 versions, and undoing a long run."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases, history
from benchmarks.timing import Figure, once_ms
from cortex_git import Cortex


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        with Cortex.open(bases.generate(Path(scratch), 1000 if quick else 10_000, 5)) as kb:
            nodes = kb.status().nodes
            took = once_ms(lambda: kb.undo(of_writer="user", since="2000"))
            assert not kb.status().nodes
            yield f"undo of all that made {nodes:,} nodes", took / 1000, "s"
        with Cortex.open(bases.corpus("til", Path(scratch))) as kb:
            for what, value, unit in history.blame(kb.root, kb, "README.md"):
                yield f"til's README: {what}", value, unit
