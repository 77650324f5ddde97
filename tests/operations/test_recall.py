"""`recall`, where a hit says that it is, and reading one section."""

import json
import random

import pytest
from click.testing import CliRunner

from cortex_git import InvalidInput, LimitExceeded, NodeNotFound
from cortex_git.cli.app import cortex
from tests.support import commit, write

FILLER = "".join(f"Plain filler number {number} goes here.\n\n" for number in range(60))
RUNBOOK = (
    f"---\nowner: Ottilie\n---\n# Runbook\n\n{FILLER}## Keys\n\nHow do we rotate keys?\n\nEach Monday.\n\n"
    f"### Old\n\nBy hand.\n\n## Rest\n\n{FILLER.replace('Plain', 'More')}"
)


def test_the_passage_comes_with_its_neighbour_and_can_be_cited(kb):
    commit(kb.root, {"run.md": RUNBOOK, "other.md": "Tea."}, at="2024-01-10T12:00Z")
    (found,) = kb.recall("rotating keys", budget=60)
    assert found.text == "## Keys\n\nHow do we rotate keys?\n\nEach Monday."
    assert (found.path, found.heading, found.version, found.valid_from.day) == ("run.md", "Keys", 1, 10)
    assert RUNBOOK.split("\n")[found.line - 1] == "## Keys"
    (hit,) = kb.query("monday")
    assert (hit.heading, RUNBOOK.split("\n")[hit.line - 1]) == ("Keys", "Each Monday.")
    assert [hit.snippet[start:end] for start, end in hit.marks(hit.snippet)] == ["Monday"]
    assert kb.recall("zeppelin") == kb.recall("") == kb.recall([]) == []


def test_any_budget_is_kept_and_every_text_stands_on_its_line(kb):
    chance = random.Random(1)
    pieces = [
        "key ",
        "größe ",
        "filler " * 40,
        "\n",
        "\r\n",
        "\n\n",
        "\n## Head\n",
        "\n```\n",
        "   ",
        ":\n\n",
        "召回",
    ]
    files = {f"{n}.md": "".join(chance.choices(pieces, k=chance.randint(0, 90))) for n in range(15)}
    for path, text in files.items():
        write(kb.root, path, text.encode())
    for budget in (1, 5, 30, 100, 700, 4000, 10**9):
        found = kb.recall("key größe", budget=budget)
        assert found and len("\n\n".join(each.text for each in found)) <= budget
        for each in found:
            lines = files[each.path].split("\n")[each.line - 1 :]
            assert 0 <= "\n".join(lines).find(each.text) <= len(lines[0])


def test_a_repeat_is_given_once(kb):
    commit(kb.root, {"a.md": "The key is blue.", "b.md": "The key\nis blue.\n", "c.md": "The key is red."})
    assert sorted(each.path for each in kb.recall("key")) == ["a.md", "c.md"]


def test_a_long_code_block_is_whole_if_it_fits(kb):
    code = "```\n" + "".join(f"step({n})\n\n" for n in range(200)).replace("step(150)", "rotate()") + "```"
    write(kb.root, "a.md", f"{code}\n")
    assert [each.text for each in kb.recall("rotate")] == [code]
    assert "rotate()" in kb.recall("rotate", budget=200)[0].text


def test_a_field_or_a_bare_title_can_be_the_answer(kb):
    commit(kb.root, {"run.md": RUNBOOK, "Zeppelin.md": ""})
    assert [(each.text, each.line) for each in kb.recall("ottilie", budget=20)] == [("owner: Ottilie", 2)]
    assert [each.text for each in kb.recall("zeppelin")] == ["Zeppelin"]


def test_the_past_is_recalled_as_it_was_and_filters_hold(kb):
    then = commit(kb.root, {"a.md": "We use cookies.", "sub/b.md": "Cookies, baked."}, at="2024-01-10T12:00Z")
    before = [(each.path, each.text) for each in kb.recall("use cookies")]
    commit(kb.root, {"a.md": "We use tokens.", "c.md": "Use cookies."}, at="2024-03-10T12:00Z")
    for at in (then, "2024-02"):
        assert [(each.path, each.text) for each in kb.recall("use cookies", at=at)] == before
    assert [each.path for each in kb.recall("cookies", folder="sub")] == ["sub/b.md"]


def test_several_wordings_are_one_search(kb):
    commit(kb.root, {"a.md": "My automobile.", "b.md": "My car.", "z.md": "Car, automobile.", "t.md": "Tea."})
    hits = kb.query(["car", "automobile", " "])
    assert [hit.path for hit in hits] == ["z.md", "a.md", "b.md"]
    assert kb.query(["automobile", "car"], limit=1, offset=1) == hits[1:2]
    assert [each.path for each in kb.recall(["car", "automobile"])] == ["z.md", "a.md", "b.md"]
    with pytest.raises(LimitExceeded):
        kb.query(list("abcdefghi"))


@pytest.mark.parametrize("budget", [0, -1, "many", None])
def test_a_bad_budget_is_refused(kb, budget):
    with pytest.raises(InvalidInput):
        kb.recall("key", budget=budget)


def test_a_section_is_read_by_its_heading(kb):
    commit(kb.root, {"run.md": RUNBOOK, "c.md": "# C\n## tips\nNo.\n"}, at="2024-01-10T12:00Z")
    commit(kb.root, {"run.md": "# Runbook\n", "sharp.md": "# C# tips\n## Async\nAwait.\n"})
    keys = "## Keys\n\nHow do we rotate keys?\n\nEach Monday.\n\n### Old\n\nBy hand.\n"
    assert kb.get_node("runbook#keys", at="2024-02").content == keys
    assert kb.get_node("run.md#Keys", version=1).metadata == {"owner": "Ottilie"}
    assert kb.get_node("C# tips").path == "sharp.md"
    assert kb.get_node("C# tips#Async").content == "## Async\nAwait.\n"
    with pytest.raises(NodeNotFound, match='has no heading "Keys"'):
        kb.get_node("runbook#Keys")
    with pytest.raises(NodeNotFound):
        kb.update_node("runbook#Runbook", content="Only the section.")


def test_the_command(kb):
    def run(*words):
        return CliRunner().invoke(cortex, ["-C", str(kb.root), "recall", *words], catch_exceptions=False)

    commit(kb.root, {"run.md": RUNBOOK})
    (found,) = json.loads(run("zeppelin", "--or", "rotate keys", "--budget", "60", "--json").stdout)
    assert {"id", "path", "title", "version", "valid_from", "created_by", "heading", "line", "text"} <= set(
        found
    )
    assert run("rotate", "keys").stdout.startswith(f"Runbook > Keys  run.md:{found['line']}  ")
    assert run("keys", "--budget", "0").exit_code == run("keys", "--ever").exit_code == 2


def test_a_passage_that_opens_with_a_word_of_the_question_comes_first(kb):
    write(kb.root, "chat.md", f"Ben: I sold the boat, Ada.\n\n{FILLER}Ada: I sold the boat, Ben.\n\n{FILLER}")
    for name in ("Ada", "Ben"):
        assert [each.text[:3] for each in kb.recall(f"boat of {name}", budget=30)] == [name]
