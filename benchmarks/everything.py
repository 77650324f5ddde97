"""Every command, library call and MCP tool on every base, with peak memory and the index's size."""

import os
import shutil
import statistics
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import bases
from benchmarks.peers import Server
from benchmarks.timing import CORTEX, Figure, cost, median_ms, once_ms
from benchmarks.timing import run as process
from cortex_git import Cortex
from cortex_git.cli.commands import MODULES
from cortex_git.mcp.tools import TOOLS

_RUNS = 5
_REAL_QUERIES = ["authentication", "note", "how do I create a new template?", "release", "list files by date"]
# These run until stopped, or have a suite of their own.
_ELSEWHERE = {"init", "watch", "mcp", "browse", "semantic"}
_CONFLICT = "<<<<<<< older\nOne.\n=======\nTwo.\n>>>>>>> newer\n"


class Job(NamedTuple):
    """One thing done through each interface. Each is given a value of `fresh`, which is not timed.

    A long job has no `call`: it is run once, as a command, whose start is then nothing beside the library's time.
    """

    command: Callable[[str], list[str]]
    call: Callable[[str], object] | None
    tool: Callable[[str], tuple[str, dict]] | None = None
    fresh: Callable[[], str] = str


def _jobs(kb: Cortex, queries: list[str], scratch: Path) -> dict[str, Job]:
    nodes = kb.list_nodes(limit=2000)
    node = max(nodes[: len(nodes) // 2], key=lambda each: min(each.version, 10)).path
    past = kb.get_node_history(node)[1].valid_from.isoformat()
    recent = kb.log(limit=20)[-1].valid_from.isoformat()
    tag = next((each.tag for each in kb.tags()), "none")
    serial, texts = count(), cycle(queries)
    remote = str(scratch / f"{kb.root.name}.git")

    def name() -> str:
        return f"timed-{next(serial)}"

    def added() -> str:
        return kb.create_node(name(), "A finding.").id

    def deleted() -> str:
        return kb.delete_node(added()).id

    def linked() -> str:
        return kb.link(added(), node).id

    def typed() -> str:
        return str((kb.root / f"{name()}.md").write_text("Typed by hand.\n"))

    def disputed() -> str:
        return kb.create_node(name(), _CONFLICT).id

    def folder() -> str:
        (source := Path(place())).mkdir()
        for _ in range(10):
            (source / f"{name()}.md").write_text("Brought from elsewhere.\n")
        return str(source)

    def place() -> str:
        return str(scratch / f"{kb.root.name}-{name()}")

    def unsynced() -> str:
        if not Path(remote).exists():
            process("git", "clone", "--quiet", "--bare", kb.root, remote)
            kb.sync(remote)
        return added()

    def query(**options: object) -> Job:
        flags = [word for key, value in options.items() for word in (f"--{key}", value) if word is not True]
        return Job(
            lambda text: ["query", text, *flags],
            lambda text: kb.query(text, **options),
            lambda text: ("memory_query", {"query": text, **options}),
            lambda: next(texts),
        )

    return {
        "query": query(),
        "query --at": query(at=past),
        "show": Job(
            lambda _: ["show", node],
            lambda _: kb.get_node(node).content,
            lambda _: ("memory_show", {"id": node}),
        ),
        "show --at": Job(
            lambda _: ["show", node, "--at", past],
            lambda _: kb.get_node(node, at=past).content,
            lambda _: ("memory_show_at", {"id": node, "timestamp": past}),
        ),
        "history": Job(
            lambda _: ["history", node],
            lambda _: kb.get_node_history(node),
            lambda _: ("memory_history", {"id": node}),
        ),
        "diff": Job(
            lambda _: ["diff", node],
            lambda _: kb.diff_versions(node),
            lambda _: ("memory_diff", {"id": node}),
        ),
        "diff --from": Job(lambda _: ["diff", "--from", recent], lambda _: kb.diff_base(recent)),
        "list --limit 20": Job(
            lambda _: ["list", "--limit", "20"],
            lambda _: kb.list_nodes(limit=20),
            lambda _: ("memory_query", {}),
        ),
        "list --tag": Job(
            lambda _: ["list", "--tag", tag, "--limit", "20"],
            lambda _: kb.list_nodes(tags=[tag], limit=20),
            lambda _: ("memory_query", {"tags": [tag]}),
        ),
        "list --status, with no match": Job(
            lambda _: ["list", "--status", "none", "--limit", "20"],
            lambda _: kb.list_nodes(status="none", limit=20),
            lambda _: ("memory_query", {"status": "none"}),
        ),
        "list --at a commit": Job(
            lambda _: ["list", "--at", "HEAD~5", "--limit", "20"],
            lambda _: kb.list_nodes(at="HEAD~5", limit=20),
            lambda _: ("memory_query", {"at": "HEAD~5"}),
        ),
        "log --by": Job(
            lambda _: ["log", "--by", "agent"],
            lambda _: kb.log(created_by="agent"),
            lambda _: ("memory_log", {"created_by": "agent"}),
        ),
        "log": Job(lambda _: ["log"], lambda _: kb.log(), lambda _: ("memory_log", {})),
        "tags": Job(lambda _: ["tags"], lambda _: kb.tags()),
        "links": Job(
            lambda _: ["links", node], lambda _: kb.links(node), lambda _: ("memory_links", {"id": node})
        ),
        "links --at": Job(
            lambda _: ["links", node, "--at", past],
            lambda _: kb.links(node, at=past),
            lambda _: ("memory_links", {"id": node, "at": past}),
        ),
        "graph": Job(lambda _: ["graph", node], lambda _: kb.graph(node)),
        "related": Job(lambda _: ["related", node], lambda _: kb.related(node)),
        "blame": Job(lambda _: ["blame", node], lambda _: kb.blame(node)),
        "status": Job(lambda _: ["status"], lambda _: kb.status()),
        "add": Job(
            lambda new: ["add", new, "-c", "A finding."],
            lambda new: kb.create_node(new, "A finding."),
            lambda new: ("memory_add", {"title": new, "content": "A finding."}),
            name,
        ),
        "update": Job(
            lambda line: ["update", node, "--append", line],
            lambda line: kb.update_node(node, append=line),
            lambda line: ("memory_update", {"id": node, "append": line}),
            name,
        ),
        "delete": Job(
            lambda new: ["delete", new], kb.delete_node, lambda new: ("memory_delete", {"id": new}), added
        ),
        "restore": Job(
            lambda gone: ["restore", gone],
            kb.restore_node,
            lambda gone: ("memory_restore", {"id": gone}),
            deleted,
        ),
        "undo": Job(
            lambda made: ["undo", made],
            kb.undo,
            lambda made: ("memory_undo", {"commit": made}),
            lambda: kb.update_node(node, append=name()).commit,
        ),
        "link": Job(lambda new: ["link", new, node], lambda new: kb.link(new, node), fresh=added),
        "unlink": Job(lambda new: ["unlink", new, node], lambda new: kb.unlink(new, node), fresh=linked),
        "mv": Job(
            lambda new: ["mv", new, f"{new}.md"], lambda new: kb.move_node(new, f"{new}.md"), fresh=added
        ),
        "record": Job(lambda _: ["record"], lambda _: kb.record(), fresh=typed),
        "edit": Job(
            lambda new: ["edit", new], lambda new: kb.edit_node(new, lambda data: data + b"\n"), fresh=added
        ),
        "resolve": Job(
            lambda new: ["resolve", new, "--keep", "both"],
            lambda new: kb.resolve(new, keep="both"),
            fresh=disputed,
        ),
        "import of ten notes": Job(lambda source: ["import", source], kb.import_from, fresh=folder),
        "sync of one change": Job(lambda _: ["sync"], lambda _: kb.sync(), fresh=unsynced),
        "clone": Job(lambda to: ["clone", remote, to], None, fresh=place),
        "export": Job(lambda to: ["export", to], None, fresh=place),
        "purge --dry-run": Job(
            lambda new: ["purge", new, "--dry-run"],
            None,
            fresh=added,
        ),
        "doctor": Job(lambda _: ["doctor"], None),
        "query --ever": query(ever=True),
    }


def _library_only(kb: Cortex) -> dict[str, Callable[[], object]]:
    """The calls that serve the browser and the shell's completion."""
    node, commit = kb.list_nodes(limit=1)[0].id, kb.log(limit=1)[0].commit
    return {
        "histogram": kb.histogram,
        "position": kb.position,
        "runs": kb.runs,
        "broken_links": kb.broken_links,
        "link_targets": lambda: kb.link_targets(node),
        "lasting_id": lambda: kb.lasting_id(node),
        "complete": lambda: kb.complete("timed-1"),
        "diff_changes": lambda: kb.diff_changes(commit),
        "diff_undo": lambda: kb.diff_undo(commit),
    }


def _measure(label: str, base: Path, queries: list[str], scratch: Path) -> Iterator[Figure]:
    time, memory = cost(CORTEX, "init", base)
    yield f"{label}: init", time / 1000, f"s, {memory:.0f} MB"
    yield f"{label}: index", (base / ".git/cortex/index.sqlite").stat().st_size / 1e6, "MB"
    with Cortex.open(base) as kb, Server(CORTEX, "-C", base, "mcp") as server:
        jobs = _jobs(kb, queries, scratch)
        assert {name.split()[0] for name in jobs} | _ELSEWHERE == set(MODULES)
        assert {job.tool("")[0] for job in jobs.values() if job.tool} == set(TOOLS)
        for name, job in jobs.items():
            runs = len(queries) if name.startswith("query") else _RUNS
            yield _through_each(f"{label}: {name}", job, runs, kb, server)
        yield f"{label}: memory of the MCP server", server.megabytes(), "MB"
        for name, call in _library_only(kb).items():
            yield f"{label}: {name}", median_ms(call, 3), "ms in the library"


def _through_each(what: str, job: Job, runs: int, kb: Cortex, server: Server) -> Figure:
    def median(action: Callable[[str], object], catch_up: Callable[[], object]) -> float:
        times = []
        for _ in range(runs):
            given = job.fresh()
            # Noticing the benchmark's own preparations is no part of the job.
            catch_up()
            times.append(once_ms(lambda: action(given)))  # noqa: B023
        return statistics.median(times)

    def tool(given: str) -> None:
        name, arguments = job.tool(given)
        server.call(name, **arguments)

    first, memory = cost(CORTEX, "-C", kb.root, *job.command(job.fresh()))
    if job.call is None:
        return what, first / 1000, f"s, {memory:.0f} MB"
    time, memory = sorted(cost(CORTEX, "-C", kb.root, *job.command(job.fresh())) for _ in range(runs))[
        runs // 2
    ]
    others = [f"library {median(job.call, lambda: kb.log(limit=1)):,.1f} ms"]
    if job.tool:
        others.append(f"MCP {median(tool, lambda: server.call('memory_log', limit=1)):,.1f} ms")
    if first > 2 * time:
        others.append(f"the first command {first / 1000:,.1f} s")
    return what, time, f"ms, {memory:.0f} MB; {'; '.join(others)}"


def _many_writes(scratch: Path, writes: int) -> Iterator[Figure]:
    base = Path(Cortex.prepare(scratch / "many").root)
    prose = bases.Prose()
    with Server(CORTEX, "-C", base, "mcp") as server:

        def write(number: int) -> None:
            if number % 4:
                server.call("memory_update", id=f"Note {number // 4}", append=prose.line())
            else:
                server.call("memory_add", title=f"Note {number // 4}", content=prose.line())

        times = [once_ms(lambda: write(number)) for number in range(writes)]  # noqa: B023
    assert int(process("git", "rev-list", "--count", "HEAD", cwd=base)) == writes + 1
    what = f"{writes:,} writes through one MCP connection"
    yield f"{what}: the first tenth", statistics.median(times[: writes // 10]), "ms"
    yield f"{what}: the last tenth", statistics.median(times[-writes // 10 :]), "ms"
    yield (
        f"{what}: git's objects on disk",
        int(process("du", "-sk", base / ".git/objects").split()[0]) / 1000,
        "MB",
    )


def run(quick: bool) -> Iterator[Figure]:
    os.environ["VISUAL"] = "sed -i -e '$a Edited.'"
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        for name in ("kepano", "til", "dendron"):
            yield from _measure(name, bases.clone_corpus(name, scratch), _REAL_QUERIES, scratch)
        yield from _many_writes(scratch, 1000 if quick else 10_000)
        for nodes in (10_000,) if quick else (10_000, 100_000):
            base = bases.clone(bases.generated(nodes, 10), scratch, "generated")
            yield from _measure(f"{nodes:,} nodes", base, bases.queries(), scratch)
            shutil.rmtree(base)
