"""The merge of nodes for plain git, which runs `python -m cortex_git.merge_driver BASE OURS THEIRS PATH`."""

import sys
from pathlib import Path

from cortex_git.notes import daily
from cortex_git.notes.conflicts import lines
from cortex_git.notes.merge import merge
from cortex_git.notes.merge_lines import three_way
from cortex_git.notes.parse import parse
from cortex_git.storage.git.merge_settings import is_theirs_older
from cortex_git.storage.git.process import Git


def main(base: str, ours: str, theirs: str, path: str) -> int:
    """Leave a clean merge in `ours` and give 0. For a conflict give 1, so that git marks it and stops."""
    # Git gives an empty base for a file that both sides created.
    before = Path(base).read_bytes() or None
    sides = [Path(side).read_bytes() for side in (ours, theirs)]
    if before is None and len({parse(side).id for side in sides} - {None}) == 2:
        return 1
    merged, swapped = (merge(before or daily.origin(path, *each), *each) for each in (sides, sides[::-1]))
    if merged != swapped and is_theirs_older(Git(Path.cwd()), path, theirs):
        merged = swapped
    if not merged.conflict:
        Path(ours).write_bytes(merged.data)
    elif all(one == other for one, other in three_way(*map(lines, (before or b"", *sides)))):
        # Git would see no conflict, as where each side added one key in another place. Without a base it does.
        Path(base).write_bytes(b"")
    return int(merged.conflict)


if __name__ == "__main__":
    # The command that an earlier release wrote into a clone's settings has a fifth word.
    sys.exit(main(*sys.argv[1:5]))
