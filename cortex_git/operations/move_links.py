"""Which links a rename would break or mislead, and how each is to be written afterwards."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Mapping
from itertools import chain

from cortex_git.errors import InvalidPath, UnreadableNode
from cortex_git.index.attachments import Files
from cortex_git.index.content import link_name
from cortex_git.index.links import Edge, End, Resolver, Written
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.notes import addresses, relink, splice
from cortex_git.notes.paths import is_node, key
from cortex_git.notes.targets import NODE_ENDINGS, folder_of, is_anchored, places, relative, root_of, tops
from cortex_git.notes.tools import title_of
from cortex_git.storage.worktree.files import walk


class Redirection:
    """The links before and after the files at `paths` move. `folder` is the old and new path of theirs.

    With `merging`, each becomes part of the node that has its new path already, and loses its own names.
    """

    def __init__(
        self, view: View, paths: Mapping[str, str], folder: tuple[str, str] | None, *, merging: bool = False
    ) -> None:
        self._view = view
        self._paths = paths
        self._folder = folder
        self._before = Resolver(view, PRESENT)
        gone = [end.event for path in paths if merging and (end := self._before.at_path(path))]
        self._after = Resolver(view, PRESENT, None if merging else paths, gone)
        self._files: Files | None = None

    def files(self) -> dict[str, bytes]:
        """The new bytes of each node that has a link to rewrite, by its path before the move."""
        changes: dict[int, dict[int, tuple[str, bool]]] = {}
        edges = self._edges()
        self._after.load(name for edge in edges for name in (edge.written.target, edge.written.other))
        for edge in edges:
            if change := self._change(edge):
                changes.setdefault(edge.source.event, {})[edge.written.position] = change
        rewritten = {}
        for row in self._view.rows(list(changes)):
            rewritten[row.path] = _redirected(row.path, self._view.data(row), changes[row.event])
        return rewritten

    def markdown(self, path: str, text: str) -> str:
        """Markdown that stands in the file at `path`, which is no node, with its links following the move."""
        source, data = End(0, 0, 0, path, None, "[]", "", ""), text.encode(errors="surrogatepass")
        changes = {}
        for position, link in enumerate(relink.references(data)):
            other = link.other[0] if link.other else None
            written = Written(0, position, link.target, other, link.wiki, link.relation, link.text)
            target = self._before.resolve(path, link.target, other, link.wiki)[0]
            if change := self._change(Edge(source, written, target)):
                changes[position] = change
        return _redirected(path, data, changes).decode(errors="surrogatepass") if changes else text

    def _edges(self) -> set[Edge]:
        """The moved nodes' own links, those to them, and those to others that a new name might capture."""
        before = self._before
        before.load(self._paths)
        ends = [end for path in self._paths if (end := before.at_path(path))]
        names = before.names_of(ends) | {link_name(path) for pair in self._paths.items() for path in pair}
        names |= {link_name(name) for path in self._paths.values() for name in before.names_in(path)}
        return {*before.outgoing(ends), *before.named(names), *(before.doubtful() if self._folder else ())}

    def _change(self, edge: Edge) -> tuple[str, bool] | None:
        link, old_source = edge.written, edge.source.path
        source = self._paths.get(old_source, old_source)
        second = self._before.resolve(old_source, link.target, link.other, link.wiki)[1]
        written = link.other if second and link.other else link.target
        if not (old := edge.target.path if edge.target else self._before.attachment(edge)):
            return self._dangling(link, folder_of(old_source), folder_of(source))
        new = self._paths.get(old, old)
        # Other tools follow a path to the letter, and know no titles, so a link stays as exact as it was.
        by_path = (not link.wiki or is_anchored(written)) and _spells(folder_of(old_source), written, old)
        by_file = not edge.target or self._before.file(folder_of(old_source), written) is not None
        if edge.target and link.wiki and self._is_page_name(edge.target, written):
            by_file = False
        by_address = not link.wiki and self._before.by_address(old_source, written) is not None
        if by_address:
            by_path = by_file = False

        def leads_there(target: str) -> bool:
            if by_path and _spells(folder_of(source), target, new) not in range(1, by_path + 1):
                return False
            if link.wiki and target != written and not relink.fits_wikilink(target):
                return False
            if not edge.target:
                return self._attachment(source, target, link) == new
            readings = (link.target, target) if second else (target, link.other)
            found, reading = self._after.resolve(source, *readings, link.wiki)
            named = not by_file or self._after.file(folder_of(source), target) is not None
            return named and found is not None and (found.path, reading) == (new, second)

        recased = by_path and old != new and key(old) == key(new)
        if leads_there(written) and not recased:
            return None
        spellings = self._spellings(link, written, source, old, new, by_path)
        if by_address:
            address = addresses.spelled(source, new, written, addresses.top_of(written, old))
            spellings = chain([address], spellings)
        if (target := next(filter(leads_there, spellings), None)) is None:
            raise _unwritable(old_source)
        return target, second

    def _is_page_name(self, end: End, written: str) -> bool:
        """Whether a link gives the name that a Logseq page has by a field, and so keeps whatever its file is called."""
        if not self._before.tool.links_name_pages or key(written) != key(end.title):
            return False
        return "title" in splice.fields(self._view.data(self._view.rows([end.event])[0]))

    def _spellings(
        self, link: Written, written: str, source: str, old: str, new: str, by_path: int
    ) -> Iterator[str]:
        """Ways to name the file at `new`, the likest to what was written first."""
        bare, folder = is_node(old) and not is_node(posixpath.basename(written)), folder_of(source)
        if bare and key(written) in map(key, self._before.names_in(old)):
            yield from self._after.names_in(new)
        if bare and link.wiki and self._after.tool.links_name_pages:
            yield title_of(new)
        for path in (new.rpartition(".")[0], new) if bare else (new,):
            name = posixpath.basename(path)
            if root := root_of(written):
                above = tops(folder, root)
                likely = above[max(by_path - 1, 0) :][:1]
                slash = "/" * written.endswith("/")
                yield from (
                    root + path[len(top) :] + slash for top in (*likely, *above) if path.startswith(top)
                )
            elif not is_anchored(written) and (link.wiki or not by_path):
                if "/" not in written and (not is_node(old) or self._after.is_unique(name)):
                    yield name
                # Obsidian's own markdown links are as short as its wikilinks, where other tools need a relative path.
                if link.wiki or self._after.tool.top_first:
                    yield path
                    yield name
            elif by_path > 1:
                yield path
            yield relative(folder, path, dotted=link.wiki or written.startswith("./"))
            yield relative(folder, path, dotted=True)

    def _attachment(self, source: str, target: str, link: Written) -> str | None:
        if self._files is None:
            location = self._view.location
            paths = (self._paths.get(path, path) for path in walk(location.root, location.scope))
            self._files = Files(paths, self._after.tool)
        return self._files.find(source, target, link.wiki, link.text)

    def _dangling(self, link: Written, old_folder: str, new_folder: str) -> tuple[str, bool] | None:
        """A path to a folder, to something outside or to nothing goes on meaning the same place."""
        written = link.target
        if link.wiki and not is_anchored(written):
            return None
        place = places(old_folder, written)[0]
        if self._folder and f"{place}/".startswith(f"{self._folder[0]}/"):
            stays = os.path.isfile(self._view.location.root / place)
            place = place if stays else self._folder[1] + place[len(self._folder[0]) :]
        if places(new_folder, written)[0] == place:
            return None
        dotted = link.wiki or written.startswith("./")
        target = relative(new_folder, place, dotted=dotted)
        if root := root_of(written):
            target = root + place.removeprefix(tops(new_folder, root)[0])
        return target + "/" * written.endswith("/"), False


def _spells(folder: str, target: str, path: str) -> int:
    """Which of the places that a target can mean is this path, counting from 1; else 0."""
    for number, place in enumerate(places(folder, target), 1):
        if key(path) in (key(place) + ending for ending in NODE_ENDINGS):
            return number
    return 0


def _redirected(path: str, data: bytes, changes: Mapping[int, tuple[str, bool]]) -> bytes:
    try:
        changed = relink.redirected(data, changes)
    except UnreadableNode as error:
        raise UnreadableNode(
            f"a link in {path} cannot follow the move: {error.message}", error.hint
        ) from None
    if changed is None:
        raise _unwritable(path)
    return changed


def _unwritable(path: str) -> InvalidPath:
    return InvalidPath(
        f"a link in {path} could not be made to follow the move, so nothing was moved",
        "choose a path without # ^ [ ] or |, or change that link first",
    )
