"""Repositories in odd states and with odd settings: each works, or fails with its cause and loses nothing."""

import shutil

import pytest

from cortex_git import Cortex, CortexError
from tests.proofs.rig import assert_sound, hand_edited, on_disk
from tests.support import commit, git, git_bytes, write


def assert_works(root):
    with Cortex.open(root) as kb:
        assert kb.status().pending == []
        kb.create_node("Fresh", "One.\n", path="in/fresh.md")
        kb.update_node("Fresh", append="Two.")
        kb.move_node("Fresh", "in/moved.md")
        kb.update_node("Fresh", content="Wrong.\n")
        kb.undo()
        assert kb.get_node("Fresh").content.split() == ["One.", "Two."]
        assert kb.query("two")[0].version == 5
    assert git(root, "show", "HEAD:in/moved.md").endswith("Two.")
    assert not hand_edited(root)
    assert_sound(root)


def assert_refused(kb, attempt, cause):
    def state():
        return on_disk(kb.root), git(kb.root, "rev-parse", "HEAD"), git(kb.root, "ls-files", "--stage", "-v")

    before = state()
    with pytest.raises(CortexError, match=cause) as caught:
        attempt()
    assert caught.value.hint and state() == before
    assert kb.list_nodes()


@pytest.fixture
def filled(kb):
    commit(kb.root, {"in/a.md": "First.\n", "out/b.md": "Bee.\n"})
    commit(kb.root, {"in/a.md": "Second.\n"})
    return kb


def test_a_detached_head(filled):
    git(filled.root, "checkout", "-q", "HEAD~")
    write(filled.root, "typed.md", "Typed.")
    assert filled.get_node("a").content == "First.\n"
    for attempt in (lambda: filled.create_node("New"), filled.record, filled.undo, filled.sync):
        assert_refused(filled, attempt, "detached")


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick", "revert"])
def test_git_in_the_middle_of_something(filled, operation):
    root = filled.root
    commit(root, {"in/a.md": "Theirs.\n", "plain.txt": "Theirs.\n"})
    git(root, "branch", "theirs")
    git(root, "reset", "-q", "--hard", "HEAD~")
    commit(root, {"in/a.md": "Ours.\n", "plain.txt": "Ours.\n"})
    git(root, operation, "theirs", check=False)
    assert filled.get_node("a").raw == (root / "in/a.md").read_bytes()
    for attempt in (lambda: filled.update_node("b", append="More."), filled.record, filled.undo):
        assert_refused(filled, attempt, f"middle of a {operation}")
    git(root, operation, "--abort")
    assert_works(root)


def test_a_shallow_clone(filled, tmp_path):
    git(tmp_path, "clone", "-q", "--depth=1", filled.root.as_uri(), "shallow")
    assert_works(root := tmp_path / "shallow")
    notices = []
    with Cortex.open(root, notify=notices.append) as kb:
        assert len(kb.get_node_history("a")) == 1 and "shallow" in "".join(notices)
        git(root, "fetch", "-q", "--unshallow")
        assert len(kb.get_node_history("a")) == 2


def test_a_sparse_checkout(filled):
    git(filled.root, "sparse-checkout", "set", "--cone", "in")
    assert not (filled.root / "out").exists()
    assert_works(filled.root)
    assert filled.get_node("b").content == "Bee.\n"
    assert_refused(filled, lambda: filled.update_node("b", append="More."), "out/b.md")
    git(filled.root, "sparse-checkout", "disable")
    assert filled.update_node("b", append="More.").version == 2
    assert_sound(filled.root)


def test_a_linked_worktree(filled, tmp_path):
    git(filled.root, "worktree", "add", "-q", "-b", "side", tmp_path / "side")
    assert_works(tmp_path / "side")
    assert len(filled.list_nodes()) == 2
    assert_works(filled.root)


@pytest.mark.parametrize("setting", ["true", "input"])
def test_autocrlf(filled, setting):
    root = filled.root
    git(root, "config", "core.autocrlf", setting)
    shutil.rmtree(root / "in")
    git(root, "checkout", "-q", "--", "in")
    assert_works(root)
    filled.update_node("a", append="Third.")
    write(root, "typed.md", "One.\r\nTwo.\r\n")
    filled.record()
    for path in ("in/a.md", "in/moved.md", "typed.md"):
        assert b"\r" not in git_bytes(root, "show", f"HEAD:{path}")
    data = (root / "in/a.md").read_bytes()
    assert data.count(b"\r\n") == (data.count(b"\n") if setting == "true" else 0)
    assert_sound(root)


def encrypt(root):
    for direction in ("clean", "smudge"):
        git(root, "config", f"filter.crypt.{direction}", "tr A-Za-z N-ZA-Mn-za-m")


def test_an_encrypting_filter_never_lets_plain_text_in(filled, tmp_path):
    root = filled.root
    encrypt(root)
    commit(root, {".gitattributes": "secret/** filter=crypt\n", "secret/key.md": "Swordfish.\n"})
    write(root, "secret/typed.md", "Swordfish, typed.\n")
    write(tmp_path, "source/secret/in.md", "Swordfish, imported.\n")
    for attempt in (
        lambda: filled.create_node("New", "Swordfish.", folder="secret"),
        lambda: filled.update_node("key", append="Swordfish."),
        lambda: filled.move_node("b", "secret/b.md"),
        lambda: filled.import_from(tmp_path / "source"),
    ):
        assert_refused(filled, attempt, "filter=crypt")
    filled.update_node("a", append="Elsewhere.")
    assert "filter=crypt" in dict(filled.status().problems)["secret/typed.md"]
    assert b"Swordfish" not in git_bytes(root, "cat-file", "--batch-all-objects", "--batch")


@pytest.mark.parametrize("arrives", ["before", "with the sync"])
def test_a_sync_that_meets_a_filter_leaves_the_base_usable(filled, tmp_path, arrives):
    root, other, rule = filled.root, tmp_path / "other", {".gitattributes": "out/** filter=crypt\n"}
    encrypt(root)
    if arrives == "before":
        commit(root, rule | {"out/b.md": "Secret.\n"})
    git(tmp_path, "clone", "-q", root, other)
    commit(other, rule | {"in/a.md": "Theirs.\n", "out/b.md": "Frperg, zber.\n"})
    filled.sync(other)
    assert (root / "out/b.md").read_text() == "Secret, more.\n"
    assert_works(root)


@pytest.mark.parametrize(
    "settings",
    [
        {"user.useConfigOnly": "true"},
        {"user.name": "", "user.email": ""},
        {"feature.manyFiles": "true"},
        {"status.showUntrackedFiles": "no", "core.logAllRefUpdates": "false", "core.safecrlf": "true"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_settings_that_would_stop_or_blind_plain_git(filled, settings):
    """No test has a git identity, so these are also the proof that none is needed."""
    for name, value in settings.items():
        git(filled.root, "config", name, value)
    git(filled.root, "update-index", "--force-write-index")
    assert_works(filled.root)


def test_a_branch_with_an_awkward_name(filled):
    git(filled.root, "switch", "-q", "-c", "clock/état")
    git(filled.root, "pack-refs", "--all")
    assert_works(filled.root)
    assert git(filled.root, "reflog", "-1", "--format=%gs", "HEAD").startswith("cortex: ")
