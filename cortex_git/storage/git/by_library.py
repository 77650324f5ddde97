"""Objects, the branch and git's rules through libgit2, which spares a write a dozen processes."""

from __future__ import annotations

import errno
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import pygit2
from pygit2.enums import FilterMode, ObjectType, RepositoryOpenFlag

from cortex_git.storage.git.process import missing, raw

_VANISHED = os.strerror(errno.ENOENT)
# The settings that decide which files are ignored and how they are converted.
_RULE_SETTINGS = ("core.autocrlf", "core.eol", "core.ignorecase", "core.excludesfile", "core.attributesfile")

pygit2.settings.enable_fsync_gitdir(True)
# By default it keeps every commit and tree that a server writes, up to 256 MB.
pygit2.settings.cache_max_size(4 << 20)


class ByLibrary:
    """`Objects` and `Rules`. It raises `pygit2.GitError` for a repository that libgit2 cannot open."""

    def __init__(self, folder: Path) -> None:
        self._repository = pygit2.Repository(str(folder), RepositoryOpenFlag.NO_SEARCH)
        config = self._repository.config_snapshot
        self._settings = {name: config[name] for name in _RULE_SETTINGS if name in config}

    def close(self) -> None:
        self._repository.free()

    def head(self) -> str | None:
        return None if self._repository.head_is_unborn else str(self._repository.head.target)

    def ref(self, name: str) -> str | None:
        found = self._repository.references.get(name)
        return None if found is None else str(found.resolve().target)

    def kind(self, name: str) -> str | None:
        odb = self._repository.odb
        return ObjectType(odb.read_header(name)[0]).name.lower() if name in odb else None

    def read(self, name: str) -> bytes:
        return self._object(name).read_raw()

    def _object(self, name: str) -> pygit2.Object:
        if (found := self._repository.get(name)) is None:
            raise missing(name)
        return found

    def write(self, kind: str, data: bytes) -> str:
        return str(self._repository.odb.write(ObjectType[kind.upper()], data))

    def folder(self, tree: str | None) -> _Folder:
        new = self._repository.TreeBuilder
        return _Folder(new(self._object(tree).peel(pygit2.Tree)) if tree else new())

    def move_branch(
        self, branch: str, old: str | None, new: str, reason: str, first: Callable[[], None]
    ) -> bool:
        references = self._repository.references
        # A transaction would point the branch at nothing without a word.
        target = self._object(new).id
        with self._repository.transaction() as transaction:
            try:
                transaction.lock_ref(branch)
            except (pygit2.GitError, OSError, KeyError) as error:
                if re.search(f"failed to lock file|{os.strerror(errno.EEXIST)}|{_VANISHED}", str(error)):
                    return False
                raise
            reference = references.get(branch)
            if references["HEAD"].target != branch or (reference and str(reference.target)) != old:
                return False
            first()
            transaction.set_target(branch, target, message=reason)
        return True

    def knows(self, settings: Mapping[str, str]) -> bool:
        """Whether libgit2 found the settings that git has for the rules. It misses some files, and later changes."""
        return all(settings.get(name) == self._settings.get(name) for name in _RULE_SETTINGS)

    def is_ignored(self, path: str) -> bool:
        return self._repository.path_is_ignored(path)

    def attribute(self, path: str, name: str) -> str | None:
        value = self._repository.get_attr(raw(path), name)
        return value if isinstance(value, str) else None

    def to_git(self, path: str, data: bytes) -> bytes:
        return self._convert(path, data, FilterMode.TO_ODB)

    def to_disk(self, path: str, data: bytes) -> bytes:
        return self._convert(path, data, FilterMode.TO_WORKTREE)

    def _convert(self, path: str, data: bytes, direction: FilterMode) -> bytes:
        filters = self._repository.load_filter_list(path, direction)
        return filters.apply_to_buffer(data) if filters else data


class _Folder:
    """A `Folder` for names in UTF-8."""

    def __init__(self, builder: pygit2.TreeBuilder) -> None:
        self._builder = builder

    def get(self, name: str) -> tuple[str, int] | None:
        found = self._builder.get(name)
        return None if found is None else (str(found.id), found.filemode)

    def put(self, name: str, entry: tuple[str, int]) -> None:
        self._builder.insert(name, *entry)

    def remove(self, name: str) -> None:
        self._builder.remove(name)

    def __len__(self) -> int:
        return len(self._builder)

    def write(self) -> str:
        return str(self._builder.write())
