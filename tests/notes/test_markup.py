"""Links and inline tags."""

import random

import pytest

from cortex_git.notes.markup import scan
from cortex_git.notes.parse import parse


def scanned(data):
    return scan(data, parse(data))


@pytest.mark.parametrize(
    ("text", "target", "source"),
    [
        ("[[Café]]", "Café", "Café"),
        ("[[ a b #Part|label]]", "a b", "a b"),
        ("![[a#^block]]", "a", "a"),
        ("[[dendron://vault/a.b]]", "a.b", "a.b"),
        ("|h|\n|-|\n|[[a\\|b]]|", "a", "a"),
        ("[x](../a%20b.md#part 'title')", "../a b.md", "../a%20b.md"),
        ("[`](`](<a b.md>)", "a b.md", "a b.md"),
        ("![](a(1).png?raw=true)", "a(1).png", "a(1).png"),
        ("[![x](a.png)](https://example.org)", "a.png", "a.png"),
        ("|h|\n|-|\n|[[a|b]]|", "a", "a"),
        ("<IMG alt='a > b'\n src=\"a&amp;%20b.png?x=1\">", "a& b.png", "a&amp;%20b.png"),
        ("[[C# tips#Part]]", "C# tips", "C# tips"),
        ("[[C#Part]]", "C", "C"),
        ("Term\n:   [x](a.md)", "a.md", "a.md"),
        ("Term\n: x\n\n    [x](a.md)", "a.md", "a.md"),
        ('> ??? "Why"\n>\n>     [x](a.md)', "a.md", "a.md"),
        ("<FAQ>\n[x](a.md)\n</FAQ>", "a.md", "a.md"),
        ('<Image alt="b.png" src="./a.png" />', "./a.png", "./a.png"),
        ('See <Link to="./a.mdx">it</Link> <Range to="ten" />', "./a.mdx", "./a.mdx"),
        ('<iframe src="a.pdf"></iframe>', "a.pdf", "a.pdf"),
        ('<source srcset="https://example.org/b.png 1x, a.png 2x">', "a.png", "a.png"),
        ('{{< relref path=`a.md` lang="fr" >}}', "a.md", "a.md"),
        ("# H\nid:: 1\n\t- x\n\t  \n\t  y\n\t- [[a]]", "a", "a"),
        ("{% link a.md %}", "a.md", "a.md"),
        ("[x][Ref]\n\n[ref]:\n  a\\_b.md", "a_b.md", "a\\_b.md"),
    ],
)
def test_targets_and_their_spans(text, target, source):
    data = "\ufeff---\né: 1\n---\né".encode() + b"\xff\n\n" + text.encode()
    (reference,) = scanned(data).references
    assert (reference.target, data[reference.start : reference.end].decode()) == (target, source)
    assert reference.text in text
    assert (reference.wiki, reference.relation) == ("[[" in text, None)


@pytest.mark.parametrize(
    "text",
    [
        "`[[a]]`",
        "```\n[[a]]\n```",
        "    [a](b.md)",
        "[a](mailto:b)",
        "[a](//b/c)",
        "[a](#b)",
        "[[#b]]",
        "[[1, 2], [3, 4]]",
        "- #+BEGIN_SRC r\n  x[[a]]\n  #+END_SRC",
        "[^1]: a\n\n[^1]",
    ],
)
def test_what_is_no_reference(text):
    assert scanned(text.encode()).references == []


def test_link_text_in_brackets():
    data = b"[[1]](paper) [[2]][r] [[a] b](c.md) [[Film]](1999) [[3]][[4]]\n\n[r]: r.md"
    assert [each.target for each in scanned(data).references] == ["paper", "r.md", "c.md", "Film", "3", "4"]


def test_both_readings_of_a_label():
    (reference,) = scanned(b"[[The label|a.b#part]]").references
    assert (reference.target, reference.other) == ("The label", ("a.b", 12, 15))


def test_fields_that_hold_links():
    data = "---\né: '[[Jo''s]]' # [[no]]\nup: [[b]]\nsee:\n  - \"[[c|d]]\"\n---\n".encode()
    found = [(each.relation, each.target, data[each.start : each.end]) for each in scanned(data).references]
    assert found == [("é", "Jo's", b"Jo''s"), ("up", "b", b"b"), ("see", "c", b"c")]


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("#a, #b/c-d_e. #a", ["a", "b/c-d_e"]),
        ("# Title #a #\n> #b **#c**", ["a", "b", "c"]),
        ("#日本語。 #हिन्दी #y2024 #😀", ["日本語", "हिन्दी", "y2024", "😀"]),
        ("#123 a#b \\#c &#35;d https://example.org/#e ##f", []),
        ("`#a` [ #b](c) [[d #e]] $x #f$\n\n```\n#g\n```", []),
        ('a <b style="color: #fff">b</b>\n\n<style>\np { color: #abc }\n</style>', []),
    ],
)
def test_inline_tags(text, tags):
    assert scanned(text.encode()).tags == tags


def test_any_bytes_can_be_scanned():
    rng = random.Random(4)
    pieces = [
        *(bytes([byte]) for byte in b"[]()!|#\\`*<>$^ a\n\r\t\0\xff"),
        *(b"[[", b"]]", b"![[", b"](", b"]: ", b"\n\n", b"- ", b"|-|\n", "é".encode(), b"[a]"),
    ]
    for _ in range(5000):
        text = b"".join(rng.choices(pieces, k=rng.randrange(16)))
        data = rng.choice([text, text, b"---\nk: " + text + b"\n---\n"])
        for reference in scanned(data).references:
            assert reference.target and 0 <= reference.start <= reference.end <= len(data), data
