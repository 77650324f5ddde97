"""What is open in a proposal: the nodes that it would change, and the commits behind each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from shlex import quote
from typing import NamedTuple

from cortex_git.errors import InvalidInput, NodeNotFound, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index import names, proposed
from cortex_git.index.moment import AtCommit
from cortex_git.index.names import NodeName
from cortex_git.index.proposed import Touch
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.operations.proposals.branch import Branches
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.storage.git import history, trailers
from cortex_git.storage.git.history import Commit
from cortex_git.storage.git.repository import Entry
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store

CATCH_UP = Message("Bring a proposal up to date", "merge")


class Change(NamedTuple):
    """A node as the base has it, and as it would be after the proposal. None is no file."""

    old: Row | None
    new: Row | None

    @property
    def row(self) -> Row:
        row = self.new or self.old
        assert row
        return row

    @property
    def paths(self) -> set[str]:
        return {row.path for row in self if row}

    @property
    def nodes(self) -> set[str]:
        """Its derived ids. There are two if both sides created a file at one path."""
        return {row.derived_id for row in self if row}


def merged(store: Store, view: View, found: Branches, name: str, tip: str) -> str:
    """Return a commit that holds both the base's branch and a proposal's tip. No branch moves."""
    ref = found.refs(name).merged
    if found.parents.get(ref) == [found.head, tip]:
        return found.tips[ref]
    bases = found.bases(tip)
    if bases == [found.head]:
        return tip
    if not bases:
        raise WriteRefused(
            f'the proposal "{name}" shares no history with this clone\'s branch',
            "in a shallow clone, run `git fetch --unshallow`",
        )
    commit = Merger(store, view).commit(found.head, tip, CATCH_UP, bases)
    # This takes the lock, so the ref is moved by one process at a time.
    view.index_commits(commit)
    store.repository.set_ref(ref, commit)
    found.tips[ref], found.parents[ref] = commit, [found.head, tip]
    return commit


class Proposed:
    """The commits up to `tip` that the base's branch, at `head`, does not have.

    `result` is the commit that holds both, which may be `tip` itself.
    """

    def __init__(self, store: Store, view: View, head: str, tip: str, result: str) -> None:
        self._store, self._view = store, view
        self.head, self.tip, self.result = head, tip, result
        self.before, self.after = (AtCommit(each, view.index_commits(each)) for each in (head, result))

    @classmethod
    def named(cls, store: Store, view: View, found: Branches, name: str) -> Proposed | None:
        """Return the proposal with this name, if it has a branch that is not wholly reviewed."""
        tip = found.tip(name)
        return cls(store, view, found.head, tip, merged(store, view, found, name, tip)) if tip else None

    @cached_property
    def entries(self) -> dict[str, Entry | None]:
        """Each file that would change, node or not."""
        return {move.path: move.new for move in self._store.repository.moves(self.head, self.result)}

    @cached_property
    def changes(self) -> list[Change]:
        """The nodes that would change, by path."""
        old, new = self._rows(self.before), self._rows(self.after)
        by_node = {row.derived_id: row for row in old.values()}
        found = [Change(by_node.pop(row.derived_id, None), row) for row in new.values()]
        # A node that both sides created is two lineages, of which the merge keeps only one.
        left = {row.path: row for row in by_node.values()}
        for place, (before, after) in enumerate(found):
            if not before and after and after.path in left and left[after.path].own_id == after.own_id:
                found[place] = Change(left.pop(after.path), after)
        found += (Change(row, None) for row in left.values())
        return sorted(found, key=lambda change: change.row.path)

    def _rows(self, moment: AtCommit) -> dict[str, Row]:
        lineages = {each for path in self.entries for each in names.lineages_at(self._view, path)}
        return {row.path: row for row in self._view.at(lineages, moment) if row.path in self.entries}

    @cached_property
    def commits(self) -> dict[str, Commit]:
        """The commits by id, parents first."""
        git = self._store.git
        graph = history.graph(git, [self.tip], [self.head])
        return {each.id: each for each in history.read(git, self._store.location.prefix, graph)}

    @cached_property
    def touches(self) -> list[Touch]:
        """What each commit but the merges did to each node, oldest first."""
        return proposed.touches(self._view, [each.id for each in self.commits.values() if not each.merge])

    @cached_property
    def open_touches(self) -> list[Touch]:
        """The touches that have not been accepted or rejected since."""
        by_node: dict[str, list[Touch]] = {}
        for touch in self.touches:
            by_node.setdefault(touch.node, []).append(touch)
        paths = {node: {path for touch in own for path in touch.paths} for node, own in by_node.items()}
        closed: set[Touch] = set()
        for commit in self.commits.values():
            if commit.message.rejects:
                nodes = [
                    node for node, own in by_node.items() if any(each.commit == commit.id for each in own)
                ]
            elif commit.merge and commit.parents[0] not in self.commits:
                # A merge with the base's branch lists the files that still differ from it.
                nodes = [node for node in by_node if paths[node].isdisjoint(commit.files)]
            else:
                continue
            reached = self._view.index_commits(commit.id)
            closed.update(touch for node in nodes for touch in by_node[node] if touch.seq in reached)
        return [touch for touch in self.touches if touch not in closed]

    def behind(self, changes: Iterable[Change]) -> list[Touch]:
        """Return the open touches that make up these changes, oldest first."""
        nodes = {node for change in changes for node in change.nodes}
        return [touch for touch in self.open_touches if touch.node in nodes]

    def parted_from(self, chosen: Sequence[Change]) -> list[Change]:
        """Return the other changes that one write made together with these, as a move does with the links to it."""
        commits = {touch.commit for touch in self.behind(chosen)}
        nodes = {touch.node for touch in self.open_touches if touch.commit in commits}
        return [change for change in self.changes if change.nodes & nodes and change not in chosen]

    def versions(self, touches: Sequence[Touch]) -> list[Row]:
        """Return the version that each touch made."""
        return self._view.rows([touch.event for touch in touches], self.after)

    def last_version(self, change: Change) -> Row:
        """Return the version that its writer left a changed node at, which may be its deletion."""
        return next(iter(self.versions(self.behind([change])[-1:])), change.row)

    def chosen(self, name: str, nodes: Sequence[NodeName]) -> list[Change]:
        """Return the changes to these nodes, or all if none is named. `name` is the proposal's, for an error."""
        if not nodes:
            return self.changes
        taken = {self._change_named(name, node) for node in nodes}
        paths = {path for change in taken for path in change.paths}
        for other in self.changes:
            if other not in taken and (shared := other.paths & paths):
                raise InvalidInput(
                    f'the change to "{other.row.title}" needs the path {min(shared)} too',
                    f"name {other.row.id} as well, since the two go together",
                )
        return [change for change in self.changes if change in taken]

    def _change_named(self, proposal: str, typed: NodeName) -> Change:
        name = names.Name(self._view, names.in_base(self._view, typed))
        owners = {row: change for change in self.changes for row in change if row}
        row = name.best(change.row for change in self.changes) or name.best(owners)
        if row is None:
            raise NodeNotFound(
                f'the proposal "{proposal}" changes no node named "{name.typed}"',
                Hint(Command("review", quote(proposal)), " shows what it changes"),
            )
        return owners[row]

    def copied(self, touches: Sequence[Touch], onto: str) -> str:
        """Copy the commits of these touches onto a commit, each with those changes alone. Returns the last copy."""
        repository = self._store.repository
        by_commit: dict[str, list[Touch]] = {}
        for touch in touches:
            by_commit.setdefault(touch.commit, []).append(touch)
        for original, own in by_commit.items():
            commit, paths = self.commits[original], {path for touch in own for path in touch.paths}
            entries: Mapping[str, Entry | None] = {
                **dict.fromkeys(paths),
                **{touch.path: repository.entry(original, touch.path) for touch in own if touch.live},
            }
            message = commit.message._replace(
                created_by=commit.created_by,
                time=commit.claimed_time(None),
                times={path: time for path, time in commit.message.times.items() if path in paths},
                nodes={
                    touch.path: touch.node for touch in own if touch.live and touch.old_path != touch.path
                },
                replayed=True,
                hook_trailers=trailers.foreign(
                    repository.stored_commit(original).message.decode(errors="replace")
                ),
            )
            parent = commit.parents[0]
            if any(repository.entry(onto, path) != repository.entry(parent, path) for path in paths):
                alone = repository.commit([parent], entries, message).id
                entries = Merger(self._store, self._view).entries(parent, onto, alone)
            if entries:
                onto = repository.copy_commit(original, onto, entries, trailers.render(message))
        return onto


def rejecting_commits(store: Store, found: Branches, name: str) -> Iterator[tuple[Commit, bool]]:
    """Yield a proposal's rejections, newest first, each with whether it has been taken back."""
    tips = filter(None, [found.tip(name), found.reviewed(name)])
    graph = [ids for ids in history.graph(store.git, tips, [found.head]) if len(ids) == 2]
    commits = [each for each in history.read(store.git, store.location.prefix, graph) if each.message.rejects]
    reopened = {each.message.time for each in commits if each.message.undoes}
    for commit in sorted(commits, key=lambda each: each.time(None), reverse=True):
        if not commit.message.undoes:
            yield commit, commit.message.time in reopened
