"""Draws a graph in Mermaid or DOT, where a title or a relation is never more than text."""

import re
from collections.abc import Iterator

from cortex_git.cli.output.terminal import escape
from cortex_git.reports import Graph

_Boxes = list[tuple[str, bool]]
_Arrows = list[tuple[int, int, str | None]]


def _shapes(graph: Graph) -> tuple[_Boxes, _Arrows]:
    """Each box's label and whether it is a node, and one arrow for all links alike."""
    boxes = [(node.title, True) for node in graph.nodes]
    numbers: dict[object, int] = {(node.id, node.path): number for number, node in enumerate(graph.nodes)}
    arrows = []
    for link in graph.links:
        far = (link.target, link.target_path) if link.target else link.text
        if far not in numbers:
            numbers[far] = len(boxes)
            boxes.append((link.text, False))
        arrows.append((numbers[link.source, link.source_path], numbers[far], link.relation))
    return boxes, list(dict.fromkeys(arrows))


def mermaid(graph: Graph) -> Iterator[str]:
    """Yield the lines of a Mermaid flowchart."""

    def quoted(text: str) -> str:
        return '"' + re.sub(r"[^\w .,'/()?!-]", lambda found: f"#{ord(found[0])};", escape(text)) + '"'

    boxes, arrows = _shapes(graph)
    yield "flowchart LR"
    for number, (label, exists) in enumerate(boxes):
        yield f"  n{number}[{quoted(label)}]" + ("" if exists else ":::broken")
    for source, target, relation in arrows:
        yield f"  n{source} -->{f'|{quoted(relation)}|' if relation else ''} n{target}"
    if len(boxes) > len(graph.nodes):
        yield "  classDef broken stroke-dasharray: 4 4"


def dot(graph: Graph) -> Iterator[str]:
    """Yield the lines of a Graphviz graph."""

    def quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", escape(text)).replace("&", "&amp;") + '"'

    boxes, arrows = _shapes(graph)
    yield "digraph cortex {"
    yield "  rankdir=LR;"
    for number, (label, exists) in enumerate(boxes):
        yield f"  n{number} [label={quoted(label)}{'' if exists else ', style=dashed'}];"
    for source, target, relation in arrows:
        yield f"  n{source} -> n{target}{f' [label={quoted(relation)}]' if relation else ''};"
    yield "}"
