"""A version as FTS5 is given it: its tokens, its number, and getting many of them into a table."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from cortex_git.index.schema import Batch, Database
from cortex_git.index.view import View
from cortex_git.notes.parse import Note, decode
from cortex_git.notes.paths import stem

Result = TypeVar("Result")

# A document's number is its event's with one more byte, for its length. So scoring needs no look-up.
LENGTH_BITS = 8
LENGTHS = [2 ** (code / 8) for code in range(1 << LENGTH_BITS)]
# What a word counts for in a title, name, alias or tag, against once in the text.
_LABEL_WEIGHT = 3
MOST = 99
_COUNTS = [f"_{count}" for count in range(MOST + 1)]
_BATCH_BYTES = 1_000_000


def doc_number(event: int, length: int) -> int:
    return event << LENGTH_BITS | round(8 * math.log2(length + 1))


def length_code(doc: int) -> int:
    return doc & ((1 << LENGTH_BITS) - 1)


class Doc(NamedTuple):
    """A row of a `*_docs` table. `checksum` is that of its tokens."""

    event: int
    lineage: int
    path: str
    note: int
    doc: int = 0
    checksum: int = 0


class Reader(Generic[Result]):
    """Makes something of a version's path, bytes and fields, perhaps in another process."""

    def __call__(self, data: bytes | None, given: tuple[Any, ...]) -> Result:
        lineage, path, own_id, title, status, tags, aliases, metadata, body_start, problem = given
        tags, aliases, metadata = json.loads(f"[{tags}, {aliases}, {metadata}]")
        note = Note(own_id, title, status, tags, aliases, metadata, body_start, problem)
        return self.read(lineage, path, data or b"", note)

    def read(self, lineage: int, path: str, data: bytes, note: Note) -> Result:
        raise NotImplementedError


def read(view: View, docs: Sequence[Doc], reader: Reader[Result]) -> Iterator[tuple[Doc, Result]]:
    from cortex_git.index.workers import Task

    def tasks() -> Iterator[Task]:
        sql = """
            SELECT blob, size, own_id, title, status, tags, aliases, metadata, body_start, problem
            FROM json_each(?) j CROSS JOIN notes n ON n.id = j.value
        """
        rows = view.db.execute(sql, (json.dumps([each.note for each in docs]),))
        for each, row in zip(docs, rows, strict=True):
            yield Task(row[0], (each.lineage, each.path, *row[2:]), row[1])

    return zip(docs, view.source.spread(reader, tasks()), strict=True)


def of_events(view: View, events: Collection[int]) -> list[Doc]:
    sql = "SELECT e.id, lineage, e.path, note FROM json_each(?) j CROSS JOIN events e ON e.id = j.value"
    return [Doc(*row) for row in view.db.execute(sql, (json.dumps(sorted(events)),))]


class Inserter(Batch):
    """Puts documents in the content tables."""

    def __init__(self, db: Database, tables: str) -> None:
        super().__init__(db)
        self._tables = tables
        self._size = 0
        self._lists_words = bool(db.value(f"SELECT 1 FROM {tables}_vocabulary LIMIT 1"))

    def add(self, texts: Mapping[int, str], **rows: Sequence[Sequence[object]]) -> None:
        self.rows[f"{self._tables}_text (rowid, words)"] += texts.items()
        if self._lists_words:
            said = {word for tokens in texts.values() for word in tokens.split() if word[0] != "_"}
            self.rows[f"{self._tables}_vocabulary"] += [(word,) for word in said]
        self._size += sum(map(len, texts.values())) + 200 * sum(map(len, rows.values()))
        for table, new in rows.items():
            self.rows[f"{self._tables}_{table}"] += new
        if self._size > _BATCH_BYTES:
            self.flush()
            self._size = 0


def tokenise(path: str, data: bytes, note: Note, uncounted: Sequence[str] = ()) -> tuple[str, int]:
    """A version's words in order, for phrases and prefixes, then `_stem_count` once for each English stem. For each
    other language that it is in, `__language` and `__language_stem_count` follow. Returns those and its length.

    FTS5 tells which documents hold a token, but not how often; so the count is made part of the token.
    """
    from cortex_git.notes import languages
    from cortex_git.notes.words import inner_words, stems, words

    names = (note.title or "", stem(path), *note.aliases, *note.tags)
    # The folder that cortex chose says nothing about a note.
    folder = re.sub(r"^nodes(/\d{4}-\d\d)?$", "", path.rpartition("/")[0])
    fields = [text for text in (folder, note.id, note.status, *_texts(note.metadata)) if text]
    # Fields that could not be parsed are searched as the text that they are.
    content = decode(data[0 if note.problem else note.body_start :])
    labels, others, body = list(map(words, names)), list(map(words, fields)), words(content)
    plain = [word for part in others for word in part] + body
    labelled = [word for label in labels for word in label]
    text = "\n".join((*names, *fields, content))

    counts = Counter(stems(plain))
    for each in dict.fromkeys(stems(labelled)):
        counts[each] += _LABEL_WEIGHT
    # Once only, so that a note on JavaScript is a poor match for "java".
    for each in stems([word for word, _ in inner_words(text)]):
        counts.setdefault(each, 1)
    tokens = [" _ ".join(map(" ".join, (*labels, *others, [*body, *uncounted]))), _counted("_", counts)]

    said = plain + labelled
    for language in languages.detect(text, said):
        known = dict(languages.stemmed(language, text, dict.fromkeys(said)))
        counts = Counter(filter(None, map(known.get, plain)))
        for each in dict.fromkeys(filter(None, map(known.get, labelled))):
            counts[each] += _LABEL_WEIGHT
        tokens += f"__{language}", _counted(f"__{language}_", counts)
    return " ".join(tokens), len(plain)


def _counted(prefix: str, counts: Mapping[str, int]) -> str:
    return " ".join(
        [f"{prefix}{each}{_COUNTS[count if count < MOST else MOST]}" for each, count in counts.items()]
    )


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
