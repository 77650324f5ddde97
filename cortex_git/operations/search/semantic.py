"""Whether this clone of a base searches by meaning, and with which model."""

from __future__ import annotations

import json
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from cortex_git.errors import CortexError, StorageError, WriteRefused
from cortex_git.index.view import PRESENT
from cortex_git.storage.location import Location
from cortex_git.store import Store, explained

if TYPE_CHECKING:
    from cortex_git.operations.search.embedding import Embedder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_LOADED: WeakKeyDictionary[Store, tuple[object, Embedder]] = WeakKeyDictionary()
_LOADING = threading.Lock()


class Semantic(NamedTuple):
    """The model in use, or None, and how many of the current nodes it has yet to read."""

    model: str | None
    nodes: int
    waiting: int


def _base_name(location: Location) -> str:
    """One repository may hold several bases."""
    return f"{zlib.crc32(os.fsencode(location.prefix)):08x}"


def _switch(location: Location) -> Path:
    """Not in the marker, which arrives from remotes, and not beside the index, which may be deleted."""
    return location.git_dir / f"cortex-semantic-{_base_name(location)}.json"


def _setting(location: Location) -> tuple[str, str]:
    """The model's name, and the folder that holds it."""
    try:
        name, folder = map(str, json.loads(_switch(location).read_bytes()))
    except (ValueError, TypeError) as error:
        raise StorageError(
            f"{_switch(location)} is damaged", "run `cortex semantic off`, and then `on`"
        ) from error
    return name, folder


def _discard_vectors(location: Location, but: Path | None = None) -> None:
    for file in location.state_dir.glob(f"vectors-{_base_name(location)}-*"):
        if but is None or not file.name.startswith(but.name):
            file.unlink(missing_ok=True)


@contextmanager
def _extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise StorageError(
            f"searching by meaning needs {error.name}, which cannot be imported",
            "install cortex again with it: `pip install '.[semantic]'` in its source folder",
        ) from error


def _load(location: Location, name: str, folder: str) -> Embedder:
    with _extra():
        from cortex_git.operations.search.embedding import Embedder

    return Embedder(name, Path(folder), location.state_dir / f"vectors-{_base_name(location)}")


def embedder(store: Store) -> Embedder | None:
    """The base's model, if one is switched on. Only files on this machine are read."""
    switch = _switch(store.location)
    if not os.path.exists(switch):
        _LOADED.pop(store, None)
        return None
    with _LOADING, explained():
        stamp = switch.stat().st_mtime_ns
        if store not in _LOADED or _LOADED[store][0] != stamp:
            _LOADED[store] = stamp, _load(store.location, *_setting(store.location))
        return _LOADED[store][1]


def usable(store: Store) -> Embedder | None:
    """A model that has gone missing must not stop a search."""
    try:
        return embedder(store)
    except CortexError as error:
        store.notify(
            f"searching by words alone, since {error.message}; `cortex semantic on` or `off` ends this"
        )
        return None


def _check_writable(store: Store) -> None:
    if store.read_only:
        raise WriteRefused("this base was opened read-only", "open it for writing to change how it searches")


def _chosen(store: Store, model: str | os.PathLike[str] | None) -> Embedder:
    if model is not None:
        name = os.path.expanduser(model)
    elif _switch(store.location).exists():
        name, folder = _setting(store.location)
        if os.path.isdir(folder):
            return _load(store.location, name, folder)
    else:
        name = DEFAULT_MODEL
    if os.path.isdir(name):
        return _load(store.location, os.path.abspath(name), os.path.abspath(name))
    with _extra():
        from cortex_git.storage.encoder import fetch

    return _load(store.location, name, str(fetch(name, store.progress)))


def turn_on(store: Store, model: str | os.PathLike[str] | None, history: bool) -> Semantic:
    from cortex_git.storage import files

    _check_writable(store)
    with explained():
        chosen = _chosen(store, model)
        switch = _switch(store.location)
        files.stage(switch, json.dumps([chosen.name, str(chosen.folder)]).encode()).replace(switch)
        _discard_vectors(store.location, but=chosen.vectors.file)
        _LOADED[store] = switch.stat().st_mtime_ns, chosen
    chosen.embed_all(store, None if history else PRESENT)
    return status(store)


def turn_off(store: Store) -> Semantic:
    _check_writable(store)
    with explained():
        _switch(store.location).unlink(missing_ok=True)
        _discard_vectors(store.location)
    return status(store)


def status(store: Store) -> Semantic:
    model = embedder(store)
    return store.read(
        lambda view: Semantic(
            model.name if model else None, view.count(), model.waiting(view) if model else 0
        )
    )
