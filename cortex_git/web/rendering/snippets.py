"""A search's snippet as a reader would see its words."""

import re

from cortex_git.web.rendering import tree

_WIKILINK = re.compile(r"!?\[\[([^\[\]|]*)(?:\\?\|([^\[\]]*))?\]\]")
# A snippet may begin or end inside a link, inline code or an HTML tag. These complete it, or drop the rest of it.
_CUTS = [
    (re.compile(r"\A…([^\[\]]*\]\])"), r"…[[\1"),
    (re.compile(r"\A…([^\[\]]*\]\()"), r"…[\1"),
    (re.compile(r"\A…([^`]*[^`\s(]`[\s.,:)])"), r"…`\1"),
    (re.compile(r'\A…[^<>]*"\s*/?>'), "…"),
    (re.compile(r"(\[\[[^\[\]]*)\]?…\Z"), r"\1]]…"),
    (re.compile(r"\]\([^()]*…\Z"), "]()…"),
    (re.compile(r"</?[a-z]+(?: [^<>]*)?…\Z"), "…"),
]
# Prose is put on one line, where the parser leaves the signs of blocks.
_LEFT_OVER = re.compile(
    r"(?<![^\s…])(?:#{1,6}|>+|[-*]|-{3,}|`{3,}\w*|\[[ xX]\]|\[![\w-]+\][-+]?|\^[A-Za-z0-9-]+|\|[-:| ]*)(?=[\s…]|\Z)"
    r"|\]\([^\s)]*\)?|!?\[\[|\]\]|\*\*|`|(?<=\S)==|==(?=\S)|<!--|-->"
)
_SIGN_OF_PROSE = re.compile(r"\[\[\S|\S\]\]|\]\(|## |\*\*\w[^*]*\*\*|`")


def plain(snippet: str) -> str:
    """Return a snippet without its markup. Code keeps its lines in a snippet, and those stay as they are."""
    lines = snippet.split("\n")
    return "\n".join(
        _words(line) if len(lines) == 1 or _SIGN_OF_PROSE.search(line) else line for line in lines
    )


def _words(line: str) -> str:
    for cut, mended in _CUTS:
        line = cut.sub(mended, line)
    # After a word, nothing can open a block.
    text = "".join(each.text for each in tree.parse(f"x {_WIKILINK.sub(_label, line)}"))[1:]
    return " ".join(_LEFT_OVER.sub("", text).split())


def _label(link: re.Match[str]) -> str:
    # Dendron puts the label first, and its targets are dotted names.
    is_label = link[2] and not re.fullmatch(r"\S+\.\S*|dendron:\S*|\d+", link[2])
    return re.sub(r"\Adendron://[^/]*/", "", link[2] if is_label else link[1])
