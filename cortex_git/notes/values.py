"""Checks the values that callers give, and spells them as YAML that every reader takes the same way."""

import json
import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

import yaml

from cortex_git.errors import InvalidInput, LimitExceeded
from cortex_git.limits import FRONTMATTER_BYTES, FRONTMATTER_DEPTH
from cortex_git.notes.header import TOO_DEEP, TOO_LARGE, scalar

_DATE = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII)
# Breaks would spread a value over lines, and brackets could be read as a link or a placeholder.
_NEEDS_DOUBLE_QUOTES = re.compile(r"[\n\x85\u2028\u2029]|\[\[|\]\]|\{\{|\}\}|\A\s|\s\Z")
# PyYAML quotes what YAML 1.1 takes for a number. Most editors and site generators read 1.2, which takes more.
_NUMBER = re.compile(r"[-+]?(?:(?:\.[0-9]+|[0-9][0-9_]*(?:\.[0-9_]*)?)(?:[eE][-+]?[0-9]+)?|0o[0-7]+)")


class Date(str):
    """Text that is written without quotes, so that other tools see a date."""


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        # Every value gets a node of its own, or a repeated one would be written as an alias.
        self.alias_key = None
        if isinstance(data, Date):
            return yaml.ScalarNode("tag:yaml.org,2002:timestamp", str(data))
        if isinstance(data, str):
            style = '"' if _NEEDS_DOUBLE_QUOTES.search(data) or scalar(data) != data else self.default_style
            style = style or ("'" if _NUMBER.fullmatch(data) else None)
            return yaml.ScalarNode("tag:yaml.org,2002:str", data, style=style)
        if isinstance(data, list):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat(data))
        return super().represent_data(data)

    def ignore_aliases(self, data: Any) -> bool:
        return True


DUMP_OPTIONS: dict[str, Any] = {
    "Dumper": _Dumper,
    "allow_unicode": True,
    "sort_keys": False,
    "width": math.inf,
}


def block(fields: Mapping[str, Any]) -> str:
    """Keys and values as lines of YAML, without the last line's end."""
    return str(yaml.dump(dict(fields), **DUMP_OPTIONS)).removesuffix("\n")


def inline(value: Any, quote: str = "", *, in_brackets: bool = False) -> str:
    """A scalar or a flat list on one line. Text gets `quote` if that is a quote that can hold it."""
    style = quote if quote in ("'", '"') and isinstance(value, str) else None
    if in_brackets:
        return str(yaml.dump([value], default_style=style, **DUMP_OPTIONS))[1:-2]
    return str(yaml.dump(value, default_style=style, **DUMP_OPTIONS)).partition("\n")[0]


def as_json(value: Any) -> str:
    """JSON on one line, which a YAML reader takes the same way: a float has its point, and odd characters escapes."""
    text = json.dumps(value, ensure_ascii=False)
    text = re.sub(
        r'("(?:[^"\\]|\\.)*")|(?<![0-9.])([0-9])e', lambda found: found[1] or f"{found[2]}.0e", text
    )
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda found: f"\\u{ord(found[0]):04x}", text)


def is_flat(value: Any) -> bool:
    """Whether `inline` can write the value."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict) for item in items)


def fingerprint(value: Any) -> str:
    """Equal for equal values only, where `==` would take 1, 1.0 and True for one."""
    return json.dumps(value, sort_keys=True)


def encode(text: str, what: str) -> bytes:
    """Text as UTF-8, or an error that says which argument cannot be."""
    if not isinstance(text, str):
        raise InvalidInput(f"{what} must be text, not {type(text).__name__}", "give it as a string")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InvalidInput(
            f"{what} is not valid Unicode at character {error.start + 1}", "convert it to UTF-8 first"
        ) from None


def checked(name: str, value: Any, *, dates: bool) -> Any:
    """The value of a field as it will read back. With `dates`, text that is a date is written as one."""
    what = f"the field {name[:60]!r}"
    size = 0

    def visit(value: Any, depth: int) -> Any:
        nonlocal size
        size += 1 + (len(value) if isinstance(value, str) else 0)
        if size > FRONTMATTER_BYTES:
            raise LimitExceeded(TOO_LARGE, "put long text in the content")
        if isinstance(value, date | time):
            value = value.isoformat()
        if isinstance(value, str):
            text = encode(value, what).decode()
            return Date(text) if dates and _is_date(text) else text
        if isinstance(value, Mapping | list | tuple):
            if depth > FRONTMATTER_DEPTH:
                raise LimitExceeded(TOO_DEEP, f"flatten {what}")
            if not isinstance(value, Mapping):
                return [visit(item, depth + 1) for item in value]
            return {encode(key, f"a key in {what}").decode(): visit(value[key], depth + 1) for key in value}
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int) and abs(value) < 10**100:
            return int(value)
        if isinstance(value, float) and math.isfinite(value):
            return float(value)
        raise InvalidInput(
            f"{what} holds a value that cannot be stored ({type(value).__name__})",
            "use text, finite numbers of up to 100 digits, booleans, null, lists and mappings",
        )

    return visit(value, 2)


def _is_date(text: str) -> bool:
    try:
        return bool(_DATE.fullmatch(text) and datetime.fromisoformat(text))
    except ValueError:
        return False
