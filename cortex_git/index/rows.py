"""A version as the index holds it."""

from __future__ import annotations

from typing import NamedTuple

from cortex_git.index.schema import FOREVER
from cortex_git.notes.naming import stem


class Row(NamedTuple):
    """A version as the index holds it. `node` and `event` mean nothing outside this index."""

    event: int
    node: int
    number: int
    valid_from: int
    valid_until: int
    made_from: int | None
    id: str
    recorded: int
    imported: bool
    unsure_until: int | None
    blend: bool
    derived_id: str
    path: str
    live: bool
    change: str
    blob: str
    own_id: str | None
    own_title: str | None
    status: str | None
    tags: str
    aliases: str
    metadata: str
    body_start: int
    problem: str | None
    conflict: bool
    commit: str | None
    committed: int
    author: str | None
    created_by: str
    run: str | None
    message: str

    @property
    def title(self) -> str:
        return self.own_title or stem(self.path)

    @property
    def is_current(self) -> bool:
        return self.valid_until == FOREVER
