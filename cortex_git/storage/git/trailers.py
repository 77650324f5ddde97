"""Commit messages. Trailers at their end say who made a change, in which run and when, apart from the user's own
words.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, TypeVar

from cortex_git import when
from cortex_git.errors import InvalidInput

Value = TypeVar("Value")

_OURS = r"(?=(?:Created-By|Cortex-[a-z]+)[ \t]*:)"
_TRAILERS = r"(?>(?:\n*(?:[\w-]++:.*+|\(.*+|-{3,}+$))+)"
_LABEL_LENGTH = 200
_REPLAYED = "Cortex-Change: replayed"


class Message(NamedTuple):
    """A commit's message.

    `time` dates every file that `times` does not. `nodes` gives the derived id of the node at a path, where
    the files alone might not tell. `recorded` is the exact time of a commit whose `time` is an earlier one.
    `replayed` marks a commit that `sync --replay` copied onto a rewritten history, or that was copied from a
    proposal. `rejects` marks one that takes changes out of a proposal. `hook_trailers` are lines that a commit-msg
    hook added. `no_verify` and `allow_secret` are the writer's options, and are not stored.
    """

    text: str
    created_by: str | None = None
    run: str | None = None
    time: int | None = None
    times: Mapping[str, int] = {}
    restores: bool = False
    nodes: Mapping[str, str] = {}
    undoes: bool = False
    recorded: int | None = None
    replayed: bool = False
    rejects: bool = False
    hook_trailers: tuple[str, ...] = ()
    no_verify: bool = False
    allow_secret: bool = False


def is_agent(writer: str | None) -> bool:
    """Whether a writer's label, such as `agent` or `agent:claude`, is an agent's."""
    return bool(re.match(r"(?i)\s*agent(?![a-z])", writer or ""))


def check(message: Message) -> None:
    """Raise `InvalidInput` if a message or its labels could not be stored in a commit as they are."""
    for label in (message.created_by, message.run):
        if label is not None and not (label.strip() and label.isprintable() and len(label) <= _LABEL_LENGTH):
            raise InvalidInput(
                f"{label[:_LABEL_LENGTH]!r} cannot label a writer or a run",
                f"use one line of 1 to {_LABEL_LENGTH} printable characters",
            )
    if "\0" in message.text:
        raise InvalidInput("a message cannot hold a NUL character", "leave it out")


def render(message: Message) -> str:
    """Return the whole text of a commit's message, with its trailers."""
    check(message)
    # A backslash keeps a line of the user's from reading as one of ours; `parse` takes it off.
    text = re.sub(rf"(?im)^([ \t]*\\*){_OURS}", r"\1\\", message.text.strip())
    lines = [text.encode(errors="replace").decode(), "", f"Created-By: {message.created_by}"]
    if message.run:
        lines.append(f"Cortex-Run: {message.run}")
    if message.restores:
        lines.append(f"Cortex-Change: {'undone' if message.undoes else 'restored'}")
    if message.replayed:
        lines.append(_REPLAYED)
    if message.rejects:
        lines.append("Cortex-Change: rejected")
    if message.recorded is not None:
        lines.append(f"Cortex-Recorded: {when.iso(message.recorded)}")
    if message.time is not None:
        lines.append(f"Cortex-Time: {when.iso(message.time)}")
    lines += (
        f"Cortex-Time: {when.iso(time)} {_quoted(path)}" for path, time in sorted(message.times.items())
    )
    lines += (f"Cortex-Node: {node} {_quoted(path)}" for path, node in sorted(message.nodes.items()))
    return "\n".join([*lines, *message.hook_trailers]) + "\n"


def mark_replayed(whole: str) -> str:
    """Return a whole commit message with the trailer that says it was replayed."""
    message = parse(whole)
    if message.created_by:
        return render(message._replace(replayed=True))
    return whole if message.replayed else f"{whole.rstrip() or '(no message)'}\n\n{_REPLAYED}\n"


def _quoted(path: str) -> str:
    return (
        path if path.isprintable() and path == path.strip() and not path.startswith('"') else json.dumps(path)
    )


def parse(whole: str) -> Message:
    """Split a commit's whole message into the user's words and our trailers. Any commit's message can be given."""
    whole = whole.replace("\r\n", "\n").strip()
    paragraphs = whole.split("\n\n")
    values: dict[str, list[str]] = {}
    # A host may add paragraphs of its own trailers after ours.
    while not any(name == "created-by" or name.startswith("cortex-") for name in values):
        if len(paragraphs) == 1 or not re.fullmatch(_TRAILERS, paragraphs[-1]):
            return _squashed(whole)
        for line in paragraphs.pop().split("\n"):
            name, _, value = line.partition(":")
            values.setdefault(name.lower(), []).append(value.strip())
    if len(_quoted_values("Created-By", whole)) > 1:
        return _squashed(whole)
    times = _by_path(values.get("cortex-time", ()), _instant)
    return Message(
        re.sub(rf"(?im)^([ \t]*\\*)\\{_OURS}", r"\1", "\n\n".join(paragraphs)),
        values.get("created-by", [""])[0] or None,
        values.get("cortex-run", [""])[0] or None,
        times.pop("", None),
        times,
        any(change in ("restored", "undone") for change in values.get("cortex-change", ())),
        _by_path(values.get("cortex-node", ()), _node_id),
        "undone" in values.get("cortex-change", ()),
        _by_path(values.get("cortex-recorded", ()), _instant).get(""),
        "replayed" in values.get("cortex-change", ()),
        "rejected" in values.get("cortex-change", ()),
    )


def foreign(whole: str) -> tuple[str, ...]:
    """Return the trailers that follow ours in a commit's whole message, such as a hook's `Signed-off-by`."""
    lines = whole.partition("\nCreated-By: ")[2].splitlines()[1:]
    return tuple(line for line in lines if re.match(rf"(?i)(?!{_OURS})[\w-]+: ", line))


def _squashed(whole: str) -> Message:
    """Read a message that has no trailers of its own, but may quote those of the commits squashed into it.

    It gets the writer that all of those commits name, and likewise the run. Their times do not count.
    """
    if not (writers := _quoted_values("Created-By", whole)):
        return Message(whole)
    runs = _quoted_values("Cortex-Run", whole)
    writer = writers[0] if len(set(writers)) == 1 else None
    run = runs[0] if len(set(runs)) == 1 and len(runs) == len(writers) else None
    return Message(whole, writer or None, run or None)


def _quoted_values(name: str, whole: str) -> list[str]:
    """Return the value of each line below the subject that looks like this trailer, indented or not."""
    return [value.strip() for value in re.findall(rf"(?i)\n[ \t]*{name}[ \t]*:(.*)", whole)]


def _by_path(lines: Iterable[str], read: Callable[[str], Value]) -> dict[str, Value]:
    """The values of trailers that may end in a path. One that cannot be read is passed over."""
    found = {}
    for line in lines:
        value, _, path = line.partition(" ")
        with suppress(ValueError, OverflowError):
            found[json.loads(path) if path.startswith('"') else path] = read(value)
    return found


def _instant(text: str) -> int:
    moment = datetime.fromisoformat(text)
    # Without an offset it would mean another instant on each machine.
    if moment.tzinfo is None or moment.year < 2:
        raise ValueError(text)
    return when.to_micros(moment)


def _node_id(text: str) -> str:
    if not re.fullmatch("[a-z0-9]{4,40}", text):
        raise ValueError(text)
    return text
