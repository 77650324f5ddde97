"""The words, tags and links of versions, read only once a question needs them.

Today's shelf holds the current versions alone, so that a long history costs ordinary commands nothing. The
past shelf gains the versions of each moment that is asked about.
"""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cortex_git.index.schema import FOREVER
from cortex_git.index.view import Moment, View
from cortex_git.notes.naming import is_node, key, stem
from cortex_git.notes.parse import Note, decode, parse

# A document's number is its event's with one more byte, for its length. So scoring needs no look-up.
LENGTH_BITS = 8
LENGTHS = [2 ** (code / 8) for code in range(1 << LENGTH_BITS)]
# What a word counts for in a title, name, alias or tag, against once in the text.
_LABEL_WEIGHT = 3
_MOST = 99
_BATCH = 500


class Shelf(NamedTuple):
    """The prefix of a shelf's tables, and SQL for the events on it that a moment holds."""

    name: str
    events: str

    @property
    def is_whole(self) -> bool:
        """Whether everything on the shelf belongs to the moment."""
        return self.name == "today"


def link_name(target: str) -> str:
    """What a link has in common with every file that it might lead to."""
    return key(stem(target) if is_node(target.rpartition("/")[2]) else target.rpartition("/")[2])


def stocked(view: View, moment: Moment | None) -> Shelf:
    """The shelf that holds a moment's versions; with None, every version."""
    events = view.events(moment)
    if moment and moment.is_present:
        if view.db.value("SELECT 1 FROM stale LIMIT 1"):
            _restock_today(view)
        return Shelf("today", events)
    if missing := view.db.column(
        f"SELECT event FROM ({events}) WHERE event NOT IN (SELECT event FROM past_docs)"
    ):
        _add(view, "past", missing)
    return Shelf("past", events)


def _restock_today(view: View) -> None:
    db = view.db
    db.require_writing()
    current = set(
        db.column(
            f"SELECT event FROM stale CROSS JOIN versions USING (node) WHERE valid_until = {FOREVER} AND live"
        )
    )
    shelved = dict(db.execute("SELECT event, doc FROM stale CROSS JOIN today_docs USING (node)").fetchall())
    old = sorted(shelved.keys() - current)
    db.executemany("DELETE FROM today_text WHERE rowid = ?", ((shelved[event],) for event in old))
    for table in ("docs", "tags", "links"):
        db.executemany(f"DELETE FROM today_{table} WHERE event = ?", ((event,) for event in old))
    # A version that stays may have become another node's through a join.
    db.executemany(
        "UPDATE today_docs SET node = (SELECT node FROM versions WHERE event = ?1) WHERE event = ?1",
        ((event,) for event in current & shelved.keys()),
    )
    lengths = Counter(dict(json.loads(db.get("today_lengths") or "[]")))
    lengths.subtract(length_code(shelved[event]) for event in old)
    lengths.update(map(length_code, _add(view, "today", list(current - shelved.keys()))))
    db.set(today_lengths=json.dumps(list((+lengths).items())))
    db.execute("DELETE FROM stale")


def length_code(doc: int) -> int:
    return doc & ((1 << LENGTH_BITS) - 1)


def _add(view: View, shelf: str, events: Sequence[int]) -> list[int]:
    view.db.require_writing()
    events = sorted(events)
    added: list[int] = []
    for start in range(0, len(events), _BATCH):
        added += _add_batch(view, shelf, events[start : start + _BATCH])
        view.source.progress("indexing text", len(added), len(events))
    return added


def _add_batch(view: View, shelf: str, events: Sequence[int]) -> list[int]:
    from cortex_git.notes import markup

    db = view.db
    rows = db.execute(
        "SELECT e.id, l.node, e.path, n.blob FROM json_each(?) j CROSS JOIN events e ON e.id = j.value "
        "CROSS JOIN notes n ON n.id = e.note CROSS JOIN lineages l ON l.id = e.lineage",
        (json.dumps(events),),
    ).fetchall()
    docs = []
    tags: list[tuple[object, ...]] = []
    links: list[tuple[object, ...]] = []
    for (event, node, path, _), data in zip(
        rows, view.source.read_blobs([row[3] for row in rows]), strict=True
    ):
        note = parse(data := data or b"")
        tokens, length = _tokens(path, data, note)
        doc = event << LENGTH_BITS | round(8 * math.log2(length + 1))
        db.execute(f"INSERT INTO {shelf}_text (rowid, words) VALUES (?, ?)", (doc, tokens))
        docs.append((event, node, doc))
        found = markup.scan(data, note)
        tags += ((key(tag), event, tag) for tag in (*note.tags, *found.tags))
        for position, link in enumerate(found.references):
            other = link.other[0] if link.other else None
            names = link_name(link.target), other and link_name(other)
            links.append((event, position, *names, link.target, other, link.wiki, link.relation, link.text))
    db.executemany(f"INSERT INTO {shelf}_docs VALUES (?, ?, ?)", docs)
    db.executemany(f"INSERT OR IGNORE INTO {shelf}_tags VALUES (?, ?, ?)", tags)
    db.executemany(f"INSERT INTO {shelf}_links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", links)
    return [doc for _, _, doc in docs]


def _tokens(path: str, data: bytes, note: Note) -> tuple[str, int]:
    """A version's words in order, for phrases and prefixes, then `_stem_count` once for each stem.

    FTS5 tells which documents hold a token, but not how often; so the count is made part of the token.
    """
    from cortex_git.notes.words import stems, words

    labels = [words(label) for label in (note.title or "", stem(path), *note.aliases, *note.tags)]
    others = [
        words(text)
        for text in (path.rpartition("/")[0], note.id, note.status, *_texts(note.metadata))
        if text
    ]
    # Fields that could not be parsed are searched as the text that they are.
    body = words(decode(data[0 if note.problem else note.body_start :]))
    plain = [word for part in others for word in part] + body
    counts = Counter(stems(plain))
    for each in set(stems([word for label in labels for word in label])):
        counts[each] += _LABEL_WEIGHT
    ordered = " _ ".join(map(" ".join, (*labels, *others, body)))
    counted = " ".join([f"_{each}_{count if count < _MOST else _MOST}" for each, count in counts.items()])
    return f"{ordered} {counted}", len(plain)


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
