"""What a rewrite took out of a history, worked out from the old commits that this clone still has."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from cortex_git.notes.merge import is_text
from cortex_git.notes.spellings import SHORTEST, WORD
from cortex_git.storage.git import diffs, history
from cortex_git.storage.git.process import raw
from cortex_git.store import Store

_WORD = WORD.encode()


class Removed:
    """The `blobs` and `lines` that the remote's `old` tips reach, and the history of `new` has no longer."""

    def __init__(self, store: Store, head: str, old: Collection[str], new: str) -> None:
        self._store = store
        repository = store.repository
        trees = [f"{commit}^{{tree}}" for commit in (new, *history.merge_bases(store.git, head, new))]
        self.kept = repository.blobs_reached([new], old) | repository.blobs_reached(trees, [])
        self.blobs = repository.blobs_reached(old, [new]) - self.kept
        self.lines = self.not_kept({line for blob in self.blobs for line in lines_of(repository.read(blob))})
        # Each text that a purge replaced, and the word that stands for it.
        self._purged: dict[bytes, bytes] = {}
        self._find_purged(list(self._redacted(old, new)))

    def not_kept(self, lines: set[bytes]) -> set[bytes]:
        """Return those of these results of `lines_of` that are nowhere in the new history."""
        lines = set(lines)
        for blob in self.kept if lines else ():
            lines -= lines_of(self._store.repository.read(blob))
        return lines

    def erased(self, data: bytes) -> bytes:
        """Return the bytes as a purge of text would have left them."""
        for secret, word in self._purged.items():
            data = data.replace(secret, word)
        return data

    def _redacted(self, old: Collection[str], new: str) -> Iterator[tuple[bytes, bytes]]:
        """Yield each path and file that a purge changed, as it was and as it is."""
        read, originals = self._store.repository.read, self._written(old, [new])
        for dates, files in self._written([new], old).items():
            before = originals.get(dates, {})
            for path, blobs in files.items():
                was = [path] if path in before else []
                if not was and WORD in path:
                    was = [each for each in before.keys() - files.keys() if _gap(raw(each), raw(path))]
                    yield from ((raw(each), raw(path)) for each in was)
                if sources := [blob for each in was for blob in before[each] & self.blobs]:
                    redacted = [data for data in map(read, blobs) if _WORD in data]
                    yield from ((read(blob), data) for data in redacted for blob in sources)

    def _written(
        self, tips: Iterable[str], known: Iterable[str]
    ) -> dict[tuple[int, int], dict[str, set[str]]]:
        """Return the blobs that commits gave each path, by the commits' dates, which a purge leaves as they are."""
        git = self._store.git
        commits = history.graph(git, tips, known)
        dates = {each.id: (each.time(None), each.committed) for each in history.read(git, "", commits)}
        written: dict[tuple[int, int], dict[str, set[str]]] = {}
        for commit, change in diffs.read(git, commits):
            if change.new and change.is_regular:
                written.setdefault(dates[commit], {}).setdefault(change.path, set()).add(change.new)
        return written

    def _find_purged(self, pairs: list[tuple[bytes, bytes]]) -> None:
        """Work out the purged texts from pairs of old and new bytes.

        A purge does not say what it erased. A text counts if replacing it turns an old file or line into the new.
        """
        while pairs := [(was, now) for was, now in ((self.erased(a), b) for a, b in pairs) if was != now]:
            found: dict[bytes, bytes] = {}
            for was, now in pairs:
                before, after = was.split(b"\n"), now.split(b"\n")
                by_line = map(_gap, before, after) if len(before) == len(after) else ()
                found.update([whole] if (whole := _gap(was, now)) else filter(None, by_line))
            # What the new history still holds was not purged.
            for data in map(self._store.repository.read, self.kept if found else ()):
                found = {secret: word for secret, word in found.items() if secret not in data}
            least = {
                secret for secret in found if not any(each in secret for each in found.keys() - {secret})
            }
            if least <= self._purged.keys():
                return
            self._purged |= {secret: found[secret] for secret in sorted(least)}


def _gap(old: bytes, new: bytes) -> tuple[bytes, bytes] | None:
    """Return the one text and word for which `old.replace(text, word)` is `new`, if there are such."""
    for word in sorted({_WORD, *re.findall(_WORD + rb"[0-9]{1,3}", new)}):
        if (count := new.count(word) - old.count(word)) > 0:
            starts = (match.start() for match in re.finditer(word, new))
            start = next(start for start in starts if not old.startswith(word, start))
            secret = old[start : start + max((len(old) - len(new)) // count + len(word), 0)]
            if len(secret) >= SHORTEST and old.replace(secret, word) == new:
                return secret, word
    return None


def lines_of(data: bytes) -> set[bytes]:
    """Return a text's lines, stripped, without the rules and fences that every note has."""
    rows = data.split(b"\n") if is_text(data) else ()
    return {line.strip() for line in rows if line.strip(b" \t\r-=`~*#>|")}
