"""Proposals under the repository's hooks, and the check for credentials."""

import os
import sys

import pytest

from cortex_git import HookRefused, SecretRefused
from tests.proposals.conftest import BOT, titles
from tests.support import git, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the hooks are for a POSIX shell")

TIDY = """
git diff --quiet || exit 2
for file in $(git diff --cached --name-only --diff-filter=d); do
    grep -qf private/banned "$file" && echo banned && exit 1
    tr -d '!' < "$file" > .git/tidy && cat .git/tidy > "$file" && git add "$file"
done
"""


def hook(root, name, script):
    write(root, f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
    (root / ".git/hooks" / name).chmod(0o755)


def test_hooks_judge_and_rewrite_a_proposal_without_touching_the_users_files(kb, bot):
    kb.create_node("Other", path="deep/other.md")
    write(kb.root, "private/banned", "zebra\n")
    hook(kb.root, "pre-commit", TIDY)
    before = os.stat(kb.root / "plan.md").st_ctime_ns
    assert bot.update_node("plan", append="four!", **BOT).content.split()[-1] == "four"
    assert bot.create_node("New", "Hello!", path="deep/er/new.md", **BOT).content.strip() == "Hello"
    with pytest.raises(HookRefused, match="banned"):
        bot.update_node("New", append="zebra", **BOT)
    bot.move_node("plan", "deep/", **BOT)
    assert os.stat(kb.root / "plan.md").st_ctime_ns == before
    assert git(kb.root, "status", "--porcelain") == "?? private/"


def test_a_save_made_while_a_hook_judges_a_proposal_stays(kb, bot):
    hook(kb.root, "pre-commit", f"echo saved >> '{kb.root}/plan.md'")
    assert "four" in bot.update_node("plan", append="four", **BOT).content
    assert (kb.root / "plan.md").read_text().split()[-2:] == ["three", "saved"]


def test_a_part_that_is_accepted_keeps_the_hooks_trailers(kb, bot):
    hook(kb.root, "commit-msg", 'echo "Signed-off-by: Test" >> "$1"')
    bot.create_node("Good", **BOT)
    bot.create_node("Bad", **BOT)
    (landed,) = kb.accept("bot", "Good")
    assert git(kb.root, "log", "-1", "--format=%(trailers:key=Signed-off-by)", landed.commit).strip()


def test_accepting_is_refused_by_a_hook_that_the_writer_did_not_have(kb, bot):
    bot.create_node("New", **BOT)
    hook(kb.root, "pre-commit", "exit 1")
    with pytest.raises(HookRefused):
        kb.accept("bot")
    assert titles(kb) == ["Plan"] and kb.accept("bot", no_verify=True)


def test_a_servers_token_cannot_be_proposed(kb, bot):
    with pytest.raises(SecretRefused, match="cortex token"):
        bot.create_node("Login", f"Bearer {kb.add_token('ci').token}", **BOT)
    assert kb.proposals() == []


def test_deciding_on_part_of_one_write_names_the_rest(kb, bot, opened):
    kb.create_node("Index", "[[plan]]")
    bot.move_node("plan", "roadmap.md", **BOT)
    reviewer = opened(kb.root)
    reviewer.accept("bot", "Plan")
    assert any('"Index"' in notice for notice in reviewer.heard)
