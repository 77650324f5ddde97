"""Narrowing a moment's versions by tag, status, field and folder."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cortex_git.index.content import ensure_indexed
from cortex_git.index.moment import Instant, Moment, OnTimeline, Present, listed
from cortex_git.index.view import View
from cortex_git.model import TagCount
from cortex_git.notes.paths import key, stem

_PAGE = 1000


class Filters(NamedTuple):
    """What a version must have to be listed. Every part must hold, in any letter case."""

    tags: Sequence[str] = ()
    status: str | None = None
    where: Mapping[str, object] | None = None
    folder: str | None = None


def select(
    view: View, moment: Moment, filters: Filters, among: Sequence[int] | None = None, limit: int = 0
) -> list[int]:
    """The moment's events that pass, by path. `among` names some of them to choose from."""
    source, path = f"({moment.events_sql(view.db) if among is None else listed(among)}) m", "e.path"
    conditions, parameters = ["1"], []
    if among is None and isinstance(moment, Instant | Present) and 0 < limit <= _PAGE and not filters.tags:
        source, path, conditions = _by_path(view, moment), "m.path", ["e.path = m.path"]
    for tag in [filters.tags] if isinstance(filters.tags, str) else filters.tags:
        name = key(tag.strip().removeprefix("#").rstrip("/"))
        tagged = f"SELECT event FROM {ensure_indexed(view, moment).name}_tags"
        # "0" follows "/", so the range holds the tag's children.
        conditions.append(f"e.id IN ({tagged} WHERE tag = ? OR tag > ? AND tag < ?)")
        parameters += [name, f"{name}/", f"{name}0"]
    if filters.folder and (
        folder := posixpath.normpath(os.fspath(filters.folder).replace("\\", "/")).strip("/")
    ) not in ("", "."):
        view.db.create_function("in_folder", 1, lambda path: key(path).startswith(key(folder) + "/"))
        # SQLite rules out most paths by itself, but folds the case of ASCII alone.
        conditions.append(
            f"(instr(lower({path}), ?) = 1 OR length({path}) < length(CAST({path} AS BLOB))) AND in_folder({path})"
        )
        parameters.append(f"{key(folder)}/")
    wanted = [(key(name), _plain(value)) for name, value in (filters.where or {}).items()]
    if filters.status is not None:
        wanted.append(("status", _plain(filters.status)))
    if wanted:
        view.db.create_function("has_fields", 6, lambda *facts: _has(wanted, *facts))
        conditions.append(
            "(SELECT has_fields(e.path, own_id, title, status, tags, metadata) FROM notes WHERE id = e.note)"
        )
    return view.db.column(
        f"SELECT DISTINCT e.id FROM {source} CROSS JOIN events e ON e.id = m.event "
        f"WHERE {' AND '.join(conditions)} ORDER BY {path}, e.time DESC LIMIT ?",
        *parameters,
        limit or -1,
    )


def _by_path(view: View, moment: OnTimeline) -> str:
    """Each path that a node has come to, in order, with that node's event at the moment; so a page can end early."""
    # An event's time is at most `lead` after it took effect, which is more than 0 only where a clock was wrong.
    arrived = f"r.time <= {moment.until + (view.db.get('lead') or 0)}"
    return f"""(
        SELECT r.path, v.event FROM events r INDEXED BY events_by_path CROSS JOIN lineages l ON l.id = r.lineage
        CROSS JOIN versions v ON v.node = l.node AND {moment.holds_sql} WHERE r.relabels AND {arrived}
    ) m"""


def _has(
    wanted: Sequence[tuple[str, str]],
    path: str,
    own_id: str,
    title: str,
    status: str,
    tags: str,
    metadata: str,
) -> bool:
    fields: dict[str, Any] = {"id": own_id, "title": title or stem(path), "status": status}
    if any(name not in fields for name, _ in wanted):
        fields |= {key(name): value for name, value in json.loads(metadata).items()} | {
            "tags": json.loads(tags)
        }
    for name, value in wanted:
        found = fields.get(name)
        options = {_plain(item) for item in (found if isinstance(found, list) and found else [found])}
        if value not in options and f"[[{value}]]" not in options:
            return False
    return True


def _plain(value: object) -> str:
    """A value as a person would type it after `KEY=`."""
    return "" if value is None or value == [] else key(str(value).strip())


def tag_counts(view: View, moment: Moment) -> list[TagCount]:
    tables = ensure_indexed(view, moment)
    rows = view.db.execute(
        f"SELECT min(label), count(*) FROM {tables.name}_tags WHERE {tables.holds} GROUP BY tag ORDER BY 2 DESC, tag"
    )
    return list(map(TagCount._make, rows))
