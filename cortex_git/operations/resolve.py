"""Ending the conflicts that a merge left in a node."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Unpack

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index import names, queries
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.conflicts import Segment
from cortex_git.notes.merge import resolved
from cortex_git.operations.edit import titled, write_one
from cortex_git.operations.write import Plan, labelled
from cortex_git.options import WriteOptions
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store


def resolve(
    store: Store, node: NodeName, keep: str | None = None, **options: Unpack[WriteOptions]
) -> NodeVersion:
    """End a node's conflicts by keeping the "older" side, the "newer" or "both". None is chosen for the caller.

    Gives the Node, or its deletion if that is what the chosen side did.
    """
    return write_one(store, resolve_planner(node, keep, labelled(**options)))


def resolve_planner(node: NodeName, keep: str | None, message: Message) -> Callable[[View], tuple[str, Plan]]:
    """Return the question that plans how a node's conflicts end, as `write_one` takes it."""
    if keep not in ("older", "newer", "both", None):
        raise InvalidInput(f"{keep!r} is no side to keep", "choose older, newer or both")

    def plan(view: View) -> tuple[str, Plan]:
        row = names.existing(view, node)
        if keep is None and row.conflict:
            raise InvalidInput(
                f'"{row.title}" has two readings, and which to keep was not said',
                Hint(
                    Command("show", node=row.id),
                    " shows them; then edit it, or run ",
                    Command("resolve", "--keep older|newer|both", node=row.id),
                ),
            )
        data = resolved(view.data(row), keep or "both", partial(_by_age, view, row))
        return row.path, Plan({row.path: data}, titled(message, "Resolve", row.title))

    return plan


def _by_age(view: View, row: Row, conflict: Segment) -> tuple[bytes, bytes]:
    """Return a conflict's readings, the older first. Git's own markers say only whose each was, so ask history."""
    assert conflict.readings
    first, second = conflict.readings
    if conflict.is_dated:
        return first, second
    for version in queries.history(view, row.node, row.number - 1):
        data = b"\n" + view.data(version).replace(b"\r\n", b"\n") + b"\n"
        if version.live and not (version.conflict and conflict.text.replace(b"\r\n", b"\n") in data):
            held = [each for each in (first, second) if b"\n" + each.replace(b"\r\n", b"\n") in data]
            # One reading may be a part of the other, or empty.
            if held:
                return (second, first) if max(held, key=len) == first else (first, second)
    raise InvalidInput(
        f'history does not tell which side of a conflict in "{row.title}" is the older',
        "edit the file, or keep both",
    )
