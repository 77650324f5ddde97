"""The options that many methods of `Cortex` share, and the restrictions under which a base is opened."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from cortex_git.when import When


class WriteOptions(TypedDict, total=False):
    """The keyword arguments of every write: the writer's label, the run that groups writes, and the reason.

    `no_verify` skips the repository's hooks, and `allow_secret` lets a credential in. An agent may pass neither.
    """

    created_by: str
    run: str | None
    message: str | None
    no_verify: bool
    allow_secret: bool


class FilterOptions(TypedDict, total=False):
    """The keyword arguments that narrow a listing or a search. `index/filters.py` gives them their meaning."""

    tags: Sequence[str]
    status: str | None
    where: Mapping[str, object] | Sequence[str] | None
    folder: str | None
    without: Sequence[str]
    since: When | None
    until: When | None
    author: str | None
    created_by: str | None


class Restrictions(NamedTuple):
    """The limits on a writer that is not fully trusted. They are fixed when a base is opened.

    With a `folder`, nothing outside it exists, now or in the past. `read_only` refuses every write, and
    `honour_locks` refuses a write to a node that says `locked: true`. With `propose`, writes go to the proposal
    of that name.
    """

    folder: str | None = None
    read_only: bool = False
    honour_locks: bool = False
    propose: str | None = None
