"""`merge`: joining two duplicates in one node, in one commit with the links that led to the other."""

from __future__ import annotations

import json
from typing import Unpack

from cortex_git.errors import InvalidInput, UnreadableNode
from cortex_git.hints import Command, Hint
from cortex_git.index import mergers, names
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.join import join
from cortex_git.notes.paths import key, stem
from cortex_git.operations.bulk.changes import Changes, Step, naming, write_many
from cortex_git.operations.edit import titled
from cortex_git.operations.links.move import canvases
from cortex_git.operations.links.redirect import Redirection
from cortex_git.operations.write import Write, labelled, one_line
from cortex_git.options import WriteOptions
from cortex_git.storage.tool_signs import tool_of
from cortex_git.store import Store


def merge_nodes(
    store: Store, node: NodeName, into: NodeName, *, dry_run: bool = False, **options: Unpack[WriteOptions]
) -> list[NodeVersion]:
    """Give `into` the text, tags, fields and names of `node`, delete that, and redirect the links to it.

    Where a field differs, the value of `into` stays. Gives every version that the commit made, or would make.
    """
    message = labelled(**options)

    def plan(view: View, write: Write) -> Changes:
        gone, kept = _whole(view, node), _whole(view, into)
        if gone.node == kept.node:
            raise InvalidInput(f'both names mean "{kept.title}"', "give two different nodes")
        paths = {gone.path: kept.path}
        redirection = Redirection(view, paths, None, merging=True)
        rewritten = redirection.files()
        ours, theirs = (rewritten.pop(row.path, view.data(row)) for row in (kept, gone))
        old_names = [name for name in (gone.title, stem(gone.path)) if key(name) != key(stem(kept.path))]
        with naming(kept):
            data, dropped = join(
                ours,
                theirs,
                title=kept.title,
                names=old_names,
                lists={mergers.FIELD: [gone.id]},
                tool=tool_of(store.location),
            )
        if dropped:
            listed = ", ".join(
                one_line(f"{name}: {json.dumps(value, ensure_ascii=False)}")
                for name, value in dropped.items()
            )
            view.notices.append(f'not taken over from "{gone.title}", whose history keeps them: {listed}')
        steps = [Step(gone, gone.path, None), Step(kept, kept.path, data)]
        steps += (Step(names.existing(view, f"./{path}"), path, new) for path, new in rewritten.items())
        label = titled(message, f"Merge {one_line(gone.title)} into", kept.title)
        # With so much of the other's text, the file could be taken for that one, renamed.
        label = label._replace(nodes={kept.path: kept.derived_id})
        return Changes(steps, label, canvases(write, redirection, paths))

    return write_many(store, plan, dry_run)


def _whole(view: View, name: NodeName) -> Row:
    """Return a node's current version, unless a merge might lose some of it."""
    row = names.beyond_doubt(view, name, names.existing(view, name))
    if row.conflict:
        raise UnreadableNode(
            f'"{row.title}" holds a conflict', Hint("end it first with ", Command("resolve", node=row.id))
        )
    if row.problem:
        raise UnreadableNode(
            f"{row.path} cannot be fully read: {row.problem}",
            Hint("repair it first with ", Command("edit", node=row.id)),
        )
    return row
