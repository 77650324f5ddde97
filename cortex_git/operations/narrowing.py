"""What narrows and orders a search besides its words: filters that are typed in it, and what is no longer true."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cortex_git.hints import CommandLineOnly, Hint
from cortex_git.index import filters
from cortex_git.index.filters import Filters
from cortex_git.index.moment import ALL_TIME, Moment
from cortex_git.index.rows import Row
from cortex_git.index.search.corpus import Corpus
from cortex_git.index.search.ranking import Found, Ranking
from cortex_git.index.view import View
from cortex_git.store import Store

# A quoted phrase is matched first, so that nothing inside it is taken.
_FILTER = r'(?i)"[^"]*"|(?<!\S)(tag|path|status):(?:"([^"]+)"|([^\s"]+))'
_MINUS = r'"[^"]*"|(?<!\S)-([^\W\d_]{2,})(?!\S)'
_MOST_FILTERS = 20


class Narrowed(NamedTuple):
    """The wordings without their filters, and all the filters.

    `is_listing` says that only filters were typed. Their values are then the wording, for a caller that needs one.
    """

    wordings: list[str]
    only: Filters
    is_listing: bool


def narrowed(
    store: Store,
    text: str | Sequence[str],
    only: Filters,
    moment: Callable[[View], Moment],
    *,
    quiet: bool = False,
) -> Narrowed:
    """Take `tag:X`, `path:P` and `status:S` for filters where some node of the moment has that, and else for text.

    Unless `quiet`, a notice says that `-word` leaves nothing out.
    """
    wordings = [text] if isinstance(text, str) else list(text)
    minus = next(
        (word for each in wordings for word in re.findall(_MINUS, each) if word and " " in each), None
    )
    if minus and not quiet:
        store.notify(
            Hint(f'"-{minus}" is searched as text', CommandLineOnly(f"; --not {minus} leaves it out"))
        )
    typed = {
        found[0]: (found[1].lower(), found[2] or found[3])
        for each in wordings
        for found in re.finditer(_FILTER, each)
        if found[1]
    }
    if not typed:
        return Narrowed(wordings, only, False)

    def known(view: View) -> dict[str, tuple[str, str]]:
        then = moment(view)
        found = {
            written: pair
            for written, pair in list(typed.items())[:_MOST_FILTERS]
            if filters.select(view, then, _with(Filters(), *pair), limit=1)
        }
        # The search that follows gives the same notices.
        view.notices.clear()
        return found

    taken = store.read(known)
    for pair in taken.values():
        only = _with(only, *pair)
    wordings = [
        re.sub(_FILTER, lambda found: "" if found[0] in taken else found[0], each) for each in wordings
    ]
    is_listing = not "".join(wordings).strip()
    return Narrowed(
        [" ".join(value for _, value in taken.values())] if is_listing else wordings, only, is_listing
    )


def _with(only: Filters, kind: str, value: str) -> Filters:
    if kind == "tag":
        return only._replace(tags=[*filters.each_of(only.tags), value])
    if kind == "path":
        return only._replace(paths=[*only.paths, value])
    return only._replace(statuses=[*only.statuses, value])


def passing(view: View, moment: Moment, only: Filters) -> list[Row]:
    """Return the versions that pass the filters, by path; of all time, each node's latest."""
    if moment is ALL_TIME:
        view.ensure_blended(moment)
    rows = view.rows(filters.select(view, moment, only), moment)
    latest = {row.node: row for row in sorted(rows, key=lambda row: row.valid_from)}
    return [row for row in rows if latest[row.node] is row]


def true_first(
    corpus: Corpus, best: Callable[[int], list[tuple[Ranking, Found]]], limit: int
) -> list[tuple[Ranking, Found]]:
    """Return the `limit` best hits, of which those that have expired or are still to come follow all others.

    `best` gives so many hits by their score alone, or all for 0.
    """
    view, size = corpus.view, limit
    now = view.clock(corpus.moment)

    def is_untrue(hit: tuple[Ranking, Found]) -> bool:
        return corpus.moment is not ALL_TIME and hit[1].row.claim.standing(now) is not None

    while len(found := best(size)) == size > 0 and size - sum(map(is_untrue, found)) < limit:
        size *= 4
    return sorted(found, key=is_untrue)[: limit or None]
