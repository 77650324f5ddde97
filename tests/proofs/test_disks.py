"""A full disk, a read-only one, and damaged files in the git directory."""

import ctypes
import json
import os
import random
import re
import shutil
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from cortex_git import Cortex, CortexError, StorageError, WriteRefused, to_json
from cortex_git.storage.git.trailers import Message
from cortex_git.store import wrap_os_errors
from tests.proofs.rig import LONG, Child, assert_sound, on_disk
from tests.proofs.scenes import WRITES, Scene
from tests.support import commit, git, write

_NEW_USERS, _NEW_MOUNTS, _REMOUNT, _READ_ONLY, _PAGE = 0x10000000, 0x20000, 32, 1, 4096


def on_a_small_disk(folder, action):
    """Run `action(remount)` in a child for which alone `folder` is a file system in memory."""
    if sys.platform != "linux":
        pytest.skip("only Linux lets a process mount a file system of its own")
    libc, user, group = ctypes.CDLL(None, use_errno=True), os.getuid(), os.getgid()

    def mount(flags=0, size=8 << 20):
        if libc.mount(b"tmpfs", bytes(folder), b"tmpfs", ctypes.c_ulong(flags), b"size=%d" % size):
            raise OSError(ctypes.get_errno(), "mount failed")

    def child(say):
        try:
            if libc.unshare(_NEW_USERS | _NEW_MOUNTS):
                raise OSError(ctypes.get_errno(), "unshare failed")
            for name, text in (
                ("setgroups", "deny"),
                ("uid_map", f"0 {user} 1"),
                ("gid_map", f"0 {group} 1"),
            ):
                Path("/proc/self", name).write_text(text)
            mount()
        except OSError as error:
            say(f"this machine allows no private mount: {error}")
        else:
            say(action(lambda flags=0, **options: mount(flags | _REMOUNT, **options)))

    folder.mkdir()
    (said,) = Child(child).wait()
    if "private mount" in said:
        pytest.skip(said)
    return said


@pytest.mark.parametrize("name", WRITES if LONG else ["mv", "undo"])
def test_a_disk_that_fills_at_any_page(name, tmp_path):
    folder = tmp_path / "disk"

    def sweep(remount):
        scene = Scene(folder, name, typed=False)
        for pages in count():
            root = scene.copy()
            with Cortex.open(root) as kb:
                # Reads must not need the index, and writes here meet the end of the disk sooner without it.
                kb._store._index.file = kb._store._index.file if pages % 2 else None
                remount(size=shutil.disk_usage(folder).used + pages // 2 * _PAGE)
                try:
                    scene.write(kb)
                    break
                except CortexError as error:
                    assert re.search("space|couldn't write", f"{error.message} {error.hint}"), error.message
            with Cortex.open(root) as kb:
                assert kb.status().pending == [] and kb.query("bee")
            assert on_disk(root) in (scene.before, scene.after)
            remount()
            scene.check(root, [], read_first=pages % 3)
        remount()
        scene.check(root, ["acknowledged"], read_first=True)
        return pages

    refusals = int(on_a_small_disk(folder, sweep))
    assert refusals > 5
    print(f"{name}, on a full disk: {refusals} refusals")


def test_a_disk_too_full_to_roll_back(tmp_path):
    folder = tmp_path / "disk"

    def trial(remount):
        scene = Scene(folder, "mv", typed=False)
        root, filling = scene.copy(), True

        def fill(event, arguments):
            """Once the old file has gone, take every page that comes free."""
            wanted = event == "open" and str(arguments[0]).endswith(".cortex-tmp")
            if filling and wanted and not (root / "old/b.md").exists():
                with suppress(OSError):
                    (folder / "filler").write_bytes(bytes(8 << 20))

        sys.addaudithook(fill)
        with Cortex.open(root) as kb:
            for attempt in (scene.write, Cortex.record):
                with pytest.raises(StorageError, match="No space left"):
                    attempt(kb)
        filling = False
        assert on_disk(root) not in (scene.before, scene.after)
        (folder / "filler").unlink()
        assert not scene.check(root, [], read_first=False)

    on_a_small_disk(folder, trial)


def test_a_commit_that_cannot_be_stored_is_never_reported_made(tmp_path):
    folder = tmp_path / "disk"

    def trial(remount):
        with Cortex.init(folder) as kb:
            remount(size=shutil.disk_usage(folder).used)
            # It has its parent's tree, so the commit is the only object to write.
            with pytest.raises(StorageError, match="No space left"), wrap_os_errors():
                kb._store.repository.commit([git(folder, "rev-parse", "HEAD")], {}, Message("Empty", "user"))

    on_a_small_disk(folder, trial)


@pytest.mark.parametrize("indexed", [True, False])
def test_a_read_only_base_is_read_and_refuses_writes(tmp_path, indexed):
    folder = tmp_path / "disk"

    def trial(remount):
        with Cortex.init(folder) as kb:
            kb.create_node("Note", "Cookies.")
            kb.update_node("Note", content="Tokens.")
        write(folder, "typed.md", "Typed tokens.")
        if not indexed:
            shutil.rmtree(folder / ".git/cortex")
        remount(_READ_ONLY)
        with Cortex.open(folder) as kb:
            assert {hit.title for hit in kb.query("tokens")} == {"Note", "typed"}
            assert kb.query("cookies", ever=True)[0].version == 1
            assert "+Tokens." in kb.diff_versions("Note").patch
            assert kb.blame("Note")[-1].version == 2
            with pytest.raises(WriteRefused, match="cannot be written"):
                kb.create_node("More")

    on_a_small_disk(folder, trial)


def answers(root):
    with Cortex.open(root) as kb:
        found = [kb.log(), kb.query("word3"), kb.query("old", ever=True), kb.links("n1"), kb.get_node("n2")]
        return json.dumps(to_json(found))


def damaged(data, how, chance):
    place = chance.randrange(len(data) // _PAGE + 1) * _PAGE
    return {
        "emptied": b"",
        "truncated": data[: chance.randrange(len(data) + 1)],
        "garbage": chance.randbytes(len(data) or 100),
        "a page of garbage": data[:place] + chance.randbytes(_PAGE) + data[place + _PAGE :],
        "a page of zeros": data[:place] + bytes(_PAGE) + data[place + _PAGE :],
    }[how]


@pytest.mark.parametrize("how", ["emptied", "truncated", "garbage", "a page of garbage", "a page of zeros"])
def test_damage_to_our_own_files_changes_no_answer(kb, how):
    for age in ("Old", "New"):
        commit(kb.root, {f"n{n}.md": f"{age} word{n} [[n{n + 1}]]\n" for n in range(20)})
    kb.close()
    chance = random.Random(how)
    for turn in range(40 if LONG else 2):
        expected = answers(kb.root)
        for file in [*kb.root.glob(".git/cortex/*"), *kb.root.glob(".git/cortex-*")]:
            file.write_bytes(damaged(file.read_bytes(), how, chance))
        if turn % 2:
            assert answers(kb.root) == expected
        assert kb.update_node("n2", append="More.").version == turn + 3
        kb.close()
    assert_sound(kb.root)


def test_a_copy_of_gits_index_that_is_cut_after_zeros_is_not_taken_for_whole(kb):
    kb.create_node("Note", "One.")
    kb.close()
    kb.get_node("Note")
    kb.close()
    (copy,) = kb.root.glob(".git/cortex/seen-*")
    # Git has recorded no times and no inode for a file that a write of ours put there.
    whole = (kb.root / ".git/index").read_bytes()
    copy.write_bytes(whole[: whole.rindex(bytes(20)) + 20])
    assert kb.update_node("Note", append="Two.").version == 2
    assert_sound(kb.root)


@pytest.mark.parametrize("how", ["emptied", "truncated", "garbage", "removed"])
def test_an_open_base_outlives_damage_to_its_index(kb, how):
    kb.create_node("Note", "One.")
    for _ in range(4):
        kb.get_node("Note")
    for file in [*kb.root.glob(".git/cortex/seen-*"), kb.root / ".git/cortex/index.sqlite"]:
        if how == "removed":
            shutil.rmtree(file.parent, ignore_errors=True)
        else:
            file.write_bytes(damaged(file.read_bytes(), how, random.Random(1)))
    assert kb.update_node("Note", append="Two.").version == 2
    assert kb.query("two")
    assert_sound(kb.root)


@pytest.mark.parametrize("how", ["emptied", "truncated", "garbage"])
def test_damage_to_gits_index_is_named_with_a_remedy_that_works(kb, how):
    kb.create_node("Note", "One.")
    before, file = on_disk(kb.root), kb.root / ".git/index"
    file.write_bytes(damaged(file.read_bytes(), how, random.Random(1)))
    with pytest.raises(StorageError, match="index") as caught:
        kb.update_node("Note", append="Two.")
    assert "git reset" in caught.value.hint and on_disk(kb.root) == before
    file.unlink()
    git(kb.root, "reset", "-q")
    assert kb.update_node("Note", append="Two.").version == 2


def test_without_gits_index_nothing_is_taken_for_deleted(kb):
    kb.create_node("Note", "One.")
    kb.create_node("Other", "One.")
    (kb.root / ".git/index").unlink()
    assert kb.status().pending == []
    kb.update_node("Note", append="Two.")
    assert [version.change for version in kb.log()] == ["updated", "created", "created"]
    git(kb.root, "reset", "-q")
    assert_sound(kb.root)


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("lost", ["HEAD:in/a.md", "HEAD~:in/a.md", "HEAD:in", "HEAD^{tree}", "HEAD~", "HEAD"])
def test_a_missing_object_is_named_and_nothing_more_is_lost(kb, lost, indexed):
    kb.create_node("A", "One.", path="in/a.md")
    kb.update_node("A", content="Two.")
    kb.close()
    name = git(kb.root, "rev-parse", lost)
    file = kb.root / ".git/objects" / name[:2] / name[2:]
    file.rename(aside := kb.root.parent / "aside")
    if not indexed:
        shutil.rmtree(kb.root / ".git/cortex")
    added = 0
    for attempt in (
        lambda: kb.get_node("A", version=1).content,
        lambda: kb.query("two", ever=True),
        lambda: kb.blame("A"),
        lambda: kb.undo(dry_run=True),
        lambda: kb.create_node("B", path="in/b.md"),
    ):
        try:
            added = bool(attempt())
        except StorageError as error:
            assert "fsck" in error.hint
            added = 0
    aside.rename(file)
    kb.close()
    assert [version.content for version in kb.get_node_history("A")] == ["Two.", "One."]
    assert len(kb.list_nodes()) == 1 + added
    assert_sound(kb.root)
