"""Installs and starts the peers, each in an environment of its own in the cache, and talks MCP to any server."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.bases import CACHE, Unavailable, clone_corpus
from benchmarks.timing import once_ms

HOME = CACHE / "peers"
# Put before a command, this leaves it and its children no network but a loopback, and ends them together.
LOOPBACK_ONLY = (
    *("unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
)
_PALINODE_PORT = 6340


def output(*command: object, env: Mapping[str, str] | None = None) -> str:
    """What a command prints. If it fails, its last words are the reason."""
    try:
        done = subprocess.run(
            list(map(str, command)),
            env=env,
            cwd=env and env["HOME"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    except OSError as error:
        raise Unavailable(str(error)) from error
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {(done.stderr or done.stdout).strip()[-300:]}")
    return done.stdout


class Process:
    """A program and its children, which end together."""

    def __init__(self, *command: object, env: Mapping[str, str] | None = None, talks: bool = False) -> None:
        pipe = subprocess.PIPE if talks else subprocess.DEVNULL
        self.popen = subprocess.Popen(
            list(map(str, command)),
            env=env,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            cwd=env and env["HOME"],
            process_group=0,
        )

    def _column(self, name: str) -> list[str]:
        rows = map(str.split, output("ps", "-A", "-o", "pgid=", "-o", f"{name}=").splitlines())
        return [value for group, value in rows if int(group) == self.popen.pid]

    def megabytes(self) -> float:
        return sum(map(int, self._column("rss"))) / 1024

    def settle(self) -> None:
        """Wait for whatever it does at its start, which would otherwise be counted against its answers."""
        for _ in range(100):
            before = self._column("time")
            time.sleep(3)
            if before == self._column("time"):
                return

    def __enter__(self):
        return self

    def __exit__(self, *exception: object) -> None:
        with self.popen, suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)


class Server(Process):
    """An MCP server that has listed its tools. The client is bare, so that none of the time is its own."""

    def __init__(self, *command: object, env: Mapping[str, str] | None = None) -> None:
        super().__init__(*command, env=env, talks=True)
        self._id = 0
        client = {"name": "benchmark", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")
        self.tools = self._ask("tools/list")["tools"]

    def _send(self, **message: Any) -> None:
        with suppress(BrokenPipeError):
            self.popen.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.popen.stdin.flush()

    def _ask(self, method: str, **params: Any) -> Any:
        self._id += 1
        self._send(id=self._id, method=method, params=params)
        for message in map(json.loads, self.popen.stdout):
            if message.get("id") == self._id and "method" not in message:
                if "error" in message or message["result"].get("isError"):
                    raise Unavailable(f"{params.get('name', method)} failed: {str(message)[:300]}")
                return message["result"]
        raise Unavailable(f"{self.popen.args[0]} ended without answering {method}")

    def call(self, tool: str, **arguments: Any) -> str:
        result = self._ask("tools/call", name=tool, arguments=arguments)
        return "\n".join(block.get("resource", block)["text"] for block in result["content"])

    def ping(self, _: str) -> str:
        return json.dumps(self._ask("ping"))


class Contender(NamedTuple):
    """A running product: how to start another server, its processes, and each job that it can do.

    A job takes a query, a note's path or a new note's title, and gives the answer's text.
    """

    start: Callable[[], Server]
    processes: list[Process]
    jobs: dict[str, Callable[[str], str]]
    # Makes a first index and gives the ms that it took. None stands for no index, or one from an earlier run.
    first_index: Callable[[], float] | None = None
    # The git repository in which its writes must appear.
    repository: Path | None = None


def _from_conda(name: str, version: str, instead: str) -> Path:
    """The folder of programs of a conda-forge package, which is installed unless it is there."""
    if not (HOME / name / "bin").exists():
        if not (conda := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)):
            raise Unavailable(f"it needs micromamba or conda, or {instead}")
        output(conda, "create", "-y", "-p", HOME / name, "-c", "conda-forge", name + version)
    return HOME / name / "bin"


def _python() -> Path:
    """Basic Memory needs Python 3.12, and Palinode a sqlite3 that loads extensions. conda-forge's is both."""
    if given := os.environ.get("CORTEX_PEER_PYTHON"):
        return Path(given)
    return _from_conda("python", "=3.12", "a Python 3.12 in CORTEX_PEER_PYTHON") / "python"


@cache
def _path_with_node() -> str:
    """A PATH that has Node 22 or later, which qmd needs."""
    if shutil.which("node") and int(output("node", "-p", "parseInt(process.versions.node)")) >= 22:
        return os.environ["PATH"]
    return os.pathsep.join([str(_from_conda("nodejs", ">=22", "Node 22")), os.environ["PATH"]])


def install(name: str) -> None:
    """Install a peer, unless that release of it is there. This is the only step that uses the network."""
    release, env = PEERS[name].release, HOME / name / "env"
    done = env / "release"
    if done.exists() and done.read_text() == release:
        return
    shutil.rmtree(env.parent, ignore_errors=True)
    env.mkdir(parents=True)
    if release.startswith("@"):
        settings = os.environ | {"PATH": _path_with_node()}
        output("npm", "install", "--prefix", env, "--no-package-lock", "--no-audit", release, env=settings)
    else:
        output(_python(), "-m", "venv", env)
        output(env / "bin" / "pip", "install", release)
    done.write_text(release)


def _environment(state: Path, **settings: object) -> dict[str, str]:
    """Nothing of the user's but PATH, and a home among the peer's own files, in which it also runs."""
    identity = {
        f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
    }
    return {"PATH": os.environ["PATH"], "HOME": str(state), **identity} | {
        name: str(value) for name, value in settings.items()
    }


def _indexed(state: Path, index: Callable[[], float]) -> Callable[[], float] | None:
    """Leave a freshly indexed `til` in `state`/notes, and return the contender's `first_index`.

    Indexing takes minutes, so later runs use a copy, and have no time to report.
    """
    kept = state.with_name("indexed")
    shutil.rmtree(state, ignore_errors=True)
    if kept.exists():
        shutil.copytree(kept, state)
        return None
    clone_corpus("til", state).rename(state / "notes")
    milliseconds = index()
    shutil.copytree(state, Path(tempfile.mkdtemp(dir=state.parent)), dirs_exist_ok=True).rename(kept)
    return lambda: milliseconds


class Qmd:
    """The installed qmd, with its index beneath `home`. Its keyword search needs no model, and only reads the notes."""

    def __init__(self, home: Path) -> None:
        self._program = HOME / "qmd" / "env" / "node_modules" / ".bin" / "qmd"
        self._env = _environment(home, PATH=_path_with_node())

    def command(self, *args: object) -> str:
        return output(self._program, *args, env=self._env)

    def index(self, notes: Path) -> float:
        """Index a folder as the collection `notes`, and return the ms that it took."""
        return once_ms(lambda: self.command("collection", "add", notes, "--name", "notes"))

    def start(self) -> Server:
        return Server(self._program, "mcp", env=self._env)

    @staticmethod
    def search(server: Server, query: str) -> str:
        return server.call("query", searches=[{"type": "lex", "query": query}], rerank=False, limit=10)


@contextmanager
def _qmd(notes: Path) -> Iterator[Contender]:
    with tempfile.TemporaryDirectory() as home:
        qmd = Qmd(Path(home))
        qmd.index(notes)
        with qmd.start() as server:
            jobs = {
                "MCP search": lambda query: qmd.search(server, query),
                "MCP read": lambda path: server.call("get", file=f"qmd://notes/{path}"),
                "MCP ping": server.ping,
                "command-line search": lambda query: qmd.command("search", query, "-n", 10),
            }
            yield Contender(
                qmd.start, [server], jobs, lambda: Qmd(Path(tempfile.mkdtemp(dir=home))).index(notes)
            )


@contextmanager
def _palinode(notes: Path) -> Iterator[Contender]:
    programs, state = HOME / "palinode" / "env" / "bin", HOME / "palinode" / "state"
    env = _environment(
        state,
        PALINODE_DIR=state / "notes",
        PALINODE_RETRIEVAL_MODE="lexical",
        PALINODE_ALLOW_FRESH_DB=1,
        PALINODE_API_PORT=_PALINODE_PORT,
        PALINODE_RATE_LIMIT_SEARCH=10_000,
        PALINODE_RATE_LIMIT_WRITE=10_000,
    )

    @contextmanager
    def daemon() -> Iterator[Process]:
        with Process(programs / "palinode-api", env=env) as api:
            deadline = time.monotonic() + 120
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", _PALINODE_PORT)) == 0:
                        break
                if api.popen.poll() is not None or time.monotonic() > deadline:
                    raise Unavailable("palinode-api did not start")
                time.sleep(0.1)
            yield api

    def command(*args: object) -> str:
        return output(programs / "palinode", *args, env=env)

    def index() -> float:
        with daemon():
            return once_ms(lambda: command("reindex"))

    def start() -> Server:
        return Server(programs / "palinode-mcp", env=env)

    first = _indexed(state, index)
    with daemon() as api, start() as server:
        jobs = {
            "MCP search": lambda query: server.call("palinode_search", query=query, limit=10),
            "MCP read": lambda path: server.call("palinode_read", file_path=path),
            "MCP history": lambda path: server.call("palinode_history", file_path=path),
            "MCP write": lambda title: server.call(
                "palinode_save", title=title, content=title, type="Insight"
            ),
            "command-line search": lambda query: command("search", query, "--limit", 10),
            "command-line history": lambda path: command("history", path),
        }
        yield Contender(start, [server, api], jobs, first, repository=state / "notes")


@contextmanager
def _basic_memory(notes: Path) -> Iterator[Contender]:
    program, state = HOME / "basic-memory" / "env" / "bin" / "basic-memory", HOME / "basic-memory" / "state"
    env = _environment(
        state,
        BASIC_MEMORY_HOME=state / "notes",
        BASIC_MEMORY_CONFIG_DIR=state / "config",
        BASIC_MEMORY_NO_PROMOS=1,
        BASIC_MEMORY_AUTO_UPDATE="false",
        BASIC_MEMORY_DEFAULT_SEARCH_TYPE="text",
    )

    def start() -> Server:
        return Server(program, "mcp", env=env)

    first = _indexed(state, lambda: once_ms(lambda: output(program, "reindex", "--search", env=env)))
    with start() as server:
        jobs = {
            "MCP search": lambda query: server.call("search_notes", query=query, page_size=10),
            "MCP read": lambda path: server.call("read_note", identifier=path.removesuffix(".md")),
            "command-line search": lambda query: output(program, "tool", "search-notes", query, env=env),
        }
        yield Contender(start, [server], jobs, first)


@contextmanager
def _reference(notes: Path) -> Iterator[Contender]:
    """Each note is an entity named by its path, and each of its lines an observation."""

    def entity(name: str, text: str) -> dict[str, object]:
        return {"name": name, "entityType": "note", "observations": text.splitlines()}

    home = HOME / "reference"
    with open(home / "memory.jsonl", "w", encoding="utf-8") as file:
        for note in sorted(notes.rglob("*.md")):
            fields = entity(note.relative_to(notes).as_posix(), note.read_text("utf-8"))
            print(json.dumps({"type": "entity", **fields}), file=file)

    def start() -> Server:
        program = home / "env" / "node_modules" / ".bin" / "mcp-server-memory"
        return Server(program, env=_environment(home, PATH=_path_with_node(), MEMORY_FILE_PATH=file.name))

    with start() as server:
        jobs = {
            "MCP search": lambda query: server.call("search_nodes", query=query),
            "MCP read": lambda path: server.call("open_nodes", names=[path]),
            "MCP write": lambda title: server.call("create_entities", entities=[entity(title, title)]),
        }
        yield Contender(start, [server], jobs)


class Peer(NamedTuple):
    """`running` is given cortex's base. A peer that would change its files clones a `til` of its own."""

    release: str
    running: Callable[[Path], Any]
    # Which bases it is measured on: "til" and "generated".
    bases: tuple[str, ...]


PEERS = {
    "qmd": Peer("@tobilu/qmd@2.8.3", _qmd, ("til", "generated")),
    "palinode": Peer("palinode==0.23.0", _palinode, ("til",)),
    "basic-memory": Peer("basic-memory==0.24.1", _basic_memory, ("til",)),
    "reference": Peer("@modelcontextprotocol/server-memory@2026.8.31", _reference, ("generated",)),
}
