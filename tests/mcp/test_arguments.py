"""What models really send."""

import pytest

from tests.support import commit


def test_tags_in_every_form(agent):
    for tags in (["a", "b"], "a, b", '["a", "b"]', "['a', 'b']", "[a, b]", ["a", None, "b", ""], "#a,b,"):
        assert agent("add", title="T", tags=tags)["tags"] == ["a", "b"]
    assert agent("add", title=2024, tags=[7, "two words"])["tags"] == ["7", "two words"]
    assert agent("query", tags="7", limit="1", offset=0.0, ever="false")["items"][0]["title"] == "2024"


def test_times_in_every_form(agent, kb):
    commit(kb.root, {"a.md": "Old."}, at="2024-01-15T12:00:00Z")
    commit(kb.root, {"a.md": "New."}, at="2025-06-15T12:00:00Z")
    seconds = 1_717_000_000
    for time in (
        "2024-06-01T00:00:00Z",
        "June 2024",
        2024,
        20240601,
        seconds,
        seconds * 1000.0,
        str(seconds),
    ):
        assert agent("show_at", id="a", timestamp=time)["content"] == "Old."
    assert agent("show_at", id="a", timestamp="3 days ago")["content"] == "New."
    assert "it was created on 2024-01-1" in agent.fails("show_at", id="a", timestamp="2023")
    assert agent("diff", id="a", v1="1", v2=2.0)["v2"] == 2


def test_null_is_an_argument_left_out(agent):
    agent("add", title="A", content=None, tags=None, metadata=None)
    for name, tool in agent.tools().items():
        if tool.annotations.read_only_hint:
            given = {
                key: {"id": "A", "timestamp": "now", "question": "A", "text": "A"}.get(key)
                for key in tool.input_schema["properties"]
            }
            assert agent(name.removeprefix("memory_"), **given)


def test_empty_fillers_wipe_nothing(agent):
    agent("add", title="A", content="One.\n", status="open")
    fillers = dict.fromkeys(agent.tools()["memory_update"].input_schema["properties"], "")
    assert "no change" in agent.fails("update", **fillers | {"id": "A"})
    node = agent("update", **fillers | {"id": "A", "append": "Two.\n"})
    assert (node["title"], node["content"], node["status"]) == ("A", "One.\nTwo.\n", "open")
    assert agent("update", id="A", old_text="One.\n", new_text="")["content"] == "Two.\n"
    assert agent("update", id="A", status="")["status"] is None
    assert agent("update", id="A", content="")["content"] == ""


def test_metadata_is_set_and_removed(agent):
    assert agent("add", title="A", metadata='{"owner": "ops", "n": 1}')["metadata"] == {
        "owner": "ops",
        "n": 1,
    }
    assert agent("update", id="A", metadata={"owner": None, "n": 2})["metadata"] == {"n": 2}


def test_frontmatter_in_content_is_merged(agent, kb):
    assert agent("add", title="B", tags="b", content="---\ntags: [a]\n---\n")["tags"] == ["a", "b"]
    assert agent("update", id="B", append="---\nowner: ops\n---\nText")["metadata"] == {"owner": "ops"}
    made = agent("add", title="A", content="---\nowner: ops\ntags: [x]\n---\nOne.\n")
    node = agent("update", id="A", content="---\nid: other\nstatus: done\n---\nTwo.\n")
    assert (node["id"], node["tags"], node["status"], node["content"]) == (
        made["id"],
        ["x"],
        "done",
        "Two.\n",
    )
    assert node["metadata"] == {"owner": "ops"} and kb.get_node("A").raw.count(b"---") == 2


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("update", {"id": "A", "tags": ["x"]}, "add_tags"),
        ("update", {"id": "A", "old_text": "One"}, "go together"),
        ("update", {"id": "A", "metadata": {"tags": ["x"]}}, "as tags"),
        ("add", {"content": "x"}, "title must be given"),
        ("add", {"title": "B", "content": {"a": 1}}, "give text"),
        ("add", {"title": "B", "metadata": "[1]"}, "an object"),
        ("add", {"title": "B", "folder": "../out"}, "invalid_path"),
        ("history", {"id": "A", "limit": -1}, "whole number"),
        ("show", {"id": "A", "version": 9}, "memory_history(id="),
        ("show", {"id": "A", "offset": 99}, "past the end"),
        ("show_at", {"id": "A", "timestamp": "banana"}, "is no time"),
        ("diff", {"id": "A", "v1": 1, "to_time": "now"}, "both given"),
        ("query", {"ever": True}, "needs a query"),
    ],
)
def test_bad_arguments_change_nothing(agent, kb, tool, arguments, said):
    kb.create_node("A", "One.")
    text = agent.fails(tool, **arguments)
    assert said in text and "--" not in text and "`cortex" not in text
    assert len(kb.log()) == 1


def test_frontmatter_after_a_line_break_is_merged_too(agent, kb):
    node = agent("add", title="A", content="\n---\ntags: [a]\n---\nOne.")
    assert (node["tags"], node["content"]) == (["a"], "One.")
    assert agent("update", id="A", content="\r\n\n---\nstatus: done\n---\nTwo.")["status"] == "done"
    assert kb.get_node("A").raw.count(b"---") == 2
    for text in ("\n---\ntitle: A: b\n---\nText", "\n---\nA rule\n---\n", "\n    code"):
        assert agent("update", id="A", content=text)["content"] == text


def test_text_is_never_wiped_unsaid(agent):
    agent("add", title="A", content="One.")
    assert agent("update", id="A", content=" \n", status="open")["content"] == "One."
    assert agent("update", id="A", content="---\nstatus: done\n---\n")["content"] == ""
    assert "the text is gone" in agent.text


def test_a_search_of_the_past_says_what_its_hits_are(agent):
    agent("add", title="A", content="Cookies.")
    agent("update", id="A", content="Tokens.")
    assert "past version" in agent("query", query="cookies", ever=True)["notices"][0]
    assert "notices" not in agent("query", query="tokens", ever=True)
    assert not agent("query", query="cookies", at="now")["items"] and "in place of at" in agent.text
    assert agent("query", query=" * ")["items"]
