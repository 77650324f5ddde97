"""`show`, `history`, `list`, `tags` and `log`."""

from __future__ import annotations

from typing import Unpack

from cortex_git import limits, when
from cortex_git.errors import InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index import changes, filters, mergers, names, queries, truth
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT, describe_moment
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import Node, NodeVersion, TagCount
from cortex_git.notes.fields import in_order
from cortex_git.operations.sections import node_or_section
from cortex_git.options import FilterOptions
from cortex_git.store import Store
from cortex_git.when import FOREVER


def window(limit: int, offset: int) -> tuple[int, int]:
    """Check a page's limit and offset, and return them as the index takes them: there, a limit of -1 is all."""
    if limit < 0 or offset < 0:
        raise InvalidInput("a limit or an offset cannot be negative", "give 0 for all")
    return min(limit, FOREVER >> 1) or -1, min(offset, FOREVER >> 1)


def get_node(
    view: View,
    node: NodeName,
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    version: int | str | None = None,
) -> Node:
    """The node as it is now, at a time or commit, in one of its versions, or as it was true at `true_at`.

    `NODE#Heading` is one section.
    """
    return node_or_section(view, node, lambda name: _whole_node(view, name, at, true_at, version))


def _whole_node(
    view: View, node: NodeName, at: when.When | None, true_at: when.When | None, version: int | str | None
) -> Node:
    if version is None and at is None and true_at is None:
        last = names.find(view, node)
        if heir := mergers.heir(view, last):
            view.notices.append(f'"{last.title}" was merged into "{heir.title}"')
        return view.record(heir or names.existing_version(view, last, PRESENT), Node)
    if version is None:
        return view.record(names.existing(view, node, truth.moment(view, at, true_at)), Node)
    if at is not None or true_at is not None:
        raise InvalidInput("a version and a time were both given", "give one of them")
    return view.record(names.with_text(names.version(view, names.with_history(view, node), version)), Node)


def get_node_at_time(view: View, node: NodeName, at: when.When) -> Node | None:
    """The node as it was then, or None if it did not exist then."""
    moment = view.moment(at)
    row = names.version_at(view, names.find(view, node, moment), moment, names.in_base(view, node))
    return row and view.record(row, Node)


def get_node_history(view: View, node: NodeName, *, limit: int = 0, offset: int = 0) -> list[NodeVersion]:
    """The node's versions, newest first."""
    last = names.with_history(view, node)
    if heir := mergers.heir(view, last):
        view.notices.append(Hint(f'it was merged into "{heir.title}": ', Command("history", node=heir.id)))
    view.notices += (
        Hint(f'"{each.title}" was merged into it: ', Command("history", node=each.id))
        for each in mergers.taken_in(view, last)
    )
    size, skipped = window(limit, offset)
    rows = queries.history(view, last.node, last.number - skipped, size)
    if rows:
        view.note_shallow_cut(rows[-1].valid_from)
    return view.versions(rows)


def list_nodes(
    view: View,
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    sort: str | None = None,
    reverse: bool = False,
    limit: int = 0,
    offset: int = 0,
    **only: Unpack[FilterOptions],
) -> list[NodeVersion]:
    """The nodes that exist now or existed then, by path or by the field `sort`. Those without it come last."""
    moment = truth.moment(view, at, true_at)
    size, skipped = window(limit, offset)
    page = slice(skipped, size + skipped if limit else None)
    is_sorted = sort is not None or reverse
    if sort is not None and limit:
        events = filters.leading(view, moment, Filters(**only), sort, reverse, page.stop)
    else:
        events = filters.select(view, moment, Filters(**only), limit=0 if is_sorted else page.stop or 0)
    rows = view.rows(events if is_sorted else events[page], moment)
    view.note_doubts(rows, moment)
    return in_order(view.versions(rows), sort, reverse)[page] if is_sorted else view.versions(rows)


def count_nodes(
    view: View,
    *,
    at: when.When | None = None,
    true_at: when.When | None = None,
    **only: Unpack[FilterOptions],
) -> int:
    """How many nodes `list_nodes` gives without a limit."""
    return filters.count(view, truth.moment(view, at, true_at), Filters(**only))


def tags(view: View, *, at: when.When | None = None, true_at: when.When | None = None) -> list[TagCount]:
    """Every tag in frontmatter or text, most used first."""
    return filters.tag_counts(view, truth.moment(view, at, true_at))


def log(
    view: View,
    *,
    since: when.When | None = None,
    until: when.When | None = None,
    created_by: str | None = None,
    run: str | None = None,
    author: str | None = None,
    folder: str | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[NodeVersion]:
    """The versions of all nodes, newest first: by default all of a run or since a time, else the last 50.

    `created_by` is a writer's label, and `author` a git author's name, or whole words of it.
    """
    if limit is None:
        limit = limits.RECENT_VERSIONS if since is None and run is None else 0
    selection = changes.select(
        view, created_by=created_by, run=run, since=since, until=until, author=author, folder=folder
    )
    rows = changes.versions(view, selection, *window(limit, offset))
    if rows:
        view.note_shallow_cut(rows[-1].valid_from)
    return view.versions(rows)


def count_changes(
    view: View,
    *,
    since: when.When | None = None,
    until: when.When | None = None,
    created_by: str | None = None,
    run: str | None = None,
    author: str | None = None,
    folder: str | None = None,
) -> int:
    """How many versions `log` gives without a limit."""
    selection = changes.select(
        view, created_by=created_by, run=run, since=since, until=until, author=author, folder=folder
    )
    # `log` has said the same.
    view.notices.clear()
    return changes.count(view, selection)


def complete(view: View, prefix: str) -> list[str]:
    """The names of current nodes that begin with `prefix`."""
    return names.completions(view, prefix)


def describe_time(store: Store, at: when.When, *, start: bool = False) -> str:
    """The instant or commit that `at` means, in a form that can be typed again."""
    return describe_moment(store.git, at, start=start)
