"""Putting the unpushed commits on top of a rewritten history, without what the rewrite removed."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from cortex_git.index.view import View
from cortex_git.notes.conflicts import lines
from cortex_git.notes.merge import is_text, merge
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.operations.sync.removed_text import Removed, lines_of
from cortex_git.operations.sync.sides import File, Sides
from cortex_git.storage.git import history, trailers
from cortex_git.storage.git.process import raw, text
from cortex_git.storage.git.refs import BACKUPS
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.store import Store


def replay_unpushed(
    store: Store, head: str, tip: str, known: Collection[str], view: View
) -> tuple[str, list[str]]:
    """Replay onto `tip` what the `known` tips of the remote never had. Returns the last commit, and notices.

    A ref keeps the old commits, and the notices name each file of which something was left out.
    """
    repository, merger, removed = store.repository, Merger(store, view), Removed(store, head, known, tip)
    sieve = _Sieve(removed)
    unpushed = history.graph(store.git, [head], [tip, *known])
    if not repository.entry(tip, CONFIG_FILE):
        config = {CONFIG_FILE: repository.entry(head, CONFIG_FILE)}
        tip = repository.commit([tip], config, Message("Make this folder a cortex base", "user")).id
    for commit, *parents in unpushed:
        sieve.has_withheld = False
        # A merge's own changes come about again as its parents are replayed.
        if len(parents) < 2 and (entries := merger.entries(min(parents, default=None), tip, commit, sieve)):
            message = removed.erased(repository.stored_commit(commit).message).decode(errors="replace")
            # Its words and trailers may name what is gone.
            if sieve.has_withheld:
                said = trailers.parse(message)
                times = {path: time for path, time in said.times.items() if path in entries}
                nodes = {path: node for path, node in said.nodes.items() if entries.get(path)}
                said = said._replace(text="Replay a change", times=times, nodes=nodes)
                message = trailers.render(said) if said.created_by else said.text
            tip = repository.copy_commit(commit, tip, entries, trailers.mark_replayed(message))
    backup = f"{BACKUPS}before-replay-{head[:10]}"
    repository.set_ref(backup, head)
    return tip, [
        *merger.disputed.values(),
        *(
            f"text of {path} was left out, since the rewrite removed it or what it changed"
            for path in sorted({*sieve.withheld, *_diminished(store, removed, head, tip)})
        ),
        f"took the remote's history; `git log -p {backup}` has the old one, on this machine only",
    ]


def _diminished(store: Store, removed: Removed, old: str, new: str) -> Iterator[str]:
    """Yield the files that hold something in the `old` commit that neither the `new` one nor its history has."""
    read = store.repository.read
    moves = [
        move for move in store.repository.moves(old, new) if move.is_regular and move.path != CONFIG_FILE
    ]
    arrived = {move.new.blob for move in moves if move.new}
    lost = {
        move.path: lines_of(read(move.old.blob))
        for move in moves
        if move.old and move.old.blob not in removed.kept and move.old.blob not in arrived
    }
    missing = removed.not_kept(set().union(*lost.values()))
    for blob in arrived if missing else ():
        missing -= lines_of(read(blob))
    yield from (path for path, rows in lost.items() if not rows or rows & missing)


class _Sieve:
    """Gives a local change as it would have been made to a file that never held the removed text.

    `withheld` has the paths of which it left something out, and `has_withheld` is set whenever it drops lines.
    """

    def __init__(self, removed: Removed) -> None:
        self._removed = removed
        self._dropped_files: set[str] = set()
        self.withheld: set[str] = set()
        self.has_withheld = False

    def __call__(
        self, sides: Sides, base: File | None, changed: File | None, remote: File | None
    ) -> tuple[File | None, File | None]:
        if base and changed and base[1:] == changed[1:]:
            return base, changed
        if base and base.path in self._dropped_files:
            self._drop(changed)
            # Whatever the remote has at that path is another file.
            return (None, None) if remote else (base, None)
        if not (changed and changed.is_regular):
            return base, changed
        origin = base or changed
        if (
            remote is None
            and origin.entry.blob in self._removed.blobs
            and (base or sides.read(changed).strip())
        ):
            self._drop(changed)
            return base, None
        self._dropped_files.discard(changed.path)
        if (erased := self._erased(sides, changed)) != changed:
            self.withheld.add(changed.path)
        base, changed = base and self._erased(sides, base), erased
        if not (base and base.is_regular and is_text(data := sides.read(changed))):
            return base, changed
        theirs = sides.read(remote) if remote and remote.is_regular else b""
        before = lines(sides.read(base))
        if not (gone := lines_of(sides.read(base)) & self._removed.lines - lines_of(theirs)):
            return base, changed
        kept, rewordings = _without_rewordings(before, lines(data), gone)
        if rewordings:
            self._withhold(changed.path)
            # A later commit has these lines in its base, and may reword them again.
            self._removed.lines |= lines_of(b"".join(rewordings))
        # Where the change stays clear of the removed lines, the merge itself takes them out.
        elif remote and not merge(b"".join(before), theirs, data).conflict:
            return base, changed

        def without(file: File, rows: list[bytes]) -> File:
            return sides.holding(file, b"".join(row for row in rows if row.strip() not in gone))

        return without(base, before), without(changed, kept)

    def _drop(self, file: File | None) -> None:
        """Leave a file out, and the later changes to it, until another takes its path."""
        if file:
            self._dropped_files.add(file.path)
            self._withhold(file.path)

    def _withhold(self, path: str) -> None:
        self.withheld.add(path)
        self.has_withheld = True

    def _erased(self, sides: Sides, file: File) -> File:
        if file.is_regular and is_text(data := sides.read(file)):
            file = sides.holding(file, self._removed.erased(data))
        return file._replace(path=text(self._removed.erased(raw(file.path))))


def _without_rewordings(
    before: list[bytes], after: list[bytes], gone: set[bytes]
) -> tuple[list[bytes], list[bytes]]:
    """Part the lines `after` a change into those that stay, and those that it put in place of a line in `gone`."""
    kept, rewordings = list[bytes](), list[bytes]()
    matcher = SequenceMatcher(None, [*map(bytes.strip, before)], [*map(bytes.strip, after)], autojunk=False)
    for kind, start, end, first, last in matcher.get_opcodes():
        old, new = before[start:end], after[first:last]
        pairs = [([a], [b]) for a, b in zip(old, new, strict=True)] if len(old) == len(new) else [(old, new)]
        for was, now in pairs:
            is_reworded = kind == "replace" and any(row.strip() in gone for row in was)
            kept += was if is_reworded else now
            rewordings += now if is_reworded else []
    return kept, rewordings
