"""Turns one node's events into its numbered versions, and the stretches in which it read as a blend.

1. Each event gets the instant at which it took effect: its due time, but later than every event that it
   descends from. Events that landed together share one instant.
2. In that order, each event that changes the node's path, bytes or existence is the next version.
3. The "heads" are the events so far that no other descends from. While there are several that differ, two
   machines have changed the node and not yet synced, and the node reads as their blend.
"""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cortex_git.index.ancestry import Ancestry
from cortex_git.when import FOREVER


class Step(NamedTuple):
    """An event, with its commit's times as HEAD has them.

    `time`, `depth` and `commit` order events alike on every clone. `due` is when its commit took effect.
    `batch` is 0, unless it landed, was applied or was imported:
    events with the same `due` and `batch` then took effect at once.
    """

    seq: int
    event: int
    time: int
    depth: int
    commit: str
    path: str
    note: int
    live: int
    base: int | None
    joined: int | None
    own_id: str | None
    due: int
    batch: int
    recorded: int
    imported: int
    unsure_until: int | None

    def landed_with(self, other: Step) -> bool:
        return self.batch != 0 and (self.batch, self.due) == (other.batch, other.due)


class Blend(NamedTuple):
    """A stretch of time in which a node read as the merge of the events `heads`."""

    start: int
    end: int
    heads: tuple[int, ...]


@dataclass(slots=True)
class Version:
    """A step that changed the node, from `start` until the next one did.

    `made_from` is the position in the list of the version that it changed. `changes` has each instant, from
    `start` on, at which the node began to read as a blend of some heads, or with no heads as this version.
    """

    step: Step
    start: int
    made_from: int | None
    end: int = FOREVER
    changes: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)

    def blends(self) -> list[Blend]:
        """Return the stretches, from `start` on and without gaps, that come before the node reads as this version."""
        changes = [(self.start, ()), *self.changes]
        ends = [*(start for start, _ in self.changes), self.end]
        found = [
            Blend(start, end, heads) for (start, heads), end in zip(changes, ends, strict=True) if start < end
        ]
        # The present is always HEAD's own file.
        while found and (not found[-1].heads or found[-1].end == FOREVER):
            found.pop()
        return [each._replace(heads=each.heads or (self.step.event,)) for each in found]


def versions(
    steps: Iterable[Step], ancestry: Callable[[int], Ancestry], resumed: int | None = None
) -> list[Version]:
    """Return a node's versions, oldest first. `ancestry` looks a commit up.

    With `resumed`, the steps are only the node's last ones, and the first is a version that starts at that instant.
    """

    def descends(step: Step, other: Step) -> bool:
        return step.base == other.event or other.seq in ancestry(step.seq)

    found: list[Version] = []
    positions: dict[int | None, int] = {}
    heads: list[Step] = []
    blended: tuple[int, ...] = ()
    state, start, last = None, -FOREVER if resumed is None else resumed - 1, None
    for instant, _, _, _, _, _, step in _in_order(steps, descends):
        if len(heads) == 1 and step.base == heads[0].event:
            heads = []
        else:
            heads = [head for head in heads if not descends(step, head)]
        # A lineage that ends by joining another leaves the node as it is.
        new_state = state
        if not step.joined:
            heads.append(step)
            new_state = _state(step)
        differ = len(heads) > 1 and len(set(map(_state, heads))) > 1
        new_blend = tuple(head.event for head in heads) if differ else ()
        is_version = new_state != state or (resumed is not None and not found)
        if is_version or new_blend != blended:
            start = max(instant, start if last and step.landed_with(last) else start + 1)
            last = step
            if is_version:
                if found:
                    found[-1].end = start
                # A lineage that was joined in a merge can be a node of its own again, without its base.
                made_from = positions.get(step.base, len(found) - 1) if step.base and found else None
                found.append(Version(step, start, made_from))
                blended = ()
            if new_blend != blended:
                found[-1].changes.append((start, new_blend))
            state, blended = new_state, new_blend
        if found:
            positions[step.event] = len(found) - 1
    return found


def _state(step: Step) -> tuple[str, int] | None:
    return (step.path, step.note) if step.live else None


class _Timed(NamedTuple):
    """A step with the instant at which it took effect. The fields between the two break ties."""

    instant: int
    batch: int
    time: int
    depth: int
    commit: str
    path: str
    step: Step


def _in_order(steps: Iterable[Step], descends: Callable[[Step, Step], bool]) -> list[_Timed]:
    """Return each step with the instant at which it took effect, earliest first."""
    timed: list[_Timed] = []
    # Commits are numbered parents first, so a step's ancestors have their instants before it does.
    for step in sorted(steps):
        instant = step.due
        for earlier in reversed(timed):
            if earlier.instant < instant:
                break
            if descends(step, earlier.step):
                instant = earlier.instant if step.landed_with(earlier.step) else earlier.instant + 1
                break
        entry = _Timed(instant, step.batch, step.time, step.depth, step.commit, step.path, step)
        if timed and instant <= timed[-1].instant:
            insort(timed, entry)
        else:
            timed.append(entry)
    return timed
