"""What each tool does, and the tool list."""

import json

import pytest

from tests.support import commit, git, write

READS = {"history", "show_at", "diff", "show", "query", "links", "log", "brief", "recall", "when"}
WRITES = {"add", "update", "delete", "restore", "undo", "move"}


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_memory_with_a_past(connect, kb, mode):
    agent = connect(kb.root, name="claude-code", mode=mode)
    assert str(kb.root) in agent.client.instructions and "Search before adding" in agent.client.instructions
    first = agent("add", title="Auth", content="We use cookies.\n", tags=["security"])
    second = agent("update", id="auth", old_text="cookies", new_text="JWTs", status="active")
    assert (second["version"], second["content"]) == (2, "We use JWTs.\n")
    assert [each["version"] for each in agent("history", id=first["id"])["items"]] == [2, 1]
    assert agent("show_at", id="Auth", timestamp=first["valid_from"])["content"] == "We use cookies.\n"
    assert "We use cookies." in agent.text
    assert agent("diff", id="Auth")["fields"] == {"status": {"old": None, "new": "active"}}
    assert "-We use cookies.\n+We use JWTs." in agent.text
    assert agent("diff", id="Auth", from_time=first["valid_from"])["v1"] == 1
    nothing = agent("query", query="cookies")
    assert nothing["items"] == [] and "ever=true" in nothing["notices"][0]
    assert agent("query", query="cookies", ever=True)["items"][0]["version"] == 1
    assert f"matched from {first['valid_from']} to {second['valid_from']}" in agent.text
    assert agent("query", query="cookies", at=first["valid_from"])["items"][0]["id"] == first["id"]
    assert agent("delete", id="Auth")["change"] == "deleted"
    assert f"memory_restore(id={first['id']}, version=2)" in agent.fails("show", id="Auth")
    assert agent("restore", id="Auth", version=1)["content"] == "We use cookies.\n"

    trailers = git(kb.root, "log", "-4", "--format=%(trailers:key=Created-By,key=Cortex-Run)").split("\n\n")
    assert trailers == [f"Created-By: agent:claude-code\nCortex-Run: {first['run']}"] * 4
    assert len(kb.log(run=first["run"])) == len(agent("log", created_by="agent")["items"]) == 4
    assert git(kb.root, "status", "--porcelain") == ""


def test_the_tool_list_is_small_and_plain(agent):
    tools = {
        name.removeprefix("memory_"): tool.model_dump(by_alias=True, exclude_none=True)
        for name, tool in agent.tools().items()
    }
    assert set(tools) == READS | WRITES and len(tools) <= 16
    assert len(json.dumps(list(tools.values()))) < 12_000
    for name, tool in tools.items():
        assert tool["annotations"]["readOnlyHint"] == (name in READS)
        assert tool["annotations"]["destructiveHint"] == (name in WRITES - {"add"})
        assert tool["outputSchema"]["type"] == "object"
        for schema in tool["inputSchema"]["properties"].values():
            assert schema.keys() <= {"type", "items", "description"}
            assert schema["type"] in ("string", "integer", "boolean", "array", "object")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("", "agent:unknown"),
        ("Visual Studio Code", "agent:Visual Studio Code"),
        ("a\nCreated-By: user\0", "agent:a Created-By: user"),
        ("x" * 500, "agent:" + "x" * 100),
    ],
)
def test_any_name_of_a_client_makes_a_label(connect, kb, name, label):
    connect(kb.root, name=name, pipe=False)("add", title="A")
    assert kb.get_node("A").created_by == label


def test_links_now_and_then(agent):
    keys = agent("add", title="Keys")
    auth = agent("add", title="Auth", content="See [[Keys]] and [[Nowhere]].")
    assert [link["target"] for link in agent("links", id="Auth")["outgoing"]] == [keys["id"], None]
    assert [link["source"] for link in agent("links", id="Keys")["incoming"]] == [auth["id"]]
    assert agent("links", id="Keys", at=keys["valid_from"])["incoming"] == []


def test_undo_takes_back_the_commit_that_it_is_given(connect, kb):
    ours, theirs = (connect(kb.root, pipe=False) for _ in range(2))
    kb.create_node("Plan", "One.\n")
    assert "commit must be given" in ours.fails("undo")
    mine = ours("update", id="Plan", append="Two.\n")
    other = theirs("add", title="Other")
    assert "nothing changed" in ours("update", id="Other", title="Other")["notices"][0]
    assert [each["title"] for each in ours("undo", commit=mine["commit"])["items"]] == ["Plan"]
    assert (kb.get_node("Plan").content, kb.get_node("Other").version) == ("One.\n", 1)
    assert ours("undo", commit=other["commit"][:10])["items"][0]["change"] == "deleted"


def test_an_undo_that_is_in_conflict_names_tools(agent, kb):
    node = kb.create_node("Plan", "One.")
    made = agent("update", id="Plan", content="Two.")
    kb.update_node("Plan", content="Three.")
    text = agent.fails("undo", commit=made["commit"])
    assert f"memory_restore(id={node.id}, version=1)" in text and "`" not in text


def test_a_near_duplicate_is_pointed_out(agent):
    text = "Access tokens expire after fifteen minutes, and refresh tokens rotate weekly."
    first = agent("add", title="Token lifetime", content=text)
    assert (
        first["id"] in agent("add", title="Tokens", content=text)["notices"][0] and first["id"] in agent.text
    )


def test_a_stale_write_gets_the_current_version(agent, kb):
    agent("add", title="Plan", content="Mine.")
    kb.update_node("Plan", content="Theirs.")
    text = agent.fails("update", id="Plan", content="Mine again.", expected_version=1)
    assert "expected_version=2" in text and text.endswith("Theirs.")
    assert agent("update", id="Plan", append="Mine too.", expected_version=2)["version"] == 3


def test_notices_reach_both_halves_of_their_own_reply(agent, kb):
    write(kb.root, "typed.md", "By hand.")
    assert agent("add", title="A")["notices"] == ["recorded 1 hand edit"]
    assert "[note] recorded 1 hand edit" in agent.text
    assert "notices" not in agent("show", id="A")


def test_a_conflict_is_flagged(agent, kb):
    commit(kb.root, {"plan.md": "---\nstatus: done\nconflicts:\n  status: open\n---\nShip it.\n"})
    assert "conflict" in agent("show", id="plan")["notices"][0]
    assert agent("query", query="ship")["items"][0]["conflict"] and "CONFLICT" in agent.text


def test_a_fault_is_a_tool_error_and_the_server_lives_on(agent, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cortex_git.Cortex.log", lambda *args, **options: 1 / 0)
        result = agent.call("log")
    assert result.is_error and "ZeroDivisionError" in result.content[0].text
    assert "memory_query" in agent.fails("search")
    assert agent("log")["items"] == []


def test_the_first_write_makes_the_default_base(connect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = connect(None, pipe=False)
    assert "cortex-notes" in agent.client.instructions
    assert "memory_add" in agent.fails("query", query="anything")
    agent("add", title="First")
    assert agent("query")["items"][0]["title"] == "First"


@pytest.mark.parametrize("by_hand", [False, True])
def test_content_does_not_replace_what_was_added_since_the_node_was_returned(agent, kb, by_hand):
    node = kb.create_node("Plan", "One.\n")
    agent("show", id="Plan")
    if by_hand:
        (kb.root / node.path).write_bytes(node.raw + b"Theirs.\n")
    else:
        kb.update_node("Plan", append="Theirs.\n")
    agent("query", query="plan")
    text = agent.fails("update", id="Plan", content="Mine.\n")
    assert "stale_version" in text and "Theirs." in text and "Theirs." in kb.get_node("Plan").content
    kb.update_node("Plan", status="done")
    assert agent("update", id="Plan", content="Mine.\nTheirs.\n")["status"] == "done"


def test_a_run_ends_after_a_pause_and_a_write_can_name_its_own(agent, monkeypatch):
    first, second = agent("add", title="A"), agent("add", title="B")
    named = agent("update", id="A", append="More.", run="tidy", message="It was too short")
    assert (named["run"], named["message"]) == ("tidy", "It was too short")
    monkeypatch.setattr("cortex_git.mcp.connection._RUN_PAUSE_SECONDS", -1)
    assert first["run"] == second["run"] != agent("delete", id="B")["run"]
