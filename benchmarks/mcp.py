"""The MCP server and two commands beside their peers."""

import json
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import bases, peers, timing
from benchmarks.bases import Unavailable
from benchmarks.peers import Contender, Server
from benchmarks.timing import CORTEX, Figure, alternating_ms, once_ms

_EMPTY_SERVER = """
import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

async def no_tools(ctx, params):
    return types.ListToolsResult(tools=[])

async def serve():
    server = Server("empty", on_list_tools=no_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())

anyio.run(serve)
"""
_REST_SECONDS = 0.1
_TIL_WORDS = ("reflog", "pgcrypto", "tmux", "file", "command", "string")
_TIL_QUESTIONS = {
    "how do I access a lost commit?": "accessing-a-lost-commit",
    "how can I amend the author of the previous commit?": "amend-author-of-previous-commit",
    "how do I add only tracked files from a directory?": "add-only-tracked-files-from-a-directory",
}


class Case(NamedTuple):
    """What a job is given, and texts of which a right answer holds at least one."""

    given: str
    right: Sequence[str]


def _search_case(query: str, words: Sequence[str], texts: Mapping[str, str]) -> Case:
    """A right answer names a note that has one of the words, whatever its ranking."""
    wanted = re.compile(rf"(?i)\b(?:{'|'.join(words)})")
    stems = [Path(path).stem for path, text in texts.items() if wanted.search(text)]
    # Basic Memory ends a line with a note's stem, where the others give its file's name.
    return Case(query, [stem + end for stem in stems for end in (".md", "\n")])


def _cases(notes: Path, searches: Callable[[Mapping[str, str]], list[Case]]) -> dict[str, list[Case]]:
    texts = {
        file.relative_to(notes).as_posix(): file.read_text("utf-8") for file in sorted(notes.rglob("*.md"))
    }
    nested = [path for path in texts if "/" in path]
    chosen = nested[:: len(nested) // 9][:9]
    # `git log` gives the commit, and 7 digits are the fewest that any contender prints.
    last = {path: timing.run("git", "log", "-1", "--format=%H", "--", path, cwd=notes)[:7] for path in chosen}
    return {
        "search": searches(texts),
        "read": [
            Case(path, [max(re.findall(r"[\w ]+", texts[path][:2000]), key=len).strip()]) for path in chosen
        ],
        "history": [Case(path, [last[path]]) for path in chosen],
    }


@contextmanager
def _cortex(notes: Path) -> Iterator[Contender]:
    def start() -> Server:
        return Server(CORTEX, "-C", notes, "mcp")

    with start() as server:
        jobs = {
            "MCP search": lambda query: server.call("memory_query", query=query, limit=10),
            "MCP read": lambda path: server.call("memory_show", id=path),
            "MCP history": lambda path: server.call("memory_history", id=path),
            "MCP write": lambda title: server.call("memory_add", title=title, content=title),
            "command-line search": lambda query: timing.cortex(notes, "query", query),
            "command-line history": lambda path: timing.cortex(notes, "history", path),
        }
        yield Contender(start, [server], jobs, repository=notes)


def _compared(what: str, values: Mapping[str, float], unit: str) -> Iterator[Figure]:
    for name, value in values.items():
        yield f"{what}: {name}", value, unit
        if name != "cortex":
            yield f"{what}: {name} / cortex", value / values["cortex"], "times"


def _commits(contender: Contender) -> int:
    return int(timing.run("git", "rev-list", "--count", "HEAD", cwd=contender.repository))


def _race(what: str, jobs: Mapping[str, Callable[[str], str]], cases: Sequence[Case]) -> Iterator[Figure]:
    """Medians over the cases, taking turns. The first case only warms up. A peer's wrong answers are counted."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    wrong = dict.fromkeys(jobs, 0)
    for turn, case in enumerate(cases):
        for name in list(times):
            answers: list[str] = []
            # What the last contender does after its reply, such as collecting garbage, must not slow this one.
            time.sleep(_REST_SECONDS)
            try:
                took = once_ms(lambda: answers.append(jobs[name](case.given)))  # noqa: B023
            except Unavailable as reason:
                assert name != "cortex", reason
                yield f"{what}: {name} NOT MEASURED ({reason})", 0, ""
                del times[name]
                continue
            if turn:
                times[name].append(took)
                wrong[name] += not any(text in answers[0] for text in case.right)
            assert not wrong["cortex"], (what, case.given, answers)
    yield from _compared(what, {name: statistics.median(each) for name, each in times.items()}, "ms")
    for name in filter(wrong.get, times):
        yield f"{what}: {name}, of {len(cases) - 1} answers", wrong[name], "missed"


def _side_by_side(
    label: str, contenders: Mapping[str, Contender], cases: Mapping[str, list[Case]], rounds: int
) -> Iterator[Figure]:
    titles = [
        f"Benchmark finding {number} on {word}" for number, word in enumerate(bases.vocabulary()[500:550])
    ]
    # Palinode answers with a file name made from the start of the title, and the others with the title.
    writes = [
        Case(title, [title, title.lower().replace(" ", "-")[:21]]) for title in titles[: 9 * rounds + 1]
    ]
    committers = {name: each for name, each in contenders.items() if each.repository}
    before = {name: _commits(each) for name, each in committers.items()}
    for job in contenders["cortex"].jobs:
        jobs = {name: each.jobs[job] for name, each in contenders.items() if job in each.jobs}
        face, kind = job.split()
        # A peer's command can take seconds, so each is run once on each case.
        chosen = (
            writes if kind == "write" else cases[kind][:1] + cases[kind] * (rounds if face == "MCP" else 1)
        )
        if face == "MCP" or len(jobs) > 1:
            yield from _race(f"{label}, {job}", jobs, chosen)
    for name, each in committers.items():
        if missing := max(len(writes) - (_commits(each) - before[name]), 0):
            assert name != "cortex"
            yield f"{label}, MCP write: {name}, of {len(writes)} writes", missing, "not committed"


def _footprint(contenders: Mapping[str, Contender], runs: int) -> Iterator[Figure]:
    empty = partial(Server, sys.executable, "-P", "-c", _EMPTY_SERVER)
    lists = {name: each.processes[0].tools for name, each in contenders.items()}
    for name, tools in lists.items():
        size = len(json.dumps(tools, separators=(",", ":")))
        yield f"MCP tool list: {name}, {len(tools)} tools", size / 1000, "KB"
    memory = {name: sum(part.megabytes() for part in each.processes) for name, each in contenders.items()}
    with empty() as server:
        yield from _compared("til, memory while serving", memory | {"empty server": server.megabytes()}, "MB")

    def started(start: Callable[[], Server]) -> None:
        with start():
            pass

    starts = {name: each.start for name, each in contenders.items()} | {"empty server": empty}
    times = alternating_ms({name: partial(started, start) for name, start in starts.items()}, runs)
    yield from _compared("til, MCP start to tool list", times, "ms")


def _running(
    stack: ExitStack, notes: Path, names: Sequence[str], figures: list[Figure]
) -> dict[str, Contender]:
    contenders = {"cortex": stack.enter_context(_cortex(notes))}
    for name in names:
        try:
            contenders[name] = stack.enter_context(peers.PEERS[name].running(notes))
            contenders[name].processes[0].settle()
        except Unavailable as reason:
            figures.append((f"{name} NOT STARTED ({reason})", 0, ""))
    return contenders


def _on_til(into: Path, names: Sequence[str], rounds: int) -> list[Figure]:
    figures: list[Figure] = []
    notes = bases.clone_corpus("til", into)
    cases = _cases(
        notes,
        lambda texts: [
            *(_search_case(word, [word], texts) for word in _TIL_WORDS),
            *(Case(question, [stem]) for question, stem in _TIL_QUESTIONS.items()),
        ],
    )
    first = {
        "cortex": once_ms(lambda: (timing.cortex(notes, "init"), timing.cortex(notes, "query", "reflog")))
    }
    with ExitStack() as stack:
        contenders = _running(stack, notes, names, figures)
        for name, each in contenders.items():
            if each.index_ms and each.index_is_new:
                first[name] = each.index_ms
            elif each.index_ms:
                # Only times from one run make a ratio.
                kept = f"kept from an earlier run; delete {peers.HOME / name / 'indexed'} to measure it again"
                figures.append((f"til, first index: {name} ({kept})", each.index_ms / 1000, "s"))
        figures += _compared("til, first index", {name: ms / 1000 for name, ms in first.items()}, "s")
        figures += _side_by_side("til", contenders, cases, rounds)
        figures += _footprint(contenders, rounds + 2)
    return figures


def _on_generated(into: Path, nodes: int, names: Sequence[str], rounds: int) -> list[Figure]:
    figures: list[Figure] = []
    notes, label = bases.generate(into, nodes), f"{nodes:,} notes"
    # The first thirty words are grammar, which every note has.
    content = set(bases.vocabulary()[30:])
    cases = _cases(
        notes,
        lambda texts: [
            _search_case(query, [word for word in re.findall(r"\w+", query) if word in content], texts)
            for query in bases.queries()
        ],
    )
    with ExitStack() as stack:
        contenders = _running(stack, notes, names, figures)
        figures += _side_by_side(label, contenders, cases, rounds)
        server = contenders["cortex"].processes[0]
        figures.append((f"{label}, memory while serving: cortex", server.megabytes(), "MB"))
    return figures


def _measure(quick: bool, names: Sequence[str]) -> list[Figure]:
    figures: list[Figure] = []
    rounds = 1 if quick else 5
    with tempfile.TemporaryDirectory() as folder:
        try:
            figures += _on_til(Path(folder), [name for name in names if name != "reference"], rounds)
        except Unavailable as reason:
            figures.append((f"til NOT MEASURED ({reason})", 0, ""))
        return figures + _on_generated(
            Path(folder), 1000 if quick else 10_315, [name for name in names if name == "reference"], rounds
        )


def run(quick: bool) -> list[Figure]:
    """Install the peers, then measure in a process that has no network. Without that, cortex runs alone."""
    figures: list[Figure] = []
    try:
        peers.output(*peers.LOOPBACK_ONLY, "true")
    except Unavailable as reason:
        return [
            (f"peers NOT RUN, since they cannot be kept off the network ({reason})", 0, ""),
            *_measure(quick, []),
        ]
    names = []
    for name in peers.PEERS:
        try:
            peers.install(name)
            names.append(name)
        except Unavailable as reason:
            figures.append((f"{name} NOT INSTALLED ({reason})", 0, ""))
    command = (*peers.LOOPBACK_ONLY, sys.executable, "-m", __name__, json.dumps([quick, names]))
    return figures + list(map(tuple, json.loads(timing.run(*command, cwd=Path(__file__).parent.parent))))


if __name__ == "__main__":
    print(json.dumps(_measure(*json.loads(sys.argv[1]))))
