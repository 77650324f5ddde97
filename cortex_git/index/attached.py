"""The files that are no nodes, as a moment had them, and which of them a link means."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from cortex_git.index import numbering
from cortex_git.index.schema import PENDING
from cortex_git.index.view import Moment, View
from cortex_git.notes.naming import is_node
from cortex_git.notes.targets import Directory, folder_of, places
from cortex_git.storage import history
from cortex_git.storage.git import text
from cortex_git.storage.location import Location


def is_hidden(path: str) -> bool:
    return "/." in f"/{path}"


def on_disk(root: Path, folder: str = "") -> Iterator[str]:
    """Every file in a folder ("" or ending in "/") and in those beneath it that are not hidden."""
    waiting = [folder]
    while waiting:
        folder = waiting.pop()
        try:
            entries = list(os.scandir(os.path.join(root, folder)))
        except OSError:
            continue
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield folder + entry.name
            elif not entry.name.startswith(".") and entry.name != "node_modules":
                waiting.append(f"{folder}{entry.name}/")


class Files:
    """The attachments among some paths, and the folders that hold any of the paths."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._directory = Directory()
        self._folders = {"."}
        for path in paths:
            if not is_node(path):
                self._directory.add(path)
            while (path := folder_of(path)) and path not in self._folders:
                self._folders.add(path)

    def find(self, source: str, target: str, wiki: bool, text: str) -> str | None:
        """The attachment that the link written as `text` in `source` means."""
        # `[[secrets]]` means a note, however many other files have that name.
        if wiki and "." not in target:
            return None
        folder = folder_of(source)
        found = self._directory.by_path(folder, target)
        return found or (self._directory.by_name(folder, target) if wiki or text[:1] == "!" else None)

    def has_folder(self, path: str) -> bool:
        return path in self._folders


class Attached:
    """The attachments of one moment. Nothing is listed until a link needs it."""

    def __init__(self, view: View, moment: Moment) -> None:
        self._view = view
        self._moment = moment
        self._location: Location = view.source.location
        self._listed: dict[str | None, Files] = {}

    def commit(self, event: int) -> str | None:
        """The commit that holds the attachments of a version at this moment; None for the work tree."""
        if self._moment.instant is None:
            return self._moment.commit
        seq = self._view.db.value("SELECT seq FROM events WHERE id = ?", event)
        last, backdated = self._commits
        # A version that is dated before its commit has attachments that were committed as late.
        wanted = PENDING if seq == PENDING else last if seq <= last else backdated
        commit: str | None = self._view.db.value("SELECT oid FROM commits WHERE seq = ?", wanted)
        return commit

    @cached_property
    def _commits(self) -> tuple[int, int]:
        """The last commit made by the instant, and the last that holds a version dated by then."""
        db, instant = self._view.db, self._moment.instant or 0
        dated = set(
            db.column(
                "SELECT DISTINCT seq FROM versions CROSS JOIN events e ON e.id = event "
                "WHERE valid_from <= ? AND seq < ?",
                *(instant, PENDING),
            )
        )
        reached = numbering.reached(db)
        sql = "SELECT seq, committed FROM commits WHERE committed <= ? AND seq < ?"
        made = (
            seq
            for seq, committed in db.execute(sql, (instant, PENDING))
            # Git keeps whole seconds, so within the last one only a version's own time can tell.
            if seq in dated or (committed + history.SECOND - 1 <= instant and seq in reached)
        )
        return max(made, default=0), max(dated, default=0)

    def files(self, event: int) -> Files:
        commit = self.commit(event)
        if commit not in self._listed:
            self._listed[commit] = Files(self._paths(commit))
        return self._listed[commit]

    def _paths(self, commit: str | None) -> Iterable[str]:
        prefix, scope = self._location.prefix, self._location.scope
        if commit is None:
            return on_disk(self._location.root, scope)
        within = ("--", prefix + scope) if prefix + scope else ()
        listed = self._view.source.git.fields("ls-tree", "-rz", "--name-only", commit, *within)
        return [text(path)[len(prefix) :] for path in listed]

    def is_elsewhere(self, event: int, source: str, target: str) -> bool:
        """Whether a markdown link means a folder, a hidden file or a place outside, none of which is followed."""
        return any(
            is_hidden(place)
            or not f"{place}/".startswith(self._location.scope)
            or self.files(event).has_folder(place)
            for place in places(folder_of(source), target)[:1]
        )
