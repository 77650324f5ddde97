"""Putting the unpushed commits on top of a rewritten history, without what the rewrite removed."""

from __future__ import annotations

from collections.abc import Collection
from difflib import get_close_matches

from cortex_git.index.view import View
from cortex_git.notes.conflicts import lines
from cortex_git.notes.merge import is_text, merge
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.operations.sync.removed_text import Removed
from cortex_git.operations.sync.sides import File, Sides
from cortex_git.storage.git import history, trailers
from cortex_git.storage.git.process import raw, text
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import CONFIG_FILE
from cortex_git.store import Store


def replay_unpushed(
    store: Store, head: str, tip: str, known: Collection[str], view: View
) -> tuple[str, list[str]]:
    """Replay onto `tip` what the `known` tips of the remote never had. Gives the last commit, and notices."""
    repository, merger, removed = store.repository, Merger(store, view), Removed(store, known, tip)
    sieve = _Sieve(removed)
    unpushed = history.graph(store.git, [head], [tip, *known])
    if not repository.entry(tip, CONFIG_FILE):
        config = {CONFIG_FILE: repository.entry(head, CONFIG_FILE)}
        tip = repository.commit([tip], config, Message("Make this folder a cortex base", "user")).id
    for commit, *parents in unpushed:
        # A merge's own changes come about again as its parents are replayed.
        if len(parents) < 2 and (entries := merger.entries(min(parents, default=None), tip, commit, sieve)):
            original = repository.stored_commit(commit).message
            message = original.decode(errors="replace")
            said = trailers.parse(message)
            if removed.is_named(original):
                times = {path: time for path, time in said.times.items() if path in entries}
                said = said._replace(text="Replay a change", times=times, nodes={})
                message = trailers.render(said) if said.created_by else said.text
            tip = repository.copy_commit(commit, tip, entries, trailers.mark_replayed(message))
    notices = [*merger.disputed.values(), f"took the remote's history; this branch was at {head[:10]} before"]
    if sieve.withheld:
        backup = f"refs/cortex/before-replay-{head[:10]}"
        repository.set_ref(backup, head)
        notices += (
            f"your change to {path} held what the rewrite removed, and that part was left out; "
            f"`git log -p {backup}` has it, on this machine only"
            for path in sorted(sieve.withheld)
        )
    return tip, notices


class _Sieve:
    """Gives a local change as it would have been made to a file that never held the removed text."""

    def __init__(self, removed: Removed) -> None:
        self._removed = removed
        self.withheld: set[str] = set()

    def __call__(
        self, sides: Sides, base: File | None, changed: File | None, remote: File | None
    ) -> tuple[File | None, File | None]:
        if not (changed and changed.is_regular) or (base and base[1:] == changed[1:]):
            return base, changed
        origin = base or changed
        is_lost = origin.entry.blob in self._removed.blobs or (base and base.path in self.withheld)
        if remote is None and is_lost:
            self.withheld.add(changed.path)
            return base, None
        base, changed = base and self._erased(sides, base), self._erased(sides, changed)
        data = sides.read(changed)
        if not is_text(data):
            return base, changed
        before, after = lines(sides.read(base)) if base and base.is_regular else [], lines(data)
        old, new = set(before), set(after)
        gone = {line for line in old if line.strip() in self._removed.lines or self._removed.is_copied(line)}
        reworded = [text(line) for line in gone - new]
        tainted = {
            line
            for line in new - old
            if self._removed.is_copied(line) or get_close_matches(text(line), reworded, 1, 0.5)
        }
        if tainted:
            self.withheld.add(changed.path)
            # A later commit has these lines in its base, and may reword them again.
            self._removed.lines.update(line.strip() for line in tainted)
        # Where the change stays clear of the removed lines, the merge itself takes them out.
        is_clear = remote and remote.is_regular and not (tainted or reworded)
        if remote and is_clear and not merge(b"".join(before), sides.read(remote), data).conflict:
            return base, changed

        def without(file: File, rows: list[bytes]) -> File:
            return sides.holding(file, b"".join(r for r in rows if r not in gone and r not in tainted))

        return base and (without(base, before) if before else base), without(changed, after)

    def _erased(self, sides: Sides, file: File) -> File:
        if file.is_regular:
            file = sides.holding(file, self._removed.erased(sides.read(file)))
        return file._replace(path=text(self._removed.erased(raw(file.path))))
