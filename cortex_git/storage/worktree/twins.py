"""Telling that two spellings name one file, where the file system ignores letter case or Unicode form.

macOS ignores both, and Windows ignores case. Git can then list a tracked file again, as untracked, under the
spelling that it finds on disk. That must become neither a second node nor a second folder in git.
"""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from cortex_git.notes.paths import key
from cortex_git.storage.git.process import STRICT, Git, text
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import folders_of


def as_tracked(location: Location, git: Git, paths: Iterable[str]) -> dict[str, str | None]:
    """Return what to do with those of these untracked paths that git knows by another spelling.

    None means that the path is a tracked file. Otherwise it lies in a tracked folder, and is given as git spells that.
    """
    ignores_case = _is_same(location.work / ".git", location.work / ".GIT")
    if not (paths := [path for path in paths if ignores_case or _has_another_form(location, path)]):
        return {}
    listing = text(git.run(*STRICT, "ls-files", "-z", "--", location.prefix or "."))
    files = {path.removeprefix(location.prefix) for path in listing.split("\0")[:-1]}
    parents = {path.rpartition("/")[0] for path in files} - {""}
    tracked = files | parents | {folder for parent in parents for folder in folders_of(parent)}
    by_key = {key(name): name for name in sorted(tracked)}
    found: dict[str, str | None] = {}
    for path in paths:
        for name in (path, *folders_of(path)):
            if name in tracked:
                break
            if (twin := by_key.get(key(name))) and _is_same(location.root / name, location.root / twin):
                found[path] = None if name == path and twin in files else twin + path[len(name) :]
                break
    return found


def _has_another_form(location: Location, path: str) -> bool:
    """Whether the file, or a folder above it, is also found under its name composed or decomposed."""
    return not path.isascii() and any(
        (other := unicodedata.normalize(form, name)) != name
        and _is_same(location.root / name, location.root / other)
        for name in (path, *folders_of(path))
        for form in ("NFC", "NFD")
    )


def _is_same(one: os.PathLike[str], other: os.PathLike[str]) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.lstat(one), os.lstat(other))
    return False
