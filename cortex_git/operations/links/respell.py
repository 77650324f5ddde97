"""What a link means in one state of a base, and how to write it so that it means the same in another."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from cortex_git.errors import UnreadableNode
from cortex_git.index.links import Resolver
from cortex_git.index.moment import AtCommit
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.markup import Reference
from cortex_git.operations.links.spellings import Style, place_of, spellings, style_of, surest

# A link's new target, and whether that is the second reading of `[[a|b]]`.
Change = tuple[str, bool]


class Meaning(NamedTuple):
    """The `path` of the file that a link leads to, whether by its `second` reading, and in what `style`.

    A markdown link with a `style.place` spells the way there, which other tools follow to the letter.
    """

    path: str
    second: bool
    style: Style

    def agrees_with(self, other: Meaning | None) -> bool:
        """Whether both lead to one file by one reading, and either both spell the way there or neither does."""
        return (
            other is not None and self[:2] == other[:2] and bool(self.style.place) == bool(other.style.place)
        )


def resolver_at(view: View, commit: str) -> Resolver:
    """Return a resolver for the links in one commit, which need not be on any branch."""
    return Resolver(view, AtCommit(commit, view.index_commits(commit)))


def meaning(resolver: Resolver, source: str, link: Reference) -> Meaning | None:
    """Follow a link that is written in the file `source`. Returns None if it leads to no file."""
    end, second = resolver.resolve(source, link.target, link.other and link.other[0], link.wiki)
    path = end.path if end else resolver.attachments.files(0).find(source, link.target, link.wiki, link.text)
    return known_meaning(resolver, source, link, path, second) if path else None


def known_meaning(resolver: Resolver, source: str, link: Reference, path: str, second: bool) -> Meaning:
    """Return the meaning of a link in the file `source` that has been followed to `path` already."""
    return Meaning(path, second, style_of(resolver, source, _written(link, second), link.wiki, path))


def leads_to(resolver: Resolver, source: str, link: Reference, meant: Meaning) -> bool:
    """Whether a link in the file `source` has this meaning, and is as exact."""
    if meant.style.place and not link.wiki:
        return bool(place_of(source, link.target, meant.path))
    found = meaning(resolver, source, link)
    return found is not None and found.path == meant.path


def respelled(resolver: Resolver, source: str, link: Reference, meant: Meaning) -> Change:
    """Return the target, as like the written one as can be, that gives a link in the file `source` this meaning."""

    def fits(target: str) -> bool:
        if meant.second and link.other:
            return leads_to(resolver, source, link._replace(other=(target, 0, 0)), meant)
        return leads_to(resolver, source, link._replace(target=target), meant)

    written = _written(link, meant.second)
    targets = spellings(resolver, source, written, link.wiki, meant.path, meant.style)
    return next(filter(fits, targets), surest(source, written, link.wiki, meant.path)), meant.second


def _written(link: Reference, second: bool) -> str:
    return link.other[0] if second and link.other else link.target


def redirected(data: bytes, changes: Mapping[int, Change]) -> bytes | None:
    """Do what `relink.redirected` does, but give None too for a note whose encoding cannot take the targets."""
    try:
        return relink.redirected(data, changes)
    except UnreadableNode:
        return None
