"""The answers about changes that wait for review."""

from cortex_git import Cortex
from cortex_git.web import diffs, shell
from cortex_git.web.answers.parts import MOST_LINES, PAGE, Answer, number


def proposals(kb: Cortex) -> Answer:
    return {"items": kb.proposals()}


def proposal(kb: Cortex, name: str, page: str = "0") -> Answer:
    """A page of what accepting a proposal would change, and the offers to accept and to reject it."""
    found, start = kb.diff_proposal(name), PAGE * number(page)
    return {
        "items": [diffs.drawn(each, MOST_LINES) for each in found[start : start + PAGE]],
        "count": len(found),
        "more": len(found) > start + PAGE,
        "accept": shell.decide(kb.root, "accept", name),
        "reject": shell.decide(kb.root, "reject", name),
    }
