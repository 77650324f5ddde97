"""With others about, sync sends nothing to the wrong place, and drops or misleads nothing without a word."""

import errno
import os
import re

import pytest

from cortex_git import Cortex, InvalidInput, WriteRefused
from cortex_git.errors import PushRejected
from cortex_git.operations.sync import fit_names
from tests.support import commit, git, git_bytes, tree, write
from tests.sync.test_sync import TEXT, files, meet

posix = pytest.mark.skipif(os.name == "nt", reason="needs what Windows forbids")


def heard(kb):
    notices = []
    kb._store.notify = notices.append
    return notices


@pytest.mark.parametrize(
    "steps",
    [
        ["switch -qc topic --track origin/main"],
        ["switch -qc topic --track origin/main", "branch -qD main"],
        ["switch -qc topic", "branch -qD main"],
    ],
)
def test_a_topic_branch_is_never_pushed_onto_main(pair, remote, steps):
    _, b = pair({})
    main = git(remote, "rev-parse", "main")
    for step in steps:
        git(b.root, *step.split())
    b.create_node("Draft", "key-12345\n", path="draft.md")
    assert b.sync().upstream == b.sync().upstream == "origin/topic"
    assert git(remote, "rev-parse", "main") == main and "draft.md" in tree(remote, "topic")


def test_a_purge_does_not_advise_pushing_a_topic_branch_onto_main(pair):
    _, b = pair({"n.md": "key-12345\n"})
    git(b.root, "switch", "-qc", "topic", "--track", "origin/main")
    b.create_node("Draft")
    (command,) = b.purge(text="key-12345").push
    assert "topic" not in command


def test_work_goes_to_the_remote_that_git_would_push_to(pair, remote, tmp_path):
    _, b = pair({})
    git(tmp_path, "init", "-q", "--bare", "fork.git")
    git(b.root, "remote", "add", "fork", tmp_path / "fork.git")
    git(b.root, "config", "remote.pushDefault", "fork")
    b.create_node("Draft")
    assert b.sync().upstream == "fork/main" and tree(remote) == {}
    assert git(b.root, "rev-parse", "--abbrev-ref", "@{upstream}") == "origin/main"


def test_a_branch_of_any_name_stays_with_the_one_that_it_joined(pair, remote, tmp_path):
    pair({})
    with Cortex.init(tmp_path / "third") as c:
        git(c.root, "branch", "-m", "notes")
        assert c.sync(remote).upstream == c.sync().upstream == "origin/main"


def test_a_pre_push_hook_sees_the_files_and_is_heard(pair):
    a, _ = pair({"n.md": TEXT})
    hook = "#!/bin/sh\necho found $(git ls-files '*.md')\necho From now on, ask first >&2\nexit 1\n"
    write(a.root, ".git/hooks/pre-push", hook).chmod(0o755)
    a.update_node("n", append="more\n")
    with pytest.raises(PushRejected, match=r"found n\.md; From now on, ask first"):
        a.sync()


def test_a_cloud_drives_copy_of_a_branch_is_named_and_stops_only_a_purge(pair):
    a, b = pair({"n.md": TEXT})
    a.update_node("n", append="more\n"), a.sync()
    write(b.root, ".git/refs/heads/main (1)", git(b.root, "rev-parse", "HEAD") + "\n")
    write(b.root, ".git/refs/remotes/origin/main (1)", git(b.root, "rev-parse", "HEAD") + "\n")
    notices = heard(b)
    b.create_node("Mine")
    assert b.status().unpushed == 1 and b.undo(dry_run=True)
    assert b.sync()[:2] == (1, 2) and "main (1)" in notices[0]
    with pytest.raises(WriteRefused, match=r"main \(1\)"):
        b.purge("n")


def test_settings_that_both_sides_change_get_no_copy(pair):
    name = ".obsidian/workspace.json"
    a, b = pair({name: "start\n"})
    commit(b.root, {name: "early\n"}, at="2024-01-01T00:00Z")
    commit(a.root, {name: "later\n"}, at="2024-01-02T00:00Z")
    notices = heard(b)
    meet(a, b)
    assert files(b) == {name: "later\n"}
    assert git(b.root, "show", re.search(r"git show (\w+)", notices[0])[1]) == "early"


@pytest.mark.parametrize(("size", "lost", "how"), [(1, 1, "gone"), (3, 2, "gone"), (5, 5, "emptied")])
def test_a_wipe_waits_until_it_is_asked_for_whatever_others_add(pair, remote, size, lost, how):
    a, b = pair({f"{number}.md": f"note {number}\n" for number in range(size)})
    whole, notices = tree(remote), heard(a)
    for file in sorted(a.root.glob("*.md"))[:lost]:
        file.unlink() if how == "gone" else file.write_text("")
    assert a.sync().left_out == lost and "record --deletions" in notices[0]
    commit(b.root, {f"new{number}.md": f"theirs {number}\n" for number in range(9)})
    b.sync(), a.sync(), a.create_node("Mine"), a.sync()
    assert tree(remote).items() > whole.items()
    a.record(deletions=True), a.sync()
    assert len(whole.items() - tree(remote).items()) == lost


def test_a_few_deletions_are_sent(pair, remote):
    a, _ = pair({"a.md": "a\n", "b.md": "b\n"})
    (a.root / "a.md").unlink()
    a.sync()
    assert list(tree(remote)) == ["b.md"]


def test_a_later_change_is_not_dropped_because_the_other_side_once_made_it(pair):
    a, b = pair({"t.md": "---\nstatus: open\n---\n"})
    a.update_node("t", status="done"), a.update_node("t", status="blocked")
    last = b.update_node("t", status="done")
    assert meet(a, b).conflicts == ["t.md"]
    assert a.get_node("t").status == "done"
    assert a.get_node_at_time("t", last.valid_from).raw == a.get_node("t").raw


def test_a_squash_of_an_earlier_state_does_not_bring_it_back(pair):
    a, b = pair({"t.md": "---\nstatus: open\n---\n"})
    b.update_node("t", status="done"), b.update_node("t", status="blocked")
    git(a.root, "fetch", "-q", b.root, "main")
    git(a.root, "merge", "-q", "--squash", "FETCH_HEAD~")
    git(a.root, "commit", "-q", "--no-edit", at="2099-01-01T00:00Z")
    assert meet(a, b).conflicts == [] and a.get_node("t").status == "blocked"
    assert a.get_node_at_time("t", "2099-06").status == "blocked"


def test_links_follow_a_file_that_gets_a_suffix(pair):
    a, b = pair({"day.md": "[[team-meeting]] is planned\n"})
    for base, name in ((a, "cat"), (b, "dog")):
        base.create_node("Team Meeting", f"{name}\n", path="in/team-meeting.md")
        links = "![](in/image.png) ![[image.png|9]] [[Team Meeting]] [[team-meeting#Top]] [m](in/team-meeting.md)\n"
        commit(base.root, {"in/image.png": f"\0{name}", f"{name}.md": links})
        base.update_node("day", append="![](in/image.png)\n")
    assert meet(a, b).conflicts == []
    now = files(a)
    for name in ("cat", "dog"):
        targets = a.link_targets(name)
        assert len(targets) == 5 and all(now[each.path].strip().endswith(name) for each in targets)
    assert now["day.md"].startswith("[[team-meeting]] is planned\n")
    assert [now[each.path] for each in a.link_targets("day")[1:]] == ["\0cat", "\0dog"]


def test_old_links_follow_a_moved_node_that_gets_a_suffix(pair):
    a, b = pair({"old/plan.md": TEXT, "index.md": "[[plan]]\n"})
    a.create_node("Other", path="plan.md")
    b.move_node("plan", "plan.md")
    meet(a, b)
    assert files(a)[a.link_targets("index")[0].path] == TEXT


def test_a_new_link_follows_what_the_other_side_moved(pair):
    a, b = pair({"plan.md": "plan\n", "log.md": TEXT, "pic.png": "\0"})
    (
        a.move_node("plan", "done/old-plan.md"),
        a.move_node("log", "days/log.md"),
        a.create_node("Plan", path="plan.md"),
    )
    b.update_node("log", append="[[plan#Top|it]] [it](plan.md) ![](pic.png) [[nothing]]\n")
    assert meet(a, b).conflicts == []
    links = "[[old-plan#Top|it]] [it](../done/old-plan.md) ![](../pic.png) [[nothing]]\n"
    assert files(a)["days/log.md"] == TEXT + links


def test_a_new_link_is_not_taken_over_by_the_other_sides_file(pair):
    a, b = pair({"old/plan.md": "plan\n", "old/pic.png": "\0", "old/other.md": "other\n"})
    commit(a.root, {"plan.md": "new\n", "pic.png": "\0new"})
    commit(b.root, {"log.md": "[[plan]] ![[pic.png]] [[other]]\n"})
    meet(a, b)
    assert files(a)["log.md"] == "[[old/plan]] ![[old/pic.png]] [[other]]\n"


def test_a_new_link_follows_a_picture_that_was_moved_or_got_a_suffix(pair, remote, tmp_path):
    a, b = pair({"moved.png": "\0moved"})
    commit(a.root, {"p.png": "\0a"}, at="2024-01-01T00:00Z"), a.sync()
    with Cortex.clone(remote, tmp_path / "third") as c:
        commit(b.root, {"p.png": "\0b", "moved.png": None, "in/pic.png": "\0moved"}), b.sync()
        commit(c.root, {"n.md": "![[p.png]] ![](moved.png)\n"}), c.sync()
        assert [files(c)[each.path] for each in c.link_targets("n")] == ["\0a", "\0moved"]


def test_a_note_that_an_undo_brings_back_links_to_where_files_are_now(kb):
    commit(kb.root, {"a.md": "a\n", "b.md": "b\n", "n.md": "[[a]] [[b]]\n"})
    kb.delete_node("n", run="tidy"), kb.move_node("b", "d.md", run="tidy"), kb.move_node("a", "c.md")
    kb.undo(of_run="tidy")
    assert files(kb) == {"c.md": "a\n", "b.md": "b\n", "n.md": "[[c]] [[b]]\n"}


def test_pictures_that_take_each_others_paths_are_not_taken_for_edits(pair):
    a, b = pair({"p.png": "\0p", "q.png": "\0q", "r.png": "\0r"})
    commit(a.root, {"old/p.png": "\0p", "p.png": "\0q", "q.png": None, "a/r.png": "\0r", "r.png": None})
    commit(b.root, {"n.md": "![](p.png) ![](q.png) ![](b/r.png)\n", "b/r.png": "\0r", "r.png": None})
    meet(a, b)
    assert files(a)["n.md"] == "![](old/p.png) ![](p.png) ![](b/r.png)\n"
    assert files(a).keys() == {"n.md", "old/p.png", "p.png", "a/r.png", "b/r.png"}


def test_a_picture_that_is_copied_and_then_changed_keeps_its_old_links(pair):
    a, b = pair({"p.png": "\0old", "n.md": "![](p.png)\n"})
    commit(a.root, {"copy.png": "\0old", "p.png": "\0new"})
    b.update_node("n", append="as seen: ![](p.png)\n")
    meet(a, b)
    assert [files(a)[each.path] for each in a.link_targets("n")] == ["\0new", "\0old"]


def test_a_move_does_not_conflict_with_an_edit_of_a_line_that_it_relinked(pair):
    a, b = pair({"plan.md": "plan\n", "log.md": "Read [it](plan.md).\n"})
    a.move_node("plan", "done/plan.md")
    b.update_node("log", content="Read [it](plan.md) today.\n")
    assert meet(a, b).conflicts == [] and files(a)["log.md"] == "Read [it](done/plan.md) today.\n"


@posix
@pytest.mark.parametrize("system", ["windows", "usb stick"])
def test_names_that_windows_forbids_are_changed_there(pair, remote, tmp_path, monkeypatch, system):
    a, b = pair({"why_.md": "taken\n"})
    notes = {"why?.md": "why\n", "aux/a|b.md": "[up](../why%3F.md)\n", "end./nul.png": "\0"}
    commit(a.root, notes | {"index.md": "[[why?]] [b](aux/a%7Cb.md) ![](end./nul.png)\n"})
    a.sync()
    ids, os_open = {node.id for node in a.list_nodes()}, os.open

    def strict_open(path, *args, **options):
        if re.search(r"[?|]|\.$|/(aux|nul)\b", os.fsdecode(path)):
            raise OSError(errno.EINVAL, "Invalid argument")
        return os_open(path, *args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "open", strict_open)
        patch.setattr(fit_names, "_IS_WINDOWS", system == "windows")
        with Cortex.clone(remote, tmp_path / "third") as c:
            b.sync(), c.sync()
            assert files(b) == files(c) and not re.search(r"[?|]|\./|aux/|nul\.", " ".join(files(b)))
            assert {node.id for node in c.list_nodes()} == ids and c.broken_links() == []
            assert files(c)[c.link_targets("index")[0].path] == "why\n"


@posix
def test_such_names_stay_where_they_are_allowed(pair):
    a, b = pair({})
    commit(a.root, {"why?.md": "why\n"})
    meet(a, b)
    assert list(files(b)) == ["why?.md"]


@pytest.mark.parametrize("mode", ["--no-rebase", "--rebase"])
def test_plain_git_puts_the_older_append_first(pair, mode):
    a, b = pair({"n.md": TEXT, "m.md": TEXT})
    a.update_node("n", append="z\n"), b.update_node("n", append="a\n")
    b.update_node("m", append="z\n"), a.update_node("m", append="a\n")
    a.sync()
    git(b.root, "pull", "-q", mode)
    assert files(b) == {"n.md": TEXT + "z\na\n", "m.md": TEXT + "z\na\n"}


@pytest.mark.parametrize("released", [False, True])
def test_plain_git_stops_at_a_conflict_and_resolve_knows_the_newer(pair, released):
    head = "---\n{}a: 1\nb: 2\n{}---\n".format
    a, b = pair({"n.md": "May\n", "m.md": "May\n", "key.md": head("", "")})
    if released:
        driver = git(b.root, "config", "merge.cortex.driver")
        git(b.root, "config", "merge.cortex.driver", driver.replace("%P", "%P keep"))
    a.update_node("n", content="June\n"), b.update_node("n", content="July\n")
    b.update_node("m", content="June\n"), a.update_node("m", content="July\n")
    commit(a.root, {"key.md": head("k: x\n", "")}), commit(b.root, {"key.md": head("", "k: y\n")})
    a.sync()
    git(b.root, "pull", "--no-rebase", check=False)
    assert git(b.root, "diff", "--name-only", "--diff-filter=U").split() == ["key.md", "m.md", "n.md"]
    git(b.root, "commit", "-qam", "Merge")
    with pytest.raises(InvalidInput, match="two readings"):
        b.resolve("n")
    assert b.resolve("n", "newer").content == b.resolve("m", "newer").content == "July\n"


def test_the_steps_after_a_purge_lose_nothing_else(pair, remote):
    line = "Her responsibilities include the oauth2 rollout.\n"
    a, b = pair({"salary.md": f"{line}It pays 123456.\n", "n.md": TEXT})
    ad = "List the responsibilities.\nWe need oauth2.\n"
    b.create_node("Ad", ad, path="ad.md", message="List responsibilities")
    b.update_node("salary", append="More.\n")
    a.purge("salary")
    git(a.root, "push", "-qf")
    notices = heard(b)
    b.sync(replay=True)
    assert [each.split()[2] for each in notices if "left out" in each] == ["salary.md"]
    assert b.purge("misspelt").left and git(b.root, "for-each-ref", "refs/cortex")
    assert b.purge("salary").left == [] and b.doctor().ok
    assert b"123456" not in git_bytes(b.root, "cat-file", "--batch-all-objects", "--batch")
    assert git(b.root, "for-each-ref", "refs/cortex")
    b.sync(), a.sync()
    assert (a.get_node("ad").content, a.get_node("ad").message) == (ad, "List responsibilities")


@pytest.mark.parametrize(
    "written",
    [
        "Gro\u0308ßé_24",
        "Gr&ouml;&#223;&#xE9;_24",
        "Größé\\_24",
        "Gr\\u00F6\\u00DFé_24",
        "Gr%c3%b6ß%C3%A9%5F24",
    ],
)
def test_a_purge_finds_a_text_however_each_sign_is_written(kb, written):
    commit(kb.root, {"n.md": f"It is {written}.\n"})
    assert kb.purge(text="Größé_24").left == [] and files(kb) == {"n.md": "It is REDACTED.\n"}


def test_a_replay_erases_exactly_what_was_purged(pair, remote):
    a, b = pair({"key.md": "sk-first-1\n", "two.md": "sk-first-1\nand sk-second-2 too\n", "d.md": "short\n"})
    a.purge(text="sk-first-1"), a.purge(text="sk-second-2"), a.purge("d")
    git(a.root, "push", "-qf")
    b.create_node("Mine", "short sk-first-1, sk-second-2, sk-third-3\n", path="mine.md")
    notices = heard(b)
    b.sync(replay=True)
    assert b.get_node("mine").content == "short REDACTED, REDACTED, sk-third-3\n"
    assert any("mine.md" in each for each in notices)


def test_a_replay_names_and_keeps_what_a_forced_push_dropped(pair):
    a, b = pair({"n.md": TEXT, "theirs.md": "old\n"})
    b.create_node("Pushed", "mine\n", path="pushed.md"), b.update_node("n", append="my line\n")
    b.sync()
    a.update_node("theirs", content="new\n")
    git(a.root, "push", "-qf")
    notices = heard(b)
    b.sync(replay=True)
    assert [each.split()[2] for each in notices if "left out" in each] == ["n.md", "pushed.md"]
    backup = re.search(r"refs/cortex/[\w-]+", notices[-1])[0]
    assert git(b.root, "show", f"{backup}:pushed.md").endswith("mine")


def test_a_node_that_is_moved_keeps_its_history_through_a_replay_that_drops_text(pair):
    a, b = pair({"old.md": "[me](old.md)\n", "gone.md": "first\n"})
    first = b.get_node("old")
    b.update_node("old", append="Dropped by the rewrite.\n")
    b.create_node("Lost", "[it](old.md)\n", path="lost.md")
    b.sync()
    git(a.root, "push", "-qf")
    b.move_node("old", "new.md")
    b.sync(replay=True)
    assert (b.get_node("new").id, b.get_node("new").content) == (first.id, "[me](new.md)\n")
    assert [each.path for each in b.get_node_history("new")] == ["new.md", "old.md"]


@pytest.mark.parametrize("then", ["move", "append", "delete"])
def test_a_replay_takes_no_other_node_for_one_that_it_dropped(pair, then):
    a, b = pair({"n.md": TEXT})
    commit(b.root, {"lost.md": "Dropped by the rewrite.\n"})
    b.sync()
    commit(a.root, {"plan.md": "Another note.\n"})
    git(a.root, "push", "-qf")
    b.move_node("lost", "plan.md")
    if then == "move":
        b.move_node("plan", "later.md")
    elif then == "append":
        b.update_node("plan", append="More of it.\n")
    else:
        b.delete_node("plan")
    commit(b.root, {"lost.md": "A new note.\n"}), b.update_node("./lost.md", append="It grows.\n")
    b.sync(replay=True)
    assert files(b) == {"n.md": TEXT, "plan.md": "Another note.\n", "lost.md": "A new note.\nIt grows.\n"}
