"""Keeping the timeline in step with HEAD and with the pending hand edits."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from cortex_git import when
from cortex_git.index import numbering
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.commits import IndexedCommit, ancestry
from cortex_git.index.ledger import Ledger
from cortex_git.index.schema import FORGET_HAND_BLOBS, PENDING, Database
from cortex_git.index.source import Source
from cortex_git.notes.naming import is_node
from cortex_git.storage import history
from cortex_git.storage.history import Commit
from cortex_git.storage.trailers import Message

if TYPE_CHECKING:
    from cortex_git.storage.hand_edits import HandEdit

_BATCH = 1000
_TIPS = 20


def learn(source: Source, tip: str | None, made: Sequence[Commit] = ()) -> Ancestry:
    """Read the commits up to `tip` that are new to the index. Git is not asked for those that we just `made`."""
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
    ledger = Ledger(source)
    seq = last = db.value("SELECT max(seq) FROM commits WHERE seq < ?", PENDING) or 0
    newest: dict[str, IndexedCommit] = {}
    for batch in ledger.loaded(_batches(commits, source.location.scope)):
        for commit in batch:
            parents = [newest.get(each) or ledger.commit(each) for each in commit.parents]
            seq += 1
            newest = {commit.id: _place(ledger, commit, seq, parents)}
        source.progress("reading history", seq - last, total)
    reached = ancestry(db, tip) or Ancestry()
    sql = "SELECT seq FROM commits WHERE oid = ?"
    db.set(tips=json.dumps([tip, *(old for old in tips if db.value(sql, old) not in reached)][:_TIPS]))
    if pending:
        _place_pending(source, db.get("head"))
    return reached


def follow(
    source: Source,
    head: str | None,
    stamps: Mapping[str, str],
    read_edit: Callable[[str], HandEdit | None],
    made: Sequence[Commit] = (),
) -> None:
    """Show `head`, and after it the edits to the files that have these stamps."""
    db = source.db
    moved = head != db.get("head")
    if moved:
        _drop_pending(db)
        numbering.move(db, learn(source, head, made))
        db.set(head=head)
    if _collect(db, stamps, read_edit, moved) or moved:
        _drop_pending(db)
        _place_pending(source, head)
        db.execute(FORGET_HAND_BLOBS)


def _batches(commits: Iterable[Commit], scope: str) -> Iterator[list[Commit]]:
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


def _place(
    ledger: Ledger, commit: Commit, seq: int, parents: Sequence[IndexedCommit | None]
) -> IndexedCommit:
    """Add a commit and its events. A parent is None if a shallow clone lacks it."""
    from cortex_git.index.identity import Placement

    indexed = ledger.add_commit(commit, seq, list(filter(None, parents)))
    sides = [each.ancestry if each else Ancestry() for each in parents]
    if commit.files or len(sides) > 1:
        Placement(ledger, commit, seq, sides).run()
    if len(sides) > 1:
        ledger.restate(seq, sides)
    return indexed


def _collect(
    db: Database, stamps: Mapping[str, str], read_edit: Callable[[str], HandEdit | None], head_moved: bool
) -> bool:
    """Bring the table of hand edits up to date, and say whether the timeline must follow."""
    known = {row[0]: row[1:] for row in db.execute("SELECT path, stamp, time, blob, problem FROM hand_edits")}
    gone = known.keys() - stamps.keys()
    db.executemany("DELETE FROM hand_edits WHERE path = ?", ((path,) for path in gone))
    changed = bool(gone)
    for path, stamp in stamps.items():
        old = known.get(path)
        if old and old[0] == stamp and not head_moved:
            continue
        edit = read_edit(path)
        if edit is None:
            changed |= bool(db.execute("DELETE FROM hand_edits WHERE path = ?", (path,)).rowcount)
        elif old and old[2:] == (edit.blob, edit.problem) and edit.time in (None, old[1]):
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


def _place_pending(source: Source, head: str | None) -> None:
    db = source.db
    edits = db.execute("SELECT path, blob, time, noticed FROM hand_edits WHERE problem IS NULL").fetchall()
    if not edits:
        return
    files = {path: blob for path, blob, _, _ in edits}
    # What went is what dates a rename.
    noticed = max((edit[3] for edit in edits if edit[1] is None), default=max(edit[3] for edit in edits))
    message = Message("", "editor", time=noticed, times={path: time for path, _, time, _ in edits})
    latest = max(edit[3] for edit in edits)
    ledger = Ledger(source)
    for (commit,) in ledger.loaded([[Commit("", (), None, latest, latest, message, files)]]):
        reached = _place(ledger, commit, PENDING, [ledger.commit(head)]).ancestry
    numbering.move(db, reached)


def _drop_pending(db: Database) -> bool:
    reached = numbering.reached(db)
    if PENDING not in reached:
        return False
    numbering.move(db, reached - Ancestry.of(PENDING))
    db.execute(f"DELETE FROM lineages WHERE id IN (SELECT id FROM events WHERE seq = {PENDING})")
    db.execute(f"DELETE FROM events WHERE seq = {PENDING}")
    db.execute(f"DELETE FROM commits WHERE seq = {PENDING}")
    db.execute("DELETE FROM names WHERE pending")
    return True
