"""Writing an edited copy of some commits through `git fast-import`. No ref of the repository moves."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from cortex_git.storage.git import diffs, fast_import
from cortex_git.storage.git.diffs import Change
from cortex_git.storage.git.process import Git, raw
from cortex_git.storage.git.raw_commits import Person, RawCommit
from cortex_git.storage.git.repository import Entry, Repository


class CommitEdit(NamedTuple):
    """What changes in a commit.

    `files` gives a changed path's new path and blob; with no blob the file goes. `fields` are those of a
    `StoredCommit`, such as `message`. A commit that is `dropped` has one parent, which takes its place.
    """

    files: Mapping[str, tuple[str, str | None]]
    fields: Mapping[str, str]
    dropped: bool = False


_UNEDITED = CommitEdit({}, {})


def rewrite(
    git: Git,
    repository: Repository,
    replaced: Mapping[str, Sequence[str]],
    edits: Mapping[str, CommitEdit],
    tips: Collection[str],
) -> dict[str, str]:
    """Return the new id of each tip. The copies are signed if git signs here.

    `replaced` has the parents of every commit that is edited or descends from one, parents first. All other commits
    keep their ids and their signatures.
    """
    # What stands for each replaced commit: its copy's mark, or what stands for a dropped one's parent.
    standing: dict[str, str] = {}

    def stream() -> Iterator[bytes]:
        writer = fast_import.Commits()
        for commit, changes in _changes(git, replaced):
            edit = edits.get(commit, _UNEDITED)
            parents = tuple(dict.fromkeys(standing.get(parent, parent) for parent in replaced[commit]))
            if edit.dropped:
                standing[commit] = parents[0]
                continue
            copy = _edited(RawCommit.parse(repository.read(commit)), edit.fields)._replace(parents=parents)
            yield writer.add(copy, _files(changes, edit))
            standing[commit] = writer.last
        yield writer.end([standing[tip] for tip in tips if standing.get(tip, tip).startswith(":")])

    written = iter(fast_import.run(git, stream()))
    new = {tip: next(written) if (name := standing.get(tip, tip)).startswith(":") else name for tip in tips}
    signed = repository.signed(new.values(), tips)
    return {tip: signed[commit] for tip, commit in new.items()}


def _changes(git: Git, commits: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, list[Change]]]:
    """Yield each commit with its changes from its first parent, even if it has none."""
    listed = diffs.read(git, ([commit, *parents] for commit, parents in commits.items()))
    groups = groupby(listed, key=lambda pair: pair[0])
    group = next(groups, None)
    for commit in commits:
        changes = []
        if group and group[0] == commit:
            changes, group = [change for _, change in group[1]], next(groups, None)
        yield commit, changes


def _files(changes: Sequence[Change], edit: CommitEdit) -> list[tuple[str, Entry | None]]:
    """Return the edited changes, removals first, since a file may take the place of a folder."""
    files = []
    for change in changes:
        path, blob = edit.files.get(change.path, (change.path, change.new))
        files.append((path, Entry(blob, change.new_mode) if blob else None))
    return sorted(files, key=lambda file: file[1] is not None)


def _edited(commit: RawCommit, fields: Mapping[str, str]) -> RawCommit:
    new = {name: raw(value) for name, value in fields.items()}

    def person(role: str, old: Person) -> Person:
        return old._replace(name=new.get(f"{role}_name", old.name), email=new.get(f"{role}_email", old.email))

    return commit._replace(
        author=person("author", commit.author),
        committer=person("committer", commit.committer),
        message=new.get("message", commit.message),
    )
