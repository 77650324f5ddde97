"""Commits are signed where git would sign them, by the identity and with the settings that git would use."""

import pytest

from cortex_git import Cortex, WriteRefused
from tests.proofs.rig import on_disk
from tests.support import commit, git, write


def verdicts(root):
    """What git says of the signatures of all commits: G for a good one, N for none."""
    return set(git(root, "log", "--format=%G?", "HEAD").split())


def test_every_kind_of_commit_is_signed(signing, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", remote := tmp_path / "remote")
    write(tmp_path, "one/old.md", "From before.\n")
    write(tmp_path, "source/in.md", "Imported.\n")
    with Cortex.init(tmp_path / "one") as one:
        one.create_node("Plan", "The key is hunter2.\n")
        write(one.root, "typed.md", "Typed.\n")
        one.import_from(tmp_path / "source")
        one.sync(remote)
        git(tmp_path, "clone", "-q", remote, "two")
        with Cortex.open(tmp_path / "two") as two:
            two.create_node("Theirs")
            two.sync()
            one.create_node("Ours")
            one.sync()
            assert git(one.root, "log", "--merges") and verdicts(one.root) == {"G"}

            two.create_node("Unsent")
            people = git(one.root, "log", "--format=%an %ae %ad %cn %ce %cd %s")
            one.purge(text="hunter2")
            assert git(one.root, "log", "--format=%an %ae %ad %cn %ce %cd %s", "HEAD~") == people
            assert verdicts(one.root) == {"G"}
            git(one.root, "push", "-q", "--force", "origin", "main")
            two.sync(replay=True)
            assert two.get_node("Unsent") and verdicts(two.root) == {"G"}
            assert "hunter2" not in git(two.root, "log", "-p")
            git(two.root, "fsck", "--strict")


def test_a_failed_signature_changes_nothing(signing, kb, tmp_path):
    kb.create_node("Plan", "The key is hunter2.\n")
    write(tmp_path, "source/in.md", "Imported.\n")
    signing.unlink()

    def state():
        return on_disk(kb.root), git(kb.root, "for-each-ref"), git(kb.root, "ls-files", "--stage")

    def assert_refused(attempt):
        before = state()
        with pytest.raises(WriteRefused, match=r"could not be signed: .*key"):
            attempt()
        assert state() == before

    assert_refused(lambda: kb.update_node("Plan", append="More."))
    assert_refused(lambda: kb.import_from(tmp_path / "source"))
    assert_refused(lambda: kb.purge(text="hunter2"))
    write(kb.root, "typed.md", "Typed.\n")
    assert_refused(kb.record)
    git(kb.root, "config", "commit.gpgsign", "off")
    assert kb.update_node("Plan", append="More.").version == 2
    assert verdicts(kb.root) == {"G", "N"}


def test_the_identity_is_the_one_that_git_finds(kb, tmp_path, monkeypatch):
    def author():
        kb.create_node("Note")
        return git(kb.root, "log", "-1", "--format=%an <%ae>")

    assert author() == "cortex <cortex@localhost>"
    elsewhere = write(tmp_path, "elsewhere", "[user]\nname = Zoë\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(elsewhere))
    monkeypatch.setenv("EMAIL", "zoe@example.org")
    assert author() == "Zoë <zoe@example.org>"
    write(tmp_path, "work", "[user]\nemail = work@example.org\n")
    git(kb.root, "config", "--global", "includeIf.onbranch:work.path", "work")
    assert author() == "Zoë <zoe@example.org>"
    git(kb.root, "switch", "-q", "-c", "work")
    assert author() == "Zoë <work@example.org>"


def test_a_message_is_stored_as_utf8_whatever_the_settings(signing, kb):
    git(kb.root, "config", "i18n.commitEncoding", "latin1")
    commit(kb.root, {"a.md": "Ay.\n"})
    kb.update_node("a", append="More.", message="Café")
    assert git(kb.root, "log", "-1", "--encoding=UTF-8", "--format=%s %G?") == "Café G"
