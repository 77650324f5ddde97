"""The `cortex` fixture, which runs the command on the `kb` fixture's base."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest
from click.testing import CliRunner

from cortex_git.cli.app import cortex as command


class Command:
    """Each method takes the words after `cortex`. The base is `$CORTEX_REPO`, so `-C` names another."""

    program = (sys.executable, "-m", "cortex_git")

    def run(self, *words, stdin=None):
        """Run in this process, and give click's result whatever the status."""
        words = list(map(str, words))
        return CliRunner().invoke(command, words, input=stdin, prog_name="cortex", catch_exceptions=False)

    def __call__(self, *words, stdin=None):
        """The stdout of a command that must succeed."""
        done = self.run(*words, stdin=stdin)
        assert done.exit_code == 0, done.output
        return done.stdout

    def json(self, *words, stdin=None):
        return json.loads(self(*words, "--json", stdin=stdin))

    def fails(self, *words, status=1, stdin=None):
        """The error object of a command that must fail, with a cause and a hint on stderr."""
        done = self.run(*words, "--json", stdin=stdin)
        assert done.exit_code == status, done.output
        assert [line.split(":")[0] for line in done.stderr.splitlines()[-2:]] == ["error", "hint"]
        return json.loads(done.stdout)["error"]

    def process(self, *words, **env):
        """Run as a process of its own, with more environment variables."""
        return subprocess.run([*self.program, *words], env={**os.environ, **env}, capture_output=True)

    def terminal(self, *words, **env):
        """All that a process writes to a terminal of 100 columns and 24 lines."""
        pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")
        ours, theirs = pty.openpty()
        env = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "LINES": "24", "PAGER": "cat", **env}
        shown = b""
        with subprocess.Popen([*self.program, *words], stdin=theirs, stdout=theirs, stderr=theirs, env=env):
            os.close(theirs)
            # Linux ends a terminal's output with an error.
            with suppress(OSError):
                while data := os.read(ours, 65536):
                    shown += data
        os.close(ours)
        return shown.decode().replace("\r\n", "\n")


@pytest.fixture
def cortex(kb, monkeypatch):
    monkeypatch.setenv("CORTEX_REPO", str(kb.root))
    return Command()
