"""The threads of one fit: a small pool, with BLAS held to a set number of its own."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

import numpy as np

from fastreg import _blas
from fastreg._cgroups import cpu_quotas
from fastreg._progress import Progress
from fastreg._simd.crew import Crew

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a thread takes about as long as this many vectorized multiply-adds.
WORK_PER_THREAD = 4e6
LARGEST_CREW = 4


def usable_cores() -> int:
    """The least of the processor affinity, the CPU quotas and `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # The variable may list a count for each level of nesting.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(filter(None, [cores or 1, asked.isdecimal() and int(asked), *cpu_quotas()]))


class _Pool:
    """Threads that start on demand. `ThreadPoolExecutor` takes no work once the main one ends."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future, Callable[[], None]] | None] = SimpleQueue()
        self._threads: list[Thread] = []

    def submit(self, task: Callable[[], None], n_threads: int) -> list[Future]:
        """Runs `task` on that many threads, or on as many as can be had."""
        with suppress(RuntimeError):  # the system has none left, or the interpreter is exiting
            while len(self._threads) < n_threads:
                thread = Thread(target=self._serve, name="fastreg", daemon=True)
                thread.start()
                self._threads.append(thread)
        futures: list[Future] = [Future() for _ in self._threads[:n_threads]]
        for future in futures:
            self._jobs.put((future, partial(copy_context().run, task)))
        return futures

    def shutdown(self) -> None:
        self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        _blas.hold_in_this_thread(1)
        while job := self._jobs.get():
            _run(*job)
            del job  # an idle thread must not keep a task's arrays
        self._jobs.put(None)  # for the next thread


def _run(future: Future, task: Callable[[], object]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)


class Cancelled(Exception):
    """Ends a worker's task after another thread of the same fit has failed."""


class Team:
    """A context in which `map` runs on up to `size` threads, the caller's among them.

    BLAS gets one thread meanwhile: its idle threads spin, and would take cores from the pool.
    NumPy's floating-point warnings are off, because a fit looks for NaN and inf itself.
    """

    def __init__(self, size: int, progress: bool | str = False) -> None:
        self.size, self.progress = size, Progress(progress)
        self._pool: _Pool | None = None
        self.crew = Crew()
        self._busy = False
        self._cancelled = False

    def __enter__(self) -> Self:
        _blas.hold(self, 1)
        self._quiet = np.errstate(all="ignore")
        self._quiet.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cancelled = True
        try:
            if self._pool is not None:
                self._pool.shutdown()
        finally:
            _blas.release(self)
            self.progress.close()
            self._quiet.__exit__(None, None, None)

    def checkpoint(self) -> None:
        """Called between steps of long work, so that Ctrl-C stops every thread."""
        if self._cancelled:
            raise Cancelled
        self.progress.tick()

    def threads_for(self, work: float) -> int:
        """How many threads a job of `work` multiply-adds is worth. Nested jobs get one."""
        return 1 if self._busy else max(1, min(self.size, int(work / WORK_PER_THREAD)))

    @contextmanager
    def blas(self, work: float) -> Iterator[None]:
        """Lends the threads to BLAS for one call, if it is long enough to repay their spinning."""
        limit = self.threads_for(work / 100)
        if limit == 1:
            yield
            return
        _blas.hold(self, limit)
        try:
            yield
        finally:
            _blas.hold(self, 1)

    def with_crew(self, task: Callable[[], Result], work: float) -> Result:
        """`task()`, with idle threads standing by to share its kernels."""
        n_helpers = min(self.threads_for(work), LARGEST_CREW) - 1
        if n_helpers < 1:
            return task()
        try:
            self.crew.summon()
            helpers = self._start(self.crew.serve, n_helpers)
            result = task()
        finally:
            self.crew.dismiss()
        self._join(helpers)
        return result

    def _start(self, task: Callable[[], None], n_helpers: int) -> list[Future]:
        self._pool = self._pool or _Pool()
        self._busy = True
        return self._pool.submit(task, n_helpers)

    def _join(self, helpers: list[Future]) -> None:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        self._busy = False

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], work: float = 1e30
    ) -> list[Result]:
        """`[task(item) for item in items]`, where all of it takes `work` multiply-adds."""
        if len(items) == 1:
            self.checkpoint()
            return [task(items[0])]
        results: list[Any] = [None] * len(items)
        queue = enumerate(items)

        def drain() -> None:
            for position, item in queue:
                self.checkpoint()
                results[position] = task(item)

        n_helpers = min(self.threads_for(work), len(items)) - 1
        if n_helpers < 1:
            drain()
            return results
        helpers = self._start(drain, n_helpers)
        drain()
        self._join(helpers)
        return results


def split(length: int, n_parts: int, multiple: int = 1) -> list[slice]:
    """About `n_parts` equal runs that cover `range(length)`, each starting on a `multiple`."""
    step = max(1, -(-length // (n_parts * multiple))) * multiple
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
