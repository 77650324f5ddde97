"""`restore`: giving a node the bytes of one of its old versions again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Unpack

from cortex_git import when
from cortex_git.errors import InvalidInput, VersionNotFound
from cortex_git.hints import Command, Hint
from cortex_git.index import names
from cortex_git.index.moment import Instant
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import Node
from cortex_git.operations.edit import write_node
from cortex_git.operations.links.revive import Revival
from cortex_git.operations.placing import is_taken, path_beside
from cortex_git.operations.write import Plan, labelled, one_line
from cortex_git.options import WriteOptions
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store


def restore_node(
    store: Store,
    node: NodeName,
    version: int | str | None = None,
    *,
    at: when.When | None = None,
    **options: Unpack[WriteOptions],
) -> Node:
    """Add a version with an old one's bytes. A deleted node needs neither `version` nor `at`.

    Its links follow the files that have moved since, and its attachments that are gone come back with it.
    """
    return write_node(store, restore_planner(store, node, version, at, labelled(**options)))


def restore_planner(
    store: Store, node: NodeName, version: int | str | None, at: when.When | None, message: Message
) -> Callable[[View], tuple[str, Plan]]:
    """Return the question that plans a restore, as `write_one` takes it."""

    if version is not None and at is not None:
        raise InvalidInput("a version and a time were both given", "give one of them")

    def plan(view: View) -> tuple[str, Plan]:
        last, moment = names.with_history(view, node), view.moment(at)
        if at is not None:
            old = names.existing_version(view, last, moment)
        else:
            if version is None and last.live:
                raise InvalidInput(
                    "no version was given",
                    Hint(Command("history", node=last.id), " lists those to choose from"),
                )
            old = names.version(view, last, version if version is not None else last.made_from or 1)
        old = restorable(old)
        # A living node stays where it is, and a deleted one returns to its place.
        target = last.path
        if not last.live and is_taken(view, store, target):
            target = path_beside(view, store, target, last.id)
        revival = Revival(store, view, old, target, moment.until if isinstance(moment, Instant) else None)
        view.notices += (f"brought back {path} too" for path in revival.attachments)
        ours = view.numbered(last.node, old.number) == old
        source = f"version {old.number}" if ours else f"commit {(old.commit or '')[:10]}"
        if old.blend:
            source = f"how it read at {moment}"
        subject = message.text or f"Restore {one_line(old.title)} to {source}"
        label = message._replace(text=subject, restores=True, nodes={target: last.derived_id})
        return target, Plan({target: revival.data, **revival.attachments}, label, exact=True)

    return plan


def restorable(old: Row) -> Row:
    """Return an old version, unless it has no text that could be restored."""
    if old.blend and old.conflict:
        raise VersionNotFound(
            f'two machines had changed the same part of "{old.title}" at that time, and had not synced yet',
            Hint(Command("history", node=old.id), " lists both versions; restore one of them by its number"),
        )
    return names.with_text(old)
