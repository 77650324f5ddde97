"""Writing git's objects and moving its branches: through libgit2 where it can, and else through the `git` command.

Only writes pay for importing this.
"""

from __future__ import annotations

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

import pygit2

from cortex_git import when
from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.storage.git import diffs, history, raw_commits, trailers
from cortex_git.storage.git.backend import Folder, Objects, PlainFolder, Rules
from cortex_git.storage.git.blobs import blob_id
from cortex_git.storage.git.by_command import ObjectsByCommand, RulesByCommand
from cortex_git.storage.git.by_library import ByLibrary
from cortex_git.storage.git.history import SECOND, Commit
from cortex_git.storage.git.process import STRICT, Git, failure, is_unicode, raw, text
from cortex_git.storage.git.raw_commits import Person, RawCommit
from cortex_git.storage.git.settings import GitSettings
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import Location

REGULAR, SYMLINK, SUBMODULE, _FOLDER = 0o100644, 0o120000, 0o160000, 0o40000
# From this many blobs on, one pack and one fsync beat a file and an fsync for each.
_PACKED = 100
_TRIES = 5
_FOLDERS = 32
# What git keeps in its folder during each operation.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "BISECT_LOG": "bisect",
}
_IN_REFTABLE = ("REVERT_HEAD", "CHERRY_PICK_HEAD")

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Entry(NamedTuple):
    """A file in a tree."""

    blob: str
    mode: int = REGULAR


class StoredCommit(NamedTuple):
    """The parts of a commit that hold text."""

    message: bytes
    author_name: bytes
    author_email: bytes
    committer_name: bytes
    committer_email: bytes


class Move(NamedTuple):
    """One path's change from HEAD to a new commit; None is no file. `on_disk` says that the work tree has the new
    file already.
    """

    path: str
    old: Entry | None
    new: Entry | None
    on_disk: bool = False

    @property
    def is_regular(self) -> bool:
        """False if either side is a symlink or a submodule."""
        return all(stat.S_ISREG(entry.mode) for entry in (self.old, self.new) if entry)


@contextmanager
def wrap_git_errors() -> Iterator[None]:
    """Report libgit2's failures as ours."""
    try:
        yield
    except pygit2.GitError as error:
        raise failure(f"fatal: {error}".encode()) from error


def _persistent(write: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Write objects again if that fails: `git gc` removes the empty folder that libgit2 has just made for one."""

    @wraps(write)
    def persist(*args: Arguments.args, **options: Arguments.kwargs) -> Result:
        for _ in range(_TRIES):
            with suppress(OSError, KeyError, pygit2.GitError):
                return write(*args, **options)
        return write(*args, **options)

    return persist


class Repository:
    """A repository's objects and refs. All paths here are relative to the base.

    `objects` reads and writes single objects, whatever the repository's format.
    """

    def __init__(self, location: Location, git: Git) -> None:
        self._location = location
        self._prefix = location.prefix
        self._git = git
        self.settings = GitSettings(location, git)
        self.has_reftable = self.settings.get("extensions.refStorage") == "reftable"
        is_sha256 = self.settings.get("extensions.objectFormat") == "sha256"
        self.no_object = "0" * (64 if is_sha256 else 40)
        self._folders: dict[str, Folder] = {}
        self._last_root = "", ""
        self._library: ByLibrary | None = None
        if not (is_sha256 or self.has_reftable):
            with suppress(pygit2.GitError, ValueError):
                # A dry run of `init` has its git directory elsewhere.
                self._library = ByLibrary(
                    location.work if (location.work / ".git").exists() else location.git_dir
                )
        self.objects: Objects = self._library or ObjectsByCommand(git)
        self._gits_rules = RulesByCommand(location, git, self.settings)

    def close(self) -> None:
        self._folders.clear()
        self._gits_rules.close()
        self.objects.close()

    def operation(self) -> str | None:
        """Return the name of what git is in the middle of, such as "rebase", or None."""
        for sign, name in _OPERATIONS.items():
            if self.has_reftable and sign in _IN_REFTABLE:
                if self._git.ask("show-ref", "--verify", sign):
                    return name
            elif os.path.exists(os.path.join(self._location.git_dir, sign)):
                return name
        return None

    def head(self) -> str | None:
        return self.objects.head()

    @property
    def is_shallow(self) -> bool:
        return (self._location.common_dir / "shallow").exists()

    def blob_id(self, data: bytes) -> str:
        """Return the id that these bytes have as a blob here."""
        return blob_id(data, self.no_object)

    def setting(self, name: str) -> bool | None:
        """Return a yes-or-no setting of git's, or None if it is not set."""
        return self.settings.flag(name)

    def stored_commit(self, commit: str) -> StoredCommit:
        """Return a commit's message and people, as the bytes that git stores."""
        found = RawCommit.parse(self.read(commit))
        people = (part for each in (found.author, found.committer) for part in (each.name, each.email))
        return StoredCommit(found.message, *people)

    def first_reached(self, tip: str, commits: Iterable[str]) -> str | None:
        """Return the first of these commits, by id, that is in the history of `tip`. They need not exist."""
        present = {commit for commit in commits if self.objects.kind(commit) == "commit"}
        unreached = {ids[0] for ids in history.graph(self._git, present, [tip])} if present else set()
        return min(present - unreached, default=None)

    def blobs_reached(self, tips: Iterable[str], known: Iterable[str]) -> set[str]:
        """Return the blobs that the commits or trees in `tips` reach, and those in `known` do not."""
        wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)]).encode()
        listing = self._git.run(
            "rev-list", "--ignore-missing", "--objects", "--no-object-names", "--stdin", stdin=wanted
        )
        return {name for name in listing.decode().split() if self.objects.kind(name) == "blob"}

    def ref(self, name: str) -> str:
        """Return the commit that a ref, given by its full name, points to."""
        return text(self._git.run("show-ref", "--verify", "--hash", name)).strip()

    def past_targets(self, name: str) -> set[str]:
        """Return every commit that a ref points to or, by its reflog, has pointed to."""
        if not (target := self._git.ask("show-ref", "--verify", "--hash", name)):
            return set()
        logged = (self._git.ask("rev-list", "--walk-reflogs", name, "--") or "").split()
        # The log lists what each change led to. This is what the oldest began from.
        first = logged and self._git.ask("rev-parse", "--quiet", "--verify", f"{name}@{{{len(logged)}}}")
        return {target, *logged, first or target}

    def set_ref(self, name: str, commit: str) -> None:
        """Point a ref that is no branch at a commit."""
        self._git.change(*STRICT, *raw_commits.DURABLE, "update-ref", name, commit)

    def entry(self, commit: str | None, path: str) -> Entry | None:
        """Return the file that a commit has at a path, if any."""
        if commit is None:
            return None
        found: tuple[str, int] | None = self._root(commit), _FOLDER
        for name in (self._prefix + path).split("/"):
            if not found or found[1] != _FOLDER:
                return None
            found = self._folder(found[0], [name]).get(name)
        return Entry(*found) if found and found[1] != _FOLDER else None

    def _root(self, commit: str) -> str:
        """Return the id of a commit's tree."""
        if self._last_root[0] != commit:
            self._last_root = commit, self.read(commit).partition(b"\n")[0].removeprefix(b"tree ").decode()
        return self._last_root[1]

    def _folder(self, tree: str | None, names: Iterable[str]) -> Folder:
        """Return a tree's entries, in a form that takes these names. A large tree is slow to read, so it is kept."""
        if not all(map(is_unicode, names)):
            return PlainFolder(self.objects, tree)
        if tree is None:
            return self.objects.folder(None)
        if tree not in self._folders:
            self._keep(tree, self.objects.folder(tree))
        return self._folders[tree]

    def _keep(self, tree: str, entries: Folder) -> None:
        if len(self._folders) >= _FOLDERS:
            del self._folders[next(iter(self._folders))]
        self._folders[tree] = entries

    def moves(self, old: str | None, new: str) -> list[Move]:
        """Every file that differs between two commits."""
        return [
            Move(path, Entry(before, was) if before else None, Entry(after, mode) if after else None)
            for path, before, after, was, mode in diffs.between(self._git, old, new, self._prefix)
        ]

    def read(self, blob: str) -> bytes:
        return self.objects.read(blob)

    def _by_rules(self, question: Callable[[Rules], Result]) -> Result:
        """Ask libgit2 if it has git's settings. Git answers whatever it fails at, as with a split or sparse index."""
        if self._library and self._library.knows(self.settings.all()):
            with suppress(pygit2.GitError):
                return question(self._library)
        return question(self._gits_rules)

    def is_ignored(self, path: str) -> bool:
        """Whether an ignore rule matches the path, be it tracked or not."""
        return self._by_rules(lambda rules: rules.is_ignored(self._prefix + path))

    def attribute(self, path: str, name: str) -> str | None:
        """Return the value of a path's git attribute, or None if it has none or is merely set or unset."""
        return self._by_rules(lambda rules: rules.attribute(self._prefix + path, name))

    def to_git(self, path: str, data: bytes) -> bytes:
        """The bytes that git stores for a file that holds `data`."""
        return self._convert(path, data, lambda rules: rules.to_git)

    def to_disk(self, path: str, data: bytes) -> bytes:
        """The bytes that git would put on disk for a blob that holds `data`."""
        return self._convert(path, data, lambda rules: rules.to_disk)

    def _convert(
        self, path: str, data: bytes, direction: Callable[[Rules], Callable[[str, bytes], bytes]]
    ) -> bytes:
        def convert(rules: Rules) -> bytes:
            # libgit2 would skip these silently, and so commit the plain text of an encrypted file.
            for name in ("filter", "working-tree-encoding"):
                if (value := rules.attribute(self._prefix + path, name)) is not None:
                    raise WriteRefused(
                        f"{path} has the git attribute {name}={value}, which only git itself applies",
                        "edit the file and commit it with git",
                    )
            return data and direction(rules)(self._prefix + path, data)

        return self._by_rules(convert)

    @_persistent
    def add_blobs(self, contents: Sequence[bytes]) -> None:
        """Store these bytes as blobs."""
        if len(contents) < _PACKED:
            for content in contents:
                self.objects.write("blob", content)
            return
        stream = (b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
        for _ in self._git.fields("-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", stdin=stream):
            pass

    @_persistent
    def commit(self, parents: Sequence[str], entries: Mapping[str, Entry | None], message: Message) -> Commit:
        """Write a commit that is its first parent with these entries changed (None removes one), and sign it if
        git would. No branch moves.
        """
        tree = self._changed_tree(parents[0] if parents else None, entries)
        now = when.now()
        dated = now if message.time is None else message.time
        author, committer = self.signatures(dated, now)
        # A shallow clone's derived ids are provisional, and would mean nothing to a full one.
        nodes = {} if message.nodes and self.is_shallow else message.nodes
        recorded = None if message.time is None else now
        whole = trailers.render(message._replace(time=dated, recorded=recorded, nodes=nodes))
        made = self._store(
            RawCommit(tree, tuple(parents), _person(author), _person(committer), whole.encode())
        )
        files = {path: entry and entry.blob for path, entry in entries.items()}
        by, through = (history.Signature(each.name, each.email, each.time) for each in (author, committer))
        return history.describe(made, tuple(parents), by, through, whole, files)

    @_persistent
    def copy_commit(
        self, original: str, parent: str, entries: Mapping[str, Entry | None], message: str
    ) -> str:
        """Write a commit on `parent` with these entries changed, this exact message and the author of `original`."""
        author = RawCommit.parse(self.read(original)).author
        _, committer = self.signatures(0, when.now())
        tree = self._changed_tree(parent, entries)
        return self._store(RawCommit(tree, (parent,), author, _person(committer), message.encode()))

    @_persistent
    def draft(self, parents: Sequence[str], entries: Mapping[str, Entry | None]) -> str:
        """Write an unsigned commit that no ref will name, so that the index can answer questions about its files."""
        author, committer = map(_person, self.signatures(now := when.now(), now))
        tree = self._changed_tree(parents[0], entries)
        return self.objects.write(
            "commit", RawCommit(tree, tuple(parents), author, committer, b"Draft\n").render()
        )

    def signed(self, tips: Iterable[str], known: Iterable[str]) -> dict[str, str]:
        """Sign the commits that `tips` reach and `known` ones do not, if git signs here. No ref moves.

        It is for commits that a tool wrote in bulk. Returns the id that each tip has afterwards.
        """
        ids = {tip: tip for tip in tips}
        copies: dict[str, str] = {}
        if self.setting("commit.gpgsign"):
            for commit, *parents in history.graph(self._git, ids, known):
                moved = tuple(copies.get(parent, parent) for parent in parents)
                copies[commit] = self._store(RawCommit.parse(self.read(commit))._replace(parents=moved))
        return {tip: copies.get(tip, tip) for tip in ids}

    def _store(self, commit: RawCommit) -> str:
        if self.setting("commit.gpgsign"):
            return raw_commits.write(self._git, commit, sign=True)
        return self.objects.write("commit", commit.render())

    def _changed_tree(self, commit: str | None, entries: Mapping[str, Entry | None]) -> str:
        inside = {self._prefix + path: entry for path, entry in entries.items()}
        return self._tree(self._root(commit) if commit else None, inside) or self.objects.write("tree", b"")

    def _tree(self, base: str | None, entries: Mapping[str, Entry | None]) -> str | None:
        """Store a tree with these entries changed. Returns its id, or None if it is left empty."""
        folder = self._folder(base, (path.partition("/")[0] for path in entries))
        self._folders.pop(base or "", None)
        inner: dict[str, dict[str, Entry | None]] = {}
        for path, entry in entries.items():
            name, slash, rest = path.partition("/")
            if slash:
                inner.setdefault(name, {})[rest] = entry
            elif entry is None and folder.get(name):
                folder.remove(name)
        for name, inside in inner.items():
            old = folder.get(name)
            if old and old[1] != _FOLDER:
                raise InvalidPath(f"{name} is a file in git, and cannot hold others", "choose another path")
            if subtree := self._tree(old and old[0], inside):
                folder.put(name, (subtree, _FOLDER))
            elif old:
                folder.remove(name)
        for name, entry in entries.items():
            if entry and "/" not in name:
                if (old := folder.get(name)) and old[1] == _FOLDER:
                    raise InvalidPath(f"{name} is a folder in git", "choose another path")
                folder.put(name, entry)
        if not len(folder):
            return None
        self._keep(tree := folder.write(), folder)
        return tree

    def signatures(self, authored: int, committed: int) -> tuple[pygit2.Signature, pygit2.Signature]:
        """Return the author's and the committer's, with git's identity and these times in microseconds."""
        config = self.settings.all()
        return _signature(config, "author", authored), _signature(config, "committer", committed)

    def move_branch(
        self, branch: str, old: str | None, new: str, reason: str, first: Callable[[], None]
    ) -> bool:
        """Move the checked-out branch from `old` to `new`. Returns False if someone else has moved it or HEAD, or
        holds its lock.

        `first` is called once the branch is locked and checked, just before it moves.
        """
        return self.objects.move_branch(branch, old, new, f"cortex: {reason}", first)

    def branch_lock(self, branch: str) -> Path:
        """Return the file that exists while someone is moving this branch."""
        return self._location.common_dir / f"{'reftable/tables.list' if self.has_reftable else branch}.lock"


def _signature(config: Mapping[str, str], role: str, moment: int) -> pygit2.Signature:
    def known(part: str, default: str) -> str:
        keys = (f"{role}.{part}", f"user.{part}")
        last = os.environ.get("EMAIL") if part == "email" else None
        values = (os.environ.get(f"GIT_{role}_{part}".upper()), *map(config.get, keys), last)
        clean = (
            re.sub("[<>\n]", "", raw(value).decode(errors="replace")).strip(" .,:;\"'\\")
            for value in values
            if value
        )
        return next(filter(None, clean), default)

    seconds = max(moment // SECOND, 0)
    offset = time.localtime(seconds).tm_gmtoff // 60
    return pygit2.Signature(known("name", "cortex"), known("email", "cortex@localhost"), seconds, offset)


def _person(signature: pygit2.Signature) -> Person:
    return Person(signature.raw_name, signature.raw_email, signature.time, signature.offset)
