"""`add`, `update`, `edit` and `delete`, and what other writes of one node share."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Unpack, cast

from cortex_git import when
from cortex_git.errors import InvalidPath, InvalidTime, NodeNotFound, StaleVersion, VersionNotFound
from cortex_git.hints import Command, Hint, listed
from cortex_git.index import names
from cortex_git.index.moment import PRESENT
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import Node, NodeVersion
from cortex_git.notes import truth
from cortex_git.notes.parse import decode, parse, tag_name
from cortex_git.notes.paths import check_path, is_node, key, new_id
from cortex_git.operations.placing import is_taken, new_path
from cortex_git.operations.write import Plan, Write, labelled, one_line, run_write
from cortex_git.options import WriteOptions
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store

_EARLIEST = -62_104_000_000 * 1_000_000


def create_node(
    store: Store,
    title: str,
    content: str = "",
    *,
    tags: Sequence[str] = (),
    status: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    path: str | os.PathLike[str] | None = None,
    folder: str | None = None,
    date: when.When | None = None,
    true_from: when.When | None = None,
    true_until: when.When | None = None,
    **options: Unpack[WriteOptions],
) -> Node:
    """Add a node at `path`, in `folder`, or where the base keeps new ones. `date` backdates it."""
    from cortex_git.notes.edit import render

    message, node_id = labelled(**options), new_id()
    data = render(id=node_id, title=title, content=content, tags=tags, status=status, metadata=metadata or {})
    data = truth.dated(data, true_from, true_until)
    path = None if path is None else os.fspath(path)
    time = backdated(date, None)
    notice = None

    def plan(view: View) -> tuple[str, Plan]:
        nonlocal notice
        if path is None or path.endswith(("/", os.sep)) or os.path.isdir(store.location.root / path):
            target = new_path(view, store, title, node_id, path or folder, time or when.now())
        else:
            target = store.location.relative(path if is_node(posixpath.basename(path)) else f"{path}.md")
            check_path(target)
            target = store.tree.twins.for_new_file(target)
            if is_taken(view, store, target):
                raise InvalidPath(
                    f"{target} exists already",
                    Hint("change it with ", Command("update"), ", or choose another path"),
                )
        # Otherwise it would continue a deleted node that had this path and no id.
        nodes = {target: new_id()} if names.lineages_at(view, target) else {}
        if store.is_heard:
            from cortex_git.operations.related import near_duplicate_notice

            note = parse(data)
            notice = near_duplicate_notice(view, note.title or title, decode(data[note.body_start :]))
        return target, Plan({target: data}, titled(message, "Add", title)._replace(time=time, nodes=nodes))

    node = write_node(store, plan)
    if notice:
        store.notify(notice)
    return node


def update_node(
    store: Store,
    node: NodeName,
    *,
    title: str | None = None,
    content: str | None = None,
    append: str | None = None,
    replace: tuple[str, str] | None = None,
    tags: Sequence[str] | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    status: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    unset: Sequence[str] = (),
    expected_version: int | str | None = None,
    date: when.When | None = None,
    true_from: when.When | None = None,
    true_until: when.When | None = None,
    **options: Unpack[WriteOptions],
) -> Node:
    """Change what is named and no other byte. `metadata` sets its keys, and an empty `status` removes it."""
    from cortex_git.notes.edit import Edit, apply
    from cortex_git.storage.tool_signs import tool_of

    edit = Edit(
        title=title,
        content=content,
        append=append,
        replace=replace,
        tags=tags,
        add_tags=add_tags,
        remove_tags=remove_tags,
        status=status,
        metadata=metadata or {},
        unset=unset,
        tool=tool_of(store.location),
    )

    def change(data: bytes) -> bytes:
        return truth.dated(apply(data, edit), true_from, true_until)

    updated = rewrite_node(store, node, change, labelled(**options), expected=expected_version, date=date)
    for notice in tags_left({updated.path: updated.raw}, remove_tags) if remove_tags else ():
        store.notify(notice)
    return updated


def tags_left(files: Mapping[str, bytes], removed: Sequence[str]) -> Iterator[str]:
    """Yield a notice for each tag that was removed from the fields of these files, and is still in their text."""
    from cortex_git.notes.retag import inline_tags

    held = {path: set(map(key, inline_tags(data))) for path, data in files.items()} if removed else {}
    for tag in map(tag_name, removed):
        if paths := [path for path, tags in held.items() if key(tag) in tags]:
            yield f"#{tag} is still written in the text of {listed(paths)}, and so is still a tag there"


def rewrite_node(
    store: Store,
    name: NodeName,
    change: Callable[[bytes], bytes],
    message: Message,
    *,
    expected: int | str | None = None,
    date: when.When | None = None,
) -> Node:
    """Commit what `change` makes of a node's bytes, if the node is at the `expected` version. Returns the new one."""

    def plan(view: View) -> tuple[str, Plan]:
        row = current(view, name, expected)
        dated = titled(message, "Update", row.title)._replace(time=backdated(date, row))
        return row.path, Plan({row.path: change(view.data(row))}, dated)

    return write_node(store, plan)


def edit_node(
    store: Store, node: NodeName, editor: Callable[[bytes], bytes], **options: Unpack[WriteOptions]
) -> Node:
    """Commit what `editor` makes of the file's bytes, unless the node changed meanwhile."""
    message = labelled(**options)

    def opened(view: View) -> tuple[Row, bytes]:
        row = names.existing(view, node)
        return row, view.data(row)

    # Asked as a write, so that a base which takes none says so before anything is typed.
    row, before = run_write(store, lambda write: write.ask(opened))
    after = editor(before)

    def replace(now: bytes) -> bytes:
        if now not in (before, after) and after != before:
            raise StaleVersion(
                f'"{row.title}" was changed while you edited it', "edit it again", row.number + 1
            )
        return now if after == before else after

    return rewrite_node(store, row.derived_id if row.commit else row.path, replace, message)


def delete_node(
    store: Store,
    node: NodeName,
    *,
    expected_version: int | str | None = None,
    **options: Unpack[WriteOptions],
) -> NodeVersion:
    """Remove the node's file. Its history stays, and the deletion is its last version."""
    message, sources = labelled(**options), list[str]()

    def plan(view: View) -> tuple[str, Plan]:
        row = names.beyond_doubt(view, node, current(view, node, expected_version))
        # Whoever deletes a duplicate after merging it does not mean the node that now has both texts.
        if (old := names.with_history(view, node)).node != row.node:
            raise NodeNotFound(
                f'"{old.title}" is gone already, since it was merged into "{row.title}"',
                Hint("to delete that one, run ", Command("delete", node=row.id)),
            )
        sources[:] = _linking_to(view, row) if store.is_heard else []
        return row.path, Plan({row.path: None}, titled(message, "Delete", row.title))

    gone = write_one(store, plan)
    if sources:
        store.notify(f"that breaks the links to it in {listed(sources)}")
    return gone


def _linking_to(view: View, row: Row) -> list[str]:
    """Return the paths of the other nodes that link to this one."""
    from cortex_git.index.links import Resolver

    resolver = Resolver(view, PRESENT)
    return sorted({edge.source.path for edge in resolver.incoming([resolver.end_of(row)])} - {row.path})


def write_one(store: Store, planner: Callable[[View], tuple[str, Plan]]) -> NodeVersion:
    """Commit the plan that `planner` returns with a path, and return the version at that path afterwards.

    The planner is a question, and may be called more than once.
    """

    def action(write: Write) -> NodeVersion:
        path, plan = write.ask(planner)
        commit = write.apply(plan)
        if commit is None:
            store.notify("nothing changed, so no version was made")

        def result(view: View) -> NodeVersion:
            made = [row for row in view.made_by(commit) if row.path == path]
            row = max(made, key=lambda row: row.live) if made else names.existing(view, f"./{path}")
            return view.record(row, Node if row.live else NodeVersion)

        return write.ask(result)

    return run_write(store, action)


def write_node(store: Store, planner: Callable[[View], tuple[str, Plan]]) -> Node:
    """Do what `write_one` does, for a plan that leaves a node at the path."""
    return cast(Node, write_one(store, planner))


def current(view: View, name: NodeName, expected: int | str | None) -> Row:
    """Return a node's current version. Raises `StaleVersion` if `expected` names another."""
    row = names.existing(view, name)
    if expected is None:
        return row
    try:
        seen = names.version(view, row, expected).event
    except VersionNotFound:
        seen = None
    if seen != row.event:
        raise StaleVersion(
            f'"{row.title}" is at version {row.number}, not {expected}',
            Hint("read it again with ", Command("show", node=row.id), f", and expect version {row.number}"),
            row.number,
        )
    return row


def titled(message: Message, verb: str, title: str) -> Message:
    """Return the message, with a subject such as "Update Plan" if the writer gave no text."""
    return message._replace(text=message.text.strip() or f"{verb} {one_line(title)}")


def backdated(date: when.When | None, row: Row | None) -> int | None:
    """Check a typed `date`, and return the instant to which the write is backdated. `row` is the version that it
    follows.
    """
    if date is None:
        return None
    if (period := when.parse(date)) is None:
        raise InvalidTime(f'"{date}" is no time', 'try 2024-01-15, "2024-01-15 09:30" or "3 days ago"')
    if period.start > when.now():
        raise InvalidTime(f"{when.local(period.start)} is in the future", "give a time that has passed")
    if period.start < _EARLIEST:
        raise InvalidTime(f'"{date}" is too long ago', "give a time after the year 1")
    if row and period.end < row.valid_from:
        raise InvalidTime(
            f'{when.local(period.start)} is before the current version of "{row.title}"',
            f"give a time after {when.local(row.valid_from, seconds=True)}",
        )
    return max(period.start, row.valid_from) if row else period.start
