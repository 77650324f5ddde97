"""Locked nodes, --read-only and --folder."""

from tests.support import commit, git, write


def test_a_locked_node_stays_as_it_is(agent, kb):
    kb.create_node("Rules", "One.")
    edit = agent("update", id="Rules", append="Two.")
    locked = kb.update_node("Rules", metadata={"locked": True})
    for tool, arguments in (
        ("update", {"id": "Rules", "append": "Three."}),
        ("update", {"id": "Rules", "metadata": {"locked": None}}),
        ("update", {"id": "Rules", "content": "---\nlocked: false\n---\n"}),
        ("delete", {"id": "Rules"}),
        ("restore", {"id": "Rules", "version": 1}),
        ("undo", {"commit": locked.commit}),
        ("undo", {"commit": edit["commit"]}),
    ):
        assert "is locked" in agent.fails(tool, **arguments)
    assert git(kb.root, "rev-parse", "HEAD") == locked.commit


def test_read_only_offers_no_write_and_makes_no_commit(connect, kb):
    head = git(kb.root, "rev-parse", "HEAD")
    write(kb.root, "typed.md", "By hand.")
    agent = connect(kb.root, read_only=True)
    tools = agent.tools()
    assert len(tools) == 10 and all(tool.annotations.read_only_hint for tool in tools.values())
    assert agent("show", id="typed")["commit"] is None
    assert "read-only" in agent.fails("add", title="A")
    assert git(kb.root, "rev-parse", "HEAD") == head


def test_nothing_outside_the_folder_is_glimpsed(connect, kb):
    secret = {
        "private/salary.md": "---\nid: pay1\n---\nZebra [[plan]]",
        "private/old.md": "---\nid: m1\n---\nZebra",
    }
    outside = commit(kb.root, secret, at="2024-01-01T12:00:00Z", message="Zebra")
    moved = {
        "private/old.md": None,
        "agents/old.md": "---\nid: m1\n---\nClean",
        "agents/plan.md": "[[salary]]",
    }
    commit(kb.root, moved, at="2024-06-01T12:00:00Z", message="Zebra moves")
    write(kb.root, "private/typed.md", "Zebra")
    agent = connect(kb.root, folder="agents")
    assert agent("add", title="Todo")["path"] == "agents/todo.md"
    assert agent("links", id="plan") | {"outgoing": []} == {
        "outgoing": [],
        "incoming": [],
        "next_offset": None,
    }
    results = [
        agent.call("query", query="zebra", ever=True),
        agent.call("query", at=outside),
        agent.call("log"),
        agent.call("undo", commit=outside),
        agent.call("history", id="m1"),
        agent.call("diff", id="m1", from_time="2023"),
        agent.call("links", id="plan", depth=3),
    ]
    assert not any(result.is_error for result in results)
    refusals = [
        *(agent.fails(tool, id="pay1") for tool in ("show", "history", "diff", "links", "delete", "restore")),
        agent.fails("show", id="salar"),
        agent.fails("show_at", id="m1", timestamp="2024-02"),
        agent.fails("restore", id="m1", at=outside),
    ]
    for seen in (*map(str, results), *refusals):
        assert not any(word in seen.lower() for word in ("zebra", "private", "salary.md"))
    assert "pay1" not in str(results)
    assert "outside agents/" in agent.fails("add", title="X", folder="agents/../private")
    assert git(kb.root, "status", "--porcelain") == "?? private/typed.md"
