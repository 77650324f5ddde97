"""Proposals travel with sync, and so do the decisions on them."""

import subprocess

import pytest

from cortex_git import HistoryRewritten
from tests.proposals.conftest import BOT, branches, titles
from tests.support import git, git_bytes


def test_a_proposal_made_on_one_machine_is_reviewed_on_another(kb, remote, clone, opened):
    ci = opened(clone("ci"), propose="ci")
    ci.create_node("Good", **BOT)
    ci.create_node("Bad", **BOT)
    ci.sync()
    assert branches(remote) == ["main", "main-proposals/ci"]
    assert [each.nodes for each in opened(clone("fresh")).review()] == [2]
    kb.sync()
    kb.accept("ci", "good")
    kb.reject("ci", message="Wrong")
    kb.sync()
    assert branches(remote) == ["main", "main-reviewed/ci"]
    ci.sync()
    assert titles(ci) == ["Good", "Plan"] and ci.proposals() == []
    assert ci.heard[-1].endswith('"Bad": Wrong') and branches(remote) == ["main", "main-reviewed/ci"]


@pytest.mark.parametrize("decision", ["accept", "reject"])
@pytest.mark.parametrize("nodes", [[], ["first"]])
def test_a_writer_that_goes_on_meanwhile_loses_nothing_and_revives_nothing(
    kb, clone, opened, decision, nodes
):
    ci = opened(clone("ci"), propose="ci")
    ci.create_node("First", **BOT)
    ci.create_node("Second", **BOT)
    ci.sync()
    kb.sync()
    getattr(kb, decision)("ci", nodes)
    kb.sync()
    ci.create_node("Third", **BOT)
    ci.sync()
    kb.sync()
    assert [each.titles for each in kb.review()] == [["Second", "Third"] if nodes else ["Third"]]
    kb.accept("ci")
    assert ("First" in git(kb.root, "log", "HEAD")) == (decision == "accept")
    assert all(node.version == 1 for node in kb.list_nodes())


def test_two_machines_write_to_one_proposal(kb, bot, clone, opened):
    other = opened(clone("ci"), propose="bot")
    bot.update_node("plan", replace=("one", "ONE"), **BOT)
    other.update_node("plan", replace=("three", "THREE"), **BOT)
    for each in (bot, other, bot):
        each.sync()
    assert kb.accept("bot")[0].content.split() == ["ONE", "two", "THREE"]


@pytest.mark.parametrize("ending", ["merge", "squash", "close"])
def test_a_proposal_can_be_a_pull_request(kb, bot, remote, clone, ending):
    bot.create_node("Lesson", **BOT)
    bot.sync()
    host = clone("host")
    if ending == "merge":
        git(host, "merge", "--no-ff", "-m", "Merge pull request #1 from o/bot", "origin/main-proposals/bot")
    elif ending == "squash":
        git(host, "merge", "--squash", "origin/main-proposals/bot")
        git(host, "commit", "-m", "Add Lesson (#1)")
    git(host, "push", "origin", "main", *[":main-proposals/bot"] * (ending == "close"))
    bot.sync()
    assert kb.review() == [] and "main-proposals/bot" not in branches(remote)
    assert titles(kb) == titles(bot) == (["Plan"] if ending == "close" else ["Lesson", "Plan"])
    assert len(kb.rejections()) == (ending == "close")


def test_a_shallow_clone_continues_an_older_proposal(kb, bot, clone, opened):
    bot.create_node("Old", **BOT)
    kb.create_node("Later")
    kb.sync()
    ci = opened(clone("ci", "--depth=1"), propose="bot")
    ci.sync()
    ci.create_node("New", **BOT)
    ci.sync()
    kb.sync()
    assert kb.review()[0].titles == ["New", "Old"]


def test_a_purged_proposal_does_not_come_back_from_another_machine(kb, remote, clone, opened):
    ci = opened(clone("ci"), propose="ci")
    ci.create_node("Leak", "hunter2hunter2", **BOT)
    ci.sync()
    kb.sync()
    for command in kb.purge(text="hunter2hunter2").push:
        subprocess.run(command, shell=True, cwd=kb.root, check=True, capture_output=True)
    kb.sync()
    ci.create_node("Unpushed", **BOT)
    try:
        ci.sync()
    except HistoryRewritten:
        ci.sync(replay=True)
    assert b"hunter2" not in git_bytes(remote, "log", "-p", "--all") and not ci.query("hunter2hunter2")
    (aside,) = (line.split()[-1] for line in ci.heard if "is kept as" in line)
    assert "Unpushed" in git(ci.root, "log", aside)
