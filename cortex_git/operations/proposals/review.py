"""`review`: the open proposals, what one would change, and what was rejected."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote

from cortex_git import when
from cortex_git.errors import NodeNotFound, WriteRefused
from cortex_git.index import names, proposed
from cortex_git.index.moment import AtCommit
from cortex_git.index.names import NodeName
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.operations.proposals.branch import OPEN, REVIEWED, Branches, not_open
from cortex_git.reports import Proposal, ProposedDiff, Rejection
from cortex_git.storage.git import branches, history
from cortex_git.store import Store


def review(store: Store, name: str | None = None) -> list[Proposal] | list[ProposedDiff]:
    """Without a name this is `proposals`, and with one `diff_proposal`."""
    return proposals(store) if name is None else diff_proposal(store, name)


def proposals(store: Store) -> list[Proposal]:
    """The proposals that would change a node, the longest waiting first."""
    return store.read(lambda view: open_proposals(store, view))


def open_proposals(store: Store, view: View) -> list[Proposal]:
    """Do what `proposals` does, within a question."""
    found = Branches(store)
    summaries = (_summary(store, view, found, name) for name in found.names(OPEN))
    return sorted(filter(None, summaries), key=lambda each: (each.since, each.name))


def _summary(store: Store, view: View, found: Branches, name: str) -> Proposal | None:
    from cortex_git.operations.proposals.changes import Proposed

    try:
        proposal = Proposed.named(store, view, found, name)
    except WriteRefused as error:
        view.notices.append(f"{error.message}; {error.hint}")
        return None
    if not (proposal and proposal.changes):
        return None
    rows = proposal.versions(proposal.behind(proposal.changes)) or [each.row for each in proposal.changes]
    return Proposal(
        name=name,
        created_by=", ".join(dict.fromkeys(row.created_by for row in rows)),
        since=when.to_datetime(min(row.recorded for row in rows)),
        nodes=len(proposal.changes),
        titles=[change.row.title for change in proposal.changes],
        branch=found.refs(name).open.removeprefix("refs/heads/"),
        commit=proposal.tip,
    )


def diff_proposal(store: Store, name: str) -> list[ProposedDiff]:
    """What accepting a proposal now would change in each node, by path, with its writer's reasons."""
    from cortex_git.operations.diff import compare
    from cortex_git.operations.proposals.changes import Proposed

    def question(view: View) -> Iterator[ProposedDiff]:
        proposal = Proposed.named(store, view, Branches(store), name)
        if not (proposal and proposal.changes):
            raise not_open(name)
        for change in proposal.changes:
            rows = proposal.versions(proposal.behind([change]))
            yield ProposedDiff(
                **vars(compare(view, change.old, change.new, change.row)),
                created_by=", ".join(dict.fromkeys(row.created_by for row in rows or [change.row])),
                reasons=list(dict.fromkeys(row.message for row in rows if row.message)),
                conflict=bool(change.new and change.new.conflict),
            )

    return store.read(lambda view: list(question(view)))


def rejections(store: Store, name: str | None = None) -> list[Rejection]:
    """What was rejected of one proposal or of all, and has not been reopened, newest first."""
    return store.read(lambda view: standing_rejections(store, view, name))


def standing_rejections(store: Store, view: View, name: str | None) -> list[Rejection]:
    """Do what `rejections` does, within a question."""
    found, made = Branches(store), []
    for each in found.names(OPEN, REVIEWED):
        if name not in (None, each):
            continue
        from cortex_git.operations.proposals.changes import rejecting_commits

        for commit, is_reopened in rejecting_commits(store, found, each):
            moment = AtCommit(commit.id, view.index_commits(commit.id))
            rows = view.rows([touch.event for touch in proposed.touches(view, [commit.id])], moment)
            if rows and not is_reopened:
                reason = rows[0].message.partition("\n\n")[2]
                time = when.to_datetime(commit.time(None))
                made.append(
                    Rejection(each, commit.id, time, commit.created_by, reason, [r.title for r in rows])
                )
    return sorted(made, key=lambda rejection: rejection.time, reverse=True)


def proposals_holding(store: Store, revision: str) -> list[str]:
    """The proposals that hold a commit, which may be given by a branch, if the base's own history does not."""
    commit = history.resolve(store.git, revision.strip())
    found = Branches(store)
    if commit is None or branches.contains(store.git, found.head or None, commit):
        return []
    endings = {ref: re.search(f"-(?:{OPEN}|{REVIEWED})/([^/]+)$", ref) for ref in found.tips}
    return sorted(
        {
            unquote(ending[1])
            for ref, ending in endings.items()
            if ending and branches.contains(store.git, found.tips[ref], commit)
        }
    )


def unpushed(store: Store) -> int | None:
    """Count the commits of the base and its proposals that no remote has. Returns None if there is no remote."""
    if not branches.has_remote(store.git):
        return None
    found = Branches(store)
    tips = (found.tips.get(ref) for name in found.names(OPEN, REVIEWED) for ref in found.refs(name)[:2])
    commits = list(filter(None, [found.head, *tips]))
    return branches.count_unpushed(store.git, commits, store.location.prefix + store.location.scope)


def find_anywhere(store: Store, view: View, node: NodeName) -> Row:
    """Return the latest version of a node that the base has had, or else that was only ever proposed."""
    try:
        return names.with_history(view, node)
    except NodeNotFound:
        found = Branches(store)
        tips = (
            tip for name in found.names(OPEN, REVIEWED) for tip in (found.tip(name), found.reviewed(name))
        )
        rows: list[Row] = []
        for tip in filter(None, tips):
            moment = AtCommit(tip, view.index_commits(tip))
            commits = [ids[0] for ids in history.graph(store.git, [tip], [found.head])]
            rows += view.rows([touch.event for touch in proposed.touches(view, commits)], moment)
        # The copies of a node that a reopening makes are lineages of their own.
        first = {row.derived_id: row.node for row in reversed(rows)}
        name = names.Name(view, names.in_base(view, node))
        if row := name.best(row._replace(node=first[row.derived_id]) for row in rows):
            return row._replace(live=False)
        raise
