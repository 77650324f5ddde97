"""Shows hits: where each is, why it was found, and its snippet with the matches marked."""

from collections.abc import Iterator, Sequence

from cortex_git.cli.output.terminal import Line, Styled, has_colour, screen
from cortex_git.cli.output.versions import validity
from cortex_git.model import Hit
from cortex_git.notes.query import parse
from cortex_git.notes.snippet import matches


def hit_lines(hits: Sequence[Hit], text: str = "") -> Iterator[Line]:
    titles = {hit.id: hit.title for hit in hits}
    for place, hit in enumerate(hits):
        if place:
            yield []
        yield [Styled(hit.title, "strong"), "  ", Styled(hit.path, "faint")]
        if hit.via:
            yield [
                "  ",
                Styled(f"found only through its link with {titles.get(hit.via, hit.via)}", "notable"),
            ]
        if hit.spans:
            yield [
                "  ",
                Styled(
                    f"version {hit.version}; matched {', and '.join(map(validity, hit.spans))}", "notable"
                ),
            ]
        for part in _wrapped(hit.snippet):
            yield ["  ", *_highlighted(part, text)]


def _highlighted(snippet: str, text: str) -> Iterator[Styled]:
    done = 0
    for start, end in matches(snippet, parse(text)) if has_colour() else ():
        yield Styled(snippet[done:start])
        yield Styled(snippet[start:end], "match")
        done = end
    yield Styled(snippet[done:])


def _wrapped(snippet: str) -> list[str]:
    line = " ".join(snippet.split())
    if size := screen():
        import textwrap

        return textwrap.wrap(line, max(size.columns - 2, 20), break_on_hyphens=False)
    return [line] if line else []
