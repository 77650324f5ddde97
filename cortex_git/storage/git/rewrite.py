"""Writing an edited copy of some commits with git-filter-repo. No ref of the repository moves."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cortex_git.errors import StorageError
from cortex_git.hints import Command, Hint
from cortex_git.storage.git.process import Git, raw, text
from cortex_git.storage.location import Location

SCRATCH = "cortex-rewrite-"


class CommitEdit(NamedTuple):
    """What changes in a commit.

    `files` gives a changed path's new path and blob; with no blob the file goes. `fields` are git-filter-repo's
    attributes of a commit, such as `message`. A commit that is `dropped` has one parent, which takes its place.
    """

    files: Mapping[str, tuple[str, str | None]]
    fields: Mapping[str, str]
    dropped: bool = False


def rewrite(
    location: Location,
    replaced: Mapping[str, Sequence[str]],
    edits: Mapping[str, CommitEdit],
    tips: Collection[str],
) -> dict[str, str]:
    """The new id of each tip. `replaced` has the parents of every commit that is edited or descends from one."""
    standing = {}
    for tip in tips:
        commit = tip
        while commit in edits and edits[commit].dropped:
            commit = replaced[commit][0]
        standing[tip] = commit
    moving = {commit for commit in standing.values() if commit in replaced}
    if not moving:
        return standing
    # Leaving the earlier commits out keeps their signatures, and so their ids.
    earlier = {parent for parents in replaced.values() for parent in parents} - replaced.keys()
    # A repository of its own that shares the objects: what git-filter-repo does to refs and remotes stays there.
    with tempfile.TemporaryDirectory(prefix=SCRATCH, dir=location.common_dir) as scratch:
        Git(Path(scratch)).run("init", "--quiet", "--bare", "--template=", ".")
        git = Git(
            Path(scratch), {"GIT_DIR": scratch, "GIT_OBJECT_DIRECTORY": str(location.common_dir / "objects")}
        )
        refs = (
            f"create refs/{kind}/c{commit} {commit}\n"
            for kind, commits in (("heads", moving), ("tags", earlier))
            for commit in commits
        )
        git.run("update-ref", "--stdin", stdin="".join(refs).encode())
        # In a process of its own, because it keeps global state, prints, and works on the current folder.
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            cwd=scratch,
            env=git.environment(),
            input=json.dumps(edits).encode(),
            capture_output=True,
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise StorageError(
                f"git-filter-repo failed, and nothing was changed: {cause}",
                Hint(Command("doctor"), " checks the repository"),
            )
        listing = text(git.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"))
    new = dict(line.removeprefix("c").split() for line in listing.splitlines())
    return {tip: new[commit] if commit in moving else commit for tip, commit in standing.items()}


def _filter(edits: Mapping[str, Any]) -> None:
    import git_filter_repo

    def apply(commit: Any, _: object) -> None:
        files, fields, dropped = edits.get(commit.original_id.decode(), CommitEdit({}, {}))
        commit.parents = list(dict.fromkeys(commit.parents))
        if dropped:
            commit.skip(commit.first_parent())
        for name, value in fields.items():
            setattr(commit, name, raw(value))
        for place, change in enumerate(commit.file_changes):
            if found := files.get(text(change.filename)):
                path, blob = raw(found[0]), found[1]
                facts = (b"M", path, blob.encode(), change.mode) if blob else (b"D", path)
                commit.file_changes[place] = git_filter_repo.FileChange(*facts)

    options = git_filter_repo.FilteringOptions.parse_args(
        [
            *("--force", "--quiet", "--partial", "--prune-empty=never", "--prune-degenerate=never"),
            *("--preserve-commit-hashes", "--preserve-commit-encoding", "--replace-refs=delete-no-add"),
        ]
    )
    options.refs = ["--branches", "--not", "--tags"]
    git_filter_repo.RepoFilter(options, commit_callback=apply).run()


if __name__ == "__main__":
    _filter(json.load(sys.stdin))
