"""A connection as the SDK's low-level server, and serving that over standard input and output."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from cortex_git.mcp import stdio
from cortex_git.mcp.connection import Caller, Connection
from cortex_git.mcp.replies import Reply

# By then a reply has gone out.
_IDLE_SECONDS = 0.01
# Editors and other machines add nodes too, which then wait to be embedded.
_LOOK_AGAIN_SECONDS = 60
_BRIEFING = types.Resource(
    uri="cortex://brief",
    name="brief",
    description="The pinned notes, what the memory holds, and what changed lately.",
    mime_type="text/plain",
)


def serve(connection: Connection, at_end: Callable[[], None]) -> None:
    """Answer until the client closes our standard input, or a signal ends the process. Then call `at_end`."""

    def stop(number: int, frame: object) -> None:
        connection.close()
        at_end()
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
        at_end()


async def _serve(server: Server[Any]) -> None:
    async with stdio.streams() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


class _Turns:
    """Runs a connection's calls in the order sent, and its tidying while none waits.

    A call that is cancelled while it waits is never made. It is always the same thread, since the C allocator keeps
    memory for each thread that has used some.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._worker = ThreadPoolExecutor(1)
        self._calls = 0
        self._tidying: asyncio.Task[None] | None = None

    async def call(self, name: str, sent: Mapping[str, Any], ctx: ServerRequestContext[Any]) -> Reply:
        client = ctx.session.client_params
        session = ctx.request.headers.get("mcp-session-id") if ctx.request else None
        caller = Caller(client.client_info.name if client else None, session)
        self.stop_tidying()
        self._calls += 1
        try:
            # In a thread, so that a long build of the index keeps us from neither a ping nor the client's leaving.
            return await asyncio.wrap_future(self._worker.submit(self._connection.call, name, sent, caller))
        finally:
            self._calls -= 1
            self.start_tidying()

    def start_tidying(self) -> None:
        if not (self._calls or self._tidying):
            self._tidying = asyncio.create_task(self._tidy())

    def stop_tidying(self) -> None:
        if self._tidying:
            self._tidying.cancel()
        self._tidying = None

    async def _tidy(self) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        while True:
            if not await asyncio.wrap_future(self._worker.submit(self._connection.tidy)):
                await asyncio.sleep(_LOOK_AGAIN_SECONDS)


def server_for(connection: Connection) -> Server[Any]:
    turns = _Turns(connection)

    @asynccontextmanager
    async def lifespan(server: object) -> AsyncIterator[None]:
        turns.start_tidying()
        try:
            yield
        finally:
            turns.stop_tidying()

    async def list_tools(ctx: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        by_meaning = connection.searches_by_meaning
        tools = [types.Tool.model_validate(tool.listed(by_meaning)) for tool in connection.tools.values()]
        return types.ListToolsResult(tools=tools)

    async def call_tool(ctx: ServerRequestContext[Any], params: types.CallToolRequestParams) -> Any:
        reply = await turns.call(params.name, params.arguments or {}, ctx)
        # The SDK validates a result in this form too. A `CallToolResult` would be copied once more on its way there.
        result = {"resultType": "complete", "content": [{"type": "text", "text": reply.text}]}
        if reply.data is None:
            return result | {"isError": True}
        return result | {"structuredContent": reply.data, "isError": False}

    async def list_resources(ctx: ServerRequestContext[Any], params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[_BRIEFING])

    async def list_templates(
        ctx: ServerRequestContext[Any], params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        ctx: ServerRequestContext[Any], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != _BRIEFING.uri:
            raise MCPError(types.INVALID_PARAMS, f"the only resource is {_BRIEFING.uri}", {"uri": params.uri})
        reply = await turns.call("memory_brief", {}, ctx)
        if reply.data is None:
            raise MCPError(types.INTERNAL_ERROR, reply.text)
        text = types.TextResourceContents(uri=params.uri, mime_type=_BRIEFING.mime_type, text=reply.text)
        return types.ReadResourceResult(contents=[text])

    server = Server(
        "cortex",
        version=version("cortex-git"),
        instructions=connection.instructions(),
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    # The SDK's tracing costs every call, and nothing here exports it.
    server.middleware.clear()
    return server
