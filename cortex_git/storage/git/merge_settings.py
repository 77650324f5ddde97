"""Telling plain git to merge nodes our way, in this clone's own settings and in no tracked file."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from cortex_git.storage.git import history
from cortex_git.storage.git.process import Git, raw
from cortex_git.storage.location import Location

_PATTERNS = {"md": "*.[mM][dD]", "markdown": "*.[mM][aA][rR][kK][dD][oO][wW][nN]", "mdx": "*.[mM][dD][xX]"}


def install(location: Location, git: Git) -> None:
    """Set the driver up, unless the repository's owner has chosen another for markdown."""
    samples = (f"{location.prefix}note.{ending}" for ending in _PATTERNS)
    drivers = git.entries("check-attr", "-z", "merge", "--", *samples)[2::3]
    chosen = dict(zip(_PATTERNS, drivers, strict=True))
    if chosen["md"] not in ("unspecified", "cortex"):
        return
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    # -P keeps Python from importing out of the work tree, whose files come from remotes. If cortex is gone or
    # declines, git's own merge follows.
    command = (
        f"{python} -P -m cortex_git.merge_driver %O %A %B %P 2>/dev/null"
        " || git merge-file --marker-size=%L -L ours -L base -L theirs %A %O %B || exit 1"
    )
    git.change("config", "merge.cortex.driver", command)
    if missing := [name for ending, name in _PATTERNS.items() if chosen[ending] == "unspecified"]:
        folder = re.sub(r"[*?\[\\]", r"\\\g<0>", location.prefix)
        patterns = (json.dumps(f"/{folder}**/{name}", ensure_ascii=False) for name in missing)
        file = location.common_dir / "info" / "attributes"
        file.parent.mkdir(exist_ok=True)
        with open(file, "ab") as stream:
            stream.write(raw("".join(f"\n{pattern} merge=cortex" for pattern in patterns) + "\n"))


def is_theirs_older(git: Git, path: str, theirs: str) -> bool:
    """For a merge driver: whether the incoming side, whose bytes are in the file `theirs`, was written first."""
    # A merge names its other side in the environment. A rebase or a cherry-pick does not.
    tips = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    if not tips:
        blob = git.ask("hash-object", "--no-filters", "--", theirs)
        options = ("--format=%H", "--no-show-signature", "--topo-order", "--reverse", f"--find-object={blob}")
        tips = (git.ask("log", *options, "--all", "--not", "HEAD", "--") or "").split()
    if not tips:
        return False
    incoming, own = (history.last_change(git, tip, path).time(path) for tip in (tips[0], "HEAD"))
    return incoming < own
