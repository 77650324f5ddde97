"""Agents that propose and sync, on several work trees and machines."""

import json
import subprocess
import sys
import time

import pytest

from cortex_git import Cortex
from tests.support import commit, git

CORTEX = [sys.executable, "-m", "cortex_git"]
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def until(condition):
    """Wait for what another process is about to do."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def start():
    """Start a server that the test can kill or leave. It is called as the `agent` fixture is."""
    started = []

    def start(root, *flags):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([*CORTEX, "-C", root, "mcp", *flags], text=True, **pipes)
        started.append(process)

        def send(tool, **arguments):
            params = {"name": f"memory_{tool}", "arguments": arguments, "_meta": META}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)

        def call(tool, **arguments):
            send(tool, **arguments)
            result = json.loads(process.stdout.readline())["result"]
            call.text = result["content"][0]["text"]
            assert not result["isError"], call.text
            return result["structuredContent"]

        call.process, call.send = process, send
        return call

    yield start
    for process in started:
        with process:
            process.kill()


def titles(agent):
    return sorted(each["title"] for each in agent("query")["items"])


def leave(agent):
    agent.process.stdin.close()
    assert agent.process.wait(60) == 0


def test_three_agents_learn_are_reviewed_and_meet_each_others_lessons(repo, tmp_path, start):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "remote.git")
    code = commit(repo, {"code.py": "1\n"})
    git(repo, "remote", "add", "origin", (tmp_path / "remote.git").as_uri())
    git(repo, "push", "-q", "origin", "main")
    git(repo, "worktree", "add", "-q", "--detach", tmp_path / "feature")
    with Cortex.init(repo / "memory", branch="memory") as owner:
        owner.create_node("Rules", "Run the tests.", metadata={"pinned": True})
        owner.sync()
        git(tmp_path, "clone", "-q", "--depth=1", (tmp_path / "remote.git").as_uri(), "throwaway")
        Cortex.prepare(tmp_path / "throwaway/memory", branch="memory")
        first = start(repo / "memory", "--propose", "--name", "first")
        second = start(tmp_path / "feature/memory", "--propose", "--name", "second")
        ci = start(tmp_path / "throwaway/memory", "--propose", "--name", "ci", "--sync")

        assert ci("brief")["pinned"][0]["text"] == "Run the tests."
        first("add", title="Migrations", content="Migrate before deploying.", message="The deploy failed")
        first("add", title="Shortcut", content="Skip the slow tests.")
        second("add", title="Cache", content="Clear the cache on upgrade.")
        ci("add", title="Flaky", content="The clock test fails at midnight.")
        leave(ci)
        assert titles(second) == ["Cache", "Rules"] and len(owner.list_nodes()) == 1

        for number in range(20):
            second.send("update", id="Cache", append=f"Line {number}.")
        answered = [second.process.stdout.readline() for _ in range(3)]
        second.process.kill()
        second.process.wait()
        second = start(tmp_path / "feature/memory", "--propose", "--name", "second")
        kept = second("show", id="Cache")["content"].splitlines()[1:]
        assert len(kept) >= len(answered) and kept == [f"Line {number}." for number in range(len(kept))]
        second("update", id="Cache", append="And restart.")

        owner.sync()
        assert {each.name: each.nodes for each in owner.review()} == {"first": 2, "second": 1, "ci": 1}
        assert owner.review("first")[0].reasons == ["The deploy failed"]
        owner.reject("first", "Shortcut", message="They find the real faults")
        for name in ("first", "second", "ci"):
            owner.accept(name)
        owner.sync()

        assert (
            first("recall", question="when does the clock test fail?")["items"][0]["created_by"] == "agent:ci"
        )
        assert '"Shortcut": They find the real faults' in first.text
        git(tmp_path, "clone", "-q", "--depth=1", (tmp_path / "remote.git").as_uri(), "next-job")
        later = start(Cortex.prepare(tmp_path / "next-job/memory", branch="memory").root)
        assert titles(first) == titles(second) == titles(later) == ["Cache", "Flaky", "Migrations", "Rules"]
        assert owner.doctor().ok and owner.status().unpushed == 0
    assert (
        git(repo, "status", "--porcelain") == "" and git(tmp_path / "remote.git", "rev-parse", "main") == code
    )


def test_a_synced_server_pulls_pushes_and_tells_of_a_failure(kb, tmp_path, start):
    remote = tmp_path / "remote.git"
    git(tmp_path, "init", "-q", "--bare", "-b", "main", remote)
    kb.sync(remote)
    with Cortex.clone(remote, tmp_path / "laptop") as laptop:
        agent = start(kb.root, "--sync", "--sync-every", "1")
        made = agent("add", title="Lesson")
        until(lambda: git(remote, "rev-parse", "main") == made["commit"])
        laptop.create_node("Elsewhere")
        laptop.sync()
        until(lambda: "Elsewhere" in titles(agent))
    remote.rename(tmp_path / "away.git")
    until(lambda: agent("query") and "not reaching other machines" in agent.text)
    agent("add", title="Offline")
    assert "not reaching" not in agent.text and kb.status().unpushed == 1
    (tmp_path / "away.git").rename(remote)
    leave(agent)
    assert kb.status().unpushed == 0


def test_no_time_or_version_shows_another_writers_proposal(connect, kb):
    kb.create_node("Plan", "One.")
    writer, other = (connect(kb.root, name=name, pipe=False, flags=["--propose"]) for name in ("one", "two"))
    made = writer("update", id="Plan", append="Unreviewed.")
    assert "proposal" in writer.client.instructions and "proposed" in made["notices"][0]
    assert writer("show_at", id="Plan", timestamp=made["commit"])["version"] == 2
    for revision in ("main-proposals/one", made["commit"][:8]):
        assert "not yours" in other.fails("query", query="unreviewed", at=revision)
        assert "not yours" in other.fails("show", id="Plan", version=revision)
    kb.accept("one")
    assert "Unreviewed." in other("show", id="Plan", version=made["commit"])["content"]


def test_an_embedded_bases_server_says_that_writes_move_the_branch(connect, kb, repo):
    embedded = Cortex.prepare(repo / "memory", embed=True).root
    for root in (embedded, kb.root):
        assert ("moves the current branch" in connect(root, pipe=False).client.instructions) == (
            root == embedded
        )
