"""Turns a note into HTML that runs nothing and fetches nothing but the note's own attachments.

`source.py` marks the links and conflicts in the text, `tree.py` parses it, `writer.py` writes the HTML, and
`sanitise.py` reduces that to formatting. Only the last is trusted to keep a note harmless.
"""

from functools import lru_cache
from urllib.parse import quote

from cortex_git.notes import markup
from cortex_git.notes.parse import parse
from cortex_git.reports import LinkTarget
from cortex_git.web.rendering import source, tree
from cortex_git.web.rendering.sanitise import Rendered, destination, sanitised
from cortex_git.web.rendering.writer import Writer

__all__ = ["MOST_BYTES", "Rendered", "field_links", "render"]

MOST_BYTES = 500_000


# Most steps of the slider leave the open note, and those that it embeds, as they are.
@lru_cache(maxsize=64)
def render(raw: bytes, targets: tuple[LinkTarget, ...], part: str = "", node: str = "") -> Rendered:
    """Render a file's text, up to `MOST_BYTES`, given where its links lead.

    With a `part`, which is what follows the `#` of a link, only that section or block. It is empty if there is none.
    `node` is the id of a note that is embedded in another, to which its links to its own headings then lead.
    """
    raw = raw[:MOST_BYTES]
    note = parse(raw)
    found = markup.scan(raw, note)
    blocks = tree.parse(source.marked(raw, note, found.references, targets))
    return sanitised(
        Writer(targets, found.tags).all(tree.select(blocks, part) if part else blocks), targets, node
    )


def field_links(raw: bytes, targets: tuple[LinkTarget, ...]) -> dict[str, tuple[str, str | None]]:
    """Return the label and the address of each wikilink in a file's frontmatter, by its text."""
    note, links = parse(raw), {link.text: link for link in targets}
    return {
        each.text: (
            source.label(raw, each, link),
            destination(source.Marked(link, quote(source.fragment(each)))),
        )
        for each in markup.scan(raw[: note.body_start], note).references
        if (link := links.get(each.text))
    }
