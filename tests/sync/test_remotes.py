"""Remotes that are served, refuse, hang, race or were rewritten."""

import base64
import os
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cortex_git import Cortex
from cortex_git.errors import HistoryRewritten, LoginRefused, PushRejected, RemoteUnreachable
from cortex_git.storage.git.remote import Network
from tests.support import commit, git, git_bytes, write


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def served(remote):
    """The host and path of git's own HTTP backend on loopback, which lets in me:right."""

    class Backend(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            head, reply, code = b"WWW-Authenticate: Basic", b"", 401
            if self.headers.get("Authorization") == f"Basic {base64.b64encode(b'me:right').decode()}":
                path, _, query = self.path.partition("?")
                cgi = {
                    "GIT_PROJECT_ROOT": str(remote.parent),
                    "GIT_HTTP_EXPORT_ALL": "1",
                    "REMOTE_USER": "me",
                    "PATH_INFO": path,
                    "QUERY_STRING": query,
                    "REQUEST_METHOD": self.command,
                    "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                }
                done = subprocess.run(
                    ["git", "http-backend"], input=body, env=os.environ | cgi, capture_output=True
                )
                (head, _, reply), code = done.stdout.partition(b"\r\n\r\n"), 200
            self.wfile.write(b"HTTP/1.0 %d -\r\n%b\r\n\r\n%b" % (code, head, reply))

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Backend) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}/remote.git"
        server.shutdown()


def test_http_with_a_login(kb, served, tmp_path):
    kb.create_node("Shared")
    for url in (f"http://me:s3cret@{served}", f"http://s3cret@{served}", f"http://{served}"):
        with pytest.raises(LoginRefused) as refusal:
            kb.sync(url)
        assert "s3cret" not in f"{refusal.value} {refusal.value.hint}"
    assert kb.sync(f"http://me:right@{served}").pushed == 2
    with Cortex.clone(f"http://me:right@{served}", tmp_path / "other") as other:
        assert other.list_nodes() == kb.list_nodes()


def test_a_silent_remote_is_given_up_and_the_work_is_recorded(kb, tmp_path):
    write(kb.root, "n.md", "by hand\n")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://me:s3cret@127.0.0.1:{silent.getsockname()[1]}/notes.git"
        with pytest.raises(RemoteUnreachable, match="did not answer"):
            kb.sync(url, timeout=0.3)
        with pytest.raises(RemoteUnreachable) as failure:
            Cortex.clone(url, tmp_path / "other", timeout=0.3)
    assert "s3cret" not in str(failure.value) and not (tmp_path / "other").exists()
    assert kb.get_node("n").commit
    with pytest.raises(RemoteUnreachable, match=r"cannot reach .*missing\.git"):
        kb.sync(tmp_path / "missing.git")


def test_a_rejected_push_says_why(kb, remote):
    write(remote, "hooks/pre-receive", "#!/bin/sh\necho main needs a review >&2\nexit 1\n").chmod(0o755)
    with pytest.raises(PushRejected, match=r"main needs a review.*hook declined"):
        kb.sync(remote)


def test_a_lost_race_is_merged_and_pushed_again_with_no_lock_held(pair, monkeypatch):
    a, b = pair({"n.md": "start\n"})
    push = Network.push

    def overtaken(*args):
        monkeypatch.setattr(Network, "push", push)
        assert not b._store.is_locked
        a.update_node("n", append="a\n")
        a.sync()
        return push(*args)

    monkeypatch.setattr(Network, "push", overtaken)
    b.update_node("n", append="b\n")
    assert b.sync()[:2] == (1, 2)
    a.sync()
    assert a.get_node("n").content == "start\nb\na\n"


def everything(remote):
    return git_bytes(remote, "log", "-p", "--all")


@pytest.mark.parametrize("purge", [False, True])
def test_a_rewrite_stops_sync_and_a_replay_leaves_out_what_it_removed(pair, remote, purge):
    a, b = pair({"keys.md": "top\n", "old.md": "one\n"})
    first = commit(
        a.root, {"keys.md": "top\nthe code is swordfish\n", "secret.md": "hunter2 opens the door\n"}
    )
    a.sync(), b.sync()
    git(a.root, "reset", "-q", "--hard", "HEAD~")
    marker = {".cortex.toml": f'format = 1\npurged = ["{first}"]\n'} if purge else {}
    commit(a.root, {"keys.md": "top\nthe code is ***\n", **marker})
    if purge:
        with pytest.raises(HistoryRewritten, match="still holds"):
            a.sync(replay=True)
    git(a.root, "push", "-qf")

    b.update_node("keys", append="the lock is new\n")
    commit(b.root, {"keys.md": "top\nthe code is swordfish!\nthe lock is new\n"})
    b.update_node("secret", append="and the window\n")
    b.update_node("secret", append="and the gate\n")
    mine = b.create_node("Mine", "the door is red\n", path="mine.md", created_by="agent:b")
    write(b.root, "old.md", "one\ntwo\n")
    git(b.root, "fetch", "-q")
    for _ in range(2):
        with pytest.raises(HistoryRewritten, match="rewritten") as stop:
            b.sync()
        git(b.root, "reflog", "expire", "--expire=all", "--all")
    assert "--replay" in stop.value.hint

    b.sync(replay=True), a.sync()
    assert b"swordfish" not in everything(remote) and b"hunter2" not in everything(remote)
    assert sorted(node.path for node in a.list_nodes()) == ["keys.md", "mine.md", "old.md"]
    assert a.get_node("old").content == "one\ntwo\n"
    assert a.get_node("keys").content == "top\nthe code is ***\nthe lock is new\n"
    arrived = a.get_node("mine")
    assert (arrived.content, arrived.valid_from, arrived.created_by) == (
        "the door is red\n",
        mine.valid_from,
        "agent:b",
    )
    assert "and the gate" in git(b.root, "log", "-p", "--all")
    assert b.sync()[:2] == (0, 0)


def test_text_that_was_purged_is_erased_from_the_replayed_changes(pair, remote):
    a, b = pair({"keys.md": "top\nsay open sesame twice\n", "diary.md": "dear diary\n"})
    a.purge(text="open sesame"), a.purge("diary")
    git(a.root, "push", "-qf")
    b.update_node("keys", content="top\nsay open sesame thrice\n", message="Fix open sesame")
    b.update_node("diary", append="more\n")
    b.create_node("Door", "it is open sesame, I think\n", path="door.md")
    with pytest.raises(HistoryRewritten, match="purge"):
        b.sync()
    b.sync(replay=True)
    assert a.sync().conflicts == []
    assert b"sesame" not in everything(remote) and b"dear diary" not in everything(remote)
    assert a.get_node("keys").content.endswith(" thrice\n") and a.get_node("door").content.endswith(
        "I think\n"
    )


def test_a_base_moves_to_another_remote(pair, tmp_path):
    _, b = pair({"n.md": "text\n"})
    git(tmp_path, "init", "-q", "--bare", "new.git")
    assert b.sync(tmp_path / "new.git").pushed == 2


def test_a_branch_that_was_wound_back_or_deleted_is_not_uploaded_again(pair, remote):
    _, b = pair({"n.md": "text\n"})
    git(remote, "update-ref", "refs/heads/main", "main~")
    with pytest.raises(HistoryRewritten, match="rewritten"):
        b.sync()
    git(remote, "update-ref", "-d", "refs/heads/main")
    with pytest.raises(HistoryRewritten, match="gone"):
        b.sync(replay=True)
    assert git(remote, "for-each-ref") == ""
