"""`grep` against `git grep`, and `when` against reading every version."""

import random
import re
from itertools import groupby

import pytest

from cortex_git import Cortex, InvalidInput
from tests.support import commit, git, git_bytes, write

JAN, FEB, MAR, APR, MAY = (f"2024-0{month}-10T12:00:00Z" for month in range(1, 6))


def git_grep(folder, revision, *words):
    output = git_bytes(folder, "grep", "-nzI", *words, revision, "--", "*.md", check=False)
    rows = (line.split("\0", 2) for line in output.decode(errors="replace").split("\n") if line)
    found = ((name.partition(":")[2], int(line), text.removesuffix("\r")) for name, line, text in rows)
    return sorted(each for each in found if "/." not in f"/{each[0]}")


def lines(found):
    return [(each.path, each.line, each.text) for each in found]


def spans(found):
    return [(each.path, each.appeared.version, each.vanished and each.vanished.version) for each in found]


def test_any_part_of_a_file_is_found_as_git_finds_it(repo, base):
    chance = random.Random(7)
    parts = [
        "owner",
        "Owners",
        "co-owner",
        "=>",
        "&&",
        "- [ ]",
        "Straße",
        "数据库迁移",
        "x_y",
        "3.14",
        " ",
        " ",
        "\n",
        ":",
    ]
    files = {f"{n}.md": "".join(chance.choices(parts, k=40)) for n in range(12)}
    head = commit(repo, files | {"head.md": "---\nreviewer: Ada\n---\n\nlast"}, JAN)
    commit(repo, {"0.md": "later owner\n", "1.md": None}, FEB)
    patterns = ["reviewer:", "=>", "&&", "- [ ]", "据库迁"]
    for text in files.values():
        starts = (chance.randrange(len(text)) for _ in range(4))
        patterns += filter(
            None, (text[start : start + chance.randint(1, 18)].split("\n")[0] for start in starts)
        )
    for pattern in patterns:
        assert lines(base.grep(pattern, fixed=True, at="2024-01")) == git_grep(
            repo, head, "-F", "-e", pattern
        )
    for pattern in ("^owner", "r$", "[0-9]+[.]1", "(=>|&&) ", "x*"):
        assert lines(base.grep(pattern, at=head)) == git_grep(repo, head, "-E", "-e", pattern), pattern
    assert lines(base.grep("^$", where=["reviewer"])) == [("head.md", 4, "")]
    assert lines(base.grep("OWNERS", ignore_case=True)) == git_grep(repo, "HEAD", "-i", "OWNERS") != []


def test_grep_sees_hand_edits_and_every_version(repo, base):
    commit(repo, {"a.md": "replicas <= 3\r\nmore\r\n"}, JAN)
    commit(repo, {"a.md": "replicas >= 3\n"}, FEB)
    assert not base.grep("unsaved")
    write(repo, "b.md", "unsaved replicas\nreplicas\n")
    assert lines(base.grep("unsaved")) == [("b.md", 1, "unsaved replicas")]
    assert [(each.version, each.text) for each in base.grep("= 3$", ever=True)] == [
        (2, "replicas >= 3"),
        (1, "replicas <= 3"),
    ]
    assert len(base.grep("replicas")) == 3 and len(base.grep("replicas", first_only=True)) == 2
    assert len(base.grep("replicas", limit=1)) == 1


def test_no_pattern_hangs_and_a_bad_one_is_refused(repo, base):
    commit(repo, {"a.md": "a" * 200_000 + "!\n"})
    assert base.grep("(a+)+$") == []
    for pattern in ("(", r"(a)\1", "", "a\nb", "(a{1000}){1000}"):
        with pytest.raises(InvalidInput):
            base.grep(pattern)


def test_a_stretch_outlasts_a_rename_and_a_reflow(repo, base):
    rest = "".join(f"Line {n} stays.\n" for n in range(9))
    commit(repo, {"a.md": f"Charities book for free.\n{rest}"}, JAN)
    commit(repo, {"a.md": None, "b.md": f"> Charities book\n> for free.\n{rest}"}, FEB)
    commit(repo, {"b.md": rest}, MAR)
    commit(repo, {"b.md": f"{rest}Charities\n  book for free.\n"}, APR)
    assert spans(base.when("Charities book for free")) == [("b.md", 1, 3), ("b.md", 4, None)]
    commit(repo, {"b.md": None}, MAY)
    last = base.when("charities BOOK", ignore_case=True, node="a")[-1]
    assert (last.appeared.version, last.vanished.change, last.vanished.author) == (4, "deleted", "Test")
    assert spans(base.when("book for", since="2024-05")) == [("b.md", 4, 5)]
    assert base.when("charities BOOK") == []


def test_when_a_field_had_a_value_and_where_as_a_filter(repo, base):
    for time, status in ((JAN, "draft"), (FEB, "accepted"), (MAR, "Accepted"), (APR, "replaced")):
        commit(repo, {"adr.md": f"---\nstatus: {status}\n---\nUse queues.\n", "b.md": "Use queues.\n"}, time)
    assert spans(base.when(where={"status": "accepted"})) == [("adr.md", 2, 4)]
    assert spans(base.when(where=["status!=draft"], node="adr")) == [("adr.md", 2, None)]
    assert spans(base.when("Use queues", where=["status=accepted"])) == [("adr.md", 1, None)]
    with pytest.raises(InvalidInput):
        base.when()


def test_what_was_replaced_before_it_landed_never_held(repo, base):
    commit(repo, {"a.md": "first\n"}, JAN)
    git(repo, "switch", "-qc", "topic")
    commit(repo, {"a.md": "draft wording\n"}, FEB)
    commit(repo, {"a.md": "final wording\n"}, MAR)
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "--no-ff", "topic", at=APR)
    assert base.when("draft") == [] == base.grep("draft", ever=True)
    assert [each.appeared.valid_from.month for each in base.when("wording")] == [4]
    assert [each.vanished.version for each in base.when("first")] == [3]


def test_another_machines_edit_does_not_interrupt_a_stretch(repo, base):
    note = "---\nfee: {}\n---\nmiddle\n\nof it\n\nowner {}\n".format
    commit(repo, {"a.md": note(4, "nobody")}, JAN)
    git(repo, "branch", "other")
    commit(repo, {"a.md": note(5, "nobody")}, FEB)
    git(repo, "switch", "-q", "other")
    commit(repo, {"a.md": note(4, "Sales")}, MAR)
    git(repo, "switch", "-q", "main")
    git(repo, "merge", "-q", "other", "-m", "vault backup", at=APR)
    assert base.list_nodes(where=["fee=5"])
    for found in (base.when("fee: 5"), base.when(where=["fee>4"])):
        assert [(each.appeared.valid_from.month, each.vanished) for each in found] == [(2, None)]
    assert [each.appeared.valid_from.month for each in base.when("owner Sales")] == [3]


def test_the_corpus_agrees_with_git_grep_and_with_reading_every_version(corpus):
    folder = corpus("kepano")
    with Cortex.open(folder) as kb:
        old = git(folder, "rev-parse", "HEAD~15")
        for pattern in ("ategor", "tags:", "[[Mov", '"[[People]]"'):
            assert lines(kb.grep(pattern, fixed=True, at=old)) == git_grep(folder, old, "-F", pattern) != []
        histories = {}
        for version in reversed(kb.log(limit=0)):
            if version.valid_until != version.valid_from:
                histories.setdefault(version.id, []).append(version)
        for text in ("category:", "dataview", "rating: 7"):
            expected = []
            for name, versions in histories.items():
                runs = groupby(versions, lambda each: text in re.sub(r"\s+", " ", each.raw.decode()))  # noqa: B023
                expected += [(name, next(run).version) for holds, run in runs if holds]
            assert (
                sorted((each.id, each.appeared.version) for each in kb.when(text)) == sorted(expected) != []
            )
