"""Markdown as the page gets it."""

import re
from html.parser import HTMLParser

import pytest

from cortex_git import Cortex
from cortex_git.web.rendering import render
from cortex_git.web.rendering.snippets import plain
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

        def html(text, part=""):
            write(root, "note.md", text)
            return render(kb.get_node("note").raw, tuple(kb.link_targets("note")), part).html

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
        ("![[Key Rotation]]", '<span class="embed"><a href="?node=keys"'),
        ("[[Key Rotation#A#B]]", 'href="?node=keys#A%23B" rel="noopener noreferrer">Key Rotation › A › B<'),
        ("[[Key Rotation#^b1|x]]", 'href="?node=keys#%5Eb1"'),
        ("[[#Far down]]", 'href="#Far%20down" rel="noopener noreferrer">Far down<'),
        ("[[No such]]", 'href="?q=No+such"'),
        ("`[[Key Rotation]]`", "<code>[[Key Rotation]]</code>"),
        ("![[a b.png|300]]", '<img src="attachment?path=files%2Fa+b.png" alt="a b.png" width="300">'),
        ("![a cat|30x20](<files/a b.png>)", 'alt="a cat" width="30" height="20">'),
        ("![[paper.pdf]]", '<a href="attachment?path=files%2Fpaper.pdf"'),
        ("![x](gone.png)", '<img src="data:,gone.png"'),
        ('<img src="attachment?path=x">', '<img src="data:,attachment"'),
        ('<a href="x:cortex-link-7">x</a> [y](//example.org)', '<a rel="noopener noreferrer">x</a> <a rel='),
        (
            "|a|\n|-:|\n|[[Key Rotation\\|k]]|",
            '<td align="right"><a href="?node=keys" rel="noopener noreferrer">k<',
        ),
        ("- [x] done", 'checked=""'),
        ("a[^1]\n\n[^1]: b", 'id="note-1"'),
        ("one\ntwo", "<p>one<br>\ntwo</p>"),
        ("a ==b **c**== d", "a <mark>b <strong>c</strong></mark> d"),
        ("a == b and c == d, `==e==`, \\==f==", "a == b and c == d, <code>==e==</code>, ==f=="),
        ("a%%hidden%%b `%%` c %% d", "<p>ab <code>%%</code> c %% d</p>"),
        ("a\n\n%%\n# hidden\n\n```\nx\n```\n%%\n\nb", "<p>a</p>\n<p>b</p>"),
        ("- [ ] open", '<li class="task"><input'),
        ("- [/] half\n\n- [x] b", '<li class="task"><p><span class="task-state">/</span>half'),
        ("- [a](https://example.org)", "<li><a "),
        (
            "> [!TIP] Try *it*\n> Body",
            'callout-tip"><div class="callout-title">Try <em>it</em></div><p>Body</p>',
        ),
        ("> [!faq]-\n> - a", '<details class="callout callout-warning"><summary>Faq</summary><ul>'),
        (
            "> [!x|wide]+ T\n> > [!bug] U",
            'note" open=""><summary>T</summary><div class="callout callout-danger">',
        ),
        ("> \\[!tip] a", "<blockquote><p>[!tip] a"),
        ("```python\ndef f(): '<b>'\n```", '<span class="code-k">def</span>'),
        ("```nonesuch\n<b>\n```", "<pre><code>&lt;b&gt;\n</code></pre>"),
        ("$x^2$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        ("$$\\begin{aligned}a&=b\\end{aligned}$$", '<mtd columnalign="right">'),
        ("$\\text{<b>a</b>}$", "<mtext>&lt;b&gt;a&lt;/b&gt;</mtext>"),
        ("$\\frac{a}^^{b}$ from $5 to $6", "from $5 to $6"),
        ("see https://example.org/a_(b)?c=d==.", '<a href="https://example.org/a_(b)?c=d=="'),
        ("[https://a.example](https://b.example)", 'noreferrer">https://a.example</a></p>'),
        (
            "www.example.org, not setup.py",
            'href="http://www.example.org" rel="noopener noreferrer">www.example.org</a>, not setup.py<',
        ),
        ("ask me@example.org", '<a href="mailto:me@example.org"'),
        ('a <svg viewBox="0 0 2 2">\n<g/></svg> b', 'a <img src="data:image/svg+xml,%3Csvg%20xmlns'),
        ("#idea and a#b", '<span class="tag">#idea</span> and a#b'),
        ("Text ^b1", '<div id="note-^b1"></div><p>Text</p>'),
        ("2^10 or *x*^2", "2^10 or <em>x</em>^2"),
        (">" * 3000 + " deep", "deep"),
        ("a\n<<<<<<< older\nb\n=======\nc\n>>>>>>> newer\n", "<div>\n\n<p>b</p>\n</div><div>\n\n<p>c</p>"),
        (b"caf\xe9 [[Key Rotation]]", 'href="?node=keys"'),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_rendering(rendered, text, wanted):
    assert wanted in rendered(text)


@pytest.mark.parametrize(
    ("part", "wanted"),
    [
        ("One", "One a Sub b"),
        ("two#sub", "Sub e"),
        ("^item", "c"),
        ("^list", "c d"),
        ("One:#Two", "One a Sub b"),
        ("^begin", "start"),
        ("Nowhere", ""),
    ],
)
def test_a_part_is_a_section_or_a_block(rendered, part, wanted):
    text = "start\n# One\na\n## Sub\nb\n# Two\n- c ^item\n- d\n\n^list\n\n## Sub\ne\n"
    assert re.sub("<[^>]*>", " ", rendered(text, part)).split() == wanted.split()


@pytest.mark.parametrize(
    "text",
    [
        "<math><mtext><table><mglyph><style><img src=x onerror=f()>",
        r"$\href{javascript:f()}{x} \style{color:red}{y} \text{<img src=x onerror=f()>}$",
        "<a title='<span class=\"math\">x</span>' onclick=f()>a</a>",
        '> [!" onclick="f()] <img src=x onerror=f()>',
        '```"><script>f()</script>\nx\n```',
        '![" onerror="f()|10](x.png "\\" onerror=f()")',
        '<span class="command" style="color:red">a</span> [^" onclick="f()]\n\n[^" onclick="f()]: b',
    ],
)
def test_no_new_syntax_lets_a_script_or_a_style_through(rendered, text):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.extend(
        [tag, *(each for pair in attributes for each in pair)]
    )
    parser.feed(rendered(text))
    assert not {"script", "style", "mglyph", "onerror", "onclick", "javascript:f()", "command"} & set(found)
    assert ("math" in found) == text.startswith("$")


@pytest.mark.parametrize(
    ("snippet", "wanted"),
    [
        ("## Keys - We **rotate** [them](a.md) > [!tip] ==often== ^b1", "Keys We rotate them often"),
        (
            "…ee](https://example.org) [[Key Rotation|keys]] [[label|a.b]] and [[Cut…",
            "…ee keys label and Cut…",
        ),
        ("C# and a == b, `x_y` #tag", "C# and a == b, x_y #tag"),
        ("## Use [[Keys]]\n# code\n  f(**kept)", "Use Keys\n# code\n  f(**kept)"),
        ("…el|a.b]] - [[Schemas|dendron://vault/a.…", "…el Schemas…"),
        ("…s` - mac: `cmd+k` ![a demo](https://exam…", "…s mac: cmd+k a demo…"),
        ('…0; left: 0;"></iframe> Text <img src="a…', "… Text …"),
    ],
)
def test_a_snippet_loses_its_markup(snippet, wanted):
    assert plain(snippet) == wanted
