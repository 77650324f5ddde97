"""The repository of a base that has a branch of its own in a project's remote.

It shares no ref, object or hook with the project's repository, and fetches only that branch and its proposals.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from cortex_git.storage.git.branches import PROPOSAL_KINDS
from cortex_git.storage.git.process import STRICT, Git, raw, text
from cortex_git.storage.git.remote import address
from cortex_git.storage.git.settings import listed
from cortex_git.storage.location import Location

REMOTE = "origin"
# With this set, sync never takes another of the remote's branches for the base's.
SETTING = "cortex.ownbranch"
# Who commits, and how the remote is reached. A CI job's login is often in the clone's own settings.
_INHERITED = r"(user|author|committer|credential|http|url|gpg|ssh)\..*|core\.sshcommand|commit\.gpgsign"


def is_branch_name(git: Git, name: str) -> bool:
    """Whether git takes this for a branch's name, and for no option."""
    is_plain = name.isprintable() and not name.startswith("-") and name != "HEAD"
    return is_plain and git.ask("check-ref-format", f"refs/heads/{name}") is not None


def branch_of(git_dir: Path) -> str | None:
    """Return the branch for which a git directory was made, or None if there is no such directory."""
    return Git(git_dir).ask("config", "--file", "config", SETTING) if (git_dir / "config").exists() else None


def create(project: Location, git_dir: Path, home: Path, branch: str) -> None:
    """Make the git directory unless it exists, and tie the folder `home` to it."""
    if not branch_of(git_dir):
        git_dir.mkdir(parents=True, exist_ok=True)
        git = Git(git_dir, {"GIT_DIR": str(git_dir)})
        # The project's remote takes only ids of the project's kind.
        ids = text(Git(project.work).run("rev-parse", "--show-object-format")).strip()
        git.run("init", "--quiet", "--bare", f"--initial-branch={branch}", f"--object-format={ids}")
        for name, value in (("core.bare", "false"), ("core.logAllRefUpdates", "true"), (SETTING, branch)):
            git.change("config", name, value)
    home.mkdir(parents=True, exist_ok=True)
    # A relative path lets the project's folder be moved.
    (home / ".git").write_bytes(raw(f"gitdir: {Path(os.path.relpath(git_dir, home)).as_posix()}\n"))


def inherit(project: Location, git: Git, branch: str) -> bool:
    """Copy the project's identity, login and remote to the base's repository. Returns whether it has a remote."""
    settings = _settings(Git(project.work))
    own = _settings(git)
    for name, values in settings.items():
        if re.fullmatch(_INHERITED, name) and own.get(name) != values:
            _set(git, name, values)
    if f"remote.{REMOTE}.url" in own:
        return True
    remotes = [found[1] for name in settings if (found := re.fullmatch(r"remote\.(.*)\.url", name))]
    if not (remote := REMOTE if REMOTE in remotes else next(iter(remotes), None)):
        return False
    names = [branch, *(f"{branch}-{kind}/*" for kind in PROPOSAL_KINDS)]
    _set(
        git, f"remote.{REMOTE}.fetch", [f"+refs/heads/{each}:refs/remotes/{REMOTE}/{each}" for each in names]
    )
    _set(git, f"remote.{REMOTE}.tagOpt", ["--no-tags"])
    _set(git, f"branch.{branch}.remote", [REMOTE])
    _set(git, f"branch.{branch}.merge", [f"refs/heads/{branch}"])
    for kind in ("pushurl", "url"):
        urls = settings.get(f"remote.{remote}.{kind}", [])
        _set(git, f"remote.{REMOTE}.{kind}", [_from_anywhere(project, url) for url in urls])
    return True


def forget_remote(git: Git) -> None:
    """Drop the remote that `inherit` has copied."""
    git.change("remote", "remove", REMOTE)


def _from_anywhere(project: Location, url: str) -> str:
    """A remote that is a relative path starts from the project's folder."""
    return url if address(url) == url else address(project.work / os.path.expanduser(url))


def _settings(git: Git) -> dict[str, list[str]]:
    """Return a repository's own settings, without the user's or the system's."""
    found: dict[str, list[str]] = {}
    for name, value in listed(git, "--local", "--includes"):
        found.setdefault(name, []).append(value)
    return found


def _set(git: Git, name: str, values: list[str]) -> None:
    for place, value in enumerate(values):
        git.change("config", "--add" if place else "--replace-all", "--", name, value)


def exclude(project: Location, folder: str) -> None:
    """Keep a folder out of the status of all the project's work trees, with no change to a tracked file."""
    line = raw("/" + re.sub(r"[*?\[\\ ]", r"\\\g<0>", folder))
    file = project.common_dir / "info" / "exclude"
    if line not in (file.read_bytes().splitlines() if file.exists() else []):
        file.parent.mkdir(exist_ok=True)
        with open(file, "ab") as stream:
            stream.write(b"\n%b\n" % line)


def restore_files(git: Git) -> None:
    """Write the tracked files that are missing from the work tree, and leave the others as they are."""
    if missing := git.run("ls-files", "-z", "--deleted"):
        git.run(*STRICT, "checkout-index", "--index", "-z", "--stdin", stdin=missing)
