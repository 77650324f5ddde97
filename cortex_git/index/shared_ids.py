"""Settles which node goes by an `id:` that several files carry, as after `cp`."""

from __future__ import annotations

import json
from typing import NamedTuple

from cortex_git.index.schema import ID, Database
from cortex_git.notes.paths import key

_CARRIERS = """
    SELECT v.node, v.number, v.valid_from, v.valid_until, v.live, v.id, l.derived_id, c.depth
    FROM versions v CROSS JOIN events e ON e.id = v.event CROSS JOIN notes n ON n.id = e.note
    CROSS JOIN commits c ON c.seq = e.seq CROSS JOIN lineages l ON l.id = v.node
    WHERE n.own_id = ? AND v.heads IS NULL
    AND v.node IN (SELECT node FROM lineages WHERE id IN (SELECT value FROM json_each(?)))
    ORDER BY v.valid_from, v.number, e.path
"""


class _Carrier(NamedTuple):
    """A version whose frontmatter has the id. `id` is the one that it goes by so far."""

    node: int
    number: int
    start: int
    end: int
    live: bool
    id: str
    derived_id: str
    depth: int


class _Claim(NamedTuple):
    """A node's unbroken run of versions with the id. `alive` has the [start, end] of each stretch that it existed."""

    depth: int
    node: int
    alive: list[list[int]]


def award(db: Database, own_id: str) -> None:
    """Of the nodes that carry one id at one time, let the first to have had it keep it.

    The others go by their derived ids. Commits are ordered by their depth, since clocks can disagree.
    """
    lineages = db.column("SELECT lineage FROM names WHERE name = ? AND kind = ?", key(own_id), ID)
    if len(lineages) < 2:
        return
    carriers = list(map(_Carrier._make, db.execute(_CARRIERS, (own_id, json.dumps(lineages)))))
    claims = sorted(_claims(carriers), key=lambda claim: claim.depth)
    for each in carriers:
        # A version is judged at its last instant, and a deletion as the version before it.
        instant = (each.end if each.live else each.start) - 1
        holders = (
            claim.node for claim in claims if any(start <= instant < end for start, end in claim.alive)
        )
        awarded = own_id if next(holders, each.node) == each.node else each.derived_id
        if awarded != each.id:
            db.execute(
                "UPDATE versions SET id = ? WHERE node = ? AND number = ?", (awarded, each.node, each.number)
            )


def _claims(carriers: list[_Carrier]) -> list[_Claim]:
    claims: list[_Claim] = []
    latest: dict[int, tuple[int, list[list[int]]]] = {}
    for each in carriers:
        until, alive = latest.get(each.node, (None, []))
        if until != each.start:
            claims.append(_Claim(each.depth, each.node, alive := []))
        latest[each.node] = each.end, alive
        if each.live and alive and alive[-1][1] == each.start:
            alive[-1][1] = each.end
        elif each.live:
            alive.append([each.start, each.end])
    return claims
