"""Proposals: changes that wait on a branch of their own until a person accepts or rejects them.

A proposal's branch only ever grows, so it can be synced, or opened as a pull request, like any other. It holds its
writer's commits, merges of the base's branch, and the commits that take rejected changes out again. Once nothing in it
is open, the branch is deleted. Whatever of it did not land is kept on a second branch, of reviewed commits.

`branch.py` names those branches, and `changes.py` works out what is open in one. `review.py` shows that and
`decide.py` acts on it. `overlay.py` is the base as the proposal's writer sees it, and `carry.py` is sync's part.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.operations.proposals import decide, review  # noqa: F401
