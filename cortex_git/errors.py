"""The failures that cortex reports, each with a cause and a next step."""

from cortex_git import hints


class CortexError(Exception):
    """The root of every error that the library raises."""

    code = "error"

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __reduce__(self) -> tuple[object, ...]:
        # Python would call the constructor with the message alone, and some need more.
        return _blank, (type(self), *self.args), vars(self)


def _blank(kind: type[CortexError], *args: object) -> CortexError:
    return kind.__new__(kind, *args)


class InvalidInput(CortexError):
    """An argument that cannot mean anything, or could mean two things."""

    code = "invalid_input"


class InvalidTime(InvalidInput):
    """Text that names no time, commit or tag."""

    code = "invalid_time"


class InvalidPath(InvalidInput):
    """A path where no node may be written."""

    code = "invalid_path"


class LimitExceeded(InvalidInput):
    """Input past one of the stated limits."""

    code = "limit_exceeded"


class BaseNotFound(CortexError):
    """There is no base where one was looked for."""

    code = "base_not_found"


class NodeNotFound(CortexError):
    """No node has that name, or the node does not exist at the moment asked about."""

    code = "node_not_found"


class AmbiguousNode(CortexError):
    """Several nodes have that name."""

    code = "ambiguous_node"


class VersionNotFound(CortexError):
    """The node has no such version."""

    code = "version_not_found"


class ProposalNotFound(CortexError):
    """No proposal with that name waits for review."""

    code = "proposal_not_found"


class StaleVersion(CortexError):
    """The node changed after the version that the writer expected."""

    code = "stale_version"

    def __init__(self, message: str, hint: str, current: int) -> None:
        super().__init__(message, hint)
        self.current = current


class UnreadableNode(CortexError):
    """The file cannot be changed as asked without risking what it holds."""

    code = "unreadable_node"


class WriteRefused(CortexError):
    """The base is in no state to be written to."""

    code = "write_refused"


class NodeLocked(WriteRefused):
    """The node says `locked: true`, and this writer must honour that."""

    code = "node_locked"


class HookRefused(WriteRefused):
    """One of the repository's hooks, named by `hook`, failed. `words` has what it printed."""

    code = "hook_refused"

    def __init__(self, hook: str, words: str, path: str | None = None) -> None:
        skip = hints.CommandLineOnly(", or skip the hooks with --no-verify")
        change = f"the hand edit to {path}" if path else "this change"
        super().__init__(f"the {hook} hook refused {change}: {words}", hints.Hint("do what it asks", skip))
        self.hook = hook
        self.words = words


class SecretRefused(WriteRefused):
    """The change would put a credential in the history."""

    code = "secret_refused"


class UndoConflict(WriteRefused):
    """Later changes touch what an undo would take back. `paths` names the files."""

    code = "undo_conflict"

    def __init__(self, message: str, hint: str, paths: list[str]) -> None:
        super().__init__(message, hint)
        self.paths = paths


class Busy(CortexError):
    """Another process holds a lock for longer than we wait."""

    code = "busy"


class StorageError(CortexError):
    """Git, SQLite or the file system failed, or holds something that this release cannot read."""

    code = "storage_error"


class RemoteUnreachable(CortexError):
    """The remote is offline, is not there, or stopped answering."""

    code = "remote_unreachable"


class LoginRefused(RemoteUnreachable):
    """The remote does not accept the credentials, or there are none."""

    code = "login_refused"


class PushRejected(CortexError):
    """The remote answered, and would not take the commits."""

    code = "push_rejected"


class HistoryRewritten(CortexError):
    """One side holds commits that were deliberately removed from the other."""

    code = "history_rewritten"
