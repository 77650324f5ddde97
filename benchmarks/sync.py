"""Sync beside plain git: the time for ten changes each way, and the conflicts left in real merges."""

import statistics
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks import bases, timing
from benchmarks.timing import Figure
from cortex_git import Cortex
from cortex_git.index.view import View
from cortex_git.operations.sync.merge_commits import Merger
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import locate
from cortex_git.store import Store


def git(folder: Path, *args: object) -> str:
    return timing.run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.org", *args, cwd=folder)


def real_merges(folder: Path, every: int = 1) -> list[tuple[int, int]]:
    """For each merge whose sides had diverged: the files that we leave in conflict, and those that git does."""
    counts = []
    with closing(Store(locate(folder))) as store, store.locked():
        store.refresh()
        for line in git(
            folder, "rev-list", "--parents", "--min-parents=2", "--max-parents=2", "HEAD"
        ).splitlines()[::every]:
            _, ours, theirs = line.split()
            if len(git(folder, "merge-base", "--independent", ours, theirs).split()) == 2:
                command = ["git", "merge-tree", "--write-tree", "--name-only", "--no-messages"]
                command += ["--allow-unrelated-histories", ours, theirs]
                by_git = subprocess.run(command, cwd=folder, capture_output=True, text=True)
                assert by_git.returncode in (0, 1), by_git.stderr
                counts.append(
                    (store.ask(partial(_conflicts, store, ours, theirs)), len(by_git.stdout.splitlines()) - 1)
                )
    return counts


def _conflicts(store: Store, ours: str, theirs: str, view: View) -> int:
    """The nodes that the merge put in conflict, and the files that it could only keep side by side."""
    merger = Merger(store, view)
    merger.commit(ours, theirs, Message("Merge", "merge"))
    return len(merger.disputed)


def _ten_each_way(scratch: Path, nodes: int, runs: int) -> dict[str, float]:
    clones = {}
    for name in ("cortex", "git"):
        remote = scratch / f"{name}.git"
        git(scratch, "clone", "--quiet", "--bare", bases.generated(nodes), remote)
        clones[name] = here, there = scratch / f"{name}-here", scratch / f"{name}-there"
        git(scratch, "clone", "--quiet", remote, there)
        if name == "cortex":
            Cortex.clone(remote, here).close()
        else:
            git(scratch, "clone", "--quiet", remote, here)
    paths = [path for path in git(there, "ls-files").splitlines() if path.endswith(".md")]

    def with_git(folder: Path) -> None:
        git(folder, "add", "-A")
        git(folder, "commit", "--quiet", "-m", "Edit")
        git(folder, "pull", "--quiet", "--no-rebase", "--no-edit")
        git(folder, "push", "--quiet")

    times: dict[str, list[float]] = {name: [] for name in clones}
    for turn in range(runs):
        chosen = paths[turn :: len(paths) // 20][:20]
        for name, (here, there) in clones.items():
            git(there, "pull", "--quiet", "--ff-only")
            for folder, share in ((here, chosen[::2]), (there, chosen[1::2])):
                for path in share:
                    with open(folder / path, "a") as file:
                        file.write(f"turn{turn}\n")
            with_git(there)
            action = partial(timing.cortex, here, "sync") if name == "cortex" else partial(with_git, here)
            times[name].append(timing.once_ms(action))
        trees = {git(scratch / f"{name}.git", "rev-parse", "HEAD^{tree}") for name in clones}
        assert len(trees) == 1, "cortex and git pushed different files"
    with Cortex.open(clones["cortex"][0]) as kb:
        assert len(kb.query(f"turn{runs - 1}", limit=0)) == 20
    return {name: statistics.median(each) for name, each in times.items()}


def run(quick: bool) -> list[Figure]:
    nodes = 1000 if quick else 10_000
    with tempfile.TemporaryDirectory() as scratch:
        times = _ten_each_way(Path(scratch), nodes, 3 if quick else 9)
        figures: list[Figure] = [
            (f"sync of ten changes each way, {nodes:,} nodes", times["cortex"], "ms"),
            ("the same with git add, commit, pull and push", times["git"], "ms"),
        ]
        try:
            counts = real_merges(bases.clone_corpus("dendron", Path(scratch)), 20 if quick else 1)
        except bases.Unavailable:
            return figures
    return [
        *figures,
        ("two-sided merges of dendron that were replayed", len(counts), "merges"),
        ("files that cortex leaves in conflict", sum(ours for ours, _ in counts), "files"),
        ("files that git leaves in conflict", sum(theirs for _, theirs in counts), "files"),
    ]
