"""Search with the default model on many short notes: embedding it once, and then a query over MCP."""

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.peers import Server
from benchmarks.timing import CORTEX, Figure, median_ms, once_ms
from cortex_git import Cortex


def run(quick: bool) -> Iterator[Figure]:
    if not find_spec("onnxruntime"):
        raise bases.Unavailable("the semantic extra is not installed")
    nodes = 500 if quick else 10_000
    with TemporaryDirectory() as scratch:
        base, prose = Path(scratch), bases.Prose()
        # One passage each, since made-up words are many tokens long and slow to embed.
        for number in range(nodes):
            (base / f"note-{number}.md").write_text(prose.line())
        with Cortex.init(base) as kb:
            yield f"{nodes:,} nodes: semantic on", once_ms(kb.semantic_on) / 1000, "s"
            assert not kb.semantic_status().waiting
        with Server(CORTEX, "-C", base, "mcp") as server:
            texts = cycle(bases.queries())

            def ask() -> None:
                assert "id=" in server.call("memory_query", query=next(texts))

            yield f"{nodes:,} nodes: the first MCP query with the model", once_ms(ask), "ms"
            yield f"{nodes:,} nodes: a warm one", median_ms(ask, 27), "ms"
