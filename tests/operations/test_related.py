"""Nodes that are like one another, and the notice of a repeat."""

import pytest

from cortex_git import Cortex, NodeNotFound
from tests.support import commit, write

ROTATION = "Signing keys rotate every ninety days, and the old key stays valid for one week afterwards."
FORM = "Fill this in before you leave, tell the team lead about anything unusual, and lock the cabinet.\n"


def notices(kb, title, content):
    heard = []
    with Cortex.open(kb.root, notify=heard.append) as base:
        base.create_node(title, content)
    return [line for line in heard if "much like" in line]


def test_related_nodes_share_rare_words_and_follow_at(kb):
    files = {"keys.md": ROTATION, "week.md": "A week off.", "tea.md": "Green tea."}
    commit(kb.root, files, at="2024-01-01T12:00Z")
    commit(kb.root, {"again.md": "We rotate signing keys after ninety days."}, at="2024-03-01T12:00Z")
    assert [hit.path for hit in kb.related("keys")] == ["again.md", "week.md"]
    assert [hit.path for hit in kb.related("keys", limit=1)] == ["again.md"]
    assert "again.md" not in [hit.path for hit in kb.related("keys", at="2024-02")]
    with pytest.raises(NodeNotFound):
        kb.related("again", at="2024-02")


@pytest.mark.parametrize(
    ("title", "content", "noticed"),
    [
        ("Key rotation", ROTATION, True),
        ("Rotating", "Our signing keys are rotated every ninety days; old keys stay valid for a week.", True),
        ("Key storage", "Signing keys live in the vault, and only the token service can read them.", False),
        ("Editor", "The user prefers dark mode in the editor.", True),
        ("Editor", "The user prefers spaces to tabs in the editor.", False),
        ("Empty", "", False),
    ],
)
def test_a_repeat_is_noticed(kb, title, content, noticed):
    kb.create_node("Key rotation", ROTATION)
    kb.create_node("Theme", "User prefers dark mode in their editor")
    kb.create_node("Blank", "")
    assert bool(notices(kb, title, content)) == noticed


def test_the_notice_names_a_current_node(kb):
    first = kb.create_node("Key rotation", ROTATION)
    assert first.id in notices(kb, "Keys", ROTATION)[0]
    assert notices(kb, "Keys", ROTATION)
    for node in kb.list_nodes():
        kb.delete_node(node.id)
    assert notices(kb, "Keys", ROTATION) == []


@pytest.mark.parametrize(
    ("template", "earlier"),
    [
        ("## What went well this week\n## Blockers and open risks\n- Shift lead: {}\n- Next steps:\n", 1),
        (FORM * 2 + "{}", 2),
        (FORM + "{}", 30),
    ],
)
def test_a_shared_template_is_no_repeat(kb, template, earlier):
    for number in range(earlier):
        write(kb.root, f"Shift {number}.md", template.format(f"pump{number} valve{number} hose{number}"))
    assert notices(kb, "Shift 99", template.format("boiler")) == []
    assert notices(kb, "Shift 100", template.format("pump0 valve0 hose0"))


def test_earlier_repeats_do_not_hide_the_next(kb):
    kb.create_node("Keys", ROTATION)
    for title in ("Second", "Third", "Fourth"):
        assert notices(kb, title, ROTATION)
    assert notices(kb, "Reworded", ROTATION.replace("afterwards", "more"))


def test_a_title_in_use_is_noticed(kb):
    first, heard = kb.create_node("Auth", "Cookies."), []
    with Cortex.open(kb.root, notify=heard.append) as base:
        base.create_node("Auth flow", "Redirects.")
        assert heard == []
        base.create_node("auth", "Something else entirely.")
    assert len(heard) == 1 and first.id in heard[0] and "this title" in heard[0]
