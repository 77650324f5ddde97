"""The command that takes changes back."""

from __future__ import annotations

import os
from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.commits import commit_lines
from cortex_git.cli.output.diffs import diff_lines
from cortex_git.cli.output.terminal import print_json, print_lines, report, separated
from cortex_git.model import to_json


@click.command(
    epilog=options.examples(
        "cortex undo",
        "cortex undo 3f9c2a1b",
        "cortex undo --run 7c1d09ab --dry-run",
        "cortex undo --by agent:claude-code --since yesterday",
    )
)
@click.argument("commit", required=False)
@click.option("--run", "of_run", metavar="LABEL", help="Take back this run.")
@click.option("--by", "of_writer", metavar="LABEL", help="Take back all that this writer did...")
@click.option("--since", metavar="T", help="...from the start of T.")
@click.option("--until", metavar="T", help="...and only up to the end of T.")
@options.author
@options.folder
@click.option("--skip-conflicts", is_flag=True, help="Leave the nodes where later changes are in the way.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
@click.option("-m", "--message", metavar="MESSAGE", help="Why, for the history.")
@options.as_json
def undo(dry_run: bool, message: str | None, as_json: bool, **choice: Any) -> None:
    """Take back a change, a commit or a run, and keep what came after.

    With nothing named, it is your own last change. The undo is one new commit, which can be undone in turn.
    $CORTEX_BY and $CORTEX_RUN label it.
    """
    for option, name in (
        ("--run", "of_run"),
        ("--by", "of_writer"),
        ("--since", "since"),
        ("--until", "until"),
        ("--author", "author"),
        ("--folder", "folder"),
    ):
        options.at_most_one({"COMMIT": choice["commit"], option: choice[name]})
    is_narrowed = any(choice[name] is not None for name in ("of_writer", "author", "folder"))
    if choice["of_run"] is None and is_narrowed == (choice["since"] is None):
        click.get_current_context().fail("--by, --author or --folder and --since go together.")
    if choice["until"] is not None and choice["of_run"] is None and choice["since"] is None:
        click.get_current_context().fail("--until needs --run, or --by and --since.")
    kb = open_base()
    if dry_run and not as_json:
        print_lines(separated(map(diff_lines, kb.diff_undo(**choice))))
        return
    writer, run = os.environ.get("CORTEX_BY") or "user", os.environ.get("CORTEX_RUN") or None
    versions = kb.undo(dry_run=dry_run, created_by=writer, run=run, message=message, **choice)
    if dry_run:
        by_id = {diff.id: diff for diff in kb.diff_undo(**choice)} if versions else {}
        print_json([{**to_json(each), "diff": by_id.get(each.id)} for each in versions])
    else:
        report(versions, as_json, commit_lines(versions))
