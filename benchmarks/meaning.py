"""Search with the default model: embedding a base once, and then queries over MCP."""

import statistics
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.core import TIL_QUERIES
from benchmarks.peers import Server
from benchmarks.timing import CORTEX, Figure, cortex, median_ms, once_ms
from cortex_git import Cortex


def run(quick: bool) -> Iterator[Figure]:
    if not find_spec("onnxruntime"):
        raise bases.Unavailable("the semantic extra is not installed")
    with TemporaryDirectory() as scratch:
        # Made-up words are many tokens long, so these notes are slower to embed than real ones of their size.
        nodes = 500 if quick else 10_000
        yield from _measure(
            f"{nodes:,} notes of 1.5 KB", bases.generate(Path(scratch), nodes), bases.queries()[3:]
        )
        yield from _measure("til", bases.corpus("til", Path(scratch)), TIL_QUERIES)


def _measure(label: str, base: Path, queries: Sequence[str]) -> Iterator[Figure]:
    with Cortex.open(base) as kb:
        yield f"{label}: semantic on", once_ms(kb.semantic_on) / 1000, "s"
        assert not kb.semantic_status().waiting
    texts = cycle(queries)
    yield f"{label}: a query as a command", median_ms(lambda: cortex(base, "query", next(texts))), "ms"
    with Server(CORTEX, "-C", base, "mcp") as server:

        def ask() -> None:
            assert "id=" in server.call("memory_query", query=next(texts))

        def after_a_write(number: int) -> float:
            server.call("memory_add", title=f"Finding {number}", content=next(texts))
            return once_ms(ask)

        yield f"{label}: the first MCP query", once_ms(ask), "ms"
        yield f"{label}: a warm one", median_ms(ask, 27), f"ms, {server.megabytes():.0f} MB"
        yield f"{label}: one straight after a write", statistics.median(map(after_a_write, range(9))), "ms"
