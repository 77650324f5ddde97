"""Says which files are nodes, how names compare, and what a new node may be called."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from itertools import count

from cortex_git.errors import InvalidPath

EXTENSIONS = (".md", ".markdown", ".mdx")
# What macOS, Emacs and Office leave beside a note.
_SIDE_FILES = ("._", ".#", "~$")
# No i, l, o or u: an id gets read aloud and retyped. Derived ids depend on these, so they never change.
ID_LETTERS = "abcdefghjkmnpqrstvwxyz"
_ALPHABET = "0123456789" + ID_LETTERS

_NAME_BYTES = 255
# macOS allows 1,024 bytes, and the base's own path needs some of them.
_PATH_BYTES = 768
_SLUG_BYTES = 80
_TITLE_BYTES = 180
_SUFFIXED_BYTES = 200

_ILLEGAL = '<>:"\\|?*'
_DEVICE = r"(?i)(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])(?= *(\.|\Z))"
# HFS+ ignores these in a name, so with one of them `.git` has further spellings.
_IGNORED = "[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]"


def is_node(path: str) -> bool:
    """Whether a posix path, relative to the base, names a node."""
    if not path[-9:].lower().endswith(EXTENSIONS):
        return False
    folder, _, name = path.rpartition("/")
    return "/." not in f"/{folder}" and not name.startswith(_SIDE_FILES)


def is_mdx(path: str) -> bool:
    """Whether a node is a page of markdown with JSX in it."""
    return path[-4:].lower() == ".mdx"


def is_hidden(path: str) -> bool:
    """Whether the name of the file, or of a folder above it, begins with a dot."""
    return "/." in f"/{path}"


def is_inside(path: str) -> bool:
    """Whether a posix path stays in the base and out of `.git`, under any spelling that some file system has for it."""
    return "\0" not in path and not any(
        name in ("", ".", "..") or _is_git_folder(name) for name in path.split("/")
    )


def _is_git_folder(name: str) -> bool:
    visible = name if name.isascii() else re.sub(_IGNORED, "", name)
    return visible[:1] in (".", "g", "G") and bool(re.fullmatch(r"(?i)(\.git|git~[0-9]+)[. ]*", visible))


def free_path(path: str, label: str, is_taken: Callable[[str], bool]) -> str:
    """Return a path beside `path` that is not taken, with `label` (often an id) added to the file's name.

    A long name is cut to make room. The result is the same on every machine.
    """
    start, extension = posixpath.splitext(path)
    folder, slash, name = start.rpartition("/")
    name = name.encode(errors="surrogateescape")[:_SUFFIXED_BYTES].decode(errors="ignore")
    start = f"{folder}{slash}{name}-{file_stem(label, by_title=False)[:24]}"
    paths = (f"{start}{extension}" if number == 1 else f"{start}-{number}{extension}" for number in count(1))
    return next(each for each in paths if not is_taken(each))


def stem(path: str) -> str:
    """The file's name without its extension."""
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def key(text: str) -> str:
    """The form in which names and tags are compared: without letter case or Unicode form."""
    if text.isascii():
        return text.lower()
    # Folding can undo composition, and treats some letters differently once composed.
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def new_id() -> str:
    """A random id of ten characters. The first is a letter, so that no YAML reader sees a number."""
    first, *rest = os.urandom(10)
    return ID_LETTERS[first % len(ID_LETTERS)] + "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in rest)


def file_stem(title: str, *, by_title: bool) -> str:
    """A file name for a title: a slug, or the title itself as far as file systems and wikilinks allow."""
    title = unicodedata.normalize("NFC", title[:1000])
    if by_title:
        title = re.sub(_IGNORED, lambda match: match[0] if match[0] in "\u200c\u200d" else "", title)
        words = "".join(" " if char in _ILLEGAL + "/#^[]" or _is_control(char) else char for char in title)
        name = _cut(" ".join(words.split()).lstrip(". \u200c\u200d"), _TITLE_BYTES).rstrip(". ")
    else:
        title = re.sub("['’\ufe00-\ufe0f]", "", title.lower())
        words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in title)
        name = _cut("-".join(words.split()), _SLUG_BYTES).rstrip("-")
    return unicodedata.normalize("NFC", name_for_windows(name)) or ("Untitled" if by_title else "untitled")


def name_for_windows(name: str) -> str:
    """Return the name of a file or folder if Windows allows it, and else one like it that it does."""
    name = re.sub(rf"[{re.escape(_ILLEGAL)}\x00-\x1f]|[. ]\Z", "_", name)
    device = re.match(_DEVICE, name)
    return f"{device[0]}_{name[device.end() :]}" if device else name


def check_path(path: str) -> None:
    """Refuse a normalised posix path, relative to the base, where no new node may be written."""
    shown = repr(path if len(path) <= 80 else path[:77] + "...")
    names = path.split("/")
    if path.startswith("/") or ".." in names:
        raise InvalidPath(f"{shown} is outside the base", "give a path inside it, such as notes/idea.md")
    if any(map(_is_control, path)):
        raise InvalidPath(f"{shown} has a control character or is not Unicode", "use printable characters")
    if len(path.encode()) > _PATH_BYTES or any(len(name.encode()) > _NAME_BYTES for name in names):
        raise InvalidPath(
            f"{shown} is too long", f"a name may have {_NAME_BYTES} bytes, and a whole path {_PATH_BYTES}"
        )
    for name in names:
        visible = re.sub(_IGNORED, "", name)
        if _is_git_folder(name):
            raise InvalidPath(f"{shown} is inside git's own folder", "choose another folder")
        if visible.startswith("."):
            raise InvalidPath(f"{shown} is hidden", "choose names that do not begin with a dot")
        if not name or name != name_for_windows(name):
            raise InvalidPath(
                f"{shown} is not a legal path on Windows",
                f"avoid {' '.join(_ILLEGAL)}, a final dot or space, and device names such as CON",
            )
    if not is_node(path):
        raise InvalidPath(f"{shown} is not a markdown file", "end the name with .md")


def _is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode("utf-8", "ignore")
