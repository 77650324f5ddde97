"""Making a working base from a remote."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import closing, suppress

from cortex_git.errors import Busy, InvalidPath
from cortex_git.hints import Command, Hint
from cortex_git.index.source import Progress
from cortex_git.index.view import View
from cortex_git.operations.setup.init import prepare
from cortex_git.operations.sync.fit_names import fitted
from cortex_git.storage.git import setup, tracking
from cortex_git.storage.git.remote import Network, address, redacted
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.storage.location import Location, absolute
from cortex_git.storage.worktree import files
from cortex_git.store import Notify, Store, wrap_os_errors


def clone(
    url: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None,
    *,
    timeout: float,
    prompt: bool,
    notify: Notify | None,
    progress: Progress | None,
) -> Location:
    """Copy a remote to a folder, make that a base, and return its location.

    A clone that fails leaves nothing behind.
    """
    url = address(url)
    with wrap_os_errors(), wrap_git_errors():
        root = absolute(folder or _name(url))
        existed = root.exists()
        if existed and (not root.is_dir() or any(root.iterdir())):
            raise InvalidPath(
                f"{root} exists and is not an empty folder",
                Hint(
                    "give another folder, or join the two with ",
                    Command("init"),
                    " and ",
                    Command("sync", "--remote URL"),
                    " there",
                ),
            )
        network = Network(root.parent, timeout, prompt)
        root.parent.mkdir(parents=True, exist_ok=True)
        location = Location(root, root, root / ".git")
        try:
            network.clone(url, root)
            with closing(Store(location, notify=notify)) as store:
                check_out_files(store)
            prepare(root, embed=False, dry_run=False, progress=progress)
        except BaseException:
            with suppress(OSError, Busy):
                files.remove_tree(root)
            if existed:
                root.mkdir(exist_ok=True)
            raise
    return location


def check_out_files(store: Store) -> None:
    """Put a new clone's files on disk, under names that this system allows."""

    def ask(question: Callable[[View], str]) -> str:
        with tracking.without_head(store.git):
            return store.read(question)

    setup.check_out_clone(store.git, lambda tip: fitted(store, tip, store.repository.moves(None, tip), ask))


def _name(url: str) -> str:
    """Return the folder that git would choose."""
    return re.split(r"[/\\:]", re.sub(r"[/\\]*(\.git|\.bundle)?[/\\]*\Z", "", redacted(url)))[-1] or "notes"
