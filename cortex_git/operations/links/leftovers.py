"""After a move: the tracked text that still seems to name the old path, in a way that `mv` cannot rewrite."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from urllib.parse import quote, unquote

from cortex_git import limits
from cortex_git.errors import CortexError
from cortex_git.notes.parse import decode
from cortex_git.notes.paths import is_node, key, stem
from cortex_git.notes.targets import Directory, folder_of, places
from cortex_git.storage.git import mentions
from cortex_git.storage.tool_signs import tool_of
from cortex_git.storage.worktree import files
from cortex_git.store import Store

_FILES, _LINES = 50, 3
_BEFORE_TAG = re.compile(r"(?:(?<!\S)#|^[-\s]*tags::(?:.*,)?\s*)\Z")


def notice(store: Store, old: str, new: str) -> str | None:
    """Return a line that lists, as `file:line,line`, what may still mean the node or folder that was at `old`."""
    if key(old) == key(new) or not (found := list(_Leftovers(store, old, new).places())):
        return None
    more = f" and {len(found) - _FILES} more files" if len(found) > _FILES else ""
    return f"{old} still seems to be named in {', '.join(found[:_FILES])}{more}"


class _Leftovers:
    """Paths here start at the top of the repository, since an embedded base is named from outside too."""

    def __init__(self, store: Store, old: str, new: str) -> None:
        self._store = store
        self._location = location = store.location
        self._tags_name_pages = tool_of(location).links_name_pages
        self._is_file = is_node(old) and (location.root / new).is_file()
        self._name = stem(old) if self._is_file else posixpath.basename(old)
        self._ending = key(posixpath.splitext(old)[1]) if self._is_file else ""
        self._old, self._new = key(location.prefix + old), key(location.prefix + new)
        # As much of the old path as stands before the name, the longest first.
        folders = self._old.split("/")[:-1]
        above = ["".join(f"{name}/" for name in folders[at:]) for at in range(len(folders) + 1)]
        self._pattern = re.compile(
            rf"(?<![-\w.])({'|'.join(map(re.escape, above))}){re.escape(key(self._name))}"
            rf"({re.escape(self._ending)}|\.html|)(?![-\w]|\.\w)"
        )

    def places(self) -> Iterator[str]:
        location = self._location
        within = location.prefix + location.scope if location.scope else ""
        for path in mentions.files_with(self._store.git, {self._name, quote(self._name)}, within):
            with suppress(CortexError, OSError):
                found = files.read(location.work, path, limits.NODE_BYTES)
                text = key(decode(found.data)) if found else ""
                numbers = [
                    str(number)
                    for number, line in enumerate(map(unquote, text.split("\n")), 1)
                    if any(self._means_old(key(path), match) for match in self._pattern.finditer(key(line)))
                ]
                if numbers:
                    shown = ",".join(numbers[:_LINES]) + ",…" * (len(numbers) > _LINES)
                    yield f"{posixpath.relpath(f'/{path}', f'/{location.prefix}')}:{shown}"

    def _means_old(self, source: str, match: re.Match[str]) -> bool:
        before, after = match.string[: match.start()][-1000:], match.string[match.end() :][:2]
        tail = match[1] + key(self._name) + self._ending
        if (before + tail).endswith(f"/{self._new}") or (
            tail != self._new and (before + tail).endswith(self._new)
        ):
            return False
        is_wiki = before.endswith("[[") and after[:1] in ("]", "|", "#")
        # To Logseq, a tag is a link.
        is_wiki = is_wiki or (self._tags_name_pages and bool(_BEFORE_TAG.search(before)))
        is_quoted = before.endswith(('("', "('")) and after[:1] == before[-1]
        is_path = (
            match[1] or match[2] or before.endswith("/") or (not self._is_file and after.startswith("/"))
        )
        if not (is_wiki or is_quoted or is_path):
            return False
        if re.search(r"[^\s./@]/\Z", before):
            # It lies in some other folder, unless all of the old path follows, as in an address.
            return tail == self._old and bool(match[1] or re.search(r"//[^\s/]+/\Z", before))
        written = re.split(r"[^./]", before)[-1] + tail
        if not is_wiki and self._old in places(folder_of(source), written):
            return True
        return not self._present.count(tail)

    @cached_property
    def _present(self) -> Directory:
        """The base's files and folders."""
        directory, location = Directory(), self._location
        paths = list(
            files.walk(location.root, location.scope, entering=lambda path: directory.add(path[:-1]))
        )
        for path in paths:
            directory.add(location.prefix + path)
        return directory
