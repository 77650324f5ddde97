"""What a link means in one state of a base, and how to write it so that it means the same in another."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cortex_git.errors import UnreadableNode
from cortex_git.index.links import Resolver
from cortex_git.index.moment import AtCommit
from cortex_git.index.view import View
from cortex_git.notes import relink
from cortex_git.notes.markup import Reference
from cortex_git.notes.paths import is_node, key
from cortex_git.notes.targets import NODE_ENDINGS, folder_of, is_anchored, places, relative, root_of, tops

# A link's new target, and whether that is the second reading of `[[a|b]]`.
Change = tuple[str, bool]


class Meaning(NamedTuple):
    """The `path` of the file that a link leads to, and whether by its `second` reading.

    `is_exact` says that it is a markdown link which spells the way there. Other tools follow that to the letter.
    """

    path: str
    second: bool
    is_exact: bool


def resolver_at(view: View, commit: str) -> Resolver:
    return Resolver(view, AtCommit(commit, view.index_commits(commit)))


def meaning(resolver: Resolver, source: str, link: Reference) -> Meaning | None:
    """Follow a link that is written in the file `source`. Returns None if it leads to no file."""
    end, second = resolver.resolve(source, link.target, link.other and link.other[0], link.wiki)
    path = end.path if end else resolver.attachments.files(0).find(source, link.target, link.wiki, link.text)
    return Meaning(path, second, is_exact(source, link, path)) if path else None


def is_exact(source: str, link: Reference, path: str) -> bool:
    """Whether a markdown link in the file `source` is the way to a path, and not only its name."""
    ways = () if link.wiki else places(folder_of(source), link.target)
    return key(path) in {key(way) + ending for way in ways for ending in NODE_ENDINGS}


def leads_to(resolver: Resolver, source: str, link: Reference, meant: Meaning) -> bool:
    """Whether a link in the file `source` has this meaning, and is as exact."""
    if meant.is_exact:
        return is_exact(source, link, meant.path)
    found = meaning(resolver, source, link)
    return found is not None and found.path == meant.path


def respelled(resolver: Resolver, source: str, link: Reference, meant: Meaning) -> Change:
    """Return the target, as like the written one as can be, that gives a link in the file `source` this meaning."""

    def fits(target: str) -> bool:
        if meant.second and link.other:
            return leads_to(resolver, source, link._replace(other=(target, 0, 0)), meant)
        return leads_to(resolver, source, link._replace(target=target), meant)

    written = link.other[0] if meant.second and link.other else link.target
    spellings = list(_spellings(resolver, link, written, source, meant.path))
    return next(filter(fits, spellings), spellings[-1]), meant.second


def _spellings(resolver: Resolver, link: Reference, written: str, source: str, path: str) -> Iterator[str]:
    """Yield ways to name a file, the likest to what was written first and the surest last."""
    is_shared = is_node(path) and not resolver.is_unique(posixpath.basename(path))
    if is_node(path) and not is_node(posixpath.basename(written)):
        path = path.rpartition(".")[0]
    if root := root_of(written):
        yield from (root + path[len(top) :] for top in tops(folder_of(source), root) if path.startswith(top))
    elif link.wiki and not is_anchored(written):
        yield from [path] if "/" in written or is_shared else [posixpath.basename(path), path]
    yield relative(folder_of(source), path, dotted=link.wiki or written.startswith("./"))


def redirected(data: bytes, changes: Mapping[int, Change]) -> bytes | None:
    """Do what `relink.redirected` does, but give None too for a note whose encoding cannot take the targets."""
    try:
        return relink.redirected(data, changes)
    except UnreadableNode:
        return None
