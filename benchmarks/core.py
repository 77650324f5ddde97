"""The main job on `til` as whole processes, the price of a long history, and the price of a commit."""

import json
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import bases
from benchmarks.timing import CORTEX, Figure, alternating_ms, cortex, cost, median_ms
from benchmarks.timing import run as process
from cortex_git import Cortex
from cortex_git.storage.worktree import files

TIL_QUERIES = [
    "pgcrypto",
    "git",
    "rails migration",
    "how do I list the files changed in a commit?",
    "tmux pane",
]


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as scratch:
        yield from _til(Path(scratch))
        yield from price_of_history(Path(scratch), 500 if quick else 2000)


def _til(scratch: Path) -> Iterator[Figure]:
    til = bases.corpus("til", scratch)
    firsts = []
    for _ in range(3):
        shutil.rmtree(til / ".git" / "cortex")
        firsts.append(cost(CORTEX, "-C", til, "query", "git")[0])
    yield "til: first index, history included", statistics.median(firsts), "ms"
    note = "accessing-a-lost-commit"
    assert note in json.loads(cortex(til, "query", "lost commit reflog", "--at", "2020", "--json"))[0]["path"]
    assert len(json.loads(cortex(til, "history", note, "--json"))) >= 1
    texts = cycle(TIL_QUERIES)
    commands = {
        "Python and click alone": partial(process, Path(CORTEX).with_name("python"), "-c", "import click"),
        "cortex query": lambda: cortex(til, "query", next(texts)),
        "cortex query --at": lambda: cortex(til, "query", next(texts), "--at", "2020"),
        "cortex show --at": partial(cortex, til, "show", note, "--at", "2020"),
        "cortex history": partial(cortex, til, "history", note),
    }
    for name, value in alternating_ms(commands, 15).items():
        yield f"til: {name}", value, "ms"
    with Cortex.open(til) as kb:
        serial = count()
        whole = median_ms(lambda: kb.update_node(note, append=f"Line {next(serial)}."), 50)
        data, file = kb.get_node(note).raw, scratch / "plain.md"

        def save() -> None:
            files.stage(file, data).replace(file)
            files.flush_folder(scratch)

        plain = median_ms(save, 50)
        yield "til: update_node", whole, "ms"
        yield "til: what the commit and the index add to a durable save", whole - plain, "ms"


def price_of_history(scratch: Path, nodes: int) -> Iterator[Figure]:
    long = bases.generate(scratch, nodes, 20)
    short = scratch / "short"
    shutil.copytree(long, short, ignore=shutil.ignore_patterns(".git"))
    Cortex.prepare(short)
    serial = count()
    texts = {base: cycle(bases.queries()) for base in (long, short)}
    commands = {
        "add": lambda base: cortex(base, "add", f"Note {next(serial)}", "-c", "Text."),
        "update": lambda base: cortex(base, "update", "n0000000", "--append", f"Line {next(serial)}."),
        "show": lambda base: cortex(base, "show", "n0000000"),
        "query": lambda base: cortex(base, "query", next(texts[base])),
    }
    for name, command in commands.items():
        times = alternating_ms({"long": partial(command, long), "short": partial(command, short)}, 27)
        yield (
            f"{nodes:,} nodes: {name} with 20 versions of each, against 1",
            times["long"] / times["short"],
            "times",
        )
    with Cortex.open(long) as old, Cortex.open(short) as new:
        calls = {
            "create_node": lambda kb: kb.create_node(f"Note {next(serial)}", "Text."),
            "update_node": lambda kb: kb.update_node("n0000000", append=f"Line {next(serial)}."),
            "get_node": lambda kb: kb.get_node("n0000000"),
            "query": lambda kb: [kb.query(text) for text in bases.queries()],
        }
        for name, call in calls.items():
            times = alternating_ms({"long": partial(call, old), "short": partial(call, new)}, 61)
            yield f"{nodes:,} nodes: library {name}, the same", times["long"] / times["short"], "times"
