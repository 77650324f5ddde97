"""`mcp --sync`: keeps a served base in step with its remote, on a thread of its own."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from cortex_git import Cortex
from cortex_git.errors import CortexError

# Writes come in bursts, which then go in one push.
_BURST_SECONDS = 1.0
_RETRY_SECONDS = 10.0
_CLOSING_SECONDS = 20.0


class Syncer:
    """Syncs at once, soon after each write, every `interval` seconds, and when it is closed.

    A sync holds the base's lock only while it merges, so no call waits for the network. `problem` says why the last
    one failed, and is None if it did not. `log` is given lines for the server's owner.
    """

    def __init__(self, path: str | None, interval: float, log: Callable[[str], None]) -> None:
        self._kb = Cortex.open(path, notify=log)
        self._interval, self._log = interval, log
        self.problem: str | None = None
        self._unpushed = False
        self._due, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def wrote(self) -> None:
        """Note that there is something to push."""
        self._unpushed = True
        self._due.set()

    def close(self) -> None:
        """Push what is left, and stop. What a slow remote has not taken by then goes with the next sync."""
        self._closing.set()
        self._due.set()
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        self._sync()
        while not self._closing.is_set():
            if self._due.wait(min(self._interval, _RETRY_SECONDS) if self._unpushed else self._interval):
                self._closing.wait(_BURST_SECONDS)
            if not self._closing.is_set():
                self._sync()
        if self._unpushed:
            self._sync()
        self._kb.close()

    def _sync(self) -> None:
        self._due.clear()
        had_writes, self._unpushed = self._unpushed, False
        try:
            self._kb.sync()
        except Exception as error:
            self._unpushed |= had_writes
            if not isinstance(error, CortexError):
                logging.getLogger(__name__).exception("sync failed")
            elif error.message != self.problem:
                self._log(f"not synced: {error.message}; {error.hint}")
            self.problem = str(error)
        else:
            self.problem = None
