"""The command that shows a base in the browser."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import named_folder
from cortex_git.cli.output.terminal import notice, progress, write
from cortex_git.errors import InvalidInput

if TYPE_CHECKING:
    from cortex_git.web.server import Server


@click.command(
    epilog=options.examples(
        "cortex browse", "cortex browse --write", "cortex -C ~/notes browse --port 8400 --no-open"
    )
)
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    help="Listen on this port of 127.0.0.1, from now on. Default: the base's last, or any that is free.",
)
@click.option(
    "--write", "writes", is_flag=True, help="Offer buttons to restore, undo, resolve, accept and reject."
)
@click.option("--new-token", is_flag=True, help="Renew the token, which shuts out whoever has the old one.")
@click.option("--no-open", is_flag=True, help="Print the address without opening a browser.")
@click.pass_context
def browse(ctx: click.Context, port: int | None, writes: bool, new_token: bool, no_open: bool) -> None:
    """See the base at any time, in the browser.

    Without --write, the page only reads. The base keeps its port and its random token from one start to the next.
    """
    import webbrowser

    from cortex_git.web.app import hear

    def tell(text: str) -> None:
        if not hear(text):
            notice(text)

    def show_progress(what: str, done: int, total: int) -> None:
        if server is None:
            progress(what, done, total)

    server = None
    with Cortex.open(named_folder(ctx), read_only=not writes, notify=tell, progress=show_progress) as kb:
        # A first index is built here, where its progress shows.
        kb.tags()
        server = _listening(kb, port, writes, new_token)
        notice(f"showing {kb.root}{', with buttons that write' * writes}; Ctrl-C stops")
        write(f"{server.url}\n")
        if not no_open:
            # A browser in the terminal returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()


def _listening(kb: Cortex, port: int | None, writes: bool, new_token: bool) -> "Server":
    """Return a server at the base's lasting address, or for this once at another if that port is taken."""
    from cortex_git.web import address
    from cortex_git.web.server import Server

    kept = address.kept(kb.root)
    wanted = kept if kept and not new_token else address.fresh(kept.port if kept else 0)
    try:
        server = Server(kb, wanted if port is None else wanted._replace(port=port), writes=writes)
    except InvalidInput as error:
        if port is not None:
            raise
        if new_token:
            hint = "stop any `cortex browse` of this base, which still takes the old token; or give another --port"
            raise InvalidInput(error.message, hint) from error
        notice(
            f"port {wanted.port} is taken, so this address lasts only until Ctrl-C; --port moves it for good"
        )
        return Server(kb, address.fresh(), writes=writes)
    try:
        address.keep(kb.root, server.address)
    except OSError as error:
        if new_token and kept:
            raise InvalidInput(f"the new token cannot be saved: {error}", "check the permissions") from error
        notice(f"this address lasts only until Ctrl-C, since it cannot be saved: {error}")
    return server
