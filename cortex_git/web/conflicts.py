"""A node's conflicts as the page draws them: the two sides of each, and who wrote them."""

from collections.abc import Callable
from functools import cache
from typing import Any

from cortex_git import Cortex
from cortex_git.errors import UnreadableNode
from cortex_git.model import Node, NodeVersion
from cortex_git.notes import conflicts, splice
from cortex_git.notes.parse import parse

# A conflict that has outlived this many versions is shown without its writers.
_MOST_VERSIONS = 200

Test = Callable[[NodeVersion], bool]


def described(kb: Cortex, node: str, shown: Node) -> dict[str, Any]:
    """Return both sides of each conflict in the `texts`, in order, and of each in the `fields`.

    A side's `by` is the last version that had it before the two met, or None. A field's name is "" for the node.
    """
    earlier = [each for each in kb.get_node_history(node) if each.version <= shown.version][:_MOST_VERSIONS]
    fields = cache(_fields)

    def last(holds: Test) -> dict[str, Any] | None:
        found = next(filter(holds, earlier), None)
        names = "version", "valid_from", "created_by", "author", "commit"
        return {name: getattr(found, name) for name in names} if found else None

    def text_side(whole: bytes, own: bytes, other: bytes) -> dict[str, Any]:
        def holds(version: NodeVersion) -> bool:
            text = _lines(version.raw)
            # One reading may be part of the other, or empty.
            is_other = _lines(own) in _lines(other) and _lines(other) in text
            return bool(version.raw) and _lines(own) in text and _lines(whole) not in text and not is_other

        return {"by": last(holds), "is_empty": not own.strip()}

    def text_sides(whole: bytes, first: bytes, second: bytes, is_dated: bool) -> list[dict[str, Any]]:
        sides = [text_side(whole, first, second), text_side(whole, second, first)]
        ages = ["Older", "Newer"]
        # Git's own markers say only whose each reading was.
        if not is_dated:
            numbers = [side["by"]["version"] for side in sides if side["by"]]
            ages = ["First", "Second"] if len(numbers) < 2 else ages[:: 1 if numbers[0] < numbers[1] else -1]
        return [side | {"age": age} for side, age in zip(sides, ages, strict=True)]

    def field_side(entry: conflicts.DisputedField, side: str) -> dict[str, Any]:
        is_gone = entry.deleted and side in str(entry.value)
        value = entry.value if side == "older" and not entry.deleted else fields(shown.raw).get(entry.field)

        def holds(version: NodeVersion) -> bool:
            has = fields(version.raw)
            if entry in conflicts.entries(has):
                return False
            if not entry.field:
                return (version.change == "deleted") == is_gone
            return bool(version.raw) and (
                entry.field not in has if is_gone else has.get(entry.field) == value
            )

        return {"by": last(holds), "is_gone": is_gone, "value": value, "age": side.capitalize()}

    content = shown.raw[conflicts.markers_start(shown.raw, parse(shown.raw)) :]
    return {
        "texts": [
            text_sides(each.text, *each.readings, each.is_dated)
            for each in conflicts.segments(content)
            if each.readings
        ],
        "fields": [
            {"name": entry.field, "sides": [field_side(entry, "older"), field_side(entry, "newer")]}
            for entry in conflicts.entries(fields(shown.raw))
        ],
    }


def _lines(text: bytes) -> bytes:
    """The text with a plain line end before and after each line, so that `in` compares whole lines."""
    return b"\n".join([b"", *text.splitlines(), b""])


def _fields(raw: bytes) -> dict[str, Any]:
    try:
        return splice.fields(raw)
    except UnreadableNode:
        return {}
