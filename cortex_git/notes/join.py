"""Joins two notes on one subject into one, which has the text, tags, names and fields of both."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from cortex_git.notes import edit, splice, tools, truth
from cortex_git.notes.fields import items_of, named, number, plain
from cortex_git.notes.markup import dialect
from cortex_git.notes.parse import as_utf8, decode, heading, parse
from cortex_git.notes.paths import key
from cortex_git.notes.spans import replaced


class Joined(NamedTuple):
    """The joined note's bytes, and the values of the other note that it does not have."""

    data: bytes
    dropped: dict[str, Any]


def join(
    kept: bytes,
    other: bytes,
    *,
    title: str,
    names: Sequence[str],
    lists: Mapping[str, list[str]],
    tool: tools.Tool,
) -> Joined:
    """Return the note `kept`, whose title is `title`, with what `other` adds to it.

    `names` become aliases, and `lists` has more items for some fields. Lists are united, and where two other values
    differ, that of `kept` stays.
    """
    ours, theirs = parse(kept), parse(other := as_utf8(other))
    values, dropped = {}, {}
    held = {keys[0] for keys in tools.tag_fields(theirs.metadata, is_toml=splice.syntax_of(other) == "toml")}
    offered = {name: value for name, value in theirs.metadata.items() if name not in held}
    offered |= {name: _united(named(offered, name), items) for name, items in lists.items()}
    spelled = {key(name): name for name in ours.metadata}
    for name, value in offered.items():
        own = named(ours.metadata, name)
        if key(name) in tools.ALIAS_KEYS or not plain(value) or value == own:
            continue
        if name in lists or _are_sets(own, value):
            values[spelled.get(key(name), name)] = _united(own, value)
        # When one note's text was true says nothing of the other's.
        elif plain(own) or key(name) in truth.KEYS:
            dropped[name] = value
        else:
            values[spelled.get(key(name), name)] = value
    if new := [
        name for name in (*names, *theirs.aliases) if key(name) not in map(key, (title, *ours.aliases))
    ]:
        syntax = splice.syntax_of(kept)
        is_page = syntax == "properties" if syntax else tool.writes_properties
        field = next(
            (spelled[name] for name in tools.ALIAS_KEYS if name in spelled), "alias" if is_page else "aliases"
        )
        values[field] = _united(list(ours.aliases), new)
    if ours.status and theirs.status and key(ours.status) != key(theirs.status):
        dropped["status"] = theirs.status
    change = edit.Edit(
        append=_addition(decode(kept[ours.body_start :]), _text(other, theirs.body_start, title)),
        add_tags=theirs.tags,
        status=None if ours.status else theirs.status,
        metadata=values,
        tool=tool,
    )
    return Joined(edit.apply(kept, change), dropped)


def _are_sets(*fields: Any) -> bool:
    """Whether values can be united: one is a list, and all hold only words. Numbers may be a place or a range."""
    items = [item for field in fields for item in items_of(field) if item]
    are_words = all(isinstance(item, str) and number(item) is None for item in items)
    return are_words and any(isinstance(field, list) for field in fields)


def _united(*fields: Any) -> list[Any]:
    """Return the items of these values, each once."""
    found: dict[str, Any] = {}
    for field in fields:
        for item in items_of(field):
            found.setdefault(plain(item), item)
    return [item for text, item in found.items() if text]


def _text(data: bytes, body_start: int, title: str) -> str:
    """Return a note's content. A heading that opens it goes one level down, or goes if it only repeats `title`."""
    if not (span := heading(data, body_start)):
        return decode(data[body_start:])
    words, rest = decode(data[slice(*span)]), decode(data[span[1] :])
    is_underlined = b"#" not in data[body_start : span[0]]
    rest = "".join(rest.split("\n", 1 + is_underlined)[1 + is_underlined :])
    return rest if key(words) == key(title) else f"## {words}\n{rest}"


def _addition(ours: str, theirs: str) -> str | None:
    """Return what is to be appended to one text so that it holds the other too."""
    ours, theirs = (text.replace("\r\n", "\n") for text in (ours, theirs))
    theirs = re.sub(r"\A\s*\n", "", theirs).rstrip()
    if not theirs or f"\n{theirs}\n" in f"\n{ours.rstrip()}\n":
        return None
    # A copy that was only added to.
    start = re.sub(r"\A\s*(# .*\n)?\s*", "", ours)
    if start.strip() and theirs.startswith(start := start.rstrip() + "\n"):
        return f"{theirs[len(start) :]}\n"
    gap = "\n" if ours.strip() and not ours.endswith("\n\n") else ""
    return f"{gap}{_relabelled(theirs, ours)}\n"


class _Label(NamedTuple):
    """A footnote's or a reference link's label, where it is used or defined.

    Another label replaces the bytes from `start` to `end`, brackets included. A definition has a `meaning`.
    """

    name: str
    start: int
    end: int
    meaning: str | None = None


def _relabelled(text: str, beside: str) -> str:
    """Return a text with new labels for those of its footnotes and reference links that mean something else
    `beside` it.
    """
    data, taken = text.encode(), {each.name: each.meaning for each in _labels(beside) if each.meaning}
    labels, everything = list(_labels(text)), key(text + beside)
    renamed = {
        name: next(new for place in count(2) if key(new := f"{name}-{place}") not in everything)
        for name, _, _, meaning in labels
        if meaning and taken.get(name, meaning) != meaning
    }
    changes = (
        ((start, end), f"[{renamed[name]}]".encode()) for name, start, end, _ in labels if name in renamed
    )
    return replaced(data, changes).decode()


def _labels(text: str) -> Iterator[_Label]:
    import pyromark

    data = text.encode()
    definitions: Any = pyromark.reference_definitions(text, options=dialect())
    for label, each in definitions.items():
        start = each["span"]["start"]
        yield _Label(key(label), start, data.index(b"]:", start) + 1, f"<{each['dest']}>")
    events: Any = pyromark.events_with_range(text, options=dialect())
    for event, span in events:
        start, end = span["start"], span["end"]
        match event:
            case {"FootnoteReference": label}:
                yield _Label(f"^{key(label)}", start, end)
            case {"Start": {"FootnoteDefinition": label}}:
                meaning = decode(data[start:end]).strip()
                yield _Label(f"^{key(label)}", start, data.index(b"]:", start) + 1, meaning)
            case {"Start": {"Link": link} | {"Image": link}} if link["id"]:
                if link["link_type"] == "Reference":
                    start = data.rindex(b"[", start, end)
                else:
                    start, end = end, end + 2 * data.startswith(b"[]", end)
                yield _Label(key(link["id"]), start, end)
