"""Which state of the base is being read: the present, an instant, a commit, all time, or what was true.

Each kind knows which events it holds, which content tables have their text, and when two of its kind are the same.
To add a kind, subclass `Moment`, and teach `View.moment` to make it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable

from cortex_git import when
from cortex_git.errors import InvalidTime
from cortex_git.index import commits
from cortex_git.index.ancestry import Ancestry
from cortex_git.index.schema import CURRENT, EVER_HELD, Database, held_at
from cortex_git.storage.git import history
from cortex_git.storage.git.process import Git
from cortex_git.when import FOREVER


class Moment(ABC):
    """A state of the base. As a string it is in a form that can be typed again."""

    # The prefix of the content tables that hold its words, tags and links.
    content_tables = "past"
    # No version that took effect after this instant belongs to it.
    until = FOREVER - 1

    @abstractmethod
    def events_sql(self, db: Database) -> str:
        """Return SQL that selects the `event` of each version that exists in this state."""

    @abstractmethod
    def holds(self, event: str) -> str:
        """Return SQL for whether one event exists in this state, which costs a look-up or two.

        `event` is SQL for its id. It must name its table, by an alias other than `v`.
        """

    @abstractmethod
    def event_of(self, lineage: str) -> str:
        """Return SQL to join, which gives the event `held` that a row of `lineages` has in this state, if any.

        `lineage` is that row's alias.
        """

    def of_nodes(self, nodes: str) -> str:
        """Return SQL that selects the `event`s in this state of the nodes that the SQL `nodes` selects."""
        return f"""
            SELECT DISTINCT held.id AS event FROM lineages l CROSS JOIN {self.event_of("l")}
            WHERE l.id IN ({nodes} UNION SELECT lineage FROM events WHERE joined IS NOT NULL) AND +l.node IN ({nodes})
        """

    def among(self, db: Database, events: Iterable[int]) -> list[int]:
        """Return those of these events that exist in this state."""
        return db.numbers("m.event", f"({listed(set(events))}) m WHERE {self.holds('m.event')}")

    def cache_key(self, db: Database) -> Hashable:
        """Return a value that is equal for moments with the same events, while the index does not change."""
        return str(self)

    def reached(self, db: Database) -> Ancestry:
        """Return the commits that its history comes from."""
        return commits.reached(db)


class OnTimeline(Moment):
    """A state that is a condition on the `versions` table, and so lies in HEAD's history."""

    # SQL for whether the version `v` exists in this state.
    holds_sql: str

    def events_sql(self, db: Database) -> str:
        return f"SELECT event FROM versions v WHERE {self.holds_sql}"

    def holds(self, event: str) -> str:
        return f"EXISTS (SELECT 1 FROM versions v WHERE v.event = {event} AND {self.holds_sql})"

    def event_of(self, lineage: str) -> str:
        return f"versions v ON v.node = {lineage}.node AND {self.holds_sql} CROSS JOIN events held ON held.id = v.event"


class Present(OnTimeline):
    """The files as they are now, hand edits included."""

    content_tables = "today"
    holds_sql = CURRENT

    def __str__(self) -> str:
        return "now"


class AllTime(OnTimeline):
    """Every version that has ever held. It is the only state in which a node has several."""

    content_tables = "ever"
    holds_sql = EVER_HELD

    def __str__(self) -> str:
        return "all time"


class Instant(OnTimeline):
    """What the base said at one time, in microseconds since 1970."""

    def __init__(self, time: int) -> None:
        self.until = int(time)
        self.holds_sql = held_at(self.until)

    def events_sql(self, db: Database) -> str:
        # The plain comparison lets SQLite read only a range of the index on time.
        return f"{super().events_sql(db)} AND v.valid_from <= {self.until}"

    def cache_key(self, db: Database) -> int:
        """Return when the state began that held at this instant, so each reading of "3 days ago" has one key."""
        sql = """
            SELECT max(
                coalesce((SELECT max(valid_from) FROM versions WHERE valid_from <= ?2), ?1),
                coalesce((SELECT max(valid_until) FROM versions WHERE heads IS NOT NULL AND valid_until <= ?2), ?1)
            )
        """
        return int(db.value(sql, -FOREVER, self.until))

    def __str__(self) -> str:
        return when.local(self.until, seconds=self.until % 60_000_000 not in (0, 59_999_999))


class AtCommit(Moment):
    """Exactly one commit's tree. It may be on a branch that HEAD does not reach."""

    def __init__(self, commit: str, ancestry: Ancestry) -> None:
        self.commit = commit
        self.ancestry = ancestry
        self._events_sql: str | None = None

    def events_sql(self, db: Database) -> str:
        if self._events_sql is None:
            self._events_sql = listed(db.numbers("held.id", f"lineages l CROSS JOIN {self.event_of('l')}"))
        return self._events_sql

    def holds(self, event: str) -> str:
        return f"EXISTS (SELECT 1 FROM events one WHERE one.id = {event} AND {self._is_last('one')})"

    def event_of(self, lineage: str) -> str:
        return f"""
            events held ON held.lineage = {lineage}.id AND held.time = (
                SELECT time FROM events WHERE lineage = {lineage}.id AND {self.ancestry.holds("+seq")} AND NOT kind
                ORDER BY time DESC LIMIT 1
            ) AND {self._is_last("held")}
        """

    def _is_last(self, event: str) -> str:
        """Return SQL for whether a row of `events` is alive, and its lineage's last among the commit's ancestors."""
        # Only parallel branches can give a lineage two events at one time.
        order = "((SELECT oid FROM commits WHERE seq = {0}.seq), {0}.id)".format
        return f"""
            {self.ancestry.holds(f"+{event}.seq")} AND NOT {event}.kind AND {event}.live AND NOT EXISTS (
                SELECT 1 FROM events later WHERE later.lineage = {event}.lineage AND later.time >= {event}.time
                AND later.id != {event}.id AND {self.ancestry.holds("+later.seq")} AND NOT later.kind
                AND (later.time > {event}.time OR {order("later")} > {order(event)})
            )
        """

    def cache_key(self, db: Database) -> str:
        return self.commit

    def reached(self, db: Database) -> Ancestry:
        return self.ancestry

    def __str__(self) -> str:
        return f"commit {self.commit[:10]}"


class TrueAt(Moment):
    """What was true at an `instant`, going by the versions that the base had at the moment `known`.

    It is the moment `held`, without the events in `hidden` and with those in `shown`. `truth.py` works them out.
    """

    def __init__(
        self,
        known: Moment,
        held: Moment,
        instant: int,
        hidden: Collection[int] = (),
        shown: Collection[int] = (),
    ) -> None:
        self.known = known
        self.held = held
        self.instant = instant
        self.hidden = frozenset(hidden)
        self.shown = frozenset(shown)
        self.until = known.until
        if not self.shown:
            self.content_tables = held.content_tables

    def events_sql(self, db: Database) -> str:
        kept = f"SELECT event FROM ({self.held.events_sql(db)}) WHERE event NOT IN ({listed(self.hidden)})"
        return f"{kept} UNION ALL {listed(self.shown)}"

    def holds(self, event: str) -> str:
        kept = f"+{event} NOT IN ({listed(self.hidden)}) AND {self.held.holds(event)}"
        return f"({kept} OR +{event} IN ({listed(self.shown)}))"

    def event_of(self, lineage: str) -> str:
        return f"""
            events held ON held.id IN (
                SELECT held.id FROM (SELECT 1) CROSS JOIN {self.held.event_of(lineage)}
                WHERE +held.id NOT IN ({listed(self.hidden)})
                UNION ALL SELECT event FROM versions WHERE node = {lineage}.node AND +event IN ({listed(self.shown)})
            )
        """

    def cache_key(self, db: Database) -> Hashable:
        return self.held.cache_key(db), self.hidden, self.shown

    def reached(self, db: Database) -> Ancestry:
        return self.known.reached(db)

    def __str__(self) -> str:
        return f"what was true on {Instant(self.instant)}"


PRESENT = Present()
ALL_TIME = AllTime()


def parse_moment(git: Git, at: when.When | None, *, start: bool = False) -> Present | Instant | str:
    """Read what a person typed. Returns the present, the end (or `start`) of a period, or a commit's id."""
    if at is None or (isinstance(at, str) and at.strip().lower() == "now"):
        return PRESENT
    # A small number is a year, and not a second of 1970.
    if period := when.parse(str(at) if type(at) is int and 1000 <= at <= 9999 else at):
        return Instant(period.start if start else period.end)
    if commit := history.resolve(git, str(at).strip()):
        return commit
    raise InvalidTime(
        f'"{at}" is no time, commit or tag',
        'try 2024-01-15, "2024-01-15 09:30", "3 days ago" or "last month"',
    )


def describe_moment(git: Git, at: when.When | None, *, start: bool = False) -> str:
    """Return the instant or commit that a typed time means, without asking the index."""
    found = parse_moment(git, at, start=start)
    return str(AtCommit(found, Ancestry()) if isinstance(found, str) else found)


def listed(events: Iterable[int]) -> str:
    """Return SQL that selects each of these numbers as an `event`."""
    return f"SELECT value AS event FROM json_each('{sorted(events)}')"
