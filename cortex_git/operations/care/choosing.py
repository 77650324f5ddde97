"""Which commits a person means by a commit, a run or a writer, and what those did to each node."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput, VersionNotFound
from cortex_git.index import changes, numbering
from cortex_git.index.ledger import Ledger
from cortex_git.index.rows import Row
from cortex_git.index.view import Moment, View
from cortex_git.model import NodeDiff
from cortex_git.operations import comparing
from cortex_git.storage import history

_LOOK = "`cortex log` lists the changes, with their commits, runs and writers"


class Choice(NamedTuple):
    """What was asked for. With nothing set, it is the last change."""

    commit: str | None = None
    run: str | None = None
    writer: str | None = None
    since: when.When | None = None
    until: when.When | None = None


class Target(NamedTuple):
    """Commits, oldest first, without what they did outside the period of `selection`.

    A merge that was named by itself has its first `parent`, and stands for all that it brought to that.
    """

    commits: list[str]
    name: str
    selection: changes.Selection = changes.Selection()
    parent: str | None = None


class Stretch(NamedTuple):
    """A node before and after chosen changes that no other came between. None is before it was created."""

    before: Row | None
    after: Row


def target(view: View, choice: Choice) -> Target:
    if choice == Choice():
        return _one(view, _last(view))
    if choice.commit is not None:
        if choice != Choice(choice.commit):
            raise InvalidInput("a commit cannot be given with a run, a writer or a time", "give one of them")
        if commit := history.resolve(view.source.git, choice.commit.strip()):
            return _one(view, commit)
        raise VersionNotFound(f'"{choice.commit}" is no commit', _LOOK)
    if choice.run is None and (choice.writer is None or choice.since is None):
        raise InvalidInput(
            "a writer and a time go together", "give both, as in `--by agent:claude-code --since yesterday`"
        )
    return _several(view, choice)


def _last(view: View) -> str:
    """The newest commit that changed something. A merge only brings together what others did."""
    location = view.source.location
    within = location.prefix + location.scope
    sql = """
        SELECT 1 FROM commits c
        WHERE oid = ? AND (created_by = 'editor' OR EXISTS (SELECT 1 FROM events e WHERE e.seq = c.seq))
    """
    if head := view.db.get("head"):
        paths = ("--full-history", "--", within) if within else ("--",)
        for field in view.source.git.fields("rev-list", "--no-merges", "--format=%x00", head, *paths):
            # A recorded hand edit may hold attachments alone.
            if view.db.value(sql, commit := field.split()[-1].decode()):
                return commit
    raise VersionNotFound(
        "no change has been committed yet", "a pending hand edit is committed by `cortex record`"
    )


def _one(view: View, commit: str) -> Target:
    found = view.db.execute("SELECT seq, message FROM commits WHERE oid = ?", (commit,)).fetchone()
    if not found or found[0] not in numbering.reached(view.db):
        raise VersionNotFound(f"commit {commit[:8]} is not in this branch's history", _LOOK)
    _, *parents = view.source.git.run("rev-list", "--parents", "-n1", commit, "--").decode().split()
    subject = found[1].partition("\n")[0][:100]
    name = f'{commit[:8]} "{subject}"' if subject else commit[:8]
    return Target([commit], name, parent=parents[0] if len(parents) > 1 else None)


def _several(view: View, choice: Choice) -> Target:
    words = []
    if choice.run is not None:
        words.append(f"in run {choice.run}")
    if choice.writer is not None:
        words.append(f"by {choice.writer}")
    if choice.since is not None:
        words.append(f"since {Moment.typed(view.source.git, choice.since, start=True)}")
    if choice.until is not None:
        words.append(f"until {Moment.typed(view.source.git, choice.until)}")
    selection = changes.select(
        view, created_by=choice.writer, run=choice.run, since=choice.since, until=choice.until
    )
    if commits := changes.commits(view, selection):
        return Target(commits, f"the changes {' '.join(words)}", selection)
    raise VersionNotFound(f"nothing was changed {' '.join(words)}", _LOOK)


def stretches(view: View, chosen: Target) -> Iterator[list[Stretch]]:
    """What the target did to each node, oldest first."""
    if chosen.parent:
        yield from _brought(view, chosen.parent, chosen.commits[0])
        return
    ends: dict[int, list[list[int]]] = {}
    states: dict[int, object] = {}
    for node, event, base, before, after in view.db.execute(
        f"""
        SELECT l.node, e.id, e.base, iif(b.live, b.note || ' ' || b.path, ''), iif(e.live, e.note || ' ' || e.path, '')
        FROM json_each(?) j CROSS JOIN commits c ON c.oid = j.value CROSS JOIN events e ON e.seq = c.seq
        CROSS JOIN lineages l ON l.id = e.lineage LEFT JOIN events b ON b.id = e.base
        LEFT JOIN versions v ON v.event = e.id
        WHERE e.joined IS NULL AND NOT e.kind AND {chosen.selection.period_sql} ORDER BY e.time, c.oid
        """,
        (json.dumps(chosen.commits),),
    ):
        if states.get(node) == before:
            ends[node][-1][1] = event
        else:
            ends.setdefault(node, []).append([base, event])
        states[node] = after
    for pairs in ends.values():
        rows = iter(view.rows([event for pair in pairs for event in pair if event]))
        yield [Stretch(next(rows) if base else None, next(rows)) for base, _ in pairs]


def _brought(view: View, parent: str, merge: str) -> Iterator[list[Stretch]]:
    then, now = (view.moment(f"{commit}^0") for commit in (parent, merge))
    assert then.reached is not None and now.reached is not None
    touched = Ledger(view.source).touched(now.reached - then.reached)
    old, new = set(view.at(touched, then)), set(view.at(touched, now))
    before = {row.node: row for row in sorted(old - new)}
    for row in sorted(new - old):
        yield [Stretch(before.pop(row.node, None), row)]
    for row in before.values():
        yield [Stretch(row, row._replace(live=False))]


def state(row: Row | None) -> tuple[str, str] | None:
    return (row.path, row.blob) if row and row.live else None


def diffs(view: View, choice: Choice) -> list[NodeDiff]:
    """What the chosen commits did. A node has several diffs if others changed it in between."""
    found = [each for node in stretches(view, target(view, choice)) for each in node]
    found.sort(key=lambda each: each.after.path)
    return [
        comparing.compare(view, *each, each.after)
        for each in found
        if state(each.before) != state(each.after)
    ]
