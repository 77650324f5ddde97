"""A version as the index holds it."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from cortex_git.notes.fields import combined
from cortex_git.notes.tools import title_of
from cortex_git.notes.truth import Claim, claim
from cortex_git.when import FOREVER


class Row(NamedTuple):
    """A version, with its event, note and commit. The fields are the columns of those tables in `schema.py`.

    `node` and `event` are the index's own numbers, and mean nothing outside it. `tags`, `aliases`, `metadata`
    and `inline` are JSON. `commit` is None for a hand edit. `View.record` turns a row into what the library returns.
    """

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
    inline: str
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
        return self.own_title or title_of(self.path)

    @property
    def state(self) -> tuple[str, str] | None:
        """Its path and blob, or None for a deletion. Two versions with one state are the same file."""
        return (self.path, self.blob) if self.live else None

    @property
    def claim(self) -> Claim:
        """When it says that it is true."""
        return (
            claim(json.loads(self.metadata)) if self.live and '"true_' in self.metadata.lower() else Claim()
        )

    @property
    def is_current(self) -> bool:
        return self.valid_until == FOREVER


def fields_of(status: str | None, tags: str, metadata: str, inline: str) -> dict[str, Any]:
    """Return a note's fields, but for its id and title, from these columns of `notes`."""
    own = {"status": status, "tags": json.loads(tags)}
    frontmatter = {name: value for name, value in own.items() if value} | json.loads(metadata)
    return combined(frontmatter, json.loads(inline))


def state_of(row: Row | None) -> tuple[str, str] | None:
    """Return `row.state`, where no row is a node that did not exist."""
    return row.state if row else None
