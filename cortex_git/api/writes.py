"""The methods that change one node. Each change is one commit that says who made it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cortex_git.api.base import OpenBase
from cortex_git.model import Node, NodeVersion
from cortex_git.storage.trailers import Message
from cortex_git.when import When


class Writes(OpenBase):
    def create_node(
        self,
        title: str,
        content: str = "",
        *,
        tags: Sequence[str] = (),
        status: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        path: str | os.PathLike[str] | None = None,
        folder: str | None = None,
        date: When | None = None,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Add a node at `path`, in `folder`, or where the base keeps new ones. `date` backdates it."""
        from cortex_git.notes import edit
        from cortex_git.operations import changing

        def render(node_id: str) -> bytes:
            return edit.render(
                id=node_id, title=title, content=content, tags=tags, status=status, metadata=metadata or {}
            )

        label = Message(message or "", created_by, run)
        return changing.create(
            self._store,
            title,
            render,
            path=None if path is None else os.fspath(path),
            folder=folder,
            date=date,
            message=label,
        )

    def update_node(
        self,
        node: str,
        *,
        title: str | None = None,
        content: str | None = None,
        append: str | None = None,
        replace: tuple[str, str] | None = None,
        tags: Sequence[str] | None = None,
        add_tags: Sequence[str] = (),
        remove_tags: Sequence[str] = (),
        status: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        unset: Sequence[str] = (),
        expected_version: int | str | None = None,
        date: When | None = None,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Change what is named and no other byte. `metadata` sets its keys, and an empty `status` removes it."""
        from cortex_git.notes import edit
        from cortex_git.operations import changing

        change = edit.Edit(
            title=title,
            content=content,
            append=append,
            replace=replace,
            tags=tags,
            add_tags=add_tags,
            remove_tags=remove_tags,
            status=status,
            metadata=metadata or {},
            unset=unset,
        )
        label = Message(message or "", created_by, run)
        return changing.update(
            self._store,
            self._name(node),
            lambda data: edit.apply(data, change),
            expected=expected_version,
            date=date,
            message=label,
        )

    def edit_node(
        self,
        node: str,
        editor: Callable[[bytes], bytes],
        *,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Commit what `editor` makes of the file's bytes, unless the node changed meanwhile."""
        from cortex_git.operations import changing

        return changing.edit(self._store, self._name(node), editor, Message(message or "", created_by, run))

    def delete_node(
        self,
        node: str,
        *,
        expected_version: int | str | None = None,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> NodeVersion:
        """Remove the node's file. Its history stays, and the deletion is its last version."""
        from cortex_git.operations import changing

        label = Message(message or "", created_by, run)
        return changing.delete(self._store, self._name(node), expected=expected_version, message=label)

    def restore_node(
        self,
        node: str,
        version: int | str | None = None,
        *,
        at: When | None = None,
        created_by: str = "user",
        run: str | None = None,
        message: str | None = None,
    ) -> Node:
        """Add a version with an old one's exact bytes. A deleted node needs neither `version` nor `at`."""
        from cortex_git.operations import changing

        return changing.restore(
            self._store, self._name(node), version, at, Message(message or "", created_by, run)
        )

    def record(
        self,
        *,
        deletions: bool = False,
        created_by: str = "editor",
        run: str | None = None,
        message: str | None = None,
    ) -> list[NodeVersion]:
        """Commit the pending hand edits. More than twenty deletions at once wait for `deletions`."""
        from cortex_git.operations import changing

        return changing.record(self._store, Message(message or "", created_by, run), deletions=deletions)
