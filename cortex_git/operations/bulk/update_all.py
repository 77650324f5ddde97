"""`update --all`: making one change to every node that a condition or a folder selects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace as with_fields
from typing import Any, Unpack

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.hints import counted
from cortex_git.index import filters
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes import truth
from cortex_git.notes.edit import Edit, apply
from cortex_git.operations.bulk.changes import Changes, rewritten, write_many
from cortex_git.operations.edit import backdated, tags_left, titled
from cortex_git.operations.write import Write, labelled
from cortex_git.options import WriteOptions
from cortex_git.storage.tool_signs import tool_of
from cortex_git.store import Store


def update_nodes(
    store: Store,
    *,
    where: Mapping[str, object] | Sequence[str] | None = None,
    folder: str | None = None,
    append: str | None = None,
    replace: tuple[str, str] | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
    status: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    unset: Sequence[str] = (),
    date: when.When | None = None,
    true_from: when.When | None = None,
    true_until: when.When | None = None,
    dry_run: bool = False,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Do what `update_node` does to each node that passes `where` and lies in `folder`, in one commit.

    One of those two is needed, and they alone select: `status` sets. `replace` passes over a node without the text.
    Gives the versions that it made, or would make.
    """
    # An empty folder is likelier an unset variable than the whole base, which is ".".
    if not (where or folder) or folder == "":
        raise InvalidInput(
            "no nodes were selected", 'give a condition or a folder; the whole base is the folder "."'
        )
    message = labelled(**options)
    edit = Edit(
        append=append,
        add_tags=add_tags,
        remove_tags=remove_tags,
        status=status,
        metadata=metadata or {},
        unset=unset,
        tool=tool_of(store.location),
    )

    def plan(view: View, write: Write) -> Changes:
        def change(row: Row, data: bytes) -> bytes:
            has_text = replace and replace[0].replace("\r\n", "\n") in view.content(row).replace("\r\n", "\n")
            data = apply(data, with_fields(edit, replace=replace) if has_text else edit)
            return truth.dated(data, true_from, true_until)

        if not (rows := view.rows(filters.select(view, PRESENT, Filters(where=where, folder=folder)))):
            view.notices.append("no node is selected")
        steps = rewritten(view, rows, change)
        view.notices += tags_left({row.path: view.data(row) for row in rows if remove_tags}, remove_tags)
        latest = max((step.last for step in steps if step.last), key=lambda row: row.valid_from, default=None)
        label = titled(message, "Update", counted(len(steps), "node"))
        return Changes(steps, label._replace(time=backdated(date, latest)), exact=False)

    return write_many(store, plan, dry_run)
