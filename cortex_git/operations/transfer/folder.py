"""Reads a folder of markdown: the notes that `init` would find there, and the files that they link to."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path

from cortex_git import limits
from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.index.attached import Files
from cortex_git.notes import markup
from cortex_git.notes.naming import is_node, stem
from cortex_git.notes.parse import parse
from cortex_git.operations import dating
from cortex_git.operations.transfer.spool import Spool, State, lineage_of, reading
from cortex_git.storage import files
from cortex_git.storage.git import Git, text


def read(root: Path, spool: Spool, base: Path) -> None:
    if root.is_relative_to(base):
        raise InvalidInput(f"{root} is part of this base", "`cortex record` commits the notes in it")
    paths = [path for path in _listing(root, spool) if not (root / path).is_relative_to(base)]
    if not (notes := list(filter(is_node, paths))):
        raise InvalidInput(f"{root} holds no markdown files", "give a folder of notes, or a file to import")
    others, linked = Files(paths), set[str | None]()
    for done, path in enumerate(notes, 1):
        if (data := read_note(root, path, spool)) and len(paths) > len(notes):
            links = markup.scan(data, parse(data)).references
            linked.update(others.find(path, link.target, link.wiki, link.text) for link in links)
        spool.progress("reading notes", done, len(notes))
    for path in paths:
        if path in linked:
            if (data := _bytes(root, path, limits.ATTACHMENT_BYTES, spool)) is not None:
                with reading(path):
                    spool.attach(path, data)
        elif not is_node(path):
            spool.leave_out(path, "no note links to it")
    if (root / ".git").exists():
        spool.leave_out(
            ".git", "for its history, export it with `cortex -C FOLDER export FILE.jsonl` and import that"
        )


def read_note(root: Path, path: str, spool: Spool) -> bytes | None:
    if (data := _bytes(root, path, limits.NODE_BYTES, spool)) is not None:
        note = parse(data)
        time = dating.made_at(root / path, note.metadata)
        # Two vaults may each have an index.md, so the folder is part of a file's identity.
        lineage = lineage_of("file", str(root), path)
        with reading(path):
            spool.add(State(lineage, note.id, note.title or stem(path), time, path, "migration", True), data)
    return data


def _bytes(root: Path, path: str, limit: int, spool: Spool) -> bytes | None:
    try:
        if found := files.read(root, path, limit):
            return found.data
        spool.leave_out(path, files.obstacle(root, path) or "it is gone")
    except LimitExceeded as error:
        spool.leave_out(path, error.message)
    return None


def _listing(root: Path, spool: Spool) -> list[str]:
    """The files that are neither hidden nor ignored. Git lists them, from a repository that is not theirs."""
    with tempfile.TemporaryDirectory() as scratch:
        Git(Path(scratch)).run("init", "--quiet")
        git = Git(root, {"GIT_DIR": str(Path(scratch, ".git")), "GIT_WORK_TREE": str(root)})
        others = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--exclude-standard")
        with git.start(*others) as process:
            listed, complaint = process.communicate()
        # Git only warns of a folder that it cannot open.
        if process.returncode or b"could not open directory" in complaint:
            cause = text(complaint).strip().partition("\n")[0].partition(": ")[2]
            raise InvalidInput(f"{root} cannot be read whole: {cause}", "check the permissions")
        for ignored in git.fields(*others, "--ignored", "--directory"):
            spool.leave_out(text(ignored), "git ignores it there")
    paths = []
    for path in filter(None, text(listed).split("\0")):
        start, hidden, rest = f"/{path}".partition("/.")
        if hidden and not is_node(path):
            spool.leave_out(f"{start}/.{rest.partition('/')[0]}"[1:], "it is hidden")
        elif path.endswith("/"):
            spool.leave_out(path, "it is a repository of its own")
        elif re.search("[\ud800-\udfff]", path):
            spool.leave_out(path, "its name is not UTF-8")
        else:
            paths.append(path)
    return paths
