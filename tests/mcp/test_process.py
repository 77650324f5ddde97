"""The server as a process: its pipes, its end, its neighbours and its configuration."""

import json
import os
import signal
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cortex_git.mcp.tools import TOOLS
from cortex_git.storage.worktree import watcher
from cortex_git.storage.worktree.scan import WorkTree
from tests.support import commit, git, write

CORTEX = [sys.executable, "-m", "cortex_git"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bare", "version": "1"}}


def cortex(*args, **options):
    return subprocess.run([*CORTEX, *map(str, args)], capture_output=True, text=True, **options)


@pytest.fixture
def server(kb):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*CORTEX, "-C", kb.root, "mcp"], text=True, **pipes) as process:
        yield process
        process.kill()


def send(server, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
        file=server.stdin,
        flush=True,
    )


def ask(server, method, **params):
    send(server, method, **params)
    reply = json.loads(server.stdout.readline())
    assert reply["id"] == method
    return reply["result"]


def test_it_answers_and_leaves_while_a_call_waits(server, kb):
    write(kb.root, "typed.md", "By hand.")
    # Holding the lock stands for a long build of the index.
    with kb._store.locked():
        ask(server, "initialize", **HELLO)
        send(server, "tools/call", name="memory_query", arguments={"query": "hand"})
        assert len(ask(server, "tools/list")["tools"]) == len(TOOLS)
        server.stdin.close()
        assert server.wait(30) == 0


def test_calls_take_turns_and_one_that_is_cancelled_while_it_waits_is_never_made(server, kb):
    def tell(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    ask(server, "initialize", **HELLO)
    with kb._store.locked():
        for title in ("First", "Cancelled", "Last"):
            tell(id=title, method="tools/call", params={"name": "memory_add", "arguments": {"title": title}})
        ask(server, "ping")
        tell(method="notifications/cancelled", params={"requestId": "Cancelled"})
        ask(server, "ping")
    while json.loads(server.stdout.readline())["id"] != "Last":
        pass
    assert [each.title for each in kb.log()] == ["Last", "First"]


def test_replies_wait_whole_for_a_client_that_sends_much_before_it_reads(server, kb):
    text = "Ünïcode line.\n" * 400
    kb.create_node("Long", text)
    ask(server, "initialize", **HELLO)
    # Both the requests and the replies are far more than a pipe holds.
    call = {"name": "memory_show", "arguments": {"id": "Long"}, "_meta": {"padding": "x" * 100_000}}
    server.stdin.write("not JSON\n")
    for number in range(40):
        print(
            json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}),
            file=server.stdin,
        )
    server.stdin.flush()
    replies = [json.loads(server.stdout.buffer.readline()) for _ in range(40)]
    assert sorted(reply["id"] for reply in replies) == list(range(40))
    assert {reply["result"]["structuredContent"]["content"] for reply in replies} == {text}


def test_requests_may_come_from_a_file(kb, tmp_path):
    request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
    (tmp_path / "requests").write_text(json.dumps(request) + "\n")
    with open(tmp_path / "requests") as requests:
        done = cortex("-C", kb.root, "mcp", stdin=requests, timeout=60)
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "cortex"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one child")
def test_ctrl_c_ends_it(server):
    ask(server, "initialize", **HELLO)
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == 130


def test_only_protocol_is_printed_and_a_nameless_client_is_unknown(server, kb):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    write(kb.root, "typed.md", "By hand.")
    made = ask(server, "tools/call", name="memory_add", arguments={"title": "A"}, _meta=meta)
    assert made["structuredContent"]["created_by"] == "agent:unknown"
    # A read leaves a git running.
    ask(server, "tools/call", name="memory_show", arguments={"id": "typed"}, _meta=meta)
    if sys.platform == "linux":
        wire = os.readlink(f"/proc/self/fd/{server.stdin.fileno()}")
        tasks = list(Path(f"/proc/{server.pid}/task").iterdir())
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        assert children
        assert wire not in [
            os.readlink(file) for child in children for file in Path(f"/proc/{child}/fd").iterdir()
        ]
    server.stdin.close()
    assert (server.stdout.read(), server.wait(30)) == ("", 0)


@pytest.mark.parametrize("watching", ["works", "is unavailable", "overflows"])
def test_each_call_sees_what_came_before_it(agent, kb, monkeypatch, watching):
    if watching == "is unavailable":
        monkeypatch.setattr(watcher, "start", lambda location: None)
    elif watching == "overflows":
        for kind in (watcher.Inotify, watcher.Portable):
            monkeypatch.setattr(kind, "changed", lambda self: None)
    for turn in range(5):
        write(kb.root, f"new/{turn}/saved{turn}.md", f"Saved {turn}")
        assert agent("show", id=f"saved{turn}")["content"] == f"Saved {turn}"
        made = commit(kb.root, {"committed.md": f"Committed {turn}"})
        assert agent("history", id="committed")["items"][0]["commit"] == made
    scans, scan = [], WorkTree.start_scan
    monkeypatch.setattr(WorkTree, "start_scan", lambda self: scans.append(1) or scan(self))
    for _ in range(5):
        agent("show", id="committed")
    assert (len(scans) < 5) == (watching == "works")


def test_two_servers_and_the_command_line_lose_no_append(connect, kb):
    kb.create_node("Journal")
    first, second = (connect(kb.root, name=name) for name in ("first", "second"))
    writers = {
        "first": (90, lambda line: first("update", id="Journal", append=line)),
        "second": (90, lambda line: second("update", id="Journal", append=line)),
        "user": (20, lambda line: cortex("-C", kb.root, "update", "Journal", "--append", line, check=True)),
    }
    lines = {name: [f"{name} {number}" for number in range(count)] for name, (count, _) in writers.items()}
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: list(map(writers[name][1], lines[name])), writers))
    kept = git(kb.root, "show", f"HEAD:{kb.get_node('Journal').path}").splitlines()
    assert {name: [line for line in kept if line.startswith(name)] for name in lines} == lines
    history = kb.get_node_history("Journal")
    assert len(history) == 201 and len({each.run for each in history}) == 3
    assert git(kb.root, "status", "--porcelain") == ""


def test_the_printed_entry_works_from_anywhere(kb, tmp_path):
    def printed(*more):
        return cortex("-C", "notes", "mcp", "--folder", "a b", "--print-config", *more, cwd=tmp_path).stdout

    entry = json.loads(printed())["mcpServers"]["cortex"]
    assert os.path.isabs(entry["command"]) and entry["args"][-5:] == [
        "-C",
        str(kb.root),
        "mcp",
        "--folder",
        "a b",
    ]
    assert tomllib.loads(printed("--client", "codex"))["mcp_servers"]["cortex"] == entry
    assert json.loads(printed("--client", "vscode"))["servers"]["cortex"] == {"type": "stdio", **entry}
    project = write(tmp_path, "project/mcp/__init__.py", "raise SystemExit(3)").parent.parent
    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}) + "\n"
    done = subprocess.run(
        [entry["command"], *entry["args"]], input=hello, cwd=project, capture_output=True, text=True
    )
    assert "a b" in json.loads(done.stdout)["result"]["instructions"]


def test_a_wrong_base_or_folder_stops_it_at_the_start(kb, tmp_path):
    for args in (("-C", tmp_path / "none", "mcp"), ("-C", kb.root, "mcp", "--folder", "..")):
        done = cortex(*args, input="")
        assert (done.returncode, done.stdout) == (1, "") and "hint:" in done.stderr


def test_help_does_not_load_the_sdk():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *CORTEX[1:], "--help"], capture_output=True, text=True
    )
    assert "mcp" in imports.stdout and "pydantic" not in imports.stderr and "click" in imports.stderr
