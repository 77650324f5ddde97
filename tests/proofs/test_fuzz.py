"""Random text into the parsers that we wrote. Each gives a right answer or one of our errors."""

import random
import time
from contextlib import suppress

import pytest
import yaml

from cortex_git import CortexError, InvalidTime, when
from cortex_git.notes import edit, markup, relink, splice
from cortex_git.notes.parse import parse
from tests.proofs.rig import LONG
from tests.support import commit

ODD = "\0\t\r\x1b\x85\xa0\u2028\ufeff\ufdd0\udcffßİ日😀٣²"
# The pieces that random texts are made of, parted by "¦". One that is listed twice comes twice as often.
TIMES = (
    "2024¦1¦01¦12¦31¦29¦00¦0¦60¦24¦99¦9999¦0001¦1970¦20240115¦1705311000¦-¦-¦/¦.¦:¦:¦,¦ ¦ ¦ ¦ ¦T¦Z¦+02:00¦-2359¦UTC¦"
    "CET¦am¦pm¦noon¦at¦ago¦last¦next¦this¦the¦of¦st¦day¦days¦week¦month¦years¦m¦an¦Jan¦february¦mon¦now¦yesterday¦"
    f"(¦W03¦09:30¦23:59:59.999999¦2024-01-15¦9999-12-31¦0001-01-01¦{'9' * 30}"
)
QUERIES = (
    "\"¦\"¦'¦*¦*¦ ¦ ¦ ¦-¦+¦^¦:¦(¦)¦{¦%¦_¦\\¦AND¦OR¦NOT¦NEAR¦token¦key¦don't¦c++¦a¦1¦2024¦31¦may¦feb¦0000¦#tag¦"
    "[[a]]¦“¦語"
)
YAML = (
    "\n¦\n¦\n¦\n  ¦\n- ¦\n  - ¦: ¦: ¦:¦ ¦ #c¦,¦, ¦[¦]¦{¦}¦'¦\"¦\\¦&x ¦*x¦<<¦!t ¦!!str ¦? ¦>¦>-¦|¦|+¦---¦...¦%¦a¦b¦"
    "no¦1.10¦~¦null¦2024-01-15¦[[a]]¦{{d}}¦title¦tags¦id¦status¦\ntags: ¦\na: ¦\nb: ¦\nTitle: "
)
MARKDOWN = (
    "[[¦[[¦]]¦]]¦[¦]¦](¦](¦)¦(¦![¦![[¦<¦>¦#¦^¦\\¦`¦```\n¦\n¦\r\n¦\n\n¦\n> ¦\n- ¦    ¦ ¦]: ¦[a]¦[a]: b.md\n¦[[a]]¦"
    '[x](b.md)¦a¦b.md¦%20¦%ff¦&amp;¦"t"¦https://¦../¦*¦$¦[^1]¦<!--¦-->¦|¦\\|¦\n-|-\n'
)


def texts(pieces, cases, most):
    """The same texts on every run, a few of their pieces odd characters."""
    chance, pieces = random.Random(most), pieces.split("¦")
    for _ in range(cases * (20 if LONG else 1)):
        length = chance.randint(1, most)
        yield "".join(chance.choice(ODD if chance.random() < 0.04 else pieces) for _ in range(length)), chance


def raw(text):
    return text.encode(errors="surrogateescape")


def each(cases, check):
    for text, chance in cases:
        try:
            check(text, chance)
        except Exception as error:
            error.add_note(f"the text was {text!r}")
            raise


@pytest.fixture(params=["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "<+1345>-13:45"])
def zone(request, monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_times(zone):
    understood = []

    def check(text, chance):
        when.guess(text)
        try:
            period = when.parse(text)
        except InvalidTime as error:
            assert error.hint
            return
        if period:
            understood.append(text)
            assert period.start <= period.end
            for instant in (*period, chance.randrange(4 * 10**15)):
                assert when.parse(when.iso(instant)) == (instant, instant)
                start, end = when.parse(when.local(instant, seconds=True))
                assert start <= instant <= end

    each(texts(TIMES, 6000, 6), check)
    assert len(understood) > 100


def test_queries(kb):
    commit(kb.root, {"a.md": "A token key, don't. #tag [[b]] 日本語", "b.md": "C++ in May 2024."})
    hits = []

    def check(text, chance):
        try:
            hits.extend(kb.query(text, ever=chance.random() < 0.2))
        except CortexError as error:
            assert error.code == "invalid_input"

    each(texts(QUERIES, 1000, 8), check)
    assert {hit.path for hit in hits} == {"a.md", "b.md"}


def test_frontmatter_splicing():
    values, changed = texts(YAML, 10**6, 3), []

    def check(text, chance):
        data = raw(chance.choice(["", "\ufeff"]) + f"---\na: {text}\n---\nBody.\n")
        data = data.replace(b"\n", chance.choice([b"\n", b"\n", b"\r\n"]))
        note, name, value = parse(data), chance.choice(["a", "b", "new"]), next(values)[0]
        value = chance.choice([value, value, [value, 1], {value: [value]}, None, 1.5])
        before = splice.fields(data)
        with suppress(CortexError):
            changed.append(after := splice.set_field(data, name, value))
            assert splice.fields(after) == before | {name: value}
            assert after[parse(after).body_start :] == data[note.body_start :].removeprefix(b"\xef\xbb\xbf")
            if name == "new":
                assert splice.remove_field(after, name) == data
        with suppress(CortexError):
            after = splice.remove_field(data, name)
            assert splice.fields(after) == {key: old for key, old in before.items() if key != name}
        with suppress(CortexError):
            after = parse(edit.apply(data, edit.Edit(title="New", add_tags=["x"])))
            assert after.title == "New" and set(after.tags) == {*note.tags, "x"}
            assert after.metadata == note.metadata

    each(texts(YAML, 2500, 9), check)
    assert len(changed) > 500


def test_another_reader_reads_what_we_write():
    written = []

    def check(text, chance):
        with suppress(CortexError):
            data = edit.render(
                id="x", title="T", content="", tags=[], status=None, metadata={"k": {text: [text]}}
            )
            written.append(theirs := yaml.safe_load(data[4:-4])["k"])
            ((value,),) = theirs.values()
            assert list(theirs) == [text] and str(value) == text

    each(texts(YAML, 1000, 4), check)
    assert len(written) > 500


def test_links():
    found = []

    def check(text, chance):
        data = raw(
            chance.choice(["{}", "{}", "{}", "---\nsee: {}\n---\n", '---\nsee: "{}"\n---\n']).format(text)
        )
        links = markup.scan(data, parse(data)).references
        found.extend(links)
        for link in links:
            assert 0 <= link.start < link.end <= len(data) and link.target
            assert link.whole[0] <= link.shown[0] <= link.shown[1] <= link.whole[1] <= len(data)
        if links and (after := relink.redirected(data, {0: ("new place.md", False)})):
            assert after.startswith(data[: links[0].start]) and after.endswith(data[links[0].end :])
            assert relink.references(after)[0].target == "new place.md"
        with suppress(CortexError):
            relink.unlinked(data, range(len(links)))
        with suppress(CortexError):
            assert "added" in [link.target for link in relink.references(relink.linked(data, "added", None))]

    each(texts(MARKDOWN, 5000, 14), check)
    assert len(found) > 500


def test_frontmatter_with_bare_returns_is_a_problem_and_gains_no_second_header():
    data = b"---\rtitle: Old\r---\rBody.\r"
    assert "CR alone" in parse(data).problem
    with pytest.raises(CortexError, match="CR alone"):
        splice.set_field(data, "status", "done")
    assert parse(b"---\rA rule, and no frontmatter.\r").problem is None
