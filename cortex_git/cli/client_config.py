"""What `mcp --print-config` prints for each client: the server's entry, and the hook that loads the briefing."""

import json
import os
import shlex
import sys
from collections.abc import Sequence

# Where each client looks for hooks.
HOOK_FILES = {
    "claude": ".claude/settings.json",
    "cursor": ".cursor/hooks.json",
    "vscode": ".github/hooks/cortex.json",
    "codex": ".codex/hooks.json",
}


def program() -> list[str]:
    """How to start this installation without PATH, which a desktop client does not share with the shell."""
    import shutil

    script = shutil.which("cortex", path=os.path.dirname(os.path.abspath(sys.argv[0])))
    # Without -P, a project's own `mcp` folder would be imported in place of the SDK.
    return [os.path.abspath(script)] if script else [sys.executable, "-P", "-m", "cortex_git"]


def entry(client: str, words: Sequence[str]) -> str:
    """Return the settings that make a client start this command line as a server."""
    server = {"command": words[0], "args": words[1:]}
    if client == "codex":
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in server.items())
        return "\n".join(["[mcp_servers.cortex]", *lines])
    if client == "vscode":
        return json.dumps({"servers": {"cortex": {"type": "stdio", **server}}}, indent=2)
    return json.dumps({"mcpServers": {"cortex": server}}, indent=2)


def hook(client: str, brief: Sequence[str]) -> dict[str, object]:
    """Return the settings that make a client run this `brief` command as each conversation starts."""
    if client == "cursor":
        return {
            "version": 1,
            "hooks": {"sessionStart": [{"command": shlex.join([*brief, "--hook", client])}]},
        }
    if client == "vscode":
        return {
            "hooks": {
                "SessionStart": [{"type": "command", "command": shlex.join([*brief, "--hook", client])}]
            }
        }
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": shlex.join(brief)}]}]}}
