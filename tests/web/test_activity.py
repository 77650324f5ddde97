"""The library's histogram, positions and runs."""

from cortex_git import Cortex
from cortex_git.web import shell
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


def test_a_label_on_two_days_or_by_two_people_makes_several_runs(repo):
    message = "Tidy\n\nCreated-By: agent:x\nCortex-Run: nightly"
    times = "01T23:50", "02T00:10", "02T23:50"
    made = [
        commit(repo, {f"{n}.md": "x"}, at=f"2024-01-{at}:00Z", message=message) for n, at in enumerate(times)
    ]
    commit(repo, {"3.md": "y"}, message=message)
    git(
        repo,
        "commit",
        "-q",
        "--amend",
        "--no-edit",
        "--author=Other <o@example.org>",
        "--date=2024-01-02T23:50:30Z",
    )
    with Cortex.open(repo) as kb:
        runs = kb.runs()
        assert [(run.author, run.titles, run.shared) for run in runs] == [
            ("Other", ["3"], True),
            ("Test", ["2"], True),
            ("Test", ["1", "0"], True),
        ]
        assert kb.run_of(made[1]) == runs[2]
        for run in runs:
            assert [each.title for each in kb.diff_changes(**shell.choice(run))] == sorted(run.titles)


def test_a_run_knows_its_deletions_and_whether_it_was_undone(kb):
    kb.create_node("A", "one\n\n\n\ntwo\n")
    kb.create_node("B", "b")
    first = kb.update_node("A", content="ONE\n\n\n\ntwo\n", run="r")
    kb.delete_node("B", run="r")
    kb.create_node("C", "c", run="r")
    kb.update_node("A", content="ONE\n\n\n\nTWO\n")
    assert (kb.run_of(first.commit).deleted, kb.run_of(first.commit).undone) == (1, False)
    assert [each.title for each in kb.deleted_nodes()] == ["B"]
    (undo, *_) = kb.undo(of_run="r")
    assert [run.run for run in kb.runs() if run.undone] == ["r"]
    assert [each.title for each in kb.deleted_nodes()] == ["C"]
    assert kb.deleted_nodes(at=first.valid_from) == []
    kb.undo(undo.commit)
    assert kb.run_of(undo.commit).undone and not kb.run_of(first.commit).undone


def test_a_merge_counts_all_that_it_brought(repo):
    commit(repo, {"a.md": "1\n\n\n\n2\n"}, at="2024-01-01T12:00:00Z")
    git(repo, "checkout", "-qb", "topic")
    commit(repo, {"a.md": "one\n\n\n\n2\n", "b.md": "b", "c.md": "c"}, at="2024-01-02T12:00:00Z")
    git(repo, "checkout", "-q", "main")
    commit(repo, {"a.md": "1\n\n\n\ntwo\n"}, at="2024-01-03T12:00:00Z")
    git(repo, "merge", "-q", "--no-edit", "topic", at="2024-01-04T12:00:00Z")
    with Cortex.open(repo) as kb:
        run = kb.run_of("HEAD")
        assert run.merge and run.nodes == len(kb.diff_undo("HEAD")) == 3


def test_the_tree_has_folders_and_dotted_names(repo):
    paths = [
        "top.md",
        "v1.2 notes.md",
        "d/a.md",
        "d/a.b.md",
        "d/a.c.md",
        "d/a.c.e.md",
        "d/z.y.md",
        "d/e/f.md",
    ]
    commit(repo, {path: path for path in paths}, at="2024-01-01T12:00:00Z")
    commit(repo, {"d/e/f.md": None}, at="2024-02-01T12:00:00Z")
    with Cortex.open(repo) as kb:

        def tree(opened, at=None):
            found = kb.tree(opened, at=at)
            return {
                each.prefix: (each.branches, [n.path for n in each.nodes], each.left_out) for each in found
            }

        assert tree({"d/": 9, "d/a.": 2, "nowhere/": 9}) == {
            "": ({"d/": 5}, ["top.md", "v1.2 notes.md"], 0),
            "d/": ({"d/a.": 3}, ["d/a.md", "d/z.y.md"], 0),
            "d/a.": ({}, ["d/a.b.md", "d/a.c.e.md"], 1),
        }
        assert tree({"d/": 9}, "2024-01-15")["d/"][0] == {"d/a.": 3, "d/e/": 1}
        assert kb.count_hits("top") == len(kb.query("top", limit=0)) == 1
