"""Many agents on one base: a crowd of HTTP clients, and what a proposal adds to a read and a write."""

import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import bases
from benchmarks.http_client import HttpClient, serving
from benchmarks.timing import Figure, alternating_ms, once_ms
from cortex_git import Cortex

_TOKENS = {
    "writer": {},
    "reader": {"read_only": True},
    "scoped": {"folder": "team"},
    "proposer": {"propose": True},
}
_CLIENTS_EACH = 5


class Crowd(NamedTuple):
    """How long a crowd took in all, and each of its calls."""

    seconds: float
    milliseconds: list[float]


def crowd(kb: Cortex, calls_each: int) -> Crowd:
    """Let twenty clients with four tokens call at once, and check that no write is lost and no limit passed.

    One call in five appends a line to one shared journal.
    """
    kb.create_node("Payroll", "Zebra salaries.", path="private/payroll.md")
    kb.create_node("Journal", path="team/journal.md")
    secrets = {name: kb.add_token(name, **limits).token for name, limits in _TOKENS.items()}
    written: dict[str, list[str]] = {name: [] for name in _TOKENS}
    times: list[float] = []

    def work(name: str, number: int, client: HttpClient) -> None:
        for turn in range(calls_each):
            line = f"{name} {number} {turn}"
            tool, arguments = [
                ("update", {"id": "team/journal.md", "append": line}),
                ("query", {"query": "zebra"}),
                ("show", {"id": "team/journal.md"}),
                ("recall", {"question": "zebra salaries"}),
                ("log", {"limit": 5}),
            ][(turn + number) % 5]
            start = time.perf_counter()
            result = client(tool, **arguments)
            times.append((time.perf_counter() - start) * 1000)
            assert isinstance(result, str) == (name == "reader" and tool == "update"), result
            if tool == "update" and name != "reader":
                written[name].append(line)
            said = json.dumps(result)
            assert name == "proposer" or "proposer" not in said
            if tool in ("query", "recall") or name == "scoped":
                assert ("Zebra" in said or "Payroll" in said) == (name != "scoped"), said

    with serving(kb.root) as server, ThreadPoolExecutor(len(_TOKENS) * _CLIENTS_EACH) as pool:
        clients = [
            (name, number, HttpClient(server.port, secret).start())
            for name, secret in secrets.items()
            for number in range(_CLIENTS_EACH)
        ]
        start = time.perf_counter()
        list(pool.map(lambda client: work(*client), clients))
        seconds = time.perf_counter() - start

    def journal() -> list[str]:
        return sorted(filter(None, kb.get_node("team/journal.md").content.splitlines()))

    assert journal() == sorted(written["writer"] + written["scoped"])
    kb.accept("proposer")
    assert journal() == sorted(itertools.chain(*written.values()))
    return Crowd(seconds, times)


def _proposed(root: Path, label: str) -> Iterator[Figure]:
    """Each side has a clone of its own, so that the plain writes do not keep outdating the proposal."""
    other = bases.clone(root, root.parent, "proposing")
    with Cortex.open(root) as plain, Cortex.open(other, propose="agent") as proposing:
        numbers, word = itertools.count(), bases.queries()[0]
        jobs = {
            "write": lambda kb: kb.update_node("n0000007", append=f"Line {next(numbers)}."),
            "show": lambda kb: kb.get_node("n0000007").content,
            "query": lambda kb: kb.query(word),
        }
        for name, job in jobs.items():
            sides = {"plain": partial(job, plain), "proposed": partial(job, proposing)}
            alternating_ms(sides, 4)
            times = alternating_ms(sides, 25)
            yield f"{label}, {name} through a proposal", times["proposed"], "ms"
            yield f"{label}, {name} through a proposal / plain", times["proposed"] / times["plain"], "times"


def proposed_in_company(root: Path, label: str) -> Iterator[Figure]:
    """The first call after someone else's write, for which the proposal must be merged again."""
    with (
        Cortex.open(root) as other,
        Cortex.open(root) as plain,
        Cortex.open(root, propose="agent") as proposing,
    ):
        yield f"{label}, the first call through a new proposal", once_ms(proposing.count_nodes), "ms"
        jobs = {
            "write": lambda kb: kb.update_node("n0000008" if kb is plain else "n0000009", append="More."),
            "show": lambda kb: kb.get_node("n0000007").content,
        }
        for name, job in jobs.items():
            times: dict[Cortex, list[float]] = {plain: [], proposing: []}
            for kb in [plain, proposing] * 15:
                other.update_node("n0000100", append="Theirs.")
                times[kb].append(once_ms(partial(job, kb)))
            usual, proposed = map(statistics.median, times.values())
            yield f"{label}, {name} after another's write", proposed, "ms"
            yield f"{label}, {name} after another's write / plain", proposed / usual, "times"


def run(quick: bool) -> Iterator[Figure]:
    nodes = 1000 if quick else 10_000
    with tempfile.TemporaryDirectory() as folder:
        root = bases.generate(Path(folder), nodes)
        yield from _proposed(root, f"{nodes:,} nodes")
        yield from proposed_in_company(root, f"{nodes:,} nodes")
        with Cortex.init(Path(folder, "crowd")) as kb:
            seconds, times = crowd(kb, 20 if quick else 100)
    label = f"20 HTTP clients, {len(times):,} calls"
    yield label, len(times) / seconds, "a second"
    yield f"{label}: median", statistics.median(times), "ms"
    yield f"{label}: slowest", max(times), "ms"
