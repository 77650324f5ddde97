"""Reads a folder of markdown: the notes that `init` would find there, and the files that they link to."""

from __future__ import annotations

import re
from pathlib import Path

from cortex_git import limits
from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.hints import Command, Hint, listed
from cortex_git.index.attachments import Files
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import is_node
from cortex_git.notes.tools import title_of
from cortex_git.operations.creation_date import made_at
from cortex_git.operations.importer.staging import Staging, State, lineage_of, reading
from cortex_git.operations.recording.attachments import is_board, is_media, links_in
from cortex_git.storage.git import setup
from cortex_git.storage.location import Location
from cortex_git.storage.tool_signs import tool_in
from cortex_git.storage.worktree import files
from cortex_git.storage.worktree.scan import installed


def read(root: Path, staging: Staging, base: Path) -> None:
    """Stage the notes in the folder `root`, and their attachments. `base` is the folder that is imported into."""
    if root.is_relative_to(base):
        raise InvalidInput(
            f"{root} is part of this base", Hint(Command("record"), " commits the notes in it")
        )
    paths = [path for path in _listing(root, staging) if not (root / path).is_relative_to(base)]
    if not (notes := list(filter(is_node, paths))):
        raise InvalidInput(f"{root} holds no markdown files", "give a folder of notes, or a file to import")
    location = Location(root, root, root / ".git")
    boards = [path for path in paths if is_board(location, path)]
    others, linked = Files(paths, tool_in(root)), set[str | None](boards)
    for done, path in enumerate(notes + boards, 1):
        data = (
            read_note(root, path, staging)
            if is_node(path)
            else _bytes(root, path, limits.NODE_BYTES, staging)
        )
        if data and len(paths) > len(notes):
            linked.update(others.find(*link) for link in links_in({path: data}))
        staging.progress("reading notes", done, len(notes) + len(boards))
    for path in paths:
        if path in linked:
            if (data := _bytes(root, path, limits.ATTACHMENT_BYTES, staging)) is not None:
                if not (is_media(path) or path in boards):
                    staging.loose.add(path)
                with reading(path):
                    staging.attach(path, data, exact=path in staging.loose)
        elif not is_node(path):
            staging.leave_out(path, "no note links to it")
    if (root / ".git").exists():
        staging.leave_out(
            ".git",
            Hint(
                "for its history, export it with ",
                Command("-C", "FOLDER export FILE.jsonl"),
                " and import that",
            ),
        )


def read_note(root: Path, path: str, staging: Staging) -> bytes | None:
    """Stage one note and return its bytes, or None if it is left out."""
    if (data := _bytes(root, path, limits.NODE_BYTES, staging)) is not None:
        note = parse(data)
        time = made_at(root / path, note.metadata)
        # Two vaults may each have an index.md, so the folder is part of a file's identity.
        lineage = lineage_of("file", str(root), path)
        with reading(path):
            staging.add(
                State(lineage, note.id, note.title or title_of(path), time, path, "migration", True), data
            )
    return data


def _bytes(root: Path, path: str, limit: int, staging: Staging) -> bytes | None:
    try:
        if found := files.read(root, path, limit):
            return found.data
        staging.leave_out(path, files.obstacle(root, path) or "it is gone")
    except LimitExceeded as error:
        staging.leave_out(path, error.message)
    return None


def _listing(root: Path, staging: Staging) -> list[str]:
    """Return the files that are neither hidden, ignored nor installed by a package manager."""
    found, ignored = setup.list_folder(root)
    for path in ignored:
        staging.leave_out(path, "git ignores it there")
    paths, packaged = [], set(installed(found))
    if packaged:
        staging.leave_out(listed(sorted(packaged), 1), "a package manager installed it")
    for path in (path for path in found if path not in packaged):
        start, hidden, rest = f"/{path}".partition("/.")
        if hidden and not is_node(path):
            staging.leave_out(f"{start}/.{rest.partition('/')[0]}"[1:], "it is hidden")
        elif path.endswith("/"):
            staging.leave_out(path, "it is a repository of its own")
        elif re.search("[\ud800-\udfff]", path):
            staging.leave_out(path, "its name is not UTF-8")
        else:
            paths.append(path)
    return paths
