"""The progress bar, which appears only once a fit has proved slow."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from time import monotonic
from typing import Any

DELAY, REFRESH = 2.0, 0.1  # seconds


@cache
def _bar_class() -> Any:
    """tqdm's own leaves a thread behind, and its lock fixes multiprocessing's start method."""
    from tqdm.auto import tqdm
    from tqdm.std import TqdmDefaultWriteLock

    class Bar(tqdm):
        monitor_interval = 0

    Bar.set_lock(TqdmDefaultWriteLock.th_lock)  # the part that other bars in this process share
    return Bar


class Progress:
    """`mode` is the `progress` option. Set `measure` to a function that gives (done, total)."""

    def __init__(self, mode: bool | str = False) -> None:
        self.mode, self.owner = mode, threading.get_ident()
        self.measure: Callable[[], tuple[float, float]] = lambda: (0, 1)
        self._span = 0.0, 1.0  # where the current part of the job starts, and its width
        self._due = monotonic() + (DELAY if mode == "auto" else 0 if mode else float("inf"))
        self._bar: Any = None

    def part(self, start: float, stop: float) -> AbstractContextManager[None]:
        """Meanwhile, `measure` covers only this stretch of what it covered before."""
        return nullcontext() if (start, stop) == (0, 1) else self._stretch(start, stop)

    @contextmanager
    def _stretch(self, start: float, stop: float) -> Iterator[None]:
        first, width = outer = self._span
        self._span, self.measure = (first + start * width, (stop - start) * width), lambda: (0, 1)
        yield
        self._span, self.measure = outer, lambda: (stop, 1)

    def tick(self) -> None:
        if monotonic() < self._due or threading.get_ident() != self.owner:
            return
        if self._bar is None:
            # With disable=None, tqdm stays silent unless it writes to a terminal.
            is_shown = self.mode != "auto" or "ipykernel" in sys.modules
            self._bar = _bar_class()(
                desc="fastreg", total=1, leave=False, disable=False if is_shown else None,
                bar_format="{l_bar}{bar}| {elapsed}",
            )  # fmt: skip
        (done, total), (first, width) = self.measure(), self._span
        self._bar.n = min(first + width * done / total, 1)
        self._bar.refresh()
        self._due = monotonic() + REFRESH

    def close(self) -> None:
        del self.measure  # it refers to the fit, and so to X, in a cycle
        if self._bar is not None:
            self._bar.close()
