"""The names that the package exports."""

from cortex_git.api.sharing import SyncReport
from cortex_git.cortex import Cortex
from cortex_git.errors import (
    AmbiguousNode,
    BaseNotFound,
    Busy,
    CortexError,
    InvalidInput,
    InvalidPath,
    InvalidTime,
    LimitExceeded,
    NodeLocked,
    NodeNotFound,
    StaleVersion,
    StorageError,
    UndoConflict,
    UnreadableNode,
    VersionNotFound,
    WriteRefused,
)
from cortex_git.index.links import Link
from cortex_git.model import (
    FieldChange,
    Hit,
    InitReport,
    Node,
    NodeDiff,
    NodeVersion,
    Problem,
    Span,
    Status,
    TagCount,
    to_json,
)
from cortex_git.operations.activity import Bar, Position, Run
from cortex_git.operations.care.blaming import BlamedLine
from cortex_git.operations.care.doctoring import Checkup, Finding
from cortex_git.operations.care.purging import PurgeReport
from cortex_git.operations.graph.following import Graph, Links, LinkTarget
from cortex_git.operations.search.semantic import Semantic
from cortex_git.operations.transfer.reports import ExportReport, ImportReport, Remark
from cortex_git.storage.remote import HistoryRewritten, LoginRefused, PushRejected, RemoteUnreachable

__all__ = [
    "AmbiguousNode",
    "Bar",
    "BaseNotFound",
    "BlamedLine",
    "Busy",
    "Checkup",
    "Cortex",
    "CortexError",
    "ExportReport",
    "FieldChange",
    "Finding",
    "Graph",
    "HistoryRewritten",
    "Hit",
    "ImportReport",
    "InitReport",
    "InvalidInput",
    "InvalidPath",
    "InvalidTime",
    "LimitExceeded",
    "Link",
    "LinkTarget",
    "Links",
    "LoginRefused",
    "Node",
    "NodeDiff",
    "NodeLocked",
    "NodeNotFound",
    "NodeVersion",
    "Position",
    "Problem",
    "PurgeReport",
    "PushRejected",
    "Remark",
    "RemoteUnreachable",
    "Run",
    "Semantic",
    "Span",
    "StaleVersion",
    "Status",
    "StorageError",
    "SyncReport",
    "TagCount",
    "UndoConflict",
    "UnreadableNode",
    "VersionNotFound",
    "WriteRefused",
    "to_json",
]
