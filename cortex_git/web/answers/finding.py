"""The answers that fill the list: the tree, tags, deleted nodes, and the nodes that pass a search or filters."""

import re
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise

from cortex_git import Cortex
from cortex_git.errors import InvalidInput
from cortex_git.model import Hit, to_json
from cortex_git.options import FilterOptions
from cortex_git.reports import Stretch
from cortex_git.web.answers.parts import PAGE, Answer, counts, label, number, origin, paged, part
from cortex_git.web.rendering.snippets import plain

# A comma parts two conditions only if another comparison follows it, so a value may hold one.
_BETWEEN_CONDITIONS = re.compile(r",(?=[^,=<>]+[=<>])")


def tree(kb: Cortex, at: str | None = None, opened: str = "{}") -> Answer:
    """The top of the tree of nodes, and the branches that `opened` names in JSON."""
    return {
        "branches": {
            each.prefix: {"branches": list(each.branches.items()), "nodes": list(map(label, each.nodes))}
            | part(each, "left_out", "conflicted")
            for each in kb.tree(counts(opened), at=at)
        }
    }


def tags(kb: Cortex, at: str | None = None, page: str = "0") -> Answer:
    """A page of the tags, each with its count of nodes."""
    return paged(kb.tags(at=at), page, 10 * PAGE, to_json)


def deleted(kb: Cortex, at: str | None = None, page: str = "0") -> Answer:
    """A page of the nodes that were gone at a moment."""
    return paged(kb.deleted_nodes(at=at), page, 3 * PAGE, lambda each: label(each) | origin(each))


def namesakes(kb: Cortex, q: str) -> Answer:
    """The deletions of nodes with these words in their name. They are of all time, so the slider need not ask again."""
    found = sorted(kb.deleted_nodes(q, ever=True), key=lambda each: len(each.title))[: 5 * PAGE]
    return {"items": [label(each) | origin(each) | part(each, "valid_until") for each in found]}


def nodes(kb: Cortex, at: str | None = None, page: str = "0", **filters: str) -> Answer:
    """A page of the nodes that pass the filters."""
    return paged(kb.list_nodes(at=at, **_only(filters)), page, 3 * PAGE, label)


def hits(
    kb: Cortex, q: str, at: str | None = None, ever: str = "", page: str = "0", **filters: str
) -> Answer:
    """A page of hits, and the words that found them: if `q` finds none, its last word may be half typed.

    While there are more pages, `count` is None and left to the answer of that name.
    """
    start, only = PAGE * number(page), _only(filters)
    for words in (q, f"{q}*") if q[-1].isalnum() else (q,):
        if found := kb.query(words, at=at, ever=bool(ever), limit=PAGE + 1, offset=start, **only):
            break
    more = len(found) > PAGE
    count = None if more or (start and not found) else start + len(found)
    return {
        "items": [_hit(each, found) for each in found[:PAGE]],
        "words": words,
        "count": count,
        "more": more,
    }


def count(kb: Cortex, q: str, at: str | None = None, ever: str = "", **filters: str) -> Answer:
    """How many nodes a search finds."""
    return {"count": kb.count_hits(q, at=at, ever=bool(ever), **_only(filters))}


def when(kb: Cortex, q: str = "", node: str | None = None, page: str = "0", **filters: str) -> Answer:
    """A page of the periods in which a node had a text, or else passed the filters, newest first.

    `stretches` are the times that any of them covers.
    """
    # Whoever searched for a phrase has put it in quotes.
    text = re.sub(r'\A"(.*)"\Z', r"\1", q.strip()) or None
    found = kb.when(text, node=node, ignore_case=True, **_only(filters))
    return paged(found[::-1], page, PAGE, _stretch) | {"stretches": _covered(found)}


def _stretch(stretch: Stretch) -> Answer:
    ends = {"appeared": origin(stretch.appeared), "vanished": stretch.vanished and origin(stretch.vanished)}
    return part(stretch, "id", "title", "path") | ends


def _covered(stretches: Iterable[Stretch]) -> list[tuple[datetime, datetime | None]]:
    """Join the stretches that overlap, given them oldest first. An end of None is the present."""
    joined: list[tuple[datetime, datetime | None]] = []
    for each in stretches:
        start, end = each.appeared.valid_from, each.vanished.valid_from if each.vanished else None
        if joined and ((reached := joined[-1][1]) is None or start <= reached):
            start, end = joined.pop()[0], max(reached, end) if reached and end else None
        joined.append((start, end))
    return joined


def _only(filters: dict[str, str]) -> FilterOptions:
    if unknown := filters.keys() - {"tag", "folder", "where", "writer", "person"}:
        raise InvalidInput(f'"{min(unknown)}" is no filter', "check the address")
    return FilterOptions(
        tags=[tag for tag in filters.get("tag", "").split(",") if tag.strip()],
        folder=filters.get("folder"),
        where=_BETWEEN_CONDITIONS.split(filters["where"]) if "where" in filters else None,
        created_by=filters.get("writer"),
        author=filters.get("person"),
    )


def _hit(hit: Hit, hits: list[Hit]) -> Answer:
    text = plain(hit.snippet)
    edges = [0, *(edge for span in hit.marks(text) for edge in span), len(text)]
    runs = [(text[start:end], bool(n % 2)) for n, (start, end) in enumerate(pairwise(edges))]
    via = hit.via and next((each.title for each in hits if each.id == hit.via), "another hit")
    past = part(hit, "valid_from", "valid_until") if hit.spans and hit.valid_until else {}
    return {**label(hit), "snippet": runs, "via": via, **past}
