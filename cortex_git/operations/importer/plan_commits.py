"""Plans an import's commits: a path, a branch and a commit for each arriving version."""

from __future__ import annotations

import posixpath
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from itertools import count, groupby
from typing import NamedTuple

from cortex_git.index import names
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.notes.paths import free_path, key
from cortex_git.operations.importer.match import Arrival
from cortex_git.operations.importer.staging import StagedVersion, Staging
from cortex_git.operations.placing import is_taken, new_path
from cortex_git.store import Store
from cortex_git.when import FOREVER

# A commit costs as much as the folders that it touches, so past so many versions they share a few.
_SEPARATE = 2000
_COMMITS = 100
_COMMIT_FILES = 2000
# Git searches a folder from its start for each file that it adds.
_FOLDER_FILES = 2000

# An instant, and then the order of what happens in it. Versions with one tick go into one commit.
Tick = tuple[int, int, int]
_ALWAYS, _NEVER = (-FOREVER, 0, 0), (FOREVER, 0, 0)


class PlannedVersion(NamedTuple):
    """One version to write. It leaves the path `old`, and with no `blob` it is a deletion."""

    row: int
    lineage: str
    time: int
    path: str
    old: str | None
    blob: str | None
    restores: bool


class _Stay(NamedTuple):
    """A node's time at one path."""

    path: str
    start: Tick
    end: Tick


class CommitPlan:
    """A git tree cannot hold two files at one path. So when two nodes had the same path at the same time, one is
    written on a side branch that is merged at the end. Branch 0 is the base's own.
    """

    def __init__(self, store: Store, view: View, staging: Staging, dirty: Collection[str]) -> None:
        self._store = store
        self._view = view
        self._staging = staging
        self._dirty = dirty
        self._stays: dict[str, list[tuple[_Stay, int]]] = {}
        self._vacated: dict[str, Tick] = {}
        self._names: set[str] = set()
        self._folders = Counter[str]()
        self.nodes = self.versions = self.links = 0
        staging.connection.executescript(
            """
            DROP TABLE IF EXISTS steps;
            CREATE TABLE steps (
                row INTEGER PRIMARY KEY, lineage, time, path, old, blob, restores, rank, tie, branch, final, batch
            );
            CREATE INDEX steps_by_lineage ON steps (lineage, time);
            """
        )

    def vacates(self, arrival: Arrival) -> bool:
        """Whether a node of the base leaves its path. All that do must be known before another takes one."""
        assert arrival.last is not None
        if not arrival.last.live:
            return True
        for path, (time, version) in zip(self._wanted(arrival), arrival.versions, strict=True):
            if path != arrival.last.path:
                self._vacated[arrival.last.path] = _tick(time, version)
                return True
        return False

    def add(self, arrival: Arrival) -> None:
        """Place a node. Those that the base has must come first, since they cannot leave branch 0."""
        last = arrival.last
        here = last.path if last and last.live else None
        ticks = [_tick(time, version) for time, version in arrival.versions]
        wanted = zip([here, *self._wanted(arrival)], [_ALWAYS, *ticks], strict=True)
        runs = [next(group) for _, group in groupby(wanted, lambda each: each[0])]
        ends = [start for _, start in runs[1:]] + [_NEVER]
        stays = [_Stay(path, start, end) for (path, start), end in zip(runs, ends, strict=True) if path]
        beside = cache(lambda path: self._beside(path, arrival))
        stays = [
            stay._replace(path=beside(stay.path)) if self._is_closed(stay, last) else stay for stay in stays
        ]
        branch = 0 if last else next(branch for branch in count() if self._fits(stays, branch))
        if branch:
            # Another branch starts from HEAD, where a file that branch 0 moves away is still in the way.
            stays = [
                each._replace(path=beside(each.path)) if each.path in self._vacated else each
                for each in stays
            ]
        for stay in stays:
            self._stays.setdefault(stay.path, []).append((stay, branch))
            self._names.add(key(stay.path))
        lineage = last.derived_id if last else arrival.versions[0][1].state.lineage
        arrives = {stay.start: stay.path for stay in stays}
        for (time, version), tick in zip(arrival.versions, ticks, strict=True):
            path = arrives.get(tick, here or "")
            # A node that returns counts as restored by itself, whatever else its commit does.
            step = PlannedVersion(
                version.row, lineage, time, path, here, version.blob, bool(here and version.state.restores)
            )
            self._staging.connection.execute(
                "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                (*step, *tick[1:], branch, tick == ticks[-1]),
            )
            here = path if version.blob else None
        self.nodes += 1
        self.versions += len(ticks)
        self.links += arrival.versions[-1][1].state.links

    def _wanted(self, arrival: Arrival) -> list[str | None]:
        """Return each version's path if nothing is in the way. A node of the base moves only with the source's."""
        last = arrival.last
        home, source = (last.path, arrival.source_path) if last else (None, None)
        paths: list[str | None] = []
        for _, version in arrival.versions:
            if version.blob and version.state.path not in (None, source):
                home = source = version.state.path
            home = home or self._new_path(arrival)
            paths.append(home if version.blob else None)
        return paths

    def _new_path(self, arrival: Arrival) -> str:
        state = arrival.versions[-1][1].state
        node_id, time = state.id or state.lineage, max(arrival.versions[0][0], 0)
        path = new_path(self._view, self._store, state.title or node_id, node_id, None, time)
        folder, name = posixpath.split(path)
        if part := self._folders[folder] // _FOLDER_FILES:
            path = posixpath.join(folder, str(part + 1), name)
        self._folders[folder] += 1
        return self._suffixed(path, node_id) if key(path) in self._names else path

    def _suffixed(self, path: str, node_id: str) -> str:
        return free_path(
            path, node_id, lambda each: key(each) in self._names or is_taken(self._view, self._store, each)
        )

    def _beside(self, path: str, arrival: Arrival) -> str:
        state = arrival.versions[-1][1].state
        free = self._suffixed(path, state.id or state.lineage)
        self._staging.adjust(path, f"that path is taken, so it is at {free}")
        return free

    def _is_closed(self, stay: _Stay, last: Row | None) -> bool:
        """Whether no branch can give a node this path for this time."""
        path, start, end = stay
        if start == _ALWAYS:
            return False
        if end == _NEVER and any(other.end == _NEVER for other, _ in self._stays.get(path, ())):
            return True
        if last and not self._fits([stay], 0):
            return True
        if path in self._vacated:
            return start < self._vacated[path]
        if holders := names.at_path(self._view, path):
            return any(row.path not in self._vacated for row in holders)
        return path in self._dirty or is_taken(self._view, self._store, path)

    def _fits(self, stays: Collection[_Stay], branch: int) -> bool:
        return not any(
            its_branch == branch and other.start < stay.end and stay.start < other.end
            for stay in stays
            for other, its_branch in self._stays.get(stay.path, ())
        )

    def finish(self) -> None:
        """Group the steps into commits, in order of time as far as each node and each path needs."""
        self._stays, self._names = {}, set()
        db = self._staging.connection
        size = 1 if self.versions <= _SEPARATE else min(self.versions // _COMMITS, _COMMIT_FILES)
        sizes: list[int] = []
        for (branch,) in db.execute("SELECT DISTINCT branch FROM steps ORDER BY branch").fetchall():
            touched: dict[str, int] = {}
            # The commits that have room, for each writer or each of the source's commits.
            waiting: dict[tuple[str, str | None], list[int]] = {}
            rows = db.execute(
                'SELECT s.time, rank, tie, created_by, "commit", row, s.lineage, s.path, coalesce(old, s.path) '
                "FROM steps s CROSS JOIN states USING (row) WHERE branch = ? ORDER BY 1, 2, 3, 4, 5",
                (branch,),
            )
            for (*_, writer, commit), group in groupby(rows, lambda row: row[:5]):
                together = list(group)
                keys = [name for row in together for name in row[6:]]
                batches = waiting.setdefault((writer, commit), [])
                position = bisect_right(batches, max(touched.get(name, -1) for name in keys))
                if position == len(batches):
                    batches.append(len(sizes))
                    sizes.append(0)
                batch = batches[position]
                sizes[batch] += len(together)
                if sizes[batch] >= (_COMMIT_FILES if commit else size):
                    del batches[position]
                touched.update(dict.fromkeys(keys, batch))
                db.executemany(
                    "UPDATE steps SET batch = ? WHERE row = ?", ((batch, row[5]) for row in together)
                )

    def paths(self) -> Iterator[str]:
        """Yield every path that is written or left."""
        sql = "SELECT path FROM steps UNION SELECT old FROM steps WHERE old IS NOT NULL"
        return (path for (path,) in self._staging.connection.execute(sql))

    def rows(self) -> Iterator[int]:
        """Yield the staged rows whose bytes are written, node by node. The newest is read most, so it comes first."""
        sql = "SELECT row FROM steps WHERE blob IS NOT NULL ORDER BY lineage DESC, time DESC"
        return (row for (row,) in self._staging.connection.execute(sql))

    def commits(self) -> Iterator[tuple[int, list[PlannedVersion]]]:
        """Yield each commit's branch and steps, branch by branch."""
        rows = self._staging.connection.execute(
            f"SELECT batch, branch, {', '.join(PlannedVersion._fields)} FROM steps ORDER BY batch, row"
        )
        for (_, branch), group in groupby(rows, key=lambda row: row[:2]):
            yield branch, [PlannedVersion._make(row[2:]) for row in group]

    def survivors(self, branch: int) -> list[PlannedVersion]:
        """Return the last steps of the nodes that a branch leaves alive."""
        sql = f"SELECT {', '.join(PlannedVersion._fields)} FROM steps WHERE branch = ? AND final AND blob IS NOT NULL"
        return list(map(PlannedVersion._make, self._staging.connection.execute(sql, (branch,))))

    def expected(self, lineage: str, time: int) -> tuple[str, str | None, str] | None:
        """Return the path, blob and writer that a node's version at this time should have."""
        found: tuple[str, str | None, str] | None = self._staging.connection.execute(
            "SELECT s.path, s.blob, created_by FROM steps s CROSS JOIN states USING (row) "
            "WHERE s.lineage = ? AND s.time = ?",
            (lineage, time),
        ).fetchone()
        return found


def _tick(time: int, version: StagedVersion) -> Tick:
    """Return a version's place in the order of commits.

    What was one commit happens at once, so files can swap. Otherwise a deletion makes room first.
    """
    if commit := version.state.commit:
        return time, 0, zlib.crc32(commit.encode())
    return time, int(version.blob is not None), version.row
