"""After a purge the secret is nowhere, and all else is as it was."""

import base64
import gzip
import json
import shlex
import subprocess
import sys
import tomllib
import unicodedata
import zipfile
import zlib
from urllib.parse import quote

import pytest
import yaml

from cortex_git import Cortex, CortexError, InvalidInput, NodeNotFound, WriteRefused
from cortex_git.storage.git import prune
from tests.support import commit, git, git_bytes, tree, write

SECRET = "sk-Live9Xq7Zr2Token"
TEXT = "".join(f"line {number}\n" for number in range(10))


def traces(root, secret=SECRET):
    """Everywhere that it is, in any letter case: in an object, a file or a file's name."""
    wanted = secret.lower().encode()
    found = ["objects"] * (wanted in git_bytes(root, "cat-file", "--batch-all-objects", "--batch").lower())
    for file in root.rglob("*"):
        if wanted in file.name.lower().encode() or (file.is_file() and wanted in file.read_bytes().lower()):
            found.append(file.relative_to(root).as_posix())
    git(root, "fsck", "--strict")
    return found


def timeline(kb, but=None):
    versions = (each for each in kb.log(limit=0) if each.id != but)
    return sorted((v.id, v.version, v.valid_from, v.created_by, v.author, v.run, v.change) for v in versions)


def purged(root):
    return tomllib.loads((root / ".cortex.toml").read_text()).get("purged", [])


def test_a_text_goes_from_everywhere_and_the_timeline_stays(kb):
    root = kb.root
    early = kb.create_node("Early", "clean\n").commit
    first = kb.create_node(f"Key {SECRET}", f"use {SECRET}\n", metadata={"token": SECRET}, run="r1").commit
    commit(root, {f"{SECRET}/plain.md": TEXT, "a.bin": b"\0" + SECRET.encode()}, message=f"Add {SECRET}")
    git(root, "tag", "-a", "v1", "-m", f"With {SECRET}")
    git(root, "branch", "side")
    write(root, f"one {SECRET}.md", "one\n"), write(root, "two.md", "two\n")
    kb.create_node("Later", "clean\n")
    commit(root, {"lost.md": SECRET})
    git(root, "reset", "-q", "--hard", "HEAD^")
    for name in ("first", "second"):
        write(root, "two.md", f"{name} {SECRET}\n"), write(root, "new.txt", SECRET)
        git(root, "stash", "-u")
    git(root, "gc", "-q")
    kb.query(SECRET, ever=True)
    with Cortex.open(root, folder="nodes") as other:
        other.query(SECRET)
    before, head = timeline(kb), git(root, "rev-parse", "HEAD")

    plan = kb.purge(text=SECRET, dry_run=True)
    assert git(root, "rev-parse", "HEAD") == head and "objects" in traces(root)
    done = kb.purge(text=SECRET)

    assert traces(root) == [] and done.left == []
    assert (plan.paths, plan.commits) == (done.paths, done.commits) and SECRET not in repr(done)
    assert timeline(kb) == before
    assert kb.get_node("early").commit == early and first in purged(root)
    assert kb.get_node("Key REDACTED").metadata == {"token": "REDACTED"}
    assert len((root / "a.bin").read_bytes()) == len(SECRET) + 1
    assert git(root, "status", "--porcelain") == ""
    assert (
        git(root, "rev-parse", "v1^{}") == git(root, "rev-parse", "side") == git(root, "rev-parse", "HEAD~3")
    )
    git(root, "stash", "pop", "stash@{1}")
    assert (root / "two.md").read_text() == "first REDACTED\n"
    assert kb.doctor().ok


def test_uncommitted_work_is_cleaned_and_kept(kb):
    root = kb.root
    commit(root, {"a.md": f"{SECRET}\n", "b.md": "b\n", f"{SECRET}.md": TEXT, ".gitignore": ".env\n"})
    write(root, "b.md", f"staged {SECRET}\n")
    git(root, "add", "b.md")
    files = {
        "a.md": f"{SECRET}\ntyping\n",
        "b.md": "unstaged\n",
        f"{SECRET}.md": TEXT + "more\n",
        "c.txt": SECRET,
    }
    for path, text in {**files, ".env": SECRET}.items():
        write(root, path, text)
    status = git(root, "status", "--porcelain")
    done = kb.purge(text=SECRET)
    assert traces(root) == [".env"] and ".env" in done.left[0]
    for path, text in files.items():
        assert (root / path.replace(SECRET, "REDACTED")).read_text() == text.replace(SECRET, "REDACTED")
    assert git(root, "show", ":b.md") == "staged REDACTED"
    assert sorted(git(root, "status", "--porcelain").split()) == sorted(
        status.replace(SECRET, "REDACTED").split()
    )


def test_ids_survive_where_the_files_no_longer_tell(kb):
    key = "".join(f"{number}-private-key-material\n" for number in range(40)).strip()
    commit(kb.root, {"a.md": f"first words\n{key}\n"})
    commit(kb.root, {"a.md": None, "b.md": f"wholly other\n{key}\n".replace("\n", "\r\n")})
    squash = "Squash\n\n* One\n\nCreated-By: a\n\n* Two\n\nCreated-By: b"
    commit(kb.root, {"first-secret.md": "one\n"}, message=squash)
    commit(kb.root, {"other-secret.md": "two\n"}, message="Add\n\nSigned-off-by: Test <test@example.org>")
    before = timeline(kb)
    for text in (key, "first-secret", "other-secret"):
        kb.purge(text=text)
        assert traces(kb.root, text[:22]) == []
    assert timeline(kb) == before
    assert sorted(tree(kb.root)) == ["REDACTED.md", "REDACTED2.md", "b.md"]
    assert len(purged(kb.root)) == 3


def test_a_node_goes_under_all_its_names_and_others_keep_its_paths(kb):
    root = kb.root
    commit(root, {"Untitled.md": TEXT})
    commit(root, {"Untitled.md": None, "vaultcodes.md": TEXT})
    kb.create_node("Blank", path="x.md")
    kb.update_node("vaultcodes", content=SECRET + "\n")
    git(root, "switch", "-qc", "side")
    commit(
        root,
        {"vaultcodes.md": f"{SECRET} side\n", "side.md": "side\n"},
        message="Edit vaultcodes.md and more",
    )
    git(root, "switch", "-q", "-")
    commit(root, {"Untitled.md": TEXT})
    git(root, "merge", "-q", "side", "-m", "Merge")
    git(root, "switch", "-qc", "unmerged")
    commit(root, {"vaultcodes.md": None, "moved.md": f"{SECRET} side\n"})
    git(root, "switch", "-q", "-")
    write(root, "vaultcodes.md", SECRET * 2), write(root, "side.md", "edited\n")
    kb.record()
    write(root, "vaultcodes.md", SECRET * 3)
    git(root, "stash")
    write(root, "vaultcodes.md", SECRET * 4)
    git(root, "add", "-A")
    node = kb.get_node("vaultcodes").id
    before = timeline(kb, but=node)
    done = kb.purge("vaultcodes")
    assert traces(root) == traces(root, "vaultcodes") == []
    assert (done.id, done.paths) == (node, ["Untitled.md", "moved.md", "vaultcodes.md"])
    assert timeline(kb) == before
    assert git(root, "status", "--porcelain") == ""
    with pytest.raises(NodeNotFound):
        kb.get_node_history(node)


def test_the_remote_is_updated_as_told_and_an_old_clone_cannot_bring_it_back(kb, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote.git")
    kb.create_node("Key", f"{SECRET}\n")
    kb.sync(str(tmp_path / "remote.git"))
    branch = git(kb.root, "branch", "--show-current")
    git(tmp_path, "clone", "-q", "-b", branch, "remote.git", "old")
    done = kb.purge("key")
    assert traces(kb.root) == [] and git(kb.root, "remote") == "origin"
    for command in done.push:
        git(kb.root, *shlex.split(command)[1:])
    with Cortex.open(tmp_path / "old") as old:
        old.create_node("Unpushed")
        git(old.root, "update-ref", "refs/cortex/before-replay-1", "HEAD")
        with pytest.raises(CortexError, match="purge"):
            old.sync()
        old.sync(replay=True)
        assert [each.kind for each in old.doctor().findings] == ["purge"]
        old.purge("key")
        assert traces(old.root) == []
    kb.sync()
    assert traces(kb.root) == [] and [each.title for each in kb.list_nodes()] == ["Unpushed"]


@pytest.mark.parametrize("what", [{"node": "key"}, {"text": SECRET}])
def test_an_interrupted_purge_is_noticed_and_finished(kb, monkeypatch, what):
    kb.create_node("Key", SECRET)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(prune, "sweep", lambda *_: 1 / 0)
        kb.purge(**what)
    assert not kb.doctor().ok
    kb.purge(**what)
    assert traces(kb.root) == [] and kb.doctor().ok


def test_what_cannot_be_reached_is_named(kb):
    node = kb.create_node("Key", SECRET)
    commit(kb.root, {"copy.md": node.raw})
    assert "copy.md" in kb.purge(node.path, dry_run=True).left[0]
    git(kb.root, "remote", "add", "origin", f"/nowhere/{SECRET}")
    (left,) = kb.purge(text=SECRET).left
    assert left.startswith("config") and traces(kb.root) == [".git/config"]


def test_a_text_that_only_the_index_saw_goes_and_git_is_left_alone(kb):
    kb.create_node("Plan")
    log = git(kb.root, "reflog")
    draft = write(kb.root, "draft.md", SECRET)
    kb.query("draft")
    draft.unlink()
    assert traces(kb.root)
    assert not kb.purge(text=SECRET).found
    assert traces(kb.root) == []
    assert git(kb.root, "reflog") == log


def test_refusals(kb, repo, tmp_path):
    for bad in ({}, {"text": ""}, {"text": "DACT"}, {"text": "format"}, {"node": "a", "text": SECRET}):
        with pytest.raises(InvalidInput):
            kb.purge(**bad)
    for limit in ({"read_only": True}, {"folder": "agents"}, {"honour_locks": True}):
        with Cortex.open(kb.root, **limit) as limited, pytest.raises(WriteRefused):
            limited.purge(text=SECRET)
    with Cortex.init(repo / "memory", embed=True) as embedded, pytest.raises(WriteRefused, match="embedded"):
        embedded.purge(text=SECRET)
    git(kb.root, "worktree", "add", "-q", tmp_path / "linked")
    with pytest.raises(WriteRefused, match="linked"):
        kb.purge(text=SECRET)


@pytest.mark.parametrize("names", ["slug", "title"])
def test_a_text_goes_where_a_title_was_cut_short_or_respelled(kb, names):
    long, slashed = "ghp_" + "A1b2C3d4E5" * 25, "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"
    commit(kb.root, {".cortex.toml": f'format = 1\nnames = "{names}"\n'})
    node = kb.create_node(f"My token is {long}", "text\n", allow_secret=True)
    kb.undo(allow_secret=True), kb.undo(allow_secret=True)
    kb.create_node(f"Key {slashed}", "text\n")
    kb.create_node("Like ghp_A1b2C3d4E5A1b2 but another", "text\n", path="other.md")
    assert ("/My token" in node.path) == (names == "title")
    assert (kb.purge(text=long).left, kb.purge(text=slashed).left) == ([], [])
    assert traces(kb.root, "A1b2C3d4E5A1b2C3") == traces(kb.root, "K7MDENG") == []
    assert kb.get_node(node.id).title == "My token is REDACTED"
    assert kb.get_node("other").message == "Add Like ghp_A1b2C3d4E5A1b2 but another"


def test_a_ref_that_has_the_text_in_its_name_is_named(kb):
    git(kb.root, "branch", f"fix-{SECRET}")
    (left,) = kb.purge(text=SECRET, dry_run=True).left
    assert left.startswith("refs/heads/fix-REDACTED has it in its name")


@pytest.mark.parametrize("gap", ["\u2028", "\x85", "\x1b", "\n", " "])
def test_a_text_goes_however_the_frontmatter_spells_it(kb, gap):
    secret = f"Xq7Zr2{gap}Tk9Wm4"
    node = kb.create_node("Key", "text\n", metadata={"token": f"use {secret}"})
    titled = kb.create_node(f"Is {secret}", path="titled.md") if gap != "\n" else node
    folded = f"---\n{yaml.safe_dump({'token': f'use {secret}'}, width=5)}---\n"
    commit(kb.root, {"folded.md": folded})
    write(kb.root, "pending.md", folded + "more\n")
    assert kb.purge(text=secret).left == []
    assert traces(kb.root, "Xq7Zr2") == traces(kb.root, "Tk9Wm4") == []
    for name in (node.id, "folded", "pending"):
        assert kb.get_node(name).metadata == {"token": "use REDACTED"}
    assert kb.get_node(titled.id).title in ("Is REDACTED", "Key")


@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_a_text_goes_in_every_encoding(kb, typed):
    secret = "Größe 7Kq9z"
    spellings = {
        "nfd.md": unicodedata.normalize("NFD", secret).encode(),
        "url.md": quote(secret).encode(),
        "data.json": json.dumps(secret).encode(),
        **{f"{each}.txt": secret.encode(each) for each in ("cp1252", "mac-roman", "utf-16", "utf-16-be")},
    }
    wrapped = {f"{size}.txt": base64.b64encode(f"{'u' * size}:{secret}!".encode()) for size in range(3)}
    commit(kb.root, spellings | wrapped)
    assert kb.purge(text=unicodedata.normalize(typed, secret)).left == []
    assert traces(kb.root, "7Kq9z") == []
    assert (kb.root / "utf-16.txt").read_text("utf-16") == (kb.root / "utf-16-be.txt").read_text("utf-16-be")
    assert not any(b"7Kq" in base64.b64decode((kb.root / name).read_bytes()) for name in wrapped)


def test_a_short_text_goes_from_names_and_links_but_not_from_other_words(kb):
    node = kb.create_node("PIN Blue!", folder=".")
    kb.create_node("Index", "[[pin-blue]] [p](pin-blue.md), blueberries are blue\n", path="index.md")
    assert kb.purge(text="Blue!").left == []
    assert kb.get_node(node.id).path == "pin-REDACTED.md"
    assert kb.get_node("index").content == "[[pin-REDACTED]] [p](pin-REDACTED.md), blueberries are blue\n"
    kb.create_node("Named by hand", path="code-xy12.md")
    assert "code-xy12.md" in kb.purge(text="XY12").left[0]


def test_a_text_in_a_compressed_file_fails_the_purge(kb):
    with zipfile.ZipFile(kb.root / "memo.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", SECRET * 9)
    pdf = b"%PDF-1.4\nstream\n" + zlib.compress(SECRET.encode() * 9) + b"\nendstream\n"
    commit(kb.root, {"scan.pdf": pdf})
    commit(kb.root, {"scan.pdf": None})
    write(kb.root, "log.gz", gzip.compress(SECRET.encode() * 9))
    command = [sys.executable, "-m", "cortex_git", "-C", kb.root, "purge", "--text", SECRET, "--yes"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "No commit" not in done.stderr
    assert all(name in done.stdout for name in ("memo.docx", "scan.pdf", "log.gz"))


def test_clones_that_lack_or_borrow_objects_get_no_all_clear(kb, tmp_path):
    kb.create_node("Key", SECRET)
    git(kb.root, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", "--filter=blob:none", kb.root.as_uri(), "partial")
    with Cortex.open(tmp_path / "partial") as partial, pytest.raises(WriteRefused, match="partial"):
        partial.purge(text=SECRET)
    git(tmp_path, "clone", "-q", "--shared", kb.root, "shared")
    with Cortex.open(tmp_path / "shared") as shared:
        assert "borrows" in shared.purge("key").left[0]
