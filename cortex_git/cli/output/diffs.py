"""Shows a diff: the fields that changed, then the patch with its changed words highlighted."""

from collections.abc import Iterator
from itertools import dropwhile, groupby, pairwise

from cortex_git.cli.output.terminal import Line, Span, has_colour, split_lines
from cortex_git.cli.output.versions import value_text
from cortex_git.model import NodeDiff
from cortex_git.notes.diff import changed_words


def _side(sign: str, style: str, runs: list[tuple[str, bool]]) -> Iterator[Line]:
    line = [Span(sign, style)]
    for text, changed in runs:
        for place, part in enumerate(text.split("\n")):
            if place:
                yield line
                line = [Span(sign, style)]
            line.append(Span(part, f"{style} word" if changed else style))
    yield line


def _replacement(block: list[str]) -> Iterator[Line]:
    old, new = ([line[1:] for line in block if line[0] == sign] for sign in "-+")
    if old and new and has_colour():
        old_runs, new_runs = changed_words("\n".join(old), "\n".join(new))
        yield from _side("-", "old", old_runs)
        yield from _side("+", "new", new_runs)
    else:
        yield from ([Span(line, "old" if line[0] == "-" else "new")] for line in block)


def _patch(patch: str) -> Iterator[Line]:
    hunks = dropwhile(lambda line: not line.startswith("@@"), split_lines(patch))
    for changed, group in groupby(hunks, key=lambda line: line.startswith(("-", "+", "\\"))):
        block = list(group)
        if changed:
            yield from _replacement([line for line in block if line[0] != "\\"])
            # Git remarks on each side that lacks its last newline, which matters only if one side does.
            unended = [line[0] for line, after in pairwise(block) if after[0] == "\\"]
            if len(unended) == 1 and {"-", "+"} <= {line[0] for line in block}:
                side = "old" if unended == ["-"] else "new"
                yield [Span(f"\\ No newline at the end of the {side} text", "faint")]
        else:
            yield from ([Span(line, "label" if line.startswith("@@") else "plain")] for line in block)


def diff_body(diff: NodeDiff) -> Iterator[Line]:
    """The changed fields and the patch."""
    for name, change in diff.fields.items():
        old, new = ("(none)" if value is None else value_text(value) for value in change)
        yield [Span(f"{name}: ", "label"), Span(old, "old"), " → ", Span(new, "new")]
    yield from _patch(diff.patch)
    if not diff.fields and not diff.patch:
        yield [Span("No field or text differs.", "faint")]


def diff_lines(diff: NodeDiff) -> Iterator[Line]:
    """A diff under its node's title and the two versions."""
    old, new = ("absent" if number is None else f"version {number}" for number in (diff.v1, diff.v2))
    yield [Span(diff.title, "strong"), f"  {old} → {new}  ", Span(diff.path, "faint")]
    yield from diff_body(diff)
