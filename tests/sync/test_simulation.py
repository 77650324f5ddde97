"""Three clones with skewed clocks, and the merges of a real base."""

import os
import random
import re
import shutil
import time
from contextlib import ExitStack, closing

import pytest

from benchmarks.sync import real_merges
from cortex_git import Cortex, when
from cortex_git.model import to_json
from tests.support import git, write
from tests.sync.team import SKEWS, Team, all_marks, marks

# How many seeds to run, or the first and the end, as in `SYNC_SEEDS=100-200`.
SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "2").split("-")))


@pytest.mark.parametrize("seed", SEEDS)
def test_three_clones_converge_and_lose_no_line(seed, remote, tmp_path, monkeypatch):
    chance = random.Random(seed)
    written, removed = set(), set()

    def line():
        written.add(mark := f"mark{len(written)}")
        return f"{mark}\n"

    def on(machine):
        skew = (0, 3_600_000_000, -86_400_000_000)[machine]
        monkeypatch.setattr(when, "now", lambda: time.time_ns() // 1000 + skew)
        return bases[machine]

    def act(kb):
        paths = sorted(file.name for file in kb.root.glob("*.md"))
        free = sorted({f"{name}.md" for name in "abcdefgh"} - set(paths))
        kind = chance.choice(
            ["add", "edit", "edit", "append", "append", "field", "rename", "delete"] if paths else ["add"]
        )
        path = chance.choice(paths or free)
        old = (kb.root / path).read_text() if paths else ""
        if kind == "add" and free and chance.random() < 0.5:
            kb.create_node("Note", line() + line() + line(), path=free[0])
        elif kind == "add" and free:
            write(kb.root, free[0], line() + line() + line())
        elif kind == "edit":
            target = chance.choice(sorted(marks(old)))
            removed.add(target)
            write(kb.root, path, old.replace(f"{target}\n", line()))
        elif kind == "append":
            kb.update_node(path, append=line())
        elif kind == "field":
            kb.update_node(path, status=chance.choice("xyz"), add_tags=[chance.choice("pqr")])
        elif kind == "rename" and free:
            (kb.root / path).rename(kb.root / chance.choice(free))
        elif kind == "delete":
            removed.update(marks(old))
            kb.delete_node(path)
        kb.record()

    with ExitStack() as stack:
        bases = [stack.enter_context(Cortex.clone(remote, tmp_path / name)) for name in "abc"]
        for _ in range(60):
            kb = on(chance.randrange(3))
            kb.sync() if chance.random() < 0.3 else act(kb)
        for machine in (0, 1, 2, 0, 1):
            on(machine).sync()
        git(tmp_path, "clone", "-q", remote, "fresh")
        bases.append(stack.enter_context(Cortex.open(tmp_path / "fresh")))

        assert len({git(kb.root, "rev-parse", "HEAD") for kb in bases}) == 1
        assert {git(kb.root, "status", "--porcelain") for kb in bases} == {""}
        logs = [kb.log(limit=0) for kb in bases]
        for log in logs:
            assert to_json(log) == to_json(logs[0])
        assert marks("".join(version.content for version in logs[0])) == written
        assert marks("".join(file.read_text() for file in bases[0].root.glob("*.md"))) >= written - removed
        for path in bases[0].status().conflicts:
            bases[0].resolve(path, "both")
        assert bases[0].status().conflicts == []
        final = "".join(file.read_text() for file in bases[0].root.glob("*.md"))
        assert marks(final) >= written - removed and not re.search("<<<|===|>>>|conflicts:", final)


@pytest.mark.skipif(os.name == "nt", reason="needs a shell for the hook")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_team_with_agents_leaks_loses_and_misleads_nothing(seed, remote, tmp_path, monkeypatch):
    with closing(Team(seed, remote, tmp_path, monkeypatch)) as team:
        for number in range(70):
            team.step()
            if number == 45:
                team.act("rewrite")
        for name in [*SKEWS, *SKEWS][:-1]:
            team.turn_to(name)
            team.act("sync")

        assert len({git(kb.root, "rev-parse", "HEAD") for kb in team.bases.values()}) == 1
        assert all_marks(team.kb) >= team.written - team.removed - team.purged
        assert not team.purged & marks(git(remote, "log", "-p", "--text", "-m", "main"))
        assert all(map(team.kept_private, SKEWS))
        # A clone that has replayed holds the purged commits until it purges too.
        assert {each.kind for each in team.kb.doctor().findings if each.severity == "error"} <= {"purge"}


def test_real_merges_leave_no_more_conflicts_than_git(corpus):
    counts = real_merges(corpus("dendron"), every=20)
    assert any(theirs for _, theirs in counts) and all(ours <= theirs for ours, theirs in counts)


def test_two_copies_of_a_vault_become_one_base(corpus, remote, tmp_path):
    vault = corpus("kepano")
    for name in "ab":
        shutil.copytree(vault, tmp_path / name, ignore=shutil.ignore_patterns(".git"))
        with Cortex.init(tmp_path / name) as kb:
            assert kb.sync(remote).conflicts == []
            assert kb.status().nodes == 103
