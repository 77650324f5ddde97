"""The commands that show change over time: history, diff and log."""

from collections.abc import Iterator
from typing import Any

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.diffs import diff_body, diff_lines, diff_stat
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import (
    Line,
    Styled,
    note_rest,
    notice,
    print_json,
    print_lines,
    report,
    separated,
)
from cortex_git.cli.output.versions import (
    authors,
    changes,
    recorded,
    short_commit,
    subject,
    times,
    truth_span,
)
from cortex_git.limits import RECENT_VERSIONS
from cortex_git.model import NodeDiff, NodeVersion, to_json


def _what_changed(version: NodeVersion, before: NodeVersion | None) -> str:
    """The change, told from labels alone, so that a long history reads no file."""
    if before is None or version.change == "deleted":
        return version.change
    details = [
        f"{name} → {getattr(version, name) or '(none)'}"
        for name in ("path", "title", "status")
        if getattr(version, name) != getattr(before, name)
    ]
    details += [f"+{tag}" for tag in version.tags if tag not in before.tags]
    details += [f"-{tag}" for tag in before.tags if tag not in version.tags]
    return f"{version.change}: {', '.join(details)}" if details else version.change


def _history_table(shown: list[NodeVersion], known: list[NodeVersion]) -> Iterator[Line]:
    numbered: dict[int | None, NodeVersion] = {each.version: each for each in known}
    columns = [
        Column("V", "strong", right=True),
        Column("WHEN"),
        Column("RECORDED", "faint"),
        Column("TRUE", "notable", shrinks=True),
        Column("BY", "label"),
        Column("AUTHOR", "label", shrinks=True),
        Column("COMMIT", "faint"),
        Column("CHANGE", shrinks=True),
        Column("MESSAGE", shrinks=True),
    ]
    rows = (
        [
            str(each.version),
            when,
            recorded(each),
            truth_span(each),
            each.created_by,
            author,
            short_commit(each.commit),
            _what_changed(each, numbered.get(each.made_from)),
            subject(each),
        ]
        for each, when, author in zip(
            shown, times(shown), authors(each.author for each in shown), strict=True
        )
    )
    return table(columns, rows)


def _history_patches(shown: list[NodeVersion], diffs: list[NodeDiff]) -> Iterator[Line]:
    for when, each, change in zip(times(shown), shown, diffs, strict=True):
        yield []
        facts = (
            f"version {each.version}  {when}  {each.created_by}  {short_commit(each.commit)}  {each.change}"
        )
        yield [Styled(facts + (f"  recorded {recorded(each)}" if recorded(each) else ""), "notable")]
        if each.message:
            yield [Styled(subject(each), "strong")]
        yield from diff_body(change)


@click.command(
    epilog=options.examples("cortex history authentication", "cortex history roadmap --limit 3 --patch")
)
@options.node()
@options.limit(0)
@click.option("--patch", is_flag=True, help="Show what each version changed.")
@options.as_json
def history(node: str, limit: int, patch: bool, as_json: bool) -> None:
    """List a node's versions, newest first."""
    kb = open_base()
    # One more than is shown tells what the oldest of them changed.
    known = kb.get_node_history(node, limit=limit and limit + 1)
    shown, latest = known[: limit or None], known[0]
    diffs = [kb.diff_versions(latest.id, v2=each.version) for each in shown] if patch else []
    if as_json:
        patched = [{**to_json(each), "diff": change} for each, change in zip(shown, diffs, strict=False)]
        print_json(patched or shown)
        return
    heading: Line = [Styled(latest.title, "strong"), "  ", Styled(f"{latest.id}  {latest.path}", "faint")]
    print_lines([heading, *(_history_patches(shown, diffs) if patch else _history_table(shown, known))])
    note_rest(shown[-1].version - 1)
    if latest.commit is None:
        notice("The newest version is a hand edit; `cortex record` commits it, and `cortex watch` each save.")


def _period(kb: Cortex, start: str | None, end: str | None) -> Iterator[Line]:
    if start is not None or end is not None:
        first = "the beginning" if start is None else kb.describe_time(start, start=True)
        yield [Styled(f"From {first} to {'now' if end is None else kb.describe_time(end)}", "notable")]


def _diffs(
    kb: Cortex, start: str | None, end: str | None, diffs: list[NodeDiff], stat: bool
) -> Iterator[Line]:
    yield from _period(kb, start, end)
    yield from diff_stat(diffs) if stat else separated(map(diff_lines, diffs))


@click.command(
    epilog=options.examples(
        "cortex diff authentication",
        "cortex diff authentication --v1 1 --v2 3",
        "cortex diff authentication --from 2024-01 --to 2024-06",
        "cortex diff --from yesterday --stat",
        "cortex diff --run tidy-42",
    )
)
@options.node(required=False)
@click.option("--v1", metavar="V", help="The old version.")
@click.option("--v2", metavar="V", help="The new version. Alone, it shows that version's change.")
@click.option("--from", "start", metavar="T", help="Compare the state at the start of T...")
@click.option("--to", "end", metavar="T", help="...with the state at the end of T. Default: the present.")
@click.option("--run", metavar="LABEL", help="Show what this run did.")
@click.option("--stat", is_flag=True, help="Only count the lines and name the fields that changed.")
@options.as_json
def diff(
    node: str | None,
    v1: str | None,
    v2: str | None,
    start: str | None,
    end: str | None,
    run: str | None,
    stat: bool,
    as_json: bool,
) -> None:
    """Show what changed in a node, or in the whole base.

    With only NODE, that is its last change. Without NODE, it is every change since --from, or in a --run.
    """
    ctx = click.get_current_context()
    options.at_most_one({"--v1": v1, "--from": start})
    options.at_most_one({"--v2": v2, "--from": start})
    if start is None and end is not None:
        ctx.fail("--to needs --from.")
    if run is not None:
        options.at_most_one({"--run": run, "--from": start, "--v1": v1, "--v2": v2})
        kb = open_base()
        every = kb.diff_changes(of_run=run)
        if node is not None:
            ids = {each.id for each in kb.get_node_history(node)}
            every = [each for each in every if each.id in ids]
        report(every, as_json, _diffs(kb, None, None, every, stat), empty="Nothing changed.")
    elif node is not None:
        kb = open_base()
        one = kb.diff_versions(node, v1, v2) if start is None else kb.diff_times(node, start, end)
        report(one, as_json, _diffs(kb, start, end, [one], stat))
    elif start is not None:
        kb = open_base()
        every = kb.diff_base(start, end)
        report(every, as_json, _diffs(kb, start, end, every, stat), empty="Nothing changed.")
    else:
        ctx.fail("Name a NODE, or give --from or --run for the whole base.")


def _log_lines(
    kb: Cortex, since: str | None, until: str | None, versions: list[NodeVersion]
) -> Iterator[Line]:
    yield from _period(kb, since, until)
    yield from changes(versions, by_person=True)


@click.command(
    epilog=options.examples(
        "cortex log --since yesterday",
        'cortex log --author Ada --folder runbooks --since "last week"',
        "cortex log --by agent:claude-code --limit 0",
    )
)
@click.option("--since", metavar="T", help="Only from the start of T.")
@click.option("--until", metavar="T", help="Only up to the end of T.")
@click.option("--by", "created_by", metavar="LABEL", help="Only by this writer.")
@click.option("--run", metavar="LABEL", help="Only in this run.")
@options.author
@options.folder
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=0),
    help=f"Show at most N; 0 for all. Default: all with --run or --since, else {RECENT_VERSIONS}.",
)
@options.as_json
def log(since: str | None, until: str | None, as_json: bool, **selection: Any) -> None:
    """List the changes to all nodes, newest first."""
    kb = open_base()
    versions = kb.log(since=since, until=until, **selection)
    report(versions, as_json, _log_lines(kb, since, until, versions), empty="No changes found.")
    limit = selection.pop("limit")
    if limit is None and since is None and selection["run"] is None:
        limit = RECENT_VERSIONS
    if versions and len(versions) == limit:
        note_rest(kb.count_changes(since=since, until=until, **selection) - len(versions))
