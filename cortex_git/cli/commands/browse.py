"""The command that shows a base in the browser."""

import threading
from contextlib import suppress

import click

from cortex_git import Cortex
from cortex_git.cli import options
from cortex_git.cli.opening import named_folder
from cortex_git.cli.output.terminal import notice, progress, write


@click.command(epilog=options.examples("cortex browse", "cortex -C ~/notes browse --port 8400 --no-open"))
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=0,
    help="Listen on this port of 127.0.0.1. Default: any that is free.",
)
@click.option("--no-open", is_flag=True, help="Print the address without opening a browser.")
@click.pass_context
def browse(ctx: click.Context, port: int, no_open: bool) -> None:
    """See the base at any time, in the browser.

    The page only reads. Its address holds a random token, and works until Ctrl-C.
    """
    import webbrowser

    from cortex_git.web.app import hear
    from cortex_git.web.server import Server

    def tell(text: str) -> None:
        if not hear(text):
            notice(text)

    def show_progress(what: str, done: int, total: int) -> None:
        if server is None:
            progress(what, done, total)

    server = None
    with Cortex.open(named_folder(ctx), read_only=True, notify=tell, progress=show_progress) as kb:
        # A first index is built here, where its progress shows.
        kb.tags()
        server = Server(kb, port)
        notice(f"showing {kb.root}; Ctrl-C stops")
        write(f"{server.url}\n")
        if not no_open:
            # A browser in the terminal returns only when it is closed.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()
