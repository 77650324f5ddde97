"""The words, tags and links of versions, read only once a question needs them.

Today's shelf holds the current versions alone, so that a long history costs ordinary commands nothing. The
past shelf gains the versions of each moment that is asked about. A third, for a search of all time, holds
every version in shared pieces.
"""

from __future__ import annotations

import json
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cortex_git.errors import StorageError
from cortex_git.index import blends
from cortex_git.index.documents import (
    LENGTHS,
    Doc,
    Inserter,
    Reader,
    doc_number,
    length_code,
    of_events,
    read,
    tokenise,
)
from cortex_git.index.memo import last_change, moment_key, remembered
from cortex_git.index.schema import CURRENT, FOREVER, FORGET_HAND_BLOBS, Outdated
from cortex_git.index.view import PRESENT, Moment, View, listed
from cortex_git.notes.naming import is_node, key, stem
from cortex_git.notes.parse import Note


class Shelf(NamedTuple):
    """The prefix of a shelf's tables, and SQL for the events on it that a moment holds."""

    name: str
    events: str

    @property
    def is_whole(self) -> bool:
        """Whether everything on the shelf belongs to the moment."""
        return self.name == "today"

    @property
    def holds(self) -> str:
        """SQL for whether a row's `event` belongs to the moment."""
        return "1" if self.is_whole else f"+event IN ({self.events})"


def link_name(target: str) -> str:
    """What a link has in common with every file that it might lead to."""
    return key(stem(target) if is_node(target.rpartition("/")[2]) else target.rpartition("/")[2])


def stocked(view: View, moment: Moment | None) -> Shelf:
    """The shelf that holds a moment's versions; with None, every version."""
    if moment and moment.is_present:
        if view.db.value("SELECT 1 FROM stale LIMIT 1"):
            _restock_today(view)
        return Shelf("today", view.events(moment))
    return remembered(view.db, ("stocked", moment_key(view.db, moment)), lambda: _stock_past(view, moment))


def _stock_past(view: View, moment: Moment | None) -> Shelf:
    shelf = Shelf("past" if moment else "ever", view.events(moment))
    if moment is None:
        blends.ensure_blended(view.source, None)
    if moment is None or moment.instant is None:
        _add_missing(view, shelf)
        return shelf
    last = last_change(view.db, moment.instant)
    sql = "SELECT instant, lengths FROM stocked ORDER BY abs(instant - ?) LIMIT 1"
    nearest, kept = view.db.execute(sql, (last,)).fetchone() or (-FOREVER - 1, "[]")
    if nearest != last:
        view.db.require_writing()
        gone, come = (Shelf("past", listed(events)) for events in view.difference(Moment(nearest), moment))
        _add_missing(view, come)
        counts = Counter(dict(json.loads(kept))) + _count_lengths(view, come) - _count_lengths(view, gone)
        view.db.execute("INSERT INTO stocked VALUES (?, ?)", (last, json.dumps(list(counts.items()))))
    return shelf


def lengths(view: View, shelf: Shelf, moment: Moment | None) -> dict[int, int]:
    """How many of a stocked moment's documents have each length code."""
    if shelf.is_whole:
        kept = view.db.get("today_lengths") or "[]"
    elif moment and moment.instant is not None:
        kept = view.db.value(
            "SELECT lengths FROM stocked WHERE instant = ?", last_change(view.db, moment.instant)
        )
    else:
        return _count_lengths(view, shelf)
    return dict(json.loads(kept))


def _count_lengths(view: View, shelf: Shelf) -> Counter[int]:
    docs = f"({shelf.events}) CROSS JOIN {shelf.name}_docs USING (event)"
    return Counter(view.db.numbers(f"doc % {len(LENGTHS)}", docs))


def stock_ahead(view: View, events: Sequence[int]) -> None:
    """Put these versions on the past shelf before a question needs them."""
    sql = f"SELECT event FROM ({listed(events)}) CROSS JOIN versions USING (event) WHERE live"
    _add_missing(view, Shelf("past", sql))


def _add_missing(view: View, shelf: Shelf) -> None:
    sql = f"SELECT event FROM ({shelf.events}) WHERE event NOT IN (SELECT event FROM {shelf.name}_docs)"
    if missing := view.db.column(sql):
        if shelf.name == "ever":
            from cortex_git.index import pieces

            pieces.add(view, missing)
        else:
            _add(view, shelf.name, missing)


def _restock_today(view: View) -> None:
    db = view.db
    db.require_writing()
    sql = f"SELECT event FROM stale CROSS JOIN versions v USING (node) WHERE {CURRENT}"
    current = set(db.column(sql))
    shelved = db.execute("SELECT d.* FROM stale s CROSS JOIN today_docs d ON d.lineage = s.node").fetchall()
    old = sorted(Doc._make(row[:-1]) for row in shelved if row[0] not in current)
    _remove(view, old)
    counts = Counter(lengths(view, Shelf("today", ""), PRESENT))
    counts.subtract(length_code(each.doc) for each in old)
    counts.update(map(length_code, _add(view, "today", current.difference(row[0] for row in shelved))))
    db.set(today_lengths=json.dumps(list((+counts).items())))
    db.execute("DELETE FROM stale")
    db.execute(FORGET_HAND_BLOBS)


def _remove(view: View, docs: Sequence[Doc]) -> None:
    """FTS5 keeps no copy of the text, which would treble the index; so it must be given the tokens again."""
    db = view.db
    db.expect(len(docs))
    try:
        for each, tokens in read(view, docs, _Tokens()):
            if zlib.crc32(tokens.encode()) != each.checksum:
                raise Outdated("the stemmer or Unicode's tables have changed")
            db.execute(
                "INSERT INTO today_text (today_text, rowid, words) VALUES ('delete', ?, ?)",
                (each.doc, tokens),
            )
    except StorageError as error:
        raise Outdated("git has pruned a version that the index held") from error
    for table in ("docs", "tags", "links"):
        db.executemany(f"DELETE FROM today_{table} WHERE event = ?", ((each.event,) for each in docs))


def _add(view: View, shelf: str, events: Collection[int]) -> list[int]:
    view.db.require_writing()
    wanted = of_events(view, events)
    added: list[int] = []
    inserter = Inserter(view.db, shelf)
    for each, (tokens, length, checksum, labels, tags, links) in read(view, wanted, _Whole()):
        added.append(doc := doc_number(each.event, length))
        inserter.add(
            {doc: tokens},
            docs=[(*each[:4], doc, checksum, labels)],
            tags=[(name, each.event, label) for name, label in tags],
            links=[(each.event, *link) for link in links],
        )
        view.source.progress("indexing text", len(added), len(wanted))
    inserter.flush()
    return added


class _Tokens(Reader[str]):
    def read(self, lineage: int, path: str, data: bytes, note: Note) -> str:
        return tokenise(path, data, note)[0]


_Read = tuple[str, int, int, str, list[tuple[str, str]], list[tuple[object, ...]]]


class _Whole(Reader[_Read]):
    """A version's tokens with their number and checksum, its labels, its tags and its links."""

    def read(self, lineage: int, path: str, data: bytes, note: Note) -> _Read:
        from cortex_git.notes import markup
        from cortex_git.notes.targets import label_sought, labels

        tokens, length = tokenise(path, data, note)
        found = markup.scan(data, note)
        links: list[tuple[object, ...]] = []
        for position, link in enumerate(found.references):
            other = link.other[0] if link.other else None
            names = link_name(link.target), other and link_name(other)
            label = label_sought(path, link.target)
            links.append((position, *names, link.target, other, link.wiki, link.relation, link.text, label))
        tags = [(key(tag), tag) for tag in (*note.tags, *found.tags)]
        return (
            tokens,
            length,
            zlib.crc32(tokens.encode()),
            "\n".join(labels(path, note.title, note.id)),
            tags,
            links,
        )
