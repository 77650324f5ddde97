"""Hooks, signing and the rules on credentials and attachments hold however text comes in."""

import json
import os

import pytest

from benchmarks.http_client import HttpClient, serving
from cortex_git import Cortex, HookRefused, SecretRefused
from tests.operations.test_credentials import TOKEN
from tests.operations.test_hooks import NO_TODO, SHOUT, hook, state
from tests.operations.test_what_is_committed import committed, waiting
from tests.support import git, write
from tests.web import driving
from tests.web.test_server import OWN, get


def proposed(kb, text, **options):
    with Cortex.open(kb.root, propose="bot") as proposer:
        proposer.create_node("P", text, path="a.md", **options)


def by_accept(kb, text):
    proposed(kb, text, no_verify=True, allow_secret=True)
    return lambda: kb.accept("bot")


def by_import(kb, text):
    write(kb.root.parent, "source/a.md", text)
    return lambda: kb.import_from(kb.root.parent / "source")


def by_batch(kb, text):
    def action():
        with kb.batch():
            kb.create_node("A", text, path="a.md")

    return action


def by_proposal(kb, text):
    return lambda: (proposed(kb, text, created_by="agent:bot"), kb.accept("bot"))


WAYS = pytest.mark.parametrize("way", [by_accept, by_import, by_batch, by_proposal])


@WAYS
@pytest.mark.parametrize(
    "text, script, name, error",
    [
        ("TODO", NO_TODO, "pre-commit", HookRefused),
        ("fine", "exit 1", "commit-msg", HookRefused),
        (TOKEN, ":", "pre-commit", SecretRefused),
    ],
    ids=["pre-commit", "commit-msg", "credential"],
)
def test_a_refusal_changes_nothing(kb, way, text, script, name, error):
    hook(kb, script, name)
    action, before = way(kb, text), state(kb)
    with pytest.raises(error) as refusal:
        action()
    assert state(kb) == before and TOKEN not in str(refusal.value)


@WAYS
def test_what_a_hook_rewrites_is_committed_and_signed(signing, kb, way):
    hook(kb, f"{SHOUT}; git add -A")
    way(kb, "quiet\n")()
    assert "LOUD" in git(kb.root, "show", "HEAD:a.md")
    assert git(kb.root, "status", "--porcelain") == ""
    assert set(git(kb.root, "log", "--all", "--format=%G?").split()) == {"G"}


def test_no_label_name_or_drawing_carries_a_credential(kb, tmp_path):
    kb.create_node("A", "One.", path="a.md")
    kb.update_node("a", append="Two.")
    write(kb.root, f"{TOKEN}.md", "Named.")
    write(kb.root, "d.svg", f"<svg>{TOKEN}</svg>")
    write(kb.root, "glued.md", f"No line end{TOKEN}")
    write(tmp_path, "source/n.md", "![](e.svg)")
    write(tmp_path, "source/e.svg", TOKEN)
    for attempt in (
        lambda: kb.record(message=TOKEN),
        lambda: kb.create_node("B", created_by=TOKEN),
        lambda: kb.restore_node("a", 1, message=TOKEN),
        lambda: kb.import_from(tmp_path / "source"),
    ):
        with pytest.raises(SecretRefused):
            attempt()
    kb.update_node("a", append="![](d.svg)")
    assert set(waiting(kb)) == {f"{TOKEN}.md", "d.svg", "glued.md"}
    assert TOKEN not in git(kb.root, "log", "--all", "--patch")


def test_an_import_commits_what_init_would(kb, tmp_path):
    files = {"n.md": "[c](code/config.py) ![](p.png)", "code/config.py": TOKEN, "p.png": "p", "q.png": "q"}
    files["b.canvas"] = '{"nodes": [{"file": "q.png"}]}'
    files |= {"node_modules/l/README.md": "l", "env/pyvenv.cfg": "", "env/lib/R.md": "r"}
    for path, text in files.items():
        write(tmp_path / "source", path, text)
    kb.import_from(tmp_path / "source")
    kb.record()
    assert committed(kb) == {"n.md", "p.png", "b.canvas", "q.png"}
    assert waiting(kb) == ["code/config.py"]


def test_a_picture_goes_with_its_note_past_the_hooks(kb):
    hook(kb, 'grep -q ^docs: "$1"', "commit-msg")
    write(kb.root, "a.png", "a")
    write(kb.root, "b.png", "b")
    kb.create_node("A", "![[a.png]]", path="a.md", message="docs: a")
    kb.create_node("B", "![[b.png]]", path="b.md", no_verify=True)
    assert committed(kb) == {"a.md", "a.png", "b.md", "b.png"}


@pytest.mark.parametrize("how", ["merge", "batch", "accept", "folder"])
def test_rearranging_an_agents_link_does_not_make_it_mine(kb, how):
    write(kb.root, "in/scan.pdf", "bank")
    kb.create_node("Mine", "Mine.", path="mine.md")
    if how == "accept":
        proposed(kb, "![[scan.pdf]]", created_by="agent:bot")
        kb.accept("bot")
    else:
        kb.create_node("R", "![[scan.pdf]] [a](scan.pdf)", path="in/r.md", created_by="agent:x")
    if how == "merge":
        kb.merge_nodes("R", "Mine")
    elif how == "folder":
        kb.move_folder("in", "out")
    elif how == "batch":
        with kb.batch():
            kb.move_node("R", "deep/r.md")
            kb.update_node("R", append="More.")
    kb.record()
    assert not any(path.endswith(".pdf") for path in committed(kb))


@pytest.mark.skipif(os.name == "nt", reason="it needs a named pipe")
def test_a_daemon_that_a_hook_starts_is_not_waited_for(kb):
    hook(kb, "mkfifo .git/gate; (read go < .git/gate) &")
    assert kb.create_node("A").version == 1
    (kb.root / ".git/gate").write_text("\n")


def test_an_agent_over_http_is_bound_too(signing, kb):
    hook(kb, NO_TODO)
    token = kb.add_token("ci").token
    with serving(kb.root) as server:
        client = HttpClient(server.port, token)
        client.start()

        def add(**given):
            return client("add", title="A", **given)

        assert "no TODO" in add(content="TODO")
        assert "GitHub token" in (reply := add(content=TOKEN)) and TOKEN not in reply
        add(content=TOKEN, allow_secret=True)
        add(content="TODO", no_verify=True)
        assert committed(kb) == set()
        made = add(content="Fine.")
    assert git(kb.root, "show", "-s", "--format=%G?", made["commit"]) == "G"


@pytest.mark.parametrize("button", ["restore", "undo", "accept"])
def test_the_browsers_buttons_are_bound_too(signing, kb, button):
    first = kb.create_node("Plan", "TODO")
    second = kb.update_node("Plan", content="Done.")
    proposed(kb, "TODO")
    hook(kb, NO_TODO)
    query = {"restore": f"node=Plan&commit={first.commit}", "undo": f"commit={second.commit}"}
    before = state(kb)
    with driving.serving(kb.root, writes=True) as url:
        action = f"{url}act/{button}?{query.get(button, 'name=bot')}"
        sealed = f"{action}&seal={json.loads(get(action).body)['seal']}"
        assert b"no TODO" in get(sealed, "POST", **OWN).body
        assert state(kb) == before
        hook(kb, ":")
        assert get(sealed, "POST", **OWN).status == 200
    assert git(kb.root, "log", "--format=%G?", f"{before[0]}..").startswith("G")
