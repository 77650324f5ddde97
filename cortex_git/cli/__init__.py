"""The `cortex` command: it parses arguments, calls the library and presents the result."""

import io
import sys

from cortex_git.cli.app import cortex


def main() -> None:
    """Run the command and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # On Windows, click would take the `word*` of a query for a pattern of file names.
    cortex.main(prog_name="cortex", windows_expand_args=False)
