"""Following links, changing them, and keeping them true when files move.

`graph.py`, `link.py` and `move.py` are the commands. Links are rewritten by `redirect.py` when files move now, by
`revive.py` when an old version returns, and by `respell.py` between any two commits. All take their new targets from
`spellings.py`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.operations.links import graph, link, move  # noqa: F401
