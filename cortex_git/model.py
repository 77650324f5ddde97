"""The records that the library returns, and their JSON form."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

_PLAIN = str | int | float | None


class Body(NamedTuple):
    """The parts of a version that are read from git only when asked for."""

    raw: bytes
    content: str


@dataclass(frozen=True)
class NodeVersion:
    """One state of a node, valid while `valid_from <= T < valid_until`.

    `commit` is None while a hand edit is pending. A deletion has the labels that the node had last, and no
    content. `made_from` is the number of the version that this one changed, which after a sync may not be
    the one before it. `conflict` says that a merge left two readings in it.

    `recorded_at` is when it was really written down, which differs from `valid_from` if it was backdated or
    waited on a branch. A `blend` is what a sync would have made, at the time asked about, of this version and
    another machine's; no commit has those bytes.

    `true_from` and `true_until` are the times in those two keys, if it has them. `truth` is "expired" or
    "upcoming" if they do not cover the moment asked about, and otherwise None.
    """

    id: str
    path: str
    title: str
    status: str | None
    tags: list[str]
    version: int
    valid_from: datetime
    valid_until: datetime | None
    created_by: str
    author: str | None
    run: str | None
    commit: str | None
    message: str
    change: str
    made_from: int | None
    conflict: bool
    recorded_at: datetime
    blend: bool
    true_from: datetime | None
    true_until: datetime | None
    truth: str | None
    _load: Callable[[], Body] = field(repr=False, compare=False)
    _metadata: str = field(repr=False, compare=False)
    _load_fields: Callable[[], dict[str, Any]] = field(repr=False, compare=False)

    @cached_property
    def _body(self) -> Body:
        return self._load()

    def __getstate__(self) -> dict[str, Any]:
        # A pickled record carries its text, since it can no longer ask the base.
        loaded = {"_load": partial(Body, *self._body), "_load_fields": partial(dict, self._load_fields())}
        return vars(self) | loaded

    @property
    def raw(self) -> bytes:
        """The file's exact bytes."""
        return self._body.raw

    @property
    def content(self) -> str:
        """The text after the frontmatter."""
        return self._body.content

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """Every frontmatter key but id, title, status and tags."""
        return dict(json.loads(self._metadata))

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The status, the tags, the metadata, and the `key:: value` fields in the text."""
        return self._load_fields()


class Node(NodeVersion):
    """A version whose JSON form has its content and metadata."""


class Span(NamedTuple):
    """A stretch of time; `valid_until` is None while it lasts."""

    valid_from: datetime
    valid_until: datetime | None


@dataclass(frozen=True)
class Hit(NodeVersion):
    """A version that a query found. A higher score is a better match.

    `via` is the id of the node through whose link alone it was found. In a search of all time, `spans` say
    when the node matched. `line` is where the snippet's match stands in the file, under `heading`. A snippet has
    several lines only where it quotes code or a field.
    """

    score: float
    snippet: str
    via: str | None = None
    spans: list[Span] = field(default_factory=list)
    heading: str | None = None
    line: int = 1
    _marks: Callable[[str], list[tuple[int, int]]] = field(default=lambda text: [], repr=False, compare=False)

    def marks(self, text: str) -> list[tuple[int, int]]:
        """The spans of a text, such as the snippet, that hold the words by which this version was found."""
        return self._marks(text)


@dataclass(frozen=True)
class Passage(NodeVersion):
    """Some of a version's `text`, exactly as written. It begins on this `line` of the file, under `heading`."""

    heading: str | None
    line: int
    text: str


class FieldChange(NamedTuple):
    """A field's value on each side of a diff; None where it was absent."""

    old: Any
    new: Any


@dataclass(frozen=True)
class NodeDiff:
    """What changed from version `v1` to `v2`; either is None where the node did not exist.

    `patch` is of the content, which begins at line `content_line` of the newer file.
    """

    id: str
    path: str
    title: str
    v1: int | None
    v2: int | None
    fields: dict[str, FieldChange]
    patch: str
    content_line: int = field(default=1, kw_only=True)


class Link(NamedTuple):
    """A link as written in `text`, between two ids. All of `target*` are None if it leads nowhere."""

    source: str
    target: str | None
    text: str
    relation: str | None
    source_path: str
    source_title: str
    target_path: str | None
    target_title: str | None


class TagCount(NamedTuple):
    """A tag, and how many nodes have it."""

    tag: str
    count: int  # type: ignore[assignment]


class Problem(NamedTuple):
    """A file that cortex cannot fully read or record, and why."""

    path: str
    message: str


@dataclass(frozen=True)
class Status:
    """The state of a base. `nodes` counts the current nodes, and `conflicts` holds paths.

    `waiting` has the changed files that no write will record unasked. `unpushed` counts the commits that no remote
    has, and is None without a remote. `proposals` names those that wait for review. `unread` counts, by their ending,
    the files that look like notes and are no nodes.
    """

    root: str
    nodes: int
    pending: list[NodeVersion]
    conflicts: list[str]
    problems: list[Problem]
    broken_links: int
    waiting: list[Problem] = field(default_factory=list)
    unpushed: int | None = None
    proposals: list[str] = field(default_factory=list)
    unread: dict[str, int] = field(default_factory=dict)


def to_json(value: Any) -> Any:
    """Turn any result of the library into what `json.dumps` takes."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if keys := _keys(value.__class__):
        return {key: to_json(getattr(value, key)) for key in keys}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value


@cache
def _keys(kind: type) -> tuple[str, ...]:
    """The keys of a record's JSON form; none for what is no record."""
    if not is_dataclass(kind):
        return getattr(kind, "_fields", ())
    keys = tuple(each.name for each in fields(kind) if not each.name.startswith("_"))
    return (*keys, "content", "metadata") if issubclass(kind, Node) else keys
