"""`restore --folder`: making a folder hold the nodes that it held at a time, as they were then."""

from __future__ import annotations

from typing import Unpack

from cortex_git import when
from cortex_git.errors import InvalidInput, NodeNotFound
from cortex_git.hints import Command, Hint
from cortex_git.index import filters, names
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT, Instant, Moment
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.notes.paths import key
from cortex_git.operations.bulk.changes import Changes, Step, write_many
from cortex_git.operations.edit import titled
from cortex_git.operations.links.move import canvases
from cortex_git.operations.links.redirect import Redirection
from cortex_git.operations.links.revive import Revival
from cortex_git.operations.placing import is_taken, path_beside
from cortex_git.operations.restore import restorable
from cortex_git.operations.write import Write, labelled
from cortex_git.options import WriteOptions
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store


def restore_folder(
    store: Store, folder: str, *, at: when.When, dry_run: bool = False, **options: Unpack[WriteOptions]
) -> list[NodeVersion]:
    """Give the nodes that a folder held at a time their paths and bytes of then, in one commit.

    A node that was made there since is deleted, and one that was moved there goes back with the text that it has.
    Links follow the moves. Gives the versions that it made, or would make.
    """
    if not folder or at is None:
        raise InvalidInput("a folder and a time go together", 'give both; the whole base is the folder "."')
    message, moments = labelled(**options), list[when.When]()

    def plan(view: View, write: Write) -> Changes:
        # Recording the hand edits moves what HEAD~1 means, so a commit is looked up once.
        moment = view.moment(moments[0] if moments else at)
        moments[:] = [getattr(moment, "commit", at)]
        return _changes(view, write, folder, moment, titled(message, "Restore", f"{folder} to {moment}"))

    return write_many(store, plan, dry_run)


def _changes(view: View, write: Write, folder: str, moment: Moment, message: Message) -> Changes:
    then, now = (_in_folder(view, folder, each) for each in (moment, PRESENT))
    if not then:
        raise NodeNotFound(
            f'no folder "{folder}" held a node at {moment}',
            Hint(Command("log"), " shows when its nodes came, and what it was called"),
        )
    view.note_doubts(then.values(), moment)
    last = {node: now.get(node) or view.latest(node) or old for node, old in then.items()} | now
    # Where each node is to be. One that is in the folder now and was nowhere then has no place.
    places = {node: old.path for node, old in then.items()}
    places |= {old.node: old.path for old in view.at(now.keys() - then.keys(), moment)}
    places = _free_places(view, write.store, last, places)
    moves = {
        last[node].path: path for node, path in places.items() if last[node].live and last[node].path != path
    }
    redirection = Redirection(view, moves, None)
    relinked = redirection.files() if moves else {}
    others = canvases(write, redirection, moves) if moves else {}
    instant = moment.until if isinstance(moment, Instant) else None
    steps, returning = [], set(places.values())
    for node, row in last.items():
        data = relinked.pop(row.path, view.data(row)) if row.live else b""
        if (old := then.get(node)) and (old.state != row.state or data != view.data(row)):
            revival = Revival(write.store, view, restorable(old), places[node], instant, returning, moves)
            data = revival.data
            others |= revival.attachments
        if node not in places:
            steps.append(Step(row, row.path, None))
        elif not row.live or (places[node], data) != (row.path, view.data(row)):
            steps.append(Step(row, places[node], data))
    steps += (Step(names.existing(view, f"./{path}"), path, data) for path, data in relinked.items())
    # Among files that come and go in one commit, git's likeness could pair the wrong ones.
    nodes = {path: row.derived_id for row, path, data in steps if row and data is not None}
    return Changes(steps, message._replace(restores=True, nodes=nodes), others)


def _in_folder(view: View, folder: str, moment: Moment) -> dict[int, Row]:
    """Return the versions beneath a folder at a moment, by node."""
    return {row.node: row for row in view.rows(filters.select(view, moment, Filters(folder=folder)), moment)}


def _free_places(view: View, store: Store, last: dict[int, Row], wanted: dict[int, str]) -> dict[int, str]:
    """Return the paths that nodes want, or a path beside each that is taken by a file which stays there."""
    leaving = {key(row.path) for node, row in last.items() if row.live and wanted.get(node) != row.path}
    places: dict[int, str] = {}
    claimed = set[str]()
    for node, path in wanted.items():
        row = last[node]
        if key(path) in leaving:
            leaving.remove(key(path))
        elif not (row.live and row.path == path) and (is_taken(view, store, path) or path in claimed):
            beside = path_beside(view, store, path, row.id)
            view.notices.append(f"{path} is taken, so the node that had it goes to {beside}")
            path = beside
        places[node] = path
        claimed.add(path)
    return places
