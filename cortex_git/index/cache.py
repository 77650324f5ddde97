"""What an open base has worked out from its index, kept for as long as the index stays as it is."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sized
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from cortex_git.index.schema import Database

Kept = TypeVar("Kept", bound=Sized)

# In items, which take up to 100 bytes each.
_ROOM = 600_000
_OVERHEAD = 20


class _Cache(dict[Hashable, Any]):
    """Values in the order of their last use."""

    state: object = None
    used = 0


_CACHES: WeakKeyDictionary[Database, _Cache] = WeakKeyDictionary()


def cached(db: Database, key: Hashable, make: Callable[[], Kept]) -> Kept:
    """What `make` gave for this key before. It must not be changed, nor refer to the database."""
    # A transaction that writes may yet be rolled back, and no counter would show that.
    if db.writing:
        return make()
    state = db.value("PRAGMA data_version"), db.total_changes
    cache = _CACHES.get(db)
    if cache is None or cache.state != state:
        cache = _CACHES[db] = _Cache()
        cache.state = state
    value: Kept | None = cache.pop(key, None)
    if value is None:
        value = make()
        cache.used += len(value) + _OVERHEAD
        while cache and cache.used > _ROOM:
            cache.used -= len(cache.pop(next(iter(cache)))) + _OVERHEAD
    cache[key] = value
    return value
