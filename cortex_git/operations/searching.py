"""Answering a query with hits and their snippets."""

from __future__ import annotations

from cortex_git import when
from cortex_git.errors import InvalidInput
from cortex_git.index import search
from cortex_git.index.filters import Filters
from cortex_git.index.view import View
from cortex_git.model import Hit
from cortex_git.notes import query
from cortex_git.notes.parse import decode
from cortex_git.notes.snippet import snippet
from cortex_git.operations.reading import window


def hits(
    view: View, text: str, at: when.When | None, ever: bool, only: Filters, limit: int, offset: int
) -> list[Hit]:
    if ever and at is not None:
        raise InvalidInput("a search cannot be at one time and at all times", "give one of them")
    window(limit, offset)
    moment = None if ever else view.moment(at)
    if not (terms := query.parse(text)):
        return []
    found = search.ranked(view, moment, terms, only, limit and limit + offset)[offset:]
    if moment:
        view.check_guesses((row for row, _ in found), moment)
    else:
        view.check_cut(0)
    texts = view.source.read_blobs([row.blob for row, _ in found])
    return [
        view.record(
            row, Hit, score=round(score, 6), snippet=snippet(decode((data or b"")[row.body_start :]), terms)
        )
        for (row, score), data in zip(found, texts, strict=True)
    ]
