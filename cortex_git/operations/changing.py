"""Adding, updating, deleting and restoring one node."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from cortex_git import when
from cortex_git.errors import InvalidInput, InvalidPath, InvalidTime, StaleVersion, VersionNotFound
from cortex_git.index import names
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import Node, NodeVersion
from cortex_git.notes import naming
from cortex_git.notes.parse import decode, parse
from cortex_git.operations import writing
from cortex_git.operations.writing import Plan, Write, one_line
from cortex_git.storage.trailers import Message
from cortex_git.store import Store

Record = TypeVar("Record", bound=NodeVersion)

_EARLIEST = -62_104_000_000 * 1_000_000


def create(
    store: Store,
    title: str,
    render: Callable[[str], bytes],
    *,
    path: str | None,
    folder: str | None,
    date: when.When | None,
    message: Message,
) -> Node:
    """Add a node whose bytes `render` makes from its new id."""
    node_id = naming.new_id()
    data = render(node_id)
    time = _date(date, None)
    notice = None

    def plan(view: View) -> tuple[str, Plan]:
        nonlocal notice
        if path is None or path.endswith(("/", os.sep)) or os.path.isdir(store.location.root / path):
            target = new_path(view, store, title, node_id, path or folder, time or when.now())
        else:
            target = inside(store, path if naming.is_node(posixpath.basename(path)) else f"{path}.md")
            naming.check_path(target)
            if is_taken(view, store, target):
                raise InvalidPath(
                    f"{target} exists already", "change it with `cortex update`, or choose another path"
                )
        # Otherwise it would continue a deleted node that had this path and no id.
        nodes = {target: naming.new_id()} if names.lineages_at(view, target) else {}
        if store.is_heard:
            from cortex_git.operations.search.related import near_duplicate_notice

            note = parse(data)
            notice = near_duplicate_notice(view, note.title or title, decode(data[note.body_start :]))
        return target, Plan({target: data}, titled(message, "Add", title)._replace(time=time, nodes=nodes))

    node = write_one(store, plan, Node)
    if notice:
        store.notify(notice)
    return node


def update(
    store: Store,
    name: str,
    change: Callable[[bytes], bytes],
    *,
    expected: int | str | None,
    date: when.When | None,
    message: Message,
) -> Node:
    """Replace a node's bytes with what `change` makes of them."""

    def plan(view: View) -> tuple[str, Plan]:
        row = current(view, name, expected)
        labelled = titled(message, "Update", row.title)._replace(time=_date(date, row))
        return row.path, Plan({row.path: change(view.data(row))}, labelled)

    return write_one(store, plan, Node)


def edit(store: Store, name: str, editor: Callable[[bytes], bytes], message: Message) -> Node:
    """Let `editor` take its time over a node, with no lock held."""

    def opened(view: View) -> tuple[Row, bytes]:
        row = names.existing(view, name)
        return row, view.data(row)

    # Asked as a write, so that a base which takes none says so before anything is typed.
    row, before = writing.run(store, lambda write: write.ask(opened))
    after = editor(before)

    def replace(now: bytes) -> bytes:
        if now not in (before, after) and after != before:
            raise StaleVersion(
                f'"{row.title}" was changed while you edited it', "edit it again", row.number + 1
            )
        return now if after == before else after

    return update(
        store, row.derived_id if row.commit else row.path, replace, expected=None, date=None, message=message
    )


def delete(store: Store, name: str, *, expected: int | str | None, message: Message) -> NodeVersion:
    def plan(view: View) -> tuple[str, Plan]:
        row = current(view, name, expected)
        return row.path, Plan({row.path: None}, titled(message, "Delete", row.title))

    return write_one(store, plan, NodeVersion)


def restore(
    store: Store, name: str, version: int | str | None, at: when.When | None, message: Message
) -> Node:
    """Give a node an old version's bytes. A living node stays where it is, and a deleted one returns to its place."""
    if version is not None and at is not None:
        raise InvalidInput("a version and a time were both given", "give one of them")

    def plan(view: View) -> tuple[str, Plan]:
        last = names.find(view, name)
        if at is not None:
            old = names.existing_version(view, last, view.moment(at))
        else:
            if version is None and last.live:
                raise InvalidInput(
                    "no version was given", f"`cortex history {last.id}` lists those to choose from"
                )
            old = names.version(view, last, version if version is not None else last.made_from or 1)
        if not old.live:
            raise VersionNotFound(
                f'version {old.number} of "{old.title}" is its deletion',
                f"version {old.made_from} has its last text",
            )
        if old.blend and old.conflict:
            raise VersionNotFound(
                f'two machines had changed the same part of "{old.title}" at that time, and had not synced yet',
                f"`cortex history {last.id}` lists both versions; restore one of them by its number",
            )
        target = last.path
        if not last.live and is_taken(view, store, target):
            target = suffixed(view, store, target, last.id)
        if posixpath.dirname(target) != posixpath.dirname(old.path) and b"](" in view.data(old):
            view.notices.append(
                f"that version lay at {old.path}, so its relative links may now lead elsewhere"
            )
        ours = view.numbered(last.node, old.number) == old
        source = f"version {old.number}" if ours else f"commit {(old.commit or '')[:10]}"
        if old.blend:
            source = f"how it read at {view.moment(at)}"
        subject = message.text or f"Restore {one_line(old.title)} to {source}"
        label = message._replace(text=subject, restores=True, nodes={target: last.derived_id})
        return target, Plan({target: view.data(old)}, label, exact=True)

    return write_one(store, plan, Node)


def record(store: Store, message: Message, *, deletions: bool) -> list[NodeVersion]:
    def action(write: Write) -> list[NodeVersion]:
        commit = write.record(message, deletions=deletions, staged=True)
        if held := len(write.ask(View.pending)):
            store.notify(f"{held} deletions were left pending; `cortex record --deletions` records them")
        return write.ask(lambda view: view.versions(view.made_by(commit)))

    return writing.run(store, action)


def write_one(store: Store, planner: Callable[[View], tuple[str, Plan]], kind: type[Record]) -> Record:
    """Commit a plan, and give the version that it made at the path that comes with it."""

    def action(write: Write) -> Record:
        path, plan = write.ask(planner)
        commit = write.apply(plan)
        if commit is None:
            store.notify("nothing changed, so no version was made")

        def result(view: View) -> Record:
            made = [row for row in view.made_by(commit) if row.path == path]
            return view.record(
                max(made, key=lambda row: row.live) if made else names.existing(view, f"./{path}"), kind
            )

        return write.ask(result)

    return writing.run(store, action)


def current(view: View, name: str, expected: int | str | None) -> Row:
    """The node as it is now, which must be the version that the writer last saw if one is given."""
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
            f"read it again with `cortex show {row.id}`, and expect version {row.number}",
            row.number,
        )
    return row


def titled(message: Message, verb: str, title: str) -> Message:
    return message._replace(text=message.text.strip() or f"{verb} {one_line(title)}")


def _date(date: when.When | None, row: Row | None) -> int | None:
    """The instant to which a write is backdated."""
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


def inside(store: Store, path: str) -> str:
    """A path as typed, made relative to the base if it is absolute and in it."""
    typed = Path(os.path.normpath(path))
    if typed.is_absolute():
        # The base itself may lie behind a symlink, though nothing in it may.
        above = next(
            (each for each in (typed, *typed.parents) if each.resolve() == store.location.root), None
        )
        typed = typed.relative_to(above) if above else typed
    return typed.as_posix()


def new_path(view: View, store: Store, title: str, node_id: str, folder: str | None, time: int) -> str:
    settings = store.location.settings()
    if folder is None and store.location.scope:
        folder = store.location.scope
    elif folder is None:
        day = when.to_datetime(time).astimezone()
        folder = settings.folder
        for mark, number in (("%Y", f"{day.year:04}"), ("%m", f"{day.month:02}"), ("%d", f"{day.day:02}")):
            folder = folder.replace(mark, number)
    name = naming.file_stem(title, by_title=settings.names == "title")
    path = inside(store, os.path.join(folder, f"{name}.md"))
    naming.check_path(path)
    return suffixed(view, store, path, node_id) if is_taken(view, store, path) else path


def suffixed(view: View, store: Store, path: str, node_id: str) -> str:
    """A free path beside one that is taken."""
    start, extension = posixpath.splitext(path)
    path = f"{start}-{naming.file_stem(node_id, by_title=False)[:24]}{extension}"
    return suffixed(view, store, path, naming.new_id()) if is_taken(view, store, path) else path


def is_taken(view: View, store: Store, path: str) -> bool:
    writing.check_scope(store, path)
    return bool(names.at_path(view, path)) or os.path.lexists(store.location.root / path)
