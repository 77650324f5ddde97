"""Renames a tag and those beneath it, in a note's fields and in its text."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cortex_git.errors import InvalidInput
from cortex_git.notes import edit
from cortex_git.notes.encoding import refuse_mixed, refuse_utf16
from cortex_git.notes.markup import scan
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import key, new_id


def renamed(tag: str, old: str, new: str) -> str:
    """Return what a tag is called once `old` is called `new`: `old/x` becomes `new/x`."""
    parts, depth = tag.split("/"), old.count("/") + 1
    return "/".join([new, *parts[depth:]]) if key("/".join(parts[:depth])) == key(old) else tag


def retagged(data: bytes, old: str, new: str) -> bytes:
    """Return a note with the tag renamed wherever it is read as a tag, and every other byte as it was."""
    tags = parse(data).tags
    if (wanted := [renamed(tag, old, new) for tag in tags]) != list(tags):
        # A note that had the new tag already has it once.
        kept = {key(tag): tag for tag in reversed(wanted)}
        data = edit.apply(data, edit.Edit(tags=[kept[name] for name in dict.fromkeys(map(key, wanted))]))
    inline = inline_tags(data)
    if not (names := {tag: name for tag in inline if (name := renamed(tag, old, new)) != tag}):
        return data
    refuse_utf16(data)
    changed = data
    for match in reversed(_written(data, names)):
        changed = changed[: match.start(1)] + names[match[1].decode()].encode() + changed[match.end(1) :]
    refuse_mixed(data, changed)
    if set(inline_tags(changed)) != {names.get(tag, tag) for tag in inline}:
        raise InvalidInput(
            f"the text would not read #{new} as a tag",
            "choose a name of letters, digits, - and _ that is no number or colour",
        )
    return changed


def inline_tags(data: bytes) -> list[str]:
    """Return the `#tags` in a note's text."""
    return scan(data, parse(data), links=False).tags


def _written(data: bytes, tags: Iterable[str]) -> list[re.Match[bytes]]:
    """Return the places where these inline tags are written, and not those in code, links or longer tags.

    Only the parser can tell, so each place is given a child tag of its own, and those that it then finds count.
    """
    spellings = b"|".join(re.escape(tag.encode()) for tag in sorted(tags, key=len, reverse=True))
    places = list(re.compile(rb"#(?:\[\[ *)?/*(%b)" % spellings).finditer(data, parse(data).body_start))
    marker, parts, reached = f"/{new_id()}".encode(), [], 0
    for place in places:
        parts += [data[reached : place.end()], b"%b%d" % (marker, place.end())]
        reached = place.end()
    found = {tag.encode() for tag in inline_tags(b"".join([*parts, data[reached:]]))}
    return [place for place in places if b"%b%b%d" % (place[1], marker, place.end()) in found]
