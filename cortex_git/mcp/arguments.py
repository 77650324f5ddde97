"""The kinds of argument: a plain schema for strict clients, and a reader for what models really send."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from cortex_git.errors import InvalidInput
from cortex_git.notes.parse import split


class Kind(NamedTuple):
    """`read` raises ValueError for a value that is not what `expected` says."""

    schema: dict[str, Any]
    read: Callable[[Any], Any]
    expected: str
    keeps_empty: bool = False
    may_be_commit: bool = False

    def __call__(self, description: str) -> Kind:
        return self._replace(schema={**self.schema, "description": description})


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError
    return value if isinstance(value, str) else json.dumps(value)


def _markdown(value: Any) -> str:
    """Models often open with a line break, which would make a second header of their frontmatter."""
    text = _text(value)
    bare = text.lstrip()
    header = split(bare.encode(errors="replace"))[0]
    return bare if not bare or (header and header.fields and not header.problem) else text


def _count(value: Any) -> int:
    if not (found := re.fullmatch(r"\s*(\d{1,18})(\.0*)?\s*", _text(value))):
        raise ValueError
    return int(found[1])


def _version(value: Any) -> int | str:
    # Left as text, the digits of a commit id keep their leading zeros.
    return _count(value) if isinstance(value, float) else _text(value)


def _time(value: Any) -> str | int | float:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # 2024 and 20240115 are dates, where a larger number is Unix time.
    return value if isinstance(value, int | float) and abs(value) >= 10**8 else _text(value)


def _flag(value: Any) -> bool:
    word = _text(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError
    return word in ("true", "yes", "1")


def _texts(value: Any, cut: Callable[[str], list[str]] = lambda text: [text]) -> list[str]:
    """A list, which may come as JSON, or as a text for `cut` to divide."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            value = json.loads(value)
    listed = value if isinstance(value, list) else cut(_text(value))
    return [text for each in listed if each is not None and (text := _text(each).strip())]


def _tags(value: Any) -> list[str]:
    return _texts(
        value, lambda text: [part.strip().strip("\"'") for part in text.strip().strip("[]").split(",")]
    )


def _fields(value: Any) -> dict[str, Any]:
    value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise ValueError
    return value


def _conditions(value: Any) -> list[str]:
    """Conditions such as `severity>=2`. An object stands for one on each key: `{"owner": "ops", "severity": ">=2"}`."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json.loads(value)
    if not isinstance(value, dict):
        return _texts(value)
    wanted = {name: _text(each).strip() for name, each in value.items() if each is not None}
    return [name + ("" if re.match("[<>=]|!=", text) else "=") + text for name, text in wanted.items()]


NAME = Kind({"type": "string"}, _text, "text")
TEXT = NAME._replace(keeps_empty=True)
MARKDOWN = TEXT._replace(read=_markdown)
COUNT = Kind({"type": "integer"}, _count, "a whole number, 0 or more")
VERSION = Kind({"type": "integer"}, _version, "a version number or a commit id", may_be_commit=True)
TIME = Kind({"type": "string"}, _time, 'a time, such as "2024-01-15" or "3 days ago"', may_be_commit=True)
FLAG = Kind({"type": "boolean"}, _flag, "true or false")
TAGS = Kind({"type": "array", "items": {"type": "string"}}, _tags, 'a list, such as ["a", "b"]')
TEXTS = TAGS._replace(read=_texts)
CONDITIONS = Kind(TAGS.schema, _conditions, 'a list, such as ["owner=ops", "severity>=2"]')
FIELDS = Kind({"type": "object"}, _fields, 'an object, such as {"owner": "ops"}')


def read(kinds: Mapping[str, Kind], required: Collection[str], sent: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments as the library takes them, without those that only fill a place."""
    usage = "the arguments are " + ", ".join(name + " (required)" * (name in required) for name in kinds)
    values = {}
    for name, value in sent.items():
        if value is None:
            continue
        # Passing over an argument would drop what the model believes it saved.
        if (kind := kinds.get(name)) is None:
            raise InvalidInput(f'there is no argument "{name}"', usage)
        blanks = ("",) if kind.read is _text else ("", "null", "None")
        # No count, version or time is meant by 0, which models send for a number that they do not need.
        if kind.read in (_count, _version, _time) and value in (0, "0"):
            continue
        if kind.keeps_empty or not (isinstance(value, str) and value.strip() in blanks):
            try:
                values[name] = kind.read(value)
            except (ValueError, RecursionError):
                shown = json.dumps(value, ensure_ascii=False)[:80]
                raise InvalidInput(f"{name} cannot be {shown}", f"give {kind.expected}") from None
    if missing := [name for name in required if name not in values]:
        raise InvalidInput(f"{' and '.join(missing)} must be given", usage)
    return values
