"""A note's text as a tree, without its comments; and the section or block that a link names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyromark

from cortex_git.notes import markup
from cortex_git.notes.parser_events import named

# What is nested deeper is shown flat, since the tree is walked by recursion.
_DEEPEST = 60
_BLOCK_ID = re.compile(r"(?:^|\s)(\^[A-Za-z0-9-]+)\s*\Z")
_LITERAL = {"Code", "CodeBlock", "InlineMath", "DisplayMath"}
BLOCKS = {"Paragraph", "Heading", "BlockQuote", "CodeBlock", "HtmlBlock", "List", "Table", "Rule"}


@dataclass(slots=True)
class Part:
    """One of the parser's tags or events. Its `detail` is as the parser gives it: for `Text`, the text.

    The kind `Escaped` is text that cannot be markup. `anchor` is the `^id` that names a block.
    """

    kind: str
    detail: Any = None
    children: list["Part"] = field(default_factory=list)
    anchor: str = ""

    @property
    def text(self) -> str:
        """Its words, without markup."""
        if self.kind in ("Text", "Escaped", "Code", "InlineMath"):
            return str(self.detail)
        return " " if self.kind.endswith("Break") else "".join(each.text for each in self.children)


def parse(text: str) -> list[Part]:
    """Return the blocks of a text."""
    data = text.encode(errors="replace")
    if b"%%" in data:
        data = _without_comments(data)
    stack, too_deep = [Part("Document")], 0
    for kind, detail, start, _ in _events(data):
        siblings = stack[-1].children
        if kind == "Start":
            if len(stack) > _DEEPEST:
                too_deep += 1
            else:
                stack.append(Part(*named(detail)))
                siblings.append(stack[-1])
        elif kind == "End":
            if too_deep:
                too_deep -= 1
            else:
                _take_anchor(stack.pop(), stack[-1].children)
        elif kind != "Text":
            siblings.append(Part(kind, detail))
        else:
            if (
                detail[:1] in ("=", "[", "^", "#")
                and (data[start - 1 : start] == b"\\" or data[start : start + 1] == b"&")
                and stack[-1].kind != "CodeBlock"
            ):
                siblings.append(Part("Escaped", detail[0]))
                detail = detail[1:]
            if siblings and siblings[-1].kind == "Text":
                siblings[-1].detail += detail
            else:
                siblings.append(Part(kind, detail))
    return stack[0].children


def _events(data: bytes) -> Iterator[tuple[str, Any, int, int]]:
    events: Any = pyromark.events_with_range(data.decode(), options=markup.dialect())
    return ((*named(event), span["start"], span["end"]) for event, span in events)


def _without_comments(data: bytes) -> bytes:
    """Drop what stands between two `%%` that are not in code or a formula."""
    masked = bytearray(data)
    for kind, detail, start, end in _events(data):
        if (named(detail)[0] if kind == "Start" else kind) in _LITERAL:
            masked[start:end] = bytes(end - start)
    signs = [found.start() for found in re.finditer(rb"(?<!\\)%%", masked)]
    starts, ends = [0, *(closing + 2 for closing in signs[1::2])], [*signs[: len(signs) // 2 * 2 : 2], None]
    return b"".join(data[start:end] for start, end in zip(starts, ends, strict=True))


def _take_anchor(part: Part, siblings: list[Part]) -> None:
    """Move an `^id` from the end of a block's text to the block. One that stands alone names the block before."""
    if part.kind not in ("Paragraph", "Item", "Heading"):
        return
    inline = [each for each in part.children if each.kind not in BLOCKS]
    if inline and inline[-1].kind == "Text" and (found := _BLOCK_ID.search(inline[-1].detail)):
        if (
            not found.start()
            and found[0][0] == "^"
            and inline[1:]
            and inline[-2].kind not in ("SoftBreak", "Image")
        ):
            return
        inline[-1].detail = inline[-1].detail[: found.start()]
        if part.kind == "Paragraph" and len(inline) == 1 and not inline[0].detail and len(siblings) > 1:
            siblings.pop()
            part = siblings[-1]
        part.anchor = found[1]


def select(blocks: list[Part], name: str) -> list[Part]:
    """Return the block `^id`, the section `Heading#Subheading`, or Dendron's range `start:#end`; or nothing."""
    name, is_range, last = name.partition(":#")
    if name.startswith("^") and not is_range:
        return _anchored(blocks, name)
    if not is_range:
        for heading in filter(None, name.split("#")):
            blocks = _section(blocks, heading)
        return blocks
    if (start := 0 if name == "^begin" else _place(blocks, name)) is None:
        return []
    rest = blocks[start + 1 :]
    end = _place(rest, last)
    return [*blocks[start : start + 1], *rest[: None if end is None else end + last.startswith("^")]]


def _slug(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _place(blocks: list[Part], name: str) -> int | None:
    """The index of the first block that has this `^id` or is this heading. `*` is any heading."""
    # In Dendron, `,1` skips lines.
    wanted = {_slug(name), _slug(re.sub(r",\d+:?\Z", "", name))}
    for place, block in enumerate(blocks):
        if name.startswith("^"):
            if _anchored([block], name):
                return place
        elif block.kind == "Heading" and (name == "*" or _slug(block.text) in wanted):
            return place
    return None


def _section(blocks: list[Part], heading: str) -> list[Part]:
    if (start := _place(blocks, heading)) is None:
        return []
    for end in range(start + 1, len(blocks)):
        if blocks[end].kind == "Heading" and blocks[end].detail["level"] <= blocks[start].detail["level"]:
            return blocks[start:end]
    return blocks[start:]


def _anchored(parts: list[Part], anchor: str) -> list[Part]:
    if anchor == "^begin":
        return parts[: _place(parts, "*")]
    for place, part in enumerate(parts):
        if part.anchor.lower() == anchor.lower():
            if part.kind == "Heading":
                return _section(parts[place:], "*")
            return [Part("List", None, [part]) if part.kind == "Item" else part]
        if found := _anchored(part.children, anchor):
            return [part] if part.kind == "BlockQuote" else found
    return []
