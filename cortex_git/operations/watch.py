"""Recording saves as they happen, and syncing now and then."""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import TypeVar, Unpack

from cortex_git.errors import CortexError, InvalidInput
from cortex_git.hints import Command, Hint
from cortex_git.index.view import View
from cortex_git.model import NodeVersion
from cortex_git.operations.recording.pending import DELETED, STAGED, Scope, Survey
from cortex_git.operations.sync import sync as sync_base
from cortex_git.operations.write import Write, labelled, run_write
from cortex_git.options import WriteOptions
from cortex_git.storage.git import trailers
from cortex_git.storage.git.trailers import Message
from cortex_git.store import Store

Result = TypeVar("Result")
# Each pending file with its state, which is empty if it is gone.
Edits = frozenset[tuple[str, str]]

# The longest that a request to stop goes unheard.
_TICK = 0.25
_POLL = 2.0
# Staged files and refused writes wait for changes in the git directory, which no watcher reports.
_LONGEST_RETRY = 30.0
_LONGEST_OFFLINE = 900.0
# A file that never rests must not keep the others from being recorded for more than so many pauses.
_PATIENCE = 15


def watch(
    store: Store,
    *,
    pause: float = 1.0,
    sync: float | None = None,
    stop: threading.Event | None = None,
    on_record: Callable[[list[NodeVersion]], None] | None = None,
    **options: Unpack[WriteOptions],
) -> list[NodeVersion]:
    """Record each save once the files have rested for `pause` seconds, and sync every `sync` seconds.

    It ends when `stop` is set or, in the main thread, on SIGINT or SIGTERM. It then records what is pending, and
    gives all the versions that it made. `on_record` is given them commit by commit.
    """
    options.setdefault("created_by", "editor")
    made: list[NodeVersion] = []

    def recorded(versions: list[NodeVersion]) -> None:
        made.extend(versions)
        if on_record:
            on_record(versions)

    # A store of its own, or another thread's read would take the news of a save.
    with closing(store.opened_again()) as own:
        watcher = Watch(own, labelled(**options), pause, stop or threading.Event(), recorded)
        watcher.run(lambda: sync_base(own).conflicts, sync)
    return made


class Watch:
    """Edits are recorded once two looks, a pause apart, agree. So no look in the middle of a save counts."""

    def __init__(
        self,
        store: Store,
        message: Message,
        pause: float,
        stop: threading.Event,
        recorded: Callable[[list[NodeVersion]], None],
    ) -> None:
        self._store = store
        self._message = message
        self._pause = pause
        self._stop = stop
        self._recorded = recorded
        self._signalled = False
        self._said: dict[str, str | None] = {}

    def run(self, sync: Callable[[], list[str]], interval: float | None) -> None:
        """Watch until stopped. `sync` gives the paths that are in conflict after it."""
        for seconds in (self._pause, 1 if interval is None else interval):
            if not 0 < seconds < math.inf:
                raise InvalidInput(
                    f"{seconds} is no length of time to wait", "give a number of seconds above 0"
                )
        trailers.check(self._message)
        if self._store.restrictions.read_only or not self._store.location.config():
            # No waiting would mend these, and the write path says why.
            run_write(self._store, lambda write: None)
        with self._signals():
            self._loop(sync, interval)
            self._finish()

    def _loop(self, sync: Callable[[], list[str]], interval: float | None) -> None:
        store = self._store
        how = "" if store.freshness.watcher() else f", by looking every {_POLL:g} seconds"
        store.notify(f"watching {store.location.root}{how}")
        retry, between = self._pause, interval or math.inf
        due = time.monotonic() if interval else math.inf
        while not self._stopped():
            done = self._attempt("record", self._record_when_calm)
            # Only the first look is long, and a log has no use for the progress of each later one.
            store.progress = lambda what, done, total: None
            retry = self._pause if done else min(retry * 2, _LONGEST_RETRY)
            if interval and time.monotonic() >= due and not self._stopped():
                if (conflicts := self._attempt("sync", sync)) is None:
                    between = min(between * 2, max(interval, _LONGEST_OFFLINE))
                else:
                    between = interval
                    self._say("conflicts", f"in conflict: {', '.join(conflicts)}" if conflicts else None)
                due = time.monotonic() + between
                # The sync may have heard of a save that it did not record.
                continue
            # However often a swap file changes, it costs a look only once a pause.
            self._wait(self._pause)
            self._wait(min(due - time.monotonic(), math.inf if done else retry), for_change=True)

    def _record_when_calm(self) -> bool:
        """Whether nothing is left pending."""
        if not (edits := self._look()):
            return True
        for pauses in count(1):
            # A file that is gone may be on its way back, through a slow save or a cloud folder.
            self._wait(self._pause * (2 if _gone(edits) else 1))
            if self._stopped():
                return False
            before, edits = edits, self._look()
            if not edits:
                return True
            overdue = pauses >= _PATIENCE and _gone(edits) == _gone(before)
            if (edits == before or overdue) and self._record(None if overdue else edits, _gone(edits)):
                break
        return not self._look()

    def _finish(self) -> None:
        edits = self._look()
        if _gone(edits):
            time.sleep(_TICK)
        if edits:
            self._record(None, None)

    def _look(self) -> Edits:
        with self._store.locked():
            self._store.refresh()
            return self._store.ask(self._edits)

    def _edits(self, view: View) -> Edits:
        store, by_agent = self._store, trailers.is_agent(self._message.created_by)
        edits = Survey(view, store, store.scan, Scope(by_agent=by_agent)).edits
        return frozenset((edit.path, edit.state) for edit in edits if edit.row or not edit.wait)

    def _record(self, expected: Edits | None, gone: set[str] | None) -> bool:
        """Commit the edits, unless they are no longer those expected."""

        def action(write: Write) -> list[NodeVersion] | None:
            edits = write.ask(self._edits)
            if expected not in (None, edits) or gone not in (None, _gone(edits)):
                return None
            commit = write.record_in(Scope(), self._message)
            held = sum(edit.wait in (STAGED, DELETED) for edit in write.waiting)
            self._say(
                "held",
                Hint(
                    f"{held} staged or deleted nodes wait for ",
                    Command("record"),
                    " or ",
                    Command("record", "--deletions"),
                )
                if held
                else None,
            )
            return write.ask(lambda view: view.versions(view.made_by(commit)))

        if made := run_write(self._store, action):
            self._recorded(made)
        return made is not None

    def _attempt(self, what: str, action: Callable[[], Result]) -> Result | None:
        try:
            result = action()
        except CortexError as error:
            self._say(
                what, f"cannot {what} now, and will try again: {error.message.rstrip('.')}; {error.hint}"
            )
            return None
        if self._said.pop(what, None):
            self._store.notify(f"can {what} again")
        return result

    def _say(self, subject: str, text: str | None) -> None:
        """Say something once, however often it is found to be so."""
        if text and text != self._said.get(subject):
            self._store.notify(text)
        self._said[subject] = text

    def _wait(self, seconds: float, *, for_change: bool = False) -> None:
        watcher = self._store.freshness.watcher() if for_change else None
        end = time.monotonic() + (min(seconds, _POLL) if for_change and not watcher else seconds)
        while not self._stopped() and (left := min(end - time.monotonic(), _TICK)) > 0:
            if (watcher.wait if watcher else self._stop.wait)(left):
                return

    def _stopped(self) -> bool:
        return self._signalled or self._stop.is_set()

    @contextmanager
    def _signals(self) -> Iterator[None]:
        """Let the first signal ask us to stop, and a second do what it always does."""

        def restore() -> None:
            for number, handler in previous.items():
                signal.signal(number, handler or signal.SIG_DFL)

        def asked(number: int, frame: object) -> None:
            # Setting an event here could wait for a lock that the interrupted code holds.
            self._signalled = True
            restore()

        is_main = threading.current_thread() is threading.main_thread()
        numbers = [
            getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)
        ]
        # A closed terminal stops it too, unless that is ignored, as under nohup.
        if (hangup := getattr(signal, "SIGHUP", None)) and signal.getsignal(hangup) != signal.SIG_IGN:
            numbers.append(hangup)
        previous = {number: signal.getsignal(number) for number in numbers if is_main}
        for number in previous:
            signal.signal(number, asked)
        try:
            yield
        finally:
            restore()


def _gone(edits: Edits) -> set[str]:
    return {path for path, state in edits if not state}
