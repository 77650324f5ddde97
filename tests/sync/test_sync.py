"""Sync between two machines: the merge table, the files around the nodes, and plain git beside it."""

import os

import pytest

from cortex_git import Cortex
from cortex_git.errors import CortexError, InvalidInput, StorageError, WriteRefused
from cortex_git.operations.sync import pull
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.storage.git.trailers import Message
from tests.support import commit, git, write

TEXT = "".join(f"line {n}\n" for n in range(9))
posix = pytest.mark.skipif(os.name == "nt", reason="needs symlinks")


def files(kb):
    paths = (path for path in kb.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    found = {path.relative_to(kb.root).as_posix(): path.read_text() for path in paths}
    del found[".cortex.toml"]
    return found


def meet(a, b):
    """Sync both ways, having checked that either side would make the same merge."""
    a.record(), b.record()
    a.sync()
    git(b.root, "fetch", "-q")
    tips, store = git(b.root, "rev-parse", "HEAD", "origin/main").split(), b._store
    with store.locked():
        store.refresh()
        merges = store.ask(
            lambda view: [
                Merger(store, view).commit(*order, Message("", "merge")) for order in (tips, tips[::-1])
            ]
        )
    report = b.sync()
    a.sync()
    assert len({*git(b.root, "rev-parse", *(f"{each}^{{tree}}" for each in [*merges, "HEAD"])).split()}) == 1
    assert files(a) == files(b)
    assert git(a.root, "status", "--porcelain") == git(b.root, "status", "--porcelain") == ""
    return report


def test_every_version_is_on_both_machines_at_its_own_time(pair):
    a, b = pair({"n.md": TEXT})
    first = b.update_node("n", append="from b\n", created_by="agent:b")
    second = a.update_node("n", append="from a\n")
    assert meet(a, b)[:3] == (1, 2, [])
    assert files(a) == {"n.md": TEXT + "from b\nfrom a\n"}
    assert a.get_node_history("n") == b.get_node_history("n")
    assert [each.created_by for each in a.get_node_history("n")] == ["merge", "user", "agent:b", "user"]
    assert a.get_node_at_time("n", first.valid_from).content == first.content
    assert b.get_node_at_time("n", second.valid_from).content == TEXT + "from b\nfrom a\n"
    assert a.sync()[:2] == (0, 0)


def test_an_edit_follows_a_node_that_was_renamed_and_then_rewritten(pair):
    a, b = pair({"n.md": "---\nstatus: draft\n---\n" + TEXT, "notes.txt": TEXT})
    commit(a.root, {"n.md": None, "m.md": files(a)["n.md"], "notes.txt": None, "moved.txt": TEXT})
    commit(a.root, {"m.md": "---\nstatus: draft\n---\nall new\n", "n.md": "a stranger\n"})
    commit(b.root, {"n.md": "---\nstatus: done\n---\n" + TEXT, "notes.txt": TEXT + "more\n"})
    assert meet(a, b).conflicts == []
    assert files(a) == {
        "m.md": "---\nstatus: done\n---\nall new\n",
        "n.md": "a stranger\n",
        "moved.txt": TEXT + "more\n",
    }


def test_two_nodes_at_one_path_are_both_kept(pair):
    a, b = pair({})
    first, second = b.create_node("Plan", "b\n", path="plan.md"), a.create_node("Plan", "a\n", path="plan.md")
    write(a.root, "day.md", "same\nmine\n"), write(b.root, "day.md", "same\nyours\n")
    write(a.root, "Case.md", "upper\n"), write(b.root, "case.md", "lower\n")
    assert meet(a, b).conflicts == ["day.md"]
    assert (a.get_node(first.id).path, a.get_node(second.id).path) == ("plan.md", f"plan-{second.id}.md")
    assert files(a)["day.md"] == "same\n<<<<<<< older\nmine\n=======\nyours\n>>>>>>> newer\n"
    assert len({path.lower() for path in files(a)}) == a.status().nodes == 5


@pytest.mark.parametrize(("keep", "exists"), [("older", False), ("both", True)])
def test_an_edit_survives_a_deletion_as_a_conflict(pair, keep, exists):
    a, b = pair({"n.md": TEXT})
    a.delete_node("n")
    b.update_node("n", append="kept\n")
    assert meet(a, b).conflicts == ["n.md"]
    assert a.get_node("n").conflict
    a.resolve("n", keep)
    assert a.sync().conflicts == b.sync().conflicts == []
    assert files(b) == ({"n.md": TEXT + "kept\n"} if exists else {})


def test_attachments_travel_and_stray_files_stay(pair):
    a, b = pair({".settings": "old\n", ".gitignore": "private.md\n"})
    for base, name in ((a, "a"), (b, "b")):
        write(base.root, "pic.png", f"\0{name}")
        base.create_node(name, "![](pic.png)\n", path=f"{name}.md")
    write(a.root, "private.md", "public\n")
    git(a.root, "add", "-f", "private.md")
    commit(a.root, {"data.csv": "theirs\n", ".settings": "theirs\n"})
    a.sync()
    for path in (".env", ".settings", "data.csv", "private.md"):
        write(b.root, path, "mine\n")
    assert b.sync().left_out == 4
    a.sync()
    assert sorted(text for path, text in files(a).items() if path.startswith("pic")) == ["\0a", "\0b"]
    assert files(a)["pic.png"] == "\0b"
    assert "mine\n" not in files(a).values()
    assert [*files(b).values()].count("mine\n") == 4
    assert files(b)["data.csv"] == "theirs\n"


def test_an_edit_saved_during_the_merge_is_merged_too(pair, monkeypatch):
    a, b = pair({"n.md": TEXT})
    a.update_node("n", append="from a\n")
    a.sync()
    arrive = pull.check_out

    def save_first(*args):
        monkeypatch.setattr(pull, "check_out", arrive)
        write(b.root, "n.md", "saved late\n" + TEXT)
        return arrive(*args)

    monkeypatch.setattr(pull, "check_out", save_first)
    b.sync(), a.sync()
    assert files(a) == files(b) == {"n.md": "saved late\n" + TEXT + "from a\n"}


def test_held_back_edits_do_not_block(pair):
    a, b = pair({f"{n}.md": f"{n}\n" for n in range(22)} | {"staged.md": TEXT})
    commit(a.root, {"0.md": "edited\n", "staged.md": TEXT + "from a\n"})
    a.sync()
    for n in range(22):
        (b.root / f"{n}.md").unlink()
    write(b.root, "staged.md", "first\n" + TEXT)
    git(b.root, "add", "staged.md")
    assert b.sync().left_out == 21
    assert files(b) == {"0.md": "edited\n", "staged.md": "first\n" + TEXT + "from a\n"}


@posix
def test_links_submodules_and_folders_arrive_as_git_would_have_them(pair, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    a, b = pair({"was-folder/n.md": "1\n", "was-file": "2\n", "becomes-link.md": "3\n"})
    git(a.root, "rm", "-rq", "was-folder", "was-file", "becomes-link.md")
    (a.root / "out").symlink_to(outside)
    (a.root / "becomes-link.md").symlink_to(outside / "target.md")
    (a.root / "module").mkdir()
    git(a.root, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    commit(a.root, {"was-folder": "file\n", "was-file/n.md": "inside\n"})
    write(b.root, "out/mine.md", "mine\n")
    meet(a, b)
    assert (b.root / "becomes-link.md").is_symlink() and (b.root / "module").is_dir()
    assert files(a)["out/mine.md"] == "mine\n"
    git(a.root, "rm", "-q", "module", "becomes-link.md")
    commit(a.root, {"becomes-link.md": "a node again\n"})
    meet(a, b)
    assert not (b.root / "module").exists() and not list(outside.iterdir())


@posix
def test_nothing_is_written_through_a_local_symlink(pair, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    a, b = pair({})
    a.create_node("N", path="out/n.md")
    a.sync()
    (b.root / "out").symlink_to(outside)
    with pytest.raises(CortexError, match="symlink"):
        b.sync()
    assert not list(outside.iterdir())


@pytest.mark.parametrize("name", ["..", ".git", ".GIT"])
def test_a_path_that_leaves_the_base_is_refused(pair, remote, name):
    a, _ = pair({})
    blob = git(remote, "hash-object", "-w", "--stdin", stdin=b"text\n")
    inner = git(remote, "mktree", stdin=f"100644 blob {blob}\tn.md\n".encode())
    listing = f"{git(remote, 'ls-tree', 'main')}\n040000 tree {inner}\t{name}\n"
    top = git(remote, "mktree", stdin=listing.encode())
    git(remote, "update-ref", "refs/heads/main", git(remote, "commit-tree", top, "-p", "main", "-m", "Odd"))
    with pytest.raises(CortexError):
        a.sync()
    assert not (a.root / name / "n.md").exists()


def test_names_that_differ_in_case_are_parted_where_case_is_ignored(pair):
    a, b = pair({"note.md": "lower\n"})
    if (a.root / "NOTE.md").exists():
        pytest.skip("this file system cannot make the clash")
    commit(a.root, {"Note.md": "upper\n"})
    a.sync()
    git(b.root, "config", "core.ignorecase", "true")
    b.sync()
    assert files(b)["note.md"] == "lower\n"
    assert sorted(files(b).values()) == ["lower\n", "upper\n"] and "Note.md" not in files(b)


def test_bases_that_each_ran_init_join(tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "trunk", "remote.git")
    for name in "ab":
        write(tmp_path / name, "shared.md", TEXT), write(tmp_path / name, f"{name}.md", name)
    (tmp_path / "a" / ".obsidian").mkdir()
    with Cortex.init(tmp_path / "a") as a, Cortex.init(tmp_path / "b") as b:
        git(b.root, "branch", "-m", "master")
        a.sync(tmp_path / "remote.git"), b.sync(tmp_path / "remote.git"), a.sync()
        assert files(a) == files(b) == {"shared.md": TEXT, "a.md": "a", "b.md": "b"}
        assert a.list_nodes() == b.list_nodes()
        git(b.root, "switch", "-qc", "idea")
        assert b.sync().upstream == "origin/idea"
    with Cortex.clone(tmp_path / "remote.git", tmp_path / "c") as c:
        assert c.status().nodes == 3 and c.sync()[:2] == (0, 0)


def test_a_clone_of_an_empty_remote_works(remote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Cortex.clone("remote.git") as kb:
        kb.create_node("First")
        assert kb.root == tmp_path / "remote" and kb.sync().pushed == 2


def test_a_squashed_pull_request_merges_cleanly(pair):
    a, b = pair({"n.md": TEXT})
    node = b.create_node("New", TEXT, path="new.md")
    b.update_node("n", append="one\n")
    commit(a.root, files(b))
    b.update_node("n", append="two\n")
    git(b.root, "mv", "new.md", "moved.md")
    assert meet(a, b).conflicts == []
    assert files(a) == {"n.md": TEXT + "one\ntwo\n", "moved.md": node.raw.decode()}


def test_histories_that_merged_each_other_merge_again(pair):
    a, b = pair({"n.md": TEXT})
    early, late = commit(a.root, {"n.md": TEXT + "a\n"}), commit(b.root, {"n.md": TEXT + "b\n"})
    for base, other, theirs in ((a, b, late), (b, a, early)):
        git(base.root, "fetch", "-q", other.root, "main")
        git(base.root, "merge", "-q", theirs)
    a.update_node("n", append="c\n"), b.update_node("n", append="d\n")
    assert meet(a, b).conflicts == []
    assert sorted(files(a)["n.md"].removeprefix(TEXT).split()) == [*"abcd"]


@pytest.mark.parametrize("mode", ["--no-rebase", "--rebase"])
def test_plain_git_merges_our_way(pair, mode):
    a, b = pair({"n.md": "---\ntags: [x]\n---\n" + TEXT, "yaml.py": "raise SystemExit(3)\n"})
    a.update_node("n", append="a\n", add_tags=["a"]), b.update_node("n", append="b\n", add_tags=["b"])
    git(a.root, "push", "-q")
    git(b.root, "pull", "-q", mode)
    assert (b.get_node("n").content, b.get_node("n").tags) == (TEXT + "a\nb\n", ["x", "a", "b"])


def test_without_cortex_git_merges_as_it_always_does(pair):
    a, b = pair({"clean.md": TEXT, "clash.md": TEXT})
    driver = git(b.root, "config", "merge.cortex.driver")
    git(b.root, "config", "merge.cortex.driver", "/gone/python " + driver[driver.index("-P -m") :])
    commit(a.root, {"clean.md": "a\n" + TEXT, "clash.md": "a\n" + TEXT})
    commit(b.root, {"clean.md": TEXT + "b\n", "clash.md": "b\n" + TEXT})
    a.sync()
    git(b.root, "pull", "--no-rebase", check=False)
    assert git(b.root, "diff", "--name-only", "--diff-filter=U") == "clash.md"
    assert files(b)["clean.md"] == "a\n" + TEXT + "b\n"
    assert files(b)["clash.md"].startswith("<<<<<<< ours\nb\n=======\na\n")


def test_in_an_embedded_base_a_conflict_stops_git(repo):
    Cortex.prepare(repo / "memory", embed=True)
    commit(repo, {"memory/log.md": TEXT, "memory/clash.md": TEXT})
    git(repo, "branch", "side")
    for branch in ("side", "main"):
        git(repo, "switch", "-q", branch)
        commit(repo, {"memory/log.md": f"{TEXT}{branch}\n", "memory/clash.md": f"{branch}\n{TEXT}"})
    git(repo, "merge", "side", check=False)
    assert git(repo, "diff", "--name-only", "--diff-filter=U") == "memory/clash.md"


def test_init_inside_a_base_names_that_base(kb):
    kb.create_node("N", path="inner/n.md")
    for embed in (False, True):
        with pytest.raises(WriteRefused, match="already in the base"):
            Cortex.prepare(kb.root / "inner", embed=embed)


def test_refusals_change_nothing(pair, repo, remote):
    with Cortex.init(repo / "memory", embed=True) as embedded, pytest.raises(WriteRefused):
        embedded.sync(remote)
    assert git(repo, "remote") == ""
    assert git(repo, "check-attr", "merge", "memory/a/n.md", "n.md").split()[2::3] == [
        "cortex",
        "unspecified",
    ]
    a, b = pair({})
    with pytest.raises(InvalidInput):
        b.sync("--upload-pack=true")
    commit(a.root, {".cortex.toml": "format = 2\n"})
    git(a.root, "push", "-q")
    with pytest.raises(StorageError, match="format 2"):
        b.sync()
    assert b.status().nodes == 0
