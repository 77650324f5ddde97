"""Renames a tag and those beneath it, in a note's fields and in its text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping

from cortex_git.errors import InvalidInput
from cortex_git.notes import edit
from cortex_git.notes.encoding import refuse_mixed, refuse_utf16
from cortex_git.notes.inline_tags import tags_between
from cortex_git.notes.markup import scan
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import key, new_id
from cortex_git.notes.spans import replaced


def renamed(tag: str, old: str, new: str) -> str:
    """Return what a tag is called once `old` is called `new`: `old/x` becomes `new/x`."""
    parts, depth = tag.split("/"), old.count("/") + 1
    return "/".join([new, *parts[depth:]]) if key("/".join(parts[:depth])) == key(old) else tag


def retagged(data: bytes, old: str, new: str) -> bytes:
    """Return a note with the tag renamed wherever it is read as a tag, and every other byte as it was."""
    return _with_names(data, lambda tag: renamed(tag, old, new), brackets=False)


def following_pages(data: bytes, pages: Mapping[str, str]) -> bytes:
    """Return a note whose tags follow renamed Logseq pages. `pages` has each new name under the old one's `key`."""
    return _with_names(data, lambda tag: pages.get(key(tag), tag), brackets=True)


def _with_names(data: bytes, name_of: Callable[[str], str], *, brackets: bool) -> bytes:
    """Give each tag its new name. With `brackets`, one that cannot stand bare is written `#[[two words]]`."""
    tags = parse(data).tags
    if (wanted := list(map(name_of, tags))) != list(tags):
        # A note that had the new tag already has it once.
        kept = {key(tag): tag for tag in reversed(wanted)}
        data = edit.apply(data, edit.Edit(tags=[kept[name] for name in dict.fromkeys(map(key, wanted))]))
    inline = inline_tags(data)
    if not (names := {tag: name for tag in inline if (name := name_of(tag)) != tag}):
        return data
    refuse_utf16(data)

    def spelled(place: re.Match[bytes]) -> bytes:
        name = names[place[1].decode()]
        is_bare = not place[0].startswith(b"#[[")
        return (f"[[{name}]]" if brackets and is_bare and not _stands_bare(name) else name).encode()

    changed = replaced(data, ((place.span(1), spelled(place)) for place in _written(data, names)))
    refuse_mixed(data, changed)
    if set(inline_tags(changed)) != {names.get(tag, tag) for tag in inline}:
        raise InvalidInput(
            f"the text would not read #{min(names.values())} as a tag",
            "choose a name of letters, digits, - and _ that is no number or colour",
        )
    return changed


def _stands_bare(name: str) -> bool:
    written = f"#{name}".encode()
    return tags_between(written, 0, len(written)) == [name]


def inline_tags(data: bytes) -> list[str]:
    """Return the `#tags` in a note's text."""
    return scan(data, parse(data), links=False).tags


def _written(data: bytes, tags: Iterable[str]) -> list[re.Match[bytes]]:
    """Return the places where these inline tags are written, and not those in code, links or longer tags.

    Only the parser can tell, so each place is given a child tag of its own, and those that it then finds count.
    """
    spellings = b"|".join(re.escape(tag.encode()) for tag in sorted(tags, key=len, reverse=True))
    places = list(re.compile(rb"#(?:\[\[ *)?/*(%b)" % spellings).finditer(data, parse(data).body_start))
    marker = f"/{new_id()}".encode()
    marked = replaced(data, (((each.end(), each.end()), b"%b%d" % (marker, each.end())) for each in places))
    found = {tag.encode() for tag in inline_tags(marked)}
    return [place for place in places if b"%b%b%d" % (place[1], marker, place.end()) in found]
