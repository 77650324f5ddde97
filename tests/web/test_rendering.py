"""Markdown as the page gets it."""

import pytest

from cortex_git import Cortex
from cortex_git.web.rendering import render
from tests.support import git, write


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    root = tmp_path_factory.mktemp("rendering")
    git(root, "init", "-q")
    write(root, "Key Rotation.md", "---\nid: keys\n---\n")
    write(root, "topic.vault.md", "---\nid: vault\ntitle: Vaults\n---\n")
    for name in ("a b.png", "paper.pdf"):
        write(root, f"files/{name}", "data")
    with Cortex.open(root) as kb:

        def html(text):
            write(root, "note.md", text)
            return render(kb.get_node("note").raw, tuple(kb.link_targets("note")))

        yield html


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("é [[Key Rotation]]", '<a href="?node=keys" rel="noopener noreferrer">Key Rotation</a>'),
        ("[[key rotation#Step one|a *b*]]", 'href="?node=keys#Step%20one" rel="noopener noreferrer">a *b*<'),
        ("[text](Key%20Rotation.md#top)", 'href="?node=keys#top"'),
        ("[text][r]\n\n[r]: <Key Rotation.md>", 'href="?node=keys"'),
        ("[[topic.vault]]", ">Vaults</a>"),
        ("[[my label|topic.vault]]", 'href="?node=vault" rel="noopener noreferrer">my label</a>'),
        ("![[Key Rotation]]", ">↳ Key Rotation</a>"),
        ("[[No such]]", 'href="?q=No+such"'),
        ("`[[Key Rotation]]`", "<code>[[Key Rotation]]</code>"),
        ("![[a b.png|300]]", '<img src="attachment?path=files%2Fa+b.png" alt="a b.png">'),
        ("![[paper.pdf]]", '<a href="attachment?path=files%2Fpaper.pdf"'),
        ("![x](gone.png)", '<img src="data:,gone.png"'),
        ('<img src="attachment?path=x">', '<img src="data:,attachment"'),
        ('<a href="cortex-link-7">x</a> [y](//example.org)', '<a rel="noopener noreferrer">x</a> <a rel='),
        (
            "|a|\n|-:|\n|[[Key Rotation\\|k]]|",
            '<td align="right"><a href="?node=keys" rel="noopener noreferrer">k<',
        ),
        ("- [x] done", 'checked=""'),
        ("```html\n<b>\n```", "<pre><code>&lt;b&gt;\n</code></pre>"),
        ("a[^1]\n\n[^1]: b", 'id="note-1"'),
        (b"caf\xe9 [[Key Rotation]]", 'href="?node=keys"'),
    ],
)
def test_rendering(rendered, text, wanted):
    assert wanted in rendered(text)
