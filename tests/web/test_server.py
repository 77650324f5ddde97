"""What the server gives and refuses, and the command that starts it."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import pytest

from cortex_git import Cortex
from cortex_git.web import address, shell
from tests.support import commit, git, write

OWN = {"X-Cortex": "1"}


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
    for path in ("", "api/nodes", "attachment?path=flow.svg"):
        assert get(url + path).status == get(url + path, Host="localhost:9000").status == 200
        assert not path or get(f"{origin}/{path}").status == 403
        for wrong in (f"{token[:-1]}/", f"{token}x/", "%C3%A9/"):
            assert get(f"{origin}/{wrong}{path}").status == 403
        for host in ("example.org", "localhost.example.org", "127.0.0.1:80@example.org", ""):
            assert get(url + path, Host=host).status == 403
        assert get(url + path, "POST", **OWN).status == 405
    page = get(f"{origin}/")
    assert page.status == 200 and token.encode() not in page.body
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
    assert get(urljoin(url, "/static/..%2Fapp.py")).status == 404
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
        "changes?commit=x",
        "tree?opened=[1",
        "whole?commit=HEAD&place=9",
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
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=":")
    label = "-it's $(touch ran); `touch ran` *"
    with Cortex.init(Path.home() / "my 'notes'") as kb:
        write(kb.root, "a.md", f"---\nid: {json.dumps(label)}\n---\nOne.\n")
        kb.update_node("a.md", content="Two.\n")
        kb.create_node("Mine", "Stays.", run=label)
        kb.create_node("Theirs", "Goes.", created_by="agent:a b", run=label)
        url, first = serve(kb.root), kb.get_node("a.md", version=1).commit
        restore = ask(url, f"note?node=a.md&at={first}")["restore"]["line"]
        undo = ask(url, "changes?commit=HEAD")["undo"]["line"]
        subprocess.run(["sh", "-ec", f"{restore}\n{undo}"], cwd=tmp_path, check=True)
        assert {each.title: each.content.strip() for each in kb.list_nodes()} == {
            "a": "One.",
            "Mine": "Stays.",
        }
    assert not (tmp_path / "ran").exists()


def test_a_copied_accept_line_takes_only_what_was_shown(kb, serve):
    def accepts(line):
        return not subprocess.run(
            [sys.executable, "-m", "cortex_git", "-C", kb.root, *line.split()[-4:]]
        ).returncode

    url = serve(kb.root)
    with Cortex.open(kb.root, propose="helper") as agent:
        agent.create_node("Seen", "", created_by="agent:x")
        shown = ask(url, "proposal?name=helper")["accept"]["line"]
        agent.create_node("Unseen", "", created_by="agent:x")
    assert not accepts(shown) and not kb.list_nodes()
    assert accepts(ask(url, "proposal?name=helper")["accept"]["line"]) and len(kb.list_nodes()) == 2


def test_lines_for_powershell_and_none_with_control_characters(monkeypatch):
    assert shell.resolve(Path("notes"), "a\x1b[201~").line is None
    monkeypatch.setattr(shell, "_POWERSHELL", True)
    assert (
        shell.decide(Path("my notes"), "accept", "it's ’$x", None).line
        == "cortex -C 'my notes' accept 'it''s ’’$x'"
    )


def test_an_attachments_key_opens_that_file_alone(story, serve):
    commit(story, {"other.md": "![](b.png)", "b.png": "SECRET"})
    url = serve(story)
    (key,) = ask(url, "note?node=auth")["attachments"].values()
    assert get(urljoin(url, f"/attachment?path=flow.svg&key={key}")).status == 200
    assert get(urljoin(url, f"/attachment?path=b.png&key={key}")).status == 403


def test_a_write_needs_the_option_the_page_itself_and_a_base_that_has_not_moved(kb, serve):
    first = kb.create_node("Plan", "One.\n")
    kb.update_node("Plan", content="Two.\n")
    action = f"act/restore?node=Plan&commit={first.commit}"
    reading, url = serve(kb.root), serve(kb.root, writes=True)

    def sealed():
        return f"{action}&seal={json.loads(get(url + action).body)['seal']}"

    shown = sealed()
    assert b"only reads" in get(reading + shown, "POST", **OWN).body
    assert get(url + shown).status == 200
    assert get(url + shown, "POST").status == 403
    assert get(url + shown, "POST", **OWN, **{"Sec-Fetch-Site": "same-site"}).status == 403
    assert "access-control-allow-origin" not in get(url + shown, "OPTIONS").headers
    assert get(url + action, "POST", **OWN).status == 400
    kb.create_node("Other", "")
    assert b"has changed" in get(url + shown, "POST", **OWN).body
    shown = sealed()
    write(kb.root, first.path, first.raw.replace(b"One", b"By hand"))
    assert b"has changed" in get(url + shown, "POST", **OWN).body
    assert kb.get_node("Plan").content == "By hand.\n"
    assert get(url + sealed(), "POST", **OWN).status == 200
    assert [each.content for each in kb.get_node_history("Plan")][:2] == ["One.\n", "By hand.\n"]


def test_each_deletion_offers_the_text_that_it_deleted(repo, serve):
    made = [commit(repo, {"a.md": text, "b.md": "b"}) for text in ("one\n", None, "one\nmore\n", None)]
    versions = ask(serve(repo), "history?node=a")["versions"]
    offered = [each["restore"]["line"].split()[-1] for each in versions if "restore" in each]
    assert offered == [made[2][:12], made[0][:12]]


def test_changes_count_lines_as_blame_does_and_show_empty_fields(repo, serve):
    lines = "".join(f"line {number}\n" for number in range(20))
    commit(repo, {"a.md": f"---\nold:\nyear: 1\n---\n{lines}"})
    commit(repo, {"a.md": f"---\nnew:\nyear: 2\ntags:\n---\n{lines.replace('line 10', 'changed')}"})
    url = serve(repo)
    diff, blame = ask(url, "diff?node=a&v2=2"), ask(url, "blame?node=a")
    numbered = [text for each in blame["stretches"] for text in each["lines"]]
    hunk, first = (row["runs"][0][0] for row in diff["rows"][:2])
    assert numbered[int(hunk) - 1] == first == "line 7"
    assert {name: tuple(change.values()) for name, change in diff["fields"].items()} == {
        "old": ("", None),
        "new": (None, ""),
        "tags": (None, ""),
        "year": (1, 2),
    }


def test_gits_own_conflict_is_dated_by_history(repo, serve):
    commit(repo, {"a.md": "base\n"}, at="2024-01-01T12:00:00Z")
    git(repo, "checkout", "-qb", "origin/main")
    theirs = commit(repo, {"a.md": "early\n"}, at="2024-01-02T12:00:00Z")
    git(repo, "checkout", "-q", "main")
    ours = commit(repo, {"a.md": "late\n"}, at="2024-01-03T12:00:00Z")
    git(repo, "merge", "origin/main", check=False)
    commit(repo, {}, at="2024-01-04T12:00:00Z")
    url = serve(repo, writes=True)
    (sides,) = ask(url, "note?node=a")["conflicts"]["texts"]
    assert [(side["age"], side["by"]["commit"]) for side in sides] == [("Newer", ours), ("Older", theirs)]
    (diff,) = json.loads(get(f"{url}act/resolve?node=a&keep=newer").body)["items"]
    assert [row["runs"][0][0] for row in diff["rows"] if row["kind"] == "same"] == ["late"]


@contextmanager
def browsing(root, *options):
    command = [sys.executable, "-m", "cortex_git", "-C", root, "browse", "--no-open", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            server.url = server.stdout.readline().strip()
            assert not server.url or ask(server.url, "position")["nodes"] == 3
            yield server
        finally:
            if server.url:
                server.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        server.said = server.stderr.read()
    assert "Traceback" not in server.said


def test_the_command_keeps_its_address_until_the_token_is_renewed(story):
    with (
        browsing(story) as first,
        browsing(story) as beside,
        browsing(story, "--port", str(urlsplit(first.url).port)) as refused,
    ):
        pass
    assert first.returncode == 0 or sys.platform == "win32"
    assert refused.returncode == 1 and "cannot listen on 127.0.0.1, port" in refused.said
    assert "is taken" in beside.said and urlsplit(beside.url).path != urlsplit(first.url).path
    with browsing(story) as again:
        assert again.url == first.url
    with browsing(story, "--new-token") as renewed:
        assert urlsplit(renewed.url).port == urlsplit(first.url).port
        assert get(f"{first.url}api/position").status == 403
    assert address.kept(story.resolve()).token in renewed.url
    (file,) = Path.home().rglob("browse/*")
    assert sys.platform == "win32" or file.stat().st_mode & 0o077 == 0
