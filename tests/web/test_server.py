"""What the server gives and refuses, and the command that starts it."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from cortex_git.web import shell
from tests.support import commit, git, write


def get(url, method="GET", **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request(method, f"{parts.path}?{parts.query}", headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def ask(url, question):
    return json.loads(get(f"{url}api/{question}").body)


def test_it_needs_the_token_and_its_own_host_name(story, serve):
    url = serve(story)
    origin, token, _ = url.rsplit("/", 2)
    assert origin.startswith("http://127.0.0.1:")
    assert len(token) >= 22 and token not in serve(story)
    for path in ("", "api/nodes", "static/main.js", "attachment?path=flow.svg"):
        assert get(url + path).status == get(url + path, Host="localhost:9000").status == 200
        for wrong in ("", f"{token[:-1]}/", f"{token}x/", "%C3%A9/"):
            assert get(f"{origin}/{wrong}{path}").status == 403
        for host in ("example.org", "localhost.example.org", "127.0.0.1:80@example.org", ""):
            assert get(url + path, Host=host).status == 403
        assert get(url + path, "POST").status == 405
    page = get(url)
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    assert page.headers["referrer-policy"] == "no-referrer"


def test_it_serves_only_nodes_and_their_attachments(story, serve, tmp_path):
    outside = write(tmp_path, "outside.png", "SECRET")
    (story / "linked.png").symlink_to(outside)
    commit(story, {"greedy.md": "[a](.env) [b](.git/config) ![c](../outside.png) ![d](linked.png)\n"})
    url = serve(story)
    for path in (
        ".env",
        "stray.txt",
        ".git/config",
        "../outside.png",
        str(outside),
        "linked.png",
        "",
        "a\0b",
    ):
        for at in ("", "HEAD"):
            assert get(f"{url}attachment?path={quote(path)}&at={at}").status == 404, path
        assert "error" in ask(url, f"note?node={quote(path)}")
    assert get(f"{url}static/..%2Fapp.py").status == 404
    image = get(f"{url}attachment?path=flow.svg&at=2024-01-20")
    assert b'width="10"' in image.body
    assert "sandbox" in image.headers["content-security-policy"]
    assert image.headers["content-disposition"].startswith("attachment")


def test_bad_questions_get_a_cause_and_a_hint(story, serve):
    url = serve(story)
    for question in (
        "nodes?at=banana",
        "nodes?page=-1",
        "note",
        "note?kb=1",
        "diff?node=auth&v2=9",
        "changes?run=x",
    ):
        error = ask(url, question)["error"]
        assert error["message"] and error["hint"], question


def test_a_pending_edit_is_shown_and_not_recorded(kb, serve):
    node = kb.create_node("Plan", "Old.\n")
    write(kb.root, node.path, node.raw.replace(b"Old", b"New"))
    head, url = git(kb.root, "rev-parse", "HEAD"), serve(kb.root)
    assert ask(url, "note?node=plan")["html"] == "<p>New.</p>\n"
    changes = ask(url, "changes")
    assert (changes["count"], changes["undo"]) == (1, None)
    assert git(kb.root, "rev-parse", "HEAD") == head


def test_an_answer_carries_the_librarys_notices(story, serve, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", story.as_uri(), "shallow")
    assert "history is cut" in ask(serve(tmp_path / "shallow"), "nodes?at=2024-01-20")["notices"][0]


@pytest.mark.skipif(not shutil.which("sh"), reason="the lines are run by sh")
def test_the_offered_lines_work_in_a_shell(serve, tmp_path, monkeypatch):
    from cortex_git import Cortex

    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    label = "-it's $(touch ran); `touch ran` *"
    with Cortex.init(Path.home() / "my 'notes'") as kb:
        write(kb.root, "a.md", f"---\nid: {json.dumps(label)}\n---\nOne.\n")
        kb.update_node("a.md", content="Two.\n")
        kb.create_node("Mine", "Stays.", run=label)
        kb.create_node("Theirs", "Goes.", created_by="agent:a b", run=label)
        url, first = serve(kb.root), kb.get_node("a.md", version=1).commit
        restore = ask(url, f"note?node=a.md&at={first}")["restore"]
        undo = ask(url, f"changes?run={quote(label)}&writer=agent:a+b")["undo"]
        subprocess.run(["sh", "-ec", f"{restore}\n{undo}"], cwd=tmp_path, check=True)
        assert {each.title: each.content.strip() for each in kb.list_nodes()} == {
            "a": "One.",
            "Mine": "Stays.",
        }
    assert not (tmp_path / "ran").exists()


def test_lines_for_powershell_and_none_with_control_characters(monkeypatch):
    assert shell.restore(Path("notes"), "a\x1b[201~", 1) is None
    monkeypatch.setattr(shell, "_POWERSHELL", True)
    assert (
        shell.undo(Path("my notes"), None, "it's ’$x", None) == "cortex -C 'my notes' undo --run 'it''s ’’$x'"
    )


def test_the_command_prints_its_address_and_stops_cleanly(story):
    command = [sys.executable, "-m", "cortex_git", "-C", story, "browse", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert ask(url, "position")["nodes"] == 3
            second = subprocess.run(
                [*command, "--port", str(urlsplit(url).port)], capture_output=True, text=True
            )
        finally:
            server.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    assert server.returncode == 0 or sys.platform == "win32"
    assert second.returncode == 1 and "cannot listen on port" in second.stderr
