"""A page's address on a site, by which other pages may link to it in place of its file.

`blog/post.md` and `blog/post/index.md` are both served as the folder `blog/post/`. Addresses here start at the top of
the base, and have no final slash.
"""

import posixpath
from collections.abc import Iterator

from cortex_git.notes.paths import stem
from cortex_git.notes.targets import folder_of, places, relative, root_of

# The names of a page that stands for its folder.
INDEXES = ("index", "_index")


def address_of(path: str) -> str:
    """Return the address at which a site serves a file."""
    return folder_of(path) if stem(path) in INDEXES else path.rpartition(".")[0]


def pages_at(source: str, target: str) -> Iterator[str]:
    """The paths, without their endings, of the pages that an address may mean if it is written in the file `source`."""
    if target.rstrip("/").rpartition("/")[2] in ("", ".", ".."):
        return
    for place in places(folder_of(source) if root_of(target) else address_of(source), target):
        yield place
        yield from (posixpath.join(place, name) for name in INDEXES)


def spelled(source: str, path: str, like: str, top: str) -> str:
    """A page's address as written in the file `source`, in the style of `like`. The site's pages lie in `top`."""
    address, slash = address_of(path), "/" * like.endswith("/")
    if root := root_of(like):
        return root + address.removeprefix(top) + slash
    return relative(address_of(source), address, dotted=like.startswith("./")) + slash


def top_of(target: str, path: str) -> str:
    """The folder, with its slash, from which an address such as `/blog/post/` has led to the page at `path`."""
    address, written = address_of(path), target[len(root_of(target)) :].strip("/")
    return address[: max(len(address) - len(written), 0)]
