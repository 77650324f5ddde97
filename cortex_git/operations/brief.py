"""`brief`: what an agent should know of a base before it starts, within a budget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from cortex_git import limits, when
from cortex_git.errors import InvalidInput
from cortex_git.index import changes, fields, filters, overview, queries, truth
from cortex_git.index.filters import Filters
from cortex_git.index.moment import PRESENT
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.operations.proposals.review import open_proposals, standing_rejections
from cortex_git.reports import Briefing, Pinned, RecentChange, Waiting
from cortex_git.store import Store

Item = TypeVar("Item")

# Each list may take so much of the budget before the pinned notes have had theirs.
_SHARE = 0.07
_RECENT_SHARE = 0.16
_RECENT = 10
_VERSIONS_READ = 60
_REJECTION_DAYS = 14
_LABEL = 80
_REASON = 200
# A pinned note is cut no shorter than this. Those for which there is then no room are only counted.
_SHORTEST = 120
_CUT = "\n[cut: read the node for the rest]"


class _Part:
    """Some of a briefing: a heading, and as many items after it as there was room for."""

    def __init__(self) -> None:
        self.text = ""

    def fill(
        self, heading: str, items: Sequence[Item], word: Callable[[Item], str], joint: str, room: float
    ) -> list[Item]:
        """Set the text to the first items that fit in `room` characters, and return those."""
        words: list[str] = []
        self.text = ""
        for item in items:
            rest = len(items) - len(words) - 1
            more = [f"and {rest:,} more"] if rest else []
            text = f"\n{heading}{joint.join([*words, word(item), *more])}"
            if len(text) > room:
                break
            self.text = text
            words.append(word(item))
        return list(items[: len(words)])


def brief(store: Store, *, budget: int = limits.BUDGET_CHARACTERS) -> Briefing:
    """The pinned notes, the base's folders and tags, its last changes, and what is in conflict or waits for review.

    Its `text` has at most `budget` characters, and its parts hold what that text does.
    """
    if not isinstance(budget, int) or budget < 1:
        raise InvalidInput(f"a budget cannot be {budget!r}", "give a number of characters, such as 4000")
    return store.read(lambda view: _briefing(store, view, budget))


def _briefing(store: Store, view: View, budget: int) -> Briefing:
    own, count, moment = store.restrictions.propose, view.count(), PRESENT
    opening = f"{count:,} node{'s' * (count != 1)} in memory."[:budget]
    parts = {name: _Part() for name in ("folders", "tags", "conflicts", "proposals", "rejections", "recent")}
    pinned_part = _Part()

    def left(share: float = 1) -> float:
        used = len(opening) + sum(len(part.text) for part in (*parts.values(), pinned_part))
        return min(budget - used, budget * share)

    since = when.to_datetime(when.now() - _REJECTION_DAYS * 86_400_000_000)
    rejected = [each for each in standing_rejections(store, view, own) if each.time > since] if own else []
    rejections = parts["rejections"].fill(
        "Rejected: ", rejected, lambda each: _short(str(each), _REASON), "; ", left(2 * _SHARE)
    )
    conflicts = parts["conflicts"].fill(
        "In conflict: ", queries.conflicted_paths(view), _short, ", ", left(_SHARE)
    )
    # What another's proposal says does not count yet, so not even its titles are given.
    waiting = [Waiting(*each[:4]) for each in open_proposals(store, view)]
    proposals = parts["proposals"].fill(
        "Proposals that wait for review: ",
        waiting,
        lambda each: f"{_short(each.name)}{' (yours)' * (each.name == own)} with {each.nodes:,}",
        ", ",
        left(_SHARE),
    )
    all_folders = list(overview.folder_counts(view, moment).items())
    folders = parts["folders"].fill("Folders: ", all_folders, _counted, ", ", left(_SHARE))
    tags = parts["tags"].fill("Tags: ", filters.tag_counts(view, moment), _counted, ", ", left(_SHARE))

    latest = _latest(view)
    parts["recent"].fill("\nChanged lately:\n", latest, _change_line, "\n", left(_RECENT_SHARE))
    notes = _pinned(view, _pinned_rows(view), int(left()))
    pinned = pinned_part.fill("\nPinned:\n", notes, _pinned_text, "\n\n", left())
    parts["recent"].text = ""
    recent = parts["recent"].fill("\nChanged lately:\n", latest, _change_line, "\n", left())

    *above, last = (part.text for part in parts.values())
    text = "".join([opening, *above, pinned_part.text, last])
    return Briefing(count, pinned, dict(folders), dict(tags), recent, conflicts, proposals, rejections, text)


def _short(text: str, most: int = _LABEL) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _counted(item: tuple[str, int]) -> str:
    return f"{_short(item[0])} {item[1]:,}"


def _latest(view: View) -> list[RecentChange]:
    """Return the last change to each of the nodes that changed last."""
    last: dict[int, Row] = {}
    for row in changes.versions(view, changes.Selection(), _VERSIONS_READ, 0):
        last.setdefault(row.node, row)
    return [
        RecentChange(
            row.id,
            _short(row.title),
            row.change,
            when.to_datetime(row.valid_from),
            row.created_by,
            row.author,
        )
        for row in list(last.values())[:_RECENT]
    ]


def _change_line(change: RecentChange) -> str:
    # "user" and "editor" are any person, and git knows which.
    who = change.author if change.created_by in ("user", "editor") and change.author else change.created_by
    return f'{change.valid_from.astimezone():%Y-%m-%d} {_short(who)} {change.change} "{change.title}"'


def _pinned_rows(view: View) -> list[Row]:
    """Return the pinned nodes as they are true now, by path."""
    if not fields.has_field(view, "pinned"):
        return []
    moment = truth.true_then(view, PRESENT)
    choices = (Filters(where={"pinned": word}) for word in ("true", "yes", "on"))
    events = {event for each in choices for event in filters.select(view, moment, each)}
    return sorted(view.rows(list(events), moment), key=lambda row: row.path)


def _pinned(view: View, rows: Iterable[Row], room: int) -> list[Pinned]:
    """Return the pinned notes, with the longest cut to one length so that all fit in about `room` characters."""
    notes = [
        Pinned(
            row.id, row.path, _short(row.title), row.number, row.created_by, view.content(row).strip(), False
        )
        for row in rows
    ]
    room -= len("\n\nPinned:\n") + sum(len(_pinned_text(note._replace(text=""))) + 2 for note in notes)
    longest, lengths = room, sorted(len(note.text) for note in notes)
    for place, length in enumerate(lengths):
        longest = room // (len(lengths) - place)
        if length > longest:
            break
        room -= length
    return [_cut(note, max(longest, _SHORTEST)) for note in notes]


def _cut(note: Pinned, most: int) -> Pinned:
    if len(note.text) <= most:
        return note
    text = note.text[: most - len(_CUT)]
    # Half a rule can say the opposite of the whole, so it ends with a line where it can.
    ends = (text.rfind(mark, len(text) // 2) for mark in ("\n", ". ", " "))
    return note._replace(text=text[: next((end + 1 for end in ends if end > 0), None)].rstrip(), cut=True)


def _pinned_text(note: Pinned) -> str:
    return f'"{note.title}" (id {note.id}, by {_short(note.created_by)})\n{note.text}{_CUT * note.cut}'
