"""Which of a set of files a link's target means: by its path, or else the nearest that has the name."""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterable
from itertools import accumulate, takewhile

from cortex_git.notes.paths import EXTENSIONS, is_node, key, stem

NODE_ENDINGS = ("", *EXTENSIONS)
# What begins a path from the top: of any site, of Zola's `content`, and of a Docusaurus site.
_ROOTS = ("/", "@/", "@site/")


def folder_of(path: str) -> str:
    """Return a path's folder, which is empty at the top of the base."""
    return path.rpartition("/")[0]


def is_anchored(target: str) -> bool:
    """Whether a target says where its path starts, and so is no name to look for elsewhere."""
    return target.startswith((*_ROOTS, "./", "../"))


def root_of(target: str) -> str:
    """The mark by which a target starts at a top folder; nothing if it has none."""
    return target[: target.index("/") + 1] if target.startswith(_ROOTS) else ""


def without_slash(target: str) -> str:
    """A site gives the page `blog/post.md` the address `/blog/post/`. Any other final slash means a folder."""
    return target[:-1] if len(target) > 1 and target[0] == target[-1] == "/" else target


def tops(folder: str, root: str) -> list[str]:
    """The folders, each with its slash, at which a path with this mark may start if it is written in `folder`."""
    # The top of a site or of a Dendron vault may be any folder above the file.
    above = ["", *accumulate(f"{name}/" for name in folder.split("/") if name)]
    if root != "@/":
        return above
    return [next((top for top in above if f"/{top}".endswith("/content/")), "content/"), *above]


def places(folder: str, target: str) -> list[str]:
    """The paths that a target written in `folder` spells out. One that leaves the base begins with `..`."""
    if (root := root_of(target)) or not folder:
        return [posixpath.normpath(top + target[len(root) :].lstrip("/")) for top in tops(folder, root)]
    beside = posixpath.normpath(f"{folder}/{target}")
    return [beside, posixpath.normpath(target)] if "/" in target and not is_anchored(target) else [beside]


def labels(path: str, title: str | None, own_id: str | None) -> list[str]:
    """While a node has one of these names, a link that seeks it cannot be broken. None holds a line break."""
    # A markdown link with a dot in it is a path, and never a title.
    names = [name for name in (title, own_id) if name and "." not in name]
    names += [] if is_node(stem(path)) else [stem(path)]
    return [key(name) for name in names if "\n" not in name]


def label_sought(source: str, target: str) -> str:
    """What a link in the file `source` is likeliest to find: one of `labels`, or "./" and a node's path."""
    label = f"./{places(folder_of(source), target)[0]}" if is_node(target.rpartition("/")[2]) else key(target)
    # No label or path has this in it, and it can pass through a list of lines and through JSON.
    return label.replace("\n", "//.").replace("\0", "//.")


def relative(folder: str, path: str, *, dotted: bool) -> str:
    """The way from a folder to a path, which may lie outside the base. With `dotted` it begins with a dot."""
    start, end = ([name for name in each.split("/") if name not in ("", ".")] for each in (folder, path))
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(start, end, strict=False))))
    way = "/".join([".."] * (len(start) - shared) + end[shared:]) or "."
    return f"./{way}" if dotted and not is_anchored(f"{way}/") else way


class Directory:
    """Paths under their names. Every file that has a name must be added before that name is looked up.

    With `top_first` it chooses as Obsidian does: the top of the base, then beneath the folder, then the shortest path.
    """

    def __init__(self, endings: tuple[str, ...] = ("",), *, top_first: bool = False) -> None:
        self._endings = endings
        self._top_first = top_first
        self._named: dict[Hashable, list[str]] = {}
        self._beneath: dict[Hashable, dict[str, str]] = {}

    def add(self, path: str, labels: Iterable[Hashable] = ()) -> None:
        tail = key(path)
        names = [f"/{tail}", *labels]
        if "%" in path:
            from urllib.parse import unquote

            # A link to `a%20b.md` is read as `a b.md`, though the file may be named as it is written.
            names.append(f"/{key(unquote(path))}")
        while tail:
            names.append(tail)
            tail = tail.partition("/")[2]
        for name in names:
            self.label(path, name)

    def label(self, path: str, name: Hashable) -> None:
        self._named.setdefault(name, []).append(path)

    def _endings_for(self, target: str) -> tuple[str, ...]:
        name = target.rpartition("/")[2]
        return () if name in ("", ".", "..") else ("",) if is_node(name) else self._endings

    def by_path(self, folder: str, target: str) -> str | None:
        top = [posixpath.normpath(target)] if self._top_first and not is_anchored(target) else []
        for place in (*top, *places(folder, target)):
            for ending in self._endings_for(target):
                if found := self._named.get(f"/{key(place)}{ending}"):
                    return place + ending if place + ending in found else min(found)
        return None

    def by_name(self, folder: str, target: str) -> str | None:
        """The nearest file whose path ends with the target."""
        if not is_anchored(target):
            for ending in self._endings_for(target):
                if found := self.nearest(folder, key(target) + ending):
                    return found
        return None

    def count(self, target: str) -> int:
        return sum(len(self._named.get(key(target) + ending, ())) for ending in self._endings_for(target))

    def nearest(self, folder: str, name: Hashable) -> str | None:
        """Of the files that share most of `folder`, the shallowest, and then the first by path."""
        found = self._named.get(name, ())
        if len(found) < 2:
            return found[0] if found else None
        # Thousands of files may be called index.md, and each of them be looked for.
        if (best := self._beneath.get(name)) is None:
            best = self._beneath[name] = {}
            for path in sorted(
                found, key=lambda path: (len(path) if self._top_first else path.count("/"), path)
            ):
                above = path
                while above and (above := folder_of(above)) not in best:
                    best[above] = path
        while folder not in best:
            folder = "" if self._top_first else folder_of(folder)
        return best[folder]
