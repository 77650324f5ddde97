"""The real knowledge bases, with plain git as the oracle."""

import random
import re

import pytest

from cortex_git import Cortex
from cortex_git.notes.paths import is_node
from tests.support import blob_id, git, git_bytes, tree

CORPORA = ["til", "dendron", "kepano"]


def nodes_of(folder, revision):
    return {path: blob for path, blob in tree(folder, revision).items() if is_node(path)}


@pytest.mark.parametrize("name", CORPORA)
def test_every_version_and_moment_is_gits(corpus, name):
    folder = corpus(name)
    with Cortex.open(folder) as kb:
        versions = kb.log(limit=0)
        wanted = "".join(f"{version.commit}:{version.path}\n" for version in versions)
        found = git_bytes(folder, "cat-file", "--batch-check=%(objectname)", stdin=wanted.encode())
        for line in found.decode().splitlines():
            # Popped, so that the bytes already compared are let go.
            version = versions.pop(0)
            if version.change != "deleted":
                assert blob_id(version.raw) == line
        assert not versions
        commits = random.Random(1).sample(git(folder, "rev-list", "HEAD").split(), 8)
        for at in [None, *commits]:
            listed = sorted((node.path, blob_id(node.raw)) for node in kb.list_nodes(at=at))
            assert listed == sorted(nodes_of(folder, at or "HEAD").items())
    assert git(folder, "status", "--porcelain") == ""


def test_dendrons_changelog_is_one_node_through_its_copy_and_renames(corpus):
    with Cortex.init(corpus("dendron")) as kb:
        history = kb.get_node_history("changelog")
        then = kb.get_node("changelog", at="2021-09-01")
        assert (then.path, then.commit) == (
            "vault/dendron.release.changelog.md",
            history[-then.version].commit,
        )
        assert kb.diff_times("changelog", "2021-01-01", "2021-02-01").patch
        restored = kb.restore_node("changelog", 3).raw
        assert restored == (kb.root / "vault/changelog.md").read_bytes()
        # Its links follow the notes that have moved since.
        assert re.split(rb"\[\[.*?\]\]", restored) == re.split(rb"\[\[.*?\]\]", history[-3].raw)
        assert kb.get_node("changelog").version == len(history) + 1


def test_no_note_of_dendron_has_the_past_of_its_generated_copy(corpus):
    with Cortex.open(corpus("dendron")) as kb:
        assert kb.get_node_history("vault/dendron._ref.zen.md")[-1].path == "vault/pro.dendron.zen.md"
        for node in kb.list_nodes(folder="vault"):
            assert not any(version.path.startswith("docs/") for version in kb.get_node_history(node.path))


@pytest.mark.parametrize("name", CORPORA)
def test_a_past_search_is_that_of_a_checkout(corpus, tmp_path, name):
    folder = corpus(name)
    commits = git(folder, "rev-list", "--first-parent", "HEAD").split()
    commit = commits[len(commits) // 2]
    git(folder, "worktree", "add", "-q", "--detach", tmp_path / "then", commit)
    with Cortex.open(folder) as kb, Cortex.open(tmp_path / "then") as then:
        titles = [node.title for node in random.Random(2).sample(then.list_nodes(), 15)]
        found = 0
        for text in [*titles, "authentication", "how to make a note", "temp*", '"the first"']:
            expected = [(hit.path, hit.score) for hit in then.query(text, limit=0)]
            assert [(hit.path, hit.score) for hit in kb.query(text, at=commit, limit=0)] == expected
            found += bool(expected)
        assert found >= 15
