"""The six writes that get interrupted, each on a small base, and what must hold afterwards."""

import shutil

from cortex_git import Cortex
from tests.proofs.rig import assert_sound, hand_edited, on_disk
from tests.support import commit, git, write

WRITES = {
    "add": lambda kb: kb.create_node("New", "A new note.", path="fresh/folder/new.md"),
    "update": lambda kb: kb.update_node("a", append="Appended."),
    "mv": lambda kb: kb.move_node("b", "moved/renamed.md"),
    "undo": lambda kb: kb.undo(of_run="agent"),
    "import": lambda kb: kb.import_from(kb.root.parent / "source"),
    "sync": lambda kb: kb.sync(),
}
HOOKS = {
    "pre-commit": """for f in $(git diff --cached --name-only --diff-filter=d); do
        sed 's/Appended/APPENDED/; s/A new/A NEW/; s/Why/WHY/' "$f" > .git/tmp
        cmp -s .git/tmp "$f" || { mv .git/tmp "$f"; git add "$f"; }
    done""",
    "commit-msg": 'echo "Checked: yes" >> "$1"',
}


class Scene:
    """A write, with the files as they are before it and after it. With `typed`, a real hand edit is pending.

    With `hooked`, a pre-commit hook rewrites and stages every note of the change, and commit-msg adds a trailer.
    """

    def __init__(self, folder, name, *, typed, hooked=False):
        self.write, self._name = WRITES[name], name
        self._folder, self._typed = folder, {"typed.md"} if typed else set()
        self._copies = 0
        root = self._build(folder / "template")
        for hook, script in HOOKS.items() if hooked else ():
            write(root, f".git/hooks/{hook}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self._head, self.before = git(root, "rev-parse", "HEAD"), on_disk(root)
        with Cortex.open(root := self.copy()) as kb:
            self.write(kb)
        self.after = on_disk(root)
        assert self.after != self.before

    def _build(self, folder):
        with Cortex.init(folder / "notes") as kb:
            root = kb.root
            shutil.rmtree(root / ".git/hooks", ignore_errors=True)
            commit(root, {"a.md": "One.\n\nSee [[b]].\n\nTwo.\n", "old/b.md": "Bee.\n", "c.md": "Sea.\n"})
            if self._name == "undo":
                kb.create_node("Wrong", "A wrong note.", path="wrong/note.md", run="agent")
                kb.update_node("a", replace=("One.", "Wrong."), run="agent")
                kb.delete_node("c", run="agent")
            if self._name == "import":
                write(folder, "source/x.md", "Ex, see [[y]].\n")
                write(folder, "source/deep/y.md", "Why.\n")
            if self._name == "sync":
                git(folder, "init", "-q", "--bare", "--template=", "remote.git")
                kb.sync(folder / "remote.git")
                git(root, "remote", "set-url", "origin", "../remote.git")
                git(folder, "clone", "-q", "-b", git(root, "branch", "--show-current"), "remote.git", "other")
                theirs = {"a.md": "Theirs.\n\nSee [[b]].\n\nTwo.\n", "c.md": None, "their/d.md": "Dee.\n"}
                commit(folder / "other", theirs)
                git(folder / "other", "push", "-q")
                shutil.rmtree(folder / "other")
            kb.update_node("a", append="Acknowledged.")
        for path in self._typed:
            write(root, path, "Typed by hand.\n")
        return root

    def copy(self):
        """A base of its own, ready for the write."""
        shutil.rmtree(self._folder / str(self._copies), ignore_errors=True)
        self._copies += 1
        return shutil.copytree(self._folder / "template", self._folder / str(self._copies)) / "notes"

    def run(self, root, say):
        with Cortex.open(root) as kb:
            self.write(kb)
            say("acknowledged")

    def check(self, root, said, *, read_first):
        """Use the base as the next command would, and say whether the write is there."""
        with Cortex.open(root) as kb:
            if not read_first:
                kb.record()
            seen = {node.path: node.raw for node in kb.list_nodes()}
            files = on_disk(root)
            assert files == self.after if "acknowledged" in said else files in (self.before, self.after)
            assert seen == {path: (root / path).read_bytes() for path in files if path.endswith(".md")}
            if files == self.before or self._name == "sync":
                self.write(kb)
            assert on_disk(root) == self.after
        assert_sound(root)
        assert hand_edited(root) == self._typed
        git(root, "merge-base", "--is-ancestor", self._head, "HEAD")
        if self._name == "sync":
            assert git(root, "rev-parse", "HEAD") in git(root, "ls-remote", "origin")
        return files == self.after
