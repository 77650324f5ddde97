"""The files that are no nodes, as a moment had them, and which of them a link means."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from cortex_git.index.ancestry import Ancestry
from cortex_git.index.cache import cached
from cortex_git.index.moment import AtCommit, Instant, Moment, TrueAt
from cortex_git.index.schema import PENDING
from cortex_git.index.view import View
from cortex_git.notes.paths import is_hidden, is_node
from cortex_git.notes.targets import Directory, folder_of, places, root_of
from cortex_git.notes.tools import PLAIN, STATIC_FOLDERS, Tool
from cortex_git.storage.git import history, trees
from cortex_git.storage.location import Location
from cortex_git.storage.tool_signs import tool_of
from cortex_git.storage.worktree.files import walk


class Files:
    """The attachments among some paths, and the folders that hold any of the paths."""

    def __init__(self, paths: Iterable[str], tool: Tool = PLAIN) -> None:
        self._directory = Directory(top_first=tool.top_first)
        self._folders = {"."}
        self._count = 0
        for path in paths:
            if not is_node(path):
                self._directory.add(path)
                self._count += 1
            while (path := folder_of(path)) and path not in self._folders:
                self._folders.add(path)

    def __len__(self) -> int:
        """Its size in a cache's items. An attachment is listed under several names."""
        return 8 * self._count + len(self._folders)

    def find(self, source: str, target: str, wiki: bool, text: str) -> str | None:
        """The attachment that the link written as `text` in `source` means."""
        # `[[secrets]]` means a note, however many other files have that name.
        if wiki and "." not in target:
            return None
        folder = folder_of(source)
        found = self._directory.by_path(folder, target)
        if not found and target.startswith("/"):
            found = next(
                filter(None, (self._directory.by_path(folder, f"/{top}{target}") for top in STATIC_FOLDERS)),
                None,
            )
        return found or (
            self._directory.by_name(folder, target) if "." in target or text[:1] == "!" else None
        )

    def has_folder(self, path: str) -> bool:
        return path in self._folders


class Attachments:
    """The attachments of one moment. Nothing is listed until a link needs it."""

    def __init__(self, view: View, moment: Moment) -> None:
        self._view = view
        self._moment = moment.known if isinstance(moment, TrueAt) else moment
        self._location: Location = view.location
        self._listed: dict[tuple[str, ...], Files] = {}

    @cached_property
    def tool(self) -> Tool:
        """The rules by which this base's links are followed."""
        return tool_of(self._location)

    def commit(self, event: int, path: str) -> str | None:
        """Return the commit that holds an attachment of a version at this moment; None for the work tree."""
        commits = self._commits(event)
        if len(commits) < 2:
            return commits[0] if commits else None
        # Of machines that had not synced, the last to change the file has it.
        return trees.newest_holder(self._view.git, commits, self._location.prefix + path)

    def _commits(self, event: int) -> tuple[str, ...]:
        """Return the commits that hold the attachments of a version at this moment; none for the work tree."""
        if not isinstance(self._moment, Instant):
            return (self._moment.commit,) if isinstance(self._moment, AtCommit) else ()
        seq = self._view.db.value("SELECT seq FROM events WHERE id = ?", event)
        if seq == PENDING:
            return ()
        tips, made = self._tips_made
        # A version that is dated before its commit has attachments that were committed as late.
        return tips if seq in made else self._tips_dated

    @cached_property
    def _dated(self) -> set[int]:
        """The commits that hold a version which had taken effect by the instant."""
        source = "versions CROSS JOIN events e ON e.id = event WHERE valid_from <= ? AND seq < ?"
        return set(self._view.db.numbers("DISTINCT seq", source, self._moment.until, PENDING))

    @cached_property
    def _tips_dated(self) -> tuple[str, ...]:
        return self._tips(self._dated)[0]

    @cached_property
    def _tips_made(self) -> tuple[tuple[str, ...], Ancestry]:
        """The last commits that had reached the base by the instant, and all that they descend from."""
        return cached(self._view.db, ("tips made", self._moment.until), self._find_tips_made)

    def _find_tips_made(self) -> tuple[tuple[str, ...], Ancestry]:
        db, instant = self._view.db, self._moment.until
        reached = self._view.reached
        sql = f"""
            SELECT seq, coalesce(t.landed, min(committed, coalesce(t.latest, committed))) AS made
            FROM commits LEFT JOIN timings t USING (seq) WHERE made <= ? AND seq < {PENDING}
        """
        return self._tips(
            seq
            for seq, made in db.execute(sql, (instant,))
            # Git keeps whole seconds, so within the last one only a version's own time can tell.
            if seq in reached and (made + history.SECOND - 1 <= instant or seq in self._dated)
        )

    def _tips(self, commits: Iterable[int]) -> tuple[tuple[str, ...], Ancestry]:
        """Return those of these commits that no other descends from, and all that they reach."""
        tips, covered = [], Ancestry()
        for seq in sorted(commits, reverse=True):
            if seq not in covered:
                sql = "SELECT oid, ancestry FROM commits WHERE seq = ?"
                commit, ancestry = self._view.db.execute(sql, (seq,)).fetchone()
                tips.append(commit)
                covered |= Ancestry.load(ancestry)
        return tuple(sorted(tips)), covered

    def files(self, event: int) -> Files:
        commits = self._commits(event)

        def listed() -> Files:
            return Files(self._paths(commits), self.tool)

        if commits not in self._listed:
            # The work tree's files can change while the index does not.
            key = "files", commits, self.tool
            self._listed[commits] = cached(self._view.db, key, listed) if commits else listed()
        return self._listed[commits]

    def _paths(self, commits: tuple[str, ...]) -> Iterable[str]:
        prefix, scope = self._location.prefix, self._location.scope
        if not commits:
            return walk(self._location.root, scope)
        listed = (path for commit in commits for path in trees.paths(self._view.git, commit, prefix + scope))
        return dict.fromkeys(path[len(prefix) :] for path in listed)

    def is_elsewhere(self, event: int, source: str, target: str) -> bool:
        """Whether a markdown link means a folder, a hidden file or a place outside, none of which is followed."""
        spelled = places(folder_of(source), target)
        if is_hidden(spelled[0]) or not f"{spelled[0]}/".startswith(self._location.scope):
            return True
        return any(map(self.files(event).has_folder, spelled if root_of(target) else spelled[:1]))
