"""The MCP server and the commands beside their peers, as markdown tables."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks import bases, peers, timing
from benchmarks.bases import Unavailable
from benchmarks.peers import Contender, Server
from benchmarks.tables import Row, table
from benchmarks.timing import CORTEX, alternating_ms, once_ms
from cortex_git import Cortex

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
    return Case(query, _named(Path(path).stem for path, text in texts.items() if wanted.search(text)))


def _named(stems: Iterable[str]) -> list[str]:
    """Basic Memory ends a line with a note's stem, where the others give its file's name."""
    return [stem + end for stem in stems for end in (".md", "\n")]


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
        "ping": [Case("", ["{}"])] * len(chosen),
    }


@contextmanager
def _cortex(notes: Path) -> Iterator[Contender]:
    def start() -> Server:
        return Server(CORTEX, "-C", notes, "mcp")

    def first_index() -> float:
        """A clone's first search, which indexes the text and the whole history."""
        return once_ms(partial(timing.cortex, bases.clone(notes, notes.parent, "new"), "query", "reflog"))

    timing.cortex(notes, "init")
    with start() as server:
        jobs = {
            "MCP search": lambda query: server.call("memory_query", query=query, limit=10),
            "MCP read": lambda path: server.call("memory_show", id=path),
            "MCP history": lambda path: server.call("memory_history", id=path),
            "MCP ping": server.ping,
            "command-line search": lambda query: timing.cortex(notes, "query", query),
            "command-line history": lambda path: timing.cortex(notes, "history", path),
            "MCP write": lambda title: server.call("memory_add", title=title, content=title),
        }
        yield Contender(start, [server], jobs, first_index, notes)


def _commits(contender: Contender) -> int:
    return int(timing.run("git", "rev-list", "--count", "HEAD", cwd=contender.repository))


def _race(what: str, jobs: Mapping[str, Callable[[str], str]], cases: Sequence[Case]) -> Row:
    """Medians over the cases, taking turns. The first case only warms up.

    A peer's wrong answers are counted, and one of ours ends the run.
    """
    times: dict[str, list[float]] = {name: [] for name in jobs}
    wrong = dict.fromkeys(jobs, 0)
    remarks = []
    for turn, case in enumerate(cases):
        for name in list(times):
            answers: list[str] = []
            # What the last contender does after its reply, such as collecting garbage, must not slow this one.
            time.sleep(_REST_SECONDS)
            try:
                took = once_ms(lambda: answers.append(jobs[name](case.given)))  # noqa: B023
            except Unavailable as reason:
                assert name in peers.PEERS, reason
                remarks.append(f"{name} NOT MEASURED ({reason})")
                del times[name]
                continue
            if turn:
                times[name].append(took)
                wrong[name] += not any(text in answers[0] for text in case.right)
            assert name in peers.PEERS or not wrong[name], (what, name, case.given, answers)
    remarks += [f"{name} missed {wrong[name]} of {len(each)}" for name, each in times.items() if wrong[name]]
    return Row(what, {name: statistics.median(each) for name, each in times.items()}, "ms", remarks)


def _writes(contenders: Mapping[str, Contender], count: int) -> Row:
    """Add notes, and check that each contender that keeps a history has committed them."""
    titles = [f"Benchmark finding {n} on {word}" for n, word in enumerate(bases.vocabulary()[500:][:count])]
    # Palinode answers with a file name made from the start of the title, and the others with the title.
    cases = [Case(title, [title, title.lower().replace(" ", "-")[:21]]) for title in titles]
    before = {name: _commits(each) for name, each in contenders.items() if each.repository}
    row = _race("MCP write", _offering("MCP write", contenders), cases)
    for name, commits in before.items():
        if (missing := count - (_commits(contenders[name]) - commits)) > 0:
            assert name != "cortex"
            row = row._replace(remarks=[*row.remarks, f"{name} did not commit {missing} of {count}"])
    return row


def _offering(job: str, contenders: Mapping[str, Contender]) -> dict[str, Callable[[str], str]]:
    return {name: each.jobs[job] for name, each in contenders.items() if job in each.jobs}


def _side_by_side(
    contenders: Mapping[str, Contender], cases: Mapping[str, list[Case]], rounds: int, indexes: int
) -> Iterator[Row]:
    indexers = {name: each.first_index for name, each in contenders.items() if each.first_index}
    turns = [{name: index() / 1000 for name, index in indexers.items()} for _ in range(indexes)]
    yield Row(
        "first index", {name: statistics.median(each[name] for each in turns) for name in indexers}, "s"
    )
    for job in contenders["cortex"].jobs:
        face, kind = job.split()
        if kind in cases:
            # A peer's command can take seconds, so each is run once on each case.
            repeated = cases[kind] * (rounds if face == "MCP" else 1)
            yield _race(job, _offering(job, contenders), [repeated[-1], *repeated])
    yield _writes(contenders, 9 * rounds + 1)

    def started(contender: Contender) -> None:
        with contender.start():
            pass

    starts = {name: partial(started, each) for name, each in contenders.items()}
    yield Row("MCP start to tool list", alternating_ms(starts, rounds + 2), "ms")
    lists = {
        name: json.dumps(each.processes[0].tools, separators=(",", ":")) for name, each in contenders.items()
    }
    yield Row("tool list", {name: len(text) / 1000 for name, text in lists.items()}, "KB")
    memory = {name: sum(part.megabytes() for part in each.processes) for name, each in contenders.items()}
    yield Row("memory while serving", memory, "MB")


def _beside_search(
    label: str, notes: Path, ours: Contender, searches: Sequence[Case], rounds: int
) -> list[Row]:
    """`recall` and `brief` against a search. A right briefing says how many nodes there are."""
    server = ours.processes[0]
    with Cortex.open(notes) as kb:
        nodes = kb.list_nodes()
    # Over MCP a passage is cited by its node's id.
    ids = {Path(node.path).name: f"id={node.id}" for node in nodes}
    cases = [
        Case(given, [*right, *filter(None, map(ids.get, right)), f"{len(nodes):,} nodes"])
        for given, right in searches
    ]
    tools = {
        "search": ours.jobs["MCP search"],
        "recall": lambda question: server.call("memory_recall", question=question),
        "brief": lambda _: server.call("memory_brief"),
    }
    commands = {
        "search": ours.jobs["command-line search"],
        "recall": lambda question: timing.cortex(notes, "recall", question),
        "brief": lambda _: timing.cortex(notes, "brief"),
    }
    return [
        _race(f"{label}, MCP", tools, [cases[-1], *cases * rounds]),
        _race(f"{label}, command line", commands, [cases[-1], *cases]),
    ]


def _til_searches(texts: Mapping[str, str]) -> list[Case]:
    questions = [Case(question, _named([stem])) for question, stem in _TIL_QUESTIONS.items()]
    return [_search_case(word, [word], texts) for word in _TIL_WORDS] + questions


def _generated_searches(texts: Mapping[str, str]) -> list[Case]:
    # The first thirty words are grammar, which every note has.
    content = set(bases.vocabulary()[30:])
    return [
        _search_case(query, [word for word in re.findall(r"\w+", query) if word in content], texts)
        for query in bases.queries()
    ]


def _measure(names: Sequence[str], nodes: int, rounds: int) -> Iterator[str]:
    ours: list[Row] = []
    for kind, label in (("til", "til"), ("generated", f"{nodes:,} notes")):
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            if kind == "generated":
                notes = bases.clone(bases.generated(nodes), Path(scratch), kind)
            else:
                try:
                    notes = bases.clone_corpus(kind, Path(scratch))
                except Unavailable as reason:
                    yield f"til NOT MEASURED ({reason})"
                    continue
            cases = _cases(notes, _til_searches if kind == "til" else _generated_searches)
            contenders = {"cortex": stack.enter_context(_cortex(notes))}
            for name in (name for name in names if kind in peers.PEERS[name].bases):
                try:
                    contenders[name] = stack.enter_context(peers.PEERS[name].running(notes))
                    contenders[name].processes[0].settle()
                except Unavailable as reason:
                    yield f"{name} NOT STARTED ({reason})"
            rows = list(_side_by_side(contenders, cases, rounds, indexes=3 if kind == "til" else 1))
            yield table(f"on {label}", rows)
            ours += _beside_search(label, notes, contenders["cortex"], cases["search"], rounds)
    yield table("", ours)


def compare(names: Iterable[str], nodes: int, rounds: int) -> Iterator[str]:
    """Install these peers, and then measure in a process that has no network. Without that, cortex runs alone.

    The bases are `til` and a generated one of so many nodes. Each MCP call is made `rounds` times on each case.
    """
    try:
        peers.output(*peers.LOOPBACK_ONLY, "true")
    except Unavailable as reason:
        yield f"peers NOT RUN, since they cannot be kept off the network ({reason})"
        yield from _measure([], nodes, rounds)
        return
    installed = []
    for name in names:
        try:
            peers.install(name)
            installed.append(name)
        except Unavailable as reason:
            yield f"{name} NOT INSTALLED ({reason})"
    command = (*peers.LOOPBACK_ONLY, sys.executable, "-m", __name__, json.dumps([installed, nodes, rounds]))
    subprocess.run(command, cwd=Path(__file__).parent.parent, check=True)


def run(quick: bool) -> Iterator[str]:
    return compare(peers.PEERS, *((1000, 1) if quick else (10_000, 5)))


if __name__ == "__main__":
    for text in _measure(*json.loads(sys.argv[1])):
        print(text, flush=True)
