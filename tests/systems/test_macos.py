"""macOS's rules, imitated on Linux: names that ignore case and Unicode form, and its way to reach the disk."""

import json
import os
import shutil
import subprocess
import sys
import threading
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pytest

from cortex_git.storage.worktree import files, freshness, transaction, watcher
from tests.support import commit, git, tree, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the imitations are made for Linux")

NFC, NFD = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler to build the imitation with")
    built = tmp_path_factory.mktemp("imitation") / "ignore_spelling.so"
    source = Path(__file__).with_name("ignore_spelling.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source, "-ldl"], check=True)
    return built


@pytest.fixture
def mac(kb, library):
    """Run a command where neither cortex nor git can tell the spellings of a name apart, and give its JSON."""
    git(kb.root, "config", "core.ignorecase", "true")

    def run(*words):
        env = {**os.environ, "LD_PRELOAD": str(library), "IGNORE_SPELLING_IN": str(kb.root)}
        command = [sys.executable, "-m", "cortex_git", "-C", kb.root, *words, "--json"]
        done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def paths(listed):
    return sorted(node["path"] for node in listed)


def test_a_decomposed_name_is_one_node(kb, mac):
    """Git on macOS lists a name composed, though it is tracked decomposed."""
    commit(kb.root, {f"{NFD}.md": "Coffee.\n", f"{NFD}/menu.md": "Tea.\n"})
    for end in ("", ".md"):
        (kb.root / (NFD + end)).rename(kb.root / (NFC + end))
    assert paths(mac("list")) == [f"{NFD}.md", f"{NFD}/menu.md"]
    write(kb.root, f"{NFC}.md", "Espresso.\n")
    write(kb.root, f"{NFC}/typed.md", "Typed.\n")
    mac("add", "New", "-c", "Added.", "--folder", NFC)
    assert list(tree(kb.root)) == [f"{NFD}.md", f"{NFD}/menu.md", f"{NFD}/new.md", f"{NFD}/typed.md"]
    assert git(kb.root, "show", f"HEAD:{NFD}.md") == "Espresso."
    assert mac("record") == []


@pytest.mark.parametrize("ignorecase", ["true", "false"])
def test_a_folder_in_another_case_is_one_folder(kb, mac, ignorecase):
    """The setting is false in a repository that was copied from Linux."""
    git(kb.root, "config", "core.ignorecase", ignorecase)
    commit(kb.root, {"Work/plan.md": "Plan.\n", "idea.md": "Idea.\n"})
    (kb.root / "Work").rename(kb.root / "work")
    write(kb.root, "work/Drafts/typed.md", "Typed.\n")
    mac("add", "New", "-c", "Added.", "--path", "WORK/drafts/new.md")
    mac("mv", "idea", "work/")
    expected = ["Work/Drafts/new.md", "Work/Drafts/typed.md", "Work/idea.md", "Work/plan.md"]
    assert list(tree(kb.root)) == paths(mac("list")) == expected


def test_mv_can_change_only_the_case(kb, mac):
    commit(kb.root, {"work/plan.md": "Plan.\n"})
    mac("mv", "plan", "work/Plan.md")
    mac("mv", "work/", "Work")
    assert list(tree(kb.root)) == ["Work/Plan.md"]
    assert (kb.root / "Work/Plan.md").read_text() == "Plan.\n"


def test_of_two_files_with_one_name_neither_overwrites_the_other(kb, mac):
    """A plain `git clone` leaves only the second on disk, and calls the first modified."""
    git(kb.root, "config", "core.ignorecase", "false")
    commit(kb.root, {"Plan.md": "Upper.\n", "plan.md": "Lower.\n"})
    git(kb.root, "config", "core.ignorecase", "true")
    (kb.root / "Plan.md").unlink()
    assert mac("record") == []
    write(kb.root, "plan.md", "Edited.\n")
    assert paths(mac("record")) == ["plan.md"]
    assert git(kb.root, "show", "HEAD:Plan.md") == "Upper."


def test_spellings_stay_apart_where_the_disk_tells_them_apart(kb):
    commit(kb.root, {"Work/a.md": "One.\n", f"{NFD}.md": "Two.\n"})
    write(kb.root, "work/b.md", "Three.\n")
    write(kb.root, f"{NFC}.md", "Four.\n")
    kb.create_node("C", folder="work")
    assert set(tree(kb.root)) == {"Work/a.md", "work/b.md", "work/c.md", f"{NFC}.md", f"{NFD}.md"}


@pytest.fixture
def darwin(monkeypatch):
    import fcntl

    # Linux refuses the command, as a network drive does on macOS.
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    for module in (files, freshness, transaction, watcher):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))


def test_the_drives_cache_is_emptied_for_the_note_and_after_the_commit(kb, darwin, monkeypatch):
    import fcntl

    flushed, usual = [], fcntl.fcntl

    def control(descriptor, command, *rest):
        if command != fcntl.F_FULLFSYNC:
            return usual(descriptor, command, *rest)
        flushed.append((Path(os.readlink(f"/proc/self/fd/{descriptor}")), git(kb.root, "rev-parse", "HEAD")))
        return 0

    monkeypatch.setattr(fcntl, "fcntl", control)
    before, after = git(kb.root, "rev-parse", "HEAD"), kb.create_node("A", path="a.md").commit
    assert {(kb.root / files.TEMPORARY, before), (kb.root, before)} <= set(flushed)
    assert flushed[-1] == (kb.root / ".git", after)


def test_a_read_is_fresh_before_the_watcher_has_spoken_and_touches_no_folder(kb, darwin, monkeypatch):
    monkeypatch.setattr(watcher.Portable, "_hear", lambda self, event: None)
    kb.close()
    assert isinstance(kb._store.freshness.watcher(), watcher.Portable)
    for number in range(5):
        write(kb.root, f"{number}.md", "Typed.")
        os.utime(kb.root, (0, 0))
        assert len(kb.list_nodes()) == number + 1
        assert kb.root.stat().st_mtime == 0


def test_a_save_wakes_the_watcher_and_gits_own_files_do_not(kb, darwin):
    portable = watcher.start(kb._store.location)
    try:
        write(kb.root, ".git/scratch", "Noise.")
        assert not portable.wait(0.2)
        write(kb.root, "a.md", "Typed.")
        assert portable.wait(30)
    finally:
        portable.close()


def test_watch_records_a_save_that_the_system_never_reports(kb, darwin, monkeypatch):
    monkeypatch.setattr(watcher.Portable, "_hear", lambda self, event: None)
    monkeypatch.setattr(watcher, "_LONGEST_SILENCE", 0.3)
    stop = threading.Event()
    (save := threading.Timer(0.5, write, (kb.root, "a.md", "Typed."))).start()
    (give_up := threading.Timer(30, stop.set)).start()
    was_stopped = []
    kb.watch(pause=0.05, stop=stop, on_record=lambda _: (was_stopped.append(stop.is_set()), stop.set()))
    give_up.cancel(), save.join()
    assert was_stopped == [False] and list(tree(kb.root)) == ["a.md"]
