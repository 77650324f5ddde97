"""Ending the conflicts that a merge left in a node."""

from __future__ import annotations

from cortex_git.errors import InvalidInput
from cortex_git.index import names
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.merge import resolved
from cortex_git.operations import changing
from cortex_git.storage.trailers import Message
from cortex_git.store import Store


def resolve(store: Store, name: str, keep: str, message: Message) -> NodeVersion:
    if keep not in ("older", "newer", "both"):
        raise InvalidInput(f"{keep!r} is no side to keep", "choose older, newer or both")

    def look(view: View) -> tuple[Row, bytes | None]:
        row = names.existing(view, name)
        return row, resolved(view.data(row), keep)

    row, data = store.read(look)
    path, message = f"./{row.path}", changing.titled(message, "Resolve", row.title)
    if data is None:
        return changing.delete(store, path, expected=row.number, message=message)
    return changing.update(store, path, lambda _: data, expected=row.number, date=None, message=message)
