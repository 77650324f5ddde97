"""Finding the nodes that are like one node, and noticing when a new one repeats another."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Unpack

from cortex_git import when
from cortex_git.index import names
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.search.bm25 import rarity
from cortex_git.index.search.corpus import Corpus, event_of
from cortex_git.index.search.ranking import Meaning, Ranking
from cortex_git.index.view import View
from cortex_git.model import Hit
from cortex_git.notes.paths import key
from cortex_git.notes.query import Question, Term, telling_words
from cortex_git.notes.words import stems, words
from cortex_git.operations.query import ask, records, searched
from cortex_git.operations.read import window
from cortex_git.options import FilterOptions
from cortex_git.store import Store

# A note is judged by so many characters.
_OPENING = 20_000
_WEIGHED = 80
_TERMS = 20

_PROBES = 12
_RARE = 12
_RIVALS = 4
_ALIKE = 0.7
# What a template supplies: headings, and the labels that open lines.
_FRAME = r"(?m)^#+ .*|^[-*> \t]*(?:\w+ ){0,2}\w+\**:\**(?=\s|$)"


def related(
    store: Store,
    node: NodeName,
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    words: bool = False,
    limit: int = 10,
    **filters: Unpack[FilterOptions],
) -> list[Hit]:
    """The other nodes that say most nearly the same, whether or not they are linked with this one."""
    only, moment = Filters(**filters), searched(at, true_at)
    window(limit, 0)

    def read(view: View) -> tuple[int, str]:
        row = names.existing(view, node, moment(view))
        # The search that follows gives the same notices.
        view.notices.clear()
        return row.node, f"{row.title}\n{view.content(row)[:_OPENING]}"

    itself, text = store.read(read)

    def answer(corpus: Corpus, meanings: Sequence[Meaning | None]) -> list[Hit]:
        question = Question("", _distinctive(corpus, text), [], [])
        ranking = Ranking(corpus, question, meanings[0], linked=False)
        found = [each for each in ranking.best(only, limit and limit + 1) if each.row.node != itself]
        return records(corpus, [(ranking, each) for each in found[: limit or None]])

    return ask(store, [text], moment, answer, words=words)


def _distinctive(corpus: Corpus, text: str) -> list[Term]:
    """The words that a text uses most and other nodes least, though some do."""
    counts = Counter(stems(telling_words(text)))
    weights = {}
    for stem in sorted(counts, key=lambda stem: -counts[stem] * len(stem))[:_WEIGHED]:
        if (holders := corpus.holders(stem)) > 1:
            weights[Term("stem", (stem,), False)] = (1 + math.log(counts[stem])) * rarity(corpus, holders)
    return sorted(weights, key=weights.__getitem__, reverse=True)[:_TERMS]


def near_duplicate_notice(view: View, title: str, content: str) -> str | None:
    """A line that names the current node which says nearly the same as a new one, or else has its title."""
    if rival := _repeated(view, title, content):
        return f'this is much like "{rival.title}" ({rival.id}, {rival.path}); consider updating that instead'
    for rival in view.at(names.Name(view, title).lineages, PRESENT):
        if key(rival.title) == key(title):
            return f"{rival.path} ({rival.id}) has this title too; consider updating that, or name each by its id"
    return None


def _repeated(view: View, new_title: str, content: str) -> Row | None:
    body, title = _substance(new_title, content)
    rivals = view.rows(_rivals(Corpus(view, PRESENT), body or title))
    texts = [
        [frozenset(stems(part)) for part in _substance(each.title, view.content(each))] for each in rivals
    ]
    ours, our_title = frozenset(stems(body)), frozenset(stems(title))
    # Copies of one text count once, or two repeats would pass for a template and hide the third.
    bodies = {theirs for theirs, _ in texts}
    for rival, (theirs, their_title) in zip(rivals, texts, strict=True):
        others = Counter(stem for other in bodies - {theirs} for stem in other)
        # What other nodes say as well is a template's, and so makes no two of them alike.
        common = {stem for stem in ours & theirs if others[stem] >= (2 if len(bodies) > 2 else 1)}
        whole = (ours | our_title, theirs | their_title)
        if (
            _share(*whole) == 1
            or (len(ours) > 2 and ours == theirs)
            or _share(whole[0] - common, whole[1] - common) >= _ALIKE
            or (len(ours - common) > 2 and _share(ours - common, theirs - common) >= _ALIKE)
        ):
            return rival
    return None


def _substance(title: str, content: str) -> tuple[list[str], list[str]]:
    """The words of a version's text that are its own, and those of its title."""
    return telling_words(re.sub(_FRAME, "", content[:_OPENING])), words(title)


def _rivals(corpus: Corpus, said: list[str]) -> list[int]:
    """The few events that share the most words; none, unless one of them shares enough to be a repeat."""
    # Long words are the likeliest to be rare, and looking at every word would slow each write.
    probes = sorted(dict.fromkeys(said), key=len, reverse=True)[:_PROBES]
    holders = (corpus.some_holders(stem, _RARE) for stem in dict.fromkeys(stems(probes)))
    rare = [each for each in holders if len(each) < _RARE]
    votes = Counter(event_of(doc) for each in rare for doc in each)
    enough = max(len(rare) / 2, 2)
    # Half at a time, so that one changed word cannot hide a repeat.
    for half in filter(None, (probes[::2], probes[1::2])):
        votes.update(dict.fromkeys(map(event_of, corpus.some_with_all(half, _RIVALS)), math.ceil(enough)))
    best = votes.most_common(_RIVALS)
    return [event for event, _ in best] if best and best[0][1] >= enough else []


def _share(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / (len(one | other) or 1)
