"""The command that searches: query."""

import re
from collections.abc import Iterator
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import Line, Span, has_colour, report, screen
from cortex_git.cli.output.versions import as_of, validity
from cortex_git.model import Hit
from cortex_git.notes.query import parse
from cortex_git.notes.snippet import matches


def _highlighted(snippet: str, text: str) -> Iterator[Span]:
    done = 0
    for start, end in matches(snippet, parse(text)) if has_colour() else ():
        yield Span(snippet[done:start])
        yield Span(snippet[start:end], "match")
        done = end
    yield Span(snippet[done:])


def _wrapped(snippet: str) -> list[str]:
    line = " ".join(snippet.split())
    if size := screen():
        import textwrap

        return textwrap.wrap(line, max(size.columns - 2, 20), break_on_hyphens=False)
    return [line] if line else []


def _hit_lines(hits: list[Hit], text: str, ever: bool) -> Iterator[Line]:
    for place, hit in enumerate(hits):
        if place:
            yield []
        yield [Span(hit.title, "strong"), "  ", Span(hit.path, "faint")]
        if ever:
            yield ["  ", Span(f"version {hit.version}, {validity(hit)}", "notable")]
        for part in _wrapped(hit.snippet):
            yield ["  ", *_highlighted(part, text)]


@click.command(
    # People search for `--no-verify` and `-march`, so a word that is no option of ours is part of the query.
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]},
    epilog=options.examples(
        "cortex query how long do tokens last",
        "cortex query '\"session cookie\" deploy*' --at 2024-03",
        "cortex query cookies --ever --tag security",
    ),
)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@options.at
@click.option("--ever", is_flag=True, help="Search every version there has been.")
@options.filters(default_limit=10)
@options.as_json
@click.pass_context
def query(
    ctx: click.Context, /, words: tuple[str, ...], at: str | None, ever: bool, as_json: bool, **filters: Any
) -> None:
    """Search the nodes, as they are or as they were.

    Words are stemmed and optional, and nodes that have them all come first. A "quoted phrase" is required,
    and word* is a prefix.
    """
    if words == ("-h",):
        click.echo(ctx.get_help())
        return
    if len(words) > 1 and (stray := next((word for word in words if re.fullmatch(r"--\w\S*", word)), None)):
        ctx.fail(f"No such option '{stray}'. To search for it, put the whole query in quotes.")
    options.at_most_one({"--at": at, "--ever": ever})
    kb, text = open_base(), " ".join(words)
    hits = kb.query(text, at=at, ever=ever, **filters)
    empty = "Nothing matches." if ever else "Nothing matches. With --ever, every version is searched."
    report(hits, as_json, as_of(kb, at, _hit_lines(hits, text, ever)), empty=empty)
