"""Writes a note's tree as HTML, with what Obsidian adds to markdown. The result is not sanitised yet."""

import re
from collections.abc import Sequence
from html import escape
from urllib.parse import quote

from cortex_git.reports import LinkTarget
from cortex_git.web.rendering import libraries
from cortex_git.web.rendering.source import image_type, read_mark
from cortex_git.web.rendering.tree import BLOCKS, Part

_PLAIN_TAGS = {"Paragraph": "p", "Emphasis": "em", "Strong": "strong", "Strikethrough": "del", "Mark": "mark"}
# Obsidian's types, by the colour that it gives them. Any other is drawn as a note.
CALLOUTS = {
    "note": "note info todo",
    "tip": "abstract summary tldr tip hint important",
    "success": "success check done",
    "warning": "question help faq warning caution attention",
    "danger": "failure fail missing danger error bug",
    "example": "example",
    "quote": "quote cite",
}
_CALLOUT = re.compile(r"\[!([^\]|]+)(?:\|[^\]]*)?\]([-+]?)\s*")
_TASK = re.compile(r"\[(.)\](?:\s+|\Z)")
_SIZE = re.compile(r"(?s)(?:(.*)\|)?\s*([0-9]{1,4})(?:x([0-9]{1,4}))?\s*")
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
# A value in a web address may end in `==`.
_HIGHLIGHT = re.compile(r"(https?://[^\s=]{1,500}=(?!=)\S*|(?<!=)==(?!=))")
# Colouring is slow, so past this many characters a note's code stays plain.
_MOST_COLOURED = 60_000


class Writer:
    """Writes the parts of one note, given where its links lead and its inline tags."""

    def __init__(self, targets: Sequence[LinkTarget], tags: Sequence[str]) -> None:
        self._targets, self._tags = targets, set(tags)
        self._footnotes: dict[str, int] = {}
        self._coloured = 0
        self._open_links = 0

    def all(self, parts: Sequence[Part]) -> str:
        return "".join(map(self._one, _highlighted(parts)))

    def _one(self, part: Part) -> str:
        anchor = f'<div id="{part.anchor}"></div>' if part.anchor else ""
        if part.kind == "Item":
            return self._item(part, anchor)
        return anchor + self._unanchored(part) + "\n" * (part.kind in BLOCKS)

    def _unanchored(self, part: Part) -> str:
        detail = part.detail
        if tag := _PLAIN_TAGS.get(part.kind):
            return f"<{tag}>{self.all(part.children)}</{tag}>"
        match part.kind:
            case "Text":
                return escape(detail) if self._open_links else self._text(detail)
            case "Escaped":
                return escape(detail)
            case "Html" | "InlineHtml":
                self._open_links = max(self._open_links + _links_opened(detail), 0)
                return str(detail)
            case "SoftBreak" | "HardBreak":
                return "<br>\n"
            case "Rule":
                return "<hr>"
            case "Code":
                return f"<code>{escape(detail)}</code>"
            case "InlineMath":
                return f'<span class="math">{escape(detail)}</span>'
            case "DisplayMath":
                return f'<span class="math-display">{escape(detail)}</span>'
            case "Heading":
                tag = detail["level"].lower()
                return f"<{tag}>{self.all(part.children)}</{tag}>"
            case "List":
                opening, tag = ("ul", "ul") if detail is None else (f'ol start="{detail}"', "ol")
                return f"<{opening}>{self.all(part.children)}</{tag}>"
            case "FootnoteReference":
                return f'<sup><a href="#{quote(detail)}">{self._footnote(detail)}</a></sup>'
            case "FootnoteDefinition":
                text = f"<sup>{self._footnote(detail)}</sup><div>{self.all(part.children)}</div>"
                return f'<div class="footnote-definition" id="{escape(detail)}">{text}</div>'
            case "BlockQuote":
                return self._quote(part.children)
            case "CodeBlock":
                return self._code(part)
            case "Table":
                return self._table(part)
            case "Link":
                return self._link(part)
            case "Image":
                return self._image(part)
        return self.all(part.children)

    def _text(self, text: str) -> str:
        written = []
        for words, url in libraries.split_at_urls(text):
            if url:
                written.append(f'<a href="{escape(url)}">{escape(words)}</a>')
            else:
                written.append(_TAG.sub(self._tag, escape(words)) if self._tags else escape(words))
        return "".join(written)

    def _tag(self, found: re.Match[str]) -> str:
        return f'<span class="tag">{found[0]}</span>' if found[1] in self._tags else found[0]

    def _footnote(self, name: str) -> int:
        return self._footnotes.setdefault(name, len(self._footnotes) + 1)

    def _item(self, item: Part, anchor: str) -> str:
        """A task is done whatever stands in its box, as in Obsidian. A state other than `x` is shown too."""
        is_loose = bool(item.children) and item.children[0].kind == "Paragraph"
        line = item.children[0].children if is_loose else item.children
        if not (line and line[0].kind == "Text" and (task := _TASK.match(line[0].detail))):
            return f"<li>{anchor}{self.all(item.children)}</li>"
        box = "<input>" if task[1] == " " else "<input checked>"
        if task[1] not in " xX":
            box = f'<span class="task-state">{escape(task[1])}</span>'
        line[:1] = Part("InlineHtml", box), Part("Text", line[0].detail[task.end() :])
        state = "task done" if task[1] in "xX-" else "task"
        return f'<li class="{state}">{anchor}{self.all(item.children)}</li>'

    def _quote(self, blocks: list[Part]) -> str:
        line = blocks[0].children if blocks and blocks[0].kind in ("Paragraph", "Heading") else []
        if not (line and line[0].kind == "Text" and (callout := _CALLOUT.match(line[0].detail))):
            return f"<blockquote>{self.all(blocks)}</blockquote>"
        name, fold = callout[1].strip().lower(), callout[2]
        end = next((n for n, each in enumerate(line) if each.kind.endswith("Break")), len(line))
        title = self.all([Part("Text", line[0].detail[callout.end() :]), *line[1:end]]).strip()
        title = title or escape(name.capitalize())
        rest = [Part("Paragraph", None, line[end + 1 :], blocks[0].anchor)] if line[end + 1 :] else []
        body = self.all(rest + blocks[1:])
        colour = next((colour for colour, names in CALLOUTS.items() if name in names.split()), "note")
        classes = f'class="callout callout-{colour}"'
        if fold:
            return f"<details {classes}{' open' * (fold == '+')}><summary>{title}</summary>{body}</details>"
        return f'<div {classes}><div class="callout-title">{title}</div>{body}</div>'

    def _code(self, block: Part) -> str:
        words = block.detail["Fenced"].split() if isinstance(block.detail, dict) else []
        language, code = words[0].lower() if words else "", block.text
        if language == "math":
            return f'<p><span class="math-display">{escape(code)}</span></p>'
        self._coloured += len(code) if language else 0
        is_coloured = language and self._coloured <= _MOST_COLOURED
        return (
            f"<pre><code>{libraries.coloured(code, language) if is_coloured else escape(code)}</code></pre>"
        )

    def _table(self, table: Part) -> str:
        aligned = ["" if each == "None" else f' align="{each.lower()}"' for each in table.detail]

        def row(part: Part) -> str:
            tag = "th" if part.kind == "TableHead" else "td"
            cells = zip(aligned, part.children, strict=False)
            return (
                f"<tr>{''.join(f'<{tag}{how}>{self.all(cell.children)}</{tag}>' for how, cell in cells)}</tr>"
            )

        head, body = table.children[:1], table.children[1:]
        return (
            f"<table><thead>{''.join(map(row, head))}</thead><tbody>{''.join(map(row, body))}</tbody></table>"
        )

    def _link(self, link: Part) -> str:
        address, kind = link.detail["dest_url"], link.detail["link_type"]
        self._open_links += 1
        words = self.all(link.children)
        self._open_links = max(self._open_links - 1, 0)
        if kind == "Email":
            address = f"mailto:{address}"
        elif isinstance(kind, dict) and address.startswith("#"):
            if not kind["WikiLink"]["has_pothole"]:
                words = escape(address[1:].replace("#", " › "))
            address = f"#{quote(address[1:].removesuffix(chr(92)))}"
        return f'<a href="{escape(address)}"{_title(link)}>{words}</a>'

    def _image(self, image: Part) -> str:
        address, words = image.detail["dest_url"], image.text
        marked = read_mark(address, self._targets)
        link = marked and marked.link
        if (link and link.id) or address.startswith("#"):
            return f'<span class="embed"><a href="{escape(address)}">{escape(words)}</a></span>'
        if link and not image_type(link.path or link.target) and (link.path or link.text.endswith("]]")):
            return f'<a href="{escape(address)}">{escape(words)}</a>'
        size = ""
        if sized := _SIZE.fullmatch(words):
            words = sized[1] or (link.target if link else "")
            size = f' width="{sized[2]}"' + (f' height="{sized[3]}"' if sized[3] else "")
        icon = ' class="icon"' if marked and marked.fragment == "icon" else ""
        return f'<img src="{escape(address)}" alt="{escape(words)}"{size}{icon}{_title(image)}>'


def _title(part: Part) -> str:
    return f' title="{escape(part.detail["title"])}"' if part.detail["title"] else ""


def _links_opened(html: str) -> int:
    return len(re.findall(r"(?i)<a\s", html)) - html.lower().count("</a>")


def _highlighted(parts: Sequence[Part]) -> Sequence[Part]:
    """The same parts, with those between two `==` in a `Mark`. As with emphasis, no space follows the first."""
    if not any(part.kind == "Text" and "==" in part.detail for part in parts):
        return parts
    pieces: list[Part] = []
    for part in parts:
        if part.kind == "Text":
            texts = _HIGHLIGHT.split(part.detail)
            pieces += (Part("Sign" if text == "==" else "Text", text) for text in texts if text)
        else:
            pieces.append(part)
    found: list[Part] = []
    opened = None
    for place, piece in enumerate(pieces):
        if piece.kind != "Sign":
            found.append(piece)
        elif opened is not None and not pieces[place - 1].text[-1:].isspace():
            found[opened:] = [Part("Mark", None, found[opened + 1 :])]
            opened = None
        else:
            if pieces[place + 1 : place + 2] and not pieces[place + 1].text[:1].isspace():
                opened = len(found)
            found.append(Part("Escaped", "=="))
    return found
