"""The commands that look for an exact text: grep and when."""

import re
from collections.abc import Iterator
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.listing import write_paths
from cortex_git.cli.output.table import Column, table
from cortex_git.cli.output.terminal import Line, Styled, note_rest, notice, report
from cortex_git.cli.output.versions import heading, who
from cortex_git.model import NodeVersion
from cortex_git.reports import MatchedLine, Stretch
from cortex_git.when import local

_ignore_case = click.option("-i", "--ignore-case", is_flag=True, help="Match in any letter case.")


def _matched_lines(found: list[MatchedLine], ever: bool) -> Iterator[Line]:
    for each in found:
        version = f"@v{each.version}" * ever
        yield [Styled(each.path, "label"), Styled(f"{version}:{each.line}:", "faint"), each.text]


@click.command(
    cls=options.TakesText,
    epilog=options.examples(
        "cortex grep -F '- [ ]' --tag project",
        "cortex grep 'replicas *[<>]=' --at 2024-03",
        "cortex grep -il mysql --ever",
        "cortex grep -- --no-verify",
    ),
)
@click.argument("pattern")
@click.option("-F", "--fixed-strings", "fixed", is_flag=True, help="PATTERN is literal text.")
@_ignore_case
@click.option("-l", "--files-with-matches", "first_only", is_flag=True, help="Print only the paths.")
# Habits from other greps, which ask for what this one always does.
@click.option("-n", "-E", "-r", is_flag=True, hidden=True, expose_value=False)
@options.at
@options.true_at
@options.ever
@options.filters(default_limit=0)
@options.as_json
def grep(pattern: str, ever: bool, limit: int, as_json: bool, **given: Any) -> None:
    """Print the lines that match a pattern, now or in the past.

    PATTERN is a regular expression in RE2's syntax, which is that of `grep -E` with \\d, \\s and \\b.
    """
    options.at_most_one({"--at": given["at"], "--ever": ever})
    options.at_most_one({"--true-at": given["true_at"], "--ever": ever})
    kb = open_base()
    found = kb.grep(pattern, ever=ever, **given)
    shown = found[: limit or None]
    # The moment goes to stderr, so that stdout is what an editor or a pipe expects of grep.
    if not as_json and (moment := heading(kb, given["at"], given["true_at"])):
        notice(moment)
    if given["first_only"] and not as_json:
        write_paths(each.path for each in shown)
    else:
        report(shown, as_json, _matched_lines(shown, ever))
    note_rest(len(found) - len(shown))
    if found and not given["fixed"] and "[ ]" in pattern:
        notice("In a regular expression, [ ] means one space. With -F, the pattern is literal text.")
    elif not found and not as_json:
        notice("No line matches.", "" if given["fixed"] else _pitfall(pattern))


def _pitfall(pattern: str) -> str:
    """Return a sentence on why a regular expression may not mean what its writer thinks, or nothing."""
    if re.search(r"\\[|<>]", pattern):
        return r" Here | separates alternatives and \b is a word's edge, while \|, \< and \> are those signs."
    if re.search(r"\\[bw]", pattern) and not pattern.isascii():
        return r" \b and \w know only ASCII; \pL is any letter, and \PL any other character."
    return "" if set(pattern).isdisjoint("[(+*?$^") else " With -F, the pattern is literal text."


def _end(version: NodeVersion | None) -> list[str]:
    if version is None:
        return ["still holds", "", ""]
    number = f"{version.version}{' (deleted)' * (version.change == 'deleted')}"
    is_by_hand = version.created_by == "editor" and version.author
    return [local(version.valid_from), number, f"{version.author} (editor)" if is_by_hand else who(version)]


def _stretches(found: list[Stretch]) -> Iterator[Line]:
    end = [Column("V", right=True), Column("BY", "label", shrinks=True)]
    columns = [Column("NODE", "strong", shrinks=True), Column("APPEARED"), *end, Column("VANISHED"), *end]
    rows = ([each.title, *_end(each.appeared), *_end(each.vanished), each.path] for each in found)
    return table([*columns, Column("PATH", "faint", shrinks=True)], rows)


@click.command(
    cls=options.TakesText,
    epilog=options.examples(
        'cortex when "Charities book for free"',
        "cortex when --where status=accepted --node adr-7",
        'cortex when MySQL --folder systems --since "last month"',
    ),
)
@click.argument("text", required=False)
@click.option("--node", metavar="NODE", callback=options.path_here, help="Only in this node.")
@_ignore_case
@options.filters(default_limit=0)
@options.as_json
def when(text: str | None, limit: int, as_json: bool, **given: Any) -> None:
    """Show when a text or a field's value came and went, and by whom.

    TEXT is literal, and is found however its lines were wrapped. Without TEXT, this shows when nodes passed
    --where, --status or --tag.
    """
    if text is None and not (given["where"] or given["status"] or given["tags"]):
        click.get_current_context().fail("Give a TEXT, or a condition with --where.")
    found = open_base().when(text, **given)
    shown = found[: limit or None]
    empty = "That never held." + " With -i, letter case does not count." * bool(
        text and not given["ignore_case"]
    )
    report(shown, as_json, _stretches(shown), empty=empty)
    note_rest(len(found) - len(shown))
