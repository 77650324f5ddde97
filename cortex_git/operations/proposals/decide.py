"""`accept`, `reject` and `reopen`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from shlex import quote
from typing import Unpack

from cortex_git.errors import ProposalNotFound, WriteRefused
from cortex_git.hints import Command, Hint, listed
from cortex_git.index import names
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.operations.proposals.branch import Branches, not_open
from cortex_git.operations.proposals.changes import CATCH_UP, Change, Proposed, merged, rejecting_commits
from cortex_git.operations.write import Plan, Write, labelled, run_write
from cortex_git.options import Restrictions, WriteOptions
from cortex_git.storage.git import branches, trailers
from cortex_git.storage.git.merge_kinds import ACCEPT_SUBJECT
from cortex_git.storage.git.repository import Entry
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store


def accept(
    store: Store,
    name: str,
    nodes: NodeName | Sequence[NodeName] = (),
    *,
    expected_commit: str | None = None,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Merge a proposal, or its changes to some nodes, into the base. Returns each node's new version.

    With the `expected_commit` that `proposals` gave, it refuses a proposal that has changed since.
    """
    message = _message(store, f"{ACCEPT_SUBJECT}{name}", labelled(**options))

    def plan(view: View, found: Branches) -> tuple[Proposed, list[Change], dict[str, bytes | None]]:
        proposal, chosen = _choose(store, view, found, name, nodes, expected_commit)
        files: dict[str, bytes | None] = {path: None for change in chosen for path in change.paths}
        return (
            proposal,
            chosen,
            files | {change.new.path: view.data(change.new) for change in chosen if change.new},
        )

    def landing(
        view: View, found: Branches
    ) -> tuple[str, Mapping[str, Entry | None], Proposed, list[Change]]:
        proposal, chosen, files = plan(view, found)
        touches = proposal.behind(chosen)
        # The writer's own commits land only if they hold nothing else.
        is_whole = touches == proposal.touches and files.keys() == proposal.entries.keys()
        side = proposal.tip if is_whole else proposal.copied(touches, found.head)
        entries = {path: proposal.entries[path] for path in files}
        if side == found.head:
            side = store.repository.commit([side], entries, message).id
        return side, entries, proposal, chosen

    def action(write: Write) -> list[NodeVersion]:
        found = Branches(store)
        files = write.ask(lambda view: plan(view, found)[2])
        write.check(Plan(files, message, exact=True))
        if write.record(including=files):
            found = Branches(store)
        side, entries, proposal, chosen = write.ask(lambda view: landing(view, found))

        def merge(rewritten: Mapping[str, Entry | None], worded: Message) -> str:
            return store.repository.commit([found.head, side], {**entries, **rewritten}, worded).id

        commit = write.land(merge({}, message), f"accept {name}", message, merge)
        found.head = commit
        _leave_open(store, found, name, proposal, chosen, proposal.tip)
        for change in chosen:
            if change.new and change.new.conflict:
                store.notify(
                    Hint(
                        f"{change.new.path} was changed in the same place meanwhile, and holds both readings; ",
                        Command("resolve", node=change.new.id),
                        " ends that",
                    )
                )
        store.notify(Hint(Command("undo", commit[:8]), " takes this back"))
        return write.ask(lambda view: [_landed(view, change) for change in chosen])

    return run_write(store, action)


def _landed(view: View, change: Change) -> NodeVersion:
    row = names.existing(view, f"./{change.new.path}") if change.new else view.latest(change.row.node)
    return view.record(row or change.row, NodeVersion)


def reject(
    store: Store,
    name: str,
    nodes: NodeName | Sequence[NodeName] = (),
    *,
    expected_commit: str | None = None,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Take a proposal's changes out of it: all, or those to some nodes. Returns the versions that were proposed.

    Its writer is told, with the `message` as the reason. `reopen` brings the changes back.
    """
    message = rejecting(store, name, labelled(**options))

    def question(view: View) -> list[NodeVersion]:
        found = Branches(store)
        proposal, chosen = _choose(store, view, found, name, nodes, expected_commit)
        versions = view.versions(map(proposal.last_version, chosen))
        take_out(store, found, name, proposal, chosen, message)
        view.notices.append(Hint(Command("reopen", quote(name)), " takes this back"))
        return versions

    return run_write(store, lambda write: write.ask(question))


def rejecting(store: Store, name: str, labels: Message) -> Message:
    """Return the message of a rejection, with the reviewer's labels and reason."""
    return _message(store, f"Reject proposal {name}", labels)._replace(rejects=True)


def take_out(
    store: Store, found: Branches, name: str, proposal: Proposed, chosen: Sequence[Change], message: Message
) -> None:
    """Add a commit to a proposal that leaves these nodes as the base has them."""
    repository = store.repository
    entries = {path: repository.entry(found.head, path) for change in chosen for path in change.paths}
    nodes = {change.old.path: change.old.derived_id for change in chosen if change.old}
    commit = repository.commit([proposal.result], entries, message._replace(nodes=nodes)).id
    _leave_open(store, found, name, proposal, chosen, commit)


def reopen(store: Store, name: str, **options: Unpack[WriteOptions]) -> list[NodeVersion]:
    """Take back a proposal's last rejection, so that its changes wait for review again. Returns their versions."""
    message = _message(store, f"Reopen proposal {name}", labelled(**options))

    def question(view: View) -> list[NodeVersion]:
        found = Branches(store)
        refs, tip = found.refs(name), found.tip(name)
        standing = (
            commit for commit, is_reopened in rejecting_commits(store, found, name) if not is_reopened
        )
        if not (rejection := next(standing, None)):
            raise ProposalNotFound(
                f'nothing of a proposal named "{name}" stands rejected',
                Hint(Command("review", "--rejected"), " lists the rejections"),
            )
        before = rejection.parents[0]
        rejected = Proposed(store, view, found.head, before, before)
        touches = [touch for touch in rejected.open_touches if not touch.paths.isdisjoint(rejection.files)]
        nodes = {touch.node for touch in touches}
        touches = [touch for touch in rejected.open_touches if touch.node in nodes]
        found.move(
            refs.open, rejected.copied(touches, merged(store, view, found, name, tip) if tip else found.head)
        )
        # It names the rejection by its time, which a purge keeps.
        mark = message._replace(rejects=True, restores=True, undoes=True, time=rejection.message.time)
        found.move(refs.reviewed, store.repository.commit([found.reviewed(name) or found.head], {}, mark).id)
        return view.versions(rejected.versions(list({touch.node: touch for touch in touches}.values())))

    return run_write(store, lambda write: write.ask(question))


def _message(store: Store, subject: str, labels: Message) -> Message:
    """Check that the caller may decide, and return the message for the decision's commit."""
    if store.restrictions not in (Restrictions(), Restrictions(read_only=True)):
        raise WriteRefused(
            "this base was opened with restrictions, and cannot decide on a proposal", "open it without them"
        )
    message = labels._replace(text=f"{subject}\n\n{labels.text.strip()}".strip())
    trailers.check(message)
    return message


def _choose(
    store: Store,
    view: View,
    found: Branches,
    name: str,
    nodes: NodeName | Sequence[NodeName],
    expected_commit: str | None,
) -> tuple[Proposed, list[Change]]:
    proposal = Proposed.named(store, view, found, name)
    if not (proposal and proposal.changes):
        raise not_open(name)
    if expected_commit is not None and not proposal.tip.startswith(expected_commit):
        raise WriteRefused(
            f'the proposal "{name}" has changed since commit {expected_commit[:10]}',
            Hint("read it again with ", Command("review", quote(name))),
        )
    return proposal, proposal.chosen(name, [nodes] if isinstance(nodes, str | os.PathLike) else nodes)


def _leave_open(
    store: Store, found: Branches, name: str, proposal: Proposed, decided: Sequence[Change], tip: str
) -> None:
    """Move a proposal's branch past a decision, to `tip` with the base's branch; or end it if nothing is left."""
    paths = {path for change in proposal.changes if change not in decided for path in change.paths}
    if not paths:
        if others := proposal.entries.keys() - {path for change in proposal.changes for path in change.paths}:
            store.notify(f"left out what is no node, such as {min(others)}")
        settle(store, found, name, tip)
        return
    if parted := proposal.parted_from(decided):
        titles = listed([f'"{change.row.title}"' for change in parted], 1)
        store.notify(f"the same write changed {titles}, and that still waits")
    if not branches.contains(store.git, tip, found.head):
        entries: dict[str, Entry | None] = {path: proposal.entries[path] for path in paths}
        tip = store.repository.commit([found.head, tip], entries, CATCH_UP).id
    found.move(found.refs(name).open, tip)


def settle(store: Store, found: Branches, name: str, tip: str) -> None:
    """Delete a proposal's branch, in which nothing is open, and keep its commits unless they landed."""
    refs = found.refs(name)
    if not branches.contains(store.git, found.head, tip):
        found.move(refs.reviewed, gathered(store, found.head, [found.reviewed(name), tip]))
    found.move(refs.open, None)
    found.move(refs.merged, None)


def gathered(store: Store, head: str, tips: Sequence[str | None]) -> str:
    """Write a commit that has `head`'s files, and these tips in its history."""
    parents = [head, *filter(None, tips)]
    return store.repository.commit(parents, {}, Message("Keep the reviewed commits", "merge")).id
