"""The `fields` table, by which a condition on a field is a look-up. A field is put in it when first asked about."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.index.moment import Moment, OnTimeline
from cortex_git.index.rows import fields_of
from cortex_git.index.schema import FIELD_RANK
from cortex_git.index.view import View
from cortex_git.notes import fields
from cortex_git.notes.fields import IS_SET, Condition
from cortex_git.notes.paths import key
from cortex_git.notes.tools import title_of

# The fields that have a column in `notes`, each with SQL for whether a note may have it.
_OWN = {"id": "own_id IS NOT NULL", "title": "1", "status": "status IS NOT NULL", "tags": "tags != '[]'"}
_INSERT = "INSERT OR IGNORE INTO fields SELECT ?, value, ?, ?, ?, ? FROM json_each(?)"


class Test(NamedTuple):
    """A condition as SQL over a row of `fields`. An event passes if it has such a row; if `negated`, if it has none."""

    sql: str
    parameters: list[object]
    negated: bool


def test(view: View, condition: Condition) -> Test:
    """Index a condition's field, and return the test for it.

    A number is compared with numbers, a time with times, and any other text with text. A time such as `2024-03`
    is a period, and a value is equal to it anywhere inside.
    """
    name, operator, typed = condition
    # Dataview and SQL put a value in quotes.
    wanted = quoted[2] if (quoted := re.fullmatch(r"""(["'])(.+)\1""", typed)) else typed
    ensure_field(view, name)
    if operator == IS_SET or not wanted:
        return Test("name = ?", [name], operator == "=")
    if operator == "=" and wanted.startswith(("<", ">")):
        view.notices.append(f'"{condition}" looks for the text "{wanted}"; to compare, write {wanted[0]}=')
    size, period = fields.number(wanted), None
    is_equality = operator in ("=", "!=")
    with suppress(*[InvalidTime] if is_equality or size is not None else []):
        period = when.parse(wanted)
    if is_equality:
        within = f" OR time BETWEEN {period.start} AND {period.end}" if period and size is None else ""
        # Numbers are otherwise equal only as they are spelled, since 1.10 and 0123 may be a version and a code.
        whole = re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0)?", wanted)
        texts = [typed, wanted, f"[[{wanted}]]", *([whole[1], f"{whole[1]}.0"] if whole else [])]
        sql = f"name = ? AND (text IN ({', '.join('?' * len(texts))}){within})"
        return Test(sql, [name, *texts], operator == "!=")
    by_time = f"time {operator} {period.start if operator in ('<', '>=') else period.end}" if period else "0"
    if size is not None:
        return Test(f"name = ? AND coalesce(number {operator} ?, {by_time})", [name, size], False)
    if period:
        return Test(f"name = ? AND {by_time}", [name], False)
    # A number is text too beside a version, such as 1.2.3.
    is_version = re.match(r"\d+\.\d+\.", wanted)
    is_text = "(time IS NULL OR number IS NOT NULL)" if is_version else "time IS NULL AND number IS NULL"
    if view.db.value(f"SELECT NOT ({is_text}) FROM fields WHERE name = ?", name):
        view.notices.append(
            f'"{wanted}" is no number or time, so only the values of {name} that are text count'
        )
    return Test(f"name = ? AND text {operator} ? AND {is_text}", [name, wanted], False)


def ranks(view: View, moment: Moment, name: str) -> tuple[str, list[str]] | None:
    """Return SQL that selects each `event` that has a field, with a `rank` that orders them as `notes.fields.in_order`
    does, and the SQL's parameters. Returns None if the index lacks what that goes by.
    """
    name = key(name)
    if name == "changed" and isinstance(moment, OnTimeline) and not has_field(view, name):
        return "SELECT event, valid_from AS rank FROM versions", []
    if name != "title" and name in fields.FACTS:
        return None
    ensure_field(view, name)
    return f"SELECT event, {FIELD_RANK} AS rank FROM fields WHERE name = ? AND sorts", [name]


def has_field(view: View, name: str) -> bool:
    """Whether any version of any node has had this field."""
    ensure_field(view, name)
    return bool(view.db.value("SELECT 1 FROM fields WHERE name = ?", name))


def ensure_field(view: View, name: str) -> None:
    """Give `fields` the values that each event has for a field, unless it has them."""
    db = view.db
    last = db.value("SELECT max(id) FROM events") or 0
    # A date without a zone is another instant after the machine has travelled.
    zone = str([time.localtime(day * 86_400).tm_gmtoff for day in range(17_900, 21_000, 73)])
    known = db.value("SELECT last_event FROM indexed_fields WHERE name = ? AND zone = ?", name, zone)
    if known is not None and known >= last:
        return
    db.require_writing()
    if known is None:
        db.execute("DELETE FROM fields WHERE name = ?", (name,))
    db.expect(last - (known or 0))
    db.executemany(_INSERT, _rows(view, name, known or 0))
    db.execute("INSERT OR REPLACE INTO indexed_fields VALUES (?, ?, ?)", (name, last, zone))


def _rows(view: View, name: str, after: int) -> Iterator[tuple[object, ...]]:
    """Yield each value of a field as the parameters of `_INSERT`, with the events after `after` that have it."""
    # Only the columns that may hold the field are read, so that events with one value fall into one group.
    # JSON spells what is not ASCII with escapes, whose case SQLite cannot fold.
    sought = json.dumps(name) if name.isascii() else "\\u"
    sql = f"""
        SELECT json_group_array(e.id),
            iif(?3 = 'id', own_id, NULL), iif(?3 = 'title', title, NULL),
            iif(?3 = 'title' AND coalesce(title, '') = '', e.path, NULL),
            iif(?3 = 'status', status, NULL), iif(?3 = 'tags', tags, '[]'),
            iif(instr(lower(metadata), ?2), metadata, '{{}}'), iif(instr(lower(inline), ?2), inline, '{{}}')
        FROM events e CROSS JOIN notes n ON n.id = e.note WHERE e.id > ?1 AND e.live
        AND ({_OWN.get(name, "instr(lower(metadata), ?2)")} OR instr(lower(inline), ?2))
        GROUP BY 2, 3, 4, 5, 6, 7, 8
    """
    for events, own_id, title, untitled, *columns in view.db.execute(sql, (after, sought, name)):
        written = fields_of(*columns)
        found = {"id": own_id, "title": title_of(untitled) if untitled else title} | written
        held = [each for field, value in found.items() if key(field) == name for each in fields.values(value)]
        held += [each._replace(text=f"[[{page}]]") for each in held for page in _pages(each.text)]
        cell = fields.named(written, name)
        first = held[:1] if cell is None else fields.values(cell)[:1]
        yield from ((name, *each, int(each in first), events) for each in held)


def _pages(text: str) -> list[str]:
    """Return the names in a value that is one wikilink: `people/ada`, `ada` and `a` in `[[people/ada#x|a]]`."""
    link = re.fullmatch(r"\[\[([^\[\]|#]+)[^\[\]|]*(?:\|([^\[\]]+))?\]\]", text)
    return [name.strip() for name in (link[1], link[1].rpartition("/")[2], link[2]) if name] if link else []
