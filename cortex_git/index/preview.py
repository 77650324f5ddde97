"""The row that a write would give a node, for a dry run."""

from __future__ import annotations

from cortex_git import when
from cortex_git.index.event_log import Describer
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.trailers import Message
from cortex_git.when import FOREVER

# What a new node follows. Its id is not known before its commit, unless its file has one.
_NOTHING = Row._make([None] * len(Row._fields))._replace(number=0, id="", derived_id="", inline="{}")


def planned_version(
    view: View, last: Row | None, path: str, data: bytes | None, message: Message, *, restores: bool = True
) -> Row:
    """Return the version that would follow `last` if it got these bytes, or with None were deleted.

    Without `last` it is a new node's first. The view can then read its bytes, though they are in no commit.
    """
    now = when.now()
    change = "updated" if last and last.path == path else "renamed" if last else "created"
    last = last or _NOTHING._replace(blob=view.head or "")
    row = last._replace(
        number=last.number + 1,
        made_from=last.number or None,
        valid_from=now,
        valid_until=FOREVER,
        recorded=now,
        commit=None,
        author=None,
        created_by=message.created_by or "user",
        run=message.run,
        message=message.text,
    )
    if data is None:
        return row._replace(live=False, change="deleted")
    own_id, title, status, tags, aliases, metadata, body_start, problem, conflict, _, inline = Describer()(
        data, None
    )
    view.planned[blob := blob_id(data, last.blob)] = data
    return row._replace(
        id=row.id if own_id == row.own_id else own_id or row.derived_id,
        path=path,
        live=True,
        change="restored" if restores else change,
        blob=blob,
        own_id=own_id,
        own_title=title,
        status=status,
        tags=tags,
        aliases=aliases,
        metadata=metadata,
        inline=inline,
        body_start=body_start,
        problem=problem,
        conflict=conflict,
    )
