"""The tools as a model sees them. Every word is paid for in each conversation, so they are few."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from cortex_git.mcp.arguments import (
    COUNT,
    FIELDS,
    FLAG,
    MARKDOWN,
    NAME,
    TAGS,
    TEXT,
    TEXTS,
    TIME,
    VERSION,
    Kind,
)
from cortex_git.mcp.calls import Calls
from cortex_git.mcp.replies import Reply

# Every write takes these.
_LABELS = {"message": NAME("Why"), "run": NAME("Task label")}
# What a search matches, without a model and with one.
_MATCHES = ("Matches words, not meaning: put synonyms in also.", "Matches meaning as well as words.")


class Tool(NamedTuple):
    call: Callable[..., Reply]
    effect: Literal["reads", "adds", "changes"]
    description: str
    required: dict[str, Kind]
    optional: dict[str, Kind]
    result: dict[str, Any]

    @property
    def name(self) -> str:
        return f"memory_{self.call.__name__}"

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.required | self.optional | ({} if self.effect == "reads" else _LABELS)

    def listed(self, by_meaning: bool) -> dict[str, Any]:
        """Its entry in the tool list. `by_meaning` says that the base searches with a model."""
        inputs = {"type": "object", "properties": {name: kind.schema for name, kind in self.kinds.items()}}
        return {
            "name": self.name,
            "description": self.description.format(matches=_MATCHES[by_meaning]),
            "inputSchema": inputs | ({"required": list(self.required)} if self.required else {}),
            "outputSchema": self.result,
            "annotations": {
                "readOnlyHint": self.effect == "reads",
                "destructiveHint": self.effect == "changes",
                "openWorldHint": False,
            },
        }


def _object(**types: str | list[str] | dict[str, Any]) -> dict[str, Any]:
    properties = {key: kind if isinstance(kind, dict) else {"type": kind} for key, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


# A result has more keys than these, which are the ones that the next call needs.
_NUMBER = ["integer", "null"]
_VERSION = _object(id="string", version="integer", valid_from="string")
_NODE = _object(id="string", version="integer", content="string", next_offset=_NUMBER)
_LIST = _object(items={"type": "array", "items": _VERSION}, next_offset=_NUMBER)
_DIFF = _object(v1=_NUMBER, v2=_NUMBER, fields="object", patch="string", next_offset=_NUMBER)
_LINKS = _object(outgoing="array", incoming="array", next_offset=_NUMBER)

_ID = {"id": NAME("Id, title or path")}
_PAGE = {"limit": COUNT, "offset": COUNT}

_FILTERS = {"tags": TAGS, "folder": NAME, "where": FIELDS}

_ALL = (
    Tool(
        Calls.brief,
        "reads",
        "Call this first: the pinned notes, what memory holds, and what changed lately.",
        {},
        {"budget": COUNT},
        _object(pinned="array"),
    ),
    Tool(
        Calls.recall,
        "reads",
        "Answer a question: quotes the best passages of all nodes. {matches}",
        {"question": NAME},
        {"also": TEXTS("Other wordings"), "budget": COUNT("Characters"), "at": TIME, **_FILTERS},
        _object(items="array"),
    ),
    Tool(
        Calls.query,
        "reads",
        "Find nodes; use it before adding. {matches} Without query, lists them.",
        {},
        {
            "query": NAME('Words, "exact phrase" or prefix*'),
            "also": TEXTS("Other wordings"),
            "at": TIME("Search as things stood at this time"),
            "ever": FLAG("Also search overwritten and deleted text"),
            "status": NAME,
            **_FILTERS,
            **_PAGE,
        },
        _LIST,
    ),
    Tool(
        Calls.show,
        "reads",
        "Read a node, now or in a numbered version. An id of Node#Heading reads one section.",
        _ID,
        {"version": VERSION, "offset": COUNT, "raw": FLAG("The whole file, with frontmatter")},
        _NODE,
    ),
    Tool(
        Calls.show_at,
        "reads",
        "Read a node as it was at a past time. Use it for: what did we know then?",
        {**_ID, "timestamp": TIME('ISO date or time, "3 days ago", Unix time or commit')},
        {"offset": COUNT},
        _NODE,
    ),
    Tool(
        Calls.history,
        "reads",
        "List a node's versions, newest first. Use it to learn when it changed and who changed it.",
        _ID,
        _PAGE,
        _LIST,
    ),
    Tool(
        Calls.diff,
        "reads",
        "See what changed in a node between two versions or two times; by default, its last change. "
        "v2 and to_time default to now.",
        _ID,
        {"v1": VERSION, "v2": VERSION, "from_time": TIME, "to_time": TIME, "offset": COUNT},
        _DIFF,
    ),
    Tool(
        Calls.links,
        "reads",
        "List the links from and to a node, now or at a past time. Use it to find related nodes.",
        _ID,
        {"at": TIME, "depth": COUNT, "offset": COUNT},
        _LINKS,
    ),
    Tool(
        Calls.log,
        "reads",
        "List changes to all nodes, newest first. Use it to catch up on what happened.",
        {},
        {"since": TIME, "until": TIME, "created_by": NAME("Such as user or agent"), "run": NAME, **_PAGE},
        _LIST,
    ),
    Tool(
        Calls.add,
        "adds",
        "Save a new topic as a node. Search first: if a node covers it, use memory_update.",
        {"title": NAME},
        {
            "content": MARKDOWN("Markdown; [[Title]] links to a node"),
            "tags": TAGS,
            "status": NAME,
            "metadata": FIELDS,
            "folder": NAME,
        },
        _NODE,
    ),
    Tool(
        Calls.update,
        "changes",
        "Correct or extend a node; its old version stays in history. Send only what changes, and prefer "
        "append or old_text to content.",
        _ID,
        {
            "title": NAME,
            "content": MARKDOWN("Replaces all content"),
            "append": TEXT("Added at the end"),
            "old_text": TEXT("An exact passage that occurs once"),
            "new_text": TEXT("Replaces old_text"),
            "add_tags": TAGS,
            "remove_tags": TAGS,
            "status": TEXT,
            "metadata": FIELDS("Keys to set; a null value removes its key"),
            "expected_version": VERSION("Refuse if the node is no longer at this version"),
        },
        _NODE,
    ),
    Tool(
        Calls.delete,
        "changes",
        "Delete a node that no longer belongs. Its history stays, so it can be restored.",
        _ID,
        {},
        _VERSION,
    ),
    Tool(
        Calls.restore,
        "changes",
        "Put a node back to a version or a time, as a new version. A deleted node needs only id.",
        _ID,
        {"version": VERSION, "at": TIME},
        _NODE,
    ),
    Tool(
        Calls.undo,
        "changes",
        "Take back one write, keeping later changes.",
        {"commit": NAME("From the write's reply, or memory_log")},
        {},
        _LIST,
    ),
)

TOOLS = {tool.name: tool for tool in _ALL}
