"""`mv`: renaming a node or a folder, in one commit with the links that it would break."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Unpack

from cortex_git.errors import AmbiguousNode, CortexError, InvalidPath, NodeNotFound
from cortex_git.hints import Command, Hint, counted, listed
from cortex_git.index import names, queries
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import Node, NodeVersion
from cortex_git.notes import canvas
from cortex_git.notes.paths import check_path, is_hidden, is_mdx, is_node, key
from cortex_git.operations.edit import titled
from cortex_git.operations.links import leftovers
from cortex_git.operations.links.redirect import Redirection
from cortex_git.operations.placing import is_taken, keeping_permissions
from cortex_git.operations.write import Plan, Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.storage.git.repository import REGULAR
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.worktree.files import walk
from cortex_git.store import Store


class _Move(NamedTuple):
    """The nodes that move, the new path of each file that does, and those of the folder if it is one."""

    rows: list[Row]
    paths: dict[str, str]
    subject: str
    folder: tuple[str, str] | None = None


def is_folder(view: View, name: str) -> bool:
    """Whether a name means a folder of nodes and not a node. One that ends in a slash always does."""
    if name.endswith(("/", os.sep)):
        return True
    folder = view.location.relative(name)
    if not queries.beneath(view, folder):
        return False
    with suppress(NodeNotFound):
        node = names.existing(view, name)
        raise AmbiguousNode(
            f'"{name}" names a folder and the node {node.path}',
            f"give {folder}/ for the folder, or the node's path",
        )
    return True


def move_node(store: Store, node: NodeName, path: str, **options: Unpack[WriteOptions]) -> Node:
    """Move a node to a path or into a folder, and rewrite in the same commit the links that would break."""
    path, message = os.fspath(path), labelled(**options)

    def choose(view: View, write: Write) -> _Move:
        row = names.existing(view, node)
        target = store.location.relative(path)
        if path.endswith(("/", os.sep)) or _is_directory(store, target):
            target = posixpath.normpath(f"{target}/{posixpath.basename(row.path)}")
        elif not is_node(posixpath.basename(target)):
            target += ".mdx" if is_mdx(row.path) else ".md"
        target = store.tree.twins.for_new_file(target)
        return _Move([row], {row.path: target}, f"{row.path} to {target}")

    def action(write: Write) -> Node:
        (target,) = _carry_out(write, path, choose, message)[0].paths.values()
        return write.ask(lambda view: view.record(names.existing(view, f"./{target}"), Node))

    return run_write(store, action)


def move_folder(store: Store, folder: str, path: str, **options: Unpack[WriteOptions]) -> list[NodeVersion]:
    """The same for a folder with its attachments. Gives every version that the commit made."""
    name, path, message = os.fspath(folder), os.fspath(path), labelled(**options)

    def choose(view: View, write: Write) -> _Move:
        old, new = store.location.relative(name), store.location.relative(path)
        if not (rows := queries.beneath(view, old)):
            raise NodeNotFound(
                f'no folder "{name}" holds nodes',
                Hint("give its path in the base, as ", Command("list"), " does"),
            )
        if _is_directory(store, new) and key(new) != key(old):
            new = posixpath.normpath(f"{new}/{posixpath.basename(old)}")
        new = store.tree.twins.for_new_file(new)
        if key(new).startswith(key(f"{old}/")):
            raise InvalidPath(f"{old} cannot be moved into itself", "choose a path outside it")
        others = [each for each in walk(store.location.root, f"{old}/") if _can_carry(write, each)]
        paths = {each: new + each[len(old) :] for each in (*(row.path for row in rows), *others)}
        return _Move(rows, paths, f"{old}/ to {new}/", (old, new))

    def action(write: Write) -> list[NodeVersion]:
        move, commit = _carry_out(write, path, choose, message)
        assert move.folder
        if commit and (left := list(walk(store.location.root, f"{move.folder[0]}/"))):
            store.notify(f"{listed(sorted(left), 1)} stayed: only nodes and plain, committed files are moved")
        return write.ask(lambda view: view.versions(view.made_by(commit)))

    return run_write(store, action)


def _is_directory(store: Store, path: str) -> bool:
    return os.path.isdir(store.location.root / path)


def _can_carry(write: Write, path: str) -> bool:
    """Whether a file that is no node can be moved without recording anything new or changing its kind."""
    if is_node(path) or is_hidden(path) or path in write.scan.dirty:
        return False
    entry = write.store.repository.entry(write.scan.head, path)
    try:
        write.store.repository.to_git(path, b"")
    except CortexError:
        return False
    return entry is not None and entry.mode == REGULAR


def _carry_out(
    write: Write, path: str, choose: Callable[[View, Write], _Move], message: Message
) -> tuple[_Move, str | None]:
    if not path.strip():
        raise InvalidPath("the new path is empty", "give a path in the base, such as notes/idea.md")

    def planned(view: View) -> tuple[_Move, Plan]:
        move = choose(view, write)
        return move, _plan(view, write, move, message)

    move, plan = write.ask(planned)
    write.check(plan)
    # Recording settles the ids of new nodes, and commits the attachments that are to move with a folder.
    settled = write.settle(plan)
    if (move.folder and plan.files and write.record(including=plan.files)) or settled:
        move, plan = write.ask(planned)
    with keeping_permissions(write.store, move.paths):
        commit = write.apply(plan)
    if commit is None:
        write.store.notify("nothing changed, so no version was made")
    elif write.store.is_heard:
        old, new = move.folder or next(iter(move.paths.items()))
        # The move of a folder returns every version that it made, and that of a node only the node.
        if not move.folder and (others := len(plan.files.keys() - {old, new})):
            write.store.notify(f"rewrote links in {counted(others, 'other file')}")
        if notice := leftovers.notice(write.store, old, new):
            write.store.notify(notice)
    return move, commit


def _plan(view: View, write: Write, move: _Move, message: Message) -> Plan:
    paths = {old: new for old, new in move.paths.items() if old != new}
    if not paths:
        return Plan({}, message)
    _check_free(view, write.store, move, paths)
    redirection = Redirection(view, paths, move.folder)
    rewritten = redirection.files() | canvases(write, redirection, paths)
    contents = {row.path: view.data(row) for row in move.rows} | rewritten
    for old in paths.keys() - contents.keys():
        entry = write.store.repository.entry(write.scan.head, old)
        assert entry
        contents[old] = write.store.repository.read(entry.blob)
    files: dict[str, bytes | None] = dict.fromkeys(paths)
    files |= {paths.get(old, old): data for old, data in contents.items()}
    # Rewritten links can leave a short file too unlike itself for its rename to be detected.
    nodes = {paths[row.path]: row.derived_id for row in move.rows}
    return Plan(files, titled(message, "Move", move.subject)._replace(nodes=nodes), exact=True)


def canvases(write: Write, redirection: Redirection, paths: Mapping[str, str]) -> dict[str, bytes]:
    """Return the new bytes of each committed canvas that names something that moves."""
    location, repository = write.store.location, write.store.repository
    rewritten = {}
    for path in filter(canvas.is_canvas, walk(location.root, location.scope)):
        if _can_carry(write, path) and (entry := repository.entry(write.scan.head, path)):
            data = repository.read(entry.blob)
            if (changed := canvas.redirected(data, paths, partial(redirection.markdown, path))) != data:
                rewritten[path] = changed
    return rewritten


def _check_free(view: View, store: Store, move: _Move, paths: Mapping[str, str]) -> None:
    # The names in a folder stay as they are, legal everywhere or not.
    check_path(f"{move.folder[1]}/a.md" if move.folder else next(iter(paths.values())))
    root = store.location.root
    for old, new in paths.items():
        if key(old) == key(new):
            taken = os.path.lexists(root / new) and not os.path.samefile(root / old, root / new)
        else:
            taken = is_taken(view, store, new)
        if taken:
            raise InvalidPath(f"{new} exists already", "choose another path, or move that out of the way")
