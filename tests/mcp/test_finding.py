"""Recall, other wordings, sections and filters."""

from cortex_git import Cortex
from cortex_git.mcp.connection import Connection, Limits
from tests.support import commit

FILLER = "Nothing of note is said in this sentence.\n\n" * 200
MANUAL = (
    f"# Manual\n\n## Set-up\n\n{FILLER}## Tokens\n\nA token lasts for 15 minutes.\n\n## Other\n\n{FILLER}"
)


def test_recall_quotes_and_cites(agent, kb):
    commit(kb.root, {"manual.md": MANUAL}, at="2024-03-01T12:00:00Z")
    best = agent("recall", question="how long is a credential good?", also="token lasts")["items"][0]
    assert "15 minutes" in best["text"] and best["heading"] == "Tokens"
    assert f'2024-03-01 by user (Test), line {best["line"]} under "Tokens"' in agent.text
    assert "also" in agent("recall", question="token", at="2023")["notices"][0]
    assert agent("query", query="credential", also=["token"])["items"][0]["heading"] == "Tokens"
    assert "2024-03-01 by user" in agent.text


def test_recall_fits_one_reply_whatever_the_budget(agent, kb):
    commit(kb.root, {f"{number}.md": f"Quokka {number} " + "日本語🙂 " * 300 for number in range(30)})
    assert "budget was cut" in agent("recall", question="quokka", budget=10**9)["notices"][0]


def test_a_long_note_opens_with_its_outline_and_a_section_can_be_read(agent, kb):
    commit(kb.root, {"manual.md": MANUAL})
    assert any(line.startswith("## Tokens") for line in agent("show", id="manual")["outline"])
    assert "## Other" in agent.text and "#Heading" in agent.text
    assert agent("show", id="manual#Tokens")["content"] == "## Tokens\n\nA token lasts for 15 minutes.\n"


def test_zero_is_a_number_left_out(agent):
    agent("add", title="A", content="One.")
    assert agent("update", id="A", append="Two.", expected_version=0)["version"] == 2
    assert agent("show", id="A", version=0, offset=0)["version"] == 2
    assert agent("diff", id="A", v1=0, v2="0", from_time=0, to_time=0)["v2"] == 2
    assert agent("links", id="A", depth=0, at=0)["outgoing"] == []
    assert agent("recall", question="two", budget=0)["items"] and agent("query", limit=0)["items"]


def test_the_description_says_whether_meaning_is_matched(agent, monkeypatch):
    assert all("not meaning" in agent.tools()[f"memory_{name}"].description for name in ("query", "recall"))
    monkeypatch.setattr(Cortex, "searches_by_meaning", lambda kb: True)
    assert "meaning as well" in agent.tools()["memory_recall"].description


def test_an_idle_server_embeds_until_nothing_waits(kb, monkeypatch):
    waiting = [False, True]
    monkeypatch.setattr(Cortex, "embed_some", lambda kb: waiting.pop())
    connection = Connection(str(kb.root), Limits())
    assert (connection.tidy(), connection.tidy(), waiting) == (True, False, [])
    connection.close()
