"""The answers about changes that wait for review."""

from cortex_git import Cortex
from cortex_git.model import NodeDiff
from cortex_git.web import diffs, shell
from cortex_git.web.answers.parts import MOST_LINES, PAGE, Answer, paged


def proposals(kb: Cortex) -> Answer:
    """The proposals that wait."""
    return {"items": kb.proposals()}


def proposed(kb: Cortex, name: str, node: str | None = None) -> tuple[list[NodeDiff], str | None]:
    """What a proposal would change, in all nodes or in one, and its last commit before that was read."""
    tip = next((each.commit for each in kb.proposals() if each.name == name), None)
    return [each for each in kb.diff_proposal(name) if node in (None, each.id)], tip


def proposal(kb: Cortex, name: str, page: str = "0") -> Answer:
    """A page of what accepting a proposal would change, and the offers to accept and to reject it."""
    found, tip = proposed(kb, name)
    return paged(found, page, PAGE, lambda each: diffs.drawn(each, MOST_LINES)) | {
        "accept": shell.decide(kb.root, "accept", name, tip),
        "reject": shell.decide(kb.root, "reject", name, tip),
    }
