"""Telling that two spellings name one file, where the file system ignores letter case or Unicode form.

macOS ignores both, and Windows ignores case. Git can then list a tracked file again, as untracked, under the
spelling that it finds on disk. That must become neither a second node nor a second folder in git.
"""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cortex_git.notes.paths import key
from cortex_git.storage.git.process import STRICT, Git
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import folders_of
from cortex_git.storage.worktree.git_index import GitIndex


def by_key(files: Iterable[str]) -> dict[str, list[str]]:
    """Return the spellings that these files and their folders have, under the `key` that they share."""
    names = set(files)
    parents = {path.rpartition("/")[0] for path in names} - {""}
    names |= parents.union(*map(folders_of, parents))
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(key(name), []).append(name)
    return found


class Twins:
    """Gives the paths of a base the spelling that git has for them. Where spellings differ, it changes nothing."""

    def __init__(self, location: Location, git: Git, git_index: GitIndex) -> None:
        self._location = location
        self._root = location.root
        self._git = git
        self._git_index = git_index
        self._known: tuple[str, dict[str, list[str]]] | None = None

    def respelled(self, changed: Iterable[str]) -> dict[str, str | None]:
        """Return those of the paths from `git status` that need another spelling, each with that.

        None means that the path is no change at all, since its file is tracked under another name.
        """
        ignores_case = self._ignores_case()
        paths = [path for path in changed if ignores_case or self._has_another_form(path)]
        tracked = self._tracked() if paths else {}
        found: dict[str, str | None] = {}
        for path in paths:
            if (spelling := self._as_tracked(tracked, path)) != path:
                found[path] = None if spelling in tracked.get(key(path), ()) else spelling
        return found

    def for_new_file(self, path: str) -> str:
        """Return the path with those of its folders that exist spelled as git has them, or will have."""
        folder = next((each for each in folders_of(path) if os.path.isdir(self._root / each)), None)
        if folder is None or not (self._ignores_case() or self._has_another_form(folder)):
            return path
        listed = self._as_listed(folder)
        # On macOS, git composes the names that it lists.
        if self._is_same(composed := unicodedata.normalize("NFC", listed), listed):
            listed = composed
        return self._as_tracked(self._tracked(), listed) + path[len(folder) :]

    def _as_tracked(self, tracked: dict[str, list[str]], path: str) -> str:
        """Respell the path, or else its innermost folder that git has."""
        for name in (path, *folders_of(path)):
            spellings = tracked.get(key(name), [])
            same = [each for each in spellings if each == name or self._is_same(each, name)]
            if len(same) > 1:
                # Git has two files where the disk has room for one. The other is not edited, but hidden.
                same = [listed if (listed := self._as_listed(name)) in same else min(same)]
            if same:
                return same[0] + path[len(name) :]
        return path

    def _as_listed(self, path: str) -> str:
        """Return an existing path as the folders on disk list it."""
        listed: list[str] = []
        for name in path.split("/"):
            with suppress(OSError):
                if name not in (names := os.listdir(self._root.joinpath(*listed))):
                    name = {key(each): each for each in names}.get(key(name), name)
            listed.append(name)
        return "/".join(listed)

    def _tracked(self) -> dict[str, list[str]]:
        stamp, prefix = self._git_index.stamp(), self._location.prefix
        if self._known is None or self._known[0] != stamp:
            listing = self._git.entries(*STRICT, "ls-files", "-z", "--", prefix or ".")
            self._known = stamp, by_key(path[len(prefix) :] for path in listing)
        return self._known[1]

    def _ignores_case(self) -> bool:
        return self._is_same(self._location.work / ".GIT", self._location.work / ".git")

    def _has_another_form(self, path: str) -> bool:
        """Whether the path is also found composed or decomposed."""
        forms = () if path.isascii() else {unicodedata.normalize(form, path) for form in ("NFC", "NFD")}
        return any(other != path and self._is_same(other, path) for other in forms)

    def _is_same(self, one: str | Path, other: str | Path) -> bool:
        with suppress(OSError):
            return os.path.samestat(os.lstat(self._root / one), os.lstat(self._root / other))
        return False
