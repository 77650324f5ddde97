"""The command that records saves as they happen."""

from typing import Any

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import MOST_LISTED, counted, escape, print_json, write
from cortex_git.cli.output.versions import short_commit
from cortex_git.model import NodeVersion
from cortex_git.when import local

_SECONDS = click.FloatRange(min=0, min_open=True)


def _print(versions: list[NodeVersion]) -> None:
    lines = [f"{each.change} {each.path}, version {each.version}" for each in versions]
    if len(lines) > MOST_LISTED:
        lines = [f"recorded {counted(len(lines), 'node')}"]
    start = f"{local(versions[0].valid_from, seconds=True)}  {short_commit(versions[0].commit)}"
    # Never through the pager, which would hold up the recording.
    write("".join(f"{start}  {escape(line)}\n" for line in lines))


@click.command(epilog=options.examples("cortex watch", "cortex -C ~/notes watch --sync 300"))
@click.option(
    "--pause", metavar="SECONDS", type=_SECONDS, default=1.0, help="How long the files must rest. Default: 1."
)
@click.option(
    "--sync", metavar="SECONDS", type=_SECONDS, help="Also sync this often, and less while offline."
)
@options.writing(by="editor")
@options.as_json
def watch(as_json: bool, **given: Any) -> None:
    """Record each save as a version, until stopped.

    Ctrl-C or SIGTERM records what is pending and ends it. With --json, all versions are printed then.
    """
    made = open_base().watch(on_record=None if as_json else _print, **given)
    if as_json:
        print_json(made)
