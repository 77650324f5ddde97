"""`diff`: what changed between two versions of a node, or between two moments of the whole base."""

from __future__ import annotations

import json
from typing import Any

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.index import names
from cortex_git.index.moment import Instant, Moment
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row, state_of
from cortex_git.index.view import View
from cortex_git.model import FieldChange, NodeDiff
from cortex_git.notes.diff import patch
from cortex_git.notes.parse import split


def diff_versions(
    view: View, node: NodeName, v1: int | str | None = None, v2: int | str | None = None
) -> NodeDiff:
    """From `v1` to `v2`. `v2` defaults to the last version, and `v1` to the one that `v2` was made from."""
    last = names.with_history(view, node)
    new = last if v2 is None else names.version(view, last, v2)
    old = view.numbered(new.node, new.made_from) if v1 is None else names.version(view, last, v1)
    view.note_shallow_cut((old or new).valid_from)
    return compare(view, old, new, new)


def diff_times(view: View, node: NodeName, start: when.When, end: when.When | None = None) -> NodeDiff:
    """From the node's state at the start of `start` to that at the end of `end`, or now."""
    before, after = _span(view, start, end)
    last = names.find(view, node, after)
    return compare(view, names.version_at(view, last, before), names.version_at(view, last, after), last)


def diff_base(view: View, start: when.When, end: when.When | None = None) -> list[NodeDiff]:
    """The same for every node that differs, by path."""
    before, after = _span(view, start, end)
    gone, come = view.difference(before, after)
    left: dict[int, list[Row]] = {}
    for row in view.rows(list(gone), before):
        left.setdefault(row.node, []).append(row)
    pairs: list[tuple[Row | None, Row | None, Row]] = [
        (left[row.node].pop() if left.get(row.node) else None, row, row)
        for row in view.rows(list(come), after)
    ]
    pairs += [(row, None, row) for rows in left.values() for row in rows]
    view.note_doubts((old for old, _, _ in pairs if old), before)
    view.note_doubts((new for _, new, _ in pairs if new), after)
    pairs.sort(key=lambda pair: (pair[2].path, pair[2].valid_from))
    return [compare(view, *pair) for pair in pairs if state_of(pair[0]) != state_of(pair[1])]


def _span(view: View, start: when.When, end: when.When | None) -> tuple[Moment, Moment]:
    before, after = view.moment(start, before=True), view.moment(end)
    if isinstance(before, Instant) and before.until > after.until:
        raise InvalidTime(f"the span from {start} to {end} ends before it starts", "swap the two")
    return before, after


def compare(view: View, old: Row | None, new: Row | None, label: Row) -> NodeDiff:
    """Return the diff from one version to another.

    A side where the node did not exist is empty. `label` names the node.
    """
    old, new = (row if row and row.live else None for row in (old, new))
    before, after = _fields(old), _fields(new)
    # Compared as JSON, since Python holds 1 and true to be equal.
    changed = {
        name: FieldChange(before.get(name), after.get(name))
        for name in before | after
        if json.dumps(before.get(name), sort_keys=True) != json.dumps(after.get(name), sort_keys=True)
    }
    (old_head, was), (new_head, now) = _texts(view, old), _texts(view, new)
    if was and now and was != now and was.replace("\r\n", "\n") == now.replace("\r\n", "\n"):
        changed["line ends"] = FieldChange(*("CRLF" if "\r\n" in text else "LF" for text in (was, now)))
    if old and new and old_head != new_head:
        had, has = _keys(old_head), _keys(new_head)
        # A key without a value reads as an absent one, so only the headers show that it came or went.
        for name in sorted(had ^ has):
            if (
                before.get(name) is None
                and after.get(name) is None
                and name.lower() not in map(str.lower, changed)
            ):
                changed[name] = FieldChange("", None) if name in had else FieldChange(None, "")
    # Comments and whatever could not be parsed are in no field.
    unparsed = any(row and row.problem for row in (old, new))
    if old_head != new_head and (unparsed or changed.keys() <= {"path"}):
        changed["frontmatter"] = FieldChange(old_head or None, new_head or None)
    labels = (f"a/{old.path}" if old else "/dev/null", f"b/{new.path}" if new else "/dev/null")
    numbers = (old.number if old else None, new.number if new else None)
    content_line = (new_head if new else old_head).count("\n") + 1
    return NodeDiff(
        label.id,
        label.path,
        label.title,
        *numbers,
        changed,
        patch(was, now, *labels),
        content_line=content_line,
    )


def _keys(head: str) -> set[str]:
    """Return the keys that a header spells out."""
    header = split(head.encode())[0]
    return {key.text for key, _ in header.fields} if header else set()


def _texts(view: View, row: Row | None) -> tuple[str, str]:
    """Return a version's header and content, with bytes that are not UTF-8 spelled out so that they can differ."""
    data, start = (view.data(row), row.body_start) if row else (b"", 0)
    return data[:start].decode(errors="backslashreplace"), data[start:].decode(errors="backslashreplace")


def _fields(row: Row | None) -> dict[str, Any]:
    if row is None:
        return {}
    own = {
        "id": row.own_id,
        "path": row.path,
        "title": row.title,
        "status": row.status,
        "tags": json.loads(row.tags) or None,
    }
    return own | {
        f"metadata.{name}" if name in own else name: value for name, value in json.loads(row.metadata).items()
    }
