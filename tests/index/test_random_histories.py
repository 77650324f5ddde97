"""Random histories with branches, merges, renames, deletions and skewed clocks, against plain git."""

import random
import shutil
from collections import Counter
from itertools import pairwise

import pytest

from cortex_git import Cortex, to_json
from cortex_git.index import content, filters
from cortex_git.index.documents import length_code
from cortex_git.index.filters import Filters, select
from cortex_git.index.moment import PRESENT, TrueAt
from cortex_git.when import to_datetime
from tests.support import blob_id, git, git_bytes

PATHS = [f"{folder}{name}.md" for folder in ("", "sub/") for name in "abcd"]


class History:
    """Makes commits on three branches through fast-import, merging their files in careless ways."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.clock = 1_600_000_000
        self.trees = {}
        self.tips = {}

    def text(self):
        own_id = self.random.choice(["", "", "---\nid: one\n---\n", "---\nid: two\n---\n"])
        return own_id + "".join(f"word{self.random.randrange(12)} of some length\n" for _ in range(4))

    def change(self, files):
        roll, path = self.random.random(), self.random.choice(PATHS)
        old = self.random.choice(sorted(files)) if files else None
        if old is None or roll < 0.25:
            files[path] = self.text()
        elif roll < 0.55:
            files[old] += f"word{self.random.randrange(12)}\n"
        elif roll < 0.75:
            files[path] = files.pop(old) + self.random.choice(["", "more\n"])
        elif roll < 0.82:
            files[path] = files[old]
        else:
            del files[old]

    def step(self):
        branch, other = self.random.sample(["x", "y", "z"], 2)
        parents = [self.tips[branch]] if branch in self.tips else []
        files = dict(self.trees[parents[0]]) if parents else {}
        if other in self.tips and self.tips[other] not in parents and self.random.random() < 0.35:
            parents.append(self.tips[other])
            theirs = self.trees[parents[-1]]
            for path in PATHS:
                if self.random.random() < 0.5:
                    files.pop(path, None)
                    files.update({path: theirs[path]} if path in theirs else {})
        for _ in range(self.random.randrange(len(parents) < 2, 4)):
            self.change(files)
        self.clock += self.random.choice([0, 0, 1, 3600, -7200])
        message = self.random.choice(["Merge pull request #%d", "Backup %d"]) % len(self.trees)
        author = (
            f"{self.random.choice('TTU')} <t@example.org> {self.clock - self.random.choice([0, 0, 5000])}"
        )
        stream = f"commit refs/heads/{branch}\nauthor {author} +0000\n"
        stream += f"committer T <t@example.org> {self.clock} +0000\ndata {len(message)}\n{message}\n"
        stream += "".join(
            f"{verb} {parent}\n" for verb, parent in zip(("from", "merge"), parents, strict=False)
        )
        stream += "deleteall\n"
        stream += "".join(
            f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
        )
        git_bytes(self.folder, "fast-import", "--quiet", "--force", stdin=stream.encode())
        self.tips[branch] = tip = git(self.folder, "rev-parse", branch)
        self.trees[tip] = files
        return tip


def answers(kb):
    moments = [None, *sorted({version.valid_from for version in kb.log(limit=0)})[::7]]
    return to_json(
        [kb.log(limit=0), [kb.query("word1 word2", at=at) for at in moments], kb.query("word3", ever=True)]
    )


def files_of(versions):
    return sorted((version.path, version.raw.decode()) for version in versions)


@pytest.mark.parametrize("seed", range(12))
def test_every_index_of_one_history_agrees(repo, tmp_path, seed):
    history = History(repo, seed)
    with Cortex.open(repo) as kb:
        for _ in range(40):
            tip = history.step()
            if history.random.random() < 0.5:
                continue
            git(repo, "checkout", "-qf", "--detach", tip)
            if history.random.random() < 0.3:
                (repo / "a.md").write_bytes(history.text().encode())
                assert kb.get_node("./a.md").raw == (repo / "a.md").read_bytes()
                git(repo, "clean", "-qf")
                git(repo, "reset", "-q", "--hard")
            assert files_of(kb.list_nodes()) == sorted(history.trees[tip].items())
            kb.query("word1")
        git(repo, "checkout", "-qf", "-B", "main", tip)
        for commit, files in history.trees.items():
            assert files_of(kb.list_nodes(at=commit)) == sorted(files.items())
        incremental = answers(kb)
        current = kb.list_nodes()
        assert len({node.id for node in current}) == len(current)
        for node in current:
            versions = kb.get_node_history(node.id)
            assert blob_id(versions[0].raw) == git(repo, "rev-parse", f"HEAD:{node.path}")
            assert [version.version for version in versions] == list(range(len(versions), 0, -1))
            for newer, older in pairwise(versions):
                assert older.valid_from <= older.valid_until == newer.valid_from
    shutil.rmtree(repo / ".git" / "cortex")
    git(tmp_path, "clone", "-q", "--single-branch", repo, "clone")
    for folder in (repo, tmp_path / "clone"):
        with Cortex.open(folder) as kb:
            assert answers(kb) == incremental


@pytest.mark.parametrize("seed", range(6))
def test_each_short_cut_agrees_with_the_long_way(repo, seed, monkeypatch):
    history = History(repo, seed)
    git(repo, "checkout", "-qf", "-B", "main", [history.step() for _ in range(40)][-1])

    # Each way of listing is taken only from some size on.
    monkeypatch.setattr(filters, "_FEW", seed % 2 * 1000)
    monkeypatch.setattr(filters, "_TRIES", seed % 3 + 1)

    def check(view):
        def events_of(moment):
            return set(view.db.column(moment.events_sql(view.db)))

        def states(events):
            return {row.state for row in view.rows(list(events))}

        instants = view.db.column(
            "SELECT valid_from FROM versions UNION SELECT valid_from + blended_for FROM versions"
        )
        moments = [
            PRESENT,
            *map(view.moment, map(to_datetime, history.random.sample(instants, len(instants)))),
        ]
        commits = list(map(view.moment, history.random.sample(sorted(history.trees), 15)))
        truths = []
        for held in (PRESENT, PRESENT, *moments[1:3], *commits[:2]):
            shown = [event for event in events_of(moments[-1]) - events_of(held) if len(truths) % 2]
            truths.append(TrueAt(PRESENT, held, 0, sorted(events_of(held))[::2], shown))
        every = view.db.column("SELECT id FROM events")
        for one, other in pairwise([*truths, *moments, *commits, PRESENT]):
            first, second = events_of(one), events_of(other)
            gone, come = view.difference(one, other)
            assert gone <= first - second and come <= second - first
            if one in commits and other is PRESENT:
                assert states(first - gone) == states(second - come)
            else:
                assert first - gone == second - come
            assert view.count(one) == len(first)
            assert set(one.among(view.db, every)) == first
            for only in (Filters(), Filters(where=["id=one"]), Filters(where=["id!=one"], folder="sub")):
                whole = select(view, one, only, list(first))
                assert select(view, one, only) == whole
                assert filters.count(view, one, only) == len(whole)
                assert select(view, one, only, limit=2) == whole[:2]
            docs = view.db.numbers("doc", content.rows_of(view, one, "docs"))
            assert len(docs) == len(first)
            assert content.lengths(view, one) == Counter(map(length_code, docs))

    with Cortex.open(repo) as kb:
        kb._store.read(check)
