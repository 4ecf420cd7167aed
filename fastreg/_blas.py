"""Limits on BLAS's threads, which fits in any thread may hold and release in any order."""

import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


class _Count:
    """One library's number of threads: the lowest of its user's and of the limits in force."""

    def __init__(self, get: Callable[[], int], put: Callable[[int], object]) -> None:
        self.get, self.put = get, put
        self.limits: dict[object, int] = {}
        self.wanted = self.applied = 0

    def apply(self) -> None:
        current = self.get()
        if current != self.applied:  # the user has set it since
            self.wanted = current
        self.applied = min([self.wanted, *self.limits.values()])
        if self.applied != current:
            self.put(self.applied)


class _CountPerThread(_Count, threading.local):
    """The same, for a library in which each calling thread has a number of its own."""


def _count_of(library: Any) -> _Count:
    is_openblas = library.internal_api == "openblas"
    if library.internal_api == "mkl" or (is_openblas and library.threading_layer == "openmp"):
        return _CountPerThread(library.get_num_threads, library.set_num_threads)
    if is_openblas:
        # threadpoolctl gives this number to the first thread that sets it, and ignores the others.
        # Calling OpenBLAS itself works from any thread, and takes nothing from that owner.
        name = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
        return _Count(library.dynlib[name], library.dynlib[name.replace("_get_", "_set_")])
    return _Count(library.get_num_threads, library.set_num_threads)


@cache
def _counts() -> list[_Count]:
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    os.register_at_fork(after_in_child=_release_all)
    return [_count_of(library) for library in libraries]


_lock = threading.RLock()


def hold(holder: object, n_threads: int) -> None:
    """Sets the limit of `holder`, which must `release` it from the same thread."""
    with _lock:
        for count in _counts():
            count.limits[holder] = n_threads
            count.apply()


def release(holder: object) -> None:
    with _lock:
        for count in _counts():
            count.limits.pop(holder, None)
            count.apply()


def hold_in_this_thread(n_threads: int) -> None:
    """For a worker, until it ends. Its fit holds the limits that the whole process shares."""
    for count in _counts():
        if isinstance(count, _CountPerThread):
            count.put(n_threads)


def _release_all() -> None:
    """The parent's fits do not go on in a forked child, so nothing else would release them."""
    for count in _counts():
        if count.limits:
            count.limits.clear()
            count.apply()


# A child must not inherit a lock that is held, or a change that is half made.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
