"""Reads and edits the TOML between `+++` fences, as Hugo and Zola write it.

The standard library reads, since it is many times faster. tomlkit edits, since it keeps comments and layout.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from typing import Any

from cortex_git.errors import InvalidInput
from cortex_git.limits import FRONTMATTER_BYTES, FRONTMATTER_DEPTH
from cortex_git.notes.header import TOO_DEEP, TOO_LARGE, Header, Item, field_name
from cortex_git.notes.values import Date, as_json, fingerprint


def read(raw: bytes) -> Header | None:
    """Read the bytes between two fences. None if they are not meant as frontmatter."""
    if len(raw) > FRONTMATTER_BYTES:
        return Header("", (), f"line 2: {TOO_LARGE}", "toml")
    text = raw.decode("utf-8", "surrogateescape")
    try:
        root = _Items(text).of(tomllib.loads(re.sub("[\udc80-\udcff]", "\ufffd", text)), 1)
    except RecursionError:
        return Header(text, (), f"line 2: {TOO_DEEP}", "toml")
    except ValueError as error:
        if not re.search(r"(?m)^[ \t]*[-\w.\"']+[ \t]*[=:]", text):
            return None
        cause, _, place = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else text.count("\n")
        return Header(text, (), f"line {line + 1}: broken TOML: {cause[:1].lower()}{cause[1:200]}", "toml")
    return Header(text, tuple(zip(root.children[::2], root.children[1::2], strict=True)), None, "toml")


class _Items:
    """Makes items of TOML's values. No parser tells where they stand, so only text with a link in it is placed."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._reached: dict[str, int] = {}

    def of(self, value: Any, depth: int) -> Item:
        if isinstance(value, dict | list):
            if depth > FRONTMATTER_DEPTH:
                raise RecursionError
            parts = value if isinstance(value, list) else [part for pair in value.items() for part in pair]
            children = tuple(self.of(part, depth + 1) for part in parts)
            return Item("list" if isinstance(value, list) else "map", "", 0, 0, "", children)
        if isinstance(value, date | time):
            iso = value.isoformat()
            zulu = iso.replace("+00:00", "Z")
            return Item("scalar", '"', 0, 0, iso if iso in self._text else zulu)
        if not isinstance(value, str):
            return Item("scalar", "", 0, 0, as_json(value), bare=True)
        if "[[" in value or "](" in value:
            for spelled in (as_json(value), f"'{value}'", value):
                if (start := self._text.find(spelled, self._reached.get(spelled, 0))) >= 0:
                    self._reached[spelled] = end = start + len(spelled)
                    return Item("scalar", '"' if spelled[0] == '"' else "|", start, end, value)
        return Item("scalar", '"', 0, 0, value)


def with_field(header: Header, name: str, value: Any) -> Iterator[str]:
    """Texts of the header in which a key may have this value, the likeliest first."""
    import tomlkit

    text, newline = header.text, "\r\n" if header.text.endswith("\r\n") else "\n"
    old = [(key.text, item.value()) for key, item in header.fields if field_name(key.text) == name]
    for dates in (True, False):
        if old:
            with suppress(tomlkit.exceptions.TOMLKitError):
                document = tomlkit.parse(text)
                _assign(document, *old[-1], value, dates)
                changed = document.as_string()
                yield changed if newline == "\n" else re.sub(r"\r?\n", newline, changed)
            continue
        # A key must stand above the first table. tomlkit would add a blank line there, which no removal takes back.
        line = f"{tomlkit.key(name).as_string()} = {_item(value, dates).as_string()}{newline}"
        for table in re.finditer(r"(?m)^(?:[ \t]*(?:#.*)?\r?\n){0,50}[ \t]*\[|\Z", text):
            yield text[: table.start()] + line + text[table.start() :]


def without_field(header: Header, name: str) -> Iterator[str]:
    """The header's text without a key."""
    import tomlkit

    with suppress(tomlkit.exceptions.TOMLKitError):
        document = tomlkit.parse(header.text)
        for key in [key for key in document if field_name(key) == name]:
            del document[key]
        yield document.as_string()


def _assign(table: Any, key: str, old: Any, new: Any, dates: bool) -> None:
    """Change a key's value, and within a table or an array only what differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old.keys() - new.keys():
            del table[key][name]
        for name, value in new.items():
            if name not in old or fingerprint(old[name]) != fingerprint(value):
                _assign(table[key], name, old.get(name), value, dates)
    elif isinstance(old, list) and isinstance(new, list) and not any(isinstance(each, dict) for each in old):
        kept = 0
        for each in old:
            if fingerprint(new[kept : kept + 1]) == fingerprint([each]):
                kept += 1
            else:
                del table[key][kept]
        for each in new[kept:]:
            table[key].append(_item(each, dates))
    else:
        table[key] = _item(new, dates)


def _item(value: Any, dates: bool) -> Any:
    """A value as tomlkit writes it on one line. With `dates`, a date has no quotes."""
    import tomlkit

    if value is None:
        raise InvalidInput("TOML frontmatter cannot hold null", "unset the key, or give it a value")
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: _item(each, dates) for name, each in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_item(each, dates) for each in value)
        return array
    if isinstance(value, str):
        # JSON's escapes are TOML 1.0's, where tomlkit may choose one of a later TOML.
        return tomlkit.value(value if dates and isinstance(value, Date) else as_json(value))
    return tomlkit.item(value)
