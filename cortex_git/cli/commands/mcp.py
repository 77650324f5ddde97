"""The command that serves a base to agents: mcp."""

from __future__ import annotations

import gc
import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import click

from cortex_git import Cortex
from cortex_git.cli import client_config, options
from cortex_git.cli.opening import named_folder
from cortex_git.cli.output.terminal import notice, progress, write

if TYPE_CHECKING:
    from cortex_git.mcp.connection import Limits
    from cortex_git.mcp.syncer import Syncer

_SYNC_SECONDS = 60.0


@click.command(
    epilog=options.examples(
        "cortex mcp --print-config",
        "cortex -C ~/notes mcp --folder agents --print-config --client codex",
        "claude mcp add cortex -- cortex -C ~/notes mcp --propose --sync",
        "cortex mcp --http 8400",
    )
)
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option(
    "--folder", metavar="DIR", help="Let the agent see only this folder of the base, now or in the past."
)
@click.option("--propose", is_flag=True, help="Keep the agent's writes in a proposal, for `cortex review`.")
@click.option("--name", metavar="NAME", help="Name the writer and its proposal. Default: the client's name.")
@click.option("--sync", is_flag=True, help="Sync at the start, after writes, now and then, and at the end.")
@click.option(
    "--sync-every",
    metavar="SECONDS",
    type=click.FloatRange(min=1, max=1_000_000),
    help=f"How often --sync pulls. Default: {_SYNC_SECONDS:g}.",
)
@click.option(
    "--http", metavar="PORT", type=click.IntRange(0, 65535), help="Serve clients that have a `cortex token`."
)
@click.option("--host", metavar="ADDRESS", help="Where --http listens. Default: 127.0.0.1.")
@click.option(
    "--allow-host", metavar="NAME", multiple=True, help="A name by which clients reach --http. Repeatable."
)
@click.option("--print-config", is_flag=True, help="Print the entry for a client's settings, and exit.")
@click.option(
    "--client",
    type=click.Choice(list(client_config.HOOK_FILES)),
    help="Whose format --print-config prints. Default: claude.",
)
@click.pass_context
def mcp(
    ctx: click.Context,
    read_only: bool,
    folder: str | None,
    propose: bool,
    name: str | None,
    sync: bool,
    sync_every: float | None,
    http: int | None,
    host: str | None,
    allow_host: Sequence[str],
    print_config: bool,
    client: str | None,
) -> None:
    """Serve the base to an AI agent, over MCP.

    The client starts this command and talks to it on standard input and output, unless --http is given. Each
    write is a commit by agent:<client>, and writes share a run until half an hour passes without one.
    """
    for option, is_given, needed, is_met in (
        ("--client", client, "--print-config", print_config),
        ("--sync-every", sync_every, "--sync", sync),
        ("--host", host, "--http", http is not None),
        ("--allow-host", allow_host, "--http", http is not None),
    ):
        if is_given and not is_met:
            ctx.fail(f"{option} needs {needed}.")
    options.at_most_one({"--http": http, "--print-config": print_config})
    options.at_most_one({"--http": http, "--name": name})
    for option, value in (("--folder", folder), ("--name", name), ("--host", host)):
        if value is not None and not (value.strip() and value.isprintable()):
            ctx.fail(f"{option} is empty or not printable. Leave it out for the default.")
    path = named_folder(ctx)
    if print_config:
        flags = {"--read-only": read_only, "--propose": propose, "--sync": sync}
        values = {"--folder": folder, "--name": name, "--sync-every": sync_every}
        words = [flag for flag, is_set in flags.items() if is_set] + _words(values)
        brief = _words({"--folder": folder, "--proposal": name if propose else None})
        with Cortex.open(path, folder=folder, notify=notice) as kb:
            _print_config(client or "claude", [*client_config.program(), "-C", str(kb.root)], words, brief)
        return

    # The SDK makes a great many objects that live for ever; looking for garbage among them is wasted time.
    gc.disable()
    from cortex_git.mcp.connection import Limits
    from cortex_git.mcp.syncer import Syncer

    # The first sync runs while the SDK is imported.
    syncer = Syncer(path, sync_every or _SYNC_SECONDS, notice) if sync else None
    if syncer:
        ctx.call_on_close(syncer.close)
    _build_models_on_use()
    limits = Limits(folder, read_only, propose, name)
    if http is None:
        _serve_one(path, limits, syncer)
    else:
        _serve_many(path, limits, syncer, (host or "127.0.0.1", http), allow_host)


def _build_models_on_use() -> None:
    """The SDK defines some 550 models, and a server uses a few. They inherit this setting when it is imported."""
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True


def _words(values: Mapping[str, object]) -> list[str]:
    return [word for option, value in values.items() if value for word in (option, str(value))]


def _print_config(client: str, cortex: list[str], words: list[str], brief: list[str]) -> None:
    write(client_config.entry(client, [*cortex, "mcp", *words]) + "\n")
    # The hook belongs in another file, so it stays out of what may be piped into the first.
    notice(f"to start each conversation with the briefing, add this to {client_config.HOOK_FILES[client]}:")
    notice(json.dumps(client_config.hook(client, [*cortex, "brief", *brief])))


def _serve_one(path: str | None, limits: Limits, syncer: Syncer | None) -> None:
    from cortex_git.mcp.connection import Connection

    connection = Connection(path, limits, syncer=syncer, progress=progress)
    notice(f"serving {connection.root} over MCP")
    from cortex_git.mcp.server import serve

    _collect_garbage_again()
    serve(connection, syncer.close if syncer else lambda: None)


def _serve_many(
    path: str | None, limits: Limits, syncer: Syncer | None, address: tuple[str, int], names: Sequence[str]
) -> None:
    from cortex_git.mcp.connection import Connection
    from cortex_git.mcp.http import HttpServer

    # This refuses a folder that is outside the base.
    Cortex.open(path, folder=limits.folder).close()
    with Cortex.open(path, notify=notice) as kb:
        server = HttpServer(kb, partial(Connection, str(kb.root), syncer=syncer), limits, address, names)
        notice(f"serving {kb.root} over MCP at {server.url}")
        if not kb.tokens():
            notice("every request needs a token, and there is none yet: `cortex token add NAME` makes one")
        _collect_garbage_again()
        server.run()


def _collect_garbage_again() -> None:
    gc.freeze()
    # A command can let garbage pile up until it ends, and a server cannot.
    gc.set_threshold(2_000)
    gc.enable()
