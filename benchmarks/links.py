"""The link graph: `links --at` beside `query --at`, broken links, and moving a hub."""

import json
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import bases
from benchmarks.timing import Figure, alternating_ms, cortex, median_ms, once_ms
from benchmarks.timing import run as output
from cortex_git import Cortex, to_json


def run(quick: bool) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        size = 1000 if quick else 10_000
        figures = _measure(f"{size:,} nodes", bases.generate(Path(folder), size, 5), bases.queries()[3])
        return (
            figures
            if quick
            else figures + _measure("dendron", bases.corpus("dendron", Path(folder)), "vault")
        )


def _measure(name: str, base: Path, word: str) -> list[Figure]:
    with Cortex.open(base) as kb:
        commits = output("git", "log", "--first-parent", "--format=%cI", cwd=base).split()
        at = commits[len(commits) // 4 + 1]
        graph = kb.graph(at=at)
        counts = Counter(link.target for link in graph.links if link.target).most_common()
        node = counts[len(counts) // 2][0]
        expected = to_json([link for link in graph.links if link.target == node])
        assert json.loads(cortex(base, "links", node, "--at", at, "--json"))["incoming"] == expected
        assert kb.query(word, at=at)
        times = alternating_ms(
            {
                "links --at, command line": lambda: cortex(base, "links", node, "--at", at),
                "query --at, command line": lambda: cortex(base, "query", word, "--at", at),
                "links --at, library": lambda: kb.links(node, at=at),
                "query --at, library": lambda: kb.query(word, at=at),
            }
        )
        times["broken links, library"] = median_ms(kb.broken_links)
        hub, backlinks = Counter(link.target for link in kb.graph().links if link.target).most_common(1)[0]
        times[f"mv of a node with {backlinks} backlinks"] = once_ms(
            lambda: kb.move_node(hub, "moved/the-hub.md")
        )
        assert len(kb.links(hub).incoming) == backlinks
    return [(f"{what}, {name}", value, "ms") for what, value in times.items()]
