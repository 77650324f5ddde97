"""The ways in which a link can name a file, for everything that rewrites links: `mv`, `restore`, `undo` and `sync`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from cortex_git.index.links import Resolver
from cortex_git.notes import addresses
from cortex_git.notes.paths import is_node, key
from cortex_git.notes.targets import NODE_ENDINGS, folder_of, is_anchored, places, relative, root_of, tops
from cortex_git.notes.tools import title_of


class Style(NamedTuple):
    """How a link names its file, which a new target should keep to.

    `place` is what `place_of` gave for it, or 0 if it gives only a name. `is_address` says that it gives the page's
    address on a site, whose pages lie in the folder `site_top`. `is_other_name` says that it gives a name which the
    path implies, such as that of the folder of an `index.md`.
    """

    place: int = 0
    is_address: bool = False
    site_top: str = ""
    is_other_name: bool = False


def style_of(resolver: Resolver, source: str, written: str, wiki: bool, path: str) -> Style:
    """Return the style of a target that is `written` in the file `source`, and leads to the file at `path`."""
    is_other_name = _lacks_ending(written, path) and key(written) in map(key, resolver.names_in(path))
    if not wiki and resolver.by_address(source, written):
        return Style(0, True, addresses.top_of(written, path) if root_of(written) else "", is_other_name)
    place = place_of(source, written, path) if not wiki or is_anchored(written) else 0
    return Style(place, is_other_name=is_other_name)


def place_of(source: str, target: str, path: str) -> int:
    """Return which of the places that a target in the file `source` spells out is this path, from 1; else 0."""
    for number, place in enumerate(places(folder_of(source), target), 1):
        if key(path) in (key(place) + ending for ending in NODE_ENDINGS):
            return number
    return 0


def spellings(
    resolver: Resolver, source: str, written: str, wiki: bool, path: str, style: Style
) -> Iterator[str]:
    """Yield targets that may lead from the file `source` to `path`, the likest to what was `written` first.

    `resolver` has the files as they will be. The caller checks each target, since another file may capture it.
    """
    is_bare, folder = _lacks_ending(written, path), folder_of(source)
    if style.is_address:
        yield addresses.spelled(source, path, written, style.site_top)
    if style.is_other_name:
        yield from resolver.names_in(path)
    if is_bare and wiki and resolver.tool.links_name_pages:
        yield title_of(path)
    for form in (path.rpartition(".")[0], path) if is_bare else (path,):
        name = posixpath.basename(form)
        if root := root_of(written):
            above = tops(folder, root)
            likely = above[max(style.place - 1, 0) :][:1]
            slash = "/" * written.endswith("/")
            yield from (root + form[len(top) :] + slash for top in (*likely, *above) if form.startswith(top))
        elif not is_anchored(written) and (wiki or not style.place):
            if "/" not in written and (not is_node(path) or resolver.is_unique(name)):
                yield name
            # Obsidian's own markdown links are as short as its wikilinks, where other tools need a relative path.
            if wiki or resolver.tool.top_first:
                yield form
                yield name
        elif style.place > 1:
            yield form
        yield _relative(source, written, wiki, form)
        yield relative(folder, form, dotted=True)


def surest(source: str, written: str, wiki: bool, path: str) -> str:
    """Return the relative path as a target, for a file that no resolver has yet, so that none can be checked."""
    return _relative(source, written, wiki, path.rpartition(".")[0] if _lacks_ending(written, path) else path)


def _relative(source: str, written: str, wiki: bool, path: str) -> str:
    return relative(folder_of(source), path, dotted=wiki or written.startswith("./"))


def _lacks_ending(written: str, path: str) -> bool:
    return is_node(path) and not is_node(posixpath.basename(written))
