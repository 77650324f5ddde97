"""The words, tags and links of versions, which are read from git only once a question needs them.

There are three sets of content tables. `today_*` holds the current versions alone, so that a long history costs
ordinary commands nothing. `past_*` gains the versions of each moment that is asked about. `ever_*` holds every
version, in chunks that a node's versions share.
"""

from __future__ import annotations

import json
import marshal
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from cortex_git.errors import StorageError
from cortex_git.index.cache import cached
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
from cortex_git.index.moment import ALL_TIME, PRESENT, Instant, Moment, listed
from cortex_git.index.schema import CURRENT, FORGET_HAND_BLOBS, Outdated
from cortex_git.index.view import View
from cortex_git.notes.parse import Note
from cortex_git.notes.paths import is_node, key, stem
from cortex_git.when import FOREVER

# A note may have a million links. Each waits packed, as its place in the file and then its marshalled row.
_PLACE_BYTES = 4
_LINKS_AT_ONCE = 5000


class ContentTables(NamedTuple):
    """The prefix of a set of content tables, and SQL that selects the events in them that one moment holds."""

    name: str
    events: str

    @property
    def is_whole(self) -> bool:
        """Whether everything in the tables belongs to the moment."""
        return self.name == "today"

    @property
    def holds(self) -> str:
        """SQL for whether a row's `event` belongs to the moment."""
        return "1" if self.is_whole else f"+event IN ({self.events})"


def link_name(target: str) -> str:
    """Return the name under which links are looked up: what a link's target shares with every file that it might
    lead to.
    """
    name = target.removesuffix("/").rpartition("/")[2]
    return key(stem(name) if is_node(name) else name)


def ensure_indexed(view: View, moment: Moment) -> ContentTables:
    """Put the words, tags and links of a moment's versions in the index, unless they are there. Returns where."""
    if moment is PRESENT:
        if view.db.value("SELECT 1 FROM stale LIMIT 1"):
            _update_present(view)
        return ContentTables(moment.content_tables, moment.events_sql(view.db))
    return cached(view.db, ("content", moment.cache_key(view.db)), lambda: _index_past(view, moment))


def _index_past(view: View, moment: Moment) -> ContentTables:
    """Index a past moment. An instant starts from the nearest one that is indexed already, and adds only the
    difference.
    """
    tables = ContentTables(moment.content_tables, moment.events_sql(view.db))
    if moment is ALL_TIME:
        view.ensure_blended(moment)
    if not isinstance(moment, Instant):
        _add_missing(view, tables)
        return tables
    last = moment.cache_key(view.db)
    sql = "SELECT instant, lengths FROM indexed_instants ORDER BY abs(instant - ?) LIMIT 1"
    nearest, kept = view.db.execute(sql, (last,)).fetchone() or (-FOREVER - 1, "[]")
    if nearest != last:
        view.db.require_writing()
        gone, come = (
            ContentTables("past", listed(events)) for events in view.difference(Instant(nearest), moment)
        )
        _add_missing(view, come)
        counts = Counter(dict(json.loads(kept))) + _count_lengths(view, come) - _count_lengths(view, gone)
        view.db.execute(
            "INSERT INTO indexed_instants VALUES (?, ?)", (last, json.dumps(list(counts.items())))
        )
    return tables


def lengths(view: View, tables: ContentTables, moment: Moment) -> dict[int, int]:
    """Return how many of an indexed moment's documents have each length code, which BM25 needs."""
    if tables.is_whole:
        kept = view.db.get("today_lengths") or "[]"
    elif isinstance(moment, Instant):
        kept = view.db.value(
            "SELECT lengths FROM indexed_instants WHERE instant = ?", moment.cache_key(view.db)
        )
    else:
        return _count_lengths(view, tables)
    return dict(json.loads(kept))


def _count_lengths(view: View, tables: ContentTables) -> Counter[int]:
    docs = f"({tables.events}) CROSS JOIN {tables.name}_docs USING (event)"
    return Counter(view.db.numbers(f"doc % {len(LENGTHS)}", docs))


def index_ahead(view: View, events: Sequence[int]) -> None:
    """Put these versions in the `past_*` tables before a question needs them."""
    sql = f"SELECT event FROM ({listed(events)}) CROSS JOIN versions USING (event) WHERE live"
    _add_missing(view, ContentTables("past", sql))


def _add_missing(view: View, tables: ContentTables) -> None:
    sql = f"SELECT event FROM ({tables.events}) WHERE event NOT IN (SELECT event FROM {tables.name}_docs)"
    if missing := view.db.column(sql):
        if tables.name == "ever":
            from cortex_git.index import history_chunks

            history_chunks.add(view, missing)
        else:
            _add(view, tables.name, missing)


def _update_present(view: View) -> None:
    """Bring the `today_*` tables up to date for the nodes that are listed in `stale`."""
    db = view.db
    db.require_writing()
    sql = f"SELECT event FROM stale CROSS JOIN versions v USING (node) WHERE {CURRENT}"
    current = set(db.column(sql))
    shelved = db.execute("SELECT d.* FROM stale s CROSS JOIN today_docs d ON d.lineage = s.node").fetchall()
    old = sorted(Doc._make(row[:-1]) for row in shelved if row[0] not in current)
    _remove(view, old)
    counts = Counter(lengths(view, ContentTables("today", ""), PRESENT))
    counts.subtract(length_code(each.doc) for each in old)
    counts.update(map(length_code, _add(view, "today", current.difference(row[0] for row in shelved))))
    db.set(today_lengths=json.dumps(list((+counts).items())))
    db.execute("DELETE FROM stale")
    db.execute(FORGET_HAND_BLOBS)


def _remove(view: View, docs: Sequence[Doc]) -> None:
    """Take documents out of the `today_*` tables. FTS5 keeps no copy of the text, which would treble the index, so
    it must be given their tokens again.
    """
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


def _add(view: View, tables: str, events: Collection[int]) -> list[int]:
    """Read these events' files and put them in a set of tables. Returns their document numbers."""
    view.db.require_writing()
    wanted = of_events(view, events)
    added: list[int] = []
    inserter = Inserter(view.db, tables)
    for each, (tokens, length, checksum, labels, tags, links) in read(view, wanted, _Whole()):
        added.append(doc := doc_number(each.event, length))
        inserter.add(
            {doc: tokens},
            docs=[(*each[:4], doc, checksum, labels)],
            tags=[(name, each.event, label) for name, label in tags],
        )
        for first in range(0, len(links), _LINKS_AT_ONCE):
            some = enumerate(links[first : first + _LINKS_AT_ONCE], first)
            inserter.add(
                {}, links=[(each.event, at, *marshal.loads(link[_PLACE_BYTES:])) for at, link in some]
            )
        view.progress("indexing text", len(added), len(wanted))
    inserter.flush()
    return added


class _Tokens(Reader[str]):
    def read(self, lineage: int, path: str, data: bytes, note: Note) -> str:
        return tokenise(path, data, note)[0]


_Read = tuple[str, int, int, str, list[tuple[str, str]], list[bytes]]


class _Whole(Reader[_Read]):
    """A version's tokens with their number and checksum, its labels, its tags and its links."""

    def read(self, lineage: int, path: str, data: bytes, note: Note) -> _Read:
        from cortex_git.notes import markup
        from cortex_git.notes.targets import label_sought, labels

        tokens, length = tokenise(path, data, note)
        inline: list[str] = []
        links: list[bytes] = []
        for link in markup.stream(data, note, inline):
            other = link.other[0] if link.other else None
            names = link_name(link.target), other and link_name(other)
            label = label_sought(path, link.target)
            row = *names, link.target, other, link.wiki, link.relation, link.text, label
            links.append(markup.order(link).to_bytes(_PLACE_BYTES) + marshal.dumps(row))
        links.sort()
        tags = [(key(tag), tag) for tag in (*note.tags, *inline)]
        return (
            tokens,
            length,
            zlib.crc32(tokens.encode()),
            "\n".join(labels(path, note.title, note.id)),
            tags,
            links,
        )
