"""Tells a commit that only repeats an earlier change, as a squash does, from the same change made afresh."""

from __future__ import annotations

import re
from collections.abc import Iterable

from cortex_git import when
from cortex_git.index.schema import Database
from cortex_git.storage.git.merge_kinds import MergeKind, merge_kind
from cortex_git.storage.git.trailers import Message

_COPIED = r"(?m)\ASquashed commit of |^\(cherry picked from commit |^[ \t]*Cortex-Time: "
_FACTS = """
    SELECT c.message, c.author, c.applied, coalesce(e.written, e.time), c.time
    FROM events e CROSS JOIN commits c USING (seq) WHERE e.id = ?
"""


def is_copy(db: Database, event: int, originals: Iterable[int]) -> bool:
    """Whether an event was squashed, rebased or picked from one of these, which gave its node the same bytes.

    Equal bytes alone prove nothing: two people may each set a status to "done".
    """
    message, author, applied, _, time = db.execute(_FACTS, (event,)).fetchone()
    is_derived = applied or re.search(_COPIED, message) or merge_kind(Message(message)) == MergeKind.LANDING
    for original in originals:
        words, writer, _, written, committed = db.execute(_FACTS, (original,)).fetchone()
        if (author, time, message) == (writer, committed, words) or when.iso(written) in message:
            return True
        # A squash that quotes exact times has named all that it is made of.
        is_named = author == writer or (not applied and words.partition("\n")[0] in message)
        if is_derived and is_named and "Cortex-Time: " not in message:
            return True
    return False
