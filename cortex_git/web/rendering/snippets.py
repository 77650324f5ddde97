"""A search's snippet as a reader would see its words."""

import re

from cortex_git.web.rendering import tree

_WIKILINK = re.compile(r"!?\[\[([^\[\]|]*)(?:\\?\|([^\[\]]*))?\]\]")
# A snippet is one line that may begin or end anywhere, so the parser leaves the signs of blocks and of cut links.
_LEFT_OVER = re.compile(
    r"(?<![^\s…])(?:#{1,6}|>+|[-*]|-{3,}|`{3,}\w*|\[[ xX]\]|\[![\w-]+\][-+]?|\^[A-Za-z0-9-]+|\|[-:| ]*)(?=\s|\Z)"
    r"|\]\([^\s)]*\)?|!?\[\[|\]\]|\*\*|(?<=\S)==|==(?=\S)|<!--|-->"
)


def plain(snippet: str) -> str:
    """Return a snippet without its markup. One of several lines quotes code, and stays as it is."""
    if "\n" in snippet:
        return snippet
    # After a word, nothing can open a block.
    text = "".join(each.text for each in tree.parse(f"x {_WIKILINK.sub(_label, snippet)}"))[1:]
    return " ".join(_LEFT_OVER.sub("", text).split())


def _label(link: re.Match[str]) -> str:
    # Dendron puts the label first, and its targets are dotted names.
    is_label = link[2] and not re.fullmatch(r"\S+\.\S+|\d+", link[2])
    return (link[2] if is_label else link[1]).rpartition("dendron://")[2]
