"""`retag`: renaming a tag in every node that has it."""

from __future__ import annotations

from typing import Unpack

from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index import filters
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.parse import tag_name
from cortex_git.notes.retag import retagged
from cortex_git.operations.bulk.changes import Changes, rewritten, write_many
from cortex_git.operations.edit import titled
from cortex_git.operations.write import Write, labelled
from cortex_git.options import WriteOptions
from cortex_git.store import Store


def retag(
    store: Store, old: str, new: str, *, dry_run: bool = False, **options: Unpack[WriteOptions]
) -> list[NodeVersion]:
    """Rename a tag in any letter case, and those beneath it, in all fields and text, in one commit.

    Gives the versions that it made, or would make.
    """
    old, new = (tag_name(name).strip("/") for name in (old, new))
    if not (old and new):
        raise InvalidInput("a tag is empty", "give the old name and the new one")
    message = titled(labelled(**options), "Retag", f"{old} as {new}")

    def plan(view: View, write: Write) -> Changes:
        if not (rows := view.rows(filters.select(view, PRESENT, Filters(tags=[old])))):
            view.notices.append(Hint(f'no node has the tag "{old}"; ', Command("tags"), " lists them"))
        return Changes(rewritten(view, rows, lambda row, data: retagged(data, old, new)), message)

    return write_many(store, plan, dry_run)
