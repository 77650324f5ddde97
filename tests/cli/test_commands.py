"""Each command does its job, and refuses bad input without changing anything."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.support import git, write


@pytest.fixture
def auth(cortex):
    cortex(
        "add", "Auth", "-c", "We use cookies.\n", "--tag", "web", "--path", "auth.md", "--date", "2024-01-10"
    )
    cortex("update", "auth", "--replace", "cookies", "tokens", "--status", "active", "--date", "2024-06-01")


@pytest.fixture
def editor(tmp_path, monkeypatch):
    def use(code):
        script = write(tmp_path, "editor.py", f"import sys\nfile = open(sys.argv[1], 'ab')\n{code}\n")
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(script)]))

    return use


def test_reads_follow_at_and_name_the_instant(cortex, auth):
    assert cortex.json("show", "auth", "--at", "2024-03")["content"] == "We use cookies.\n"
    assert cortex.json("query", "cookies") == []
    assert [hit["version"] for hit in cortex.json("query", "cookies", "--ever")] == [1]
    assert cortex.json("list", "--at", "2024-03", "--status", "active") == []
    assert cortex.json("tags") == [{"tag": "web", "count": 1}]
    for words in (["show", "auth"], ["query", "cookies"], ["list"], ["tags"]):
        assert cortex(*words, "--at", "2024-03").startswith("As of 2024-03-31 23:59")


def test_history_and_diff_say_what_changed(cortex, auth):
    assert "updated: status → active" in cortex("history", "auth", "--limit", 1)
    for words in (["diff", "auth"], ["history", "auth", "--patch"], ["diff", "--from", "2024-02"]):
        shown = cortex(*words)
        assert "status: (none) → active" in shown
        assert "-We use cookies.\n+We use tokens.\n" in shown
    assert [each["diff"]["v1"] for each in cortex.json("history", "auth", "--patch")] == [1, None]


def test_delete_names_the_way_back(cortex, auth):
    cortex(*shlex.split(cortex("delete", "auth").split("`")[1])[1:])
    assert [each["change"] for each in cortex.json("log")] == ["restored", "deleted", "updated", "created"]
    assert cortex.json("show", "auth")["content"] == "We use tokens.\n"


def test_add_reads_standard_input_and_types_fields(cortex):
    node = cortex.json("add", "Café", "--set", "size=3", stdin="crème\n".encode())
    assert (node["content"], node["metadata"]) == ("crème\n", {"size": 3})
    assert cortex.fails("add", "Latin", stdin=b"cr\xe8me")["code"] == "invalid_input"


def test_the_environment_labels_writes_and_never_selects(cortex, auth, monkeypatch):
    monkeypatch.setenv("CORTEX_BY", "script")
    monkeypatch.setenv("CORTEX_RUN", "nightly")
    cortex("update", "auth", "--append", "More.")
    assert [each["created_by"] for each in cortex.json("log")] == ["script", "user", "user"]
    assert [each["version"] for each in cortex.json("log", "--run", "nightly")] == [3]


def test_a_hand_edit_is_pending_until_recorded(cortex, kb):
    write(kb.root, "idea.md", "An idea.\n")
    assert "1 hand edit pending" in cortex("status")
    assert [each["created_by"] for each in cortex.json("record")] == ["editor"]
    assert cortex.json("status")["pending"] == []


def test_init_migrates_unless_it_is_a_dry_run(cortex, tmp_path):
    folder = write(tmp_path, "old/a.md", "A\n").parent
    assert "would become a base with 1 node" in cortex("init", folder, "--dry-run")
    assert [each.name for each in folder.iterdir()] == ["a.md"]
    assert cortex.json("-C", folder, "init")["migrated"] == 1


def test_edit_commits_what_was_saved(cortex, auth, editor):
    editor("file.write(b'Typed.\\n'); file.close()")
    assert cortex.json("edit", "auth")["content"] == "We use tokens.\nTyped.\n"


def test_a_stale_edit_keeps_the_text(cortex, auth, editor):
    meanwhile = [*cortex.program, "update", "auth", "-c", "Theirs."]
    editor(f"import subprocess; subprocess.run({meanwhile!r}); file.write(b'Mine.'); file.close()")
    error = cortex.fails("edit", "auth")
    kept = Path(error["hint"].partition("your text is kept in ")[2])
    assert error["code"] == "stale_version"
    assert kept.read_bytes().endswith(b"Mine.")
    kept.unlink()


def test_a_query_may_look_like_an_option(cortex):
    cortex("add", "Hooks", "-c", "Skip them with --no-verify.")
    assert [hit["title"] for hit in cortex.json("query", "--no-verify")] == ["Hooks"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("show nothing", "node_not_found"),
        ("show auth --at 2023", "node_not_found"),
        ("show auth --version 9", "version_not_found"),
        ("show auth --at banana", "invalid_time"),
        ("update auth -c x --expect-version 1", "stale_version"),
        ("add X -c x --path ../x.md", "invalid_path"),
        ("add X --file missing.md", "invalid_input"),
        ("histroy auth", "usage"),
        ("show auth --raw", "usage"),
        ("add X -c x --set colour", "usage"),
        ("query auth --att 2024", "usage"),
        ("restore auth", "invalid_input"),
        ("diff", "usage"),
    ],
)
def test_bad_input_gets_a_cause_and_a_hint(cortex, kb, auth, line, code):
    head = git(kb.root, "rev-parse", "HEAD")
    assert cortex.fails(*line.split(), status=2 if code == "usage" else 1)["code"] == code
    assert (git(kb.root, "rev-parse", "HEAD"), git(kb.root, "status", "--porcelain")) == (head, "")


def test_a_path_means_what_it_means_to_the_shell(cortex, kb, monkeypatch):
    for path in ("a.md", "d/a.md", "top.md"):
        kb.create_node(path, path=path)
    monkeypatch.chdir(kb.root / "d")
    shown = [cortex.json("show", name)["path"] for name in ("a.md", "../a.md", "top.md")]
    assert shown == ["d/a.md", "a.md", "top.md"]
    assert cortex.json("add", "M", "-c", "", "--path", "./m.md")["path"] == "d/m.md"
    assert [node["path"] for node in cortex.json("list", "--folder", ".")] == ["d/a.md", "d/m.md"]


def test_a_path_may_leave_the_top_of_the_base_and_come_back(cortex, kb, monkeypatch):
    kb.create_node("Plan", path="plan.md")
    monkeypatch.chdir(kb.root)
    assert cortex.json("show", f"../{kb.root.name}/plan.md")["title"] == "Plan"


def test_a_field_of_several_lines_is_compared_by_line(cortex, kb):
    kb.create_node("Plan", metadata={"steps": "one\ntwo\n"})
    kb.update_node("Plan", metadata={"steps": "one\nthree\n"})
    assert cortex("diff", "plan").endswith("steps:\n  @@ -1,2 +1,2 @@\n   one\n  -two\n  +three\n")


def test_a_change_never_rebuilds_the_index(cortex, kb):
    kb.create_node("Several words make this title", tags=["and", "some", "tags"], path="a.md")
    kb.query("words")
    index = kb.root / ".git" / "cortex" / "index.sqlite"
    kept = index.with_name("kept")
    kept.hardlink_to(index)
    for seed in "123":
        kb.update_node("a.md", append=f"Line {seed}.")
        assert cortex.process("query", "line", PYTHONHASHSEED=seed).stdout
    assert index.samefile(kept)
