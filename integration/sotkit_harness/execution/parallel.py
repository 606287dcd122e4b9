"""Runs tasks in this process, on local processes or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeVar

import cv2

from sotkit import InputError
from sotkit.core.extras import require_extra
from sotkit.core.tracebacks import in_one_line, users_traceback
from sotkit_harness.media.read_ahead import has_spare_core

_log = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

worker_number: int | None = None  # set in local worker processes

_MOST_DEFAULT_JOBS = 8  # each holds its own copy of PyTorch, and of CUDA if there is a GPU
_FRAMES_WORTH_A_JOB = 1000  # about as long as a process takes to start
_ATTEMPTS = 3
_KILLED = "its worker process died each time that it was tried; is memory short?"


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a task that raised an error."""

    message: str
    traceback: str = field(default="", compare=False)  # if the error was in the user's own code


class Workers:
    """This process alone. Subclasses send the work elsewhere."""

    count = 1  # local processes
    is_concurrent = False
    reads_ahead = False  # whether a core is left for decoding
    _shown: frozenset[str] = frozenset()  # the tracebacks so far, without their messages

    def run(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[tuple[Task, Result | Failure]]:
        """Each task with its result, as they finish. They start in order, so put long ones first.

        Function, tasks and results must be picklable, and paths absolute. A task whose worker dies is run again.
        """
        listed = list(tasks)
        for index, result in self._finished([partial(_guarded, function, task) for task in listed]):
            if isinstance(result, Failure) and result.traceback:
                self._show_once(result.traceback)
            yield listed[index], result

    def _show_once(self, traceback: str) -> None:
        """One mistake fails on every sequence."""
        if (place := traceback.rpartition("\n")[0]) not in self._shown:
            self._shown |= {place}
            _log.error(traceback)

    def run_divisible(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], parts: Callable[[Task], Sequence[Task]]
    ) -> Iterator[tuple[Task, Result | Failure]]:
        """As `run`, but a task that fails is run again in its parts, so that a bad one does not cost the others."""
        again: list[Task] = []
        for task, result in self.run(function, tasks):
            if isinstance(result, Failure) and len(divided := parts(task)) > 1:
                again += divided
            else:
                yield task, result
        yield from self.run(function, again)

    def _finished(self, calls: list[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        return enumerate(call() for call in calls)

    def close(self) -> None:
        """Stop whatever still runs."""


@dataclass(frozen=True)
class Parallelism:
    """What `--jobs` and `--cluster` ask for."""

    jobs: int | None = 1  # None: as many as the cores and the amount of work warrant
    cluster: str | None = None
    threads: int = 1  # of each job

    @contextmanager
    def workers(self, frames: int, tasks: int) -> Iterator[Workers]:
        """Workers for `tasks` tasks that together cost as much as tracking `frames` frames."""
        fitting = min(cv2.getNumberOfCPUs() // self.threads, _MOST_DEFAULT_JOBS, frames // _FRAMES_WORTH_A_JOB)
        jobs = min(self.jobs or fitting, tasks)
        with closing(
            _Cluster(self.cluster) if self.cluster else _Processes(jobs) if jobs > 1 else Workers()
        ) as started:
            started.reads_ahead = not self.cluster and has_spare_core(started.count * self.threads)
            yield started


def _guarded(function: Callable[[Task], Result], task: Task) -> Result | Failure:
    try:
        return function(task)
    except (Exception, SystemExit) as error:
        message = str(error) if isinstance(error, InputError | OSError) else in_one_line(error)
        return Failure(message, users_traceback(error))


class _Processes(Workers):
    """A pool per process, because the death of one process breaks its whole pool.

    So it does in pebble's pool, if that process is idle or is loading its task, which is when PyTorch is imported.
    """

    is_concurrent = True

    def __init__(self, count: int) -> None:
        self.count = count
        self._context = multiprocessing.get_context("spawn")  # CUDA and OpenVINO do not survive a fork
        self._watched, self._lifeline = self._context.Pipe(duplex=False)
        self._pools = [self._pool(number) for number in range(count)]
        self._feeders = ThreadPoolExecutor(count)
        self._idle: SimpleQueue[int] = SimpleQueue()
        for number in range(count):
            self._idle.put(number)

    def _pool(self, number: int) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, self._context, _start_worker, (number, self._watched))

    def _finished(self, calls: list[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        indices = {self._feeders.submit(self._call, call): index for index, call in enumerate(calls)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()

    def _call(self, call: Callable[[], Any]) -> Any:
        number = self._idle.get()
        try:
            for _ in range(_ATTEMPTS):
                try:
                    return self._pools[number].submit(call).result()
                except BrokenProcessPool:
                    if self._lifeline.closed:
                        break
                    self._pools[number] = self._pool(number)
            return Failure(_KILLED)
        finally:
            self._idle.put(number)

    def close(self) -> None:
        self._feeders.shutdown(wait=False, cancel_futures=True)
        self._lifeline.close()
        self._feeders.shutdown()
        for pool in self._pools:
            pool.shutdown()


def _start_worker(number: int, lifeline: Connection) -> None:
    """The worker ends when its parent closes the lifeline, or dies."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    global worker_number
    worker_number = number
    for name in ("SIGINT", "SIGHUP"):  # a terminal sends them to all its processes, and the parent answers
        if hasattr(signal, name):
            signal.signal(signal.Signals[name], signal.SIG_IGN)
    cv2.setNumThreads(1)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster(Workers):
    is_concurrent = True

    def __init__(self, address: str) -> None:
        require_extra("dask", "--cluster")
        import distributed

        try:
            distributed.comm.addressing.get_address_host_port(address)  # a client hangs on a malformed one
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        if not self._client.nthreads():
            _log.warning("waiting for workers to join %s", address)

    def _finished(self, calls: list[Callable[[], Any]]) -> Iterator[tuple[int, Any]]:
        import distributed

        indices = {
            self._client.submit(call, key=f"sotkit-{os.urandom(12).hex()}", priority=-index): index
            for index, call in enumerate(calls)
        }
        for future in distributed.as_completed(indices, loop=self._client.loop):
            try:
                result = future.result()
            except distributed.KilledWorker:
                result = Failure(_KILLED)
            except Exception as error:  # the scheduler has gone, or a worker lacks sotkit
                result = Failure(f"the cluster could not run it: {error}")
            yield indices.pop(future), result

    def close(self) -> None:
        self._client.close()
