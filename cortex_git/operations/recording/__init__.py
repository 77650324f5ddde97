"""Committing what people changed in the files by hand, which every write does first.

`pending.py` chooses the edits, with the rules in `attachments.py` and `losses.py`. `vetting.py` stores them and puts
them to git's hooks. `record.py` is the command.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.operations.recording import record  # noqa: F401
