"""`mcp --http`: serves many clients over the SDK's streamable HTTP, each within the limits of its bearer token."""

from __future__ import annotations

import asyncio
import posixpath
import signal
from collections.abc import Callable, Sequence
from contextlib import closing

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from cortex_git import Cortex
from cortex_git.errors import CortexError
from cortex_git.listener import listen, quiet_server
from cortex_git.mcp.connection import Connection, Limits
from cortex_git.mcp.server import server_for
from cortex_git.reports import Token

PATH = "/mcp"
REQUEST_BYTES = 4 * 1024 * 1024
_SESSIONS_OF_A_TOKEN = 1000
_LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
_CLOSING_SECONDS = 2


class _Served:
    """One token's connection and sessions. No other token can reach them."""

    def __init__(self, connection: Connection) -> None:
        self.sessions = StreamableHTTPSessionManager(
            server_for(connection),
            json_response=True,
            max_request_body_size=REQUEST_BYTES,
            max_sessions=_SESSIONS_OF_A_TOKEN,
        )
        self.started, self.ended = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(self._run(connection))

    async def _run(self, connection: Connection) -> None:
        try:
            async with self.sessions.run():
                self.started.set()
                await self.ended.wait()
        finally:
            await asyncio.to_thread(connection.close)


class HttpServer:
    """It listens from the start, so `url` can be used before `run` is called.

    `connect` opens a connection with a token's limits, to which the server's own `limits` are added. `names` are
    the host names, besides loopback's, that clients may reach it by.
    """

    def __init__(
        self,
        kb: Cortex,
        connect: Callable[[Limits], Connection],
        limits: Limits,
        address: tuple[str, int],
        names: Sequence[str] = (),
    ) -> None:
        host, port = address
        self._socket = listen(host, port)
        host = f"[{host}]" if ":" in host else host
        self.url = f"http://{host}:{self._socket.getsockname()[1]}{PATH}"
        hosts = [name + port for name in (*_LOOPBACK, host, *names) for port in ("", ":*")]
        origins = [f"{scheme}://{each}" for each in hosts for scheme in ("http", "https")]
        self._guard = TransportSecurityMiddleware(
            TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
        )
        self._kb, self._connect, self._limits = kb, connect, limits
        self._served: dict[Token, _Served] = {}
        self._uvicorn = quiet_server(self._answer, _CLOSING_SECONDS)

    def run(self) -> None:
        """Serve until Ctrl-C or SIGTERM, and then return."""
        # Uvicorn raises the signal again once it has stopped, which would end the process before the last push.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, frame: setattr(self._uvicorn, "should_exit", True))
        with closing(self._socket):
            asyncio.run(self._serve())

    async def _serve(self) -> None:
        try:
            await self._uvicorn.serve([self._socket])
        finally:
            await self._end(list(self._served))

    async def _end(self, tokens: Sequence[Token]) -> None:
        ending = [self._served.pop(token) for token in tokens]
        for served in ending:
            served.ended.set()
        await asyncio.gather(*(served.task for served in ending))

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            found = await self._guard.validate_request(request) or await self._served_for(request)
        except CortexError as error:
            found = _refusal(500, error.message)
        if isinstance(found, Response):
            await found(scope, receive, send)
        else:
            await found.started.wait()
            await found.sessions.handle_request(scope, receive, send)

    async def _served_for(self, request: Request) -> _Served | Response:
        """Return what serves a request's token, or else the refusal. The tokens are read again each time."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if not (token := self._kb.find_token(secret.strip()) if scheme.lower() == "bearer" else None):
            known = self._kb.tokens()
            await self._end([each for each in self._served if each not in known])
            return _refusal(401, "give a token of this base, as `Authorization: Bearer TOKEN`")
        if request.url.path.rstrip("/") != PATH:
            return _refusal(404, f"the server is at {PATH}")
        if token not in self._served:
            if not (limits := _narrowest(self._limits, token)):
                return _refusal(403, "this token's folder is outside the one that is served")
            self._served[token] = _Served(self._connect(limits))
        return self._served[token]


def _narrowest(server: Limits, token: Token) -> Limits | None:
    """Return the limits that hold both, or None if their folders have nothing in common."""
    folders = sorted(
        {posixpath.normpath(each) for each in (server.folder, token.folder) if each} - {"."}, key=len
    )
    if len(folders) > 1 and not folders[1].startswith(f"{folders[0]}/"):
        return None
    folder = folders[-1] if folders else None
    return Limits(folder, server.read_only or token.read_only, server.propose or token.propose, token.name)


def _refusal(status: int, message: str) -> Response:
    headers = {"WWW-Authenticate": 'Bearer realm="cortex"'} if status == 401 else None
    return JSONResponse({"error": message}, status, headers)
