"""Brings the index up to date with HEAD and the hand edits.

New commits are read from git, parents first, and each gets its events. The hand edits are then one more commit on
top of HEAD, with the number PENDING, which is taken out and added again whenever they or HEAD change.
`numbering.move` turns the events into versions.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cortex_git import when
from cortex_git.index import numbering
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.commits import IndexedCommit, ancestry
from cortex_git.index.commits import reached as reached_commits
from cortex_git.index.event_log import EventLog
from cortex_git.index.schema import FORGET_HAND_BLOBS, PENDING, Database
from cortex_git.index.source import Source
from cortex_git.notes.paths import is_node
from cortex_git.storage.git import history
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.trailers import Message

if TYPE_CHECKING:
    from cortex_git.storage.worktree.hand_edits import HandEdit

_BATCH = 1000
_TIPS = 20


class _KnownEdit(NamedTuple):
    """A row of `hand_edits`."""

    path: str
    stamp: str | None
    time: int
    noticed: int
    blob: str | None
    problem: str | None


def _known_edits(db: Database) -> list[_KnownEdit]:
    return list(map(_KnownEdit._make, db.execute("SELECT * FROM hand_edits")))


def index_commits(source: Source, tip: str | None, made: Sequence[Commit] = ()) -> Ancestry:
    """Add the commits up to `tip` that the index lacks, with their events. Returns all that `tip` reaches.

    `made` has those commits if we have just written them, so that git need not be asked. The versions do not
    change.
    """
    db = source.db
    if (known := ancestry(db, tip)) is not None:
        return known
    assert tip is not None
    db.require_writing()
    # A pending edit's names must not stand in for a commit's, as they will be taken away.
    pending = _drop_pending(db)
    tips: list[str] = json.loads(db.get("tips") or "[]")
    commits: Iterable[Commit] = made
    total = len(made)
    if not made:
        graph = [
            ids for ids in history.graph(source.git, [tip], tips) if not tips or ancestry(db, ids[0]) is None
        ]
        commits, total = history.read(source.git, source.location.prefix, graph), len(graph)
    event_log = EventLog(source)
    seq = last = db.value("SELECT max(seq) FROM commits WHERE seq < ?", PENDING) or 0
    newest: dict[str, IndexedCommit] = {}
    for batch in event_log.loaded(_batches(commits, source.location.scope)):
        for commit in batch:
            parents = [newest.get(each) or event_log.commit(each) for each in commit.parents]
            seq += 1
            newest = {commit.id: _add_commit(event_log, commit, seq, parents)}
        source.progress("reading history", seq - last, total)
    reached = ancestry(db, tip) or Ancestry()
    sql = "SELECT seq FROM commits WHERE oid = ?"
    db.set(tips=json.dumps([tip, *(old for old in tips if db.value(sql, old) not in reached)][:_TIPS]))
    if pending:
        _add_pending(source, db.get("head"))
    return reached


def update_index(
    source: Source,
    head: str | None,
    stamps: Mapping[str, str],
    read_edit: Callable[[str], HandEdit | None],
    made: Sequence[Commit] = (),
) -> None:
    """Make the versions show `head`, and after it the hand edits.

    `stamps` has a stamp for each node's file that may differ from HEAD. `read_edit` reads one whose stamp is new.
    """
    db = source.db
    moved = head != db.get("head")
    if moved:
        _drop_pending(db)
        numbering.move(db, index_commits(source, head, made))
        db.set(head=head)
    if _update_hand_edits(db, stamps, read_edit, moved) or moved:
        _drop_pending(db)
        _add_pending(source, head)
        db.execute(FORGET_HAND_BLOBS)


def _batches(commits: Iterable[Commit], scope: str) -> Iterator[list[Commit]]:
    """Group commits into lists of about a thousand files, keeping only the nodes in the folder `scope`."""
    batch, size = [], 0
    for commit in commits:
        nodes = {
            path: blob for path, blob in commit.files.items() if is_node(path) and path.startswith(scope)
        }
        if scope and len(nodes) < len(commit.files):
            # The message may name what lies outside.
            commit = commit._replace(message=commit.message._replace(text=""))
        batch.append(commit if len(nodes) == len(commit.files) else commit._replace(files=nodes))
        size += 1 + len(commit.files)
        if size >= _BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _add_commit(
    event_log: EventLog, commit: Commit, seq: int, parents: Sequence[IndexedCommit | None]
) -> IndexedCommit:
    """Add a commit and its events. A parent is None if a shallow clone lacks it."""
    from cortex_git.index.identity import IdentityMatcher

    indexed = event_log.add_commit(commit, seq, list(filter(None, parents)))
    sides = [each.ancestry if each else Ancestry() for each in parents]
    if commit.files or len(sides) > 1:
        IdentityMatcher(event_log, commit, seq, sides).run()
    if len(sides) > 1:
        event_log.restate(seq, sides)
    return indexed


def _update_hand_edits(
    db: Database, stamps: Mapping[str, str], read_edit: Callable[[str], HandEdit | None], head_moved: bool
) -> bool:
    """Bring the `hand_edits` table up to date. Returns whether any edit came, went or changed."""
    known = {edit.path: edit for edit in _known_edits(db)}
    gone = known.keys() - stamps.keys()
    db.executemany("DELETE FROM hand_edits WHERE path = ?", ((path,) for path in gone))
    changed = bool(gone)
    for path, stamp in stamps.items():
        old = known.get(path)
        if old and old.stamp == stamp and not head_moved:
            continue
        edit = read_edit(path)
        if edit is None:
            changed |= bool(db.execute("DELETE FROM hand_edits WHERE path = ?", (path,)).rowcount)
        elif old and (old.blob, old.problem) == (edit.blob, edit.problem) and edit.time in (None, old.time):
            db.execute(
                "UPDATE hand_edits SET stamp = ? WHERE path = ?", (stamp if edit.settled else None, path)
            )
        else:
            changed = True
            now = when.now()
            time = now if edit.time is None else min(edit.time, now)
            row = (path, stamp if edit.settled else None, time, now, edit.blob, edit.problem)
            db.execute("INSERT OR REPLACE INTO hand_edits VALUES (?, ?, ?, ?, ?, ?)", row)
            if edit.blob:
                db.execute("INSERT OR IGNORE INTO hand_blobs VALUES (?, ?)", (edit.blob, edit.data))
    return changed


def _add_pending(source: Source, head: str | None) -> None:
    """Add the hand edits as a commit after `head`, and give them their versions."""
    db = source.db
    edits = [edit for edit in _known_edits(db) if edit.problem is None]
    if not edits:
        return
    files = {edit.path: edit.blob for edit in edits}
    latest = max(edit.noticed for edit in edits)
    # A rename is dated by when its old path was seen to be gone.
    noticed = max((edit.noticed for edit in edits if edit.blob is None), default=latest)
    message = Message("", "editor", time=noticed, times={edit.path: edit.time for edit in edits})
    event_log = EventLog(source)
    for (commit,) in event_log.loaded([[Commit("", (), None, latest, latest, message, files)]]):
        reached = _add_commit(event_log, commit, PENDING, [event_log.commit(head)]).ancestry
    numbering.move(db, reached)


def _drop_pending(db: Database) -> bool:
    """Take the hand edits' commit out, with its events, names and versions. Returns whether there was one."""
    reached = reached_commits(db)
    if PENDING not in reached:
        return False
    numbering.move(db, reached - Ancestry.of(PENDING))
    db.execute(f"DELETE FROM lineages WHERE id IN (SELECT id FROM events WHERE seq = {PENDING})")
    db.execute(f"DELETE FROM events WHERE seq = {PENDING}")
    db.execute(f"DELETE FROM commits WHERE seq = {PENDING}")
    db.execute("DELETE FROM names WHERE pending")
    return True
