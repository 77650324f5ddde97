"""The command that serves a base to agents: mcp."""

import gc
import json
import os
import sys

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import named_folder
from cortex_git.cli.output.terminal import notice, progress, write


def _program() -> list[str]:
    """How to start this installation without PATH, which a desktop client does not share with the shell."""
    import shutil

    script = shutil.which("cortex", path=os.path.dirname(os.path.abspath(sys.argv[0])))
    # Without -P, a project's own `mcp` folder would be imported in place of the SDK.
    return [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "cortex_git"]


def _config(client: str, command: str, *args: str) -> str:
    entry = {"command": command, "args": args}
    if client == "codex":
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        return "\n".join(["[mcp_servers.cortex]", *lines])
    if client == "vscode":
        return json.dumps({"servers": {"cortex": {"type": "stdio", **entry}}}, indent=2)
    return json.dumps({"mcpServers": {"cortex": entry}}, indent=2)


@click.command(
    epilog=options.examples(
        "cortex mcp --print-config",
        "cortex -C ~/notes mcp --folder agents --print-config --client codex",
        "claude mcp add cortex -- cortex -C ~/notes mcp",
    )
)
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option(
    "--folder", metavar="DIR", help="Let the agent see only this folder of the base, now or in the past."
)
@click.option("--print-config", is_flag=True, help="Print the entry for a client's settings, and exit.")
@click.option(
    "--client",
    type=click.Choice(["claude", "cursor", "vscode", "codex"]),
    help="Whose format --print-config prints. Default: claude.",
)
@click.pass_context
def mcp(
    ctx: click.Context, read_only: bool, folder: str | None, print_config: bool, client: str | None
) -> None:
    """Serve the base to an AI agent, over MCP.

    The client starts this command and talks to it on standard input and output. Each write is a commit by
    agent:<client>, and one connection's writes share a run.
    """
    if client and not print_config:
        ctx.fail("--client needs --print-config.")
    if folder == "":
        ctx.fail("--folder is empty. Leave it out to serve the whole base.")
    if print_config:
        limits = ["--read-only"] * read_only + (["--folder", folder] if folder else [])
        with Cortex.open(named_folder(ctx), folder=folder, notify=notice) as kb:
            write(_config(client or "claude", *_program(), "-C", str(kb.root), "mcp", *limits) + "\n")
        return

    # The SDK makes a great many objects that live for ever; looking for garbage among them is wasted time.
    gc.disable()
    from cortex_git.mcp.connection import Connection

    connection = Connection(named_folder(ctx), folder=folder, read_only=read_only, progress=progress)
    notice(f"serving {connection.root} over MCP")
    from cortex_git.mcp.server import serve

    gc.freeze()
    # A command can let garbage pile up until it ends, and a server cannot.
    gc.set_threshold(2_000)
    gc.enable()
    serve(connection)
