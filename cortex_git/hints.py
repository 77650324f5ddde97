"""Advice that names a next step as data, so that each face can word it, and the phrases that notices share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self


class Command(NamedTuple):
    """A step to take: a command, with the node and version that it is for and any other words on its line."""

    name: str
    words: str = ""
    node: str | None = None
    version: int | None = None

    def __str__(self) -> str:
        version = "" if self.version is None else f"--version {self.version}"
        return f"`{' '.join(filter(None, ['cortex', self.name, self.node, version, self.words]))}`"


class CommandLineOnly(NamedTuple):
    """Words that mean something only on the command line, such as the name of an option."""

    text: str

    def __str__(self) -> str:
        return self.text


Step = Command | CommandLineOnly


class Hint(str):
    """Text and steps. As a string it has the command line's wording, and `worded` gives any other."""

    parts: tuple[str | Step, ...]

    def __new__(cls, *parts: str | Step) -> Self:
        hint = super().__new__(cls, "".join(map(str, parts)))
        hint.parts = parts
        return hint


def worded(advice: str, word: Callable[[Step], str]) -> str:
    """Return a hint or a notice with each of its steps in the wording that `word` gives it."""
    if not isinstance(advice, Hint):
        return advice
    return "".join(worded(part, word) if isinstance(part, str) else word(part) for part in advice.parts)


def listed(names: Sequence[str], most: int = 8) -> str:
    """Return the first `most` names and a count of the rest, as in "a.md, b.md and 3 more"."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 node" or "1,200 nodes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
