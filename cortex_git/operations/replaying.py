"""Putting the unpushed commits on top of a rewritten history, without what the rewrite removed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import get_close_matches

import pygit2

from cortex_git.index.view import View
from cortex_git.notes.conflicts import lines
from cortex_git.notes.merge import is_text, merge
from cortex_git.operations.merging import File, Merger
from cortex_git.storage import history, trailers
from cortex_git.storage.git import text
from cortex_git.store import Store

# Shorter lines and plainer words than these turn up in new notes by chance, and are no sign of a copy.
_LONG_LINE = 24
_WORD = re.compile(rb"[\w-]{6,}")
_KEY_LIKE = re.compile(rb"(?=.*[0-9])(?=.*[A-Za-z]{2})|.{16}|[A-Z_-]{8}")


class Replay:
    """Text counts as removed if only the commits that the remote dropped have it."""

    def __init__(self, store: Store, head: str, tip: str, known: Collection[str]) -> None:
        self._store = store
        self._head, self._tip, self._known = head, tip, known
        self._blobs = self._objects(known, [tip])
        self._lines = set(self._lines_of(self._blobs))
        self._words = {word for line in self._lines for word in _WORD.findall(line) if _KEY_LIKE.match(word)}
        kept = self._objects([tip], known) | self._objects([f"{tip}^{{tree}}"], [])
        self._blobs -= kept
        for line in self._lines_of(kept):
            self._lines.discard(line)
            self._words.difference_update(_WORD.findall(line))
        self._withheld: set[str] = set()

    def run(self, view: View) -> tuple[str, list[str]]:
        """The last of the replayed commits, and what the user should be told."""
        repository, tip = self._store.repository, self._tip
        merger = self._merger = Merger(self._store, view)
        for commit, *parents in history.graph(self._store.git, self._head, [tip, *self._known]):
            # A merge's own changes come about again as its parents are replayed.
            if len(parents) < 2 and (
                entries := merger.entries(next(iter(parents), None), tip, commit, self._sieve)
            ):
                old = repository.libgit2[commit].peel(pygit2.Commit)
                made = repository.commit([tip], entries, trailers.Message("", "merge")).id
                message = old.raw_message.decode(errors="replace")
                if self._words.intersection(_WORD.findall(old.raw_message)):
                    message = "Replay a change\n\n" + message.rstrip().rpartition("\n\n")[2] + "\n"
                tip = str(repository.libgit2.amend_commit(made, None, author=old.author, message=message))
        notices = list(merger.disputed.values())
        if self._withheld:
            backup = f"refs/cortex/before-replay-{self._head[:10]}"
            repository.libgit2.references.create(backup, self._head, force=True)
            notices += (
                f"your change to {path} held what the rewrite removed, and that part was left out; "
                f"`git log -p {backup}` has it, on this machine only"
                for path in sorted(self._withheld)
            )
        return tip, notices

    def _sieve(
        self, base: File | None, changed: File | None, remote: File | None
    ) -> tuple[File | None, File | None]:
        """A local change, as it would have been made to a file that never held the removed text."""
        if not (changed and changed.is_regular) or (base and base[1:] == changed[1:]):
            return base, changed
        is_gone = base is not None and remote is None
        if (is_gone and base and (base.entry.blob in self._blobs or base.path in self._withheld)) or (
            base is None and changed.entry.blob in self._blobs
        ):
            self._withheld.add(changed.path)
            return base, None
        data = self._merger.read(changed)
        if not is_text(data):
            return base, changed
        before, after = lines(self._merger.read(base)) if base and base.is_regular else [], lines(data)
        old, new = set(before), set(after)
        removed = {line for line in old if line.strip() in self._lines or self._is_copied(line)}
        reworded = [text(line) for line in removed - new]
        tainted = {
            line
            for line in new - old
            if self._is_copied(line) or (reworded and get_close_matches(text(line), reworded, 1, 0.5))
        }
        if tainted:
            self._withheld.add(changed.path)
            # A later commit has these lines in its base, and may reword them again.
            self._lines.update(line.strip() for line in tainted)
        if not (unwanted := removed | tainted):
            return base, changed
        # Where the change stays clear of the removed lines, the merge itself takes them out.
        is_clear = remote and remote.is_regular and not (tainted or reworded)
        if remote and is_clear and not merge(b"".join(before), self._merger.read(remote), data).conflict:
            return base, changed

        def without(file: File, rows: list[bytes]) -> File:
            return self._merger.holding(file, b"".join(row for row in rows if row not in unwanted))

        return base and without(base, before), without(changed, after)

    def _is_copied(self, line: bytes) -> bool:
        line = line.strip()
        return (len(line) >= _LONG_LINE and line in self._lines) or not self._words.isdisjoint(
            _WORD.findall(line)
        )

    def _objects(self, tips: Iterable[str], known: Iterable[str]) -> set[str]:
        """The blobs that `tips` reach and `known` commits do not."""
        wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)])
        listing = self._store.git.run(
            "rev-list", "--ignore-missing", "--objects", "--no-object-names", "--stdin", stdin=wanted.encode()
        )
        git = self._store.repository.libgit2
        return {name for name in listing.decode().split() if isinstance(git[name], pygit2.Blob)}

    def _lines_of(self, blobs: Iterable[str]) -> Iterator[bytes]:
        for data in filter(is_text, map(self._store.repository.read, blobs)):
            # Rules and fences have no letters, and every note has them.
            yield from (line.strip() for line in data.split(b"\n") if line.strip(b" \t\r-=`~*#>|"))
