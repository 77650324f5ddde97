"""Decides which lineage each file of a commit continues. Only the commit's ancestors count, so all clones agree.

A "tip" is a lineage's last event in one parent of the commit. A file "claims" the lineage that it continues. The
rules are in `IdentityMatcher._match`, in the order that docs/format.md gives them. A file that no rule matches
begins a new lineage, and a lineage that no file claims is deleted.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from itertools import product, takewhile
from operator import eq

from cortex_git.index.ancestry import Ancestry
from cortex_git.index.event_log import Content, Event, EventLog
from cortex_git.index.schema import ID, PATH
from cortex_git.notes.paths import ID_LETTERS, is_mdx
from cortex_git.notes.similarity import similar_pairs
from cortex_git.notes.targets import folder_of
from cortex_git.storage.git.history import Commit

_EMPTY_BLOBS = (
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)
# More nodes than this with one id come from a template, and are not compared pair by pair.
_MOST_COPIES = 100

# A rule pairs a file with a parent's file that has the same key. A false key pairs with nothing.
Rule = Callable[[str, Content], Hashable]


def _unchanged(path: str, content: Content) -> Hashable:
    return path, content.blob


def _keeps_id(path: str, content: Content) -> Hashable:
    return content.own_id and (path, content.own_id)


def _id_and_bytes(path: str, content: Content) -> Hashable:
    return content.own_id and content.blob


def _id(path: str, content: Content) -> Hashable:
    return content.own_id


def _path(path: str, content: Content) -> Hashable:
    return path


def _name_and_bytes(path: str, content: Content) -> Hashable:
    return content.blob not in _EMPTY_BLOBS and (path.rpartition("/")[2], content.blob)


def _bytes(path: str, content: Content) -> Hashable:
    return content.blob not in _EMPTY_BLOBS and content.blob


def _compatible(one: Content, other: Content) -> bool:
    """Whether two files could be one node: they do not carry different ids."""
    return not (one.own_id and other.own_id) or one.own_id == other.own_id


def _by_own_id(tips: Sequence[Event]) -> dict[Hashable, list[Event]]:
    carriers: dict[Hashable, list[Event]] = {}
    for tip in tips:
        carriers.setdefault(tip.content.own_id, []).append(tip)
    return carriers


def _shared_folders(one: str, other: str) -> int:
    """Count the folders, from the top, that two paths both lie in. Being in the very same one counts once more."""
    first, second = ([*path.split("/")[:-1], ""] for path in (one, other))
    return sum(takewhile(bool, map(eq, first, second)))


class IdentityMatcher:
    """Matches one commit's files with the lineages of its parents. `run` adds the events that follow from that."""

    def __init__(self, event_log: EventLog, commit: Commit, seq: int, parents: Sequence[Ancestry]) -> None:
        self._event_log = event_log
        self._commit = commit
        self._seq = seq
        self._parents = parents or [Ancestry()]
        self._before = reduce(Ancestry.__or__, self._parents)
        # The files in question, the lineages that each continues, and those lineages' state in each parent.
        self._files = {path: event_log.content(blob) for path, blob in commit.files.items() if blob}
        self._claims: dict[str, list[int]] = {}
        self._taken: set[int] = set()
        self._newborn: set[str] = set()
        self._tips: dict[int, list[Event | None]] = {}

    def run(self) -> None:
        self._gather()
        self._claim_edits()
        if len(self._claims) < len(self._files) or len(self._parents) > 1:
            fresh, superseded = self._candidates()
            self._follow_trailers()
            self._match(fresh + superseded)
            if len(self._parents) > 1:
                self._join(fresh)
        self._emit()

    def _gather(self) -> None:
        """Collect the files to match and their candidate tips: what differs from the first parent, and what the
        others changed.
        """
        first = self._parents[0]
        paths = set(self._commit.files)
        if len(self._parents) > 1:
            for lineage in self._event_log.touched(self._before - first):
                self._tips[lineage] = tips = [self._event_log.latest(lineage, each) for each in self._parents]
                paths.update(tip.path for tip in tips if tip and tip.live)
        for path in paths:
            for tip in self._event_log.named(PATH, path, first):
                if tip.live and tip.path == path:
                    self._tips.setdefault(tip.lineage, [tip])
                    if path not in self._commit.files:
                        self._files[path] = tip.content

    def _claim_edits(self) -> None:
        """A short cut for the usual commit, in which no node goes: a file that keeps its path and id continues its
        lineage.
        """
        if len(self._parents) == 1 and not self._commit.message.nodes and all(self._commit.files.values()):
            for lineage, (tip,) in self._tips.items():
                if tip and tip.content.own_id == self._files[tip.path].own_id:
                    self._claim(tip.path, lineage)

    def _candidates(self) -> tuple[list[Event], list[Event]]:
        """Return the unclaimed living tips, oldest first, in two lists: those that no other parent has changed
        since, and the rest.
        """
        fresh, superseded = set[Event](), set[Event]()
        for tips in self._tips.values():
            for tip in tips:
                if tip and tip.live and tip.lineage not in self._taken:
                    sides = zip(tips, self._parents, strict=False)
                    is_old = len(tips) > 1 and any(other != tip and tip.seq in side for other, side in sides)
                    (superseded if is_old else fresh).add(tip)

        def in_order(tips: set[Event]) -> list[Event]:
            return sorted(tips, key=lambda tip: (tip.arrived, tip.path, tip.time, tip.commit))

        return in_order(fresh), in_order(superseded)

    def _follow_trailers(self) -> None:
        """Obey the `Cortex-Node` trailers: each gives a file the lineage with that derived id if it is free, or
        begins one with it.
        """
        for path, derived_id in sorted(self._commit.message.nodes.items()):
            if path not in self._files:
                continue
            named = self._event_log.named(ID, derived_id, self._before)
            tips = [tip for tip in named if self._event_log.derived_id(tip.lineage) == derived_id]
            free = [tip for tip in tips if not (tip.joined or tip.lineage in self._taken)]
            # Two branches can each have begun a node at one path in one second.
            if free := [tip for tip in free if tip.lineage in self._tips or not tip.live]:
                self._claim_known(
                    path, max(free, key=lambda tip: (tip.path == path, tip.time, tip.commit)).lineage
                )
            elif not tips and derived_id not in self._newborn:
                self._newborn.add(derived_id)
                self._claims[path] = []

    def _claim_known(self, path: str, lineage: int) -> None:
        self._tips[lineage] = [self._event_log.latest(lineage, each) for each in self._parents]
        self._claim(path, lineage)

    def _match(self, tips: Sequence[Event]) -> None:
        """Apply the rules, the strongest first. Each sees only the files and tips that the earlier ones left."""
        self._pair(tips, _unchanged)
        self._hand_over(tips)
        self._pair(tips, _keeps_id)
        self._tell_copies_apart(tips)
        self._pair(tips, _id_and_bytes, _id)
        self._revive(ID)
        self._pair(tips, _path, _name_and_bytes, _bytes)
        self._pair_similar([tip for tip in tips if tip.lineage not in self._taken], self._open_files())
        self._part_from_mdx()
        self._revive(PATH)

    def _part_from_mdx(self) -> None:
        """Let no markdown file continue a node that began as `.mdx` and still is, unless a trailer says so.

        Such pages were not always nodes, so the markdown file has a derived id of its own, which must not change.
        """
        for path, lineages in list(self._claims.items()):
            if len(lineages) != 1 or is_mdx(path) or path in self._commit.message.nodes:
                continue
            (lineage,) = lineages
            if is_mdx(self._latest(lineage).path) and is_mdx(self._event_log.birth(lineage).path):
                del self._claims[path]
                self._taken.remove(lineage)

    def _hand_over(self, tips: Sequence[Event]) -> None:
        """Treat `cp old new`, and a later commit that removes `old` and changes `new`, as a rename.

        The copy must have no past of its own. If the original's id also turns up at a new path, the file that
        is most like the original continues it, unless the copy was its exact twin in the same folder.
        """
        if len(tips) < 2 or len(self._parents) > 1 or all(tip.path in self._files for tip in tips):
            return
        carriers = _by_own_id(tips)
        for own_id, paths in self._by_key(self._open_files(), _id).items():
            if len(group := {tip.path: tip for tip in carriers.get(own_id, [])}) < 2:
                continue
            eldest = min(group.values(), key=lambda tip: self._event_log.birth(tip.lineage))
            copy = group.get(paths[-1])
            if copy and copy.id == copy.lineage and eldest.path not in self._files:
                is_twin = (folder_of(copy.path), copy.content) == (folder_of(eldest.path), eldest.content)
                rivals = [] if is_twin else [path for path in reversed(paths) if path not in group]
                # Notes that merely came from one template share an id too, but not their text.
                self._pair_similar([eldest], [*rivals, copy.path])

    def _tell_copies_apart(self, tips: Sequence[Event]) -> None:
        """When several nodes with one id move at once, give each the file nearest to its own."""
        carriers = _by_own_id([tip for tip in tips if tip.lineage not in self._taken])
        for own_id, paths in self._by_key(self._open_files(), _id).items():
            # With more files than nodes, the choice would decide which file is new, and so its derived id.
            if len(group := carriers.get(own_id, [])) > 1 and len(paths) <= len(group) <= _MOST_COPIES:
                pairs = product(group, reversed(paths))
                for tip, path in sorted(pairs, key=lambda pair: self._likeness(*pair), reverse=True):
                    if tip.lineage not in self._taken and path not in self._claims:
                        self._claim(path, tip.lineage)

    def _likeness(self, tip: Event, path: str) -> tuple[bool, int, bool]:
        """How much a file looks like a node's next: by its bytes, then its folders, then its name."""
        old, new = tip.path.split("/"), path.split("/")
        return tip.content.blob == self._files[path].blob, _shared_folders(tip.path, path), old[-1] == new[-1]

    def _open_files(self) -> list[str]:
        """Return the paths that have claimed no lineage yet."""
        return sorted(path for path in self._files if path not in self._claims)

    def _claim(self, path: str, lineage: int) -> None:
        self._claims.setdefault(path, []).append(lineage)
        self._taken.add(lineage)

    def _by_key(self, paths: Sequence[str], rule: Rule) -> Mapping[Hashable, list[str]]:
        """Group paths by a rule's key. Each list is in reverse order, so that `pop` gives the first path."""
        grouped: dict[Hashable, list[str]] = {}
        for path in reversed(paths):
            if found := rule(path, self._files[path]):
                grouped.setdefault(found, []).append(path)
        return grouped

    def _pair(self, tips: Sequence[Event], *rules: Rule) -> None:
        """For each rule in turn, let each open file claim the first free tip that has the same key."""
        for rule in rules:
            if not tips or len(self._claims) == len(self._files):
                return
            waiting = self._by_key(self._open_files(), rule)
            for tip in tips:
                if tip.lineage not in self._taken and (paths := waiting.get(rule(tip.path, tip.content))):
                    self._claim(paths.pop(), tip.lineage)

    def _pair_similar(self, vanished: Sequence[Event], paths: Sequence[str]) -> None:
        """Let each of these paths claim the vanished file that is most like it, if they share at least half."""
        if not vanished or not paths:
            return
        old = [data or b"" for data in self._event_log.read_blobs([tip.content.blob for tip in vanished])]
        new = [data or b"" for data in self._event_log.read_blobs([self._files[path].blob for path in paths])]
        for before, after in similar_pairs(old, new):
            tip, path = vanished[before], paths[after]
            free = tip.lineage not in self._taken and path not in self._claims
            if free and _compatible(tip.content, self._files[path]):
                self._claim(path, tip.lineage)

    def _revive(self, kind: int) -> None:
        """Let an open file continue a deleted node that had its id (`kind` is ID) or its path (PATH)."""
        for path in self._open_files():
            content = self._files[path]
            if not (name := content.own_id if kind == ID else path):
                continue
            if not (tips := self._event_log.named(kind, name, self._before)):
                continue
            tips = [tip for tip in tips if (tip.content.own_id if kind == ID else tip.path) == name]
            dead = [tip for tip in tips if not (tip.live or tip.joined or tip.lineage in self._taken)]
            dead = [tip for tip in dead if _compatible(tip.content, content)]
            close = [tip for tip in dead if tip.path == path or tip.content.blob == content.blob]
            # While a living node carries the id too, a file with it is more likely a copy of that one.
            if choices := close if any(tip.live for tip in tips) else close or dead:
                tip = max(
                    choices,
                    key=lambda tip: (
                        tip.path == path,
                        _shared_folders(tip.path, path),
                        tip.time,
                        tip.commit,
                        tip.path,
                    ),
                )
                self._claim_known(path, tip.lineage)

    def _join(self, fresh: Sequence[Event]) -> None:
        """In a merge, let an unclaimed lineage join another in its file, as when two machines each created that
        file.

        Lineages that some parent held as two files stay apart.
        """

        def sides(lineage: int) -> set[int]:
            return {side for side, tip in enumerate(self._tips[lineage]) if tip and tip.live}

        for rule in (_path, _id, _bytes):
            if left := [tip for tip in fresh if tip.lineage not in self._taken]:
                meeting = self._by_key(sorted(self._claims), rule)
                for tip in left:
                    for path in reversed(meeting.get(rule(tip.path, tip.content), ())):
                        apart = any(sides(tip.lineage) & sides(other) for other in self._claims[path])
                        if tip.lineage not in self._taken and not apart:
                            self._claim(path, tip.lineage)

    def _emit(self) -> None:
        """Add the events: one for each file that is new or changed, and one for each lineage that lost its file."""
        for path in sorted(self._files):
            if lineages := self._claims.get(path):
                self._continue(path, lineages)
            else:
                derived_id = self._derive_id(path) if lineages is None else self._commit.message.nodes[path]
                self._event_log.begin(derived_id, self._event(None, path, self._files[path], None))
        for lineage in self._tips.keys() - self._taken:
            if (base := self._latest(lineage)).live:
                self._event_log.add(self._ending(base), "deleted", base)

    def _continue(self, path: str, lineages: list[int]) -> None:
        """Add the event for a file that continues these lineages, unless it is unchanged. The eldest goes on, and
        the others join it.
        """
        keeper, *others = sorted(lineages, key=self._event_log.birth) if len(lineages) > 1 else lineages
        base = max(map(self._latest, lineages)) if others else self._latest(keeper)
        content = self._files[path]
        if base.content.blob == content.blob and base.path == path and base.live and not others:
            return
        for other in others:
            self._event_log.add(
                self._ending(last := self._latest(other))._replace(joined=keeper), "merged", last
            )
        if len(self._parents) > 1:
            change = "merged"
        elif not base.live or self._commit.message.restores:
            change = "restored"
        else:
            change = "updated" if base.path == path else "renamed"
        self._event_log.add(self._event(keeper, path, content, base), change, base)

    def _latest(self, lineage: int) -> Event:
        return max(filter(None, self._tips[lineage]))

    def _event(self, lineage: int | None, path: str, content: Content, base: Event | None) -> Event:
        """Build the event that puts `content` at `path`, after `base`. With no `lineage` it begins one."""
        # A hand edit is dated by its file, but a rename by when it was noticed, which is the commit's own time.
        noticed = base is not None and base.live and base.path != path and not self._commit.id
        written = self._commit.time(None if noticed else path)
        time = max(written, base.time + 1) if base else written
        arrived = base.arrived if base and base.live and base.path == path else time
        number = self._event_log.new_id()
        return Event(
            time,
            self._commit.id,
            number,
            lineage or number,
            self._seq,
            path,
            True,
            arrived,
            None,
            content,
            written if written != time else None,
        )

    def _ending(self, base: Event) -> Event:
        return self._event(base.lineage, base.path, base.content, base)._replace(live=False)

    def _derive_id(self, path: str) -> str:
        """Return the id of a lineage that begins at this path in this commit. The formula is part of format 1."""
        seed = f"{path}\0{self._commit.claimed_time(path)}".encode()
        while True:
            seed = hashlib.sha256(seed).digest()
            derived = ID_LETTERS[seed[0] % len(ID_LETTERS)] + seed.hex()[2:11]
            # Git's clock is coarse enough for two nodes to begin at one path in one second.
            if not any(
                self._event_log.birth(tip.lineage).path == path
                for tip in self._event_log.named(ID, derived, self._before)
            ):
                return derived
