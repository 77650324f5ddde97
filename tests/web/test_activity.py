"""The library's histogram, positions and runs."""

from cortex_git import Cortex
from tests.support import commit, git


def test_the_histogram_and_positions(story):
    with Cortex.open(story) as kb:
        bars = kb.histogram(2)
        assert [(bar.place, bar.writers) for bar in bars] == [
            (0, {"user": 3}),
            (1, {"agent:test": 3, "user": 1}),
        ]
        assert [(bar.first.month, bar.last.month) for bar in bars] == [(1, 2), (3, 4)]
        position = kb.position("2024-02-20")
        assert [[each.month for each in side] for side in (position.earlier, position.later)] == [
            [1, 2],
            [3, 4],
        ]
        assert kb.position("HEAD~3")[1:3] == (git(story, "rev-parse", "HEAD~3"), 2)
        assert kb.position().instant is None


def test_runs_are_grouped_by_writer_and_stay_whole(kb):
    first = kb.create_node("A", "1", created_by="agent:x", run="r")
    alone = kb.create_node("B", "1")
    kb.update_node("A", content="2", created_by="agent:x", run="r")
    kb.create_node("C", "1", created_by="agent:y", run="r")
    assert [
        (run.created_by, run.run, run.commit, run.shared, run.versions, run.titles) for run in kb.runs()
    ] == [
        ("agent:y", "r", None, True, 1, ["C"]),
        ("agent:x", "r", None, True, 2, ["A"]),
        ("user", None, alone.commit, False, 1, ["B"]),
    ]
    assert kb.runs(at=first.valid_from) == kb.runs(limit=1, offset=1) == kb.runs(created_by="agent:x")


def test_a_lasting_id_stays_with_its_node(repo):
    commit(repo, {"a.md": "---\nid: same\n---\nA\n", "b.md": "B\n"}, at="2024-01-01T12:00:00Z")
    commit(repo, {"a.md": None}, at="2024-02-01T12:00:00Z")
    commit(
        repo, {"c.md": "---\nid: own\n---\nC\n", "d.md": "---\nid: own\n---\nD\n"}, at="2024-03-01T12:00:00Z"
    )
    commit(repo, {"c.md": "C\n"}, at="2024-04-01T12:00:00Z")
    with Cortex.open(repo) as kb:
        assert kb.lasting_id("a.md", at="2024-01-15") == "same"
        for path in ("c.md", "d.md"):
            lasting = kb.lasting_id(path)
            assert kb.get_node(lasting).path == kb.get_node(lasting, at="2024-03-15").path == path


def test_the_past_is_indexed_ahead_in_steps(repo):
    commit(repo, {f"{n}.md": f"first {n}\n" for n in range(30)}, at="2024-01-01T12:00:00Z")
    commit(repo, {"0.md": "second\n"}, at="2024-02-01T12:00:00Z")
    work = []
    with Cortex.open(repo, progress=lambda what, done, total: work.append(what)) as kb:
        assert list(kb.index_past(5)) == [0]
        assert list(kb.index_past()) == [14, 2, 0]
        assert work.count("indexing text") == 31
        assert len(kb.query("first", at="2024-01-15", limit=0)) == 30
        assert work.count("indexing text") == 31
