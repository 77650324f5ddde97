"""Ending the conflicts that a merge left in a node."""

from __future__ import annotations

from typing import Unpack

from cortex_git.errors import InvalidInput
from cortex_git.index import names
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.merge import resolved
from cortex_git.operations.edit import titled, write_one
from cortex_git.operations.write import Plan, labelled
from cortex_git.options import WriteOptions
from cortex_git.store import Store


def resolve(store: Store, node: NodeName, keep: str = "both", **options: Unpack[WriteOptions]) -> NodeVersion:
    """End a node's conflicts by keeping the "older" side, the "newer" or "both".

    Gives the Node, or its deletion if that is what the chosen side did.
    """
    if keep not in ("older", "newer", "both"):
        raise InvalidInput(f"{keep!r} is no side to keep", "choose older, newer or both")

    def plan(view: View) -> tuple[str, Plan]:
        row = names.existing(view, node)
        return row.path, Plan(
            {row.path: resolved(view.data(row), keep)}, titled(labelled(**options), "Resolve", row.title)
        )

    return write_one(store, plan)
