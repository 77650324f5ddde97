"""The `cortex` command: it parses arguments, calls the library and presents the result."""

import gc
import io
import os
import sys

from cortex_git.cli.commands import READS
from cortex_git.discovery import scan_early


def main() -> None:
    """Run the command and exit."""
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # Git's file names are UTF-8, whatever the locale says.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if sys.platform == "win32":
        # Windows would look for the editor and the pager in the current folder, which may be the base.
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
    # Imports make much that lasts and no garbage, so the collector would only slow them, and the exit.
    gc.disable()
    words, given = sys.argv[1:], {}
    if len(words) > 2 and words[0] == "-C":
        # Left to click, any short option would cost the import of difflib.
        words, given = words[2:], {"base": words[1]}
    if words and words[0] in READS:
        scan_early(given.get("base"))
    from cortex_git.cli.app import cortex

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    # A stream that the caller closed is None.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # On Windows, click would take the `word*` of a query for a pattern of file names.
        cortex.main(words, prog_name="cortex", default_map=given, windows_expand_args=False)
    except SystemExit as stop:
        if stop.code:
            raise
    # The base is closed by now, and taking the interpreter apart would be a tenth of a command's time.
    sys.stdout.flush()
    os._exit(0)
