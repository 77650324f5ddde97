"""Proposing, reviewing, accepting and rejecting on one machine, with plain git as the oracle."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from cortex_git import Cortex, InvalidInput, NodeNotFound, ProposalNotFound, WriteRefused
from tests.proposals.conftest import BOT, branches, titles
from tests.support import commit, git, git_bytes, write


def test_only_the_writer_sees_its_proposal(kb, bot, opened):
    head, plan = git(kb.root, "rev-parse", "HEAD"), (kb.root / "plan.md").read_bytes()
    write(kb.root, "draft.md", "By hand.\n")
    write(kb.root, "photo.png", "private")
    bot.create_node("Lesson", "Quokkas bite. ![[photo.png]]", **BOT)
    assert bot.update_node("plan", append="four", **BOT).version == 2
    assert titles(bot) == ["Lesson", "Plan", "draft"] and bot.query("quokkas")
    for other in (kb, opened(kb.root, propose="other")):
        assert titles(other) == ["Plan", "draft"]
        assert not other.query("quokkas") and not other.query("quokkas", ever=True)
    assert git(kb.root, "rev-parse", "HEAD") == head and (kb.root / "plan.md").read_bytes() == plan
    assert git(kb.root, "status", "--porcelain") == "?? draft.md\n?? photo.png"
    assert not {"draft.md", "photo.png"} & {*git(kb.root, "ls-tree", "-r", "main-proposals/bot").split()}


def test_the_writer_keeps_seeing_what_others_write(kb, bot):
    bot.update_node("plan", replace=("one", "ONE"), **BOT)
    tip = git(kb.root, "rev-parse", "main-proposals/bot")
    kb.update_node("plan", replace=("three", "THREE"))
    assert bot.get_node("plan").content.split() == ["ONE", "two", "THREE"]
    assert git(kb.root, "rev-parse", "main-proposals/bot") == tip
    bot.update_node("plan", replace=("two", "TWO"), **BOT)
    (diff,) = kb.review("bot")
    assert "+ONE" in diff.patch and "+TWO" in diff.patch and "+THREE" not in diff.patch


def test_a_hand_edit_under_a_proposed_change_stays_its_editors(kb, bot):
    file = kb.root / "plan.md"
    file.write_text(file.read_text().replace("one", "uno"))
    assert bot.update_node("plan", append="four", **BOT).content.split() == ["uno", "two", "three", "four"]
    assert kb.get_node("plan").created_by == "editor" and "four" not in file.read_text()
    assert "+uno" not in kb.review("bot")[0].patch


def test_review_lists_proposals_and_gives_the_reasons(kb, bot):
    assert kb.review() == []
    first = bot.create_node("Lesson", "Text.", message="The build broke twice", **BOT)
    bot.delete_node("plan", message="Outdated", **BOT)
    (proposal,) = kb.review()
    assert proposal[:5] == ("bot", "agent:bot", first.valid_from, 2, ["Lesson", "Plan"])
    assert [(d.v1, d.v2, d.reasons) for d in kb.review("bot")] == [
        (None, 1, ["The build broke twice"]),
        (1, None, ["Outdated"]),
    ]
    with pytest.raises(ProposalNotFound):
        kb.review("nobody")


@pytest.mark.parametrize("nodes", [[], ["lesson", "plan"], ["lesson"]])
def test_an_accepted_change_keeps_its_writer_and_counts_from_then(kb, bot, nodes):
    proposed = bot.create_node("Lesson", "Text.", **BOT)
    bot.update_node("plan", append="four", **BOT)
    before, head = datetime.now(UTC), git(kb.root, "rev-parse", "HEAD")
    lesson = kb.accept("bot", nodes)[0]
    assert (lesson.id, lesson.created_by, lesson.run, lesson.version) == (
        proposed.id,
        "agent:bot",
        "run-1",
        1,
    )
    assert lesson.recorded_at == proposed.valid_from < before < lesson.valid_from
    assert [node.title for node in kb.list_nodes(at=before)] == ["Plan"]
    assert git(kb.root, "rev-parse", "HEAD^1") == head and git(kb.root, "rev-parse", "HEAD^2")
    assert git(kb.root, "status", "--porcelain") == ""
    assert titles(bot) == ["Lesson", "Plan"] and "four" in bot.get_node("plan").content
    assert [each.titles for each in kb.review()] == ([["Plan"]] if nodes == ["lesson"] else [])
    kb.undo(of_run="run-1")
    assert titles(kb) == ["Plan"] and "four" not in kb.get_node("plan").content


def test_what_was_not_accepted_never_enters_the_history(kb, bot):
    bot.create_node("Good", "first", **BOT)
    bot.create_node("Bad", "zanzibar", **BOT)
    bot.update_node("good", append="second", **BOT)
    kb.accept("bot", "good")
    bot.update_node("good", append="third", message="More", **BOT)
    assert [(each.title, each.reasons) for each in kb.review("bot")] == [
        ("Bad", ["Add Bad"]),
        ("Good", ["More"]),
    ]
    kb.reject("bot", "bad")
    kb.accept("bot")
    assert "zanzibar" not in git(kb.root, "log", "-p", "HEAD") and "Bad" not in git(kb.root, "log", "HEAD")
    assert [v.message for v in kb.get_node_history("good")] == ["More", "Update Good", "Add Good"]
    assert bot.get_node_history("good") == kb.get_node_history("good")
    assert branches(kb.root) == ["main", "main-reviewed/bot"]


@pytest.mark.parametrize("nodes", [[], ["plan"]])
def test_accepting_merges_with_what_happened_meanwhile_and_can_be_undone(kb, bot, nodes):
    bot.update_node("plan", replace=("one", "ONE"), **BOT)
    bot.create_node("Lesson", **BOT)
    kb.move_node("plan", "plans/next.md")
    file = kb.root / "plans/next.md"
    file.write_text(file.read_text().replace("three", "THREE"))
    kb.accept("bot", nodes)
    assert kb.get_node("plans/next.md").content.split() == ["ONE", "two", "THREE"]
    kb.undo()
    assert kb.get_node("plan").content.split() == ["one", "two", "THREE"] and titles(kb) == ["Plan"]


def test_a_conflict_is_shown_before_and_keeps_both_readings(kb, bot):
    bot.update_node("plan", replace=("two", "zwei"), **BOT)
    kb.update_node("plan", replace=("two", "deux"))
    assert kb.review("bot")[0].conflict
    (plan,) = kb.accept("bot")
    assert plan.conflict and "zwei" in plan.content and "deux" in plan.content


def test_a_rejection_reaches_the_writer_once_and_can_be_taken_back(kb, bot, opened):
    bot.create_node("Lesson", "Never deploy.", message="It broke", **BOT)
    bot.move_node("plan", "old.md", **BOT)
    head = git(kb.root, "rev-parse", "HEAD")
    assert [each.created_by for each in kb.reject("bot", message="We do deploy")] == ["agent:bot"] * 2
    assert kb.review() == [] and git(kb.root, "rev-parse", "HEAD") == head
    assert [node.path for node in bot.list_nodes()] == ["plan.md"]
    assert bot.heard == ['user rejected what was proposed for "Lesson", "Plan": We do deploy']
    again = opened(kb.root, propose="bot")
    again.create_node("Other", **BOT)
    assert again.heard == []
    assert len(kb.reopen("bot")) == 2 and kb.rejections() == []
    with pytest.raises(ProposalNotFound):
        kb.reopen("bot")
    assert kb.review("bot")[0].reasons == ["It broke"]
    kb.accept("bot")
    assert kb.get_node("lesson").created_by == "agent:bot"
    assert [each.change for each in kb.get_node_history("old.md")] == ["renamed", "created"]


def test_a_writer_can_take_back_its_own_proposed_change(kb, bot):
    deletion = bot.delete_node("plan", **BOT)
    bot.undo(deletion.commit, **BOT)
    assert bot.get_node("plan").path == "plan.md" and kb.review() == []


def test_changes_that_share_a_path_go_together(kb, bot):
    bot.move_node("plan", "old.md", **BOT)
    bot.create_node("Fresh", "new", path="plan.md", **BOT)
    with pytest.raises(InvalidInput, match="needs the path plan"):
        kb.accept("bot", "fresh")
    with pytest.raises(NodeNotFound):
        kb.accept("bot", "nothing")
    kb.accept("bot")
    assert {node.path: node.title for node in kb.list_nodes()} == {"old.md": "Plan", "plan.md": "Fresh"}


def test_a_proposal_that_grew_since_it_was_read_is_not_accepted(kb, bot):
    bot.create_node("Seen", **BOT)
    (seen,) = kb.proposals()
    bot.create_node("Unseen", **BOT)
    with pytest.raises(WriteRefused, match="has changed"):
        kb.accept("bot", expected_commit=seen.commit)


def test_only_the_nodes_that_review_shows_are_accepted(kb):
    git(kb.root, "switch", "-qc", "main-proposals/outside")
    commit(kb.root, {"note.md": "Text.\n", ".gitattributes": "* filter=other\n"})
    git(kb.root, "switch", "-q", "main")
    assert [each.path for each in kb.accept("outside")] == ["note.md"]
    assert ".gitattributes" not in git(kb.root, "log", "--stat", "HEAD")


def test_a_proposing_writer_cannot_decide_or_purge(kb, bot):
    bot.create_node("Lesson", **BOT)
    for attempt in (lambda: bot.accept("bot"), lambda: bot.reject("bot"), lambda: bot.purge("plan")):
        with pytest.raises(WriteRefused):
            attempt()


@pytest.mark.parametrize("name", ["agent:claude code", "ci/run..7", "x.lock", "main", "-n", "会話"])
def test_any_printable_name_works(kb, opened, name):
    opened(kb.root, propose=name).create_node("Lesson")
    assert [each.name for each in kb.review()] == [name]
    before = datetime.now(UTC)
    assert kb.accept(name)[0].valid_from > before


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 300])
def test_a_bad_name_is_refused(kb, name):
    with pytest.raises(InvalidInput):
        Cortex.open(kb.root, propose=name)


def test_a_folder_limit_holds_in_a_proposal(kb, bot, opened):
    scoped = opened(kb.root, propose="scoped", folder="agents")
    scoped.create_node("Mine", **BOT)
    kb.create_node("Private")
    bot.create_node("Elsewhere", **BOT)
    assert titles(scoped) == ["Mine"] and [each.name for each in scoped.proposals()] == ["scoped"]
    kb.accept("scoped")
    assert titles(kb) == ["Mine", "Plan", "Private"]


def test_an_embedded_bases_proposal_keeps_the_code(repo, opened):
    commit(repo, {"code.py": "1\n"})
    kb = opened(Cortex.prepare(repo / "memory", embed=True).root)
    bot = opened(kb.root, propose="bot")
    bot.create_node("One", **BOT)
    commit(repo, {"code.py": "2\n"})
    bot.create_node("Two", **BOT)
    assert git(repo, "show", "main-memory-proposals/bot:code.py") == "2"
    kb.accept("bot", "two")
    assert titles(kb) == ["Two"] and git(repo, "show", "HEAD:code.py") == "2"


@pytest.mark.parametrize("rejected", [False, True])
@pytest.mark.parametrize("what", [{"node": "leak"}, {"text": "hunter2hunter2"}])
def test_purge_reaches_proposals(kb, bot, rejected, what):
    bot.create_node("Leak", "hunter2hunter2", path="leak.md", **BOT)
    bot.create_node("Fine", **BOT)
    kb.create_node("Other", "Stays.", path="other.md")
    kb.review()
    if rejected:
        kb.reject("bot", "leak")
    assert kb.purge(**what).found
    assert b"hunter2" not in git_bytes(kb.root, "cat-file", "--batch", "--batch-all-objects")
    assert "Fine" in titles(bot) and not bot.query("hunter2hunter2")
    kb.accept("bot", "fine")
    assert titles(kb) == ["Fine", "Other", "Plan"]


def test_the_commands(kb, bot):
    def cortex(*words):
        command = [sys.executable, "-m", "cortex_git", "-C", kb.root, *words, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    bot.create_node("One", **BOT)
    bot.create_node("Two", **BOT)
    assert cortex("review")[0].keys() >= {"name", "created_by", "since", "nodes"}
    assert cortex("review", "bot")[0].keys() >= {"patch", "fields", "reasons"}
    assert [each["title"] for each in cortex("accept", "bot", "one")] == ["One"]
    assert [each["title"] for each in cortex("reject", "bot", "-m", "No")] == ["Two"]
    assert cortex("review", "--rejected")[0]["reason"] == "No"


@pytest.mark.parametrize("damaged", [False, True])
def test_a_new_writers_index_starts_from_the_bases_and_shows_no_other_proposal(kb, bot, opened, damaged):
    bot.create_node("Unreviewed", "Zebra", **BOT)
    assert kb.review("bot") and kb.query("one", ever=True)
    kb.close()
    if damaged:
        (kb.root / ".git/cortex/index.sqlite").write_bytes(b"not a database" * 1000)
    other = opened(kb.root, propose="other")
    other.create_node("Own", "Zebra")
    assert titles(other) == ["Own", "Plan"]
    assert [hit.title for hit in other.query("zebra", ever=True)] == ["Own"]


def test_a_name_that_a_proposed_merge_hands_on_means_the_node_that_has_it_now(kb, bot):
    kb.create_node("Roadmap", "four")
    bot.merge_nodes("Roadmap", "Plan", **BOT)
    assert [(each.title, each.change) for each in kb.reject("bot", "Roadmap")] == [("Roadmap", "deleted")]
    assert kb.proposals()[0].titles == ["Plan"]
