"""What is past a limit is refused by name, and what is just within it is survived, under caps on memory and time."""

import os
import sys
from functools import reduce
from pathlib import Path

import pytest

from cortex_git import InvalidInput, limits
from tests.proofs.rig import LONG, Child
from tests.support import commit, git, tree, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")


def chain(link, length):
    """YAML in which each value is made of the one before."""
    return "a0: &a0 {x: y}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {link.replace('*', f'*a{n}')}\n" for n in range(length)
    )


HEADERS = {
    "alias bomb": (chain("[*, *, *, *, *, *, *, *, *]", 30), "1 MB"),
    "merge bomb": (chain("{<<: [*, *, *, *, *, *, *, *, *]}", 30), "1 MB"),
    "long": (f"a: {'x' * limits.FRONTMATTER_BYTES}\n", "1 MB"),
    "deep brackets": (f"a: {'[ ' * 200_000}\n", "64 levels"),
    "deep dashes": (f"a:\n{'- ' * 200_000}x\n", "64 levels"),
    "deep aliases": (chain("[*]", 99), "64 levels"),
}


def capped(kb, action, *, seconds=3, megabytes=200):
    """Run in a child that the system stops if it uses more processor time, or that much more memory."""
    import resource

    def child(say):
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + (megabytes << 20),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        action()
        say("done")

    kb.close()
    assert Child(child).wait() == ["done"], "it ran out of time"


def refused(kb, attempt, limit):
    def action():
        with pytest.raises(InvalidInput, match=limit):
            attempt()

    head = git(kb.root, "rev-parse", "HEAD")
    capped(kb, action)
    assert git(kb.root, "rev-parse", "HEAD") == head


@pytest.mark.parametrize("kind", HEADERS)
def test_frontmatter_past_a_limit_is_listed_and_stops_nothing(kb, kind):
    header, limit = HEADERS[kind]
    file = write(kb.root, "bad.md", f"---\n{header}---\nNeedle.\n")

    def action():
        assert limit in dict(kb.status().problems)["bad.md"]
        assert kb.query("needle")[0].path == "bad.md"
        kb.create_node("Other")

    capped(kb, action)
    refused(kb, lambda: kb.create_node("Given", file.read_text()), limit)
    refused(kb, lambda: kb.update_node("Other", content=file.read_text()), limit)


def test_arguments_past_a_limit(kb):
    kb.create_node("Note", "x" * 1000)
    huge, endless = "x" * (limits.NODE_BYTES + 1), []
    endless.append(endless)
    refused(kb, lambda: kb.create_node("Huge", huge), "10 MB")
    refused(kb, lambda: kb.update_node("Note", append=huge[1000:]), "10 MB")
    refused(kb, lambda: kb.edit_node("Note", lambda data: huge.encode()), "10 MB")
    refused(kb, lambda: kb.create_node(huge), "1 MB")
    refused(kb, lambda: kb.update_node("Note", metadata={"a": endless}), "64 levels")
    bomb = reduce(lambda inner, _: [inner] * 9, range(30), "xxxxxxxxx")
    refused(kb, lambda: kb.create_node("Bomb", metadata={"a": bomb}), "1 MB")
    refused(kb, lambda: kb.query("x" * (limits.QUERY_BYTES + 1)), "8 KB")
    refused(kb, lambda: kb.query(huge), "8 KB")


def test_files_past_a_limit_are_listed_and_never_read(kb):
    write(kb.root, "note.md", "![](film.mp4)\n")
    for name in ("huge.md", "film.mp4"):
        os.truncate(write(kb.root, name, ""), 4 << 30)

    def action():
        kb.record()
        problems = dict(kb.status().problems)
        assert "10 MB" in problems["huge.md"] and "50 MB" in problems["film.mp4"]

    capped(kb, action)
    assert git(kb.root, "ls-tree", "--name-only", "HEAD").split() == [".cortex.toml", "note.md"]


def test_a_node_past_the_limit_that_git_committed(kb):
    commit(kb.root, {"huge.md": b"x" * 3 * limits.NODE_BYTES, "note.md": "Needle."})

    def action():
        assert "10 MB" in dict(kb.status().problems)["huge.md"]
        assert kb.query("needle")[0].path == "note.md"

    capped(kb, action)
    refused(kb, lambda: kb.get_node("huge").content, "10 MB")
    assert "huge.md" in tree(kb.root)


@pytest.mark.parametrize("unit", ["a ", '"a b" ', "a* ", "a-", "日本", '"', "1 may 2024 ", "{n} ", "w{n}* "])
def test_the_longest_query(kb, unit):
    kb.create_node("Note", "a b " * 100)
    text = "".join(unit.format(n=n) for n in range(limits.QUERY_BYTES))
    capped(kb, lambda: kb.query(text.encode()[: limits.QUERY_BYTES].decode(errors="ignore")))


@pytest.mark.parametrize(
    "unit",
    [
        "[",
        "[[a]] ",
        "[a](",
        "[a](b.md) ",
        "![[",
        "> ",
        "*a ",
        "#a ",
        "[a]: b\n",
        "`",
        "<a ",
        "a|b\n-|-\n",
        "$a",
    ],
)
def test_a_large_note_of_nothing_but_markup(kb, unit):
    size = 500_000 if LONG else 50_000
    write(kb.root, "note.md", "[[a]] " + unit * (size // len(unit)))
    capped(kb, lambda: (kb.query("a"), kb.links("note")), seconds=size // 25_000)


@pytest.mark.parametrize("start, end", [("- ", "\n"), ("", " ")] if LONG else [("- ", "\n")])
def test_a_large_note_of_links_does_not_break_search(kb, start, end):
    lines, megabytes = (250_000, 400) if LONG else (40_000, 90)
    kb.create_node("T", "zebra", path="t.md")
    write(kb.root, "index.md", "".join(f"{start}[[t]] [x{n}](t.md) [[m{n}]]{end}" for n in range(lines)))

    def action():
        assert kb.query("zebra")[0].path == "t.md"

    capped(kb, action, seconds=lines // 2000, megabytes=megabytes)
