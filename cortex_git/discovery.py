"""Finds the base that a command means, without opening it. It is public, and quick to import."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from cortex_git.errors import CortexError
from cortex_git.storage import location
from cortex_git.storage.worktree import freshness


def find_base(path: str | os.PathLike[str] | None = None) -> Path:
    """Return the top folder of the base that `Cortex.open(path)` opens, or of the default base if there is none yet."""
    chosen = location.chosen_folder(path)
    if chosen is None and not (location.default_root() / location.CONFIG_FILE).exists():
        return location.default_root()
    return location.locate(chosen or location.default_root().resolve()).root


def scan_early(path: str | None) -> None:
    """Start `git status` for a command that is about to open a base, read it and end. Opening it reports any failure.

    All reads in this process then share that one scan, and so miss files that are first edited after it.
    """
    with suppress(CortexError, OSError, ValueError):
        freshness.scan_early(location.locate(location.chosen_folder(path) or location.default_root()))
