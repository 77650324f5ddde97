"""Which commits a person means by a commit, a run or a writer, and what those did to each node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from cortex_git import when
from cortex_git.errors import InvalidInput, VersionNotFound
from cortex_git.hints import Command, Hint
from cortex_git.index import changes
from cortex_git.index.moment import AtCommit, describe_moment
from cortex_git.index.rows import Row
from cortex_git.index.view import View
from cortex_git.storage.git import history, tracking
from cortex_git.storage.git.merge_kinds import ACCEPT_SUBJECT
from cortex_git.storage.git.process import text
from cortex_git.store import Store

_LOOK = Hint(Command("log"), " lists the changes, with their commits, runs and writers")
# The address that commits get where git has none, and that any number of people therefore share.
_NOBODY = "cortex@localhost"


class Choice(NamedTuple):
    """What was asked for. With nothing set, it is the caller's own last change."""

    commit: str | None = None
    run: str | None = None
    writer: str | None = None
    since: when.When | None = None
    until: when.When | None = None
    author: str | None = None
    folder: str | None = None


class Target(NamedTuple):
    """Commits, oldest first, without what they did outside the period of `selection`.

    A merge that was named by itself has its first `parent`, and stands for all that it brought to that.
    """

    commits: list[str]
    name: str
    selection: changes.Selection = changes.Selection()
    parent: str | None = None
    # How the paths begin that it is limited to, as `changes.folder_prefix` gives that.
    folder: str = ""


class Stretch(NamedTuple):
    """A node before and after chosen changes that no other came between. None is before it was created."""

    before: Row | None
    after: Row


def select_target(store: Store, view: View, choice: Choice) -> Target:
    """Return the commits that a choice means. It is an error if there are none."""
    if choice == Choice():
        return _one(view, _last(store, view))
    if choice.commit is not None:
        if choice != Choice(choice.commit):
            raise InvalidInput("a commit cannot be given with a run, a writer or a time", "give one of them")
        if commit := history.resolve(view.git, choice.commit.strip()):
            return _one(view, commit)
        raise VersionNotFound(f'"{choice.commit}" is no commit', _LOOK)
    is_narrowed = choice.writer or choice.author or changes.folder_prefix(choice.folder)
    if choice.run is None and not (is_narrowed and choice.since is not None):
        raise InvalidInput(
            "a writer, an author or a folder and a time go together",
            "give both, as in `--by agent:claude-code --since yesterday`",
        )
    return _several(view, choice)


def _last(store: Store, view: View) -> str:
    """Return the newest commit by this git identity that changed something.

    A merge only brings together what others did, unless it accepted a proposal.
    """
    folder = view.location.prefix + view.location.scope
    caller = store.repository.signatures(0, 0)[0]
    here = tracking.made_here(view.git) if view.head and caller.email == _NOBODY else None
    others = False
    for commit in history.changes_newest_first(view.git, view.head, folder) if view.head else ():
        facts = view.commit(commit)
        is_merge = facts is not None and len(facts.parents) > 1
        if facts and (
            facts.message.startswith(ACCEPT_SUBJECT) if is_merge else changes.is_change(view, commit)
        ):
            made = store.repository.stored_commit(commit)
            author = text(made.author_name), text(made.author_email).lower()
            if author == (caller.name, caller.email.lower()) and (here is None or commit in here):
                if others:
                    view.notices.append("the newer changes are other people's, and stay")
                return commit
            others = True
    if others:
        raise VersionNotFound(
            f"no change here is yours, as {caller.name} <{caller.email}>",
            Hint(Command("log"), " lists them, and ", Command("undo", "COMMIT"), " takes back anyone's"),
        )
    raise VersionNotFound(
        "no change has been committed yet", Hint("a pending hand edit is committed by ", Command("record"))
    )


def _one(view: View, commit: str) -> Target:
    found = view.commit(commit)
    if not found or found.seq not in view.reached:
        raise VersionNotFound(f"commit {commit[:8]} is not in this branch's history", _LOOK)
    subject = found.message.partition("\n")[0][:100]
    name = f'{commit[:8]} "{subject}"' if subject else commit[:8]
    return Target([commit], name, parent=found.parents[0] if len(found.parents) > 1 else None)


def _several(view: View, choice: Choice) -> Target:
    words = []
    if choice.run is not None:
        words.append(f"in run {choice.run}")
    if choice.writer is not None:
        words.append(f"by {choice.writer}")
    if choice.author is not None:
        words.append(f"of {choice.author}")
    if choice.folder is not None:
        words.append(f"in {choice.folder}")
    if choice.since is not None:
        words.append(f"since {describe_moment(view.git, choice.since, start=True)}")
    if choice.until is not None:
        words.append(f"until {describe_moment(view.git, choice.until)}")
    selection = changes.select(
        view,
        created_by=choice.writer,
        run=choice.run,
        since=choice.since,
        until=choice.until,
        author=choice.author,
        folder=choice.folder,
    )
    if len(set(map(str.casefold, selection.authors or ()))) > 1:
        named = ", ".join(sorted(selection.authors or ()))
        raise InvalidInput(f'"{choice.author}" names several git authors: {named}', "give the whole name")
    if commits := changes.selected_commits(view, selection):
        folder = changes.folder_prefix(choice.folder)
        return Target(commits, f"the changes {' '.join(words)}", selection, folder=folder)
    raise VersionNotFound(f"nothing was changed {' '.join(words)}", _LOOK)


def changed_stretches(view: View, chosen: Target) -> Iterator[list[Stretch]]:
    """Yield what the target did to each node, oldest first."""
    if chosen.parent:
        yield from _brought(view, chosen.parent, chosen.commits[0])
        return
    ends: dict[int, list[list[int | None]]] = {}
    states: dict[int, object] = {}
    for node, event, base, before, after in changes.transitions(view, chosen.commits, chosen.selection):
        if states.get(node) == before:
            ends[node][-1][1] = event
        else:
            ends.setdefault(node, []).append([base, event])
        states[node] = after
    for pairs in ends.values():
        rows = iter(view.rows([event for pair in pairs for event in pair if event]))
        yield [Stretch(next(rows) if base else None, next(rows)) for base, _ in pairs]


def _brought(view: View, parent: str, merge: str) -> Iterator[list[Stretch]]:
    then, now = (AtCommit(commit, view.index_commits(commit)) for commit in (parent, merge))
    touched = view.event_log().touched(now.ancestry - then.ancestry)
    old, new = set(view.at(touched, then)), set(view.at(touched, now))
    before = {row.node: row for row in sorted(old - new)}
    for row in sorted(new - old):
        yield [Stretch(before.pop(row.node, None), row)]
    for row in before.values():
        yield [Stretch(row, row._replace(live=False))]
