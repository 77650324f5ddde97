"""Which of a source's versions the base lacks, and may take without overwriting a change of its own."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from cortex_git.index import lineages, names, queries
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import key
from cortex_git.notes.spellings import WORD
from cortex_git.notes.splice import fields
from cortex_git.operations.export.format import TWIN
from cortex_git.operations.importer.staging import StagedVersion, Staging
from cortex_git.reports import Remark
from cortex_git.storage.git import trailers
from cortex_git.storage.git.history import IMPORT_RUN_PREFIX
from cortex_git.storage.git.repository import Repository
from cortex_git.when import FOREVER


class Arrival(NamedTuple):
    """Versions to add, each after its time, to the node whose latest version is `last` or to a new one.

    `source_path` is where the source had the node before them.
    """

    versions: list[tuple[int, StagedVersion]]
    last: Row | None = None
    source_path: str | None = None


class Matcher:
    """Pairs a source's nodes with the base's. `skipped`, `present` and `kept` are as in `ImportReport`."""

    def __init__(self, view: View, repository: Repository, staging: Staging, now: int) -> None:
        self._repository = repository
        self._view = view
        self._staging = staging
        self._now = now
        self._shared_ids = staging.shared_ids()
        self._claimed: set[int] = set()
        self._event_log = view.event_log()
        self._reached = view.reached
        self.kept: list[Remark] = []
        self.skipped = staging.skipped
        self.present = 0

    def arrival(self, given: Sequence[StagedVersion]) -> Arrival | None:
        """Return those of a node's versions that the base should take, or None if there are none."""
        dated = self.whole(given).versions
        self.skipped += len(given) - len(dated)
        if not (versions := [version for _, version in dated]):
            return None
        if not (local := self._local(versions)):
            return Arrival(dated)
        matches = _matches(dated, local)
        first, final, last = versions[0].state, versions[-1], local[-1]
        item = f"{last.path} ({last.id})"
        # A file is dated by a guess, so only a row's time can show that it is about something else.
        is_stated = first.time is not None and first.time <= self._now and not (first.snapshot and first.path)
        is_alike = last.derived_id == first.lineage or first.path == last.path or first.title == last.title
        if not matches and (is_stated or not is_alike or not any(map(_is_imported, local))):
            self.kept.append(
                Remark(item, f'it has the id of the source\'s "{final.state.title}", which was left out')
            )
            return None
        known = max(matches, default=-1) + 1
        new = dated[known:]
        theirs = [row for row in local if _is_imported(row) or row.number in matches.values()][-1]
        undone = _blob(last) != _blob(theirs) and all(map(self._is_undo, local[theirs.number :]))
        is_current = _blob(last if undone else theirs) == final.blob
        # An older copy of a source is no news, but a row that was changed in place is.
        is_older = not final.state.snapshot or _is_superseded(local, matches.get(known - 1), theirs)
        if not new and not is_current and (undone or not is_older):
            new = [(self._now, final)]
        self.present += len(dated) - len(new)
        if new and self._repeats(new[0][1], last, is_matched=last.number in matches.values()):
            new, self.present = new[1:], self.present + 1
        if not new:
            return None
        if not undone and (_blob(last) != _blob(theirs) or last.commit is None):
            self.kept.append(Remark(item, "it was changed here, so the source's changes to it were left out"))
            return None
        if self._was_purged(theirs, new):
            self.kept.append(Remark(item, "a text was purged from it here, which the source may still hold"))
            return None
        tip = self._event_log.latest(last.node, self._reached)
        time, raised = max(last.valid_from, tip.time if tip else 0), []
        for wanted, version in new:
            # A file that changed keeps its `created` date, which says nothing of the change.
            in_place = version.state.snapshot and version.state.created_by == "migration"
            time = max(self._now if in_place or wanted == self._now else wanted, time + 1)
            raised.append((time, version))
        return Arrival(raised, last, versions[max(known - 1, 0)].state.path)

    def _is_undo(self, row: Row) -> bool:
        if row.commit is None:
            return False
        message = self._repository.stored_commit(row.commit).message
        return trailers.parse(message.decode(errors="replace")).undoes

    def _was_purged(self, imported: Row, new: Sequence[tuple[int, StagedVersion]]) -> bool:
        """Whether what came in has a purge's word more often than a version that would follow it."""
        word = WORD.encode()
        count = self._view.data(imported).count(word) if imported.live else 0
        return count > 0 and any(
            each.blob and self._staging.data(each.row).count(word) < count for _, each in new
        )

    def _repeats(self, version: StagedVersion, last: Row, *, is_matched: bool) -> bool:
        """Whether `last` is this version. A row that came in while it was current had further columns and links."""
        if is_matched or version.state.path or version.state.snapshot or not (version.blob and last.live):
            return version.blob == _blob(last) and version.state.path in (None, last.path)
        theirs, ours = self._staging.data(version.row), self._view.data(last)
        same_content = theirs[parse(theirs).body_start :] == ours[last.body_start :]
        return same_content and fields(theirs).items() <= fields(ours).items()

    def whole(self, given: Sequence[StagedVersion]) -> Arrival:
        """Return the versions that change something, as those of a new node."""
        versions: list[StagedVersion] = []
        for version in given:
            before = versions[-1] if versions else None
            same_place = before is None or version.blob is None or version.state.path == before.state.path
            if version.blob != (before and before.blob) or not same_place:
                versions.append(version)
        return Arrival(list(zip(self._times(versions), versions, strict=True)) if versions else [])

    def _times(self, versions: Sequence[StagedVersion]) -> list[int]:
        """Return rising times, none in the future. A version without one stands just before the next that has one."""
        stated = [version.state.time for version in versions]
        item = f"node {versions[-1].state.id or versions[-1].state.path!r}"
        known = [time for time in stated if time is not None]
        if any(time > self._now for time in known):
            self._staging.adjust(item, "a time in the future became the time of the import")
        if any(later < earlier for earlier, later in pairwise(known)):
            self._staging.adjust(
                item, "a version dated before the one that it follows was moved to just after it"
            )
        times, following = [], self._now + 1
        for time in reversed(stated):
            following = following - 1 if time is None else min(time, self._now)
            times.append(following)
        times.reverse()
        for index in range(1, len(times)):
            times[index] = max(times[index], times[index - 1] + 1)
        return times

    def _local(self, versions: Sequence[StagedVersion]) -> list[Row]:
        """Return the history of the base's node that these versions belong to, if it has one."""
        view, final = self._view, versions[-1]
        state = final.state
        same = lineages.nodes_with_id(view, state.lineage, derived=True)
        nodes = [*same, *lineages.nodes_with_id(view, key(state.id or ""))]
        if TWIN in state.lineage:
            nodes += lineages.nodes_with_id(view, state.lineage.partition(TWIN)[0])
        if state.snapshot and state.path:
            nodes += [row.node for row in names.at_path(view, state.path)]
        theirs = {(each.state.time, each.state.path, each.blob) for each in versions}
        found = []
        for node in (node for node in dict.fromkeys(nodes) if node not in self._claimed):
            if rows := queries.history(view, node, FOREVER)[::-1]:
                shared = sum((row.valid_from, row.path, _blob(row)) in theirs for row in rows)
                has_id = rows[-1].id == state.id and state.id not in self._shared_ids
                if (
                    node in same
                    or (has_id and (rows[-1].live or state.path is None))
                    or (
                        state.snapshot
                        and any((row.path, row.blob) == (state.path, final.blob) for row in rows)
                    )
                    or (shared and rows[0].derived_id == state.lineage.partition(TWIN)[0])
                ):
                    found.append((shared, rows))
        if not found:
            return []
        rows = max(found, key=lambda each: each[0])[1]
        self._claimed.add(rows[0].node)
        return rows


def _matches(dated: Sequence[tuple[int, StagedVersion]], local: Sequence[Row]) -> dict[int, int]:
    """Return the local version's number for each of the source's that the base has: by its time, or else its bytes."""
    # Versions that landed together share a time, which names the first of them.
    by_time = {row.valid_from: row.number for row in reversed(local)}
    by_blob: dict[str | None, list[int]] = {}
    for row in local:
        if row.live or _is_imported(row):
            by_blob.setdefault(_blob(row), []).append(row.number)
    found: dict[int, int] = {}
    reached = 0
    for index, (time, version) in enumerate(dated):
        same = by_blob.get(version.blob, [])
        number = by_time.get(version.state.written(time), 0)
        if number <= reached and (position := bisect_left(same, reached + 1)) < len(same):
            number = same[position]
        if number > reached:
            found[index] = reached = number
    return found


def _is_superseded(local: Sequence[Row], matched: int | None, theirs: Row) -> bool:
    """Whether a later import brought a version with a time of its own, which this source does not have."""
    later = local[matched : theirs.number] if matched else []
    return any(_is_imported(row) and row.valid_from < row.committed for row in later)


def _is_imported(row: Row) -> bool:
    return (row.run or "").startswith(IMPORT_RUN_PREFIX)


def _blob(version: Row | StagedVersion) -> str | None:
    return version.blob if isinstance(version, StagedVersion) or version.live else None
