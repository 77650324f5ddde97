"""The questions that list versions: a node's history, a moment's nodes, the log and the base's status."""

from __future__ import annotations

from collections.abc import Iterator

from cortex_git import when
from cortex_git.errors import InvalidInput, VersionNotFound
from cortex_git.index import changes, filters, names
from cortex_git.index.filters import Filters
from cortex_git.index.schema import FOREVER
from cortex_git.index.view import PRESENT, View
from cortex_git.model import Node, NodeVersion, Problem, Status
from cortex_git.notes.naming import is_node
from cortex_git.storage.git import raw
from cortex_git.store import Store

RECENT = 50


def window(limit: int, offset: int) -> tuple[int, int]:
    """SQL's LIMIT and OFFSET for a page, where a limit of 0 is all."""
    if limit < 0 or offset < 0:
        raise InvalidInput("a limit or an offset cannot be negative", "give 0 for all")
    return min(limit, FOREVER >> 1) or -1, min(offset, FOREVER >> 1)


def node(view: View, name: str, at: when.When | None, version: int | str | None) -> Node:
    if version is None:
        return view.record(names.existing(view, name, view.moment(at)), Node)
    if at is not None:
        raise InvalidInput("a version and a time were both given", "give one of them")
    row = names.version(view, names.find(view, name), version)
    if not row.live:
        raise VersionNotFound(
            f'version {row.number} of "{row.title}" is its deletion',
            f"version {row.made_from} has its last text",
        )
    return view.record(row, Node)


def node_at(view: View, name: str, at: when.When) -> Node | None:
    moment = view.moment(at)
    row = names.version_at(view, names.find(view, name, moment), moment, name)
    return row and view.record(row, Node)


def history(view: View, name: str, limit: int, offset: int) -> list[NodeVersion]:
    last = names.find(view, name)
    size, skipped = window(limit, offset)
    rows = view.where(
        "v.node = ? AND v.number <= ? ORDER BY v.number DESC LIMIT ?", last.node, last.number - skipped, size
    )
    if rows:
        view.check_cut(rows[-1].valid_from)
    return view.versions(rows)


def listing(view: View, at: when.When | None, only: Filters, limit: int, offset: int) -> list[NodeVersion]:
    moment = view.moment(at)
    size, skipped = window(limit, offset)
    rows = view.rows(filters.select(view, moment, only, limit=limit and size + skipped)[skipped:], moment)
    view.check_guesses(rows, moment)
    return view.versions(rows)


def log(
    view: View,
    since: when.When | None,
    until: when.When | None,
    created_by: str | None,
    run: str | None,
    limit: int | None,
    offset: int,
) -> list[NodeVersion]:
    if limit is None:
        limit = RECENT if since is None and run is None else 0
    selection = changes.select(view, created_by=created_by, run=run, since=since, until=until)
    rows = changes.versions(view, selection, *window(limit, offset))
    if rows:
        view.check_cut(rows[-1].valid_from)
    return view.versions(rows)


def _left_out(view: View, store: Store) -> Iterator[tuple[str, str]]:
    """The attachments and folders of notes that cannot be recorded, with the cause."""
    from cortex_git.operations import attachments

    for path, edit in attachments.edits(view, store, store.scan, staged=True).items():
        if edit.problem:
            yield path, edit.problem
    for path in store.scan.dirty:
        if path.endswith("/") and is_node(f"{path}a.md") and any((store.location.root / path).glob("*.md")):
            yield path, "is a git repository of its own, so its notes are no nodes of this base"


def status(store: Store) -> Status:
    from cortex_git.index import links

    def question(view: View) -> Status:
        broken = links.broken(view, PRESENT)
        flawed = view.db.execute(
            "SELECT path, problem, conflict FROM today_docs CROSS JOIN notes ON id = note "
            "WHERE note IN (SELECT id FROM notes WHERE problem IS NOT NULL OR conflict)"
        ).fetchall()
        problems = {path: problem for path, problem, _ in flawed if problem}
        problems.update(view.db.execute("SELECT path, problem FROM hand_edits WHERE problem IS NOT NULL"))
        if not all(map(is_node, store.scan.dirty)):
            problems.update(_left_out(view, store))
        for path in filter(is_node, store.tree.misnamed(store.scan)):
            problems[raw(path).decode(errors="backslashreplace")] = "its name is not UTF-8; rename it"
        return Status(
            root=str(store.location.root),
            nodes=view.count(),
            pending=view.versions(view.pending()),
            conflicts=sorted(path for path, _, conflict in flawed if conflict),
            problems=sorted(map(Problem._make, problems.items())),
            broken_links=len(broken),
        )

    return store.read(question)
