"""Fits any result into one reply, and says what was cut and how to get the rest."""

from __future__ import annotations

import json
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cortex_git.errors import CortexError, InvalidInput
from cortex_git.mcp import wording
from cortex_git.model import Node, NodeDiff, NodeVersion, Passage, to_json
from cortex_git.notes.outline import contents
from cortex_git.reports import Briefing

# The text and the structured result together, as JSON, before notices are added.
REPLY_BYTES = 19_000
# More items than this never fit, so the library is not asked for them.
MOST_ITEMS = 60
_LABEL_BYTES = 900
_FIELDS_BYTES = 3_000
_NOTICES_BYTES = 1_500
_OUTLINE_CHARACTERS = 700
# A passage is quoted with what cites it, and not with all that is known of its version.
_PASSAGE_KEYS = ("id", "path", "title", "version", "valid_from", "created_by", "heading", "line", "text")
_PASSAGE_KEYS_IF_SET = ("author", "conflict", "blend")

_as_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

Words = Callable[[wording.Shape], str]


class Reply(NamedTuple):
    """Each of `text` and `data` is whole by itself, since a client shows a model only one. A failure has no data."""

    text: str
    data: dict[str, Any] | None
    notices: tuple[str, ...] = ()

    def noting(self, *notices: str) -> Reply:
        return self._replace(notices=(*self.notices, *notices))

    def finished(self) -> Reply:
        """With the notices in both halves, and nothing that UTF-8 cannot carry."""
        notices = _clipped(
            [_clipped(each, _LABEL_BYTES) for each in dict.fromkeys(self.notices)], _NOTICES_BYTES
        )
        text = "\n".join([self.text, *(f"[note] {notice}" for notice in notices)])
        data = {**self.data, "notices": notices} if self.data and notices else self.data
        try:
            _as_json([text, data]).encode()
        except UnicodeEncodeError:
            return Reply(*json.loads(_encoded([text, data])))
        return Reply(text, data)


def _encoded(value: object) -> bytes:
    # A file's name may hold bytes that are no UTF-8, which Python keeps as lone surrogates.
    return _as_json(value).encode(errors="replace")


def _size(value: object) -> int:
    return len(_encoded(value))


def _start(text: str, room: int) -> str:
    """The longest start of a text that takes at most `room` bytes in JSON."""
    if _size(text := text[:room]) <= room:
        return text
    return text[: bisect_right(range(1, len(text)), room, key=lambda end: _size(text[:end]))]


def _clipped(value: Any, room: int) -> Any:
    """As much of a JSON value as fits in about `room` bytes."""
    if _size(value) <= room:
        return value
    if not isinstance(value, list | dict):
        return _start(str(value), room) + "…"
    kept = {}
    # One long entry must not crowd out all that follow it.
    share = max(room // len(value), room // 4)
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        item = _clipped(item, share)
        if (cost := _size([key, item])) <= room:
            kept[key], room = item, room - cost
    return kept if isinstance(value, dict) else list(kept.values())


def _may_be_long(value: object) -> bool:
    """A quick test that spares most values the measuring. JSON takes at most six bytes for a character."""
    return 6 * len(value) + 2 > _LABEL_BYTES if isinstance(value, str) else isinstance(value, (list, dict))


def _shape(record: object, body: str = "") -> tuple[dict[str, Any], list[str]]:
    """A record's JSON form with every value but `body` kept short, and the keys at which that cut something."""
    whole = to_json(record)
    cut: list[str] = []
    for key in [key for key, value in whole.items() if value and key != body and _may_be_long(value)]:
        value = whole[key]
        if isinstance(inner := getattr(record, key), NodeVersion):
            whole[key], within = _shape(inner)
            cut += within
        else:
            whole[key] = _clipped(value, _FIELDS_BYTES if isinstance(value, dict) else _LABEL_BYTES)
            cut += [key] * (whole[key] is not value)
    return whole, sorted(cut)


def _too_long(keys: Sequence[str]) -> list[str]:
    elsewhere = {"message": "`git show COMMIT` has all of it", "spans": "memory_history lists every version"}
    in_file = "memory_show with raw=true reads the whole file"
    return [f"cut for length: {key}; {elsewhere.get(key, in_file)}" for key in dict.fromkeys(keys)]


def _paged(shape: dict[str, Any], body: str, offset: int, words: Words, again: str) -> Reply:
    """The part of a long text that begins at `offset`, ending with a line where it can."""
    whole, empty = shape[body], shape | {body: ""}
    if offset > len(whole):
        raise InvalidInput(f"offset {offset} is past the end", f"the {body} has {len(whole)} characters")
    # The text stands in the reply twice.
    part = _start(whole[offset:], max(REPLY_BYTES - _size([empty, words(empty)]), 2_000) // 2)
    if offset + len(part) < len(whole):
        part = part[: part.rfind("\n", len(part) // 2) + 1] or part
    end = offset + len(part)
    data = shape | {body: part, "next_offset": end if end < len(whole) else None}
    reply = Reply(words(data), data)
    if end < len(whole):
        return reply.noting(
            f"{body} cut at character {end} of {len(whole)}; for the rest, call {again} with offset={end}"
        )
    return reply


def node(
    found: Node, offset: int = 0, *, raw: bool = False, again: str = "again", words: Words = wording.node
) -> Reply:
    """A node, with the whole file as its content if `raw`. `again` names the call that reads on."""
    shape, cut = _shape(found, "content")
    if raw:
        shape["content"] = found.raw.decode(errors="replace")
    reply = _paged(shape, "content", offset, words, again)
    is_start_of_many = not (offset or raw) and words is wording.node and (reply.data or {})["next_offset"]
    # The start of a long note seldom has the answer, and its headings say where that is.
    if is_start_of_many and (outline := contents(found.content, _OUTLINE_CHARACTERS)):
        reply = _paged(shape | {"outline": outline}, "content", offset, words, again)
        reply = reply.noting(f'to read one section of the outline, give id="{found.id}#Heading"')
    reply = reply.noting(*_too_long(cut))
    if found.conflict:
        return reply.noting(
            "a sync left a conflict in this node: two readings stand between <<<<<<< and >>>>>>>, "
            "or under `conflicts` in its metadata; trust neither until one is edited away"
        )
    return reply


def is_whole(found: Node) -> bool:
    """Whether one reply shows all of a node's content."""
    return (node(found).data or {})["next_offset"] is None


def within_budget(budget: int, make: Callable[[int], Reply]) -> Reply:
    """The reply that `make` gives for a budget of characters, or for a smaller one if that does not fit."""
    reply = make(allowed := min(budget, REPLY_BYTES // 2))
    while (size := _size(reply[:2])) > REPLY_BYTES and allowed > 1:
        reply = make(allowed := max(allowed * REPLY_BYTES // size * 9 // 10, 1))
    return reply if allowed == budget else reply.noting(f"the budget was cut to {allowed}, to fit one reply")


def passages(found: Sequence[Passage]) -> Reply:
    wholes = (_shape(each, "text")[0] for each in found)
    shapes = [
        {key: whole[key] for key in _PASSAGE_KEYS}
        | {key: whole[key] for key in _PASSAGE_KEYS_IF_SET if whole[key]}
        for whole in wholes
    ]
    return Reply("\n\n".join(map(wording.passage, shapes)) or "Nothing matches.", {"items": shapes})


def briefing(found: Briefing) -> Reply:
    return Reply(found.text, to_json(found))


def written(made: Node) -> Reply:
    return node(made, again="memory_show", words=wording.written)


def version(made: NodeVersion) -> Reply:
    shape, cut = _shape(made)
    return Reply(wording.written(shape), shape).noting(*_too_long(cut))


def diff(found: NodeDiff, offset: int) -> Reply:
    shape, cut = _shape(found, "patch")
    return _paged(shape, "patch", offset, wording.diff, "again").noting(*_too_long(cut))


def items(
    records: Sequence[object], words: Words, *, limit: int, offset: int, empty: str, rest: str = ""
) -> Reply:
    """The first `limit` records, or as many as fit. They began at `offset`, unless `rest` says where more are."""
    shapes, lines, cuts, room = list[object](), list[str](), list[str](), REPLY_BYTES
    for record in records[:limit]:
        shape, cut = _shape(record)
        line = words(shape)
        if (room := room - _size([shape, line])) < 0 and shapes:
            break
        shapes.append(shape)
        lines.append(line)
        cuts += cut
    more, end = len(shapes) < len(records), offset + len(shapes)
    data = {"items": shapes, "next_offset": end if more and not rest else None}
    reply = Reply("\n".join(lines) or (f"Nothing more after offset {offset}." if offset else empty), data)
    if more:
        reply = reply.noting(f"cut after {len(shapes)}; for more, {rest or f'call again with offset={end}'}")
    return reply.noting(*_too_long(cuts))


def links(outgoing: Sequence[object], incoming: Sequence[object], offset: int) -> Reply:
    """Both lists are paged as one, the outgoing first."""
    both = [*outgoing, *incoming][offset:]
    reply = items(both, wording.link, limit=len(both), offset=offset, empty="No links.")
    page, split = dict(reply.data or {}), max(len(outgoing) - offset, 0)
    shown = page.pop("items")
    return reply._replace(data={"outgoing": shown[:split], "incoming": shown[split:], **page})


def failure(error: CortexError, shown: Reply | None = None) -> Reply:
    """The cause, the next step, and the text of a reply that helps to take it."""
    lines = [f"error ({error.code}): {_clipped(error.message, _NOTICES_BYTES)}"]
    if error.hint:
        lines.append(f"hint: {_clipped(wording.for_tools(error.hint), _NOTICES_BYTES)}")
    if shown:
        return Reply("\n".join([*lines, "", shown.text]), None, shown.notices)
    return Reply("\n".join(lines), None)
