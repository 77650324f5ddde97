"""undo, blame, purge and doctor on the command line."""

import os

from tests.support import git, write

SECRET = "hunter2-password"


def test_undo_selects_by_its_options_and_is_labelled_by_the_environment(cortex, kb, monkeypatch):
    kb.create_node("Junk", "junk\n", run="r1")
    kb.create_node("Plan", "one\n")
    monkeypatch.setenv("CORTEX_RUN", "r1")
    monkeypatch.setenv("CORTEX_BY", "script")
    assert "-one" in cortex("undo", "--dry-run")
    (foretold,) = cortex.json("undo", "--run", "r1", "--dry-run")
    assert "-junk" in foretold["diff"]["patch"]
    (made,) = cortex.json("undo")
    assert (made["title"], made["change"], made["created_by"], made["run"]) == (
        "Plan",
        "deleted",
        "script",
        "r1",
    )
    assert "restored" in cortex("undo", "--by", "script", "--since", "2020")
    cortex.fails("undo", "--by", "user", status=2)
    cortex.fails("undo", "HEAD", "--run", "r1", status=2)


def test_blame(cortex, kb):
    kb.create_node("Plan", "one\n")
    kb.update_node("plan", append="\x1b[31mtwo", created_by="agent:a")
    last = cortex("blame", "plan").splitlines()[-1]
    assert "agent:a" in last and last.endswith("\\x1b[31mtwo")
    assert {"line", "text", "version", "created_by", "valid_from", "commit"} <= cortex.json("blame", "plan")[
        0
    ].keys()


def test_purge_asks_first_and_never_prints_the_text(cortex, kb):
    kb.create_node(f"Key {SECRET}", SECRET)
    kb.create_node("Other")
    head = git(kb.root, "rev-parse", "HEAD")
    assert cortex.fails("purge", "--text", "-", stdin=f"{SECRET}\n")["hint"] == "pass --yes"
    assert cortex.fails("purge", "other", stdin="")["hint"] == "pass --yes"
    assert cortex.run("purge", "other", stdin="n\n").exit_code == 1
    cortex.fails("purge", status=2)
    assert git(kb.root, "rev-parse", "HEAD") == head
    done = cortex.run("purge", "--text", "-", "--yes", stdin=f"{SECRET}\n")
    assert done.exit_code == 0 and "other clones" in done.stdout and SECRET not in done.output
    cortex("purge", "other", stdin="y\n")
    assert [each.content.strip() for each in kb.log()] == ["REDACTED"]


def test_doctor_fails_only_for_an_error(cortex, kb):
    kb.create_node("Plan", "[[nowhere]]\n")
    assert "[[nowhere]] leads nowhere" in cortex("doctor", "--rebuild")
    os.utime(write(kb.root, ".git/index.lock", ""), (0, 0))
    done = cortex.run("doctor")
    assert done.exit_code == 1 and "delete that file" in done.stdout
