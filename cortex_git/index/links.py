"""Where the links of a moment lead, and which links lead to a node."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from cortex_git.index.attachments import Attachments
from cortex_git.index.content import ensure_indexed, link_name
from cortex_git.index.labels import unmatched
from cortex_git.index.moment import PRESENT, Moment
from cortex_git.index.rows import Row
from cortex_git.index.schema import ALIAS, ID, STEM, TITLE
from cortex_git.index.view import View
from cortex_git.model import Link
from cortex_git.notes import addresses
from cortex_git.notes.paths import is_node, key, stem
from cortex_git.notes.targets import NODE_ENDINGS, Directory, folder_of, without_slash
from cortex_git.notes.tools import first_word, names_in, title_of
from cortex_git.when import FOREVER

# Further kinds of label: a title or id that a node had earlier, and a name that its file's name holds.
_FORMER, _IN_NAME = ALIAS + 1, ALIAS + 2
_EACH = "(SELECT value FROM json_each(?))"
_FACTS = "e.id, e.lineage, e.time, e.path, n.title, n.aliases, coalesce(v.id, n.own_id, l.derived_id), l.derived_id"
_JOINS = "CROSS JOIN notes n ON n.id = e.note CROSS JOIN lineages l ON l.id = e.lineage"
_WRITTEN = "SELECT event, position, target, other, wiki, relation, text"


class End(NamedTuple):
    """As much of a version as a link needs."""

    event: int
    lineage: int
    time: int
    path: str
    own_title: str | None
    aliases: str
    id: str
    derived_id: str

    @property
    def title(self) -> str:
        return self.own_title or title_of(self.path)


class Written(NamedTuple):
    """A link in the content tables. `other` is the second reading of `[[a|b]]`."""

    event: int
    position: int
    target: str
    other: str | None
    wiki: bool
    relation: str | None
    text: str

    @property
    def is_link(self) -> bool:
        """False for a definition that no link uses."""
        if self.wiki or "]:" not in self.text:
            return True
        from cortex_git.notes.markup import is_definition

        return not is_definition(self.text)


class Edge(NamedTuple):
    """A link with the nodes at its ends."""

    source: End
    written: Written
    target: End | None

    def link(self) -> Link:
        source, written, target = self
        far = (target.path, target.title) if target else (None, None)
        return Link(
            source.id,
            target.id if target else None,
            written.text,
            written.relation,
            source.path,
            source.title,
            *far,
        )

    def order(self) -> tuple[str, str, int]:
        return self.source.path, self.source.id, self.written.position


class Resolver:
    """The links of one moment. It reads only the nodes whose names are asked about.

    With `moved`, it answers as if each of those paths had been renamed, and no name leads to the events `gone`.
    """

    def __init__(
        self, view: View, moment: Moment, moved: Mapping[str, str] | None = None, gone: Iterable[int] = ()
    ) -> None:
        self._gone = set(gone)
        self._view = view
        self._db = view.db
        self._moment = moment
        self._moved = moved or {}
        self.attachments = Attachments(view, moment)
        self.tool = self.attachments.tool
        self._directory = Directory(NODE_ENDINGS, top_first=self.tool.top_first)
        self._ends: dict[int, End] = {}
        self._at_path: dict[str, End] = {}
        self._loaded: set[str] = set()
        self._once: dict[str, list[int]] = {}
        self._former: dict[int, set[str]] = {}
        self._files: dict[tuple[str, str], End | None] = {}
        self.load(self._moved)

    @cached_property
    def _tables(self) -> str:
        return ensure_indexed(self._view, self._moment)

    def ends(self, events: Iterable[int]) -> list[End]:
        events = list(events)
        if missing := [event for event in events if event not in self._ends]:
            sql = f"SELECT {_FACTS} FROM events e {_JOINS} LEFT JOIN versions v ON v.event = e.id WHERE e.id IN {_EACH}"
            for end in map(End._make, self._db.execute(sql, (json.dumps(missing),))):
                self._add(end)
        return [self._ends[event] for event in events]

    def everything(self) -> list[End]:
        return self.ends(self._db.column(self._moment.events_sql(self._db)))

    def end_of(self, row: Row) -> End:
        """A row's event may be another commit's, which has the same state."""
        self.load([row.path])
        found = self._ends.get(row.event)
        return found or self._at_path[row.path]

    def _add(self, end: End) -> None:
        if end.path in self._moved:
            end = end._replace(path=self._moved[end.path])
        self._ends[end.event] = end
        # Across branches two nodes may share a path, which names the later.
        rival = self._at_path.get(end.path)
        if rival is None or (rival.time, rival.id) < (end.time, end.id):
            self._at_path[end.path] = end
        self._directory.add(end.path, self._labels(end))

    def names_in(self, path: str) -> list[str]:
        """The names other than its stem by which a link may mean the file at this path."""
        names = names_in(path) + [first_word(path)] * self.tool.links_by_first_word
        if self.tool.links_by_address and stem(path) in addresses.INDEXES and "/" in path:
            names.append(folder_of(path).rpartition("/")[2])
        return names

    def _labels(self, end: End) -> set[tuple[int, str]]:
        labels = {(ID, key(end.id)), (ID, end.derived_id)}
        labels.update((_IN_NAME, key(name)) for name in self.names_in(end.path))
        if end.own_title:
            labels.add((TITLE, key(end.own_title)))
        if end.aliases != "[]":
            labels.update((ALIAS, key(alias)) for alias in json.loads(end.aliases))
        return labels

    def load(self, targets: Iterable[str | None]) -> None:
        """Read, in one go, every node that these targets might mean."""
        wanted = {name for target in set(targets) if target for name in (link_name(target), key(target))}
        if wanted and self.tool.links_by_address:
            wanted.update(addresses.INDEXES)
        if not (wanted := wanted - self._loaded):
            return
        self._loaded |= wanted
        if self.tool.links_by_first_word:
            # The marks that end a first word all sort before the backtick.
            sql = "SELECT name FROM json_each(?) CROSS JOIN names ON name > value AND name < value || '`' AND kind = ?"
            wanted.update(self._db.column(sql, json.dumps(list(wanted)), STEM))
        sql = f"""
            SELECT m.name, m.kind, held.id FROM names m CROSS JOIN lineages l ON l.id = m.lineage
            CROSS JOIN {self._moment.event_of("l")} WHERE m.name IN {_EACH}
        """
        found = self._db.execute(sql, (json.dumps(list(wanted)),)).fetchall()
        found = [(name, kind, event) for name, kind, event in found if event not in self._gone]
        self.ends({event for _, _, event in found})
        for name, kind, event in found:
            if kind in (ID, TITLE):
                self._once.setdefault(name, []).append(event)

    def _former_labels(self, ends: Sequence[End]) -> list[set[str]]:
        """The titles and ids that each node has had up to this version, and none from later."""
        if missing := {end.event for end in ends} - self._former.keys():
            reached = self._moment.reached(self._db)
            self._former |= {event: set() for event in missing}
            # At an instant, a title that waited on a branch had not reached the node yet.
            sql = f"""
                SELECT e.id, p.seq, n.title, n.own_id FROM events e
                CROSS JOIN events p INDEXED BY events_that_relabel
                ON p.lineage = e.lineage AND p.time < e.time AND p.relabels
                AND NOT EXISTS (SELECT 1 FROM timings WHERE seq = p.seq AND landed > {self._moment.until})
                CROSS JOIN notes n ON n.id = p.note WHERE e.id IN {_EACH}
            """
            for event, seq, *labels in self._db.execute(sql, (json.dumps(list(missing)),)):
                if seq in reached:
                    self._former[event].update(key(label) for label in labels if label)
        return [self._former[end.event] for end in ends]

    def resolve(self, source: str, target: str, other: str | None, wiki: bool) -> tuple[End | None, bool]:
        """The node that a link in the file `source` means, and whether by its second reading."""
        folder = folder_of(source)
        first = (None if wiki else self.by_address(source, target)) or self.file(folder, target)
        # Dendron puts the label first. A label is seldom a file's exact name, and never a dotted one.
        if other and (first is None or ("." in other and "." not in target)):
            second = self.file(folder, other)
            exact = second is not None and stem(second.path) == other.rpartition("/")[2]
            if exact and ("." in other or not self._labelled(folder, target)):
                return second, True
        return first or (self._labelled(folder, target) if wiki or "." not in target else None), False

    def page_name(self, end: End) -> str:
        """What Logseq calls a page: its `title` field, or else what its file's name says. A heading does not count."""
        from cortex_git.notes.splice import fields

        return str(
            fields(self._view.data(self._view.rows([end.event])[0])).get("title") or title_of(end.path)
        )

    def is_unique(self, name: str) -> bool:
        """Whether just one node's file has this name."""
        self.load([name])
        return self._directory.count(name) == 1

    def at_path(self, path: str) -> End | None:
        self.load([path])
        return self._at_path.get(path)

    def file(self, folder: str, target: str) -> End | None:
        """The node that a target means by its path or file name."""
        if (folder, target) not in self._files:
            self.load([page := without_slash(target)])
            path = self._directory.by_path(folder, page) or self._directory.by_name(folder, target)
            path = path or self._directory.nearest(folder, (_IN_NAME, key(target)))
            self._files[folder, target] = self._at_path[path] if path else None
        return self._files[folder, target]

    def by_address(self, source: str, target: str) -> End | None:
        """The page of a site that a markdown link means by its address. Without a final slash, a file's path wins."""
        if not self.tool.links_by_address or is_node(target.rpartition("/")[2]):
            return None
        self.load([target])
        if not target.endswith("/") and self._directory.by_path(folder_of(source), target):
            return None
        found = (self._directory.by_path("", f"/{page}") for page in addresses.pages_at(source, target))
        return next((self._at_path[path] for path in found if path), None)

    def _labelled(self, folder: str, target: str) -> End | None:
        name = key(target)
        for kind in (TITLE, ALIAS, ID):
            if path := self._directory.nearest(folder, (kind, name)):
                return self._at_path[path]
        if events := self._once.pop(name, None):
            ends = self.ends(set(events))
            for end, labels in zip(ends, self._former_labels(ends), strict=True):
                if name in labels:
                    self._directory.label(end.path, (_FORMER, name))
        path = self._directory.nearest(folder, (_FORMER, name))
        return self._at_path[path] if path else None

    def _written(self, condition: str, *parameters: object) -> Iterator[Written]:
        sql = f"{_WRITTEN} FROM {self._tables}_links k WHERE ({condition})"
        if self._moment is not PRESENT:
            sql += f" AND {self._moment.holds('k.event')}"
        return map(Written._make, self._db.execute(sql, parameters))

    def follow(self, links: Iterable[Written]) -> list[Edge]:
        links = list(links)
        self.load(name for each in links for name in (each.target, each.other))
        return [
            Edge(source, each, self.resolve(source.path, each.target, each.other, each.wiki)[0])
            for source, each in zip(self.ends(each.event for each in links), links, strict=True)
        ]

    def outgoing(self, ends: Sequence[End], limit: int | None = None) -> list[Edge]:
        """Each node's links, to attachments too; with a `limit`, only so many of its first."""
        events = json.dumps([end.event for end in ends])
        return self.follow(self._written(f"event IN {_EACH} AND position < ?", events, limit or FOREVER))

    def incoming(self, ends: Sequence[End], limit: int | None = None) -> list[Edge]:
        """The links to these nodes; with a `limit`, none by a name that more links than that have."""
        wanted = {end.event for end in ends}
        edges = self.named(self.names_of(ends), limit)
        return [edge for edge in edges if edge.target and edge.target.event in wanted]

    def names_of(self, ends: Sequence[End]) -> set[str]:
        """The `link_name` of every link that might lead to one of these nodes."""
        return {
            link_name(name)
            for end, former in zip(ends, self._former_labels(ends), strict=True)
            for name in (end.path, *(label for _, label in self._labels(end)), *former)
        }

    def named(self, names: Iterable[str], limit: int | None = None) -> list[Edge]:
        """The links that have one of these results of `link_name`, wherever they lead."""
        found: set[Written] = set()
        links = f"{self._tables}_links"
        sql = f"SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM {links} WHERE {{}} = value)"
        listed = json.dumps(list(names))
        for column in ("name", "other_name"):
            for name in self._db.column(sql.format(column), listed):
                some = list(islice(self._written(f"{column} = ?", name), limit and limit + 1))
                if not limit or len(some) <= limit:
                    found.update(some)
        return self.follow(found)

    def attachment(self, edge: Edge) -> str | None:
        """The path of the file that a link to no node leads to."""
        source, link, target = edge
        if target or (link.wiki and "." not in link.target):
            return None
        return self.attachments.files(link.event).find(source.path, link.target, link.wiki, link.text)

    def is_broken(self, edge: Edge) -> bool:
        source, link, target = edge
        if target or self.attachment(edge) or not link.is_link:
            return False
        if link.wiki and self.tool.links_name_pages and not link.text.startswith("!"):
            return False
        return bool(link.wiki) or not self.attachments.is_elsewhere(link.event, source.path, link.target)

    def doubtful(self) -> list[Edge]:
        """All links but those that name a node so plainly that they need no resolving."""
        ensure_indexed(self._view, self._moment)
        missing = unmatched(self._db, self._moment)
        return self.follow(self._written(f"label IN {_EACH}", json.dumps(missing))) if missing else []


def neighbours(
    view: View, moment: Moment, events: Sequence[int], limit: int | None = None
) -> dict[int, set[int]]:
    """For each of a moment's events, those that are linked with it either way.

    With a `limit`, only so many of a node's first links count, and a hub with more backlinks has none.
    """
    resolver = Resolver(view, moment)
    ends = resolver.ends(events)
    found: dict[int, set[int]] = {event: set() for event in events}
    for source, _, target in resolver.outgoing(ends, limit):
        if target and target != source:
            found[source.event].add(target.event)
    for source, _, target in resolver.incoming(ends, limit):
        if target and target != source:
            found[target.event].add(source.event)
    return found


def broken(view: View, moment: Moment) -> list[Link]:
    """The links that lead to neither a node nor an attachment, by their source's path."""
    resolver = Resolver(view, moment)
    return [edge.link() for edge in sorted(filter(resolver.is_broken, resolver.doubtful()), key=Edge.order)]
