"""Shows a diff: the fields that changed, then the patch with its changed words highlighted."""

from collections.abc import Iterator, Sequence

from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, counted, has_colour
from cortex_git.cli.output.versions import value_text
from cortex_git.model import NodeDiff
from cortex_git.notes.diff import (
    HunkHeading,
    Replacement,
    Unchanged,
    blocks,
    changed_lines,
    line_counts,
    patch,
)


def _replacement(block: Replacement) -> Iterator[Line]:
    if has_colour():
        for sign, style, lines in zip("-+", ("old", "new"), changed_lines(block.old, block.new), strict=True):
            for runs in lines:
                yield [
                    Styled(sign, style),
                    *(Styled(text, f"{style} word" if changed else style) for text, changed in runs),
                ]
    else:
        yield from ([f"-{line}"] for line in block.old)
        yield from ([f"+{line}"] for line in block.new)
    # A missing last newline matters only if one side has it.
    if block.old and block.new and block.old_is_unended != block.new_is_unended:
        side = "old" if block.old_is_unended else "new"
        yield [Styled(f"\\ No newline at the end of the {side} text", "faint")]


def _patch(patch: str) -> Iterator[Line]:
    for block in blocks(patch):
        match block:
            case HunkHeading():
                yield [Styled(block.text, "label")]
            case Unchanged():
                yield from ([f" {line}"] for line in block.lines)
            case Replacement():
                yield from _replacement(block)


def diff_body(diff: NodeDiff) -> Iterator[Line]:
    """The changed fields and the patch."""
    for name, change in diff.fields.items():
        old, new = ("(none)" if value is None else value_text(value) for value in change)
        if all(isinstance(value, str) and "\n" in value for value in change):
            yield [Styled(f"{name}:", "label")]
            yield from (["  ", *line] for line in _patch(patch(old, new, name, name)))
        else:
            yield [Styled(f"{name}: ", "label"), Styled(old, "old"), " → ", Styled(new, "new")]
    yield from _patch(diff.patch)
    if not diff.fields and not diff.patch:
        yield [Styled("No field or text differs.", "faint")]


def diff_stat(diffs: Sequence[NodeDiff]) -> Iterator[Line]:
    """A row for each diff, with how many lines came and went and which fields changed, and then the totals."""
    rows, added, removed = [], 0, 0
    for diff in diffs:
        new, old = line_counts(diff.patch)
        added, removed = added + new, removed + old
        fields = (
            "(created)" if diff.v1 is None else "(deleted)" if diff.v2 is None else ", ".join(diff.fields)
        )
        rows.append([diff.path, f"+{new}", f"-{old}", fields])
    columns = [Column("PATH", shrinks=True), Column("ADDED", "new", True), Column("REMOVED", "old", True)]
    yield from table([*columns, Column("FIELDS", "label", shrinks=True)], rows)
    if diffs:
        yield [
            f"{counted(len({diff.id for diff in diffs}), 'node')}, {counted(added, 'line')} added, {removed:,} removed"
        ]


def diff_lines(diff: NodeDiff) -> Iterator[Line]:
    """A diff under its node's title and the two versions."""
    old, new = ("absent" if number is None else f"version {number}" for number in (diff.v1, diff.v2))
    yield [Styled(diff.title, "strong"), f"  {old} → {new}  ", Styled(diff.path, "faint")]
    yield from diff_body(diff)
