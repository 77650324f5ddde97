"""Rules out the versions that cannot hold an exact text, so that `grep` and `when` read few files.

The content tables cannot do that: they leave out frontmatter keys, and cannot find the middle of a word. Here a
word is any run of letters, digits and characters beyond ASCII in the whole file, without letter case. A text that
is in a file has its inner words among the file's words, its last word begins one, and its first ends one.
"""

from __future__ import annotations

import json

from cortex_git.index.moment import ALL_TIME, Moment, listed
from cortex_git.index.schema import Batch
from cortex_git.index.view import View
from cortex_git.notes.parse import decode

_SPACES = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
# A part of a word that is shorter than this, or in more words than this, rules out too little.
_SHORTEST = 3
_MOST_WORDS = 1000
_MOST_TERMS = 12
_BATCH = 500


def candidates(view: View, moment: Moment, text: str) -> list[int] | None:
    """Return the moment's events that may hold a text, in any letter case and spacing; None if any may."""
    parts = _spaced(text).split(b" ")
    if max(map(len, parts)) < _SHORTEST:
        return None
    _ensure_sifted(view, moment)
    first, *others = (part.decode() for part in parts)
    # Words hold no quotes, so nothing that was typed can act as FTS5's syntax.
    terms = [f'"{word}"' for word in sorted(set(others[:-1]) - {""}, key=len)[-_MOST_TERMS:]]
    # FTS5 would read all the postings of a prefix, where with a list of words it can skip most.
    ends = [f"*{first[-200:]}", f"{others[-1][:200]}*"] if others else [f"*{first[-200:]}*"]
    for pattern in (each for each in ends if len(each.strip("*").encode()) >= _SHORTEST):
        words = view.db.column("SELECT word FROM sieve_words WHERE word GLOB ? LIMIT ?", pattern, _MOST_WORDS)
        if not words:
            return []
        if len(words) < _MOST_WORDS:
            terms.append("({})".format(" OR ".join(f'"{word}"' for word in words)))
    if not terms:
        return None
    return moment.among(view.db, view.db.numbers("rowid", "sieve_text(?)", " AND ".join(terms)))


def _spaced(text: str) -> bytes:
    return text.casefold().encode(errors="replace").translate(_SPACES)


def _words(data: bytes | None, _: None) -> str:
    """Return a file's distinct words."""
    return b" ".join(set(_spaced(decode(data or b"")).split())).decode()


def _ensure_sifted(view: View, moment: Moment) -> None:
    db = view.db
    # Once all of time has been sifted, only the events that came later or did not hold then need a look.
    last, skipped = json.loads(db.get("sifted") or "[0, []]")
    unsifted = "events WHERE id > ? AND live AND id NOT IN (SELECT event FROM sieve_events)"
    if last:
        source = f"({listed(skipped)}) WHERE event NOT IN (SELECT event FROM sieve_events)"
        doubtful = db.numbers("event", source) + db.numbers("id", unsifted, last)
        missing = moment.among(db, doubtful)
    else:
        missing = db.numbers(
            "event", f"({moment.events_sql(db)}) WHERE event NOT IN (SELECT event FROM sieve_events)"
        )
    if missing:
        _sift(view, sorted(missing))
    if moment is ALL_TIME and (missing or not last) and (newest := db.value("SELECT max(id) FROM events")):
        db.require_writing()
        db.set(sifted=json.dumps([newest, skipped + db.numbers("id", unsifted, last)]))


def _sift(view: View, missing: list[int]) -> None:
    from cortex_git.index.workers import Task

    db = view.db
    db.require_writing()
    sql = """
        SELECT blob, size FROM json_each(?) j CROSS JOIN events e ON e.id = j.value CROSS JOIN notes n ON n.id = e.note
    """
    tasks = [Task(blob, None, size) for blob, size in db.execute(sql, (json.dumps(missing),))]
    batch, vocabulary = Batch(db), set[str]()
    for done, (event, words) in enumerate(zip(missing, view.source.spread(_words, tasks), strict=True), 1):
        batch.rows["sieve_events"].append((event,))
        batch.rows["sieve_text (rowid, words)"].append((event, words))
        vocabulary.update(words.split(" "))
        if done % _BATCH == 0:
            batch.flush()
        view.progress("indexing exact text", done, len(missing))
    batch.rows["sieve_words"] = [(word,) for word in sorted(vocabulary)]
    batch.flush()
