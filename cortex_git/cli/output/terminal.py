"""Everything that is printed passes through here, so no text from a base can control the terminal."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import click

from cortex_git.model import to_json


class Styled(NamedTuple):
    """Text with a style, which is a key of `STYLES`."""

    text: str
    style: str = "plain"


Line = Sequence[Styled | str]

STYLES: dict[str, dict[str, Any]] = {
    "strong": {"bold": True},
    "faint": {"dim": True},
    "label": {"fg": "cyan"},
    "notable": {"fg": "yellow"},
    "match": {"fg": "yellow", "bold": True},
    "error": {"fg": "red", "bold": True},
    "old": {"fg": "red"},
    "new": {"fg": "green"},
    "old word": {"fg": "red", "reverse": True},
    "new word": {"fg": "green", "reverse": True},
}

# Controls other than the tab, overrides of text direction, and the surrogates that stand for stray bytes.
# None of them is printable, so most output never pays for compiling this.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ud800-\udfff]"
_PROGRESS_AFTER_SECONDS = 1.0
MOST_LISTED = 20


def escape(text: str) -> str:
    """One line of text, with its controls spelled out."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text).replace("\n", "\\n")


def split_lines(text: str) -> list[str]:
    """The lines of a note, split as git splits them; `str.splitlines` also splits at controls."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as `1 node` or `1,204 nodes`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def abridged(lines: Sequence[Line], indent: str = "  ") -> Iterator[Line]:
    """The first lines of a list that may be long, and how many more there are."""
    yield from ([indent, *line] for line in lines[:MOST_LISTED])
    if len(lines) > MOST_LISTED:
        yield [indent, Styled(f"and {len(lines) - MOST_LISTED:,} more, which --json lists", "faint")]


def separated(groups: Iterable[Iterable[Line]]) -> Iterator[Line]:
    """The lines of several groups, with an empty line between each two."""
    for place, lines in enumerate(groups):
        if place:
            yield []
        yield from lines


def has_colour(*, err: bool = False) -> bool:
    """Whether styles show on stdout, or on stderr."""
    stream = sys.stderr if err else sys.stdout
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def screen() -> os.terminal_size | None:
    """The size of the terminal on stdout, if there is one."""
    if not sys.stdout.isatty():
        return None
    import shutil

    return shutil.get_terminal_size()


def _render(line: Line, colour: bool) -> str:
    parts = []
    for text, style in (Styled(each) if isinstance(each, str) else each for each in line):
        styled = colour and text and style != "plain"
        parts.append(click.style(escape(text), **STYLES[style]) if styled else escape(text))
    return "".join(parts)


def write(data: str | bytes) -> None:
    """Put data on stdout as it is."""
    progress.clear()
    try:
        click.echo(data, nl=False, color=True)
    except BrokenPipeError:
        # The reader has all that it wants. Python flushes again on exit, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(result: object) -> None:
    """Print a result of the library as one JSON value."""
    text = json.dumps(to_json(result), ensure_ascii=False, indent=2 if sys.stdout.isatty() else None)
    if not text.isprintable():
        text = re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)
    write(text + "\n")


def print_lines(lines: Iterable[Line]) -> None:
    """Print for people, through the pager when it is more than a screen."""
    colour, size = has_colour(), screen()
    plain = list(lines)
    rendered = [_render(line, colour) for line in plain]
    if (
        size
        and sum(len(_render(line, False)) // size.columns + 1 for line in plain[: size.lines]) >= size.lines
    ):
        progress.clear()
        # Without -R, less shows the colours' codes.
        os.environ["LESS"] = "-R " + os.environ.get("LESS", "-FX")
        click.echo_via_pager("\n".join(rendered), color=colour)
    else:
        write("".join(f"{line}\n" for line in rendered))


def report(result: object, as_json: bool, lines: Iterable[Line], *, empty: str = "") -> None:
    """Print a command's result. Make `lines` a generator, so that --json does not pay for them."""
    if as_json:
        print_json(result)
        return
    print_lines(lines)
    if empty and not result:
        notice(empty)


def notice(*line: Styled | str) -> None:
    """Say one line on stderr."""
    progress.clear()
    click.echo(_render(line, has_colour(err=True)), err=True, color=True)


def note_rest(more: int) -> None:
    """Say how many items a limit has left out, if any."""
    if more > 0:
        notice(f"{more:,} more; --limit 0 shows all.")


class _Progress:
    """The library's `progress` callback: silent until the work proves long, then a line on stderr."""

    def __init__(self) -> None:
        self._due: float | None = None
        self._drawn = 0

    def __call__(self, what: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self._due is None:
            self._due = now + _PROGRESS_AFTER_SECONDS
        if done == total and not self._drawn:
            # A command that runs for long starts each piece of work in silence.
            self._due = None
            return
        if now < self._due:
            return
        text = escape(f"{what}: {done:,} of {total:,}" if total else f"{what}: {done:,}")
        if sys.stderr.isatty():
            click.echo(f"\r{text:{self._drawn}}", err=True, nl=False)
            self._drawn, self._due = len(text), now + 0.1
        else:
            # A log cannot be redrawn, so it gets few lines.
            click.echo(text, err=True)
            self._due = now + 10

    def clear(self) -> None:
        """Make way for other output."""
        if self._drawn:
            click.echo(f"\r{'':{self._drawn}}\r", err=True, nl=False)
        self._due, self._drawn = None, 0


progress = _Progress()
