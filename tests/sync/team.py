"""Three people with a clone and an agent each, who act at random while plain git checks every step.

Each line that anyone writes starts with a mark of its own, such as `mark12`, and each picture holds one. A link's
line is `mark12 [[a]]`, and `Team.meant` says which mark the file that it leads to must hold.
"""

import posixpath
import random
import re
import time
from collections import Counter
from contextlib import suppress

from cortex_git import Cortex, when
from cortex_git.errors import HistoryRewritten, HookRefused, UndoConflict, VersionNotFound
from tests.support import git, git_bytes, write

NOTES = [f"{folder}{name}.md" for folder in ("", "in/") for name in "abcd"]
PICTURES = ["p.png", "in/p.png", "in/q.png"]
SKEWS = {"ann": 0, "bob": 3_600_000_000, "cy": -86_400_000_000}
# How often each method of `Team` is chosen.
ACTS = {"sync": 14, "add": 5, "link": 9, "attach": 4, "move": 4, "edit": 3, "append": 3, "field": 1}
ACTS |= {"move_folder": 1, "delete": 2, "undo": 4, "hide": 3, "bait": 2, "ignore": 1, "rewrite": 1}
HOOK = "#!/bin/sh\n! git diff --cached | grep -q '^+.*PRIVATE'\n"


def marks(text):
    return set(re.findall(r"mark\d+", text))


def visible(kb):
    """The text of the notes and pictures in a work tree, by path, without the private files."""
    found = (file for ending in ("md", "png") for file in kb.root.glob(f"**/*.{ending}"))
    texts = {file.relative_to(kb.root).as_posix(): file.read_text() for file in sorted(found)}
    return {path: text for path, text in texts.items() if "PRIVATE" not in text}


def all_marks(kb):
    return marks(" ".join(visible(kb).values()))


class Team:
    """`written` has every mark, and `removed` those that someone took out on purpose or was told of losing."""

    def __init__(self, seed, remote, folder, monkeypatch):
        self.chance, self.remote, self.monkeypatch = random.Random(seed), remote, monkeypatch
        self.written, self.removed, self.purged, self.meant = set(), set(), set(), {}
        self.private = {name: set() for name in SKEWS}
        self.done, self.notices, self.bases = Counter(), [], {}
        for name in SKEWS:
            self.bases[name] = kb = Cortex.clone(remote, folder / name, notify=self.notices.append)
            git(kb.root, "config", "user.name", name)
            git(kb.root, "config", "user.email", f"{name}@example.org")
            if name == "ann":
                self.plain_commit(kb, ".gitignore", "diary/\n")
                kb.sync()
        write(self.bases["bob"].root, ".git/hooks/pre-commit", HOOK).chmod(0o755)

    def close(self):
        for kb in self.bases.values():
            kb.close()

    def turn_to(self, name):
        self.name, self.kb = name, self.bases[name]
        self.monkeypatch.setattr(when, "now", lambda: time.time_ns() // 1000 + SKEWS[name])
        self.notices.clear()

    def step(self):
        self.turn_to(self.chance.choice(list(SKEWS)))
        (kind,) = self.chance.choices(list(ACTS), list(ACTS.values()))
        self.notes = [path for path in visible(self.kb) if path.endswith(".md")]
        self.act(kind if self.notes or kind == "sync" else "add")

    def act(self, kind):
        print(self.name, kind, git(self.kb.root, "rev-parse", "--short", "HEAD"))
        before = all_marks(self.kb)
        getattr(self, kind)()
        self.kb.record(deletions=True)
        self.done[kind] += 1
        # Whoever makes a file or brings one back may mean it to take over a name. No one means that by a sync.
        for mark, (meant, found) in self.misled().items():
            is_new = found and not before & marks(visible(self.kb).get(found, ""))
            assert is_new and kind != "sync", f"after {kind}, {mark} leads to {found}, not {meant}"
            del self.meant[mark]

    def misled(self):
        """The links whose files are there, and which lead elsewhere: the meant path and the found, by mark."""
        texts, wrong = visible(self.kb), {}
        for path, text in texts.items():
            lines = re.findall(r"(mark\d+) (!?\[.*)", text)
            found = {each.text: each.path for each in self.kb.link_targets(path)} if lines else {}
            for mark, link in lines:
                meant = [each for each, held in texts.items() if self.meant.get(mark) in marks(held)]
                if meant and found[link] not in meant:
                    wrong[mark] = meant, found[link]
                elif not meant:
                    # A link outlives a file that is deleted, and is then only a name.
                    self.meant.pop(mark, None)
        return wrong

    def mark(self):
        self.written.add(mark := f"mark{len(self.written)}")
        return mark

    def writer(self):
        run = f"{self.name}-{self.chance.randrange(2)}"
        return self.chance.choice([{}, {"created_by": f"agent:{self.name}", "run": run}])

    def note(self):
        return self.chance.choice(self.notes)

    def free(self, paths):
        return self.chance.choice([path for path in paths if not (self.kb.root / path).exists()] or [None])

    def plain_commit(self, kb, path, text):
        write(kb.root, path, text)
        git(kb.root, "add", path)
        git(kb.root, "commit", "-q", "--allow-empty", "-m", f"Change {path}")

    def add(self):
        if path := self.free(NOTES):
            text = f"{self.mark()} is born\n\n{self.mark()}\n{self.mark()}\n"
            if self.chance.random() < 0.3:
                write(self.kb.root, path, text)
            else:
                self.kb.create_node(
                    self.chance.choice(["Plan", "Log", "Idea"]), text, path=path, **self.writer()
                )

    def edit(self):
        file = self.kb.root / self.note()
        if lines := re.findall(r"(?m)^mark\d+\n", text := file.read_text()):
            self.removed |= marks(line := self.chance.choice(lines))
            file.write_text(text.replace(line, f"{self.mark()}\n"))

    def append(self):
        self.kb.update_node(self.note(), append=f"{self.mark()}\n", **self.writer())

    def field(self):
        self.kb.update_node(
            self.note(), status=self.chance.choice("xyz"), add_tags=[self.chance.choice("pqr")]
        )

    def move(self):
        if path := self.free(NOTES):
            self.kb.move_node(self.note(), path, **self.writer())

    def move_folder(self):
        if any(path.startswith("in/") for path in self.notes):
            self.kb.move_folder("in", f"out-{self.name}-{self.done['move_folder']}", **self.writer())

    def delete(self):
        self.removed |= marks((self.kb.root / (path := self.note())).read_text())
        self.kb.delete_node(path, **self.writer())

    def link(self):
        source, target = self.note(), self.note()
        forms = [f"[[{target[:-3]}]]", f"[[{posixpath.basename(target)[:-3]}]]"]
        forms += [f"[[{self.kb.get_node(target).title}]]", f"[it]({self.way(source, target)})"]
        self.write_link(source, self.chance.choice(forms), **self.writer())

    def attach(self):
        if path := self.free(PICTURES):
            write(self.kb.root, path, f"\0{self.mark()}")
            self.write_link(source := self.note(), f"![]({self.way(source, path)})")
            assert git(self.kb.root, "ls-files", path)
        else:
            self.write_link(
                self.note(), f"![[{posixpath.basename(self.chance.choice(PICTURES))}]]", **self.writer()
            )

    def way(self, source, target):
        return posixpath.relpath(target, posixpath.dirname(source) or ".")

    def write_link(self, source, link, **writer):
        """The author means what the link leads to on their machine."""
        self.kb.update_node(source, append=f"{(mark := self.mark())} {link}\n", **writer)
        path = next(each.path for each in self.kb.link_targets(source) if each.text == link)
        if found := re.search(r"\0(mark\d+)|(mark\d+) is born", visible(self.kb).get(path, "")):
            self.meant[mark] = found[1] or found[2]

    def hide(self):
        """Make a file that is never to leave this machine: untracked, ignored, or refused by the hook."""
        root, text = self.kb.root, f"PRIVATE {self.name} {self.done['hide']}\n"
        paths = [f"private/{self.name}.pdf", f"{self.name}.csv", f"{self.name}.png"]
        paths += [f"diary/{self.name}.md"] * 3 * bool(git(root, "check-ignore", "diary/x.md", check=False))
        paths += ["refused.md"] * 2 * (self.name == "bob")
        if not (root / (path := self.chance.choice(paths))).exists():
            write(root, path, text)
            self.private[self.name].add(text)
        if self.name == "bob":
            with suppress(HookRefused):
                self.kb.update_node(self.note(), append=text, **self.writer())

    def bait(self):
        """Link to someone's private files, as another person or as any agent."""
        owner = self.chance.choice(list(SKEWS))
        writer = {"created_by": f"agent:{self.name}"} if owner == self.name else self.writer()
        links = f"![[{owner}.pdf]] ![[{owner}.png]] [list](/{owner}.csv) [[diary/{owner}]]\n"
        self.kb.update_node(self.note(), append=links, **writer)

    def ignore(self):
        """Only who keeps no diary stops ignoring that folder."""
        if not (self.kb.root / "diary").exists():
            self.plain_commit(self.kb, ".gitignore", self.chance.choice(["diary/\n", "*.tmp\n"]))

    def undo(self):
        root, run = self.kb.root, self.writer().get("run")
        before, head = all_marks(self.kb), git(root, "rev-parse", "HEAD")
        try:
            self.kb.undo(of_run=run, skip_conflicts=self.chance.random() < 0.5)
        except (UndoConflict, VersionNotFound):
            assert git(root, "rev-parse", "HEAD") == head and all_marks(self.kb) == before
            return
        if run:
            chosen = [f"--grep=^Cortex-Run: {run}$", head]
        else:
            chosen = ["-1", re.search(r"your last change is (\w+)", " ".join(map(str, self.notices)))[1]]
        assert set(git(root, "log", "--format=%an", *chosen).split()) == {self.name}
        patch = git(root, "log", "-p", "--text", "--format=", *chosen)
        added, taken = (marks(" ".join(re.findall(rf"(?m)^\{sign}.*", patch))) for sign in "+-")
        after = all_marks(self.kb)
        assert before - after <= added and after - before <= taken
        self.removed |= before - after

    def rewrite(self):
        """Purge a line or drop the remote's last commit. The others learn of it at their next sync."""
        self.sync()
        root = self.kb.root
        lines = re.findall(r"(?m)^(mark\d+)$", "\n".join(visible(self.kb).values()))
        if self.chance.random() < 0.5 and not self.purged:
            if len(git(root, "rev-list", "--first-parent", "HEAD").split()) > 4:
                git(self.remote, "update-ref", "refs/heads/main", "main~")
                self.done["forced"] += 1
        elif lines and not self.purged and not self.done["forced"]:
            self.purged.add(mark := self.chance.choice(lines))
            self.kb.purge(text=f"{mark}\n")
            git(root, "push", "-qf")

    def sync(self):
        before = visible(self.kb)
        try:
            self.kb.sync()
        except HistoryRewritten:
            self.replay(before)
        assert marks(" ".join(before.values())) - all_marks(self.kb) <= self.removed | self.purged
        sent = git_bytes(self.remote, "cat-file", "--batch-all-objects", "--batch")
        assert b"PRIVATE" not in sent

    def replay(self, before):
        """What a replay drops is in a file that it names, and under the ref that it names."""
        self.kb.sync(replay=True)
        said = "\n".join(map(str, self.notices))
        lost = marks(" ".join(before.values())) - all_marks(self.kb) - self.removed
        backup = re.search(r"refs/cortex/[\w-]+", said)[0]
        for path, text in before.items():
            if lost & marks(text):
                assert f"text of {path} was left out" in said
                assert marks(git(self.kb.root, "show", f"{backup}:{path}")) == marks(text)
        self.removed |= lost
        self.done["replay"] += 1

    def kept_private(self, name):
        root = self.bases[name].root
        found = (file for file in root.glob("**/*") if file.is_file() and ".git" not in file.parts)
        return self.private[name] <= {file.read_text() for file in found}
