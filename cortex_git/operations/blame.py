"""Each line of a node, with the version that wrote it."""

from __future__ import annotations

from cortex_git import when
from cortex_git.index import names, truth
from cortex_git.index.blame import origins
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.notes.parse import decode
from cortex_git.reports import BlamedLine


def blame(
    view: View, node: NodeName, *, at: when.When | None = None, true_at: when.When | None = None
) -> list[BlamedLine]:
    """Each line of the node's file, now or then, with the version that wrote it."""
    moment = truth.moment(view, at, true_at)
    row = names.existing(view, node, moment)
    texts = decode(view.data(row)).removeprefix("\ufeff").split("\n")
    written_by = origins(view, row.event)
    events = list(set(written_by))
    rows = view.rows(events, moment)
    if rows:
        view.note_shallow_cut(min(each.valid_from for each in rows))
    facts = {
        event: (
            each.number,
            each.created_by,
            when.to_datetime(each.valid_from),
            each.commit,
            each.author,
            each.run,
        )
        for event, each in zip(events, rows, strict=True)
    }
    return [
        BlamedLine(place + 1, texts[place].removesuffix("\r"), *facts[event])
        for place, event in enumerate(written_by)
    ]
