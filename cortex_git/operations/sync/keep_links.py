"""Keeping each link's meaning through a merge, which may move its file, or bring in another with the same name.

Links are rewritten in the base and the two sides before those are merged, while it is known whose each is. A line
that several of them have is rewritten alike in all, so this makes no conflict.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from cortex_git.index.content import link_name
from cortex_git.index.links import Resolver
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.markup import Reference
from cortex_git.notes.targets import folder_of
from cortex_git.notes.tools import first_word, names_in
from cortex_git.operations.links import respell
from cortex_git.operations.links.respell import Change, Meaning
from cortex_git.operations.sync.match_files import Triple
from cortex_git.operations.sync.sides import File, Sides

# A link's line, its own text, and how many such come before it in the file.
Place = tuple[bytes, str, int]


class LinkKeeper:
    """Rewrites the links that a merge of `commits` (the base, ours and theirs) would break or mislead.

    `fates` has the merged path, or None, of each file in the `triples`, by its commit and path. `draft` writes the
    merge as it would be without this, which happens only if a link is in doubt.
    """

    def __init__(
        self,
        view: View,
        sides: Sides,
        commits: tuple[str | None, str, str],
        triples: Sequence[Triple],
        fates: Mapping[tuple[str, str], str | None],
        draft: Callable[[], str],
    ) -> None:
        self._view, self._sides, self._commits, self._triples, self._fates = (
            view,
            sides,
            commits,
            triples,
            fates,
        )
        self._resolver = cache(partial(respell.resolver_at, view))
        self._merged: Callable[[], Resolver] = cache(lambda: self._resolver(draft()))
        # For the base and each side, the names that may lead elsewhere in the merge than they do there.
        self._shifted: list[set[str]] = [set(), set(), set()]
        for triple in triples:
            self._note_shifts(triple)
        self._shifted[0] = self._shifted[1] | self._shifted[2]

    def relinked(self) -> list[Triple] | None:
        """Return the triples with links rewritten, and one for each other file that needs it. None if none does."""
        if not self._shifted[0]:
            return None
        triples = list(map(self._relinked, self._triples))
        triples += (new for old in self._untouched() if (new := self._relinked(old)) != old)
        return triples if triples != self._triples else None

    def _fate(self, commit: str, path: str) -> str | None:
        return self._fates.get((commit, path), path)

    def _note_shifts(self, triple: Triple) -> None:
        before, *_ = labels = [file and self._sides.labels(file) for file in triple]
        paths = [file.path for file in triple if file]
        names = {name for each in labels for name in each or ()}
        names |= {name for path in paths for name in (path, first_word(path), *names_in(path))}
        fates = {self._fate(*file[:2]) for file in triple if file} - {None}
        for side, other in ((1, 2), (2, 1)):
            file = triple[side]
            if fates != ({file.path} if file else set()) or labels[other] not in (before, labels[side]):
                self._shifted[side].update(map(link_name, names))

    def _untouched(self) -> Iterator[Triple]:
        """Yield the files that neither side changed, and that link by a name which both sides shifted."""
        base, ours, _ = self._commits
        if base and (names := self._shifted[1] & self._shifted[2]):
            for path in sorted({edge.source.path for edge in self._resolver(ours).named(names)}):
                if (ours, path) not in self._fates:
                    before, own, incoming = (self._sides.file(commit, path) for commit in self._commits)
                    yield before, own, incoming

    def _relinked(self, triple: Triple) -> Triple:
        source = next(filter(None, (self._fate(*file[:2]) for file in triple if file)), None)
        before = triple[0] and triple[0][1:]
        # What only one side has changed can be misled only by the other's names.
        writers = [role for role in (1, 2) if (file := triple[role]) and file[1:] != before] or [1, 2]
        if not source or not any(self._shifted[role] for role in writers):
            return triple
        links = [_links(self._sides.read(file)) if file and file.is_node else {} for file in triple]
        changes: list[dict[int, Change]] = [{}, {}, {}]
        for role, written in enumerate(links):
            for position, (place, link) in enumerate(written.items()):
                sharing = range(3) if place in links[0] else [role]
                holders = {each: file for each in sharing if (file := triple[each]) and place in links[each]}
                if change := self._change(link, holders, source):
                    changes[role][position] = change
        base, own, incoming = map(self._rewritten, triple, changes)
        return base, own, incoming

    def _change(self, link: Reference, holders: Mapping[int, File], source: str) -> Change | None:
        """Return a link's new target, or None if it can stay. `holders` are the files that have it, by role.

        An old link keeps its meaning while either side gives it that. Else it may mean what it does on either.
        """
        names = {link_name(name) for name in (link.target, link.other and link.other[0]) if name}
        sides = [role for role in holders if role] or [0]
        if any(
            self._shifted[role].isdisjoint(names) and folder_of(holders[role].path) == folder_of(source)
            for role in sides
        ):
            return None
        meanings = {role: self._meaning(file, link) for role, file in holders.items()}
        options = [meanings[role] for role in sides]
        old = meanings.get(0)
        for meant in [old] if old and any(map(old.agrees_with, options)) else options:
            if meant is None or respell.leads_to(self._merged(), source, link, meant):
                return None
        meant = old or min(filter(None, options))
        change = respell.respelled(self._merged(), source, link, meant)
        return None if change == (link.target, False) else change

    def _meaning(self, file: File, link: Reference) -> Meaning | None:
        """Follow a link in the commit of its file, and give the path that its target has in the merge."""
        found = respell.meaning(self._resolver(file.commit), file.path, link)
        path = found and self._fate(file.commit, found.path)
        return found._replace(path=path) if found and path else None

    def _rewritten(self, file: File | None, changes: Mapping[int, Change]) -> File | None:
        if not (file and changes):
            return file
        return self._sides.holding(file, rewritten(self._view, file.path, self._sides.read(file), changes))


def rewritten(view: View, path: str, data: bytes, changes: Mapping[int, Change]) -> bytes:
    """Return a node's bytes with these links changed, or as they are with a notice if that cannot be done."""
    if (new := respell.redirected(data, changes)) is None:
        notice = f"a link in {path} could not be made to follow a file that was renamed"
        view.notices += [notice] * (notice not in view.notices)
    return new or data


def _links(data: bytes) -> dict[Place, Reference]:
    """Return a node's links in order, each under what identifies it in another version of the node."""
    found: dict[Place, Reference] = {}
    seen = Counter[tuple[bytes, str]]()
    start = end = 0
    line = b""
    for link in relink.references(data):
        if not start <= link.start < end:
            start, end = data.rfind(b"\n", 0, link.start) + 1, data.find(b"\n", link.start) + 1 or len(data)
            line = data[start:end].strip()
        found[line, link.text, seen[line, link.text]] = link
        seen[line, link.text] += 1
    return found
