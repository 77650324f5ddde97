"""Writing git's objects and moving its branches, through libgit2. Only writes pay for importing it."""

from __future__ import annotations

import errno
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from typing import NamedTuple, ParamSpec, TypeVar

import pygit2
from pygit2.enums import FileMode, FilterMode, ObjectType, RepositoryOpenFlag, RepositoryState

from cortex_git import when
from cortex_git.errors import InvalidPath, WriteRefused
from cortex_git.storage.git import diffs, history, raw_commits, trailers
from cortex_git.storage.git.history import SECOND, Commit
from cortex_git.storage.git.process import Git, failure, is_unicode, missing, raw
from cortex_git.storage.git.raw_commits import Person, RawCommit
from cortex_git.storage.git.settings import GitSettings
from cortex_git.storage.git.trailers import Message
from cortex_git.storage.location import Location

REGULAR, SYMLINK, SUBMODULE = int(FileMode.BLOB), int(FileMode.LINK), int(FileMode.COMMIT)
# From this many blobs on, one pack and one fsync beat a file and an fsync for each.
_PACKED = 100
_VANISHED = os.strerror(errno.ENOENT)
_TRIES = 5
_FOLDERS = 32

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

pygit2.settings.enable_fsync_gitdir(True)
# By default it keeps every commit and tree that a server writes, up to 256 MB.
pygit2.settings.cache_max_size(4 << 20)


class Entry(NamedTuple):
    """A file in a tree."""

    blob: str
    mode: int = REGULAR


class StoredCommit(NamedTuple):
    """The parts of a commit that hold text. The names are those of git-filter-repo's attributes."""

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
        if "unsupported mandatory extension" in str(error):
            raise WriteRefused(
                "git's index is sparse or split, and cortex writes only to an ordinary one",
                "set index.sparse and core.splitIndex to false, and run `git update-index --no-split-index`",
            ) from error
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
    """A repository's objects and refs. All paths here are relative to the base."""

    def __init__(self, location: Location, git: Git) -> None:
        self._prefix = location.prefix
        self._git = git
        self.settings = GitSettings(location, git)
        self._folders: dict[pygit2.Oid, pygit2.TreeBuilder] = {}
        # A dry run of `init` has its git directory elsewhere.
        folder = location.work if (location.work / ".git").exists() else location.git_dir
        try:
            self.libgit2 = pygit2.Repository(str(folder), RepositoryOpenFlag.NO_SEARCH)
        except (pygit2.GitError, ValueError) as error:
            raise WriteRefused(
                f"this repository can be read but not written: {error}",
                "write to a full clone with SHA-1 objects and ordinary ref files",
            ) from error

    def close(self) -> None:
        self._folders.clear()
        self.libgit2.free()

    def operation(self) -> str | None:
        """Return the name of what git is in the middle of, such as "rebase", or None."""
        state = RepositoryState(self.libgit2.state())
        names = {"CHERRYPICK": "cherry-pick", "APPLY": "rebase"}
        word = state.name.split("_")[0]
        return None if state == RepositoryState.NONE else names.get(word, word.lower())

    def head(self) -> str | None:
        return None if self.libgit2.head_is_unborn else str(self.libgit2.head.target)

    @property
    def is_shallow(self) -> bool:
        return self.libgit2.is_shallow

    def setting(self, name: str) -> bool | None:
        """Return a yes-or-no setting of git's, or None if it is not set."""
        return self.settings.flag(name)

    def stored_commit(self, commit: str) -> StoredCommit:
        """Return a commit's message and people, as the bytes that git stores."""
        found = self._object(commit).peel(pygit2.Commit)
        people = (
            part for each in (found.author, found.committer) for part in (each.raw_name, each.raw_email)
        )
        return StoredCommit(found.raw_message, *people)

    def first_reached(self, tip: str, commits: Iterable[str]) -> str | None:
        """Return the first of these commits, by id, that is in the history of `tip`. They need not exist."""
        git = self.libgit2
        present = (commit for commit in sorted(commits) if commit in git and git[commit].type_str == "commit")
        return next((commit for commit in present if commit == tip or git.descendant_of(tip, commit)), None)

    def blobs_reached(self, tips: Iterable[str], known: Iterable[str]) -> set[str]:
        """Return the blobs that the commits or trees in `tips` reach, and those in `known` do not."""
        wanted = "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in known)]).encode()
        listing = self._git.run(
            "rev-list", "--ignore-missing", "--objects", "--no-object-names", "--stdin", stdin=wanted
        )
        return {name for name in listing.decode().split() if isinstance(self.libgit2[name], pygit2.Blob)}

    def ref(self, name: str) -> str:
        """Return the commit that a ref, given by its full name, points to."""
        return str(self.libgit2.references[name].target)

    def past_targets(self, name: str) -> set[str]:
        """Return every commit that a ref points to or, by its reflog, has pointed to."""
        if not (reference := self.libgit2.references.get(name)):
            return set()
        logged = (str(commit) for entry in reference.log() for commit in (entry.oid_old, entry.oid_new))
        return {str(reference.target), *logged} - {"0" * 40}

    def set_ref(self, name: str, commit: str) -> None:
        """Point a ref that is no branch at a commit."""
        self.libgit2.references.create(name, commit, force=True)

    def entry(self, commit: str | None, path: str) -> Entry | None:
        """Return the file that a commit has at a path, if any."""
        if commit is None:
            return None
        tree = self._root(commit)
        *folders, name = (self._prefix + path).split("/")
        for folder in folders:
            if not isinstance(found := self._folder(tree).get(folder), pygit2.Tree):
                return None
            tree = found.id
        found = self._folder(tree).get(name)
        return (
            None if found is None or isinstance(found, pygit2.Tree) else Entry(str(found.id), found.filemode)
        )

    def _root(self, commit: str) -> pygit2.Oid:
        return self._object(commit).peel(pygit2.Commit).tree_id

    def _folder(self, tree: pygit2.Oid) -> pygit2.TreeBuilder:
        """A tree's entries. libgit2 would read a large one from the disk again for each question."""
        if tree not in self._folders:
            self._keep(tree, self.libgit2.TreeBuilder(self._object(str(tree)).peel(pygit2.Tree)))
        return self._folders[tree]

    def _keep(self, tree: pygit2.Oid, entries: pygit2.TreeBuilder) -> None:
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
        return self._object(blob).read_raw()

    def _object(self, name: str) -> pygit2.Object:
        if (found := self.libgit2.get(name)) is None:
            raise missing(name)
        return found

    def is_ignored(self, path: str) -> bool:
        return self.libgit2.path_is_ignored(self._prefix + path)

    def to_git(self, path: str, data: bytes) -> bytes:
        """The bytes that git stores for a file that holds `data`."""
        return self._convert(path, data, FilterMode.TO_ODB)

    def to_disk(self, path: str, data: bytes) -> bytes:
        return self._convert(path, data, FilterMode.TO_WORKTREE)

    @wrap_git_errors()
    def _convert(self, path: str, data: bytes, direction: FilterMode) -> bytes:
        # libgit2 would skip these silently, and so commit the plain text of an encrypted file.
        for attribute in ("filter", "working-tree-encoding"):
            if isinstance(value := self.libgit2.get_attr(raw(self._prefix + path), attribute), str):
                raise WriteRefused(
                    f"{path} has the git attribute {attribute}={value}, which only git itself applies",
                    "edit the file and commit it with git",
                )
        filters = self.libgit2.load_filter_list(self._prefix + path, direction)
        return filters.apply_to_buffer(data) if filters and data else data

    @_persistent
    def add_blobs(self, contents: Sequence[bytes]) -> None:
        """Store these bytes as blobs."""
        if len(contents) < _PACKED:
            for content in contents:
                self.libgit2.create_blob(content)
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
        nodes = {} if message.nodes and self.libgit2.is_shallow else message.nodes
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
        made = self.libgit2.odb.write(ObjectType.COMMIT, commit.render())
        if made not in self.libgit2.odb:
            # libgit2 gives the id even when it has failed to store the commit.
            raise OSError(errno.EIO, "a commit could not be stored")
        return str(made)

    def _changed_tree(self, commit: str | None, entries: Mapping[str, Entry | None]) -> str:
        base = self._root(commit) if commit else None
        inside = {self._prefix + path: entry for path, entry in entries.items()}
        tree = (self._tree if all(map(is_unicode, inside)) else self._tree_by_index)(base, inside)
        return str(tree or self.libgit2.TreeBuilder().write())

    def _tree_by_index(
        self, base: pygit2.Oid | None, entries: Mapping[str, Entry | None]
    ) -> pygit2.Oid | None:
        """Do what `_tree` does for names that are not UTF-8, which pygit2 takes only by way of an index."""
        index = pygit2.Index()
        if base is not None:
            index.read_tree(self.libgit2[base].peel(pygit2.Tree))
        for path, entry in sorted(entries.items(), key=lambda item: item[1] is not None):
            if entry:
                index.add(pygit2.IndexEntry(path, pygit2.Oid(hex=entry.blob), FileMode(entry.mode)))
            elif path in index:
                index.remove(path)
        return index.write_tree(self.libgit2)

    def _tree(self, base: pygit2.Oid | None, entries: Mapping[str, Entry | None]) -> pygit2.Oid | None:
        builder = self.libgit2.TreeBuilder() if base is None else self._folder(base)
        if base is not None:
            del self._folders[base]
        folders: dict[str, dict[str, Entry | None]] = {}
        for path, entry in entries.items():
            name, slash, rest = path.partition("/")
            if slash:
                folders.setdefault(name, {})[rest] = entry
            elif entry is None and builder.get(name) is not None:
                builder.remove(name)
        for name, inside in folders.items():
            old = builder.get(name)
            if old is not None and not isinstance(old, pygit2.Tree):
                raise InvalidPath(f"{name} is a file in git, and cannot hold others", "choose another path")
            if subtree := self._tree(None if old is None else old.id, inside):
                builder.insert(name, subtree, FileMode.TREE)
            elif old is not None:
                builder.remove(name)
        for name, entry in entries.items():
            if entry and "/" not in name:
                if isinstance(builder.get(name), pygit2.Tree):
                    raise InvalidPath(f"{name} is a folder in git", "choose another path")
                builder.insert(name, entry.blob, entry.mode)
        if not len(builder):
            return None
        self._keep(tree := builder.write(), builder)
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
        references = self.libgit2.references
        # A transaction would point the branch at nothing without a word.
        target = self._object(new).id
        with self.libgit2.transaction() as transaction:
            try:
                transaction.lock_ref(branch)
            except (pygit2.GitError, OSError, KeyError) as error:
                if re.search(f"failed to lock file|{os.strerror(errno.EEXIST)}|{_VANISHED}", str(error)):
                    return False
                raise
            reference = references.get(branch)
            if references["HEAD"].target != branch or (reference and str(reference.target)) != old:
                return False
            first()
            transaction.set_target(branch, target, message=f"cortex: {reason}")
        return True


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
