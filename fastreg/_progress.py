"""The progress bar, which appears only once a fit has proved slow."""

import sys
import threading
from collections.abc import Callable
from time import monotonic
from typing import Any

DELAY, REFRESH = 2.0, 0.1  # seconds


class Progress:
    """`mode` is the `progress` option. Set `measure` to a function that gives (done, total)."""

    def __init__(self, mode: bool | str = False) -> None:
        self.mode, self.owner = mode, threading.get_ident()
        self.measure: Callable[[], tuple[int, int]] = lambda: (0, 1)
        self._due = monotonic() + (DELAY if mode == "auto" else 0 if mode else float("inf"))
        self._bar: Any = None

    def tick(self) -> None:
        if monotonic() < self._due or threading.get_ident() != self.owner:
            return
        if self._bar is None:
            from tqdm.auto import tqdm

            # With disable=None, tqdm stays silent unless it writes to a terminal.
            is_shown = self.mode != "auto" or "ipykernel" in sys.modules
            self._bar = tqdm(desc="fastreg", leave=False, disable=False if is_shown else None)
        self._bar.n, self._bar.total = self.measure()
        self._bar.refresh()
        self._due = monotonic() + REFRESH

    def close(self) -> None:
        del self.measure  # it refers to the fit, and so to X, in a cycle
        if self._bar is not None:
            self._bar.close()
