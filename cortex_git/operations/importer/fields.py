"""Another tool's values as a note's fields: times, tags, metadata and relations, and the file that holds them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.limits import FRONTMATTER_BYTES
from cortex_git.notes import splice
from cortex_git.notes.header import RESERVED
from cortex_git.notes.parse import parse, tag_name
from cortex_git.notes.values import block, checked, fingerprint
from cortex_git.operations.importer.staging import Staging

_OURS = (*RESERVED, "conflicts", "")
_WORDS = re.compile(r"(?i)(?!(?:yes|no|on|off|true|false|null)\Z)[a-z][-\w ]{0,100}(?<! )", re.ASCII)
_NUMBER = re.compile(r"-?\d{1,15}(\.\d+)?")


class Fields(NamedTuple):
    """What a row of another tool says of a note."""

    title: str | None
    status: str | None
    tags: list[str]
    metadata: dict[str, Any]
    content: bytes

    def same_as(self, other: Fields) -> bool:
        """Whether both are equal, where 1 and true are not."""
        return self == other and fingerprint(self.metadata) == fingerprint(other.metadata)


def text(value: object) -> str | None:
    """Return a label as text, or None if it is blank."""
    found = value.decode() if isinstance(value, bytes) else "" if value is None else str(value)
    return found if found.strip() else None


def instant(value: object, name: str) -> int | None:
    """Return the instant in Unix seconds, Unix milliseconds or ISO text, which without an offset is UTC, as SQLite
    writes it.
    """
    if (written := text(value)) is None:
        return None
    written = written.strip()
    try:
        if not re.fullmatch(r"-?\d+(\.\d+)?", written):
            moment = datetime.fromisoformat(written.upper().removesuffix(" UTC"))
            # Go and .NET write the first day of the year 1 for a time that was never set.
            if moment.year == 1:
                return None
            return when.to_micros(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
        if period := when.parse(float(written) if "." in written else int(written)):
            return period.start
    except (ValueError, OverflowError, InvalidInput):
        pass
    raise InvalidInput(f"{name} is {written[:60]!r}, which is not Unix seconds, milliseconds or an ISO time")


def from_json(written: str, name: str) -> Any:
    """Parse JSON. `name` says in an error whose it is."""
    try:
        return json.loads(written)
    except ValueError as error:
        cause = (
            f"{error.msg} at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        )
        raise InvalidInput(f"{name} is not valid JSON ({cause})") from None


def tags(value: object) -> list[str]:
    """Return the tags in a JSON list, or in text with commas between them."""
    written = (text(value) or "").strip()
    found = (
        from_json(written, "tags") if written.startswith(("[", "{", '"')) or written == "null" else written
    )
    names = found.split(",") if isinstance(found, str) else found or []
    if not isinstance(names, list) or any(isinstance(name, list | dict) for name in names):
        raise InvalidInput("tags is not a list of names")
    spelled = (name if isinstance(name, str) else json.dumps(name) for name in names if name is not None)
    return list(dict.fromkeys(filter(None, map(tag_name, spelled))))


def metadata(value: object) -> dict[str, Any]:
    """Return the keys of a JSON object. Any other value goes under the key `metadata`."""
    found = from_json(text(value) or "null", "metadata")
    return found if isinstance(found, dict) else {} if found in (None, []) else {"metadata": found}


def relations(edges: Iterable[tuple[str | None, str]]) -> dict[str, Any]:
    """Return the fields that hold these links, each given after its relation."""
    grouped: dict[str, dict[str, None]] = {}
    for relation, link in edges:
        grouped.setdefault(relation or "related", {})[link] = None
    return {name: list(links) if len(links) > 1 else next(iter(links)) for name, links in grouped.items()}


def merged(staging: Staging, *groups: Mapping[str, Any]) -> dict[str, Any]:
    """Return several sets of keys as one. A key that is ours, or an earlier set's, is kept under another name."""
    found: dict[str, Any] = {}
    for group in groups:
        for given, value in group.items():
            name = given
            while name.strip().lower() in _OURS or name in found or (name != given and name in group):
                name = f"source_{name}"
            if name != given:
                staging.adjust(f"key {given!r}", f"kept as {name!r}, since that name is taken")
            found[name] = value
    return found


def compose(node_id: str, fields: Fields) -> bytes:
    """Return a note that reads back as exactly these fields, even where its content opens with frontmatter."""
    labels = {"id": node_id, "title": fields.title, "status": fields.status, "tags": fields.tags}
    values = {name: value for name, value in labels.items() if value} | fields.metadata
    plain = {name: _plain_line(name, value) for name, value in values.items()}
    lines = (line or _emitted(name, json.dumps(values[name])) for name, line in plain.items())
    head = b"---\n%b---\n" % b"".join(lines)
    is_sure = all(plain.values()) and len(head) < FRONTMATTER_BYTES
    if not is_sure and fingerprint(splice.fields(head)) != fingerprint(values):
        raise InvalidInput(parse(head).problem or "its fields would not read back from YAML as they are")
    return head + fields.content


def _plain_line(name: str, value: Any) -> bytes | None:
    """Return what `block` writes for mere words and numbers. The emitter would be half of an import's time."""
    items = value if isinstance(value, list) else [value]
    if not (_is_plain(name) and all(map(_is_plain, items))):
        return None
    written = ", ".join(map(str, items))
    return f"{name}: {f'[{written}]' if items is value else written}\n".encode()


def _is_plain(value: object) -> bool:
    if isinstance(value, str):
        return bool(_WORDS.fullmatch(value))
    return isinstance(value, int | float) and bool(_NUMBER.fullmatch(str(value)))


# Most fields repeat from one version to the next.
@lru_cache(maxsize=128)
def _emitted(name: str, value: str) -> bytes:
    return block({name: checked(name, json.loads(value), dates=name not in RESERVED)}).encode() + b"\n"
