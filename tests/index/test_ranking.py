"""What ranks a hit besides its words: names, nearness, links and dates; and the spans of a search of all time."""

import random
import shutil
import subprocess
import sys

import pytest

from cortex_git import Cortex
from cortex_git.index.moment import PRESENT
from cortex_git.index.search.bm25 import Matches
from cortex_git.index.search.corpus import Corpus
from cortex_git.notes import dates, query
from tests.support import commit, git, write


def names(hits):
    return [hit.path.removesuffix(".md") for hit in hits]


def notes(kb, **texts):
    for name, text in texts.items():
        write(kb.root, f"{name}.md", text)


def test_an_id_or_a_title_comes_before_any_mention(kb):
    notes(kb, plain="Nothing here.", policy="---\ntitle: Key rotation\n---\n" + "filler " * 200)
    derived = kb.get_node("plain").id
    notes(kb, talk=f"# Key rotation and key rotation\nKey rotation. {derived} {derived}")
    assert names(kb.query("key Rotation")) == ["policy", "talk"]
    assert names(kb.query(derived)) == ["plain", "talk"]


def test_words_that_stand_together_come_first(kb):
    notes(kb, apart="signing one two three four five key", close="one two three four five signing key")
    assert names(kb.query("signing key")) == ["close", "apart"]


def test_a_link_brings_a_hit_that_says_so(kb):
    notes(kb, asked="Which zeppelin?", answer="[[asked]] The blue one.", far="[[answer]]", other="Tea.")
    hits = kb.query("which colour is the zeppelin?")
    assert [(hit.path, hit.via) for hit in hits] == [("asked.md", None), ("answer.md", hits[0].id)]
    assert names(kb.query("zeppelin")) == names(kb.query('colour "zeppelin"')) == ["asked"]
    assert kb.query("submarine") == []


def test_links_reorder_matches_but_never_unseat_the_best(kb):
    notes(kb, best="zeppelin hangar", alone="hangar door", near="hangar [[best]] door")
    notes(kb, **{f"ring{n}": f"door [[ring{(n + 1) % 4}]] [[ring{(n + 2) % 4}]]" for n in range(4)})
    assert names(kb.query("zeppelin hangar door submarine"))[:3] == ["best", "near", "alone"]


def test_a_table_of_contents_is_no_answer(kb):
    notes(kb, contents=" ".join(f"[[n{n}]]" for n in range(40)), **{f"n{n}": f"word{n}" for n in range(40)})
    assert names(kb.query("word3 absent")) == ["n3"]


def test_a_later_link_brings_nothing_into_the_past(kb):
    commit(kb.root, {"a.md": "zeppelin", "b.md": "tea"}, at="2024-01-01T12:00Z")
    commit(kb.root, {"b.md": "tea [[a]]", "c.md": "[[a]]"}, at="2024-03-01T12:00Z")
    assert names(kb.query("zeppelin colour")) == ["a", "b", "c"]
    assert names(kb.query("zeppelin colour", at="2024-02")) == ["a"]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("standup in March 2023", "b"),
        ("the standup of 9 June, 2024", "c"),
        ("standup 2024-06", "c"),
        ("standup in march", "b"),
        ("standup on June 9th", "c"),
        ("may the standup march on", "a"),
        ("standup on 31 February 2023", "a"),
    ],
)
def test_a_date_favours_what_was_written_then(kb, question, first):
    for name, day in (("a", "2022-01-05"), ("b", "2023-03-15"), ("c", "2024-06-09")):
        commit(kb.root, {f"{name}.md": f"Standup {name}{name}."}, at=f"{day}T12:00Z")
    commit(kb.root, {"b.md": "Standup later."}, at="2024-09-01T12:00Z")
    assert names(kb.query(question))[0] == first
    assert kb.query(question.replace("standup", "zeppelin")) == []


def test_a_date_knows_of_no_later_version(kb):
    then = commit(kb.root, {"a.md": "Standup one.", "b.md": "Standup two."}, at="2023-01-05T12:00Z")
    commit(kb.root, {"b.md": "Standup three."}, at="2023-03-15T12:00Z")
    assert names(kb.query("standup in March 2023")) == ["b", "a"]
    for at in (then, "2023-02"):
        assert names(kb.query("standup in March 2023", at=at)) == ["a", "b"]


def test_dates_are_found_whole():
    found = dates.named(
        "In May, or on the 3rd of May 2021, Oct. 4, 2020, in June 2019 or last week? Port 8080"
    )
    assert found == [
        ("may", True),
        ("3rd of may 2021", False),
        ("oct. 4 2020", False),
        ("june 2019", False),
        ("last week", False),
    ]
    assert len(dates.periods(found, range(2020, 2022))) == 6


def test_ever_says_when_each_node_matched(kb):
    texts = ["Session cookie.", "Session cookie, signed.", "Session token.", None, "Session cookie again."]
    for month, text in enumerate(texts, 1):
        commit(kb.root, {"auth.md": text}, at=f"2024-0{month}-10T12:00Z")
    (hit,) = kb.query("session cookie", ever=True)
    assert [(start.month, end and end.month) for start, end in hit.spans] == [(1, 3), (5, None)]
    (hit,) = kb.query("session", ever=True)
    assert [(start.month, end and end.month) for start, end in hit.spans] == [(1, 4), (5, None)]
    assert kb.query("session")[0].spans == []


def test_ever_judges_rarity_by_nodes(kb):
    commit(kb.root, {"b.md": "common x", "c.md": "common y"})
    for number in range(6):
        commit(kb.root, {"z.md": f"rare {number}"})
    assert names(kb.query("rare common", ever=True)) == ["z", "b", "c"]


@pytest.fixture
def tangle(kb):
    """More linked notes than the pool holds, with many ties, and queries for them."""
    chance = random.Random(8)

    def say(count):
        return " ".join(chance.choices([f"w{n}" for n in range(30)], [1 / n for n in range(1, 31)], k=count))

    for half in (range(150, 300), range(150)):
        files = {
            f"{n % 3}/n{n}.md": f"{say(chance.randint(1, 12))} [[n{chance.randrange(300)}]]" for n in half
        }
        commit(kb.root, files)
    return [say(chance.randint(1, 5)) + chance.choice(["", " w29", " absent", ' "w1 w0"']) for _ in range(25)]


def test_skipping_hopeless_documents_changes_no_result(kb, tangle):
    def check(view):
        for text in tangle:
            matches = Matches(Corpus(view, PRESENT), query.parse(text))
            holders = set().union(*matches.postings.values()) if matches.allowed is None else matches.allowed
            keys = {doc: (doc in matches.complete, score) for doc, score in matches.scores(holders).items()}
            for size in (1, 7, 40):
                least = sorted(keys.values(), reverse=True)[:size][-1]
                assert matches.best(size) == {doc: key[1] for doc, key in keys.items() if key >= least}

    kb._store.read(check)


def test_no_limit_filter_or_rebuild_changes_a_score(kb, tangle, tmp_path):
    def scored(base, text, **more):
        return [(hit.path, hit.score, hit.via) for hit in base.query(text, **more)]

    whole = {text: scored(kb, text, limit=0) for text in tangle[:12]}
    git(tmp_path, "clone", "-q", kb.root, "clone")
    with Cortex.open(tmp_path / "clone") as clone:
        for text, hits in whole.items():
            assert hits == sorted(hits, key=lambda hit: -hit[1])
            assert scored(kb, text, limit=15, offset=25) == hits[25:40]
            assert scored(kb, text, folder="1", limit=30) == [hit for hit in hits if hit[0][0] == "1"][:30]
            assert scored(clone, text, at="HEAD") == hits[:10]


def test_an_open_base_remembers_nothing_stale(kb):
    kb.create_node("One", "zeppelin")
    for count in (1, 2, 3):
        assert [len(kb.query("zeppelin", at=at)) for at in (None, None, "2999", "2999")] == [count] * 4
        with Cortex.open(kb.root) as other:
            other.create_node(f"More {count}", "zeppelin")
            other.query("zeppelin")
        if count == 2:
            shutil.rmtree(kb.root / ".git" / "cortex", ignore_errors=True)


def test_a_search_by_words_imports_no_model(kb):
    kb.create_node("One", "zeppelin")
    script = "import sys, cortex_git; assert cortex_git.Cortex.open(sys.argv[1]).query('zeppelin'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, kb.root], capture_output=True, check=True).stdout
    assert not {b"numpy", b"onnxruntime", b"huggingface_hub"} & set(loaded.split())


def test_a_part_of_a_word_counts_in_a_question(kb):
    notes(
        kb, a="Yes, the hangar held one of the motors.", b="Yes, the hangar held one of the superzeppelins."
    )
    notes(kb, c="Well now, long ago we sold the zeppelin.")
    found = names(kb.query("which hangar held the zeppelin?"))
    assert found.index("b") < found.index("a")


def test_a_text_that_opens_with_a_word_of_the_question_comes_first(kb):
    notes(kb, a="Ben: I sold the red boat, Ada.", b="Ada: I sold the red boat, Ben.")
    assert names(kb.query("when did Ada sell her boat?")) == ["b", "a"]
    assert names(kb.query("when did Ben sell his boat?")) == ["a", "b"]


def test_a_match_that_is_like_the_best_rises_but_never_unseats_it(kb):
    notes(
        kb, best="So the zeppelin hangar: helium, rigging, mooring.", a="So a hangar: apples, pears, plums."
    )
    notes(kb, b="So a hangar: helium, rigging, mooring.", c="So a hangar: mooring, helium, rigging.")
    assert names(kb.query("zeppelin hangar submarine")) == ["best", "b", "c", "a"]


@pytest.mark.parametrize("text", ['who built the "great zeppelin"?', "who built the “great zeppelin”？ "])
def test_quotes_in_a_question_are_punctuation_if_no_node_has_the_phrase(kb, text):
    notes(kb, a="Ada built a zeppelin.")
    notices = []
    with Cortex.open(kb.root, notify=notices.append) as told:
        assert names(told.query(text)) == ["a"]
    assert "no node has the quoted words" in str(notices)
    assert kb.query('built "great zeppelin"') == []
    notes(kb, b="The great zeppelin.")
    assert names(kb.query(text)) == ["b"]


def test_one_foreign_note_takes_no_word_from_an_english_query(kb):
    notes(
        kb,
        czech="To je pes, který byl pod stolem a už tam není.",
        pod="Developing the pod.",
        dev="Developing.",
    )
    assert [hit.path for hit in kb.query("developing a pod") if hit.score >= 1] == ["pod.md"]


def test_a_shortened_word_ranks_after_the_word_itself(kb):
    notes(kb, whole="PostgreSQL backup. " + "Filler. " * 200, short="Postgres backup, Postgres backup.")
    assert [(hit.path, int(hit.score)) for hit in kb.query("postgresql backup")] == [
        ("whole.md", 1),
        ("short.md", 0),
    ]


def test_a_search_that_counts_its_hits_imports_nothing_that_writes(kb):
    commit(kb.root, {"a.md": "zeppelin"})
    kb.query("zeppelin")
    script = "import sys, cortex_git; cortex_git.Cortex.open(sys.argv[1]).count_hits('zeppelin'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, kb.root], capture_output=True, check=True).stdout
    assert not {b"pygit2", b"yaml"} & set(loaded.split())
