"""The writes that change many nodes in one commit, and can show that first in a dry run.

Each command is a planner that returns `Changes`, which `changes.py` previews or commits.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.operations.bulk import merge, restore_folder, retag, today, update_all  # noqa: F401
