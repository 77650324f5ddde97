"""Making a working base from a remote."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import closing
from pathlib import Path

from cortex_git.errors import InvalidPath
from cortex_git.index.source import Progress
from cortex_git.operations import founding
from cortex_git.operations.sharing import arriving
from cortex_git.storage.location import Location
from cortex_git.storage.remote import Network, address, redacted
from cortex_git.storage.repository import translated
from cortex_git.storage.upstream import usual_branch
from cortex_git.store import Notify, Store, explained


def clone(
    url: str | os.PathLike[str],
    folder: str | os.PathLike[str] | None,
    *,
    timeout: float,
    prompt: bool,
    notify: Notify | None,
    progress: Progress | None,
) -> Location:
    """A clone that fails leaves nothing behind."""
    url = address(url)
    with explained(), translated():
        root = Path(os.path.realpath(os.path.expanduser(folder or _name(url))))
        existed = root.exists()
        if existed and (not root.is_dir() or any(root.iterdir())):
            raise InvalidPath(
                f"{root} exists and is not an empty folder",
                "give another folder, or join the two with `cortex init` and `cortex sync --remote URL` there",
            )
        network = Network(root.parent, timeout, prompt)
        root.parent.mkdir(parents=True, exist_ok=True)
        location = Location(root, root, root / ".git")
        try:
            network.clone(url, root, founding.FORMATS)
            with closing(Store(location, notify)) as store:
                _check_out(store)
            founding.prepare(root, embed=False, dry_run=False, progress=progress)
        except BaseException:
            shutil.rmtree(root, ignore_errors=True)
            if existed:
                root.mkdir(exist_ok=True)
            raise
    return location


def _name(url: str) -> str:
    """The folder that git would choose."""
    return re.split(r"[/\\:]", re.sub(r"[/\\]*(\.git|\.bundle)?[/\\]*\Z", "", redacted(url)))[-1] or "notes"


def _check_out(store: Store) -> None:
    git, repository = store.git, store.repository
    if repository.head() is None:
        names = [name.removeprefix("origin/") for name in repository.libgit2.branches.remote]
        if not names:
            return
        branch = usual_branch(names, None) or min(names)
        git.run("branch", "--track", "--", branch, f"refs/remotes/origin/{branch}")
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    head = repository.head()
    assert head
    git.run("reset", "--quiet", "--hard", arriving.fitted(store, head, repository.moves(None, head)), "--")
