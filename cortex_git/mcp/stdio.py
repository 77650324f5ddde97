"""Standard input and output as the SDK's streams, without its three hops between threads for each message."""

from __future__ import annotations

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any, cast

from mcp.server.stdio import stdio_server


def streams() -> AbstractAsyncContextManager[tuple[Any, Any]]:
    """The streams that a server runs on. From then on, neither we nor our children reach the wire by accident:
    descriptor 0 is the null device, and descriptor 1 is standard error.
    """
    if sys.platform == "win32" or not all(map(_is_pipe, (0, 1))):
        # An event loop cannot wait for these, so they need the SDK's threads.
        return stdio_server()
    with open(os.devnull, "rb") as nothing:
        incoming, outgoing = _diverted(0, nothing.fileno()), _diverted(1, sys.stderr.fileno())
    return stdio_server(cast(Any, _lines(incoming)), cast(Any, _Writer(outgoing)))


def _is_pipe(descriptor: int) -> bool:
    """Node gives its children sockets for pipes."""
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _diverted(descriptor: int, to: int) -> int:
    """Point a descriptor elsewhere, and return a private one, which never blocks, for what it was."""
    private = os.dup(descriptor)
    os.dup2(to, descriptor)
    os.set_blocking(private, False)
    return private


async def _lines(descriptor: int) -> AsyncIterator[str]:
    reader = asyncio.StreamReader(limit=sys.maxsize)
    with open(descriptor, "rb", buffering=0) as pipe:
        protocol = asyncio.StreamReaderProtocol(reader)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, pipe)
        async for line in reader:
            yield line.decode(errors="replace")


class _Writer:
    """As much of a text file as the SDK uses. While the client is not reading, the loop goes on with its other work."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    async def write(self, text: str) -> None:
        rest = memoryview(text.encode())
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                await self._room()

    async def _room(self) -> None:
        loop, has_room = asyncio.get_running_loop(), asyncio.Event()
        loop.add_writer(self._descriptor, has_room.set)
        try:
            await has_room.wait()
        finally:
            loop.remove_writer(self._descriptor)

    async def flush(self) -> None:
        """Nothing is held back."""
