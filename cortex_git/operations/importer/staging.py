"""What a reader found in a source, kept in a scratch database so that memory does not grow with the text."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from cortex_git import limits
from cortex_git.errors import CortexError, InvalidInput, InvalidPath, LimitExceeded
from cortex_git.index.source import Progress
from cortex_git.notes.paths import is_hidden, is_inside, is_node
from cortex_git.reports import Remark
from cortex_git.storage.git import trailers
from cortex_git.storage.git.trailers import Message


class State(NamedTuple):
    """One version as its source has it.

    `lineage` is the derived id that its node will have. With no `path` the base chooses one, and with no
    `time` it is dated at the import. A `snapshot` is how the source stands today, and may differ next time.
    Versions that had one `commit` share one again. `exported` says that the source is an export of ours.
    """

    lineage: str
    id: str | None = None
    title: str = ""
    time: int | None = None
    path: str | None = None
    created_by: str = "import"
    snapshot: bool = False
    links: int = 0
    author: str | None = None
    message: str | None = None
    commit: str | None = None
    restores: bool = False
    exported: bool = False

    def written(self, planned: int) -> int:
        """Return the time for this version's commit, given the one planned for it, which is after its predecessor's.

        Versions that landed together share an instant, and come back from an export of ours with it.
        """
        return min(planned, self.time) if self.exported and self.time is not None else planned


class StagedVersion(NamedTuple):
    """A state in the staging database's row `row`, which is a deletion if it has no `blob`."""

    row: int
    blob: str | None
    state: State


_COLUMNS = ", ".join(f'"{name}"' for name in State._fields)


class Staging:
    """The versions and attachments of one import, with the remarks for its report."""

    def __init__(
        self, progress: Progress, to_git: Callable[[str, bytes], bytes], blob_id: Callable[[bytes], str]
    ) -> None:
        self.progress = progress
        self.skipped = 0
        self.left_out: dict[Remark, None] = {}
        self.adjusted: dict[Remark, None] = {}
        # The attachments that are copied, and not committed.
        self.loose: set[str] = set()
        self._to_git = to_git
        self._blob_id = blob_id
        # A database with no name is a file that the system removes, even if we are killed.
        self.connection = sqlite3.connect("")
        self.connection.executescript(
            f"""
            PRAGMA journal_mode = OFF;
            CREATE TABLE states (row INTEGER PRIMARY KEY, blob, position, {_COLUMNS});
            CREATE INDEX states_in_order ON states (lineage, position);
            CREATE TABLE contents (row INTEGER PRIMARY KEY, data);
            CREATE TABLE attachments (path PRIMARY KEY, row);
            """
        )

    def close(self) -> None:
        self.connection.close()

    def add(self, state: State, data: bytes | None, *, position: int = 0, exact: bool = False) -> None:
        """Take a node's next version, or that at `position`. `exact` bytes come from git, and stay as they are."""
        trailers.check(Message(state.message or "", state.created_by))
        if state.path is not None and not is_node(_inside(state.path)):
            raise InvalidPath(f"{state.path!r} is no node's path")
        if data and len(data) > limits.NODE_BYTES:
            raise LimitExceeded(f"it is over the limit of {limits.NODE_BYTES >> 20} MB for a node")
        if data and not exact and b"\r" in data:
            data = self._to_git(state.path or "node.md", data)
        row = self._keep(data)
        blob = None if data is None else self._blob_id(data)
        self.connection.execute(
            f"INSERT INTO states VALUES (?, ?, ?{', ?' * len(state)})", (row, blob, position, *state)
        )

    def attach(self, path: str, data: bytes, *, exact: bool = False) -> None:
        """Take an attachment. `exact` is as in `add`."""
        if is_node(_inside(path)) or is_hidden(path):
            raise InvalidPath(f"{path!r} is no attachment's path")
        if len(data) > limits.ATTACHMENT_BYTES:
            raise LimitExceeded(
                f"it is over the limit of {limits.ATTACHMENT_BYTES >> 20} MB for an attachment"
            )
        row = self._keep(data if exact else self._to_git(path, data))
        self.connection.execute("INSERT OR REPLACE INTO attachments VALUES (?, ?)", (path, row))

    def leave_out(self, item: str, why: str) -> None:
        """Report that something in the source is not imported."""
        self.left_out[Remark(item, why)] = None

    def adjust(self, item: str, how: str) -> None:
        """Report that something is imported under another name or time."""
        self.adjusted[Remark(item, how)] = None

    def _keep(self, data: bytes | None) -> int:
        return self.connection.execute("INSERT INTO contents VALUES (NULL, ?)", (data,)).lastrowid or 0

    def data(self, row: int) -> bytes:
        return bytes(self.connection.execute("SELECT data FROM contents WHERE row = ?", (row,)).fetchone()[0])

    def state(self, row: int) -> State:
        return State._make(
            self.connection.execute(f"SELECT {_COLUMNS} FROM states WHERE row = ?", (row,)).fetchone()
        )

    def lineages(self) -> list[str]:
        return [row[0] for row in self.connection.execute("SELECT DISTINCT lineage FROM states")]

    def versions(self, lineage: str) -> list[StagedVersion]:
        sql = f"SELECT row, blob, {_COLUMNS} FROM states WHERE lineage = ? ORDER BY position, row"
        return [
            StagedVersion(row[0], row[1], State._make(row[2:]))
            for row in self.connection.execute(sql, (lineage,))
        ]

    def shared_ids(self) -> set[str]:
        """Return the ids that several nodes carry, which therefore tell none of them."""
        sql = "SELECT id FROM states WHERE id IS NOT NULL GROUP BY id HAVING count(DISTINCT lineage) > 1"
        return {row[0] for row in self.connection.execute(sql)}

    def attachments(self) -> list[tuple[str, int]]:
        """Return each attachment's path, with the row of its bytes."""
        return self.connection.execute("SELECT path, row FROM attachments ORDER BY path").fetchall()


def _inside(path: str) -> str:
    if not is_inside(path):
        raise InvalidPath(f"{path!r} is not a path inside the base")
    return path


def lineage_of(*names: str) -> str:
    """Return the derived id of the node that a source knows by these names, which is the same at every import."""
    return "m" + hashlib.sha256("\0".join(names).encode(errors="surrogatepass")).hexdigest()[:15]


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Name the row, line or file that is at fault."""
    hint = "nothing was imported; mend or remove that in the source, and import it again"
    try:
        yield
    except CortexError as error:
        kind = type(error) if isinstance(error, InvalidInput) else InvalidInput
        raise kind(f"{where}: {error.message}", hint) from error
    except UnicodeError as error:
        raise InvalidInput(f"{where}: its text is not valid UTF-8", hint) from error
    except RecursionError as error:
        raise LimitExceeded(f"{where}: it is nested too deeply", hint) from error
