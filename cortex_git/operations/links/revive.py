"""Making the links of an old version lead where they led while it held, and finding the attachments that it lacks."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress

from cortex_git.errors import CortexError
from cortex_git.index.attachments import Attachments
from cortex_git.index.links import Resolver
from cortex_git.index.moment import PRESENT, AtCommit, Instant
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.markup import Reference
from cortex_git.notes.paths import is_hidden
from cortex_git.notes.targets import folder_of
from cortex_git.operations.links import respell
from cortex_git.operations.links.respell import Change
from cortex_git.storage.git.repository import REGULAR
from cortex_git.store import Store


class Revival:
    """An `old` version that is to be written at `path`. `instant` is when it was asked about, if it was.

    `data` is its bytes with the links mended, and `attachments` has those of the linked files that are gone.
    `returning` has the paths to which other nodes go back in the same commit, and `moved` the new paths of the
    files that move in it.
    """

    def __init__(
        self,
        store: Store,
        view: View,
        old: Row,
        path: str,
        instant: int | None = None,
        returning: Collection[str] = (),
        moved: Mapping[str, str] = {},
    ) -> None:
        self._returning, self._moved = returning, moved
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
        self._now = Resolver(view, PRESENT, moved)
        self._held = [
            (commit, Attachments(view, AtCommit(commit, view.index_commits(commit))))
            for commit in self._commits()
        ]
        changes = {position: change for position, link in enumerate(links) if (change := self._change(link))}
        if changes and (mended := respell.redirected(self.data, changes)):
            self.data = mended
            view.notices.append(f"rewrote {len(changes)} of its links, since files have moved")
        elif changes:
            view.notices.append(
                "files have moved since that version, and its links could not be made to follow"
            )

    def _commits(self) -> list[str]:
        """Return the last commit in which the version held, and the first."""
        view, old = self._view, self._old
        later = view.numbered(old.node, old.number + 1)
        ending = view.commit(later.commit) if later and later.commit else None
        last = ending.parents[:1] if ending else [view.head]
        return [commit for commit in dict.fromkeys([*last, old.commit]) if commit]

    def _change(self, link: Reference) -> Change | None:
        """Return the link's new target, or None if it can stay."""
        other = link.other[0] if link.other else None
        for resolver in self._then:
            end, second = resolver.resolve(self._old.path, link.target, other, link.wiki)
            if end:
                break
        if end and end.path in self._returning:
            return None
        if end is None:
            was, path = self._attachment(link) or ("", None)
        elif end.lineage == self._old.node:
            was, path = end.path, self._path if end.path != self._path else None
        else:
            was, path = end.path, next((row.path for row in self._view.at([end.lineage], PRESENT)), None)
        if path is None or (path in self.attachments and folder_of(self._path) == folder_of(self._old.path)):
            return None
        meant = respell.known_meaning(resolver, self._old.path, link, was, second)
        meant = meant._replace(path=self._moved.get(path, path))
        if respell.leads_to(self._now, self._path, link, meant):
            return None
        return respell.respelled(self._now, self._path, link, meant)

    def _attachment(self, link: Reference) -> tuple[str, str] | None:
        """Return where the file that a link led to was, and where it is now or will be once it is back."""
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
