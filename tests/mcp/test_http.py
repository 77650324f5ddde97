"""`mcp --http` and its tokens, against a server of our own on loopback."""

import json
import signal
import subprocess
import sys

import pytest

from benchmarks import team
from benchmarks.http_client import CORTEX, HttpClient, serving
from cortex_git import Cortex, InvalidInput, InvalidPath, WriteRefused
from tests.support import commit, git


def test_a_token_is_stored_hashed_and_outside_the_tree(kb):
    def token(*words):
        done = subprocess.run(
            [*CORTEX, "-C", kb.root, "token", *words], capture_output=True, text=True, check=True
        )
        return done.stdout.strip()

    secret = token("add", "ci", "--propose", "--folder", "./agents/")
    assert kb.find_token(secret)[:5] == ("ci", "agent:ci", False, "agents", True)
    assert not any(secret.encode() in file.read_bytes() for file in kb.root.rglob("*") if file.is_file())
    assert git(kb.root, "status", "--porcelain", "--ignored") == ""
    assert [each["name"] for each in json.loads(token("list", "--json"))] == ["ci"]
    token("revoke", "ci")
    assert kb.find_token(secret) is None and kb.tokens() == []


def test_bad_tokens_are_not_made(kb):
    kb.add_token("ci")
    for error, name, folder in (
        (InvalidInput, "ci", None),
        (InvalidInput, "a\nb", None),
        (InvalidPath, "x", ".."),
    ):
        with pytest.raises(error):
            kb.add_token(name, folder=folder)
    with Cortex.open(kb.root, folder="agents") as limited, pytest.raises(WriteRefused):
        limited.add_token("wider")


def test_requests_are_checked_and_a_revoked_token_stops_at_once(kb):
    first, second = (kb.add_token(name).token for name in ("first", "second"))
    with serving(kb.root, "--allow-host", "memory.example.org") as server:
        client = HttpClient(server.port, first)
        for headers, status in (
            ({"Authorization": ""}, 401),
            ({"Authorization": f"Bearer {first}x"}, 401),
            ({"Host": "other.example.org"}, 421),
            ({"Origin": "https://other.example.org"}, 403),
            ({"Origin": "null"}, 403),
            ({"Host": "memory.example.org", "Origin": "https://memory.example.org"}, 200),
        ):
            assert client.hello(**headers).status == status
        assert client.post("", **{"Content-Length": str(5 << 20)}).status == 413
        assert client.start()("add", title="A")["created_by"] == "agent:first"
        assert client.send("ping", {}, Authorization=f"Bearer {second}").status == 404
        kb.revoke_token("first")
        assert client.send("ping", {}).status == 401
        assert HttpClient(server.port, kb.add_token("first").token).start()("show", id="A")["version"] == 1


def test_sessions_of_one_token_have_their_own_runs_and_cannot_overwrite_each_other(kb):
    kb.create_node("Plan", "One.")
    secret = kb.add_token("team").token
    with serving(kb.root) as server:
        one, other = (HttpClient(server.port, secret).start() for _ in range(2))
        one("show", id="Plan")
        run = other("update", id="Plan", append="Two.")["run"]
        assert "stale_version" in one("update", id="Plan", content="Mine.")
        assert one("update", id="Plan", append="Three.")["run"] != run


def test_the_servers_limits_add_to_a_tokens(kb):
    commit(kb.root, {"team/a/one.md": "", "team/two.md": "", "three.md": ""})
    secrets = [kb.add_token(str(folder), folder=folder).token for folder in (None, "team/a", "teams")]
    with serving(kb.root, "--folder", "team/", "--read-only") as server:
        whole, narrow, outside = (HttpClient(server.port, secret) for secret in secrets)
        assert [len(each.start()("query")["items"]) for each in (whole, narrow)] == [2, 1]
        assert "read-only" in whole("add", title="A") and outside.hello().status == 403


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_it_pushes_before_it_ends(kb, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    kb.sync(tmp_path / "remote.git")
    with serving(kb.root, "--sync") as server:
        made = HttpClient(server.port, kb.add_token("ci").token).start()("add", title="Last")
        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 0
    assert git(tmp_path / "remote.git", "rev-parse", "main") == made["commit"]


def test_twenty_clients_lose_nothing_and_see_nothing_past_their_limits(kb):
    assert len(team.crowd(kb, calls_each=10).milliseconds) == 200
