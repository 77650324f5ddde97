"""Describes nodes, versions and moments to people."""

import json
from collections.abc import Iterable, Iterator, Sequence

from cortex_git import Cortex, model
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled
from cortex_git.model import NodeVersion, Problem
from cortex_git.notes.truth import EXPIRED, UPCOMING
from cortex_git.when import are_apart, local


def value_text(value: object) -> str:
    """A frontmatter value, on one line."""
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def short_commit(commit: str | None) -> str:
    """A commit's id as people see it. A hand edit has none."""
    return commit[:8] if commit else "pending"


def authors(names: Iterable[str | None]) -> list[str]:
    """The cells of a column of git authors, which is left empty unless there are several."""
    cells = [name or "" for name in names]
    return cells if len({*cells} - {""}) > 1 else [""] * len(cells)


def who(version: NodeVersion) -> str:
    """Who made a version: its git author where the writer is only `user`, and otherwise the writer's label."""
    return version.author or "user" if version.created_by == "user" else version.created_by


def subject(version: NodeVersion) -> str:
    """The first line of a version's message."""
    return version.message.partition("\n")[0]


def times(versions: Sequence[NodeVersion]) -> list[str]:
    """When each version began, with seconds if the minute would not tell two moments apart."""
    moments = {version.valid_from for version in versions}
    seconds = len({moment.replace(second=0, microsecond=0) for moment in moments}) < len(moments)
    return [local(version.valid_from, seconds=seconds) for version in versions]


def recorded(version: NodeVersion) -> str:
    """When a version was written down, or nothing if that is when it took effect."""
    return local(version.recorded_at) if are_apart(version.recorded_at, version.valid_from) else ""


def validity(version: NodeVersion | model.Span) -> str:
    """From when until when a version held."""
    if version.valid_until is None:
        return f"since {local(version.valid_from)}"
    if version.valid_until == version.valid_from:
        return f"replaced before it landed on {local(version.valid_from)}"
    return f"from {local(version.valid_from)} until {local(version.valid_until)}"


def truth_span(version: NodeVersion) -> str:
    """From when until when a version says that it is true, or nothing if it does not say."""
    ends = (("from", version.true_from), ("until", version.true_until))
    return " ".join(f"{word} {local(time)}" for word, time in ends if time)


def untrue(version: NodeVersion) -> str:
    """The mark of a version that is not true at the moment asked about, or nothing."""
    return {EXPIRED: "no longer true", UPCOMING: "not yet true"}.get(version.truth or "", "")


def heading(kb: Cortex, at: str | None, true_at: str | None = None) -> str:
    """The instants that `--at` and `--true-at` were taken to mean, or nothing without them."""
    if true_at is None:
        return "" if at is None else f"As of {kb.describe_time(at)}"
    known = "" if at is None else f", as known on {kb.describe_time(at)}"
    return f"What was true on {kb.describe_time(true_at)}{known}"


def as_of(kb: Cortex, at: str | None, lines: Iterable[Line], true_at: str | None = None) -> Iterator[Line]:
    """The lines, under their `heading`."""
    if moment := heading(kb, at, true_at):
        yield [Styled(moment, "notable")]
    yield from lines


def written(version: NodeVersion) -> Line:
    """Where a node stands after a write, which holds too if the write changed nothing."""
    state = "was deleted in" if version.change == "deleted" else "is at"
    return [
        Styled(version.title, "strong"),
        f" {state} version {version.version}  ",
        Styled(f"{version.id}  {version.path}", "faint"),
    ]


def changes(versions: Sequence[NodeVersion], *, by_person: bool = False) -> Iterator[Line]:
    """A table of versions of any nodes. `by_person` names the git author where the writer is only `user`."""
    columns = [
        Column("WHEN"),
        Column("RECORDED", "faint"),
        Column("BY", "label"),
        Column("AUTHOR", "label", shrinks=True),
        Column("RUN", "label", shrinks=True),
        Column("CHANGE"),
        Column("NODE", "strong", shrinks=True),
        Column("V", right=True),
        Column("COMMIT", "faint"),
        Column("MESSAGE", shrinks=True),
    ]
    # Several people's agents and editors share their labels.
    people = authors(None if by_person and v.created_by == "user" else v.author for v in versions)
    rows = (
        [
            when,
            recorded(v),
            who(v) if by_person else v.created_by,
            author,
            v.run or "",
            v.change,
            v.title,
            str(v.version),
            short_commit(v.commit),
            subject(v),
        ]
        for when, author, v in zip(times(versions), people, versions, strict=True)
    )
    yield from table(columns, rows)


def problems(found: Sequence[Problem]) -> Iterator[Line]:
    """The files that cortex cannot fully read or record."""
    if found:
        yield []
        yield [Styled("Problems", "error")]
    for path, message in found:
        yield ["  ", Styled(path, "strong"), ": ", message]
