"""Which links a rename would break or mislead, and how each is to be written afterwards."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress

from cortex_git.errors import InvalidInput, InvalidPath, UnreadableNode
from cortex_git.index import filters
from cortex_git.index.attachments import Files
from cortex_git.index.content import link_name
from cortex_git.index.links import Edge, End, Resolver, Written
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.notes import relink, retag, splice
from cortex_git.notes.paths import key
from cortex_git.notes.targets import folder_of, is_anchored, places, relative, root_of, tops
from cortex_git.notes.tools import title_of
from cortex_git.operations.links.respell import Change
from cortex_git.operations.links.spellings import place_of, spellings, style_of
from cortex_git.storage.worktree.files import walk


class Redirection:
    """Rewrites links for a move. `paths` maps old paths to new, and `folder` is such a pair if a folder moves.

    With `merging`, each file becomes part of the node that has its new path already, and loses its own names.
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
        self._merging = merging

    def files(self) -> dict[str, bytes]:
        """Return the new bytes of each node that has a link to rewrite, by its path before the move."""
        changes: dict[int, dict[int, Change]] = {}
        edges = self._edges()
        self._after.load(name for edge in edges for name in (edge.written.target, edge.written.other))
        for edge in edges:
            if change := self._change(edge):
                changes.setdefault(edge.source.event, {})[edge.written.position] = change
        rewritten = {}
        for row in self._view.rows(list(changes)):
            rewritten[row.path] = _redirected(row.path, self._view.data(row), changes[row.event])
        # To Logseq, a tag is a link. `mv` lists one that cannot be rewritten with its other leftovers.
        pages = self._renamed_pages()
        tagged = (filters.select(self._view, PRESENT, filters.Filters(tags=[name])) for name in pages)
        for row in self._view.rows(sorted({event for events in tagged for event in events})):
            data = rewritten.get(row.path) or self._view.data(row)
            with suppress(InvalidInput, UnreadableNode):
                if (changed := retag.following_pages(data, pages)) != data:
                    rewritten[row.path] = changed
        return rewritten

    def _renamed_pages(self) -> dict[str, str]:
        """Return the new name of each Logseq page that is named by its file, under the `key` of its old name."""
        if self._merging or not self._before.tool.links_name_pages:
            return {}
        taken = {key(title_of(path)) for path in self._paths.values()}
        return {
            key(title_of(old)): title_of(new)
            for old, new in self._paths.items()
            if key(title_of(old)) not in taken
            and (end := self._before.at_path(old))
            and end == self._before.file("", title_of(old))
            and not self._is_page_name(end, end.title)
        }

    def markdown(self, path: str, text: str) -> str:
        """Return markdown that stands in the file at `path`, which is no node, with its links rewritten."""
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
        """Return the moved nodes' own links, those to them, and those to others that a new name might capture."""
        before = self._before
        before.load(self._paths)
        ends = [end for path in self._paths if (end := before.at_path(path))]
        names = before.names_of(ends) | {link_name(path) for pair in self._paths.items() for path in pair}
        names |= {link_name(name) for path in self._paths.values() for name in before.names_in(path)}
        return {*before.outgoing(ends), *before.named(names), *(before.doubtful() if self._folder else ())}

    def _change(self, edge: Edge) -> Change | None:
        """Return a link's new target, or None if it can stay."""
        link, old_source = edge.written, edge.source.path
        source = self._paths.get(old_source, old_source)
        second = self._before.resolve(old_source, link.target, link.other, link.wiki)[1]
        written = link.other if second and link.other else link.target
        if not (old := edge.target.path if edge.target else self._before.attachment(edge)):
            return self._dangling(link, folder_of(old_source), folder_of(source))
        new = self._paths.get(old, old)
        # Other tools follow a path to the letter, and know no titles, so a link stays as exact as it was.
        style = style_of(self._before, old_source, written, link.wiki, old)
        by_file = not edge.target or self._before.file(folder_of(old_source), written) is not None
        if style.is_address or (edge.target and link.wiki and self._is_page_name(edge.target, written)):
            by_file = False

        def leads_there(target: str) -> bool:
            if style.place and not 0 < place_of(source, target, new) <= style.place:
                return False
            if link.wiki and target != written and not relink.fits_wikilink(target):
                return False
            if not edge.target:
                return self._attachment(source, target, link) == new
            readings = (link.target, target) if second else (target, link.other)
            found, reading = self._after.resolve(source, *readings, link.wiki)
            named = not by_file or self._after.file(folder_of(source), target) is not None
            return named and found is not None and (found.path, reading) == (new, second)

        recased = style.place and old != new and key(old) == key(new)
        if leads_there(written) and not recased:
            return None
        targets = spellings(self._after, source, written, link.wiki, new, style)
        if (target := next(filter(leads_there, targets), None)) is None:
            raise _unwritable(old_source)
        return target, second

    def _is_page_name(self, end: End, written: str) -> bool:
        """Whether a link gives the name that a Logseq page has by a field, and so keeps whatever its file is called."""
        if not self._before.tool.links_name_pages or key(written) != key(end.title):
            return False
        return "title" in splice.fields(self._view.data(self._view.rows([end.event])[0]))

    def _attachment(self, source: str, target: str, link: Written) -> str | None:
        if self._files is None:
            location = self._view.location
            paths = (self._paths.get(path, path) for path in walk(location.root, location.scope))
            self._files = Files(paths, self._after.tool)
        return self._files.find(source, target, link.wiki, link.text)

    def _dangling(self, link: Written, old_folder: str, new_folder: str) -> Change | None:
        """Return the new target of a link that leads to no file, or None if it can stay.

        A path to a folder, to something outside or to nothing goes on meaning the same place.
        """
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


def _redirected(path: str, data: bytes, changes: Mapping[int, Change]) -> bytes:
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
