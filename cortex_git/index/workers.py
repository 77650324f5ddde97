"""Reading and parsing many blobs in other processes, while this one puts the results in the index.

Python's own pools would import the caller's main script again, or fork a process that has threads.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar, cast

from cortex_git.storage.git.blobs import Blobs
from cortex_git.storage.git.process import stop, widen

Result = TypeVar("Result")

# No more can keep up with the one process that writes.
_MOST = 4
_JOB_BYTES = 1_000_000
_TASK_BYTES = 1000
# Fewer jobs than this are done before a process has started.
_WORTHWHILE = 3
_GREETING = b"results follow\n"


class Task(NamedTuple):
    """A blob, what else its function is given, and about how much text that will make."""

    blob: str
    given: Any = None
    size: int = 0


_Job = tuple[list[Task], dict[str, bytes]]


def spread(
    blobs: Blobs,
    pending: Callable[[str], bytes | None],
    function: Callable[[bytes | None, Any], Result],
    tasks: Iterable[Task],
) -> Iterator[Result]:
    """What `function` makes of each task's bytes, in order. `pending` has the blobs that git does not.

    Each process works with a copy of `function`, which may remember what it has seen.
    """
    jobs = _jobs(tasks, pending)
    first = list(islice(jobs, _WORTHWHILE))
    jobs = chain(first, jobs)
    if len(first) == _WORTHWHILE and (cores := min(os.cpu_count() or 1, _MOST)) > 1:
        with ExitStack() as stack:
            busy = deque(
                stack.enter_context(closing(_Worker(blobs, function))).give(job)
                for job in islice(jobs, cores)
            )
            while busy:
                worker = busy.popleft()
                done, results = worker.job, worker.results()
                if results is not None and (job := next(jobs, None)):
                    busy.append(worker.give(job))
                # Whatever stopped a worker happens again here, where it can be reported.
                yield from _do(blobs, function, done) if results is None else results
    for job in jobs:
        yield from _do(blobs, function, job)


def _jobs(tasks: Iterable[Task], pending: Callable[[str], bytes | None]) -> Iterator[_Job]:
    job: _Job = [], {}
    size = 0
    for task in tasks:
        job[0].append(task)
        size += _TASK_BYTES + task.size
        if (data := pending(task.blob)) is not None:
            job[1][task.blob] = data
            size += len(data)
        if size >= _JOB_BYTES:
            yield job
            job, size = ([], {}), 0
    if size:
        yield job


def _do(blobs: Blobs, function: Callable[[bytes | None, Any], Result], job: _Job) -> list[Result]:
    tasks, pending = job
    found = blobs.read_beside([task.blob for task in tasks], pending, pending.get)
    return [function(data, task.given) for task, data in zip(tasks, found, strict=True)]


class _Worker:
    """A process with one job at a time, so that neither side can wait on a full pipe."""

    job: _Job

    def __init__(self, blobs: Blobs, function: object) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._unsent: Sequence[object] = [(blobs.git, function)]
        self._greeted = False
        # It imports from where we do, but never from the current folder, whose files may come from a remote.
        folders = [*filter(os.path.isabs, map(str, sys.path)), str(Path(__file__).parents[2])]
        start = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as worker; worker.serve()"
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable or "", "-P", "-c", start, *folders],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
            widen(self._process.stdin, self._process.stdout)

    def give(self, job: _Job) -> _Worker:
        self.job, messages, self._unsent = job, [*self._unsent, job], []
        if self._process:
            with suppress(OSError):
                _send(cast(IO[bytes], self._process.stdin), *messages)
        return self

    def results(self) -> list[Any] | None:
        import pickle

        if self._process:
            pipe = cast(IO[bytes], self._process.stdout)
            # A `sitecustomize` may have printed something first.
            self._greeted = self._greeted or _GREETING in pipe
            with suppress(EOFError, pickle.UnpicklingError):
                return list(pickle.load(pipe))
        return None

    def close(self) -> None:
        if self._process:
            stop(self._process)


def _send(pipe: IO[bytes], *messages: object) -> None:
    import pickle

    for message in messages:
        pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    """Do jobs until the other end goes."""
    import gc
    import pickle

    gc.set_threshold(100_000)
    sys.stdout.flush()
    sys.stdout.buffer.write(b"\n" + _GREETING)
    git, function = pickle.load(sys.stdin.buffer)
    blobs = Blobs(git)
    while True:
        _send(sys.stdout.buffer, _do(blobs, function, pickle.load(sys.stdin.buffer)))
