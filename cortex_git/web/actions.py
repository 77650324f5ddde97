"""The writes that `browse --write` offers. Each is shown first, and made only if it would still do just that."""

import hashlib
import json
from collections.abc import Callable
from typing import NamedTuple

from cortex_git import Cortex
from cortex_git.errors import WriteRefused
from cortex_git.model import NodeDiff, to_json
from cortex_git.web import diffs, shell
from cortex_git.web.answers.parts import Answer, run_of
from cortex_git.web.answers.proposals import proposed

_MOST_LINES = 2000
_MOST_DRAWN = 50


class Action(NamedTuple):
    """What a write would change in each node, and the function that makes it."""

    changes: list[NodeDiff]
    perform: Callable[[], object]


def restore(kb: Cortex, node: str, commit: str | None = None, at: str | None = None) -> Action:
    """Bring back a node's version of a commit or of a time."""
    return Action([kb.diff_restore(node, commit, at=at)], lambda: kb.restore_node(node, commit, at=at))


def undo(kb: Cortex, commit: str, skip_conflicts: str = "") -> Action:
    """Take back the run that a commit belongs to."""
    chosen, skips = shell.choice(run_of(kb, commit)), bool(skip_conflicts)
    return Action(
        kb.diff_undo(**chosen, skip_conflicts=skips), lambda: kb.undo(**chosen, skip_conflicts=skips)
    )


def resolve(kb: Cortex, node: str, keep: str) -> Action:
    """End a node's conflicts, keeping the "older" reading, the "newer" or "both"."""
    return Action([kb.diff_resolve(node, keep)], lambda: kb.resolve(node, keep))


def accept(kb: Cortex, name: str, node: str | None = None) -> Action:
    """Accept a proposal, or its change to one node."""
    changes, tip = proposed(kb, name, node)
    return Action(changes, lambda: kb.accept(name, node or (), expected_commit=tip))


def reject(kb: Cortex, name: str, node: str | None = None, reason: str | None = None) -> Action:
    """Reject a proposal, or its change to one node. The action's changes are those that the base is spared."""
    changes, tip = proposed(kb, name, node)
    return Action(changes, lambda: kb.reject(name, node or (), expected_commit=tip, message=reason))


BY_NAME: dict[str, Callable[..., Action]] = {
    each.__name__: each for each in (restore, undo, resolve, accept, reject)
}


def preview(kb: Cortex, plan: Callable[[], Action]) -> Answer:
    """Return what an action would change, and the `seal` that `perform` needs to make it."""
    with kb.locked():
        changes = plan().changes
        seal = _seal(kb, changes)
    return {
        "items": [diffs.drawn(each, _MOST_LINES) for each in changes[:_MOST_DRAWN]],
        "others": list(map(diffs.summary, changes[_MOST_DRAWN:])),
        "seal": seal,
    }


def perform(kb: Cortex, plan: Callable[[], Action], seal: str) -> Answer:
    """Make an action's write, unless there has been a commit since its preview or it would now change otherwise."""
    with kb.locked():
        action = plan()
        if seal != _seal(kb, action.changes):
            raise WriteRefused(
                "the base has changed since this was shown, so nothing was written", "look at it again"
            )
        action.perform()
    return {}


def _seal(kb: Cortex, changes: list[NodeDiff]) -> str:
    return hashlib.sha256(json.dumps([kb.position().head, to_json(changes)]).encode()).hexdigest()
