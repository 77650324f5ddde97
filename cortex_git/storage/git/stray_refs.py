"""Files among git's refs whose names no ref may have, such as a cloud drive's copy `refs/heads/main (1)`."""

from __future__ import annotations

import re
from pathlib import Path

from cortex_git.storage.location import Location

# From `git check-ref-format`. Git itself passes over hidden files, and those that end in `.lock`.
_FORBIDDEN = r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{"

CAUSE = "has a name that git cannot use, as a cloud drive's copy of a branch has"
REMEDY = (
    "move that file out of the git directory, after `git branch rescued ID` with the id in it if that is work "
    "you miss; and keep the base out of cloud folders"
)
# A fetch may pass over such a file only while it prunes nothing.
NO_PRUNING = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")


def find(location: Location) -> list[Path]:
    """Return every such file, by name."""
    folder = location.common_dir / "refs"
    return sorted(
        file
        for file in folder.glob("**/[!.]*")
        if re.search(_FORBIDDEN, file.relative_to(folder).as_posix()) and file.is_file()
    )
