"""Plain git, as the tests' oracle and as the other writer."""

import hashlib
import os
import subprocess
from pathlib import Path


def git_bytes(folder, *args, at=None, check=True, stdin=None):
    """Run git and give its output. `at` dates a commit, for its author and committer alike."""
    dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at} if at else {}
    done = subprocess.run(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *map(str, args)],
        cwd=folder,
        env={**os.environ, **dates},
        input=stdin,
        capture_output=True,
    )
    assert done.returncode == 0 or not check, done.stderr.decode(errors="replace")
    return done.stdout


def git(folder, *args, **options):
    return git_bytes(folder, *args, **options).decode().strip()


def write(folder, path, text):
    file = Path(folder, path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode() if isinstance(text, str) else text)
    return file


def commit(folder, files, at=None, message="Edit by hand"):
    """Commit `{path: text}` with plain git, where None removes a file. Gives the commit's id."""
    for path, text in files.items():
        if text is None:
            Path(folder, path).unlink()
        else:
            write(folder, path, text)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message, at=at)
    return git(folder, "rev-parse", "HEAD")


def blob_id(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def tree(folder, revision="HEAD"):
    """The markdown files of a commit, as `{path: blob id}`."""
    entries = (line.split("\t", 1) for line in git(folder, "ls-tree", "-rz", revision).split("\0") if line)
    return {path: facts.split()[2] for facts, path in entries if path.lower().endswith(".md")}
