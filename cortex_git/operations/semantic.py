"""Whether this clone of a base searches by meaning, and with which model."""

from __future__ import annotations

import json
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from cortex_git.errors import CortexError, StorageError, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index.moment import ALL_TIME, PRESENT
from cortex_git.storage.location import Location
from cortex_git.store import Store, wrap_os_errors

if TYPE_CHECKING:
    from cortex_git.operations.embedding import Embedder
    from cortex_git.reports import Semantic

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_LOADED: WeakKeyDictionary[Store, tuple[object, Embedder]] = WeakKeyDictionary()
_LOADING = threading.Lock()


def _base_name(location: Location) -> str:
    """One repository may hold several bases."""
    return f"{zlib.crc32(os.fsencode(location.prefix)):08x}"


def _switch(location: Location) -> Path:
    """Not in the config file, which arrives from remotes, and not beside the index, which may be deleted."""
    return location.git_dir / f"cortex-semantic-{_base_name(location)}.json"


def _setting(location: Location) -> tuple[str, str]:
    """The model's name, and the folder that holds it."""
    try:
        name, folder = map(str, json.loads(_switch(location).read_bytes()))
    except (ValueError, TypeError) as error:
        raise StorageError(
            f"{_switch(location)} is damaged", Hint("run ", Command("semantic", "off"), ", and then `on`")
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
        from cortex_git.operations.embedding import Embedder

    return Embedder(name, Path(folder), location.state_dir / f"vectors-{_base_name(location)}")


def embedder(store: Store) -> Embedder | None:
    """The base's model, if one is switched on. Only files on this machine are read."""
    switch = _switch(store.location)
    if not os.path.exists(switch):
        _LOADED.pop(store, None)
        return None
    with _LOADING, wrap_os_errors():
        stamp = switch.stat().st_mtime_ns
        if store not in _LOADED or _LOADED[store][0] != stamp:
            _LOADED[store] = stamp, _load(store.location, *_setting(store.location))
        return _LOADED[store][1]


def searches_by_meaning(store: Store) -> bool:
    """Whether a model is switched on. This neither loads it nor reads the base."""
    return os.path.exists(_switch(store.location))


def usable(store: Store) -> Embedder | None:
    """A model that has gone missing must not stop a search."""
    try:
        return embedder(store)
    except CortexError as error:
        store.notify(
            Hint(
                f"searching by words alone, since {error.message}; ",
                Command("semantic", "on"),
                " or `off` ends this",
            )
        )
        return None


def _check_writable(store: Store) -> None:
    if store.restrictions.read_only:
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
        from cortex_git.index.search.encoder import fetch

    return _load(store.location, name, str(fetch(name, store.progress)))


def semantic_on(
    store: Store, model: str | os.PathLike[str] | None = None, *, history: bool = False
) -> Semantic:
    """Search this clone by meaning too, and embed its nodes; with `history`, their past versions as well.

    `model` is a folder, or a name to fetch from the Hugging Face hub. Without it, the one in use is kept, or else
    the default is fetched.
    """
    from cortex_git.storage.worktree import files

    _check_writable(store)
    with wrap_os_errors():
        chosen = _chosen(store, model)
        switch = _switch(store.location)
        files.stage(switch, json.dumps([chosen.name, str(chosen.folder)]).encode()).replace(switch)
        _discard_vectors(store.location, but=chosen.vectors.file)
        _LOADED[store] = switch.stat().st_mtime_ns, chosen
    chosen.embed_all(store, ALL_TIME if history else PRESENT)
    return semantic_status(store)


def embed_some(store: Store, seconds: float = 0.2) -> bool:
    """Spend about so long embedding the current nodes that wait, and say whether to call again.

    It is for a server with nothing else to do, so that no search has to wait. Without a model it does nothing.
    """
    model = embedder(store)
    return model is not None and model.embed_some(store, seconds)


def semantic_off(store: Store) -> Semantic:
    """Search by words alone again, and delete the vectors."""
    _check_writable(store)
    with wrap_os_errors():
        _switch(store.location).unlink(missing_ok=True)
        _discard_vectors(store.location)
    return semantic_status(store)


def semantic_status(store: Store) -> Semantic:
    """Which model this clone searches with, if any, and how far it has read."""
    # Every search imports this module, and the reports take as long to import as a search does to run.
    from cortex_git.reports import Semantic

    model = embedder(store)
    return store.read(
        lambda view: Semantic(
            model.name if model else None, view.count(), model.waiting(view) if model else 0
        )
    )
