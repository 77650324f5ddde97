"""A long build, which other processes share, gives the answers of a short one."""

import os
import shutil
import sys

import pytest

from cortex_git import Cortex, StorageError, to_json
from cortex_git.index import workers
from tests.support import commit, git, write


@pytest.fixture
def base(repo, monkeypatch):
    monkeypatch.setattr(workers, "_JOB_BYTES", 5000)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    lines = "".join(f"Line {number} #inline\n" for number in range(200))
    for age in ("old", "new"):
        header = "---\ntags: [shared]\n---\n"
        commit(repo, {f"n{n}.md": f"{header}{lines}{age} word{n} [[n{n + 1}]]\n" for n in range(15)})
    for number in range(12):
        write(repo, f"typed{number}.md", f"A pending word{number}.\n")
    return repo


def answers(folder):
    shutil.rmtree(folder / ".git" / "cortex", ignore_errors=True)
    with Cortex.open(folder) as kb:
        hits = [kb.query("word3", **when) for when in ({}, {"at": "HEAD~1"}, {"ever": True})]
        assert [len(each) for each in hits] == [2, 1, 2]
        return to_json(
            [[[(hit.path, hit.score) for hit in each] for each in hits], kb.tags(), kb.links("n3")]
        )


def test_the_answers_do_not_depend_on_who_did_the_work(base, monkeypatch):
    with monkeypatch.context() as patch:
        # With this, whatever is not done in another process fails.
        patch.setattr(workers, "_do", None)
        shared = answers(base)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    assert answers(base) == shared


@pytest.mark.parametrize("python", [None, "no-such-python", shutil.which("git")])
def test_a_worker_that_cannot_run_is_done_without(base, monkeypatch, python):
    expected = answers(base)
    monkeypatch.setattr(sys, "executable", python)
    assert answers(base) == expected


def test_a_worker_imports_nothing_of_the_base_and_may_start_noisily(base, tmp_path, monkeypatch):
    expected = answers(base)
    write(base, "json.py", "raise SystemExit\n")
    write(tmp_path, "site/sitecustomize.py", "print('coverage on', end='')\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setattr(sys, "path", ["", *sys.path])
    monkeypatch.setattr(workers, "_do", None)
    monkeypatch.chdir(base)
    assert answers(base) == expected


def test_a_workers_failure_is_reported_with_its_cause(base):
    blob = git(base, "rev-parse", "HEAD~1:n7.md")
    (file := base / ".git" / "objects" / blob[:2] / blob[2:]).chmod(0o666)
    file.unlink()
    with pytest.raises(StorageError, match=blob):
        answers(base)
