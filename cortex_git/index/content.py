"""The words, tags and links of versions, which are read from git only once a question needs them.

There are three sets of content tables. `today_*` holds the current versions alone, so that a long history costs
ordinary commands nothing. `past_*` gains the versions of each moment that is asked about. It borrows the tokens of
those that are still current from `today_text`, so only what has changed since is read. `ever_*` holds every
version, in chunks that a node's versions share.
"""

from __future__ import annotations

import json
import marshal
import zlib
from collections import Counter
from collections.abc import Collection, Sequence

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
from cortex_git.index.labels import recount
from cortex_git.index.moment import ALL_TIME, PRESENT, AtCommit, Instant, Moment, TrueAt, listed
from cortex_git.index.schema import CURRENT, EVER_HELD, FORGET_HAND_BLOBS, Database, Outdated
from cortex_git.index.view import View
from cortex_git.notes.parse import Note
from cortex_git.notes.paths import is_node, key, stem
from cortex_git.when import FOREVER

# A note may have a million links. Each waits packed, as its place in the file and then its marshalled row.
_PLACE_BYTES = 4
_LINKS_AT_ONCE = 5000
_PLAIN_TABLES = "docs", "tags", "links"


def token_tables(db: Database, tables: str) -> list[str]:
    """Return the prefixes of the tables that hold the tokens of a set's documents. Both may hold the same one."""
    return [tables, "today"] if tables == "past" and db.value("SELECT 1 FROM borrowed") else [tables]


def link_name(target: str) -> str:
    """Return the name under which links are looked up: what a link's target shares with every file that it might
    lead to.
    """
    name = target.removesuffix("/").rpartition("/")[2]
    return key(stem(name) if is_node(name) else name)


def ensure_indexed(view: View, moment: Moment) -> str:
    """Put the words, tags and links of a moment's versions in the index, unless they are there. Returns the prefix
    of the tables that hold them.
    """
    if moment.content_tables == "today":
        if view.db.value("SELECT 1 FROM stale LIMIT 1"):
            _update_present(view)
    else:
        lengths(view, moment)
    return moment.content_tables


def rows_of(view: View, moment: Moment, table: str) -> str:
    """Index a moment, and return SQL to select from: all its rows of `docs`, `tags` or `links`."""
    whole = f"{ensure_indexed(view, moment)}_{table}"
    if moment is PRESENT:
        return whole
    return f"({moment.events_sql(view.db)}) CROSS JOIN {whole} USING (event)"


def lengths(view: View, moment: Moment) -> Counter[int]:
    """Index a moment, and return how many of its documents have each length code, which BM25 needs."""
    db, tables = view.db, moment.content_tables
    if moment is PRESENT:
        ensure_indexed(view, moment)
        return _loaded(db.get("today_lengths"))

    def index() -> Counter[int]:
        if isinstance(moment, Instant | AtCommit):
            return _index_from_nearest(view, moment)
        if isinstance(moment, TrueAt):
            held = moment.held
            if tables != held.content_tables:
                held = Instant(held.until)
            return _exchanged(view, tables, lengths(view, held), moment.hidden, moment.shown)
        return _index_all_time(view)

    return cached(db, ("lengths", moment.cache_key(db)), index)


def _index_from_nearest(view: View, moment: Instant | AtCommit) -> Counter[int]:
    """Index a past moment, by adding its difference from the nearest one of its kind that is indexed already."""
    db = view.db
    if isinstance(moment, Instant):
        table, column, place = "indexed_instants", "instant", moment.cache_key(db)
    else:
        table, column, place = "indexed_commits", "seq", max(moment.ancestry.ranges(), default=(0, 0))[1]
    sql = f"""
        SELECT {column}, lengths FROM {table} WHERE {column} IN (
            (SELECT max({column}) FROM {table} WHERE {column} <= ?1),
            (SELECT min({column}) FROM {table} WHERE {column} > ?1)
        ) ORDER BY abs({column} - ?1)
    """
    nearest, kept = db.execute(sql, (place,)).fetchone() or (-FOREVER - 1, None)
    if nearest == place:
        return _loaded(kept)
    db.require_writing()
    start: Moment = Instant(nearest)
    if isinstance(moment, AtCommit) and kept:
        commit = db.value("SELECT oid FROM commits WHERE seq = ?", nearest)
        start = AtCommit(commit, view.index_commits(commit))
    counts = _exchanged(view, "past", _loaded(kept), *view.difference(start, moment))
    db.execute(f"INSERT INTO {table} VALUES (?, ?)", (place, _dumped(counts)))
    return counts


def _exchanged(
    view: View, tables: str, counts: Counter[int], gone: Collection[int], come: Collection[int]
) -> Counter[int]:
    """Index the events that `come`, and return the counts of length codes with them and without those `gone`."""
    _add_to_past(view, come)
    return counts + _count_lengths(view, tables, listed(come)) - _count_lengths(view, tables, listed(gone))


def _count_lengths(view: View, tables: str, events: str) -> Counter[int]:
    docs = f"({events}) CROSS JOIN {tables}_docs USING (event)"
    return Counter(view.db.numbers(f"doc % {len(LENGTHS)}", docs))


def _loaded(counts: str | None) -> Counter[int]:
    return Counter(dict(json.loads(counts or "[]")))


def _dumped(counts: Counter[int]) -> str:
    return json.dumps(list((+counts).items()))


def _index_all_time(view: View) -> Counter[int]:
    """Bring the `ever_*` tables up to date: at first for all nodes, and then for those listed in `ever_stale`."""
    db = view.db
    kept = db.get("ever_lengths")
    if kept and not db.value("SELECT 1 FROM ever_stale LIMIT 1"):
        return _loaded(kept)
    from cortex_git.index import history_chunks

    db.require_writing()
    view.ensure_blended(ALL_TIME)
    if not kept:
        db.execute("INSERT OR IGNORE INTO ever_stale SELECT id FROM lineages")
    held = f"ever_stale s CROSS JOIN versions v ON v.node = s.node AND {EVER_HELD}"
    history_chunks.add(view, db.numbers("event", f"{held} WHERE event NOT IN (SELECT event FROM ever_docs)"))
    codes = "ever_stale CROSS JOIN ever_nodes USING (node) CROSS JOIN json_each(codes)"
    counts = _loaded(kept) - Counter(db.numbers("value", codes))
    db.execute("DELETE FROM ever_nodes WHERE node IN (SELECT node FROM ever_stale)")
    db.execute(
        f"""INSERT INTO ever_nodes SELECT s.node, json_group_array(doc % {len(LENGTHS)})
        FROM {held} CROSS JOIN ever_docs USING (event) GROUP BY s.node"""
    )
    counts.update(db.numbers("value", codes))
    db.execute("DELETE FROM ever_stale")
    db.set(ever_lengths=_dumped(counts))
    return counts


def index_ahead(view: View, events: Sequence[int]) -> None:
    """Put these versions in the `past_*` tables before a question needs them."""
    source = f"({listed(events)}) CROSS JOIN versions USING (event) WHERE live"
    _add_to_past(view, view.db.numbers("event", source))


def _add_to_past(view: View, events: Collection[int]) -> None:
    """Put versions in the `past_*` tables, unless they are there. Those that `today_*` has need not be read."""
    db = view.db
    missing = db.numbers("event", f"({listed(events)}) WHERE event NOT IN (SELECT event FROM past_docs)")
    if not missing:
        return
    db.require_writing()
    db.expect(len(missing))
    current = db.numbers("event", f"({listed(missing)}) CROSS JOIN today_docs USING (event)")
    db.execute(f"INSERT INTO borrowed {listed(current)}")
    for table in _PLAIN_TABLES:
        db.execute(f"INSERT INTO past_{table} SELECT * FROM today_{table} WHERE event IN ({listed(current)})")
    _add(view, "past", set(missing).difference(current))


def _update_present(view: View) -> None:
    """Bring the `today_*` tables up to date for the nodes that are listed in `stale`."""
    db = view.db
    db.require_writing()
    sql = f"SELECT event FROM stale CROSS JOIN versions v USING (node) WHERE {CURRENT}"
    current = set(db.column(sql))
    shelved = db.execute("SELECT d.* FROM stale s CROSS JOIN today_docs d ON d.lineage = s.node").fetchall()
    old = sorted(Doc._make(row[:-1]) for row in shelved if row[0] not in current)
    new = current.difference(row[0] for row in shelved)
    recount(db, [each.event for each in old], -1)
    _remove(view, old)
    counts = _loaded(db.get("today_lengths"))
    counts.subtract(length_code(each.doc) for each in old)
    counts.update(map(length_code, _add(view, "today", new)))
    recount(db, new, 1)
    db.set(today_lengths=_dumped(counts))
    db.execute("DELETE FROM stale")
    db.execute(FORGET_HAND_BLOBS)


def _remove(view: View, docs: Sequence[Doc]) -> None:
    """Take documents out of the `today_*` tables. FTS5 keeps no copy of the text, which would treble the index, so
    it must be given their tokens again. Those that the past has borrowed move to `past_text`.
    """
    db = view.db
    db.expect(len(docs))
    past = Inserter(db, "past")
    try:
        for each, tokens in read(view, docs, _Tokens()):
            if zlib.crc32(tokens.encode()) != each.checksum:
                raise Outdated("the stemmer or Unicode's tables have changed")
            db.execute(
                "INSERT INTO today_text (today_text, rowid, words) VALUES ('delete', ?, ?)",
                (each.doc, tokens),
            )
            if db.execute("DELETE FROM borrowed WHERE event = ?", (each.event,)).rowcount:
                past.add({each.doc: tokens})
    except StorageError as error:
        raise Outdated("git has pruned a version that the index held") from error
    past.flush()
    for table in _PLAIN_TABLES:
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
