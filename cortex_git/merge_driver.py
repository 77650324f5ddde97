"""The merge of nodes for plain git, which runs `python -m cortex_git.merge_driver BASE OURS THEIRS PATH MODE`."""

import sys
from pathlib import Path

from cortex_git.notes.conflicts import has_conflict
from cortex_git.notes.merge import merge
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import is_node


def main(base: str, ours: str, theirs: str, path: str, mode: str = "keep") -> int:
    """Leave the result in `ours` and give 0, or leave the three files for git's own merge and give 1.

    A conflict is such a result if `mode` is "keep", and is left to git if it is "stop", or if the file is no
    node, where `status` would not list it.
    """
    # Git gives no times, so bytes decide; and it gives an empty base for a file that both sides created.
    before = Path(base).read_bytes() or None
    older, newer = sorted(Path(side).read_bytes() for side in (ours, theirs))
    if before is None and len({parse(older).id, parse(newer).id} - {None}) == 2:
        return 1
    data, conflict = merge(before, older, newer)
    if conflict:
        if mode == "stop" or not is_node(path) or not has_conflict(data, parse(data)):
            return 1
        print(f"cortex: {path!a} holds a conflict; edit it, or run `cortex resolve`")
    Path(ours).write_bytes(data)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
