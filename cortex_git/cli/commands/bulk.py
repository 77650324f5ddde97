"""The commands that change many nodes in one commit: merge and retag."""

from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.commits import report_commit


@click.command(
    epilog=options.examples(
        "cortex merge login authentication --dry-run", "cortex merge login authentication"
    )
)
@options.node()
@options.node("into")
@options.dry_run
@options.writing()
@options.as_json
def merge(node: str, into: str, as_json: bool, **given: Any) -> None:
    """Join two duplicates, and redirect the links.

    INTO gains the text, tags, fields and names of NODE. NODE is deleted, and keeps its history.
    """
    report_commit(open_base().merge_nodes(node, into, **given), as_json)


@click.command(
    epilog=options.examples("cortex retag infra platform --dry-run", "cortex retag project/x archive/x")
)
@click.argument("old")
@click.argument("new")
@options.dry_run
@options.writing()
@options.as_json
def retag(old: str, new: str, as_json: bool, **given: Any) -> None:
    """Rename a tag everywhere.

    That includes #OLD in the text, and the tags beneath it, such as OLD/x.
    """
    report_commit(open_base().retag(old, new, **given), as_json)
