"""Reading one section of a node, as `NODE#Heading`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from cortex_git.errors import NodeNotFound
from cortex_git.index import names
from cortex_git.index.names import NodeName
from cortex_git.index.view import View
from cortex_git.model import Body, Node

_LISTED = 20
# A name with more of them is no node's and heading's, and each would cost a look-up.
_MOST_SIGNS = 8


def node_or_section(view: View, name: NodeName, read: Callable[[NodeName], Node]) -> Node:
    """Return the node that `read` gives for a name; or, for `NODE#Heading`, that node with only the section as its
    text.

    A name may hold a `#` itself, as "C# tips" does, so the longest that a node has is meant.
    """
    if not isinstance(name, str) or "#" not in name:
        return read(name)
    signs = [place for place, char in enumerate(name) if char == "#" and name[:place].strip()][:_MOST_SIGNS]
    ends = [
        end
        for end in [len(name), *reversed(signs)]
        if names.Name(view, names.in_base(view, name[:end])).lineages
    ]
    end = ends[0] if ends else len(name)
    node, heading = read(name[:end]), name[end + 1 :]
    return _section(view, node, heading) if heading.strip() else node


def _section(view: View, node: Node, heading: str) -> Node:
    from cortex_git.notes.outline import named, outline

    sections = outline(node.content).sections
    if not (found := named(sections, heading)):
        titles = ", ".join(f'"{each.title}"' for each in sections[:_LISTED])
        more = f" and {len(sections) - _LISTED} more" * (len(sections) > _LISTED)
        raise NodeNotFound(
            f'"{node.title}" has no heading "{heading}"',
            f"it has {titles}{more}" if titles else "it has none",
        )
    if found[1:]:
        view.notices.append(
            f'{len(found)} sections are headed "{heading}", and this is the first; NODE#Parent#Heading names another'
        )
    text = node.content[found[0].start : found[0].end].rstrip() + "\n"
    body = Body(text.encode(), text)
    return replace(node, _load=lambda: body)
