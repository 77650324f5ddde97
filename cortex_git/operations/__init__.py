"""What can be done with a base, with one module or package for each command.

A function here that `cortex.py` names is a method of `Cortex`: its docstring, and its arguments after the first,
are public. Operations hold no SQL over the index and run no git commands. They ask `index/` and `storage/` by
name.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cortex_git.operations import (  # noqa: F401
        blame,
        brief,
        browse,
        bulk,
        diff,
        doctor,
        edit,
        exact,
        export,
        importer,
        links,
        preview,
        proposals,
        purge,
        query,
        read,
        recall,
        recording,
        related,
        resolve,
        restore,
        runs,
        semantic,
        status,
        sync,
        tokens,
        undo,
        watch,
    )
