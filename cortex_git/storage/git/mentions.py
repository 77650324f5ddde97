"""Finds files that git tracks, by their text on disk or by their names."""

from __future__ import annotations

from collections.abc import Iterable

from cortex_git.storage.git.process import Git


def files_ending(git: Git, endings: tuple[str, ...], folder: str) -> list[str]:
    """Return each tracked file in a folder ("" for all) whose name has one of these endings, in any letter case."""
    paths = git.entries("ls-files", "-z", "--", folder or ".")
    return [path for path in paths if path.lower().endswith(endings)]


def files_with(git: Git, texts: Iterable[str], folder: str) -> list[str]:
    """Return each tracked text file in a folder ("" for all) that holds one of the texts, in any letter case."""
    patterns = [part for each in texts for part in ("-e", each)]
    found = git.ask("grep", "-lzIiF", "--no-color", "--no-recurse-submodules", *patterns, "--", folder or ".")
    return found.split("\0")[:-1] if found else []
