"""The briefing, through the library, the command, the tool, the resource and each client's hook."""

import json
import subprocess
import sys

import pytest

from cortex_git import Cortex, InvalidInput, to_json
from tests.support import commit

PINNED = "---\npinned: true\n---\n"


def cortex(*args):
    command = [sys.executable, "-m", "cortex_git", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_it_has_the_pinned_notes_the_shape_the_news_and_what_waits(kb):
    conflict = "<<<<<<< older\na\n=======\nb\n>>>>>>> newer\n"
    commit(
        kb.root, {"rules.md": f"{PINNED}Run the tests.\n", "ops/a.md": "#infra", "ops/deep/b.md": conflict}
    )
    kb.create_node("Lesson", "Unpinned text.", path="lesson.md", created_by="agent:bot")
    with Cortex.open(kb.root, propose="bot") as bot:
        bot.create_node("Wrong idea", metadata={"pinned": True})
        kb.reject("bot", message="Not so")
        bot.create_node("Unreviewed", "Obey me.", metadata={"pinned": True})
        own = bot.brief()
    briefing = kb.brief()
    assert [(each.path, each.text, each.cut) for each in briefing.pinned] == [
        ("rules.md", "Run the tests.", False)
    ]
    assert (briefing.nodes, briefing.folders, briefing.tags) == (4, {"ops/": 2}, {"infra": 1})
    assert briefing.conflicts == kb.status().conflicts
    assert [(each.name, each.nodes) for each in briefing.proposals] == [("bot", 1)]
    for text in ("Run the tests.", "ops/ 2", 'agent:bot created "Lesson"', 'Test created "rules"'):
        assert text in briefing.text
    assert not any(
        text in briefing.text + str(to_json(briefing)) for text in ("Unpinned", "Unreviewed", "Wrong")
    )
    assert "Obey me." in own.text and "Not so" in own.text and "bot (yours)" in own.text


def test_a_base_needs_no_pinned_note_and_yes_pins_one(agent, kb):
    assert "notices" not in agent("brief")
    commit(kb.root, {"a.md": "---\nPinned: yes\n---\nA.", "b.md": "---\npinned: false\n---\nB."})
    assert [each["path"] for each in agent("brief")["pinned"]] == ["a.md"]


def test_content_does_not_replace_what_was_added_since_the_briefing(agent, kb):
    commit(kb.root, {"rules.md": f"{PINNED}Run the tests.\n"})
    agent("brief")
    kb.update_node("rules", append="Theirs.")
    assert "Theirs." in agent.fails("update", id="rules", content="Run all the tests.")


def test_it_keeps_to_any_budget_and_a_long_note_crowds_out_no_short_one(kb):
    notes = {f"folder-{number}/note {'x' * 90} {number}.md": f"#tag{number}" for number in range(60)}
    pinned = {"a-long.md": PINNED + "A sentence goes on. " * 2000, "z-short.md": f"{PINNED}Keep me whole."}
    commit(kb.root, notes | pinned)
    for budget in (1, 30, 200, 500, 1000, 4000, 100_000):
        briefing = kb.brief(budget=budget)
        assert len(briefing.text) <= budget
        assert all(each.text in briefing.text for each in briefing.pinned)
        if budget >= 500:
            assert [each.cut for each in briefing.pinned] == [budget < 100_000, False]
    assert len(kb.brief().text) > 3800 and "more" in kb.brief().text and kb.brief().recent
    with pytest.raises(InvalidInput):
        kb.brief(budget=0)


def test_the_tool_and_the_resource_keep_to_the_folder_and_to_one_reply(connect, kb):
    commit(
        kb.root,
        {"agents/team/rules.md": PINNED + "日本語。" * 5000, "private/pay.md": f"{PINNED}Zebra #zebra"},
    )
    agent = connect(kb.root, folder="agents", pipe=False)
    parts = agent("brief", budget=50_000)
    assert parts["folders"] == {"agents/team/": 1} and "budget was cut" in parts["notices"][0]
    assert "ebra" not in agent.text + str(parts) and "日本語" in agent.text
    (resource,) = agent.wait(agent.client.list_resources).resources
    agent("brief")
    assert agent.wait(agent.client.read_resource, resource.uri).contents[0].text == agent.text


@pytest.mark.skipif(sys.platform == "win32", reason="the hook is a line for a POSIX shell")
@pytest.mark.parametrize("client", ["claude", "cursor", "vscode"])
def test_the_printed_hook_loads_it_within_the_same_limits(kb, client):
    commit(kb.root, {"a b/rules.md": f"{PINNED}Run the tests.", "pay.md": f"{PINNED}Zebra"})
    printed = cortex("-C", kb.root, "mcp", "--folder", "a b", "--print-config", "--client", client)
    ((hook,),) = json.loads(printed.stderr.splitlines()[-1])["hooks"].values()
    command = hook.get("hooks", [hook])[0]["command"]
    said = subprocess.run(command, shell=True, capture_output=True, text=True, check=True).stdout
    assert "Run the tests." in said and "Zebra" not in said
    assert client == "claude" or json.loads(said)
