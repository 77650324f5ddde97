"""Which kinds of file are recorded beside the nodes, which of them a link leads to, and who wrote that link."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from cortex_git import limits
from cortex_git.errors import LimitExceeded
from cortex_git.index import names, queries
from cortex_git.index.attachments import Files
from cortex_git.index.content import link_name
from cortex_git.index.queries import WrittenLink
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.paths import is_node
from cortex_git.notes.tools import Tool
from cortex_git.storage.git import provenance, trees
from cortex_git.storage.git.trailers import is_agent
from cortex_git.storage.location import Location
from cortex_git.storage.tool_signs import tool_names, tool_of
from cortex_git.storage.worktree import files

# Keynote's .key is missing, because private keys have that ending too.
_MEDIA = frozenset(
    """
    png apng jpg jpeg jfif jxl gif webp svg bmp tif tiff heic heif avif ico excalidraw drawio
    mp3 m4a wav ogg oga opus flac aac aif aiff wma amr 3gp mp4 m4v mov webm mkv avi ogv wmv mpg mpeg
    pdf epub doc docx xls xlsx ppt pptx odt ods odp odg rtf pages numbers
    """.split()  # noqa: SIM905
)


def _ending(path: str) -> str:
    return path.rpartition(".")[2].lower() if "." in path else ""


def is_media(path: str) -> bool:
    """Whether a file is a picture, a sound, a video, an office document or a PDF."""
    return _ending(path) in _MEDIA


def is_binary(path: str) -> bool:
    """Whether a file is media that holds no readable text, as a drawing's source does."""
    return is_media(path) and _ending(path) not in ("svg", "excalidraw", "drawio", "rtf")


def is_board(location: Location, path: str) -> bool:
    """Whether a file is one of Obsidian's canvases or bases. `Dockerfile.base` is not."""
    if _ending(path) != "base":
        return _ending(path) == "canvas"
    with suppress(OSError, LimitExceeded):
        if found := files.read(location.root, path, limits.NODE_BYTES):
            is_empty_in_vault = not found.data.strip() and is_vault(location)
            return is_empty_in_vault or bool(re.search(rb"(?m)^(views|filters|formulas):", found.data))
    return is_vault(location)


def is_vault(location: Location) -> bool:
    """Whether Obsidian has been used on this base."""
    return "obsidian" in tool_names(location)


def added_links(before: Mapping[str, bytes], after: Mapping[str, bytes]) -> list[WrittenLink]:
    """Return the links in the files `after` whose targets they name more often than the files `before` did."""
    new = list(links_in(after))
    more = Counter(link.target for link in new)
    if more:
        more -= Counter(link.target for link in links_in(before))
    return [link for link in new if link.target in more]


def links_in(contents: Mapping[str, bytes]) -> Iterator[WrittenLink]:
    """Yield the links in those of these files that are nodes or canvases."""
    from cortex_git.notes import canvas, markup, parse

    for path, data in contents.items():
        texts = [data] if is_node(path) else []
        if canvas.is_canvas(path):
            shown, cards = canvas.cards(data)
            texts = [card.encode(errors="replace") for card in cards]
            yield from (WrittenLink(path, each, True, "!") for each in shown)
        for text in texts:
            for link in markup.stream(text, parse.parse(text), []):
                yield WrittenLink(path, link.target, link.wiki, link.text)


def links_added_by(view: View, row: Row) -> list[WrittenLink]:
    """Return the links that a version has and the one that it changed did not."""
    old = view.numbered(row.node, row.made_from)
    return added_links({old.path: view.data(old)} if old else {}, {row.path: view.data(row)})


class Linked:
    """Follows links to some `changed` files. Nothing is listed or read until a link names one of them."""

    def __init__(self, view: View, changed: Collection[str]) -> None:
        self._view = view
        self._changed = set(changed)
        self._names = set(map(link_name, changed))

    @cached_property
    def _tool(self) -> Tool:
        return tool_of(self._view.location)

    @cached_property
    def _files(self) -> tuple[Files, Files]:
        present = set(files.walk(self._view.location.root, self._view.location.scope))
        # Those that are gone are looked for apart, so that a file which was moved is found at both ends.
        return Files(present, self._tool), Files(self._changed - present, self._tool)

    def by(self, links: Iterable[WrittenLink]) -> dict[str, set[str]]:
        """Return the changed files that these links lead to, each with the paths of the files that link to it."""
        found: dict[str, set[str]] = {}
        for link in set(links):
            if link_name(link.target) in self._names:
                for each in self._files:
                    if (path := each.find(*link)) and path in self._changed:
                        found.setdefault(path, set()).add(link.source)
        return found

    def by_any_node(self) -> dict[str, set[str]]:
        """Do that for the links of all current nodes."""
        return self.by(queries.links_named(self._view, self._names)) if self._names else {}

    def awaited(self, sources: Iterable[str]) -> set[str]:
        """Return the changed files that a person on this clone linked to from these nodes before they were there.

        A link that led to a committed file when it was written does not count, or else whoever removed that file
        could turn the link to a private one of the same name.
        """
        view, found = self._view, set[str]()
        for source in sources:
            for current in names.at_path(view, source):
                for row in filter(
                    self._was_written_here, queries.history(view, current.node, current.number)
                ):
                    links = [link for link in links_added_by(view, row) if self.by([link])]
                    if links and row.commit:
                        prefix = view.location.prefix
                        listed = trees.paths(view.git, row.commit, prefix)
                        then = Files((path[len(prefix) :] for path in listed), self._tool)
                        found.update(self.by(link for link in links if not then.find(*link)))
        return found

    def _was_written_here(self, row: Row) -> bool:
        commits, imports = self._local
        is_new_text = row.live and row.change not in ("merged", "restored")
        return is_new_text and not is_agent(row.created_by) and (row.commit in commits or row.run in imports)

    @cached_property
    def _local(self) -> tuple[set[str], set[str]]:
        """The commits that were written on this clone, and the runs of its imports."""
        log = provenance.reflog(self._view.git)
        return log.written, {
            facts.run for facts in map(self._view.commit, log.imports) if facts and facts.run
        }
