"""How a field's values compare, and the conditions that people type about them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import key

Record = TypeVar("Record", bound=NodeVersion)

IS_SET = ""
# What a column or a sort key can name beside a node's fields, each with the attribute of the version that holds it.
FACTS = {
    "id": "id", "path": "path", "title": "title", "version": "version", "changed": "valid_from",
    "by": "created_by", "author": "author", "score": "score",
}  # fmt: skip


class Value(NamedTuple):
    """One value, or one item of a list: as text without letter case, and as a number and an instant if it is one."""

    text: str
    number: float | None
    time: int | None


class Condition(NamedTuple):
    """A test of the field `name`. `operator` is one of `=`, `!=`, `<`, `<=`, `>`, `>=` and `IS_SET`."""

    name: str
    operator: str
    wanted: str

    def __str__(self) -> str:
        return "".join(self)


def conditions(where: Mapping[str, object] | Iterable[str] | str | None) -> list[Condition]:
    """Read a `where` argument: conditions such as `severity>=2`, or a mapping of the values that fields must equal."""
    if isinstance(where, Mapping):
        return [Condition(key(name), "=", plain(value)) for name, value in where.items()]
    return [_condition(text) for text in ([where] if isinstance(where, str) else where or ())]


def _condition(text: str) -> Condition:
    name, operator, wanted = [*re.split("(!=|<=|>=|==|[=<>])", text, maxsplit=1), IS_SET, ""][:3]
    is_ordering = operator[:1] in ("<", ">")
    if is_ordering and re.search(r"[^<>=][<>=]", wanted.strip()):
        raise InvalidInput(
            f'"{text[:80]}" holds several conditions', "give each by itself, and all must hold"
        )
    if not name.strip() or (is_ordering and wanted.strip()[:1] in ("", "<", ">", "=")):
        raise InvalidInput(
            f'"{text[:80]}" is no condition',
            "write KEY, KEY=VALUE or KEY!=VALUE, or compare with <, <=, > or >=",
        )
    return Condition(key(name.strip()), "=" if operator == "==" else operator, plain(wanted))


def plain(value: object) -> str:
    """Return a value as a person would type it after `KEY=`, without letter case."""
    return "" if value is None or value == [] else key(str(value).strip())


def number(text: str) -> float | None:
    """Return the number that a text spells, if it is nothing else."""
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text[:100], re.ASCII) else None


def values(field: object) -> list[Value]:
    """Return what a field holds. An empty field holds nothing."""
    return [
        Value(text, number(text), when.guess(item) if len(text) < 100 else None)
        for item in items_of(field)
        if (text := plain(item))
    ]


def items_of(field: object) -> list[Any]:
    """Return the items of a list, or else the one value that a field has, if any."""
    return field if isinstance(field, list) else [] if field is None else [field]


def combined(frontmatter: Mapping[str, Any], inline: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of the frontmatter and of the text. A name that both have gets the values of both."""
    found = dict(frontmatter)
    for name, value in inline.items():
        name = next((each for each in found if key(each) == key(name)), name)
        old = items_of(found.get(name))
        if new := [item for item in items_of(value) if item not in old]:
            found[name] = old + new if old else value
    return found


def named(fields: Mapping[str, Any], name: str) -> Any:
    """Return the value of the field with this name in any letter case, or None."""
    wanted = key(name)
    return next((value for each, value in fields.items() if key(each) == wanted), None)


def cell(version: NodeVersion, name: str) -> Any:
    """Return a version's field with this name, or else the fact of the version that has it, or None."""
    value = named(version.fields, name)
    return getattr(version, FACTS[key(name)], None) if value is None and key(name) in FACTS else value


def in_order(versions: Sequence[Record], name: str | None, reverse: bool) -> list[Record]:
    """Sort by a `cell`: numbers by size, then times, then text. Versions without it come last either way."""
    if name is None:
        return list(reversed(versions) if reverse else versions)
    ranked = [(_rank(found[0]) if (found := values(cell(each, name))) else (), each) for each in versions]
    filled = sorted((pair for pair in ranked if pair[0]), key=lambda pair: pair[0], reverse=reverse)
    return [each for _, each in filled] + [each for rank, each in ranked if not rank]


def _rank(value: Value) -> tuple[Any, ...]:
    text, size, time = value
    return (0, size) if size is not None else (1, time) if time is not None else (2, text)
