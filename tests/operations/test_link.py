"""Linking and unlinking."""

import pytest

from cortex_git import InvalidInput, UnreadableNode
from tests.support import commit


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"Text\n",
        b"No final newline",
        b"\xef\xbb\xbf---\r\n# kept\r\ntitle: 'A'\r\n---\r\nText\r\n",
        b"---\nsee: ['[[c]]']  # kept\n---\n",
        b"---\nsee:\n  - other\n---\n- item\n",
        b"caf\xe9\n",
    ],
)
def test_unlink_gives_back_the_bytes_from_before_link(kb, text):
    commit(kb.root, {"a.md": text, "b.md": "", "c.md": ""})
    for relation in (None, "see"):
        linked = kb.link("a", "b", relation)
        assert [link.relation for link in kb.links("b").incoming] == [relation]
        assert kb.link("a", "b", relation).version == linked.version
        assert kb.unlink("a", "b").raw == text


def test_a_link_uses_the_shortest_name_that_cannot_mislead(kb):
    commit(
        kb.root, {"a.md": "", "x/b.md": "", "x/n.md": "", "y/n.md": "", "C# tips.md": "---\nid: sharp\n---\n"}
    )
    for target in ("b", "y/n.md", "sharp"):
        node = kb.link("a", target, "see")
    assert node.metadata == {"see": ["[[b]]", "[[y/n]]", "[[sharp]]"]}


def test_unlink_keeps_the_words_of_a_sentence(kb):
    text = '---\nup: "[[b]]"\nwhy: see [[b|this]]\n---\nA [[b]], [[b|bee]], [*it*](b.md) `[[b]]`.\n- [[b]]\n- [[c]]\n'
    commit(kb.root, {"a.md": text, "b.md": "", "c.md": ""})
    assert kb.unlink("a", "b", "up").raw.decode() == text.replace('up: "[[b]]"\n', "")
    assert kb.unlink("a", "b").raw == b"---\nwhy: see this\n---\nA b, bee, *it* `[[b]]`.\n- [[c]]\n"


def test_unlink_keeps_an_item_that_others_hang_from(kb):
    commit(kb.root, {"a.md": "- [[b]]\n    - child\n    - [[b]]\n    - last\n", "b.md": ""})
    assert kb.unlink("a", "b").content == "- b\n    - child\n    - last\n"


def test_a_broken_link_can_be_removed(kb):
    commit(kb.root, {"a.md": "[[never]]\n[[b]]\n[[other]]\n", "b.md": "# Bee\n"})
    kb.delete_node("b")
    kb.unlink("a", "never")
    assert kb.unlink("a", "Bee").content == "[[other]]\n"


def test_a_link_that_would_not_be_one_is_refused(kb):
    commit(kb.root, {"a.md": "---\nmap: {k: v}\n---\n```\nopen", "b.md": ""})
    with pytest.raises(UnreadableNode):
        kb.link("a", "b")
    for target, relation in (("a", None), ("b", "title"), ("b", "map"), ("b", "")):
        with pytest.raises(InvalidInput):
            kb.link("a", target, relation)
    assert kb.get_node("a").version == 1
