"""Finding the node that a person or an agent means by a name, and one of its versions."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterable, Sequence

from cortex_git import when
from cortex_git.errors import AmbiguousNode, InvalidInput, NodeNotFound, VersionNotFound
from cortex_git.hints import Command, Hint
from cortex_git.index import mergers
from cortex_git.index.moment import PRESENT, Instant, Moment, TrueAt
from cortex_git.index.rows import Row
from cortex_git.index.schema import ALIAS, CURRENT, ID, PATH, STEM, TITLE
from cortex_git.index.view import View
from cortex_git.notes.paths import EXTENSIONS, is_node, key, stem
from cortex_git.notes.tools import names_in
from cortex_git.storage.git import history

# An id, path, file stem, title or alias.
NodeName = str | os.PathLike[str]

_PREFIX = ALIAS + 1
_SHORTEST_PREFIX = 4
_LISTED = 8
_SMALL = 3000
_LIKELY = 200
AFTER_ALL = "\U0010ffff"


class Name:
    """A name as typed, with the forms in which it can match."""

    def __init__(self, view: View, typed: str) -> None:
        self._view = view
        self.typed = typed
        self._key = key(typed.strip())
        self._path = posixpath.normpath(typed.strip().replace("\\", "/"))
        self._paths = {key(typed), key(self._path)}
        if "/" in self._path:
            self._paths |= {key(self._path + extension) for extension in EXTENSIONS}
        self._stems = (
            {self._key, stem(self._key)} if is_node(self._key) and "/" not in self._key else {self._key}
        )
        forms = json.dumps([*self._paths, *self._stems])
        self.lineages = set(
            view.db.column("SELECT lineage FROM names WHERE name IN (SELECT value FROM json_each(?))", forms)
        )
        if len(self._key) >= _SHORTEST_PREFIX:
            sql = "SELECT lineage FROM names WHERE name > ? AND name < ? AND kind = ?"
            self.lineages.update(view.db.column(sql, self._key, self._key + AFTER_ALL, ID))

    def kind(self, row: Row) -> int | None:
        """The best kind of name under which this version matches."""
        ids = key(row.id), row.derived_id
        if self._key in ids:
            return ID
        if key(row.path) in self._paths:
            return PATH
        if key(stem(row.path)) in self._stems:
            return STEM
        if key(row.title) == self._key:
            return TITLE
        if self._key in map(key, (*json.loads(row.aliases), *names_in(row.path))):
            return ALIAS
        if len(self._key) >= _SHORTEST_PREFIX and any(each.startswith(self._key) for each in ids):
            return _PREFIX
        return None

    def best(self, rows: Iterable[Row]) -> Row | None:
        """The one node among these that has the name, if any has."""
        matches = [(kind, row) for row in rows if (kind := self.kind(row)) is not None]
        if not matches:
            return None
        best = min(kind for kind, _ in matches)
        found = [row for kind, row in matches if kind == best]
        if best == STEM:
            # A file's name wins over another node's title only where it alone is spelled as typed.
            is_exact = any(stem(row.path) == self.typed for row in found)
            titled = (row for kind, row in matches if kind == TITLE)
            found += (row for row in titled if not is_exact or row.title == self.typed)
        found.sort(key=lambda row: row.valid_from)
        if best in (ID, PATH):
            found = [row for row in found if self.typed == row.id or self._path == row.path] or found
            # Two nodes can have had one path, or have it on two branches. It names the later.
            found = list({row.path if best == PATH else row.node: row for row in found}.values())
        if len(nodes := {row.node: row for row in found}) > 1:
            raise self._ambiguous(sorted(nodes.values(), key=lambda row: row.path))
        return found[-1]

    def check_unique(self, found: Row) -> None:
        """Raise `AmbiguousNode` if `found` was chosen for its file's name, and others have that as their title."""
        if self.kind(found) == STEM:
            today = self._view.at(self.lineages, PRESENT)
            if rivals := [row for row in today if row.node != found.node and self.kind(row) == TITLE]:
                raise self._ambiguous([found, *rivals])

    def past(self) -> Row | None:
        """A version that had the name, or that carried it as an id which another node kept."""
        nodes = f"SELECT node FROM lineages WHERE id IN ({','.join(map(str, self.lineages))})"
        rows = self._view.where(f"v.node IN ({nodes}) AND v.live")
        # A lineage that was joined to another goes on answering to its id.
        sql = f"SELECT node, derived_id FROM lineages WHERE id IN ({','.join(map(str, self.lineages))}) AND id != node"
        joined = [
            row._replace(derived_id=old)
            for node, old in self._view.db.execute(sql)
            for row in rows
            if row.node == node
        ]
        return self.best(rows + joined) or self.best(
            row._replace(id=row.own_id) for row in rows if row.own_id
        )

    def _ambiguous(self, rows: Sequence[Row]) -> AmbiguousNode:
        listed = ", ".join(f"{row.path} ({row.id})" for row in rows[:_LISTED])
        more = f" and {len(rows) - _LISTED} more" if len(rows) > _LISTED else ""
        return AmbiguousNode(
            f'"{self.typed}" names {len(rows)} nodes: {listed}{more}', "give the path or the id"
        )


def find(view: View, typed: NodeName, moment: Moment = PRESENT) -> Row:
    """The latest version of the node with this name, which may be its deletion.

    Asked about the past, a path means what it meant then, as it would in a checkout.
    """
    typed = in_base(view, typed)
    if not isinstance(typed, str) or not typed.strip():
        raise InvalidInput("no node was named", "give its id, path or title")
    name = Name(view, typed)
    today = view.at(name.lineages, PRESENT)
    then = [] if moment is PRESENT else view.at(name.lineages, moment)
    existed = {row.node for row in then}
    # Of several nodes that have the name today, perhaps only one existed then.
    meant = [row for row in today if row.node in existed]
    found = name.best(row for row in meant if name.kind(row) == ID) or name.best(
        row for row in then if name.kind(row) in (ID, PATH)
    )
    if found and any(row.node != found.node and name.kind(row) == name.kind(found) for row in today):
        view.notices.append(f"{typed} was then another node than it is today")
    try:
        found = found or name.best(today)
    except AmbiguousNode:
        if not (found := name.best(meant)):
            raise
    if found and name.kind(found) == ALIAS:
        # It may then have been the name of a node that was merged into this one since.
        found = name.best(then) or found
    if found := found or name.best(then) or name.past():
        return found if found.is_current and moment is PRESENT else view.latest(found.node) or found
    near = _near(view, typed)
    hint = (
        f"did you mean {', '.join(near)}?"
        if near
        else Hint(Command("query"), " searches the text, and ", Command("list"), " lists all")
    )
    raise NodeNotFound(f'no node is named "{typed}"', hint)


def with_history(view: View, typed: NodeName) -> Row:
    """Like `find`, but a name that `merge` handed on means the node that had it. For questions about versions."""
    last, name = find(view, typed), Name(view, in_base(view, typed))
    return (name.kind(last) == ALIAS and name.best(mergers.taken_in(view, last))) or last


def beyond_doubt(view: View, typed: NodeName, found: Row) -> Row:
    """Return the node that a name found, unless it could mean another. For commands that remove a node."""
    Name(view, in_base(view, typed)).check_unique(found)
    return found


def in_base(view: View, typed: NodeName) -> str:
    """Return a node's name as text, with an absolute path in the base turned into `./path`."""
    name = os.fspath(typed) if isinstance(typed, os.PathLike) else typed
    if (
        isinstance(name, str)
        and os.path.isabs(name)
        and not os.path.isabs(inside := view.location.relative(name))
    ):
        return f"./{inside}"
    return name


def lineages_at(view: View, path: str) -> list[int]:
    """The lineages that have ever had this path, in any letter case."""
    return view.db.column("SELECT lineage FROM names WHERE name = ? AND kind = ?", key(path), PATH)


def at_path(view: View, path: str) -> list[Row]:
    """The current nodes with this path, as a file system that ignores case and Unicode form would see it."""
    return [row for row in view.at(lineages_at(view, path), PRESENT) if key(row.path) == key(path)]


def existing(view: View, typed: NodeName, moment: Moment = PRESENT) -> Row:
    """The version at a moment of the node with this name, which must have existed then."""
    return existing_version(view, find(view, typed, moment), moment, in_base(view, typed))


def existing_version(view: View, last: Row, moment: Moment, typed: str = "") -> Row:
    if row := version_at(view, last, moment, typed):
        return row
    raise _absent(view, last, moment)


def version_at(view: View, last: Row, moment: Moment, typed: str = "") -> Row | None:
    if moment is PRESENT:
        return last if last.live else None
    # Two lineages that were joined later can both be in one commit.
    row = max(view.at([last.node], moment), key=lambda row: typed in (row.path, row.id), default=None)
    view.note_doubts([row] if row else [], moment)
    return row


def _absent(view: View, last: Row, moment: Moment) -> NodeNotFound:
    look = Hint("try ", Command("history", node=last.id))
    if moment is PRESENT and (heir := mergers.heir(view, last)):
        return NodeNotFound(
            f'"{last.title}" was merged into "{heir.title}" on {when.local(last.valid_from)}',
            Hint("try ", Command("show", node=heir.id)),
        )
    if moment is PRESENT:
        return NodeNotFound(
            f'"{last.title}" was deleted on {when.local(last.valid_from)}',
            Hint(Command("restore", node=last.id, version=last.made_from), " brings it back"),
        )
    if isinstance(moment, TrueAt):
        return NodeNotFound(f'no version of "{last.title}" was true on {Instant(moment.instant)}', look)
    cause = f'"{last.title}" did not exist {"on" if isinstance(moment, Instant) else "in"} {moment}'
    earlier = view.where(
        "v.node = ? AND +v.valid_from <= ? ORDER BY v.number DESC LIMIT 1", last.node, moment.until
    )
    if earlier and isinstance(moment, Instant):
        return NodeNotFound(cause, Hint(f"it was deleted on {when.local(earlier[0].valid_from)}; ", look))
    first = view.numbered(last.node, 1) or last
    return NodeNotFound(cause, Hint(f"it was created on {when.local(first.valid_from)}; ", look))


def version(view: View, last: Row, wanted: int | str) -> Row:
    """A node's version by its number, or by a commit that holds it."""
    text = str(wanted).strip().removeprefix("v") if str(wanted)[1:].isdecimal() else str(wanted).strip()
    if text.isdecimal() and len(text) < 10 and (row := view.numbered(last.node, int(text))):
        return row
    span = "only version 1" if last.number == 1 else f"versions 1 to {last.number}"
    hint = Hint(f"it has {span}; ", Command("history", node=last.id), " lists them")
    is_number = text.lstrip("-").isdecimal() and len(text) < 7
    if not is_number and (commit := history.resolve(view.git, str(wanted).strip())):
        if made := view.where("v.node = ? AND c.oid = ?", last.node, commit):
            return made[-1]
        if row := version_at(view, last, view.moment(f"{commit}^0")):
            return row
        raise VersionNotFound(f'"{last.title}" is not in commit {commit[:10]}', hint)
    raise VersionNotFound(f'"{last.title}" has no version {wanted}', hint)


def with_text(row: Row) -> Row:
    """Return a version, or raise `VersionNotFound` if it is a deletion."""
    if not row.live:
        raise VersionNotFound(
            f'version {row.number} of "{row.title}" is its deletion',
            f"version {row.made_from} has its last text",
        )
    return row


def _current_names(view: View, condition: str, *parameters: object) -> list[tuple[str, str | None]]:
    return view.db.execute(
        "SELECT e.path, n.title FROM versions v CROSS JOIN events e ON e.id = v.event "
        f"CROSS JOIN notes n ON n.id = e.note WHERE {CURRENT} AND {condition}",
        parameters,
    ).fetchall()


def _near(view: View, typed: str) -> list[str]:
    import difflib

    wanted = key(stem(typed) if is_node(typed) else typed)[:100]
    among, parameters = "1", []
    # difflib is slow, so in a large base it gets only the names that sort nearby, or hold the typed one or its end.
    if view.db.value(f"SELECT 1 FROM lineages LIMIT 1 OFFSET {_SMALL}"):
        some = f"SELECT * FROM (SELECT lineage FROM names WHERE kind IN ({STEM}, {TITLE}) AND {{}} LIMIT {_LIKELY})"
        ways = (
            "name >= ?1 ORDER BY name",
            "name < ?1 ORDER BY name DESC",
            "instr(name, ?1)",
            "instr(name, ?2)",
        )
        among = (
            f"v.node IN (SELECT node FROM lineages WHERE id IN ({' UNION '.join(map(some.format, ways))}))"
        )
        parameters = [wanted, wanted[len(wanted) // 2 :]]
    rows = _current_names(view, among, *parameters)
    names = {key(name): name for path, title in rows for name in (stem(path), title) if name}
    containing = sorted((name for name in names if wanted in name), key=lambda name: (len(name), name))
    close = difflib.get_close_matches(wanted, names, cutoff=0.7)
    return [f'"{names[name]}"' for name in dict.fromkeys(close + containing[:3])][:3]


def completions(view: View, prefix: str) -> list[str]:
    """Current nodes' stems that begin with `prefix`, or their paths and titles where no stem does."""
    start = key(prefix)
    lineages = "SELECT lineage FROM names WHERE name >= ? AND name < ?"
    rows = _current_names(
        view, f"v.node IN (SELECT node FROM lineages WHERE id IN ({lineages}))", start, start + AFTER_ALL
    )
    for names in ((stem(path) for path, _ in rows), (name for row in rows for name in row if name)):
        if found := sorted({name for name in names if key(name).startswith(start)}):
            return found
    return []
