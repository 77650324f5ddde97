"""The HTTP server that `browse` and `mcp --http` both run on."""

import socket

import uvicorn
from starlette.types import ASGIApp

from cortex_git.errors import InvalidInput


def listen(host: str, port: int) -> socket.socket:
    """Return a socket that listens at this address. Port 0 is any that is free."""
    try:
        found = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InvalidInput(
            f"cannot listen on {host}, port {port}: {(error.strerror or str(error)).partition(' (')[0]}",
            "give another port, or 0 for any that is free",
        ) from error
    # Connections inherit this. Without it, each body waits 40 ms behind its headers.
    found.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return found


def quiet_server(app: ASGIApp, closing_seconds: int | None = None) -> uvicorn.Server:
    """Return a server that logs only errors and trusts no proxy's headers.

    When it is stopped, it waits for the requests in flight: for `closing_seconds`, or else until they end.
    """
    return uvicorn.Server(
        uvicorn.Config(
            app,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=closing_seconds,
        )
    )
