"""The compact text of results and failures, for clients that show a model no structured result."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from cortex_git.hints import CommandLineOnly, Step, worded
from cortex_git.when import are_apart

# A result in its JSON form.
Shape = Mapping[str, Any]

_TOOL_FOR_COMMAND = {
    **{name: name for name in ("add", "delete", "history", "log", "query", "restore", "show", "update")},
    **{name: name for name in ("brief", "diff", "links", "recall", "when")},
    "mv": "move",
    "merge": "move",
    "grep": "query with exact=true",
    "blame": "history",
    "list": "query with no query",
}


def for_tools(advice: str) -> str:
    """Return the library's advice with tools where it has commands, and without the command line's options."""
    return worded(advice, _step)


def _step(step: Step) -> str:
    if isinstance(step, CommandLineOnly):
        return ""
    # A step that no tool takes is for the person who runs the agent.
    if step.words or step.name not in _TOOL_FOR_COMMAND:
        return str(step)
    given = [f"{name}={value}" for name, value in (("id", step.node), ("version", step.version)) if value]
    return f"memory_{_TOOL_FOR_COMMAND[step.name]}" + (f"({', '.join(given)})" if given else "")


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _named(version: Shape) -> str:
    flag = " CONFLICT" if version.get("conflict") else ""
    flag += " BLEND" if version.get("blend") else ""
    flag += f" {version['truth'].upper()}" if version.get("truth") else ""
    return f"{_compact(version['title'])} id={version['id']} v{version['version']}{flag}"


def _writer(version: Shape) -> str:
    # "user" and "editor" are any person, and git knows which.
    label, author = version["created_by"], version.get("author")
    return f"{label} ({author})" if author and label in ("user", "editor") else str(label)


def _made(version: Shape) -> str:
    commit = f"commit {version['commit'][:10]}" if version["commit"] else "not yet committed"
    times = (datetime.fromisoformat(version[name]) for name in ("valid_from", "recorded_at"))
    recorded = f" (recorded {version['recorded_at']})" if are_apart(*times) else ""
    return f"{version['change']} {version['valid_from']}{recorded} by {_writer(version)}, {commit}"


def _labels(version: Shape) -> str:
    status = f" status={version['status']}" if version["status"] else ""
    tags = f" tags={','.join(version['tags'])}" if version["tags"] else ""
    until = f" until {version['valid_until']}" if version["valid_until"] else ""
    return f"{version['path']}{status}{tags}{_true(version)}{until}"


def _true(version: Shape) -> str:
    return "".join(f" {name}={version[name]}" for name in ("true_from", "true_until") if version[name])


def written(version: Shape) -> str:
    return f"{_named(version)} {_labels(version)}\n{_made(version)}"


def node(node: Shape) -> str:
    metadata = f"\nmetadata: {_compact(node['metadata'])}" if node["metadata"] else ""
    outline = "".join(f"\n{line}" for line in ["outline:", *node["outline"]]) if "outline" in node else ""
    return f"{written(node)}{metadata}{outline}\n\n{node['content']}"


def _dated(version: Shape) -> str:
    return f"{version['valid_from'][:10]} by {_writer(version)}"


def _place(found: Shape) -> str:
    return f"line {found['line']}" + (f" under {_compact(found['heading'])}" if found["heading"] else "")


def passage(found: Shape) -> str:
    return f"{_named(found)}, {_dated(found)}, {_place(found)}:\n{found['text']}"


def listed(version: Shape) -> str:
    """A node in a listing, or a hit with its snippet."""
    via = f" (linked with {version['via']})" if version.get("via") else ""
    spans = ", ".join(
        f"{span['valid_from']} to {span['valid_until'] or 'now'}" for span in version.get("spans", ())
    )
    snippet = f"{_place(version)}: {version['snippet']}".split("\n") if version.get("snippet") else []
    details = [spans and f"matched from {spans}", *snippet]
    return "\n  ".join(
        [f"{_named(version)} {_labels(version)}, {_dated(version)}{via}", *filter(None, details)]
    )


def change(version: Shape) -> str:
    run = f", run {version['run']}" if version["run"] else ""
    subject = version["message"].partition("\n")[0]
    moved = f" {version['path']}" if version["change"] == "renamed" else ""
    return f"{_named(version)}{moved}{_true(version)} {_made(version)}{run}" + (
        f": {subject}" if subject else ""
    )


def line(found: Shape) -> str:
    return f"{found['path']} id={found['id']} v{found['version']} line {found['line']}: {found['text']}"


def stretch(found: Shape) -> str:
    ends = (
        f"{name} in v{version['version']}, {_made(version)}" if (version := found[name]) else "it still holds"
        for name in ("appeared", "vanished")
    )
    return "\n  ".join([f"{_compact(found['title'])} id={found['id']} {found['path']}", *ends])


def diff(diff: Shape) -> str:
    old, new = ("nothing" if diff[side] is None else f"v{diff[side]}" for side in ("v1", "v2"))
    lines = [f"{_compact(diff['title'])} id={diff['id']} {old} -> {new}"]
    for name, sides in diff["fields"].items():
        lines.append(f"{name}: {_compact(sides.get('old'))} -> {_compact(sides.get('new'))}")
    return "\n".join([*lines, diff["patch"] or "The content is the same."])


def link(link: Shape) -> str:
    source, target = (
        f"{_compact(link[f'{end}_title'])} id={link[end]}" if link[end] else "no node"
        for end in ("source", "target")
    )
    relation = f" ({link['relation']})" if link["relation"] else ""
    return f"{source} -> {target}{relation}: {' '.join(link['text'].split())}"
