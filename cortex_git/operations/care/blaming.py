"""Each line of a node, with the version that wrote it."""

from __future__ import annotations

from datetime import datetime
from typing import NamedTuple

from cortex_git import when
from cortex_git.index import blame, names
from cortex_git.index.view import View
from cortex_git.notes.parse import decode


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


def lines(view: View, name: str, at: when.When | None) -> list[BlamedLine]:
    moment = view.moment(at)
    row = names.existing(view, name, moment)
    texts = decode(view.data(row)).removeprefix("\ufeff").split("\n")
    origins = blame.origins(view, row.event)
    events = list(set(origins))
    rows = view.rows(events, moment)
    if rows:
        view.check_cut(min(each.valid_from for each in rows))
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
        for place, event in enumerate(origins)
    ]
