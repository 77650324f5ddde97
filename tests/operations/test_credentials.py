"""Credentials stay out of the history. Those here are put together at run time, and open nothing."""

import random
import string

import pytest

from cortex_git import Cortex, SecretRefused, WriteRefused, to_json
from cortex_git.notes import credentials
from tests.support import git, git_bytes, write


def noise(length, letters=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(letters, k=length))


TOKEN = f"ghp_{noise(36)}"
BEGIN = "-----BEGIN OPENSSH PRIVATE" + " KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        f"AWS_KEY=AKIA{noise(16, string.ascii_uppercase)}",
        f"https://me:{TOKEN}@example.org",
        f'"a\\n{TOKEN}"',
        f"_glpat-{noise(20)}_",
        f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
        f"sk_live_{noise(24)}",
        f"sk-ant-api03-{noise(95)}",
        f"sk-proj-{noise(120)}",
        f"?key=AIza{noise(35)}&x",
        f"{BEGIN}\n{noise(70)}\n{noise(69)}",
        f"> {BEGIN}\r\n> Proc-Type: 4,ENCRYPTED\r\n>\r\n> {noise(64)}",
        f'"{BEGIN}\\n{noise(64)}\\n"',
    ],
    ids=range(12),
)
def test_a_credential_is_found_and_masked(text):
    (found,) = credentials.find(text.encode())
    assert not any(piece.decode() in credentials.masked(text) for piece in found.pieces)


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        f"ghp_{'x' * 36}",
        "tokens begin with ghp_ or sk-ant-, and npm_config_cache is none",
        f"{BEGIN}\n...\n",
        f"{BEGIN} opens it, since commit {noise(40, 'abcdef123')}",
        f"data:image/png;base64,{noise(40)}/AKIA{noise(16, string.ascii_uppercase)}=",
        f"-----BEGIN PUBLIC KEY-----\n{noise(64)}",
    ],
    ids=range(7),
)
def test_what_only_looks_like_one_passes(text):
    assert credentials.find(text.encode()) == []


def test_a_write_is_refused_without_showing_the_value(kb, tmp_path):
    write(tmp_path, "source/a.md", f"# {TOKEN}")
    for attempt, place in (
        (lambda: kb.create_node("A", f"One.\n{TOKEN}", path="a.md"), r"a\.md .* line \d"),
        (lambda: kb.create_node(TOKEN), "title"),
        (lambda: kb.create_node(TOKEN, message="Add"), "line 3"),
        (lambda: kb.create_node("A", message=TOKEN), "message"),
        (lambda: kb.import_from(tmp_path / "source"), "line 1"),
    ):
        with pytest.raises(SecretRefused, match=place) as caught:
            attempt()
        assert TOKEN[4:20].lower() not in f"{caught.value} {caught.value.hint}".lower()
    assert TOKEN.encode() not in git_bytes(kb.root, "cat-file", "--batch-all-objects", "--batch")


def test_a_person_allows_a_text_once_and_an_agent_never(kb):
    with pytest.raises(WriteRefused, match="agent"):
        kb.create_node("A", TOKEN, allow_secret=True, created_by="agent:x")
    kb.create_node("A", TOKEN, allow_secret=True)
    kb.update_node("A", append="More.", created_by="agent:x")
    kb.move_node("A", "b.md")
    kb.create_node("C", TOKEN)
    with pytest.raises(SecretRefused):
        kb.create_node("D", TOKEN, created_by="agent:x")
    with pytest.raises(SecretRefused):
        kb.update_node("A", append=f"ghp_{noise(37)}")


def test_a_hand_edit_is_held_back_even_by_init(tmp_path):
    write(tmp_path, "kb/a.md", f"One.\n{TOKEN}\n")
    write(tmp_path, "kb/b.md", "Fine.")
    report = Cortex.prepare(tmp_path / "kb")
    assert (report.migrated, [each.path for each in report.problems]) == (1, ["a.md"])
    notices = []
    with Cortex.open(report.root, notify=notices.append) as kb:
        kb.update_node("b", append="More.")
        assert "a.md has a GitHub token on line 2" in notices[0]
        assert TOKEN not in f"{notices} {to_json(kb.status())}"
        with pytest.raises(SecretRefused):
            kb.delete_node("a")
        assert git(kb.root, "status", "--porcelain") == "?? a.md"
        assert len(kb.record("a.md", allow_secret=True)) == 1


@pytest.mark.parametrize("name", ["dendron", "kepano", "til"])
def test_no_version_in_a_real_base_is_held_by_mistake(corpus, name):
    everything = git_bytes(corpus(name), "cat-file", "--batch-all-objects", "--batch")
    assert [each.kind for each in credentials.find(everything)] == []
