"""The command that orients an agent: brief."""

import json

import click

from cortex_git.cli import options
from cortex_git.cli.opening import open_base
from cortex_git.cli.output.terminal import report, split_lines, write


@click.command(epilog=options.examples("cortex brief", "cortex brief --budget 1500 --folder agents"))
@options.budget
@click.option("--folder", metavar="DIR", help="Know only this folder of the base, as `mcp --folder` does.")
@click.option(
    "--proposal", metavar="NAME", help="Read the base with this proposal on top, as its writer does."
)
@click.option(
    "--hook",
    type=click.Choice(["cursor", "vscode"]),
    help="Print it in the JSON that this client's hooks give.",
)
@options.as_json
@click.pass_context
def brief(
    ctx: click.Context, budget: int, folder: str | None, proposal: str | None, hook: str | None, as_json: bool
) -> None:
    """Say what an agent should know before it starts.

    That is the text of the nodes with `pinned: true`, the folders and tags, what changed lately and by whom, and
    the conflicts and proposals that wait.
    """
    options.at_most_one({"--hook": hook, "--json": as_json})
    if folder == "":
        ctx.fail("--folder is empty. Leave it out for the whole base.")
    briefing = open_base(folder=folder, propose=proposal).brief(budget=budget)
    if hook == "cursor":
        write(json.dumps({"additional_context": briefing.text}) + "\n")
    elif hook == "vscode":
        output = {"hookEventName": "SessionStart", "additionalContext": briefing.text}
        write(json.dumps({"hookSpecificOutput": output}) + "\n")
    else:
        report(briefing, as_json, ([line] for line in split_lines(briefing.text)))
