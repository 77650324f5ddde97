"""`init --branch`: a base in a project's folder, with a branch of its own in the project's remote."""

from __future__ import annotations

import os
from contextlib import closing
from pathlib import Path

from cortex_git import limits
from cortex_git.errors import InvalidInput, InvalidPath, WriteRefused
from cortex_git.hints import Command, Hint
from cortex_git.index.source import Progress
from cortex_git.operations.setup.clone import check_out_files
from cortex_git.operations.setup.init import prepare
from cortex_git.reports import InitReport
from cortex_git.storage.git import branches, history, own_branch, trees
from cortex_git.storage.git.process import Git
from cortex_git.storage.git.remote import Network, Upstream
from cortex_git.storage.git.repository import wrap_git_errors
from cortex_git.storage.location import CONFIG_FILE, Location, absolute, in_repository, own_branch_places
from cortex_git.storage.worktree.files import remove_tree
from cortex_git.storage.worktree.scan import WorkTree
from cortex_git.store import Store, wrap_os_errors


@wrap_os_errors()
@wrap_git_errors()
def prepare_on_branch(
    path: str | os.PathLike[str], branch: str, *, dry_run: bool, progress: Progress | None, **waivers: bool
) -> InitReport:
    """Make a folder such a base, or join the one that another work tree or the remote has.

    Its files lie in the project's first work tree, and the folder in any other becomes a link to them.
    `waivers` are `no_verify` and `allow_secret`, for the first commit.
    """
    typed = Path(os.path.abspath(os.path.expanduser(path)))
    root = absolute(typed.parent) / typed.name
    if not (project := in_repository(root.parent)):
        raise WriteRefused(
            f"no git repository holds {root}", "give a folder inside the project, such as memory"
        )
    project = project._replace(root=root)
    git_dir, home = own_branch_places(project)
    existing = own_branch.branch_of(git_dir)
    _check(project, home, branch, existing)
    if dry_run:
        return prepare(home, embed=False, dry_run=True, progress=progress, **waivers)
    was_empty, had_folder = not any(home.glob("*")), home.exists()
    was_lost = existing and not (home / ".git").exists()
    own_branch.create(project, git_dir, home, branch)
    try:
        _join(project, Location(home, home, git_dir), branch, check_out=was_empty and not existing)
    except BaseException:
        if not existing:
            remove_tree(git_dir)
            (home / ".git").unlink()
            if not had_folder:
                remove_tree(home)
        raise
    own_branch.exclude(project, project.prefix.rstrip("/"))
    if was_lost:
        own_branch.restore_files(Git(home))
    if root.resolve() != home:
        if root.exists():
            root.rmdir()
        root.parent.mkdir(parents=True, exist_ok=True)
        root.unlink(missing_ok=True)
        root.symlink_to(home, target_is_directory=True)
    return prepare(home, embed=False, dry_run=False, progress=progress, **waivers)


def _check(project: Location, home: Path, branch: str, existing: str | None) -> None:
    git, root = Git(project.work), project.root
    if not own_branch.is_branch_name(git, branch):
        raise InvalidInput(f"{branch!r} cannot name a branch", "give a name such as memory")
    if ".git" in home.parts or not project.prefix.isprintable() or (root.exists() and not root.is_dir()):
        raise InvalidPath(f"{root} cannot be a base's folder", "give another, such as memory")
    if WorkTree(project, git).has_tracked_files():
        raise WriteRefused(
            f"the repository at {project.work} already tracks files in {root}",
            Hint("give another folder; ", Command("import"), " can then bring those notes in"),
        )
    if existing not in (None, branch):
        raise WriteRefused(
            f"{root} is the base on the branch {existing}", "give that branch, or another folder"
        )
    if not existing and (home / ".git").exists():
        raise WriteRefused(
            f"{home} is a git repository already",
            Hint("give another folder; ", Command("import"), " can then bring those notes in"),
        )
    if root.resolve() != home and any(root.glob("*")):
        raise InvalidPath(f"{root} holds files, and the project's base is at {home}", "move them there")
    ref = f"refs/heads/{branch}"
    if history.resolve(git, ref) and not _is_a_base(git, ref):
        raise _holds_code(branch)


def _join(project: Location, base: Location, branch: str, *, check_out: bool) -> None:
    """Take the project's remote, and fetch the branch if it has it. Files that are here already merge at a sync."""
    git, upstream = Git(base.work), Upstream(own_branch.REMOTE, branch)
    had_remote = branches.has_remote(git)
    if not own_branch.inherit(project, git, branch) or had_remote:
        return
    try:
        found = Network(base.work, limits.REMOTE_SECONDS, prompt=False).fetch(upstream)
        if found and not _is_a_base(git, upstream.tracking):
            raise _holds_code(branch)
    except BaseException:
        # A sync must never meet a branch that has not been looked at.
        own_branch.forget_remote(git)
        raise
    if found and check_out:
        with closing(Store(base)) as store:
            branches.move(git, f"refs/heads/{branch}", store.repository.ref(upstream.tracking), None)
            check_out_files(store)


def _is_a_base(git: Git, ref: str) -> bool:
    return trees.has_file(git, ref, CONFIG_FILE)


def _holds_code(branch: str) -> WriteRefused:
    return WriteRefused(f"the project has a branch {branch}, which is no base", "choose another name")
