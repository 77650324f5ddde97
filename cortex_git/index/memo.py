"""What an open base has worked out from its index, kept for as long as the index stays as it is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sized
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from cortex_git.index.schema import FOREVER, Database
from cortex_git.index.view import Moment

Kept = TypeVar("Kept", bound=Sized)

# In items, which take up to 100 bytes each.
_ROOM = 600_000
_OVERHEAD = 20


class _Memo(dict[Hashable, Any]):
    """Values in the order of their last use."""

    state: object = None
    used = 0


_MEMOS: WeakKeyDictionary[Database, _Memo] = WeakKeyDictionary()


def remembered(db: Database, key: Hashable, make: Callable[[], Kept]) -> Kept:
    """What `make` gave for this key before. It must not be changed, nor refer to the database."""
    # A transaction that writes may yet be rolled back, and no counter would show that.
    if db.writing:
        return make()
    state = db.value("PRAGMA data_version"), db.total_changes
    memo = _MEMOS.get(db)
    if memo is None or memo.state != state:
        memo = _MEMOS[db] = _Memo()
        memo.state = state
    value: Kept | None = memo.pop(key, None)
    if value is None:
        value = make()
        memo.used += len(value) + _OVERHEAD
        while memo and memo.used > _ROOM:
            memo.used -= len(memo.pop(next(iter(memo)))) + _OVERHEAD
    memo[key] = value
    return value


def last_change(db: Database, instant: int) -> int:
    """When the state began that held at this instant."""
    sql = """
        SELECT max(
            coalesce((SELECT max(valid_from) FROM versions WHERE valid_from <= ?2), ?1),
            coalesce((SELECT max(valid_until) FROM versions WHERE heads IS NOT NULL AND valid_until <= ?2), ?1)
        )
    """
    return int(db.value(sql, -FOREVER, instant))


def moment_key(db: Database, moment: Moment | None) -> Hashable:
    """The same for all instants between two versions, such as each reading of "3 days ago"."""
    if moment and moment.instant is not None:
        return "until", last_change(db, moment.instant)
    return moment and ("commit", moment.commit)
