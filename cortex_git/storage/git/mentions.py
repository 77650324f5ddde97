"""Finds text in the files that git tracks, as they are on disk."""

from __future__ import annotations

from collections.abc import Iterable

from cortex_git.storage.git.process import Git


def files_with(git: Git, texts: Iterable[str], folder: str) -> list[str]:
    """Return each tracked text file in a folder ("" for all) that holds one of the texts, in any letter case."""
    patterns = [part for each in texts for part in ("-e", each)]
    found = git.ask("grep", "-lzIiF", "--no-color", "--no-recurse-submodules", *patterns, "--", folder or ".")
    return found.split("\0")[:-1] if found else []
