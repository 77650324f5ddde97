"""Making a repository, checking out a new clone, and listing a folder that is not ours."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path

from cortex_git.errors import InvalidInput
from cortex_git.storage.git.process import Git, text


def create_repository(folder: Path) -> None:
    """Run `git init`, with the branch that the user's settings name, or else `main`.

    The formats are git's defaults, so that the base can be pushed to a remote that the same git makes.
    """
    git = Git(folder)
    branch = git.ask("config", "--get", "init.defaultBranch") or "main"
    git.run("init", "--quiet", f"--initial-branch={branch}")


def check_out_clone(git: Git, fit: Callable[[str], str]) -> None:
    """Put a branch of a new clone on disk, if it has one. `fit` is given its tip, and returns the commit to use."""
    from cortex_git.storage.git.tracking import usual_branch

    if not git.ask("rev-parse", "--quiet", "--verify", "HEAD"):
        names = text(git.run("for-each-ref", "--format=%(refname:lstrip=3)", "refs/remotes/origin")).split()
        if not names:
            return
        branch = usual_branch(names, None) or min(names)
        git.run("branch", "--track", "--", branch, f"refs/remotes/origin/{branch}")
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    git.run("reset", "--quiet", "--hard", fit(text(git.run("rev-parse", "HEAD")).strip()), "--")


def list_folder(root: Path) -> tuple[list[str], list[str]]:
    """Return the files of any folder that its ignore rules leave in, and the files and folders that they leave out.

    Git lists them from a scratch repository, so that a repository in the folder has no say.
    """
    with tempfile.TemporaryDirectory() as scratch:
        Git(Path(scratch)).run("init", "--quiet")
        git = Git(root, {"GIT_DIR": str(Path(scratch, ".git")), "GIT_WORK_TREE": str(root)})
        others = ("-c", "core.fsmonitor=false", "ls-files", "-z", "--others", "--exclude-standard")
        with git.start(*others) as process:
            listed, complaint = process.communicate()
        # Git only warns of a folder that it cannot open.
        if process.returncode or b"could not open directory" in complaint:
            cause = text(complaint).strip().partition("\n")[0].partition(": ")[2]
            raise InvalidInput(f"{root} cannot be read whole: {cause}", "check the permissions")
        return text(listed).split("\0")[:-1], list(map(text, git.fields(*others, "--ignored", "--directory")))
