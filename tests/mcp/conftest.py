"""The SDK's client, made synchronous. It checks every structured result against the tool's output schema."""

import os
import sys
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from cortex_git.mcp.connection import Connection, Limits
from cortex_git.mcp.server import server_for

MOST_BYTES = 21_500


class Agent:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def wait(self, call, *arguments):
        return self._portal.call(call, *arguments)

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def call(self, tool, /, **arguments):
        result = self._portal.call(self.client.call_tool, f"memory_{tool}", arguments)
        assert len(result.model_dump_json(exclude_none=True).encode()) < MOST_BYTES
        return result

    def __call__(self, tool, /, **arguments):
        """The structured result of a call that must succeed. Its text is left in `self.text`."""
        result = self.call(tool, **arguments)
        self.text = result.content[0].text
        assert not result.is_error, self.text
        return result.structured_content

    def fails(self, tool, /, **arguments):
        """The text of a call that must fail, with a cause and a next step."""
        result = self.call(tool, **arguments)
        assert result.is_error and result.structured_content is None
        text = result.content[0].text
        assert text.startswith("error (") and "\nhint: " in text and "fault in cortex" not in text
        return text


@pytest.fixture
def connect():
    """Connect to `cortex mcp` over a real pipe, or with `pipe=False`, which starts sooner, in this process."""
    with start_blocking_portal() as portal, ExitStack() as stack:

        def connect(root, *, folder=None, read_only=False, name="tester", pipe=True, flags=(), **options):
            if pipe:
                limits = ["--read-only"] * read_only + (["--folder", folder] if folder else [])
                args = ["-m", "cortex_git", "-C", str(root), "mcp", *limits, *flags]
                server = StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))
            else:
                connection = Connection(root and str(root), Limits(folder, read_only, "--propose" in flags))
                stack.callback(connection.close)
                server = server_for(connection)
            client = Client(server, client_info=Implementation(name=name, version="1"), **options)
            return Agent(portal, stack.enter_context(portal.wrap_async_context_manager(client)))

        yield connect


@pytest.fixture
def agent(connect, kb):
    return connect(kb.root, pipe=False)
