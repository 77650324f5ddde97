"""What a rewrite took out of a history, worked out from the old commits that this clone still has."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from cortex_git.notes.merge import is_text
from cortex_git.notes.spellings import WORD
from cortex_git.store import Store

# Shorter lines and plainer words than these turn up in new notes by chance, and are no sign of a copy.
_LONG_LINE = 24
_KEY_LIKE = re.compile(rb"(?=.{6})(?=.*[0-9])(?=.*[A-Za-z]{2})|.{16}|[A-Z_-]{8}")
_WORDS = re.compile(rb"[\w\x80-\xff-]{4,}")
_ERASED = re.compile(re.escape(WORD.encode()) + rb"[0-9]*")


class Removed:
    """The `blobs`, `lines` and words that the `old` tips reach, and the history of `new` has no longer."""

    def __init__(self, store: Store, old: Collection[str], new: str) -> None:
        self._store = store
        rewritten = store.repository.blobs_reached([new], old)
        kept = rewritten | store.repository.blobs_reached([f"{new}^{{tree}}"], [])
        self.blobs = store.repository.blobs_reached(old, [new]) - kept
        self.lines = set(self._lines(self.blobs))
        self._words = {word for line in self.lines for word in _WORDS.findall(line)}
        for line in self._lines(kept):
            self.lines.discard(line)
            self._words.difference_update(_WORDS.findall(line))
        self._keys = set(filter(_KEY_LIKE.match, self._words))
        self._secrets: list[bytes] = []
        self._find_secrets({line for line in self._lines(rewritten) if _ERASED.search(line)})

    def erased(self, data: bytes) -> bytes:
        """The bytes as a purge of text would have left them."""
        for secret in self._secrets:
            data = data.replace(secret, WORD.encode())
        return data

    def is_copied(self, line: bytes) -> bool:
        """Whether a line repeats more of the removed text than chance would."""
        line = line.strip()
        return (len(line) >= _LONG_LINE and line in self.lines) or bool(self._keys & {*_WORDS.findall(line)})

    def is_named(self, message: bytes) -> bool:
        return not self._words.isdisjoint(_WORDS.findall(message)) or self.erased(message) != message

    def _find_secrets(self, unexplained: set[bytes]) -> None:
        """A purge does not say what it erased, but a line from before it shows what stood in each gap."""
        while unexplained:
            line = max(unexplained, key=lambda line: (len(line), line))
            unexplained.remove(line)
            start, *rest = map(re.escape, _ERASED.split(line))
            pattern = re.compile(start + b"(.{4,})" + rb"(?:\1)".join(rest))
            if found := [match[1] for match in map(pattern.fullmatch, self.lines) if match]:
                self._secrets.append(min(found, key=lambda text: (len(text), text)))
                unexplained -= set(map(self.erased, self.lines))

    def _lines(self, blobs: Iterable[str]) -> Iterator[bytes]:
        for data in filter(is_text, map(self._store.repository.read, blobs)):
            # Rules and fences have no letters, and every note has them.
            yield from (line.strip() for line in data.split(b"\n") if line.strip(b" \t\r-=`~*#>|"))
