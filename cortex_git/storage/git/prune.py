"""Removing from the git directory all that no ref needs, and searching what is there."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from cortex_git.storage.git import packing, reflogs
from cortex_git.storage.git.blobs import read_object
from cortex_git.storage.git.process import LOW_MEMORY, NO_HOOKS, Git, failure
from cortex_git.storage.location import Location
from cortex_git.storage.worktree.files import remove_tree

# Each can hold old text or old commits' ids, and git makes again whichever it needs.
_LEFTOVERS = (
    *(
        "*_HEAD",
        "*MSG",
        "AUTO_MERGE",
        "MERGE_RR",
        "gc.log",
        "sharedindex.*",
        "index.stash.*",
        "fast_import_crash_*",
    ),
    *("rr-cache/*", "lost-found", "filter-repo", "cortex-rewrite-*", "info/refs", "objects/info/packs"),
    *(
        "objects/info/commit-graph*",
        "objects/pack/multi-pack-index*",
        "objects/pack/*.keep",
        # Left from when this was a partial clone, it would keep its pack whole.
        "objects/pack/*.promisor",
        "objects/pack/.tmp-*",
    ),
)


def unfinished(location: Location) -> Path:
    """The file that exists from a purge's first change until its sweep has ended."""
    return location.git_dir / "cortex-purging"


def is_partial(git: Git) -> bool:
    """Whether this clone may lack objects, which git then fetches as it needs them."""
    promisors = git.ask("config", "--type=bool", "--get-regexp", r"^remote\..*\.promisor$") or ""
    return "true" in promisors.split() or bool(git.ask("config", "--get", "extensions.partialClone"))


def sweep(location: Location, git: Git) -> None:
    """Drop the reflogs, unreachable objects and leftovers, and our own folder. It needs both locks."""
    folder = location.common_dir
    with packing.alone(folder):
        reflogs.drop_all_but_stashes(location, git)
        for path in [path for pattern in _LEFTOVERS for path in folder.glob(pattern)]:
            remove_tree(path)
        git.change(*NO_HOOKS, "pack-refs", "--all")
        git.run("repack", "-a", "-d", "-l", "-n", "-q", "--no-write-bitmap-index")
        git.run("prune", "--expire=now")
        for pack in list(folder.glob("objects/pack/*.pack")):
            if not pack.with_suffix(".idx").exists():
                remove_tree(pack)
    forget(location)
    unfinished(location).unlink(missing_ok=True)


def forget(location: Location) -> None:
    """Drop every index of ours. Their free pages hold even text that was never committed."""
    remove_tree(location.state_dir)


def objects(git: Git) -> Iterator[tuple[str, str, bytes]]:
    """The id, type and bytes of every object, whether or not anything reaches it."""
    with git.start("cat-file", "--batch", "--batch-all-objects", "--unordered", "--buffer") as process:
        pipe = cast(IO[bytes], process.stdout)
        try:
            while found := read_object(pipe):
                yield found.id, found.kind, found.data or b""
            if process.wait():
                raise failure(cast(IO[bytes], process.stderr).read())
        finally:
            process.kill()


def side_files(location: Location) -> Iterator[str]:
    """The path of each file in the git directory that is not among the objects."""
    for folder, folders, names in os.walk(location.common_dir):
        if Path(folder) == location.common_dir:
            folders.remove("objects")
            # Closing any descriptor of a file frees this process's lock on it.
            names = [name for name in names if not name.startswith("cortex-")]
        yield from (Path(folder, name).relative_to(location.common_dir).as_posix() for name in names)


def check_objects(git: Git) -> str | None:
    """Run `git fsck`. Returns what it printed if it found damage, and otherwise None."""
    process = git.start(*LOW_MEMORY, "fsck", "--no-dangling", "--no-progress")
    report = b"\n".join(process.communicate()).decode(errors="replace")
    return report if process.returncode else None
