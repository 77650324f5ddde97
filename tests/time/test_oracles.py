"""`--at` against plain git, on seeded histories and on real ones."""

import random
import shutil
from datetime import UTC, datetime

import pytest

from cortex_git import Cortex, to_json
from cortex_git.notes.paths import is_node
from tests.support import blob_id, commit, git, tree

START = 1_700_000_000
HOUR = 3600


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def files_at(kb, time):
    return sorted((node.path, blob_id(node.raw)) for node in kb.list_nodes(at=time))


def nodes_of(folder, revision):
    return sorted((path, blob) for path, blob in tree(folder, revision).items() if is_node(path))


def answers(kb, times):
    """What the base says about these times, but for when each version ended, which a later change may set."""
    found = [
        [
            kb.list_nodes(at=time),
            kb.query("word1 word2 2023", at=time),
            kb.tags(at=time),
            kb.broken_links(at=time),
        ]
        for time in times
    ]
    return without_ends(to_json(found))


def without_ends(value):
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if key != "valid_until"}
    return list(map(without_ends, value)) if isinstance(value, list) else value


def assert_indexes_agree(kb, tmp_path, times):
    def everything(base):
        return answers(base, times), to_json([base.log(limit=0), base.query("word1", ever=True)])

    incremental = everything(kb)
    git(tmp_path, "clone", "-q", "--single-branch", kb.root, "fresh")
    shutil.rmtree(kb.root / ".git" / "cortex")
    for folder in (kb.root, tmp_path / "fresh"):
        with Cortex.open(folder) as again:
            assert everything(again) == incremental


class Team:
    """Edits notes on branches with plain git, an hour apart."""

    def __init__(self, repo, seed):
        self.repo, self.random, self.clock = repo, random.Random(seed), START
        lines = "".join(f"line {number}\n\n" for number in range(6))
        commit(repo, {f"n{number}.md": f"# Note {number}\n\n{lines}" for number in range(4)}, self.tick())

    def tick(self):
        self.clock += HOUR
        return f"{self.clock} +0000"

    def edit(self):
        file, roll = self.random.choice(sorted(self.repo.glob("*.md"))), self.random.random()
        lines = file.read_text().split("\n")
        words = (
            f"word{self.random.randrange(4)} #tag{self.random.randrange(3)} [[n{self.random.randrange(6)}]]"
        )
        lines[self.random.randrange(0, len(lines), 2)] = f"{words} {self.clock}"
        if roll < 0.15:
            files = {f"new{self.clock}.md": f"{words} {self.clock}\n"}
        elif roll < 0.25:
            files = {file.name: None, f"moved{self.clock}.md": file.read_text()}
        elif roll < 0.3 and len(list(self.repo.glob("*.md"))) > 2:
            files = {file.name: None}
        else:
            files = {file.name: "\n".join(lines)}
        commit(self.repo, files, self.tick())

    def merge(self, branch, message):
        side = self.random.choice(["ours", "theirs"])
        git(self.repo, "merge", "-q", "--no-ff", "--no-commit", "-X", side, branch, check=False)
        commit(self.repo, {}, self.tick(), message)


@pytest.mark.parametrize("seed", range(6))
def test_a_landing_changes_no_earlier_answer(repo, tmp_path, seed):
    team, topics = Team(repo, seed), ["t0", "t1", "t2"]
    for topic in topics:
        git(repo, "branch", topic)
    with Cortex.open(repo) as kb:
        for _ in range(24):
            topic, roll = team.random.choice(topics), team.random.random()
            if roll < 0.25:
                team.edit()
            elif roll < 0.75:
                git(repo, "switch", "-q", topic)
                if roll < 0.35:
                    other = team.random.choice(["main", *sorted(set(topics) - {topic})])
                    team.merge(other, f"Merge branch '{other}' into {topic}")
                team.edit()
                kb.list_nodes()
                git(repo, "switch", "-q", "main")
            else:
                times = [at(time) for time in range(START + HOUR, team.clock + 1, 2 * HOUR)]
                before = answers(kb, times)
                team.merge(topic, f"Merge pull request #1 from team/{topic}")
                assert answers(kb, times) == before
        times = range(START + HOUR, team.clock + 1, HOUR)
        for time in times:
            held = git(repo, "rev-list", "-1", "--first-parent", f"--before={time} +0000", "HEAD")
            assert files_at(kb, at(time)) == nodes_of(repo, held)
        assert_indexes_agree(kb, tmp_path, list(map(at, times[::3])))


@pytest.mark.parametrize("seed", range(3))
def test_a_pull_with_any_message_hides_nothing(repo, seed):
    team, written = Team(repo, seed), {}
    git(repo, "branch", "others")
    for number in range(12):
        git(repo, "switch", "-q", team.random.choice(["main", "others"]))
        commit(repo, {f"own{number}.md": f"{number}\n"}, team.tick())
        written[f"own{number}.md"] = at(team.clock)
        git(repo, "switch", "-q", "main")
        if number % 3 == 2:
            team.merge(
                "others",
                team.random.choice(["vault backup", "Merge", "fix #12", "pull request fixes", "wip"]),
            )
    with Cortex.open(repo) as kb:
        assert {node.path: node.valid_from for node in kb.list_nodes() if node.path in written} == written


def merged_by_sync(tmp_path, source, heads):
    """The nodes that `sync` makes of these commits, in a clone of its own."""
    folder, remote = tmp_path / "oracle", tmp_path / "oracle.git"
    for each in (folder, remote):
        shutil.rmtree(each, ignore_errors=True)
    git(tmp_path, "clone", "-q", "--no-checkout", source, folder)
    git(folder, "reset", "-q", "--hard", heads[0])
    git(tmp_path, "init", "-q", "--bare", remote)
    git(folder, "remote", "remove", "origin")
    with Cortex.open(folder) as kb:
        for number, head in enumerate(heads[1:]):
            git(folder, "push", "-qf", remote, f"{head}:refs/heads/main")
            git(folder, "remote", "remove", "origin", check=bool(number))
            kb.sync(remote)
    return nodes_of(folder, "HEAD")


@pytest.mark.parametrize("seed", range(3))
def test_the_past_of_three_clones_is_the_merge_of_their_heads(kb, tmp_path, seed):
    chance = random.Random(seed)
    for name in "abc":
        # Each machine has lines of its own, since the markers of a three-sided conflict depend on who syncs first.
        kb.create_node(
            name, "".join(f"machine {number}: word1\n\n" for number in range(3)), path=f"{name}.md"
        )
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    kb.sync(tmp_path / "remote.git")
    clones = [kb, *(Cortex.clone(tmp_path / "remote.git", tmp_path / name) for name in ("second", "third"))]
    moments = []
    for step in range(30):
        number, roll = chance.randrange(3), chance.random()
        clone = clones[number]
        node = chance.choice([node for node in clone.list_nodes() if node.title in "abc"])
        if roll < 0.3:
            clone.sync()
        elif roll < 0.4:
            clone.create_node(f"new {step}", "word2")
        elif roll < 0.5 and number == 0:
            clone.move_node(node.id, f"moved{step}.md")
        elif roll < 0.6:
            clone.update_node(node.id, metadata={f"field{number}": step})
        else:
            clone.update_node(node.id, replace=(f"machine {number}:", f"machine {number}: step{step}"))
        if step % 4 == 3:
            moments.append((datetime.now(UTC), [git(each.root, "rev-parse", "HEAD") for each in clones]))
    for clone in clones + clones:
        clone.sync()

    def meaning(folder, blob):
        """A file's lines, in any order: fields that three machines add are ordered by who syncs first."""
        return sorted(git(folder, "cat-file", "blob", blob).split("\n"))

    for time, heads in moments:
        expected = merged_by_sync(tmp_path, kb.root, heads)
        expected = [(path, meaning(tmp_path / "oracle", blob)) for path, blob in expected]
        for clone in clones:
            found = clone.list_nodes(at=time)
            assert [(node.path, sorted(node.raw.decode().strip().split("\n"))) for node in found] == expected
    assert any(node.blend for time, _ in moments for node in kb.list_nodes(at=time))
    assert_indexes_agree(kb, tmp_path, [time for time, _ in moments])
    for clone in clones[1:]:
        clone.close()


def doubtful_spans(folder):
    """The spans in which git cannot tell what the branch held: joining merges, and commits dated apart."""
    from cortex_git.storage.git.merge_kinds import MergeKind, merge_kind
    from cortex_git.storage.git.trailers import parse

    log = git(folder, "log", "--format=%H|%P|%an|%cn|%at|%ct|%s").split("\n")
    commits = {line[:40]: line.split("|", 6)[1:] for line in log}
    spans, seen, waiting = [], set(), [git(folder, "rev-parse", "HEAD")]
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        parents, author, committer, authored, committed, subject = commits[name]
        parents = parents.split()
        if author == committer and authored != committed:
            spans.append(sorted([int(authored), int(committed)]))
        if len(parents) > 1 and merge_kind(parse(subject)) != MergeKind.LANDING:
            apart = git(folder, "log", "--format=%at %ct", "...".join(parents[:2])).split()
            spans.append([min(map(int, apart)), int(committed)])
            waiting += parents
        waiting += parents[:1]
    return spans


@pytest.mark.parametrize(("name", "least"), [("til", 190), ("dendron", 60), ("kepano", 190)])
def test_real_histories_read_as_their_first_parents(corpus, name, least):
    folder = corpus(name)
    first, *_, last = sorted(map(int, git(folder, "log", "--format=%ct").split()))
    chance, spans = random.Random(14), doubtful_spans(folder)
    times = [chance.randrange(first, last) for _ in range(200)]
    certain = [time for time in times if not any(start <= time < end for start, end in spans)]
    print(f"{name}: {len(certain)} of {len(times)} dates lie outside the excepted spans")
    assert len(certain) >= least
    blobs = {}
    with Cortex.open(folder) as kb:
        for time in certain:
            held = git(folder, "rev-list", "-1", "--first-parent", f"--before={time} +0000", "HEAD")
            found = []
            for node in kb.list_nodes(at=at(time)):
                if (version := (node.commit, node.path, node.blend)) not in blobs:
                    blobs[version] = blob_id(node.raw)
                found.append((node.path, blobs[version]))
            assert sorted(found) == nodes_of(folder, held), at(time)
