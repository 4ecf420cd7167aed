"""The threads of one fit: a small pool, with BLAS held to a set number of its own."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from fastreg._progress import Progress
from fastreg._simd.crew import Crew

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a thread takes about as long as this many vectorized multiply-adds.
WORK_PER_THREAD = 4e6
LARGEST_CREW = 4


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _BlasLimits:
    """BLAS thread counts belong to the process, so overlapping fits share the lowest limit."""

    def __init__(self) -> None:
        self.reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.limits: list[int] = []
        self.original: list[int] = []

    def add(self, limit: int) -> None:
        with self.lock:
            if not self.limits:
                self.original = [library.get_num_threads() for library in _blas_libraries()]
            self.limits.append(limit)
            self._apply()

    def remove(self, limit: int) -> None:
        with self.lock:
            self.limits.remove(limit)
            self._apply()

    def change(self, old: int, new: int) -> None:
        if new != old:
            self.add(new)
            self.remove(old)

    def _apply(self) -> None:
        for library, original in zip(_blas_libraries(), self.original, strict=True):
            library.set_num_threads(min([original, *self.limits]))


_blas_limits = _BlasLimits()


class Cancelled(Exception):
    """Ends a worker's task after another thread of the same fit has failed."""


class Team:
    """A context in which `map` runs on up to `size` threads, the caller's among them.

    BLAS gets one thread meanwhile: its idle threads spin, and would take cores from the pool.
    NumPy's floating-point warnings are off, because a fit looks for NaN and inf itself.
    """

    def __init__(self, size: int, progress: bool | str = False) -> None:
        self.size, self.progress = size, Progress(progress)
        self._pool: ThreadPoolExecutor | None = None
        self.crew = Crew()
        self._busy = False
        self._cancelled = False

    def __enter__(self) -> Self:
        _blas_limits.add(1)
        self._quiet = np.errstate(all="ignore")
        self._quiet.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cancelled = True
        try:
            if self._pool is not None:
                self._pool.shutdown()
        finally:
            _blas_limits.remove(1)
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
        _blas_limits.change(1, limit)
        try:
            yield
        finally:
            _blas_limits.change(limit, 1)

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
        self._pool = self._pool or ThreadPoolExecutor(self.size - 1, "fastreg")
        self._busy = True
        return [self._pool.submit(copy_context().run, task) for _ in range(n_helpers)]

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
