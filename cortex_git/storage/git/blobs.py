"""Reading files' bytes out of git, through one `git cat-file` that stays open."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Container, Generator, Iterator, Sequence
from contextlib import closing
from typing import IO, NamedTuple, cast

from cortex_git import limits
from cortex_git.errors import LimitExceeded
from cortex_git.storage.git.process import LOW_MEMORY, Git, Process, feed, missing, stop

# So many requests fit in any system's pipe, and need no thread to write them.
_FEW = 48
_KEPT = 64
_SMALL = 32 * 1024


class GitObject(NamedTuple):
    """An object's id, its type such as "blob", and its bytes."""

    id: str
    kind: str
    data: bytes | None


def blob_id(data: bytes, like: str) -> str:
    """Return the id of these bytes as a blob. `like` is any id in the same repository, which shows its hash."""
    import hashlib

    method = "sha256" if len(like) == 64 else "sha1"
    return hashlib.new(method, b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Blobs:
    def __init__(self, git: Git) -> None:
        self.git = git
        self._lock = threading.RLock()
        self._process: Process | None = None
        self._recent: dict[str, bytes] = {}

    def read(self, blob: str) -> bytes:
        (data,) = self.read_many([blob])
        if data is None:
            raise LimitExceeded(
                f"this version is larger than {limits.NODE_BYTES >> 20} MB, the limit for a node",
                f"`git cat-file blob {blob}` prints it",
            )
        return data

    def read_any_size(self, blob: str) -> bytes:
        """Return a blob's bytes, even if it is past the limit for a node."""
        return self.git.run("cat-file", "blob", blob)

    def read_many(self, blobs: Sequence[str]) -> Iterator[bytes | None]:
        """Each blob's bytes, or None for one past a node's limit. Use them all before the next call."""
        with self._lock:
            if len(blobs) > _FEW:
                yield from self._fetch(blobs)
                return
            known = {blob: self._recent[blob] for blob in blobs if blob in self._recent}
            fetched = self._fetch([blob for blob in blobs if blob not in known])
            with closing(fetched):
                for blob in blobs:
                    yield known[blob] if blob in known else self.keep(blob, next(fetched))

    def read_beside(
        self, blobs: Sequence[str], others: Container[str], read_other: Callable[[str], bytes | None]
    ) -> Iterator[bytes | None]:
        """The same, where some `others` among the blobs are not in git."""
        stored = self.read_many([blob for blob in blobs if blob not in others])
        for blob in blobs:
            yield read_other(blob) if blob in others else next(stored)
        next(stored, None)

    def keep(self, blob: str, data: bytes | None) -> bytes | None:
        """Have at hand a blob that is likely to be read soon, such as one just written."""
        if data is not None and len(data) <= _SMALL:
            with self._lock:
                self._recent[blob] = data
                if len(self._recent) > _KEPT:
                    del self._recent[next(iter(self._recent))]
        return data

    def _fetch(self, blobs: Sequence[str]) -> Generator[bytes | None, None, None]:
        with self._lock:
            process = self.start()
            requests = "".join(f"{blob}\n" for blob in blobs).encode()
            left = len(blobs)
            try:
                feed(process, [requests], at_once=left <= _FEW)
                for blob in blobs:
                    if not (found := read_object(cast(IO[bytes], process.stdout), limits.NODE_BYTES)):
                        raise missing(blob)
                    left -= 1
                    yield found.data
            finally:
                if left and process is self._process:
                    self.close()

    def start(self) -> Process:
        """Have the child ready; it starts up while the caller works out what to ask for."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = self.git.start(*LOW_MEMORY, "cat-file", "--batch")
                self._stop = weakref.finalize(self, stop, self._process)
            return self._process

    def close(self) -> None:
        with self._lock:
            self._recent.clear()
            if self._process is not None:
                self._process = None
                self._stop()


def read_object(pipe: IO[bytes], limit: int | None = None) -> GitObject | None:
    """Read the next answer of `git cat-file --batch`. Returns None at the end of its output.

    An object of more than `limit` bytes is skipped, and comes back without its data.
    """
    header = pipe.readline().decode().split()
    if not header:
        return None
    if len(header) == 3:
        size = left = int(header[2])
        data = b""
        while left and (data := pipe.read(min(left, limit or left))):
            left -= len(data)
        if pipe.read(1):
            return GitObject(header[0], header[1], data if size <= (limit or size) else None)
    raise missing(header[0])
