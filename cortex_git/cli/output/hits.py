"""Shows hits: where each is, why it was found, and its snippet with the matches marked."""

from collections.abc import Iterator, Sequence

from cortex_git.cli.output.terminal import Line, Styled, has_colour, screen, split_lines
from cortex_git.cli.output.versions import truth_span, untrue, validity
from cortex_git.model import Hit, Passage
from cortex_git.when import local


def hit_lines(hits: Sequence[Hit]) -> Iterator[Line]:
    titles = {hit.id: hit.title for hit in hits}
    for place, hit in enumerate(hits):
        if place:
            yield []
        yield _place(hit)
        if hit.truth:
            yield ["  ", Styled(f"{untrue(hit)}: true {truth_span(hit)}", "notable")]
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
            yield ["  ", *_highlighted(part, hit)]


def passage_lines(passages: Sequence[Passage]) -> Iterator[Line]:
    """Each passage as it is written, under a line by which it can be cited."""
    for place, passage in enumerate(passages):
        if place:
            yield []
        yield [*_place(passage), Styled(f"  {local(passage.valid_from)} by {passage.created_by}", "faint")]
        yield from ([f"  {line}" if line else ""] for line in split_lines(passage.text))


def _place(found: Hit | Passage) -> Line:
    heading = f" > {found.heading}" if found.heading and found.heading != found.title else ""
    return [Styled(found.title, "strong"), heading, "  ", Styled(f"{found.path}:{found.line}", "faint")]


def _highlighted(part: str, hit: Hit) -> Iterator[Styled]:
    done = 0
    for start, end in hit.marks(part) if has_colour() else ():
        yield Styled(part[done:start])
        yield Styled(part[start:end], "match")
        done = end
    yield Styled(part[done:])


def _wrapped(snippet: str) -> list[str]:
    lines = split_lines(snippet)
    if size := screen():
        import textwrap

        width = max(size.columns - 2, 20)
        return [part for line in lines for part in textwrap.wrap(line, width, break_on_hyphens=False)]
    return lines
