"""Exact search, conditions, periods, `memory_when`, the second clock and `memory_move`."""

import pytest

from tests.support import commit, git


def paths(result):
    return [each["path"] for each in result["items"]]


def test_exact_search_gives_lines_now_then_and_ever(agent, kb):
    commit(kb.root, {"a.md": "Hold\nreplicas <= 3 (max)\n"}, at="2024-01-01T12:00:00Z")
    commit(kb.root, {"a.md": "Hold\nreplicas >= 3\n", "b.md": "- [ ] a * b\n"}, at="2024-06-01T12:00:00Z")
    assert "ever=true" in agent("query", query="<= 3", exact=True)["notices"][0]
    (hit,) = agent("query", query="<= 3", exact=True, ever=True)["items"]
    assert (hit["version"], hit["line"]) == (1, 2) and "v1 line 2: replicas <= 3" in agent.text
    assert paths(agent("query", query="3 (max)", also=["- [ ]"], exact=True, at="2024-02")) == ["a.md"]
    assert paths(agent("query", query="*", exact=True)) == ["b.md"]
    first = agent("query", query=r"^(rep|- \[)", regex=True, limit=1)
    assert paths(first) == ["a.md"]
    assert paths(agent("query", query=r"^(rep|- \[)", regex=True, offset=first["next_offset"])) == ["b.md"]
    assert "no regular expression" in agent.fails("query", query="(", regex=True)


@pytest.mark.parametrize(
    "where",
    [
        ["severity>=2", "owner=ops"],
        '["severity>=2", "owner!=dev"]',
        {"severity": ">=2", "owner": "ops"},
        '{"severity": 10}',
        "severity>5",
    ],
)
def test_conditions_in_each_form_that_a_model_sends(agent, kb, where):
    note = "---\nseverity: {}\nowner: {}\n---\nAn outage.".format
    commit(kb.root, {"a.md": note(1, "ops"), "b.md": note(10, "ops"), "c.md": note(3, "dev")})
    assert paths(agent("query", where=where)) == ["b.md"]
    assert paths(agent("recall", question="outage", where=where)) == ["b.md"]


def test_periods_folders_and_order(agent, kb):
    commit(kb.root, {"ops/a.md": "due:: 2024-09-01\nTask."}, at="2024-01-10T12:00:00Z")
    commit(kb.root, {"ops/b.md": "due:: 2024-10-01\nTask.", "c.md": "Task."}, at="2024-03-10T12:00:00Z")
    assert paths(agent("query", query="task", folder="ops", since="2024-03")) == ["ops/b.md"]
    assert paths(agent("recall", question="task", until="2024-02")) == ["ops/a.md"]
    assert paths(agent("log", folder="ops", author="Test")) == ["ops/b.md", "ops/a.md"]
    assert "by user (Test)" in agent.text
    assert paths(agent("query", where="due", sort="-due")) == ["ops/b.md", "ops/a.md"]
    assert paths(agent("query", query="task", folder="ops", sort="-due")) == ["ops/b.md", "ops/a.md"]
    assert "a list" in agent.fails("query", where={"due": {"$gt": 1}})


def test_when_names_the_versions_that_brought_a_text_and_took_it_away(agent, kb):
    kb.create_node("Db", "We use MySQL.", status="draft")
    agent("update", id="Db", content="We use Postgres.", status="accepted", message="Why. " * 2000)
    (stretch,) = agent("when", text="use MySQL")["items"]
    assert (stretch["appeared"]["version"], stretch["vanished"]["created_by"]) == (1, "agent:tester")
    assert "vanished in v2" in agent.text
    (stretch,) = agent("when", where="status=accepted", id="Db")["items"]
    assert (stretch["appeared"]["version"], stretch["vanished"]) == (2, None) and "still holds" in agent.text
    assert agent("when", text="Oracle")["items"] == []
    assert "nothing was given" in agent.fails("when")


def test_what_was_true_is_told_from_what_was_known(agent, kb):
    kb.create_node("Db", "We use MySQL.", metadata={"pinned": True}, date="2024-01-01")
    assert agent("update", id="Db", content="We use Postgres.", true_from="2024-03-01")["true_from"]
    assert "MySQL" in agent("show_at", id="Db", timestamp="2024-03-10")["content"]
    assert "Postgres" in agent("show", id="Db", true_at="2024-03-10")["content"]
    assert "MySQL" in agent("show_at", id="Db", timestamp="2024-03-10", true_at="2024-03-10")["content"]
    assert agent("query", query="postgres", true_at="2024-03-10")["items"]
    assert "MySQL" in agent("recall", question="what do we use?", true_at="2024-02")["items"][0]["text"]
    agent("add", title="App", content="Needs [[Db]].", true_from="2024-05-01")
    assert [len(agent("links", id="Db", true_at=day)["incoming"]) for day in ("2024-04", "2024-06")] == [0, 1]

    agent("update", id="Db", content="We use Spanner.", true_from="2099")
    agent("add", title="Freeze", content="No deploys.", metadata={"pinned": True}, true_until="2024-02-01")
    assert "EXPIRED" in agent.text
    assert [each["text"] for each in agent("brief")["pinned"]] == ["We use Postgres."]
    assert "Postgres" in agent("recall", question="what do we use?")["items"][0]["text"]


def test_move_and_merge_keep_the_links_and_are_undone(agent, kb):
    notes = {"auth.md": "Cookies.\n", "login.md": "Sessions.\n", "x/index.md": "[a](../auth.md) [[login]]\n"}
    commit(kb.root, notes)
    assert paths(agent("move", id="auth", to="security/")) == ["security/auth.md"]
    assert "x/index.md" in paths(agent("move", id="security", to="safety"))
    before = git(kb.root, "rev-parse", "HEAD^{tree}")
    merged = agent("move", id="login", into="auth", message="One topic")["items"]
    assert "Sessions." in kb.get_node("auth").content
    assert {link.target_path for link in kb.links("index").outgoing} == {"safety/auth.md"}
    agent("undo", commit=merged[0]["commit"])
    assert git(kb.root, "rev-parse", "HEAD^{tree}") == before
    assert "either to or into" in agent.fails("move", id="auth")
    assert "either to or into" in agent.fails("move", id="auth", to="a", into="login")


def test_move_and_merge_keep_to_the_limits(connect, kb):
    rules = "---\nlocked: true\n---\nRules.\n"
    head = commit(kb.root, {"a/one.md": "One.\n", "a/rules.md": rules, "b/pay.md": "Zebra\n"})
    agent = connect(kb.root, folder="a", pipe=False)
    assert "outside a/" in agent.fails("move", id="one", to="b/")
    assert "node_not_found" in agent.fails("move", id="pay", into="one")
    for arguments in (
        {"id": "rules", "to": "a/x"},
        {"id": "rules", "into": "one"},
        {"id": "one", "into": "rules"},
    ):
        assert "is locked" in agent.fails("move", **arguments)
    assert (
        agent("when", text="Zebra")["items"]
        == agent("query", query="Z", exact=True, ever=True)["items"]
        == []
    )
    assert git(kb.root, "rev-parse", "HEAD") == head


def test_neither_a_section_nor_a_write_hides_what_someone_added(agent, kb):
    kb.create_node("Plan", "## A\n\nOne.\n\n## B\n\nTwo.\n")
    agent("show", id="Plan")
    kb.update_node("Plan", append="Theirs.")
    agent("show", id="Plan#A")
    assert "stale_version" in agent.fails("update", id="Plan", content="Mine.")
    kb.update_node("Plan", append="Theirs again.")
    agent("update", id="Plan", append="Mine.")
    assert "Theirs again." in agent.text
    agent("update", id="Plan", append="Mine again.")
    assert "Theirs" not in agent.text
