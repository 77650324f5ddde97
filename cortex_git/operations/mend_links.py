"""Making the links of an old version lead where they led while it held, and finding the attachments that it lacks."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from cortex_git.errors import CortexError
from cortex_git.index.attachments import Attachments
from cortex_git.index.links import Resolver
from cortex_git.index.moment import PRESENT, AtCommit, Instant
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.markup import Reference
from cortex_git.notes.paths import is_hidden, is_node, key
from cortex_git.notes.targets import NODE_ENDINGS, folder_of, is_anchored, places, relative, root_of, tops
from cortex_git.operations.sync.follow_renames import redirected
from cortex_git.storage.git.repository import REGULAR
from cortex_git.store import Store


class Revival:
    """An `old` version that is to be written at `path`. `instant` is when it was asked about, if it was.

    `data` is its bytes with the links mended, and `attachments` has those of the linked files that are gone.
    """

    def __init__(self, store: Store, view: View, old: Row, path: str, instant: int | None = None) -> None:
        self._store, self._view, self._old, self._path = store, view, old, path
        self.data = view.data(old)
        self.attachments: dict[str, bytes] = {}
        if not (links := relink.references(self.data)):
            return
        # A target may have come after the link, or have been moved by hand before the link was changed.
        instants = [old.valid_until - 1 if instant is None else instant, old.valid_from]
        moments = [Instant(max(each, old.valid_from)) for each in instants]
        for moment in moments:
            view.ensure_blended(moment)
        self._then = [Resolver(view, moment) for moment in moments]
        self._now = Resolver(view, PRESENT)
        self._held = [
            (commit, Attachments(view, AtCommit(commit, view.index_commits(commit))))
            for commit in self._commits()
        ]
        changes = {position: change for position, link in enumerate(links) if (change := self._change(link))}
        if changes and (mended := redirected(self.data, changes)):
            self.data = mended
            view.notices.append(f"rewrote {len(changes)} of its links, since files have moved")
        elif changes:
            view.notices.append(
                "files have moved since that version, and its links could not be made to follow"
            )

    def _commits(self) -> list[str]:
        """The last commit in which the version held, and the first."""
        view, old = self._view, self._old
        later = view.numbered(old.node, old.number + 1)
        ending = view.commit(later.commit) if later and later.commit else None
        last = ending.parents[:1] if ending else [view.head]
        return [commit for commit in dict.fromkeys([*last, old.commit]) if commit]

    def _change(self, link: Reference) -> tuple[str, bool] | None:
        """The link's new target, and whether that is its second reading. None if it can stay."""
        other = link.other[0] if link.other else None
        readings = (then.resolve(self._old.path, link.target, other, link.wiki) for then in self._then)
        end, second = next((each for each in readings if each[0]), (None, False))
        written = other if second and other else link.target
        if end is None:
            was, meant = self._attachment(link) or ("", None)
        elif end.lineage == self._old.node:
            was, meant = end.path, self._path if end.path != self._path else None
        else:
            was, meant = end.path, next((row.path for row in self._view.at([end.lineage], PRESENT)), None)
        # Other tools follow a path to the letter, so a link stays as exact as it was.
        is_path = not link.wiki and _spells(self._old.path, written, was)

        def leads_there(target: str) -> bool:
            if is_path:
                return _spells(self._path, target, meant or "")
            if end is None:
                return self._now.attachments.files(0).find(self._path, target, link.wiki, link.text) == meant
            both = (link.target, target) if second else (target, other)
            found, _ = self._now.resolve(self._path, *both, link.wiki)
            return found is not None and found.path == meant

        is_unmoved = meant in self.attachments and folder_of(self._path) == folder_of(self._old.path)
        if meant is None or is_unmoved or leads_there(written):
            return None
        spellings = list(_spellings(link, written, self._path, meant))
        return next(filter(leads_there, spellings), spellings[-1]), second

    def _attachment(self, link: Reference) -> tuple[str, str] | None:
        """Where the file that a link led to was, and where it is now or will be once it is back."""
        repository, root = self._store.repository, self._store.location.root
        for commit, held in self._held:
            path = held.files(0).find(self._old.path, link.target, link.wiki, link.text)
            if not (path and (entry := repository.entry(commit, path))):
                continue
            if (root / path).exists() or (root / path).is_symlink():
                return path, path
            since = repository.moves(commit, self._view.head or commit)
            moved = [each.path for each in since if each.new == entry and not each.old]
            if moved := [each for each in moved if each.startswith(self._store.location.scope)]:
                return path, moved[0]
            # A file with a filter is git's alone to write.
            with suppress(CortexError):
                repository.to_git(path, b"")
                if entry.mode & REGULAR == REGULAR and not (is_hidden(path) or repository.is_ignored(path)):
                    self.attachments[path] = repository.read(entry.blob)
                    return path, path
        return None


def _spells(source: str, target: str, path: str) -> bool:
    """Whether a target written in the file `source` is the way to a path, and not only its name."""
    named = {key(place) + ending for place in places(folder_of(source), target) for ending in NODE_ENDINGS}
    return key(path) in named


def _spellings(link: Reference, written: str, source: str, path: str) -> Iterator[str]:
    """Ways to name a file, the likest to what was written first and the surest last."""
    if is_node(path) and not is_node(posixpath.basename(written)):
        path = path.rpartition(".")[0]
    if root := root_of(written):
        yield from (root + path[len(top) :] for top in tops(folder_of(source), root) if path.startswith(top))
        yield relative(folder_of(source), path, dotted=link.wiki)
    elif link.wiki and not is_anchored(written):
        yield from [path] if "/" in written else [posixpath.basename(path), path]
    else:
        yield relative(folder_of(source), path, dotted=link.wiki or written.startswith("./"))
