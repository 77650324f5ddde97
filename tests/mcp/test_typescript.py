"""A run with the TypeScript SDK's client, which most editors use."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import write

SDK = "@modelcontextprotocol/sdk@1"
CALLS = [
    ("memory_diff", {"id": "typed"}),
    ("memory_history", {"id": "typed"}),
    ("memory_add", {"title": "Auth", "content": "Cookies. [[typed]] [[nowhere]]", "tags": "a, b"}),
    ("memory_update", {"id": "Auth", "append": "Long. " * 3000}),
    ("memory_show", {"id": "Auth"}),
    ("memory_show_at", {"id": "Auth", "timestamp": "now"}),
    ("memory_query", {"query": "cookies", "ever": True}),
    ("memory_query", {"query": "Cookies.", "exact": True}),
    ("memory_brief", {}),
    ("memory_recall", {"question": "cookies"}),
    ("memory_when", {"text": "Cookies"}),
    ("memory_links", {"id": "Auth"}),
    ("memory_log", {"limit": 1}),
    ("memory_undo", {"commit": "HEAD"}),
    ("memory_move", {"id": "typed", "to": "old/"}),
    ("memory_delete", {"id": "Auth"}),
    ("memory_restore", {"id": "Auth"}),
    ("memory_update", {"id": "Auth", "append": "Late.", "expected_version": 1}),
]


@pytest.fixture(scope="session")
def sdk():
    """A folder with the SDK. As a session's fixture it is made before HOME is hidden, so npm has its settings."""
    if not (shutil.which("node") and (npm := shutil.which("npm"))):
        pytest.skip("node and npm are not installed, so the TypeScript client cannot run")
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cortex-tests", "typescript")
    if not (folder / "installed").exists():
        folder.mkdir(parents=True, exist_ok=True)
        options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run([npm, "install", "--prefix", folder, *options, SDK], check=True)
        (folder / "installed").touch()
    return folder


def test_every_result_fits_its_schema(sdk, kb):
    write(kb.root, "typed.md", "By hand.")
    script = shutil.copy(Path(__file__).with_name("client.mjs"), sdk)
    job = {"command": sys.executable, "args": ["-m", "cortex_git", "-C", str(kb.root), "mcp"], "calls": CALLS}
    seen = json.loads(
        subprocess.run(["node", script, json.dumps(job)], stdout=subprocess.PIPE, check=True).stdout
    )
    assert set(seen["tools"]) == {name for name, _ in CALLS}
    *results, stale = seen["results"]
    assert all(result["structuredContent"] and not result["isError"] for result in results)
    assert stale["isError"] and "expected_version=5" in stale["content"][0]["text"]
    assert kb.get_node("Auth").created_by == "agent:typescript"
