"""Working out the files that take chosen commits back, and keep all that came after them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from cortex_git import limits
from cortex_git.errors import InvalidPath, UndoConflict, UnreadableNode
from cortex_git.hints import Command, CommandLineOnly, Hint, listed
from cortex_git.index import names, queries
from cortex_git.index.attachments import Files
from cortex_git.index.content import link_name
from cortex_git.index.queries import WrittenLink
from cortex_git.index.rows import Row, state_of
from cortex_git.index.view import View
from cortex_git.notes import markup
from cortex_git.notes.merge import merge
from cortex_git.notes.parse import parse
from cortex_git.notes.paths import is_hidden, is_node, key
from cortex_git.operations.links.redirect import Redirection
from cortex_git.operations.links.revive import Revival
from cortex_git.operations.placing import is_taken, path_beside
from cortex_git.operations.undo.select import Stretch, Target, changed_stretches
from cortex_git.operations.write import Plan, one_line
from cortex_git.storage.git import diffs, history, tracking
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.tool_signs import tool_of
from cortex_git.storage.worktree import hand_edits
from cortex_git.storage.worktree.files import walk
from cortex_git.store import Store

_WRITERS_OF_FILES = ("editor", "import", "merge")


class Reverted(NamedTuple):
    """A node as it is, and its path and bytes after the undo; no bytes if it goes."""

    row: Row
    path: str
    data: bytes | None

    @property
    def state(self) -> tuple[str, str] | None:
        return None if self.data is None else (self.path, blob_id(self.data, self.row.blob))

    @property
    def leaves(self) -> bool:
        """Whether the node gives up the path that it has."""
        return self.row.live and (self.data is None or self.path != self.row.path)

    @property
    def arrives(self) -> bool:
        """Whether the node takes a path that it does not have."""
        return self.data is not None and (not self.row.live or self.path != self.row.path)


class Reversal:
    """The `steps` for nodes and the bytes for `others` that take a target back. It changes nothing."""

    def __init__(self, store: Store, view: View, target: Target, skip_conflicts: bool) -> None:
        self._store, self._view, self._target = store, view, target
        self.steps: list[Reverted] = []
        self.others: dict[str, bytes | None] = {}
        # Each path that cannot be taken back, with the reason and the way forward.
        self._conflicts: dict[str, tuple[str, str]] = {}
        # For each node that was changed since, the stretches that were merged out of it.
        self._stretches: dict[int, list[Stretch]] = {}
        for stretches in changed_stretches(view, target):
            self._reverse(stretches)
        self._make_room()
        self._reverse_attachments()
        moved = {step.row.path: step.path for step in self.steps if step.leaves and step.arrives}
        moved |= self._moving_attachments()
        self._follow_moves(moved)
        self.steps = [self._revived(step, moved) for step in self.steps]
        self.steps.sort(key=lambda step: step.path)
        if self._conflicts and not skip_conflicts:
            hint = self._conflicts[min(self._conflicts)][1]
            if self.steps or self.others:
                hint = Hint(hint, CommandLineOnly("; `--skip-conflicts` takes back the rest"))
            raise UndoConflict(
                f"nothing was undone, since later changes are in the way: {self._listed()}",
                hint,
                sorted(self._conflicts),
            )
        if self._conflicts:
            view.notices.append(f"left as they are: {self._listed()}")
        elif not (self.steps or self.others):
            view.notices.append(f"nothing is left to undo of {target.name}")

    def plan(self, message: Message) -> Plan:
        """Return the commit to make, with the caller's labels."""
        files: dict[str, bytes | None] = {step.row.path: None for step in self.steps if step.leaves}
        files |= {step.path: step.data for step in self.steps if step.data is not None}
        arriving = {step.path: step.row.derived_id for step in self.steps if step.arrives}
        text = message.text.strip() or f"Undo {one_line(self._target.name)}"
        label = message._replace(text=text, restores=True, undoes=True, nodes=arriving)
        return Plan(files | self.others, label, exact=True)

    def _listed(self) -> str:
        return listed([f"{path} ({reason})" for path, (reason, _) in sorted(self._conflicts.items())])

    def _reverse(self, stretches: list[Stretch]) -> None:
        view, (first, last) = self._view, stretches[-1]
        row = last if last.is_current and last.live else view.latest(last.node) or last
        if len(stretches) == 1 and state_of(row) == state_of(last):
            if state_of(first) != state_of(row):
                kept = first if first and first.live else None
                self.steps.append(Reverted(row, (kept or row).path, kept and view.data(kept)))
        elif (step := self._merged(row, stretches := self._standing(stretches))) is None:
            self._clash(row, stretches)
        elif state_of(row) != step.state:
            self._stretches[row.node] = stretches
            self.steps.append(step)

    def _standing(self, stretches: list[Stretch]) -> list[Stretch]:
        """Return those that no earlier undo took back. Merged a second time, they would clash or double a line."""
        view, first = self._view, stretches[0].after
        own = {each.after.event for each in stretches}
        # What each of the node's versions took back, by its number.
        undone: dict[int, list[Stretch]] = {}
        for later in queries.restores_after(view, first):
            if later.event in own or not (before := view.numbered(later.node, later.made_from)):
                continue
            undone = {by: group for by, group in undone.items() if not self._returns(later, group, by)}
            gone = {each.after.event for group in undone.values() for each in group}
            earlier = [
                each
                for each in stretches
                if each.after.number < later.number and each.after.event not in gone
            ]
            for group in (earlier, *([each] for each in earlier)):
                if (
                    group
                    and before.live
                    and (step := self._merged(before, group))
                    and step.state == state_of(later)
                ):
                    undone[later.number] = group
                    break
        gone = {each.after.event for group in undone.values() for each in group}
        return [each for each in stretches if each.after.event not in gone]

    def _returns(self, later: Row, group: list[Stretch], undone_by: int) -> bool:
        """Whether a restore, or the undo of an undo, brought these changes back."""
        if queries.repeats(self._view, later, range(group[0].after.number, undone_by)):
            return True
        step = self._merged(later, group)
        return step is not None and step.state != state_of(later)

    def _merged(self, row: Row, stretches: list[Stretch], data: bytes | None = None) -> Reverted | None:
        """Return each stretch taken out of what others have made of it since, or of `data`. None if one cannot be."""
        view = self._view
        path, data = row.path, (data or view.data(row)) if row.live else None
        for before, after in reversed(stretches):
            if state_of(before) == state_of(after):
                continue
            if before is None or not before.live:
                if data is not None and (path, blob_id(data, row.blob)) != state_of(after):
                    return None
                data = None
            elif not after.live:
                if data is None:
                    path, data = before.path, view.data(before)
            elif data is not None:
                data, conflict = merge(view.data(after), view.data(before), data)
                if conflict:
                    return None
                path = before.path if path == after.path else path
        return Reverted(row, path, data)

    def _clash(self, row: Row, stretches: list[Stretch]) -> None:
        """Name the last change by someone else, and the command that would drop it too."""
        first, last = stretches[0].before, stretches[-1]
        other = (
            last.before
            if last.before and len(stretches) > 1 and state_of(row) == state_of(last.after)
            else row
        )
        way = (
            Command("restore", node=row.id, version=first.number)
            if first and first.live
            else Command("delete", node=row.id)
        )
        self._conflicts[row.path] = (
            f"changed by {other.created_by} in {other.commit[:8]}" if other.commit else "edited by hand",
            Hint(
                Command("blame", node=row.id),
                " shows who wrote what, and ",
                way,
                " drops the later changes too",
            ),
        )

    def _make_room(self) -> None:
        """Give each step a path that is free, or make it a conflict.

        A deleted node returns beside whatever has taken its path. A moved one cannot, as links would be wrong.
        """
        while True:
            steps = sorted(self.steps, key=lambda step: (not step.row.live, step.row.path))
            leaving = {key(step.row.path) for step in steps if step.leaves}
            claimed: set[str] = set()
            self.steps = []
            for step in steps:
                name = key(step.path)
                if step.arrives and (
                    name in claimed or (name not in leaving and is_taken(self._view, self._store, step.path))
                ):
                    if step.row.live:
                        way = "move what is there out of the way, and undo again"
                        self._conflicts[step.row.path] = f"its old path {step.path} is taken", way
                        continue
                    step = step._replace(path=path_beside(self._view, self._store, step.path, step.row.id))
                if step.arrives:
                    claimed.add(key(step.path))
                self.steps.append(step)
            # A node that cannot move keeps a path that another may have counted on.
            if len(self.steps) == len(steps):
                return

    def _reverse_attachments(self) -> None:
        store, target = self._store, self._target
        commits = [(commit, *filter(None, [target.parent])) for commit in target.commits]
        changed: dict[str, list[diffs.Change]] = {}
        for commit, change in diffs.read(store.git, commits, store.location.prefix):
            # Hidden files, the config file among them, configure programs and are never ours to write.
            ours = change.path.startswith(store.location.scope) and not is_hidden(change.path)
            ours = ours and key(change.path).startswith(target.folder)
            if ours and change.is_regular and not is_node(change.path):
                changed.setdefault(commit, []).append(change)
        made: dict[str, list[diffs.Change]] = {}
        for found in history.read(store.git, store.location.prefix, [c for c in commits if c[0] in changed]):
            for change in changed[found.id]:
                if self._is_writers_own(found, change):
                    made.setdefault(change.path, []).append(change)
        repository, head = store.repository, self._view.head
        # A file that only moved goes back, and its links with it.
        left = {steps[0].old for steps in made.values() if steps[-1].new is None}
        arrived = [path for path, steps in made.items() if steps[0].old is None and steps[-1].new not in left]
        linked = self._still_linked(arrived) if arrived else ()
        for path, steps in sorted(made.items()):
            entry = repository.entry(head, path)
            blob = committed = entry and entry.blob
            later = False
            for step in reversed(steps):
                later |= blob not in (step.new, step.old, None)
                blob = step.old if blob == step.new else blob
            stays = blob == committed or (blob is None and path in linked)
            if committed == steps[0].old or (stays and not later):
                continue
            if later or hand_edits.read(
                store.location.root, path, committed, limits.ATTACHMENT_BYTES, lambda: repository
            ):
                self._conflicts[path] = ("changed since", "`git log` and `git status` show the later change")
            else:
                self.others[path] = repository.read(blob) if blob else None

    def _is_writers_own(self, commit: history.Commit, change: diffs.Change) -> bool:
        """Whether a commit's writer made this change to an attachment.

        A write of nodes makes no other file. Earlier releases put in its commit the files that it linked to, and
        those are the user's.
        """
        message, git = commit.message, self._store.git
        is_move = bool(message.nodes) and None in commit.files.values()
        is_plain_git = message.created_by is None
        if is_plain_git or is_move or message.created_by in _WRITERS_OF_FILES or commit.is_imported:
            return True
        if message.restores and not message.undoes:
            return change.old is None and tracking.has_had(
                git, commit.id, self._view.location.prefix + change.path
            )
        return message.undoes

    def _revived(self, step: Reverted, moved: Mapping[str, str]) -> Reverted:
        """Make the links of a node that returns follow the files that have moved since it was deleted."""
        view, row = self._view, step.row
        old = None if row.live or step.data is None else view.numbered(row.node, row.made_from)
        if not (old and old.live and view.data(old) == step.data):
            return step
        return step._replace(data=Revival(self._store, view, old, step.path, moved=moved).data)

    def _follow_moves(self, paths: Mapping[str, str]) -> None:
        """Rewrite the links that were written to a node since the move that is being taken back."""
        view = self._view
        if not paths:
            return
        stepping = {step.row.path: step for step in self.steps if step.row.live}
        try:
            rewritten = Redirection(view, paths, None).files()
        except (InvalidPath, UnreadableNode):
            view.notices.append("links written since the move could not be made to follow it back")
            return
        for path, data in rewritten.items():
            if (step := stepping.get(path)) is None:
                (row,) = (row for row in names.at_path(view, path) if row.path == path)
                self.steps.append(Reverted(row, path, data))
            elif stretches := self._stretches.get(step.row.node):
                both = self._merged(step.row, stretches, data) or step
                self.steps[self.steps.index(step)] = both._replace(path=step.path)

    def _moving_attachments(self) -> dict[str, str]:
        """Return the path to which each attachment returns that leaves another."""
        arriving = {
            blob_id(data, self._target.commits[0]): path
            for path, data in self.others.items()
            if data is not None
        }
        leaving = (path for path, data in self.others.items() if data is None)
        entries = ((path, self._store.repository.entry(self._view.head, path)) for path in leaving)
        return {path: arriving[entry.blob] for path, entry in entries if entry and entry.blob in arriving}

    def _still_linked(self, paths: Collection[str]) -> set[str | None]:
        """Return those of these files that a node which was written since will still link to."""
        links = queries.links_named(self._view, map(link_name, paths), since=self._target.commits[0])
        sources = {link.source for link in links}
        stepping = {step.row.path: step for step in self.steps if step.row.live and step.row.path in sources}
        links = [link for link in links if link.source not in stepping]
        for _, path, data in stepping.values():
            references = markup.scan(data, parse(data)).references if data else ()
            links += (WrittenLink(path, link.target, link.wiki, link.text) for link in references)
        location = self._store.location
        files = Files({*walk(location.root, location.scope)} if links else (), tool_of(location))
        return {files.find(*link) for link in links}
