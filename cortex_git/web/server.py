"""Listens on loopback, and indexes the past while nobody is asking."""

import socket
import threading
import time
from contextlib import suppress

import uvicorn
from starlette.types import Receive, Scope, Send

from cortex_git import Cortex
from cortex_git.errors import CortexError, InvalidInput
from cortex_git.web import app
from cortex_git.web.address import Address

# Older versions than these are indexed when the slider reaches them, which bounds what browsing adds to the disk.
WARMED_VERSIONS = 30_000
_QUIET_SECONDS = 0.25


class Server:
    """It listens from the start, so `url` can be opened before `run` is called."""

    def __init__(self, kb: Cortex, address: Address, *, writes: bool = False) -> None:
        port, token = address
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InvalidInput(
                f"cannot listen on port {port}: {(error.strerror or str(error)).partition(' (')[0]}",
                "give another --port, or 0 for any that is free",
            ) from error
        # Connections inherit this. Without it, each body waits 40 ms behind its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = Address(self._socket.getsockname()[1], token)
        self.url = f"http://127.0.0.1:{self.address.port}/{token}/"
        self._kb = kb
        self._app = app.application(kb, token, writes=writes)
        self._asked = time.monotonic()
        self._stopped = threading.Event()
        self._uvicorn = uvicorn.Server(
            uvicorn.Config(
                self._serve,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                log_level="error",
                proxy_headers=False,
                server_header=False,
            )
        )

    def run(self) -> None:
        """Serve until `stop`, Ctrl-C or SIGTERM."""
        warmer = threading.Thread(target=self._warm)
        warmer.start()
        try:
            with self._socket:
                self._uvicorn.run([self._socket])
        finally:
            self._stopped.set()
            warmer.join()

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._asked = time.monotonic()
        await self._app(scope, receive, send)
        self._asked = time.monotonic()

    def _warm(self) -> None:
        # Whatever fails here fails again, and is reported, when the page asks for it.
        with suppress(CortexError):
            steps = self._kb.index_past(WARMED_VERSIONS)
            # The shortest wait leaves the base's lock free for another process's write.
            while not self._stopped.wait(0.005):
                if time.monotonic() - self._asked > _QUIET_SECONDS and not next(steps, 0):
                    return
