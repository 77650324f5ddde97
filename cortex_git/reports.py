"""The records that the less common methods return. They are apart from `model`, so that an everyday read need not
load them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from cortex_git.hints import listed
from cortex_git.model import Link, Node, NodeDiff, NodeVersion, Problem


@dataclass(frozen=True)
class PlannedVersion(NodeVersion):
    """A version that a dry run would make, with what it would change. It has no commit."""

    diff: NodeDiff


class PlannedNode(PlannedVersion, Node):
    """A planned version whose JSON form has its content and metadata."""


class Batch(NamedTuple):
    """What `Cortex.batch` gives. Once it has ended, `versions` has those that it made, or in a dry run would."""

    versions: list[NodeVersion]


class Remark(NamedTuple):
    """A table, column, file or node of the source, and what became of it."""

    item: str
    message: str


class ImportReport(NamedTuple):
    """What an import added, or would add. `run` is None if nothing was written.

    `skipped` counts rows that change nothing, and `present` the versions that the base had already. `kept`
    lists what the base has its own state of, `left_out` what was not understood, and `adjusted` what came in
    under another name or time.
    """

    source: str
    kind: str
    run: str | None
    nodes: int
    versions: int
    links: int
    attachments: int
    skipped: int
    present: int
    kept: list[Remark]
    left_out: list[Remark]
    adjusted: list[Remark]


class ExportReport(NamedTuple):
    """What an export wrote. `at` is the moment as people read it, and `adjusted` lists suffixed files."""

    destination: str
    format: str
    at: str
    nodes: int
    versions: int
    attachments: int
    adjusted: list[Remark]


class Bar(NamedTuple):
    """One of a histogram's equal stretches of time: its first and last change, and its versions by writer.

    `people` counts those of the writers `user` and `editor` again, by their git author.
    """

    place: int
    first: datetime
    last: datetime
    writers: dict[str, int]
    people: dict[str, int]


class Branch(NamedTuple):
    """A folder, or the notes whose names share a dotted start. Each path in it begins with `prefix`.

    `branches` counts the nodes beneath each prefix one level down, and `conflicted` names those with a conflict.
    `left_out` counts the entries past the limit.
    """

    prefix: str
    branches: dict[str, int]
    nodes: list[NodeVersion]
    left_out: int
    conflicted: list[str]


class Position(NamedTuple):
    """A moment's place in time, how many nodes it has, and the nearest changes on each side, oldest first.

    `instant` is None for the present. For a `commit` it is when that was made. `head` is the base's newest commit.
    """

    instant: datetime | None
    commit: str | None
    nodes: int
    earlier: list[datetime]
    later: list[datetime]
    head: str | None


class Run(NamedTuple):
    """What one writer did in one run, or else in one `commit`; with neither, the pending hand edits.

    `shared` says that the label is on other commits too: another writer's or author's, or after a long pause.
    `written` is when the run's first and last commits were really made, and `first_commit` names it for good.
    `message` is the last, `titles` names a few of the nodes, and `deleted` counts those that it left deleted.
    A `merge` counts all that it brought. `undone` says that later changes have taken all of it back.
    """

    created_by: str
    run: str | None
    commit: str | None
    shared: bool
    author: str | None
    message: str
    first: datetime
    last: datetime
    nodes: int
    versions: int
    titles: list[str]
    first_commit: str | None
    written: tuple[datetime, datetime]
    deleted: int
    merge: bool
    undone: bool


class BlamedLine(NamedTuple):
    """A line of a node's file, frontmatter included, counted from 1. `commit` is None for a pending hand edit."""

    line: int
    text: str
    version: int
    created_by: str
    valid_from: datetime
    commit: str | None
    author: str | None
    run: str | None


class Finding(NamedTuple):
    """Something to mend. An `error` endangers data or answers, or blocks writes; a `warning` does not."""

    severity: str
    kind: str
    path: str | None
    message: str
    hint: str


class Checkup(NamedTuple):
    """What `doctor` found. It is `ok` if none of that is an error."""

    ok: bool
    rebuilt: bool
    findings: list[Finding]


class PurgeReport(NamedTuple):
    """What a purge removed, or would. No part of it holds the purged text.

    `paths` had it in history, in so many `versions`, and `files` have it on disk. `commits` counts those that
    get a new id or go, and `messages` those whose message changes. `left` says where it stays. `push` has the
    commands that update the remotes, once the purge is done. `id` is the node's.
    """

    found: bool
    id: str | None = None
    paths: Sequence[str] = ()
    versions: int = 0
    messages: int = 0
    commits: int = 0
    refs: Sequence[str] = ()
    files: Sequence[str] = ()
    left: Sequence[str] = ()
    push: Sequence[str] = ()


class Semantic(NamedTuple):
    """The model in use, or None, and how many of the current nodes it has yet to read."""

    model: str | None
    nodes: int
    waiting: int


class SyncReport(NamedTuple):
    """How many commits came and went, the paths of all nodes in conflict, and how many files stay uncommitted."""

    pulled: int
    pushed: int
    conflicts: list[str]
    left_out: int
    upstream: str


class Proposal(NamedTuple):
    """Changes that wait for review. `nodes` counts the nodes that would change, and `titles` names them.

    `created_by` lists the writers, and `since` is when the oldest change was made. `commit` is the tip of `branch`.
    """

    name: str
    created_by: str
    since: datetime
    nodes: int
    titles: list[str]
    branch: str
    commit: str


@dataclass(frozen=True)
class ProposedDiff(NodeDiff):
    """What a proposal would change in a node. `reasons` are its commits' messages, oldest first.

    `conflict` says that the base has changed in the same place, so that accepting it leaves both readings.
    """

    created_by: str
    reasons: list[str]
    conflict: bool


class Rejection(NamedTuple):
    """A decision of `created_by` against changes of the proposal `name` to the nodes with these titles."""

    name: str
    commit: str
    time: datetime
    created_by: str
    reason: str
    titles: list[str]

    def __str__(self) -> str:
        nodes = listed([f'"{title}"' for title in self.titles], 5)
        why = f": {self.reason}" if self.reason else ""
        return f"{self.created_by} rejected what was proposed for {nodes}{why}"


class Pinned(NamedTuple):
    """The text of a node that says `pinned: true`. It is `cut` if the budget had no room for all of it."""

    id: str
    path: str
    title: str
    version: int
    created_by: str
    text: str
    cut: bool


class RecentChange(NamedTuple):
    """The last that happened to a node."""

    id: str
    title: str
    change: str
    valid_from: datetime
    created_by: str
    author: str | None


class Waiting(NamedTuple):
    """A proposal, without anything that it says."""

    name: str
    created_by: str
    since: datetime
    nodes: int


@dataclass(frozen=True)
class Briefing:
    """What an agent should know first. `folders` and `tags` count nodes, and `conflicts` holds paths.

    `rejections` are the recent ones of the proposal that the base was opened with.
    """

    nodes: int
    pinned: list[Pinned]
    folders: dict[str, int]
    tags: dict[str, int]
    recent: list[RecentChange]
    conflicts: list[str]
    proposals: list[Waiting]
    rejections: list[Rejection]
    _text: str = field(repr=False)

    @property
    def text(self) -> str:
        """All the parts as one text, for a model to read."""
        return self._text


class Token(NamedTuple):
    """A client's right to use `mcp --http`: the label of its writes, and its limits."""

    name: str
    created_by: str
    read_only: bool
    folder: str | None
    propose: bool
    created: datetime


class NewToken(NamedTuple):
    """A `Token`, with the secret `token` itself, which cannot be had again."""

    name: str
    created_by: str
    read_only: bool
    folder: str | None
    propose: bool
    created: datetime
    token: str


class InitReport(NamedTuple):
    """What `init` found and did, or would do."""

    root: str
    created: bool
    nodes: int
    migrated: int
    problems: list[Problem]
    unread: dict[str, int]


class Links(NamedTuple):
    """The links from a node and those to it, the nearest first."""

    outgoing: list[Link]
    incoming: list[Link]


class MatchedLine(NamedTuple):
    """A line that `grep` found in a version. `line` counts from 1 in the whole file."""

    id: str
    path: str
    version: int
    line: int
    text: str


class Stretch(NamedTuple):
    """A time in which a node held a text or a field's value, between the versions that brought it and took it away.

    `vanished` is None while it holds. `id`, `path` and `title` are those of the last version that held it.
    """

    id: str
    path: str
    title: str
    appeared: NodeVersion
    vanished: NodeVersion | None


class Graph(NamedTuple):
    """Nodes, by path, and the links between them."""

    nodes: list[NodeVersion]
    links: list[Link]


class LinkTarget(NamedTuple):
    """Where the link written as `text` leads: to the node `id` at `path`, or with no id to an attachment.

    `target` is the name or path in the text, without heading or label.
    """

    text: str
    target: str
    id: str | None
    path: str | None
    title: str | None
    broken: bool
