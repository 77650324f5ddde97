"""A commit's row in the index: its place in the graph, and the times that depend only on its ancestors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import Database
from cortex_git.storage.git.history import SECOND, Commit

# A rewrite commits its copies one after another, with at most this long between two of them.
_REWRITE_PAUSE = 24 * 3600 * SECOND
_PARENTS = (
    "commits c CROSS JOIN json_each(c.parents) j CROSS JOIN commits p ON p.seq = j.value WHERE c.seq = ?"
)


class IndexedCommit(NamedTuple):
    """What the children of a commit need to know of it. The fields are columns of `commits`."""

    seq: int
    ancestry: Ancestry
    committed: int
    time: int
    rewritten: int | None


class CommitFacts(NamedTuple):
    """What operations need to know of a commit. `parents` has their ids."""

    seq: int
    parents: list[str]
    committed: int
    created_by: str
    run: str | None
    message: str


def find(db: Database, commit: str | None) -> IndexedCommit | None:
    """Look a commit up by its id. Returns None if the index has not read it."""
    sql = "SELECT seq, ancestry, committed, time, rewritten FROM commits WHERE oid = ?"
    if not (row := db.execute(sql, (commit,)).fetchone()):
        return None
    seq, ancestry, committed, time, rewritten = row
    return IndexedCommit(seq, Ancestry.load(ancestry), committed, time, rewritten)


def ancestry(db: Database, commit: str | None) -> Ancestry | None:
    """Return the commits that a commit reaches (none for no commit), or None if the index has not read it."""
    if commit is None:
        return Ancestry()
    found = find(db, commit)
    return found.ancestry if found else None


def reached(db: Database) -> Ancestry:
    """Return the commits that the `versions` table shows: HEAD's history, and the pending edits."""
    return Ancestry.load(db.get("reached"))


def parent_ancestries(db: Database, seq: int) -> list[Ancestry]:
    """Return what each parent of a commit reaches."""
    return list(map(Ancestry.load, db.column(f"SELECT p.ancestry FROM {_PARENTS}", seq)))


def facts(db: Database, commit: str) -> CommitFacts | None:
    """Look up who made a commit, and when. Returns None if the index has not read it."""
    sql = "SELECT seq, committed, created_by, run, message FROM commits WHERE oid = ?"
    if not (row := db.execute(sql, (commit,)).fetchone()):
        return None
    seq, *rest = row
    return CommitFacts._make((seq, db.column(f"SELECT p.oid FROM {_PARENTS}", seq), *rest))


def describe(
    commit: Commit, seq: int, parents: Sequence[IndexedCommit]
) -> tuple[IndexedCommit, tuple[object, ...]]:
    """Work out a new commit's facts from its parents'. Returns them, and the commit's row of `commits`."""
    history = reduce(Ancestry.__or__, [each.ancestry for each in parents] or [Ancestry()]).followed_by(seq)
    message, committed, written = commit.message, commit.committed, commit.time(None)
    second_ends = committed + SECOND
    # Our trailers have the exact time of the commit, unless git has copied it since.
    stamp = message.time if message.recorded is None else message.recorded
    is_original = stamp is not None and committed <= stamp < second_ends
    rewritten = None if is_original else _rewritten(commit, parents)
    applied = recorded = None
    if is_original:
        recorded = stamp
    elif message.replayed or rewritten is not None:
        recorded = message.recorded
    elif commit.has_other_committer and written < committed and not commit.is_imported:
        applied, recorded = committed, message.recorded
    else:
        recorded = committed
    time = written if applied is None else applied
    # Git keeps whole seconds, so a commit comes after its parents' exact times within its own second.
    time = max([time, *(each.time + 1 for each in parents if committed <= each.time < second_ends)])
    row = (
        *(seq, commit.id or None, history.dump(), committed),
        *(commit.author, commit.created_by, message.run, message.text),
        *(str([each.seq for each in parents]), int(commit.merge or 0), history.count()),
        *(time, applied, recorded, int(commit.is_imported), rewritten, int(message.undoes)),
        int(any(each.committed > committed for each in parents)),
    )
    return IndexedCommit(seq, history, committed, time, rewritten), row


def _rewritten(commit: Commit, parents: Sequence[IndexedCommit]) -> int | None:
    """Return when the history was rewritten from its root, if this commit is one of the copies made then."""
    if not parents:
        return commit.committed if commit.committed > commit.authored else None
    for parent in parents:
        follows = 0 <= commit.committed - parent.committed <= _REWRITE_PAUSE
        if parent.rewritten is not None and follows and commit.authored <= parent.rewritten:
            return parent.rewritten
    return None
