"""Listens on loopback, and indexes the past while nobody is asking."""

import threading
import time
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from cortex_git import Cortex
from cortex_git.errors import CortexError
from cortex_git.listener import listen, quiet_server
from cortex_git.web import app
from cortex_git.web.address import Address

# Older versions than these are indexed when the slider reaches them, which bounds what browsing adds to the disk.
WARMED_VERSIONS = 30_000
_QUIET_SECONDS = 0.25


class Server:
    """It listens from the start, so `url` can be opened before `run` is called."""

    def __init__(self, kb: Cortex, address: Address, *, writes: bool = False) -> None:
        port, token = address
        self._socket = listen("127.0.0.1", port)
        self.address = Address(self._socket.getsockname()[1], token)
        self.url = f"http://127.0.0.1:{self.address.port}/{token}/"
        self._kb = kb
        self._app = app.application(kb, token, writes=writes)
        self._asked = time.monotonic()
        self._stopped = threading.Event()
        self._uvicorn = quiet_server(self._serve)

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
