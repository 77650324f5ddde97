"""The tools as a model sees them. Every word is paid for in each conversation, so they are few."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from cortex_git.mcp.arguments import (
    CONDITIONS,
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


def _object(**types: str) -> dict[str, Any]:
    properties = {key: {"type": kind} for key, kind in types.items()}
    return {"type": "object", "properties": properties, "required": list(types)}


# A result has more keys than these, which are the ones that the next call needs.
_LIST = _object(items="array")
_NODE = _object(id="string", version="integer")

_ID = {"id": NAME("Id, title or path")}
_PAGE = {"limit": COUNT, "offset": COUNT}
_PERIOD = {"since": TIME, "until": TIME}
_TRUE = {"true_from": TIME, "true_until": TIME}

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
        {
            "also": TEXTS("Other wordings"),
            "budget": COUNT("Characters"),
            "at": TIME,
            "true_at": TIME,
            "tags": TAGS,
            "folder": NAME,
            "where": CONDITIONS,
            **_PERIOD,
        },
        _LIST,
    ),
    Tool(
        Calls.query,
        "reads",
        "Find nodes; use it before adding. {matches} Without query, lists them.",
        {},
        {
            "query": NAME('Words, "a phrase" or prefix*'),
            "also": TEXTS("Other wordings"),
            "exact": FLAG("Give the lines that hold query literally"),
            "regex": FLAG("Likewise, as a pattern"),
            "at": TIME("As memory stood then"),
            "true_at": TIME("What was true then, as now known"),
            "ever": FLAG("Also overwritten and deleted text"),
            "status": NAME,
            "tags": TAGS,
            "folder": NAME,
            "where": CONDITIONS("Fields: owner=ops, severity>=2, due"),
            "since": TIME("Changed since"),
            "until": TIME,
            "sort": NAME("Field or -field"),
            **_PAGE,
        },
        _LIST,
    ),
    Tool(
        Calls.show,
        "reads",
        "Read a node, now or in a numbered version. An id of Node#Heading reads one section.",
        _ID,
        {"version": VERSION, "true_at": TIME, "offset": COUNT, "raw": FLAG("With frontmatter")},
        _NODE,
    ),
    Tool(
        Calls.show_at,
        "reads",
        "Read a node as it was at a past time. Use it for: what did we know then?",
        {**_ID, "timestamp": TIME('ISO time, "3 days ago" or commit')},
        {"true_at": TIME, "offset": COUNT},
        _NODE,
    ),
    Tool(
        Calls.history,
        "reads",
        "List a node's versions, newest first: when it changed, and who changed it.",
        _ID,
        _PAGE,
        _LIST,
    ),
    Tool(
        Calls.when,
        "reads",
        "Learn when an exact text, or a field's value, appeared and vanished, and by whom.",
        {},
        {
            "text": NAME,
            "where": CONDITIONS("Such as status=done"),
            "id": NAME,
            "folder": NAME,
            **_PERIOD,
            **_PAGE,
        },
        _LIST,
    ),
    Tool(
        Calls.diff,
        "reads",
        "See what changed in a node between two versions or times; by default, its last change.",
        _ID,
        {"v1": VERSION, "v2": VERSION, "from_time": TIME, "to_time": TIME, "offset": COUNT},
        _object(fields="object", patch="string"),
    ),
    Tool(
        Calls.links,
        "reads",
        "List the links from and to a node, to find related nodes.",
        _ID,
        {"at": TIME, "true_at": TIME, "depth": COUNT, "offset": COUNT},
        _object(outgoing="array", incoming="array"),
    ),
    Tool(
        Calls.log,
        "reads",
        "List changes to all nodes, newest first, to catch up.",
        {},
        {
            **_PERIOD,
            "created_by": NAME("Such as user or agent"),
            "author": NAME,
            "run": NAME,
            "folder": NAME,
            **_PAGE,
        },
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
            **_TRUE,
        },
        _NODE,
    ),
    Tool(
        Calls.update,
        "changes",
        "Correct or extend a node. Send only what changes, and prefer append or old_text to content.",
        _ID,
        {
            "title": NAME,
            "content": MARKDOWN("Replaces all content"),
            "append": TEXT,
            "old_text": TEXT("An exact passage that occurs once"),
            "new_text": TEXT,
            "add_tags": TAGS,
            "remove_tags": TAGS,
            "status": TEXT,
            "metadata": FIELDS("Keys to set; null removes one"),
            "true_from": TIME("When the fact became true, if not now"),
            "true_until": TIME,
            "expected_version": VERSION("Refuse if it has moved on"),
        },
        _NODE,
    ),
    Tool(
        Calls.move,
        "changes",
        "Move a node, or merge a duplicate into another node. Links follow.",
        _ID,
        {"to": NAME("New path, or folder/"), "into": NAME("The node to keep")},
        _LIST,
    ),
    Tool(Calls.delete, "changes", "Delete a node. Its history stays, so it can be restored.", _ID, {}, _NODE),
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
