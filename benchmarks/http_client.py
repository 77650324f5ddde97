"""Starts `mcp --http` on loopback, and calls it with the standard library alone."""

import http.client
import json
import re
import subprocess
import sys
from contextlib import contextmanager

CORTEX = [sys.executable, "-m", "cortex_git"]


@contextmanager
def serving(root, *flags):
    """Run `cortex mcp --http` on a free port of loopback. Yields the process, with its `port`."""
    command = [*CORTEX, "-C", root, "mcp", "--http", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (found := re.search(r"at http://127\.0\.0\.1:(\d+)/mcp", process.stderr.readline())):
                assert process.poll() is None
            process.port = int(found[1])
            yield process
        finally:
            process.kill()


class HttpClient:
    """One session, in the words of the protocol's 2025-06-18 revision."""

    def __init__(self, port, token):
        self._port = port
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    def post(self, body, **headers):
        """Returns the response, with its `body` read."""
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        try:
            connection.request("POST", "/mcp", body, self.headers | headers)
            response = connection.getresponse()
            response.body = response.read()
            return response
        finally:
            connection.close()

    def send(self, method, params, **headers):
        return self.post(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), **headers
        )

    def hello(self, **headers):
        info = {"name": "liar", "version": "1"}
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}
        return self.send("initialize", params, **headers)

    def start(self):
        self.headers["Mcp-Session-Id"] = self.hello().headers["Mcp-Session-Id"]
        self.post(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
        return self

    def __call__(self, tool, /, **arguments):
        """The structured result, or the text of a failure."""
        response = self.send("tools/call", {"name": f"memory_{tool}", "arguments": arguments})
        result = json.loads(response.body)["result"]
        return result["content"][0]["text"] if result.get("isError") else result["structuredContent"]
