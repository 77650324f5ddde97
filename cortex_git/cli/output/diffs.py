"""Shows a diff: the fields that changed, then the patch with its changed words highlighted."""

from collections.abc import Iterator
from itertools import dropwhile, groupby, pairwise

from cortex_git.cli.output.terminal import Line, Span, has_colour, split_lines
from cortex_git.cli.output.versions import value_text
from cortex_git.model import NodeDiff
from cortex_git.notes.diff import changed_lines, patch


def _replacement(block: list[str]) -> Iterator[Line]:
    if not has_colour():
        yield from ([line] for line in block)
        return
    old, new = ([line[1:] for line in block if line[0] == sign] for sign in "-+")
    for sign, style, lines in zip("-+", ("old", "new"), changed_lines(old, new), strict=True):
        for runs in lines:
            yield [Span(sign, style), *(Span(text, style + " word" * changed) for text, changed in runs)]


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
        if all(isinstance(value, str) and "\n" in value for value in change):
            yield [Span(f"{name}:", "label")]
            yield from (["  ", *line] for line in _patch(patch(old, new, name, name)))
        else:
            yield [Span(f"{name}: ", "label"), Span(old, "old"), " → ", Span(new, "new")]
    yield from _patch(diff.patch)
    if not diff.fields and not diff.patch:
        yield [Span("No field or text differs.", "faint")]


def diff_lines(diff: NodeDiff) -> Iterator[Line]:
    """A diff under its node's title and the two versions."""
    old, new = ("absent" if number is None else f"version {number}" for number in (diff.v1, diff.v2))
    yield [Span(diff.title, "strong"), f"  {old} → {new}  ", Span(diff.path, "faint")]
    yield from diff_body(diff)
