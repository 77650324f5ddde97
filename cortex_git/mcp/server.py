"""Serves a connection over standard input and output, on the SDK's low-level server."""

from __future__ import annotations

import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from cortex_git.mcp.connection import Connection

# By then a reply has gone out.
_IDLE_SECONDS = 0.01


def serve(connection: Connection) -> None:
    """Answer until the client closes our standard input, or a signal ends the process."""

    def stop(number: int, frame: object) -> None:
        connection.close()
        # An ordinary exit would wait for the thread that is reading standard input.
        os._exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        asyncio.run(_serve(server_for(connection)))
    except* BrokenPipeError:
        # The client went away before it read a reply.
        pass
    finally:
        connection.close()


async def _serve(server: Server[Any]) -> None:
    # While it is open, the transport points descriptors 0 and 1 away from the wire, for us and our children.
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def server_for(connection: Connection) -> Server[Any]:
    # Calls take turns in the order sent, and one that is cancelled while it waits is never made. It is always the
    # same thread, since the C allocator keeps memory for each thread that has used some.
    worker = ThreadPoolExecutor(1)
    idle: asyncio.TimerHandle | None = None

    async def list_tools(ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        tools = [types.Tool.model_validate(tool.listed()) for tool in connection.tools.values()]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        nonlocal idle
        client, loop = ctx.session.client_params, asyncio.get_running_loop()
        if idle:
            idle.cancel()
        # In a thread, so that a long build of the index keeps us from neither a ping nor the client's leaving.
        reply = await loop.run_in_executor(
            worker,
            connection.call,
            params.name,
            params.arguments or {},
            client.client_info.name if client else None,
        )
        idle = loop.call_later(_IDLE_SECONDS, worker.submit, connection.tidy)
        text = types.TextContent(type="text", text=reply.text)
        if reply.data is None:
            return types.CallToolResult(content=[text], is_error=True)
        return types.CallToolResult(content=[text], structured_content=reply.data, is_error=False)

    server = Server(
        "cortex",
        version=version("cortex-git"),
        instructions=connection.instructions(),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # The SDK's tracing costs every call, and nothing here exports it.
    server.middleware.clear()
    return server
