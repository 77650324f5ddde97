"""Every command, library call and MCP tool on every base, with peak memory and the index's size.

Each answer is checked: a write against the files, and a read against the files or plain git where they can tell, and
otherwise against the library's answer.
"""

import json
import os
import posixpath
import re
import shutil
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks import bases
from benchmarks.peers import Server
from benchmarks.timing import CORTEX, Figure, cost, median_ms, once_ms
from benchmarks.timing import run as process
from cortex_git import Cortex, to_json
from cortex_git.cli.commands import MODULES
from cortex_git.mcp.tools import TOOLS

_RUNS = 5
_START = 4000
_REAL_QUERIES = ["authentication", "note", "how do I create a new template?", "release", "list files by date"]
# These run until stopped, or have a suite of their own.
_ELSEWHERE = {"init", "watch", "mcp", "browse", "semantic"}
_CONFLICT = "<<<<<<< older\nOne.\n=======\nTwo.\n>>>>>>> newer\n"


class Job(NamedTuple):
    """One thing done through each interface. Each is given a value of `fresh`, which is not timed.

    `is_right` is then given that value and the answer as text. A long job has no `call`: it is run once, as a command,
    whose start is then nothing beside the library's time.
    """

    command: Callable[[str], list[str]]
    call: Callable[[str], object] | None
    tool: Callable[[str], tuple[str, dict]] | None
    is_right: Callable[[str, str], object]
    fresh: Callable[[], str] = str
    runs: int = _RUNS


def _names(answer: str, nodes: Sequence[Any]) -> bool:
    """Whether an answer names the first few of these nodes; if there are none, whether it lists nothing."""
    if not nodes:
        return ".md" not in answer and "id=" not in answer
    return all(each.id in answer or each.path in answer for each in nodes[:5])


def _phrase(text: str) -> str:
    """The longest run of four plain words, which no face escapes."""
    return max(re.findall(r"\b[A-Za-z]+(?: [A-Za-z]+){3}\b", text), key=len, default="")


def _flags(options: dict[str, Any]) -> list[str]:
    """The library's options as a command takes them."""
    words = []
    for name, value in options.items():
        flag = "--" + {"tags": "tag", "created_by": "by"}.get(name, name).replace("_", "-")
        for each in value if isinstance(value, list) else [value]:
            words += [flag] if each is True else [flag, str(each)]
    return words


class _Base:
    """A base, what is asked of it, and the things that its jobs need fresh."""

    def __init__(self, kb: Cortex, queries: list[str], scratch: Path) -> None:
        self.kb, self.queries, self.scratch = kb, queries, scratch
        nodes = kb.list_nodes(limit=2000)
        worded = [each for each in nodes[: len(nodes) // 2] if each.version > 1 and _phrase(each.content)]
        self.node = max(worded, key=lambda each: min(each.version, 10)).path
        self.earlier = next(each for each in kb.get_node_history(self.node)[1:] if each.change != "deleted")
        self.past = self.earlier.valid_from.isoformat()
        self.remote = str(scratch / f"{kb.root.name}.git")
        self._serial = count()
        # Every base gets what not all of them have: a link, a field, a pinned note and one that has expired.
        self.marked = kb.create_node(
            "Marked",
            "Keep the lantern burning tonight.",
            tags=["timed"],
            metadata={"pinned": True, "rank": 3},
        )
        kb.link(self.marked.id, self.node)
        kb.create_node("Expired", "The lantern is broken.", true_until="2020-06-01", created_by="agent:timed")

    def git(self, *args: str) -> str:
        return process("git", "-c", "core.quotePath=false", *args, cwd=self.kb.root)

    def text(self, path: str) -> str | None:
        """A file's text, which must be committed; None if there is no such file."""
        assert not self.git("status", "--porcelain", "--", path), f"{path} is not committed"
        return file.read_text() if (file := self.kb.root / path).exists() else None

    def name(self) -> str:
        return f"timed-{next(self._serial):04}"

    def added(self, text: str = "A finding.") -> str:
        return self.kb.create_node(name := self.name(), text, path=f"{name}.md").path

    def deleted(self) -> str:
        return self.kb.delete_node(self.added()).path

    def linked(self) -> str:
        return self.kb.link(self.added(), self.node).path

    def typed(self) -> str:
        (self.kb.root / (path := f"{self.name()}.md")).write_text("Typed by hand.\n")
        return path

    def place(self) -> str:
        return str(self.scratch / f"{self.kb.root.name}-{self.name()}")

    def ten_notes(self, folder: Path) -> str:
        folder.mkdir()
        for number in range(10):
            (folder / f"{folder.name}-{number}.md").write_text(f"Note {number}, tagged #{folder.name}.\n")
        return str(folder)

    def folder(self) -> str:
        """A new folder in the base, whose notes have its name as a tag."""
        self.ten_notes(self.kb.root / (name := self.name()))
        self.kb.record()
        return name

    def changed_folder(self) -> str:
        self.kb.update_nodes(folder=(name := self.folder()), append="Changed.")
        return name

    def holders(self, text: str, folder: str = ".") -> int:
        """How many committed files in a folder have a text."""
        tree = process("sh", "-c", 'git grep -lF "$0" HEAD -- "$1" | wc -l', text, folder, cwd=self.kb.root)
        return int(tree)

    def proposed(self) -> str:
        with Cortex.open(self.kb.root, propose="timed") as agent:
            return agent.create_node(name := self.name(), "Proposed.", path=f"{name}.md").path

    def rejected(self) -> str:
        self.kb.reject("timed", [path := self.proposed()])
        return path

    def waits(self, path: str) -> bool:
        """Whether a node is in the proposal, and not in the base."""
        waiting = self.kb.proposals() and json.dumps(to_json(self.kb.review("timed")))
        return path in (waiting or "") and self.text(path) is None

    def unsynced(self) -> str:
        if not Path(self.remote).exists():
            process("git", "clone", "--quiet", "--bare", self.kb.root, self.remote)
            self.kb.sync(self.remote)
        return self.added()


def _searches(base: _Base) -> dict[str, Job]:
    kb, past = base.kb, base.past

    def search(verb: str, **options: Any) -> Job:
        texts = cycle(base.queries)

        def is_right(text: str, answer: str) -> bool:
            # Asked of another connection, or the timed one would have the answer at hand.
            with Cortex.open(kb.root) as other:
                return _names(answer, getattr(other, verb)(text, **options)[: 5 if verb == "query" else 1])

        return Job(
            lambda text: [verb, text, *_flags(options)],
            partial(getattr(kb, verb), **options),
            lambda text: (f"memory_{verb}", {"query" if verb == "query" else "question": text, **options}),
            is_right,
            lambda: next(texts),
            len(base.queries),
        )

    def grep(text: str, path: str, **options: Any) -> Job:
        return Job(
            lambda _: ["grep", "-F", text, *_flags(options)],
            lambda _: kb.grep(text, fixed=True, **options),
            lambda _: ("memory_query", {"query": text, "exact": True, **options}),
            lambda _, answer: path in answer and text in answer,
        )

    now = _phrase(base.text(base.node))
    then = _phrase(base.git("show", f"{base.earlier.commit}:{base.earlier.path}"))
    return {
        "query": search("query"),
        "query --at": search("query", at=past),
        "query --at a commit": search("query", at=base.git("rev-parse", "HEAD~5").strip()),
        "query --true-at": search("query", true_at=past),
        "query --ever": search("query", ever=True),
        "recall": search("recall"),
        "recall --at": search("recall", at=past),
        "related": Job(
            lambda _: ["related", base.node],
            lambda _: kb.related(base.node),
            None,
            lambda _, answer: _names(answer, kb.related(base.node)),
        ),
        "grep": grep(now, base.node),
        "grep --at": grep(then, base.earlier.path, at=past),
        "grep --ever": grep(then, base.earlier.path, ever=True),
        "when": Job(
            lambda _: ["when", now],
            lambda _: kb.when(now),
            lambda _: ("memory_when", {"text": now}),
            lambda _, answer: _names(answer, [kb.get_node(base.node)]),
        ),
    }


def _reads(base: _Base) -> dict[str, Job]:
    kb, node, past, marked = base.kb, base.node, base.past, base.marked
    recent = kb.log(limit=20)[-1].valid_from.isoformat()
    commit = base.git("rev-parse", "HEAD~5").strip()
    # A tool's reply has only the start of a long node, and of its links.
    now = _phrase(kb.get_node(node).content[:_START])
    then = _phrase(kb.get_node(node, version=base.earlier.version).content[:_START])
    linked = [each.text for each in kb.links(node).outgoing[:1]]
    assert now in base.text(node) and then in base.git("show", f"{base.earlier.commit}:{base.earlier.path}")
    files = [path for path in base.git("ls-files", "*.md").splitlines() if "/." not in f"/{path}"]

    def read(
        command: list[str], call: Callable[[], object], tool: tuple[str, dict] | None, *said: str
    ) -> Job:
        """A read whose answer must have one of these texts."""
        return Job(
            lambda _: command,
            lambda _: call(),
            tool and (lambda _: tool),
            lambda _, answer: any(each in answer for each in said),
        )

    def listing(right: Sequence[Any] | None = None, **options: Any) -> Job:
        def is_right(_: str, answer: str) -> bool:
            return _names(answer, kb.list_nodes(limit=5, **options) if right is None else right)

        return Job(
            lambda _: ["list", "--limit", "20", *_flags(options)],
            lambda _: kb.list_nodes(limit=20, **options),
            lambda _: ("memory_query", {"limit": 20, **options}),
            is_right,
        )

    def first(paths: Sequence[str], **moment: str) -> list[Any]:
        return [kb.get_node(f"./{path}", **moment) for path in sorted(paths)[:5]]

    tree = base.git("ls-tree", "-r", "--name-only", commit).splitlines()
    changed = kb.diff_versions(node)
    edit = next((line for line in json.dumps(to_json(changed)).split("\\n+")[2:] if _phrase(line)), "")
    expired = kb.get_node("Expired")
    return {
        "show": read(["show", node], lambda: kb.get_node(node), ("memory_show", {"id": node}), now),
        "show --at": read(
            ["show", node, "--at", past],
            lambda: kb.get_node(node, at=past),
            ("memory_show_at", {"id": node, "timestamp": past}),
            then,
        ),
        "show --true-at": read(
            ["show", marked.id, "--true-at", "tomorrow"],
            lambda: kb.get_node(marked.id, true_at="tomorrow"),
            ("memory_show", {"id": marked.id, "true_at": "tomorrow"}),
            "lantern burning",
        ),
        "history": read(
            ["history", node],
            lambda: kb.get_node_history(node),
            ("memory_history", {"id": node}),
            base.earlier.commit[:7],
        ),
        "diff": read(
            ["diff", node],
            lambda: kb.diff_versions(node),
            ("memory_diff", {"id": node}),
            _phrase(edit) or node,
        ),
        "diff --from": read(["diff", "--from", recent], lambda: kb.diff_base(recent), None, marked.path),
        "diff --from a commit": read(
            ["diff", "--from", commit], lambda: kb.diff_base(commit), None, marked.path
        ),
        "list --limit 20": listing(first(files)),
        "list --tag": listing(tags=[kb.tags()[0].tag]),
        "list --status, with no match": listing([], status="none"),
        "list --where": listing([marked], where=["rank>=3", "pinned=true"]),
        "list --since": listing(since=recent),
        "list --sort": listing(sort="title"),
        "list --at a commit": listing(first(set(tree) & set(files), at=commit), at=commit),
        "list --true-at": listing(true_at=past),
        "log --by": read(
            ["log", "--by", "agent:timed"],
            lambda: kb.log(created_by="agent:timed"),
            ("memory_log", {"created_by": "agent:timed"}),
            expired.commit[:7],
        ),
        "log": read(["log"], kb.log, ("memory_log", {}), expired.commit[:7]),
        "tags": read(["tags"], kb.tags, None, "timed"),
        "links": read(
            ["links", node], lambda: kb.links(node), ("memory_links", {"id": node}), "Marked", *linked
        ),
        "links --at": read(
            ["links", marked.id, "--at", expired.commit],
            lambda: kb.links(marked.id, at=expired.commit),
            ("memory_links", {"id": marked.id, "at": expired.commit}),
            kb.get_node(node).id,
            node,
        ),
        "graph": read(["graph", marked.id], lambda: kb.graph(marked.id), None, "Marked"),
        "blame": read(["blame", node], lambda: kb.blame(node), None, now),
        "status": read(["status"], kb.status, None, f"{len(files):,} nodes", f'"nodes": {len(files)},'),
        "brief": read(["brief"], kb.brief, ("memory_brief", {}), "lantern burning"),
    }


def _writes(base: _Base) -> dict[str, Job]:
    kb, node, text = base.kb, base.node, base.text

    def undone() -> str:
        return kb.update_node(node, append="To be undone.").commit

    def batch(folder: str) -> None:
        with kb.batch():
            for number in range(10):
                kb.update_node(f"{folder}-{number}", status="seen")

    def is_seen(folder: str, _: str) -> bool:
        return base.holders("status: seen", folder) == 10

    return {
        "add": Job(
            lambda new: ["add", new, "-c", "A finding."],
            lambda new: kb.create_node(new, "A finding."),
            lambda new: ("memory_add", {"title": new, "content": "A finding."}),
            lambda new, _: "A finding." in text(base.git("ls-files", f"*/{new}.md", f"{new}.md").strip()),
            base.name,
        ),
        "update": Job(
            lambda line: ["update", node, "--append", line],
            lambda line: kb.update_node(node, append=line),
            lambda line: ("memory_update", {"id": node, "append": line}),
            lambda line, _: line in text(node),
            base.name,
        ),
        "today": Job(
            lambda line: ["today", line],
            kb.today,
            None,
            lambda line, _: line in text(kb.today().path),
            base.name,
        ),
        "delete": Job(
            lambda new: ["delete", new],
            kb.delete_node,
            lambda new: ("memory_delete", {"id": new}),
            lambda new, _: text(new) is None,
            base.added,
        ),
        "restore": Job(
            lambda gone: ["restore", gone],
            kb.restore_node,
            lambda gone: ("memory_restore", {"id": gone}),
            lambda gone, _: text(gone),
            base.deleted,
        ),
        "undo": Job(
            lambda made: ["undo", made],
            kb.undo,
            lambda made: ("memory_undo", {"commit": made}),
            lambda *_: "To be undone." not in text(node),
            undone,
        ),
        "link": Job(
            lambda new: ["link", new, node],
            lambda new: kb.link(new, node),
            None,
            lambda new, _: [each.target_path for each in kb.links(new).outgoing] == [node],
            base.added,
        ),
        "unlink": Job(
            lambda new: ["unlink", new, node],
            lambda new: kb.unlink(new, node),
            None,
            lambda new, _: not kb.links(new).outgoing,
            base.linked,
        ),
        "mv": Job(
            lambda new: ["mv", new, f"moved-{new}"],
            lambda new: kb.move_node(new, f"moved-{new}"),
            lambda new: ("memory_move", {"id": new, "to": f"moved-{new}"}),
            lambda new, _: text(f"moved-{new}") and text(new) is None,
            base.added,
        ),
        "merge": Job(
            lambda new: ["merge", new, base.marked.id],
            lambda new: kb.merge_nodes(new, base.marked.id),
            lambda new: ("memory_move", {"id": new, "into": base.marked.id}),
            lambda new, _: text(new) is None and new.removesuffix(".md") in text(base.marked.path),
            base.added,
        ),
        "record": Job(
            lambda _: ["record"], lambda _: kb.record(), None, lambda new, _: text(new), base.typed
        ),
        "edit": Job(
            lambda new: ["edit", new],
            lambda new: kb.edit_node(new, lambda data: data + b"Edited.\n"),
            None,
            lambda new, _: "Edited." in text(new),
            base.added,
        ),
        "resolve": Job(
            lambda new: ["resolve", new, "--keep", "both"],
            lambda new: kb.resolve(new, keep="both"),
            None,
            lambda new, _: "One.\nTwo." in text(new).replace("\n\n", "\n"),
            partial(base.added, _CONFLICT),
        ),
        "retag in ten notes": Job(
            lambda tag: ["retag", tag, f"new-{tag}"],
            lambda tag: kb.retag(tag, f"new-{tag}"),
            None,
            lambda tag, _: base.holders(f"#new-{tag}", tag) == 10,
            base.folder,
        ),
        "update --all of ten notes": Job(
            lambda folder: ["update", "--all", "--folder", folder, "--status", "seen"],
            lambda folder: kb.update_nodes(folder=folder, status="seen"),
            None,
            is_seen,
            base.folder,
        ),
        "update of the same, in the library as a batch": Job(
            lambda folder: ["update", "--all", "--folder", folder, "--status", "seen"],
            batch,
            None,
            is_seen,
            base.folder,
            runs=1,
        ),
        "restore --folder of ten notes": Job(
            lambda folder: ["restore", "--folder", folder, "--at", "HEAD~1"],
            lambda folder: kb.restore_folder(folder, at="HEAD~1"),
            None,
            lambda folder, _: (base.holders("Changed.", folder), base.holders("Note", folder)) == (0, 10),
            base.changed_folder,
        ),
        "mv of a folder of ten notes": Job(
            lambda folder: ["mv", folder, f"moved-{folder}"],
            lambda folder: kb.move_folder(folder, f"moved-{folder}"),
            lambda folder: ("memory_move", {"id": folder, "to": f"moved-{folder}"}),
            lambda folder, _: base.holders("Note", f"moved-{folder}") == 10,
            base.folder,
        ),
        "import of ten notes": Job(
            lambda source: ["import", source],
            kb.import_from,
            None,
            lambda source, _: len(base.git("ls-files", f"*{Path(source).name}-*").splitlines()) == 10,
            lambda: base.ten_notes(Path(base.place())),
        ),
    }


def _with_others(base: _Base) -> dict[str, Job]:
    """The jobs of a base that has agents and a remote."""
    kb = base.kb

    def on_proposal(
        verb: str, is_right: Callable[[str, str], object], fresh: Callable[[], str] = base.proposed
    ) -> Job:
        return Job(lambda _: [verb, "timed"], lambda _: getattr(kb, verb)("timed"), None, is_right, fresh)

    def is_synced(*_: str) -> bool:
        return process("git", "rev-parse", "HEAD", cwd=Path(base.remote)) == base.git("rev-parse", "HEAD")

    return {
        "review": on_proposal("review", lambda path, answer: path in answer and "Proposed." in answer),
        "accept": on_proposal("accept", lambda path, _: base.text(path)),
        "reject": on_proposal("reject", lambda path, _: not kb.proposals() and base.text(path) is None),
        "reopen": on_proposal("reopen", lambda path, _: base.waits(path), base.rejected),
        "token add": Job(
            lambda name: ["token", "add", name],
            kb.add_token,
            None,
            lambda name, _: name in [each.name for each in kb.tokens()],
            base.name,
        ),
        "sync of one change": Job(lambda _: ["sync"], lambda _: kb.sync(), None, is_synced, base.unsynced),
    }


def _long(base: _Base) -> dict[str, Job]:
    folder = posixpath.dirname(base.node) or "."

    def has_node(to: str, _: str) -> bool:
        return Path(to, base.node).read_text() == base.text(base.node)

    def is_updated(*_: str) -> bool:
        return base.holders("checked: true", folder) >= base.kb.count_nodes(folder=folder) > 0

    return {
        "clone": Job(lambda to: ["clone", base.remote, to], None, None, has_node, base.place),
        "export": Job(
            lambda to: ["export", to],
            None,
            None,
            lambda to, _: any(Path(to).rglob(Path(base.node).name)),
            base.place,
        ),
        "update --all of that node's folder": Job(
            lambda _: ["update", "--all", "--folder", folder, "--set", "checked=true"], None, None, is_updated
        ),
        "purge --dry-run": Job(
            lambda new: ["purge", new, "--dry-run"],
            None,
            None,
            lambda new, answer: new in answer and base.text(new),
            base.added,
        ),
        "doctor": Job(lambda _: ["doctor", "--json"], None, None, lambda _, answer: json.loads(answer)["ok"]),
    }


def _library_only(kb: Cortex) -> dict[str, Callable[[], object]]:
    """The calls that serve the browser and the shell's completion. None of them may come back empty."""
    node, commit = kb.get_node("Marked").id, kb.log(limit=1)[0].commit
    return {
        "histogram": kb.histogram,
        "position": kb.position,
        "runs": kb.runs,
        "tree": kb.tree,
        "broken_links": lambda: [kb.broken_links()],
        "link_targets": lambda: [kb.link_targets(node)],
        "lasting_id": lambda: kb.lasting_id(node),
        "complete": lambda: kb.complete("timed-0"),
        "diff_changes": lambda: kb.diff_changes(commit),
        "diff_undo": lambda: kb.diff_undo(commit),
    }


def _measure(label: str, folder: Path, queries: list[str], scratch: Path) -> Iterator[Figure]:
    time, memory = cost(CORTEX, "init", folder)
    yield f"{label}: init", time / 1000, f"s, {memory:.0f} MB"
    yield f"{label}: index", (folder / ".git/cortex/index.sqlite").stat().st_size / 1e6, "MB"
    with Cortex.open(folder) as kb, Server(CORTEX, "-C", folder, "mcp") as server:
        base = _Base(kb, queries, scratch)
        commands, tools = set(_ELSEWHERE), set()
        for group in (_searches, _reads, _writes, _with_others, _long):
            for name, job in group(base).items():
                yield _through_each(f"{label}: {name}", job, base, server)
                commands.add(name.split()[0])
                tools.update(job.tool("")[:1] if job.tool else ())
        assert (commands, tools) == (set(MODULES), set(TOOLS))
        yield f"{label}: memory of the MCP server", server.megabytes(), "MB"
        for name, call in _library_only(kb).items():
            assert call(), name
            yield f"{label}: {name}", median_ms(call, 3), "ms in the library"


def _through_each(what: str, job: Job, base: _Base, server: Server) -> Figure:
    def check(face: str, given: str, answer: str) -> None:
        assert job.is_right(given, answer), f"{what}: {face} is wrong for {given!r}: {answer[:1000]}"

    def command() -> tuple[float, float]:
        given, output = job.fresh(), base.scratch / "output"
        spent = cost("sh", "-c", 'exec "$@" >"$0"', output, CORTEX, "-C", base.kb.root, *job.command(given))
        check("the command", given, output.read_text())
        return spent

    def median(face: str, action: Callable[[str], object], catch_up: Callable[[], object]) -> str:
        def once() -> float:
            given, answers = job.fresh(), []
            # Noticing the benchmark's own preparations is no part of the job.
            catch_up()
            time = once_ms(lambda: answers.append(action(given)))
            check(face, given, json.dumps(to_json(answers[0]), ensure_ascii=False))
            return time

        return f"{face} {statistics.median(once() for _ in range(job.runs)):,.1f} ms"

    def tool(given: str) -> str:
        name, arguments = job.tool(given)
        return server.call(name, **arguments)

    first, memory = command()
    if job.call is None:
        return what, first / 1000, f"s, {memory:.0f} MB"
    time, memory = sorted(command() for _ in range(job.runs))[job.runs // 2]
    others = [median("library", job.call, lambda: base.kb.log(limit=1))]
    if job.tool:
        others.append(median("MCP", tool, lambda: server.call("memory_log", limit=1)))
    if first > 2 * time:
        others.append(f"the first command {first / 1000:,.1f} s")
    return what, time, f"ms, {memory:.0f} MB; {'; '.join(others)}"


def _many_writes(scratch: Path, writes: int) -> Iterator[Figure]:
    base = Path(Cortex.prepare(scratch / "many").root)
    prose = bases.Prose()
    with Server(CORTEX, "-C", base, "mcp") as server:

        def write(number: int) -> None:
            server.call("memory_add", title=f"Note {number}", content=prose.line())

        times = [once_ms(lambda: write(number)) for number in range(writes)]  # noqa: B023
    assert int(process("git", "rev-list", "--count", "HEAD", cwd=base)) == writes + 1
    what = f"{writes:,} new notes in one folder, over MCP"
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
