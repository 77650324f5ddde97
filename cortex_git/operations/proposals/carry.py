"""Sync's part: merging each proposal's branches with the remote's, and pushing them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from cortex_git.errors import PushRejected
from cortex_git.hints import Command, Hint
from cortex_git.index.view import View
from cortex_git.operations.proposals.branch import OPEN, REVIEWED, Branches, escaped, folder, name_in
from cortex_git.storage.git import branches, history
from cortex_git.storage.git.remote import Network, Upstream
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store


class _Push(NamedTuple):
    """A remote's branch that is to go from `old` to `new`. None is no branch."""

    branch: Upstream
    old: str | None
    new: str | None


def folders(branch: str) -> list[str]:
    """Return what the names of a remote's branches begin with, if they hold proposals for this one."""
    return [folder(branch, kind) for kind in (OPEN, REVIEWED)]


class Carrier:
    """Carries the proposals for one sync. It must be made before the first fetch."""

    def __init__(self, store: Store, network: Network) -> None:
        self._store, self._network = store, network
        self._before = branches.listing(store.git).tips

    def carry(self, upstream: Upstream, head: str) -> bool:
        """Merge the fetched proposals into ours, and push the result. Returns False if someone pushed meanwhile.

        `head` is the base's commit that the remote has.
        """
        from cortex_git.operations.write import run_write

        store, found = self._store, Branches(self._store)
        starts = [Upstream(upstream.remote, each).tracking for each in folders(upstream.branch)]
        fetched = {
            ref: ref.removeprefix(start) for ref in found.tips for start in starts if ref.startswith(start)
        }
        names = {*found.names(OPEN, REVIEWED), *filter(None, map(name_in, fetched.values()))}
        if not names:
            return True
        is_cut = store.repository.is_shallow
        if is_cut and not all(history.merge_bases(store.git, head, found.tips[ref]) for ref in fetched):
            self._network.unshallow(upstream)
        question = partial(self._merge_all, sorted(names), upstream, head)
        for name, pushes in run_write(store, lambda write: write.ask(question)).items():
            try:
                if not all(map(self._push, pushes)):
                    return False
            except PushRejected as error:
                # The base's own branch is in step, and many remotes let a writer push no other.
                store.notify_once(f'the proposal "{name}" was not synced: {error.message}')
        return True

    def _push(self, push: _Push) -> bool:
        """Move one of the remote's branches. Returns False if someone else moved it first."""
        if not self._network.push(push.branch, push.new or "", replacing=push.old or ""):
            return False
        # Git does this itself, but not in a clone of a single branch.
        store, tracking = self._store, push.branch.tracking
        branches.move(store.git, tracking, push.new, store.repository.objects.ref(tracking))
        return True

    def _merge_all(
        self, names: list[str], upstream: Upstream, head: str, view: View
    ) -> dict[str, list[_Push]]:
        found = Branches(self._store)
        found.head = head
        return {name: list(self._merge(view, found, name, upstream)) for name in names}

    def _merge(self, view: View, found: Branches, name: str, upstream: Upstream) -> Iterator[_Push]:
        """Bring a proposal's two branches to hold both ours and the remote's, and yield what the remote lacks."""
        from cortex_git.operations.proposals import decide
        from cortex_git.operations.proposals.changes import CATCH_UP, Proposed
        from cortex_git.operations.sync.merge_commits import Merger

        store, git, refs = self._store, self._store.git, found.refs(name)
        remote_open, remote_reviewed = (
            Upstream(upstream.remote, start + escaped(name)) for start in folders(upstream.branch)
        )
        theirs, their_reviewed = (
            found.tips.get(remote_open.tracking),
            found.tips.get(remote_reviewed.tracking),
        )
        if not self._is_free_of_purged(view, found, name, [theirs, their_reviewed]):
            return
        kept = branches.independent(git, [found.tips.get(refs.reviewed), their_reviewed])
        reviewed = decide.gathered(store, found.head, kept) if len(kept) > 1 else next(iter(kept), None)
        found.move(refs.reviewed, reviewed)

        tips = branches.independent(git, [found.tips.get(refs.open), theirs])
        tips = [
            tip
            for tip in tips
            if not any(branches.contains(git, each, tip) for each in (found.head, reviewed))
        ]
        # A machine that wrote on without knowing of a decision gets it now.
        shared = (base for tip in tips for base in history.merge_bases(git, tip, reviewed or found.head))
        if not all(branches.contains(git, found.head, base) for base in shared):
            tips = branches.independent(git, [*tips, reviewed])
        while len(tips) > 1:
            tips[:2] = [Merger(store, view).commit(tips[0], tips[1], CATCH_UP)]
        found.move(refs.open, next(iter(tips), None))

        if tips and (proposal := Proposed.named(store, view, found, name)):
            was_pushed = branches.contains(git, self._before.get(remote_open.tracking), proposal.tip)
            if not proposal.entries:
                decide.settle(store, found, name, proposal.tip)
            elif was_pushed and not theirs:
                reason = Message("Its branch was deleted on the remote.", "merge")
                decide.take_out(
                    store, found, name, proposal, proposal.changes, decide.rejecting(store, name, reason)
                )
        # The reviewed commits go first, since the remote may have them only on the branch that is then deleted.
        for branch, old, ref in (
            (remote_reviewed, their_reviewed, refs.reviewed),
            (remote_open, theirs, refs.open),
        ):
            if found.tips.get(ref) != old:
                yield _Push(branch, old, found.tips.get(ref))

    def _is_free_of_purged(self, view: View, found: Branches, name: str, theirs: list[str | None]) -> bool:
        """Whether the remote's branches hold no purged commit. One of ours that does is set aside."""
        from cortex_git.storage import config_file

        repository, refs = self._store.repository, found.refs(name)
        purged = config_file.purged(repository, found.head)
        if any(tip and repository.first_reached(tip, purged) for tip in theirs):
            view.notices.append(
                Hint(
                    f'the proposal "{name}" was not synced, as the remote still holds what a purge removed; ',
                    "run the same ",
                    Command("purge"),
                    " again, and then the git commands that it prints",
                )
            )
            return False
        for ref in refs:
            if (tip := found.tips.get(ref)) and repository.first_reached(tip, purged):
                pushed = (
                    commit for other, commit in self._before.items() if other.startswith("refs/remotes/")
                )
                if ref == refs.open and history.graph(self._store.git, [tip], pushed):
                    aside = f"refs/cortex/before-purge/{tip[:12]}"
                    found.move(aside, tip)
                    view.notices.append(
                        f'the unpushed part of the proposal "{name}" rests on purged history, and is kept as {aside}'
                    )
                found.move(ref, None)
        return True
